package mcpgo

import (
	"context"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
)

// A verdict travels with its request from beforeCall to the middleware and the
// hooks that follow. It rides in the params of the embedded mcp.Request, which
// the call's own params shadow, so it is neither read from nor written to JSON.
type verdict struct {
	meta    mcp.Meta // Its ProgressToken is the verdict itself.
	judge   *protector
	earlier *verdict // Another guard's, on the same server.

	ticket  *mcpmw.Ticket // Nil if the call is refused.
	stage   atomic.Int32
	asTask  bool
	refusal *refusal
}

// The stages of an admitted call. Outer middleware may give up on a tool that is
// still running, or try it again, and neither may earn a free run.
const (
	ready int32 = iota
	running
	settled
)

func lastVerdict(request *mcp.CallToolRequest) *verdict {
	if meta := request.Request.Params.Meta; meta != nil {
		v, _ := meta.ProgressToken.(*verdict)
		return v
	}
	return nil
}

func (p *protector) verdictOn(request *mcp.CallToolRequest) *verdict {
	v := lastVerdict(request)
	for v != nil && v.judge != p {
		v = v.earlier
	}
	return v
}

// start claims the call's one run.
func (v *verdict) start() bool { return v.stage.CompareAndSwap(ready, running) }

// run settles the ticket on the tool's own result, before the server can turn a
// success into an error. It leaves it open if the tool asks for input: for an
// earlier client, mcp-go fetches the answers and runs the middleware again.
func (v *verdict) run(ctx context.Context, request mcp.CallToolRequest, next server.ToolHandlerFunc) (*mcp.CallToolResult, error) {
	outcome, open := mcpmw.Unknown, false // As a panic leaves them.
	defer func() {
		if open {
			v.stage.CompareAndSwap(running, ready)
		} else if v.stage.CompareAndSwap(running, settled) {
			v.ticket.Done(ctx, outcome)
		}
	}()
	result, err := next(ctx, request)
	if open = err == nil && result.NeedsInput(); open {
		asking := *result // settle writes to it, and the tool may use it again.
		return &asking, nil
	}
	outcome = mcpmw.OutcomeOf(ctx, err, result == nil || result.IsError)
	return result, err
}

// settle closes the ticket, unless run has, on what the client is answered.
// With neither a result nor an error, that is a task handle.
func (v *verdict) settle(ctx context.Context, result *mcp.CallToolResult, err error) {
	switch stage := v.stage.Swap(settled); {
	case stage == settled:
	case stage == running, result == nil && err == nil:
		v.ticket.Done(ctx, mcpmw.Unknown)
	case err != nil:
		v.ticket.Done(ctx, mcpmw.OutcomeOf(ctx, err, false))
	case result.NeedsInput():
		result.RequestState = v.ticket.Continue(ctx, result.RequestState)
	default:
		v.ticket.Done(ctx, mcpmw.OutcomeOf(ctx, nil, result.IsError))
	}
}
