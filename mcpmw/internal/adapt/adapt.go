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
	"strconv"
	"weak"

	"github.com/toolbailiff/bailiff/internal/wire"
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

// A Sender is who sent a request to a guarded server, or why that cannot be told.
type Sender struct {
	Guard  *mcpmw.Guard
	Caller policy.Caller
	Err    error
}

// Check audits and refuses a call whose sender could not be told.
func (s Sender) Check(ctx context.Context, call policy.Call) error {
	if s.Err == nil {
		return nil
	}
	return s.Guard.Refuse(ctx, call, policy.Denied, "The caller could not be identified: "+s.Err.Error()+".")
}

// Admit judges a request for a resource or a prompt. It returns no ticket, and no
// error, for one that the policy has no say in or that needs no settling.
func (s Sender) Admit(ctx context.Context, method string, params any, options ...mcpmw.CallOption) (*mcpmw.Ticket, error) {
	encoded, _ := json.Marshal(params) // Without params, the request names nothing and is refused.
	calls, err := wire.Calls(method, encoded, s.Caller, func(kind policy.Kind) bool { return s.Guard.Governs(ctx, s.Caller, kind) })
	if err != nil {
		call := policy.Call{Kind: wire.Methods[method].Kind, Caller: s.Caller}
		return nil, s.Guard.Refuse(ctx, call, policy.InvalidCall, "The request cannot be read: "+err.Error()+".")
	}
	for i, call := range calls {
		if err := s.Check(ctx, call); err != nil {
			return nil, err
		}
		ticket, err := s.Guard.Admit(ctx, call, append(options, mcpmw.CanJudgeResults())...)
		if err != nil || method != wire.Listen && i == len(calls)-1 {
			return ticket, err
		}
		ticket.Done(ctx, mcpmw.Unknown) // A subscription has no end to wait for, and a completion has only one.
	}
	return nil, nil
}

// MayHearOf reports whether the sender may be told of an update, given its params:
// whether the resource would be listed for it.
func (s Sender) MayHearOf(ctx context.Context, update json.RawMessage) bool {
	if !s.Guard.Governs(ctx, s.Caller, policy.KindResource) {
		return true
	}
	shown, err := s.Guard.FilterPage(ctx, s.Caller, wire.ListResources, []json.RawMessage{update}, nil)
	return s.Err == nil && err == nil && shown[0] != nil
}

// IDText returns a JSON-RPC id, as an SDK has decoded it, in the form that is audited.
func IDText(id any) string {
	switch id := id.(type) {
	case nil:
		return ""
	case string:
		return id
	case int64:
		return strconv.FormatInt(id, 10)
	case float64:
		if whole := int64(id); float64(whole) == id {
			return strconv.FormatInt(whole, 10)
		}
	}
	return fmt.Sprint(id)
}

// WithoutNull turns the JSON value null into an absent one.
func WithoutNull(value json.RawMessage) json.RawMessage {
	if string(bytes.TrimSpace(value)) == "null" {
		return nil
	}
	return value
}

// Resume passes the state and the answers of a continued call to the guard. With
// no state it returns nil.
func Resume[Responses ~map[string]R, R any](state string, responses Responses) mcpmw.CallOption {
	if state == "" {
		return nil
	}
	encoded, err := json.Marshal(responses)
	if err != nil || len(responses) == 0 {
		encoded = nil // No answer approves nothing.
	}
	return mcpmw.Resume(state, encoded)
}

// Resumed takes the guard's part out of the state and the answers of a call.
func Resumed[Responses ~map[string]R, R any](ticket *mcpmw.Ticket, state *string, responses *Responses) {
	if *state == "" || ticket == nil {
		return
	}
	var keepResponses bool
	if *state, keepResponses = ticket.Resumed(); !keepResponses {
		*responses = nil
	}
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
