package mcpgo

import (
	"context"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/internal/wire"
)

// An announcer tells clients that the lists may have changed. It does not refer
// to the server, which it would keep alive.
type announcer struct {
	methods atomic.Pointer[[]string] // the notifications that mcp-go will not send by itself
}

// afterInitialize declares that the tool list may change, as it does with the policy.
func (p *protector) afterInitialize(ctx context.Context, _ any, _ *mcp.InitializeRequest, result *mcp.InitializeResult) {
	if !p.serves(ctx) {
		return
	}
	var methods []string
	declared := &result.Capabilities
	if declared.Tools != nil && !declared.Tools.ListChanged {
		declared.Tools.ListChanged, methods = true, append(methods, wire.ToolsChanged)
	}
	if declared.Resources != nil && declared.Resources.ListChanged {
		methods = append(methods, wire.ResourcesChanged)
	}
	if declared.Prompts != nil && declared.Prompts.ListChanged {
		methods = append(methods, wire.PromptsChanged)
	}
	p.announcer.methods.Store(&methods)
}

func (a *announcer) announce(s *server.MCPServer) {
	addCarrier(s) // Adding a tool again sends list_changed, if the server declares that it does.
	if methods := a.methods.Load(); methods != nil {
		for _, method := range *methods {
			s.SendNotificationToAllClients(method, nil)
		}
	}
}
