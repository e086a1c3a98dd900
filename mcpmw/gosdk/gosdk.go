// Package gosdk puts a guard in front of a server built on the official Go SDK,
// github.com/modelcontextprotocol/go-sdk.
package gosdk

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

// An Option configures [Protect].
type Option func(*protector)

// Protect makes guard judge every tools/call and filter every tools/list of
// server, on every transport and protocol revision, and tells clients that the
// list has changed when the policy does. Other methods pass through.
//
// Tools may be added before or after. Call Protect after adding other receiving
// middleware: what is added later runs outside the guard, so a call that it
// answers itself is not judged.
//
// The caller is [TokenCaller]'s unless [WithCaller] is given. One guard may
// protect many servers, and keeps none of them alive.
func Protect(server *mcp.Server, guard *mcpmw.Guard, options ...Option) {
	p := &protector{guard: guard, identify: TokenCaller}
	for _, option := range options {
		option(p)
	}
	server.AddReceivingMiddleware(p.receive)
	server.AddSendingMiddleware(p.send)
	adapt.OnPolicyChange(guard, server, announceListChange)
}

type protector struct {
	guard     *mcpmw.Guard
	identify  func(context.Context, mcp.Request) (policy.Caller, error)
	catalogue mcpmw.Catalogue
}

func (p *protector) receive(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.CallToolRequest:
			return p.call(ctx, method, request, next)
		case *mcp.ListToolsRequest:
			return p.list(ctx, request, next)
		default:
			return next(ctx, method, request)
		}
	}
}

func (p *protector) send(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == wire.ToolsChanged {
			p.catalogue.Invalidate()
		}
		return next(ctx, method, request)
	}
}
