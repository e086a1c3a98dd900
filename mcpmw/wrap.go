package mcpmw

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/policy"
)

// A WrapOption adapts [Wrap] to a handler's result type.
type WrapOption[Res any] func(*wrapConfig[Res])

type wrapConfig[Res any] struct {
	failed func(Res) bool
	refuse func(*Violation) (Res, error)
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
		ticket, refusal := g.admit(ctx, call, adapter{})
		if refusal != nil {
			return c.refuse(refusal)
		}

		outcome := Unknown
		defer func() { ticket.Done(ctx, outcome) }()
		result, err := handler(ctx, request)
		outcome = OutcomeOf(ctx, err, err == nil && c.failed(result))
		return result, err
	}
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
