package mcpgo

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

// A verdict travels with its request from a hook to the middleware and the
// hooks that follow. It rides in the params of the embedded mcp.Request, which
// the call's own params shadow, so it is neither read from nor written to JSON.
type verdict struct {
	meta    mcp.Meta // Its ProgressToken is the verdict itself.
	judge   *protector
	earlier *verdict // Another guard's, on the same server.

	ticket  *mcpmw.Ticket // Nil if the request is refused, or is not the policy's to judge.
	stage   atomic.Int32
	asTask  bool
	refusal *refusal
	passed  atomic.Pointer[error] // The handler's own, once the guard has seen it.
}

// hasPassed reports whether the server's answer is the very error that the middleware let through.
func (v *verdict) hasPassed(answer error) bool {
	passed := v.passed.Load()
	cause := errors.Unwrap(answer)
	return passed != nil && errors.Is(cause, *passed) && cause.Error() == (*passed).Error()
}

// The stages of an admitted call. Outer middleware may give up on a tool that is
// still running, or try it again, and neither may earn a free run.
const (
	ready int32 = iota
	running
	settled
)

func lastVerdict(request *mcp.Request) *verdict {
	if request == nil || request.Params.Meta == nil {
		return nil
	}
	v, _ := request.Params.Meta.ProgressToken.(*verdict)
	return v
}

func (p *protector) verdictOn(request *mcp.Request) *verdict {
	v := lastVerdict(request)
	for v != nil && v.judge != p {
		v = v.earlier
	}
	return v
}

// before has a request judged, unless another guard has refused it.
func (p *protector) before(ctx context.Context, request *mcp.Request, judge func() *verdict) {
	earlier := lastVerdict(request)
	if !p.serves(ctx) || earlier != nil && earlier.refusal != nil {
		return
	}
	v := judge()
	v.earlier, v.meta.ProgressToken, request.Params.Meta = earlier, v, &v.meta
}

// handle is the middleware of every kind of request. It returns a refusal as an
// [*adapt.Withheld]. A request that has no verdict, because outer middleware made
// it, or that has used its verdict up, is judged as a new one.
func handle[R any](ctx context.Context, results adapt.Results[R], v *verdict, judge func() *verdict, next func(context.Context) (*R, error)) (*R, error) {
	anew := v == nil || v.ticket != nil && !v.asTask && !v.stage.CompareAndSwap(ready, running)
	if anew {
		v = judge()
		v.stage.Store(running)
	}
	switch {
	case v.refusal != nil:
		v.refusal.delivered.Store(true)
		return nil, &adapt.Withheld{Reply: v.refusal.reply}
	case v.ticket == nil:
		return next(ctx)
	case v.asTask && !anew: // This is the background: the client is given a handle.
		v.ticket.Done(ctx, mcpmw.Unknown)
	}

	// The ticket is settled on the handler's own result, before the server can turn
	// a success into an error.
	stage := settled
	defer func() {
		if v.stage.CompareAndSwap(running, stage); stage == settled {
			v.ticket.Done(ctx, mcpmw.Unknown) // Counts only if the handler panics.
		}
	}()
	result, err := withRedaction(ctx, v.ticket, next)
	if err == nil && results.Asks(result) && !anew {
		// For an earlier client, mcp-go fetches the answers and runs the middleware again.
		if result, err = results.Question(ctx, v.ticket, result); err == nil {
			stage = ready
		}
		return result, err
	}
	if err != nil && v.ticket.JudgesResult() {
		err = asSent(ctx, err)
	}
	if result, err = results.End(ctx, v.ticket, result, err); err != nil {
		v.passed.Store(new(err))
	}
	return result, err
}

// after sees to a result that the middleware has not: one that asks for input, or
// that was given without the handler. With no result, the answer is a task handle.
func after[R any](ctx context.Context, results adapt.Results[R], v *verdict, result *R, refused func(mcpmw.Reply) *R) {
	switch {
	case v == nil:
	case v.refusal != nil:
		// It may be the server's complaint about a hidden tool's arguments.
		if !v.refusal.delivered.Load() && result != nil {
			*result = *refused(v.refusal.reply)
		}
	case v.ticket != nil && !v.stopWaiting(ctx):
		judged, err := results.End(ctx, v.ticket, result, nil)
		if withheld, ok := errors.AsType[*adapt.Withheld](err); ok {
			judged = refused(withheld.Reply)
		}
		if judged != result {
			*result = *judged
		}
	}
}

// stopWaiting is called when the client is answered. It reports whether the
// middleware had settled the ticket. A handler that still runs may yet succeed.
func (v *verdict) stopWaiting(ctx context.Context) (wasSettled bool) {
	stage := v.stage.Swap(settled)
	if stage == running {
		v.ticket.Done(ctx, mcpmw.Unknown)
	}
	return stage == settled
}
