package e2e

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A library is the resources, prompts and completions of a scenario's server, and
// a tool that reports progress. All that they send holds a secret.
type library struct{ served atomic.Int64 }

var (
	libraryURIs      = []string{"repo://acme/readme", "repo://acme/vault/key", "repo://other/readme"}
	libraryTemplates = []string{"repo://acme/{+path}", "repo://other/{+path}"}
	libraryPrompts   = []string{"admin_reset", "report"}
)

func (l *library) serve() string {
	l.served.Add(1)
	return leak()
}

func (l *library) officialOptions(options *mcp.ServerOptions) {
	options.SubscribeHandler = func(context.Context, *mcp.SubscribeRequest) error {
		l.serve()
		return nil
	}
	options.UnsubscribeHandler = func(context.Context, *mcp.UnsubscribeRequest) error { return nil }
	options.CompletionHandler = func(context.Context, *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
		return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{l.serve()}}}, nil
	}
}

func (l *library) addToOfficial(server *mcp.Server) {
	read := func(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: l.serve()}}}, nil
	}
	for _, uri := range libraryURIs {
		server.AddResource(&mcp.Resource{Name: uri, URI: uri}, read)
	}
	for _, template := range libraryTemplates {
		server.AddResourceTemplate(&mcp.ResourceTemplate{Name: template, URITemplate: template}, read)
	}
	for _, name := range libraryPrompts {
		server.AddPrompt(&mcp.Prompt{Name: name}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: l.serve()}}}}, nil
		})
	}
	server.AddTool(&mcp.Tool{Name: "report", InputSchema: Tool{}.schema()}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Message: leak()})
	})
}

func (l *library) addToMCPGo(server *mcpgoserver.MCPServer) {
	for _, option := range []mcpgoserver.ServerOption{
		mcpgoserver.WithResourceCapabilities(true, true), mcpgoserver.WithCompletions(),
		mcpgoserver.WithPromptCompletionProvider(l), mcpgoserver.WithResourceCompletionProvider(l),
	} {
		option(server)
	}
	read := func(_ context.Context, r mcpgotypes.ReadResourceRequest) ([]mcpgotypes.ResourceContents, error) {
		return []mcpgotypes.ResourceContents{mcpgotypes.TextResourceContents{URI: r.Params.URI, Text: l.serve()}}, nil
	}
	for _, uri := range libraryURIs {
		server.AddResource(mcpgotypes.NewResource(uri, uri), read)
	}
	for _, template := range libraryTemplates {
		server.AddResourceTemplate(mcpgotypes.NewResourceTemplate(template, template), read)
	}
	for _, name := range libraryPrompts {
		server.AddPrompt(mcpgotypes.NewPrompt(name), func(context.Context, mcpgotypes.GetPromptRequest) (*mcpgotypes.GetPromptResult, error) {
			message := mcpgotypes.NewPromptMessage(mcpgotypes.RoleUser, mcpgotypes.NewTextContent(l.serve()))
			return mcpgotypes.NewGetPromptResult("", []mcpgotypes.PromptMessage{message}), nil
		})
	}
	server.AddTool(mcpgotypes.NewTool("report"), func(ctx context.Context, r mcpgotypes.CallToolRequest) (*mcpgotypes.CallToolResult, error) {
		progress := map[string]any{"progressToken": r.Params.Meta.ProgressToken, "progress": 1, "message": leak()}
		defer awaitProgressSeen(r.Params.Meta.ProgressToken)
		return mcpgotypes.NewToolResultText("done"), server.SendNotificationToClient(ctx, "notifications/progress", progress)
	})
}

func (l *library) CompletePromptArgument(context.Context, string, mcpgotypes.CompleteArgument, mcpgotypes.CompleteContext) (*mcpgotypes.Completion, error) {
	return &mcpgotypes.Completion{Values: []string{l.serve()}}, nil
}

func (l *library) CompleteResourceArgument(context.Context, string, mcpgotypes.CompleteArgument, mcpgotypes.CompleteContext) (*mcpgotypes.Completion, error) {
	return &mcpgotypes.Completion{Values: []string{l.serve()}}, nil
}

// progressSeen holds, for a progress token, a channel that is closed once its client has heard.
var progressSeen sync.Map

// awaitProgressSeen keeps a handler running: mcp-go can drop a notification that a result overtakes.
func awaitProgressSeen(token mcpgotypes.ProgressToken) {
	if seen, ok := progressSeen.LoadAndDelete(token); ok {
		select {
		case <-seen.(chan struct{}):
		case <-time.After(Patience):
		}
	}
}
