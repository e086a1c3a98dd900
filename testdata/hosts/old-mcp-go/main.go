// This host holds mcp-go below the version that mcpgo needs, and guards its
// server in each of the three ways that need no SDK.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func main() {
	ctx := context.Background()
	guard := must(mcpmw.New(must(policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {"echo": {}}}`)))))

	listener := httptest.NewServer(guard.HTTP(server.NewStreamableHTTPServer(newServer(runTool))))
	defer listener.Close()
	callBoth(ctx, "HTTP", must(transport.NewStreamableHTTP(listener.URL)))

	stdin, toHost := io.Pipe()
	fromHost, stdout := io.Pipe()
	requests, toServer := io.Pipe()
	fromServer, replies := io.Pipe()
	go server.NewStdioServer(newServer(runTool)).Listen(ctx, requests, replies)
	go guard.Stdio(ctx, mcpmw.Peer{From: stdin, To: stdout}, mcpmw.Peer{From: fromServer, To: toServer})
	callBoth(ctx, "Stdio", transport.NewIO(fromHost, toHost, io.NopCloser(strings.NewReader(""))))

	wrapped := mcpmw.Wrap(guard,
		func(_ context.Context, r mcp.CallToolRequest) (policy.Call, error) {
			arguments, err := json.Marshal(r.Params.Arguments)
			return policy.Call{Tool: r.Params.Name, Arguments: arguments}, err
		},
		runTool,
		mcpmw.RefuseWith(func(v *mcpmw.Violation) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultError(v.Reply().Text), nil
		}))
	callBoth(ctx, "Wrap", transport.NewInProcessTransport(newServer(wrapped)))
}

func newServer(handler server.ToolHandlerFunc) *server.MCPServer {
	s := server.NewMCPServer("host", "1")
	s.AddTool(mcp.NewTool("echo"), handler)
	s.AddTool(mcp.NewTool("wipe"), handler)
	return s
}

func runTool(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	fmt.Println(r.Params.Name, "ran")
	return mcp.NewToolResultText("done"), nil
}

func callBoth(ctx context.Context, way string, via transport.Interface) {
	agent := client.NewClient(via)
	defer agent.Close()
	if err := agent.Start(ctx); err != nil {
		log.Fatal(err)
	}
	must(agent.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: mcp.LATEST_PROTOCOL_VERSION}}))
	for _, name := range []string{"echo", "wipe"} {
		result := must(agent.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: name}}))
		fmt.Printf("%s: error %t: %s\n", way, result.IsError, result.Content[0].(mcp.TextContent).Text)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
