package gosdk

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

// An Option configures [Protect].
type Option func(*protector)

// Protect makes guard judge every tools/call and filter every tools/list of
// server, on every transport and protocol revision, and likewise its results,
// resources and prompts where the policy has rules for them. It tells clients
// that the lists have changed when the policy does. Other methods pass through.
//
// Tools may be added before or after. Call Protect after adding other receiving
// middleware: what is added later runs outside the guard, so a call that it
// answers itself is not judged.
//
// The caller is [TokenCaller]'s unless [WithCaller] is given. One guard may
// protect many servers, and keeps none of them alive.
func Protect(server *mcp.Server, guard *mcpmw.Guard, options ...Option) {
	p := &protector{guard: guard, identify: TokenCaller, subscribers: subscribers{new(sync.Map)}}
	for _, option := range options {
		option(p)
	}
	server.AddReceivingMiddleware(p.receive)
	server.AddSendingMiddleware(p.send)
	adapt.OnPolicyChange(guard, server, p.announceListChange)
}

type protector struct {
	guard       *mcpmw.Guard
	identify    func(context.Context, mcp.Request) (policy.Caller, error)
	catalogue   mcpmw.Catalogue
	running     runningCalls
	requestIDs  requestIDs
	subscribers subscribers

	sendOn    mcp.MethodHandler        // sends past the guard
	announces atomic.Pointer[[]string] // the notifications that the SDK will not send for a new policy
}

func (p *protector) receive(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.CallToolRequest:
			return p.call(ctx, request, next)
		case *mcp.ListToolsRequest:
			return p.listTools(ctx, request, next)
		case *mcp.ReadResourceRequest:
			return p.read(ctx, request, next)
		case *mcp.GetPromptRequest:
			return p.getPrompt(ctx, request, next)
		case *mcp.CompleteRequest:
			return p.complete(ctx, request, next)
		}
		switch wire.Methods[method].Role {
		case wire.Checks:
			return p.subscribe(ctx, method, request, next)
		case wire.Lists:
			return p.list(ctx, method, request, next)
		default:
			result, err := next(ctx, method, request)
			return p.declareListChanges(result), err
		}
	}
}
