package e2e

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcpgo"
	"github.com/toolbailiff/bailiff/policy"
)

// stdioTurn is held while mcp-go's one stdio session is in use.
var stdioTurn sync.Mutex

type mcpGo struct {
	*Server
	sdk *server.MCPServer
}

func newMCPGo(s *Server) backend {
	m := mcpGo{Server: s}
	m.sdk = server.NewMCPServer("e2e", "1", server.WithToolCapabilities(true), server.WithToolFilter(m.listByCaller))
	if s.config.PageSize > 0 {
		server.WithPaginationLimit(s.config.PageSize)(m.sdk)
	}
	if s.config.MCPGo != nil {
		s.config.MCPGo(m.sdk)
	}
	return m
}

func (m mcpGo) listByCaller(ctx context.Context, tools []mcp.Tool) []mcp.Tool {
	caller := m.callerOf(ctx, nil)
	return slices.DeleteFunc(tools, func(tool mcp.Tool) bool { return !m.lists(tool.Name, caller) })
}

func (m mcpGo) add(tool Tool) {
	definition := mcp.NewToolWithRawSchema(tool.Name, tool.Description, tool.schema())
	m.sdk.AddTool(definition, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		p := request.Params
		result, err := m.run(ctx, tool, Call{p.RawArguments, p.RequestState, slices.Sorted(maps.Keys(p.InputResponses))})
		switch {
		case err != nil:
			return nil, err
		case result.Ask != "":
			form := mcp.ElicitationParams{Message: result.Ask, RequestedSchema: json.RawMessage(emptyForm)}
			return server.NewInputRequestBuilder(result.State).Elicit(questionKey, form).ToolResult(), nil
		default:
			return &mcp.CallToolResult{Content: []mcp.Content{mcp.NewTextContent(result.Text)}, IsError: result.IsError}, nil
		}
	})
}

func (m mcpGo) remove(name string) { m.sdk.DeleteTools(name) }

func (m mcpGo) protect(guard *mcpmw.Guard) {
	mcpgo.Protect(m.sdk, guard, mcpgo.WithCaller(func(ctx context.Context, header http.Header) (policy.Caller, error) {
		return m.callerOf(ctx, header), nil
	}))
}

func (m mcpGo) handler() http.Handler {
	identify := func(ctx context.Context, r *http.Request) context.Context {
		return context.WithValue(ctx, callerKey{}, m.callerOf(ctx, r.Header))
	}
	return server.NewStreamableHTTPServer(m.sdk,
		server.WithHTTPContextFunc(identify), server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)))
}

func (m mcpGo) serve(ctx context.Context, from io.ReadCloser, to io.WriteCloser) {
	stdioTurn.Lock()
	defer stdioTurn.Unlock()
	stdio := server.NewStdioServer(m.sdk)
	stdio.SetErrorLogger(log.New(io.Discard, "", 0))
	_ = stdio.Listen(ctx, from, to)
}
