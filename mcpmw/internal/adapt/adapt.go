// Package adapt holds the translation that the SDK adapters share. Like them,
// it uses only the guard's exported API.
package adapt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"weak"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// Reply returns what the agent is told of an error from the guard.
func Reply(err error) mcpmw.Reply {
	violation, ok := errors.AsType[*mcpmw.Violation](err)
	if !ok {
		violation = &mcpmw.Violation{Code: policy.Unavailable, Reason: "The call could not be judged."}
	}
	return violation.Reply()
}

// Unidentified audits and refuses a request whose caller could not be told.
func Unidentified(ctx context.Context, guard *mcpmw.Guard, call policy.Call, cause error) error {
	return guard.Refuse(ctx, call, policy.Denied, "The caller could not be identified: "+cause.Error()+".")
}

// WithoutNull turns the JSON value null into an absent one.
func WithoutNull(value json.RawMessage) json.RawMessage {
	if string(bytes.TrimSpace(value)) == "null" {
		return nil
	}
	return value
}

// Resume passes the state and the answers of a continued call to the guard.
func Resume[Responses ~map[string]R, R any](state string, responses Responses) mcpmw.CallOption {
	encoded, err := json.Marshal(responses)
	if err != nil || len(responses) == 0 {
		encoded = nil // No answer approves nothing.
	}
	return mcpmw.Resume(state, encoded)
}

// Elicit turns an SDK's typed way of asking the user into the guard's.
func Elicit[Params, Result any](ask func(context.Context, *Params) (*Result, error)) mcpmw.CallOption {
	return mcpmw.AskByElicitation(func(ctx context.Context, question json.RawMessage) (json.RawMessage, error) {
		params := new(Params)
		if err := json.Unmarshal(question, params); err != nil {
			return nil, fmt.Errorf("decoding the question: %w", err)
		}
		answer, err := ask(ctx, params)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	})
}

// Encode returns each tool as it goes on the wire.
func Encode[Tool any](tools []Tool) ([]json.RawMessage, error) {
	encoded := make([]json.RawMessage, len(tools))
	for i, tool := range tools {
		var err error
		if encoded[i], err = json.Marshal(tool); err != nil {
			return nil, fmt.Errorf("encoding a tool's definition: %w", err)
		}
	}
	return encoded, nil
}

// Filter returns, in a new slice, the tools of one page that the caller may see.
func Filter[Tool any](ctx context.Context, guard *mcpmw.Guard, catalogue *mcpmw.Catalogue, caller policy.Caller, tools []Tool) ([]Tool, error) {
	encoded, err := Encode(tools)
	if err != nil {
		return nil, guard.Refuse(ctx, policy.Call{Caller: caller}, policy.Unavailable, "The tool list could not be read: "+err.Error()+".")
	}
	keep, err := guard.FilterList(ctx, caller, encoded, catalogue)
	if err != nil {
		return nil, err
	}
	kept := make([]Tool, 0, len(tools))
	for i, tool := range tools {
		if keep[i] {
			kept = append(kept, tool)
		}
	}
	return kept, nil
}

// OnPolicyChange calls notify after each change of policy for as long as the
// server lives, without keeping it alive: a host may build a server for every
// request around one guard. So notify must not refer to the server itself.
func OnPolicyChange[Server any](guard *mcpmw.Guard, server *Server, notify func(*Server)) {
	pointer := weak.Make(server)
	stop := guard.OnPolicyChange(func() {
		if server := pointer.Value(); server != nil {
			notify(server)
		}
	})
	runtime.AddCleanup(server, func(stop func()) { stop() }, stop)
}
