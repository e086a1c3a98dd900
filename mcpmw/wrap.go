package mcpmw

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// A WrapOption adapts [Wrap] to a handler's result type.
type WrapOption[Res any] func(*wrapConfig[Res])

type wrapConfig[Res any] struct {
	failed func(Res) bool
	refuse func(*Violation) (Res, error)
	encode func(Res) (json.RawMessage, error)
	decode func(json.RawMessage) (Res, error)
}

// EncodeResult lets [Wrap] serve rules that read the result; without it their
// calls are refused. encode writes a result as MCP does, with content or
// structuredContent, and decode reads one back that has been redacted. They are
// used only for calls that have such a rule.
//
// A handler's error is judged by its text. If that has to change, a plain error
// with the new text takes its place.
func EncodeResult[Res any](encode func(Res) (json.RawMessage, error), decode func(json.RawMessage) (Res, error)) WrapOption[Res] {
	mustBeGiven("EncodeResult", encode != nil && decode != nil)
	return func(c *wrapConfig[Res]) { c.encode, c.decode = encode, decode }
}

// FailedWhen tells [Wrap] which results stand for a tool error. Without it,
// only a returned error does.
func FailedWhen[Res any](failed func(Res) bool) WrapOption[Res] {
	mustBeGiven("FailedWhen", failed != nil)
	return func(c *wrapConfig[Res]) { c.failed = failed }
}

// RefuseWith sets what a wrapped handler returns for a refused call. The
// default is the zero result, and the [*Violation] as the error.
func RefuseWith[Res any](refuse func(*Violation) (Res, error)) WrapOption[Res] {
	mustBeGiven("RefuseWith", refuse != nil)
	return func(c *wrapConfig[Res]) { c.refuse = refuse }
}

// Wrap puts the guard round any handler function. describe says which call a
// request stands for; if it fails, the request is refused. The ticket is
// settled even if the handler panics.
func Wrap[Req, Res any](
	g *Guard,
	describe func(context.Context, Req) (policy.Call, error),
	handler func(context.Context, Req) (Res, error),
	opts ...WrapOption[Res],
) func(context.Context, Req) (Res, error) {
	c := wrapConfig[Res]{
		failed: func(Res) bool { return false },
		refuse: func(v *Violation) (zero Res, err error) { return zero, v },
	}
	for _, apply := range opts {
		apply(&c)
	}

	return func(ctx context.Context, request Req) (Res, error) {
		call, err := describe(ctx, request)
		if err != nil {
			refusal := g.Refuse(ctx, call, policy.InvalidCall, "The request cannot be read as a tool call.")
			refusal.cause = fmt.Errorf("describing a request: %w", err)
			return c.refuse(refusal)
		}
		ticket := new(Ticket)
		refusal := g.admit(ctx, &call, &adapter{judgesResults: c.encode != nil}, ticket)
		if refusal != nil {
			return c.refuse(refusal)
		}

		defer ticket.Done(ctx, Unknown) // Counts only if the handler panics.
		result, err := handler(ctx, request)
		outcome := OutcomeOf(ctx, err, err == nil && c.failed(result))
		if !ticket.JudgesResult() {
			ticket.Done(ctx, outcome)
			return result, err
		}
		return c.finish(ctx, ticket, outcome, result, err)
	}
}

func (c *wrapConfig[Res]) finish(ctx context.Context, ticket *Ticket, outcome Outcome, result Res, failure error) (none Res, err error) {
	var reply policy.Response
	if failure != nil {
		reply.Error = jsonrpc.ErrorObject(jsonrpc.CodeInternal, failure.Error(), nil)
	} else if reply.Result, err = c.encode(result); err != nil {
		if refusal := ticket.Withhold(ctx, err); !ticket.guard.shadow {
			return c.refuse(refusal)
		}
		return result, nil
	} else if outcome == Succeeded {
		outcome = "" // The result may say otherwise.
	} else {
		reply.Result = rawjson.Edit(reply.Result, jsonrpc.Set(jsonrpc.IsError, []byte("true")))
	}

	out, err := ticket.finishRaw(ctx, reply, outcome)
	switch refusal, withheld := errors.AsType[*Violation](err); {
	case withheld:
		return c.refuse(refusal)
	case bytes.Equal(out, bytes.TrimSpace(reply.Result)):
		return result, nil
	case bytes.Equal(out, reply.Error):
		return none, failure
	case failure != nil:
		message, _ := rawjson.String(rawjson.Member(out, "message"))
		return none, errors.New(message)
	}
	return c.decode(out)
}

// OutcomeOf returns how a call ended, from the context that its handler ran
// with, the handler's error and whether its result was a tool error. A call
// that fails once it is cancelled or has timed out is Unknown, and so earns no
// refund.
func OutcomeOf(ctx context.Context, err error, toolError bool) Outcome {
	switch {
	case err == nil && !toolError:
		return Succeeded
	case ctx.Err() != nil, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return Unknown
	}
	return Failed
}
