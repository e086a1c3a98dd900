package gosdk

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/wire"
)

// placeholder names the tool that announceListChange adds and removes.
const placeholder = "bailiff.policy-changed"

// announceListChange has the SDK send list_changed, which it does only when its
// set of tools changes. For the moment that the placeholder exists, page keeps
// it out of lists and it answers as an unknown tool does.
func (p *protector) announceListChange(server *mcp.Server) {
	tool := &mcp.Tool{Name: placeholder, InputSchema: json.RawMessage(`{"type":"object"}`)}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", placeholder)}
	})
	server.RemoveTools(placeholder)

	if methods := p.announces.Load(); methods != nil {
		go p.notify(slices.Collect(server.Sessions()), *methods)
	}
}

// notify tells the clients that have had a handshake. The others learn of a new
// list when its ttlMs is up.
func (p *protector) notify(sessions []*mcp.ServerSession, methods []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for _, session := range sessions {
		if opened := session.InitializeParams(); opened == nil || opened.ProtocolVersion >= wire.FirstModernRevision {
			continue
		}
		for _, method := range methods {
			// All three have the same params. A client that has gone needs no telling.
			_, _ = p.sendOn(ctx, method, &mcp.ServerRequest[*mcp.ToolListChangedParams]{Session: session, Params: &mcp.ToolListChangedParams{}})
		}
	}
}

// declareListChanges has the answer to a handshake say that the tool list may
// change, as it does with the policy. Any other result is returned as it is.
func (p *protector) declareListChanges(result mcp.Result) mcp.Result {
	handshake, _ := result.(*mcp.InitializeResult)
	if handshake == nil || handshake.Capabilities == nil {
		return result
	}
	own, capabilities := *handshake, *handshake.Capabilities
	var methods []string
	if capabilities.Tools != nil && !capabilities.Tools.ListChanged {
		capabilities.Tools, methods = &mcp.ToolCapabilities{ListChanged: true}, append(methods, wire.ToolsChanged)
	}
	if capabilities.Resources != nil && capabilities.Resources.ListChanged {
		methods = append(methods, wire.ResourcesChanged)
	}
	if capabilities.Prompts != nil && capabilities.Prompts.ListChanged {
		methods = append(methods, wire.PromptsChanged)
	}
	if own.Capabilities = &capabilities; methods != nil {
		p.announces.Store(&methods)
	}
	return &own
}
