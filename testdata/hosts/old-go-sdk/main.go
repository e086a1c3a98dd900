// This host holds the official SDK below the version that gosdk needs, and
// guards its server in each of the three ways that need no SDK.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func main() {
	ctx := context.Background()
	guard := must(mcpmw.New(must(policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {"echo": {}}}`)))))

	listener := httptest.NewServer(overHTTP(guard, newServer(runTool)))
	defer listener.Close()
	callBoth(ctx, "HTTP", &mcp.StreamableClientTransport{Endpoint: listener.URL})

	stdin, toHost := io.Pipe()
	fromHost, stdout := io.Pipe()
	go overStdio(ctx, guard, newServer(runTool), stdin, stdout)
	callBoth(ctx, "Stdio", &mcp.IOTransport{Reader: fromHost, Writer: toHost})

	near, far := mcp.NewInMemoryTransports()
	must(newServer(wrapped(guard, runTool)).Connect(ctx, far, nil))
	callBoth(ctx, "Wrap", near)
}

func overHTTP(guard *mcpmw.Guard, server *mcp.Server) http.Handler {
	return guard.HTTP(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
}

func overStdio(ctx context.Context, guard *mcpmw.Guard, server *mcp.Server, stdin io.ReadCloser, stdout io.WriteCloser) error {
	requests, toServer := io.Pipe()
	fromServer, replies := io.Pipe()
	go server.Run(ctx, &mcp.IOTransport{Reader: requests, Writer: replies})
	return guard.Stdio(ctx, mcpmw.Peer{From: stdin, To: stdout}, mcpmw.Peer{From: fromServer, To: toServer})
}

func wrapped(guard *mcpmw.Guard, handler mcp.ToolHandler) mcp.ToolHandler {
	return mcpmw.Wrap(guard,
		func(_ context.Context, r *mcp.CallToolRequest) (policy.Call, error) {
			return policy.Call{Tool: r.Params.Name, Arguments: r.Params.Arguments}, nil
		},
		handler,
		mcpmw.RefuseWith(func(v *mcpmw.Violation) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: v.Reply().Text}}}, nil
		}))
}

func newServer(handler mcp.ToolHandler) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "host"}, nil)
	for _, name := range []string{"echo", "wipe"} {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, handler)
	}
	return server
}

func runTool(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	fmt.Println(r.Params.Name, "ran")
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil
}

func callBoth(ctx context.Context, way string, transport mcp.Transport) {
	session := must(mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, transport, nil))
	defer session.Close()
	for _, name := range []string{"echo", "wipe"} {
		result := must(session.CallTool(ctx, &mcp.CallToolParams{Name: name}))
		fmt.Printf("%s: error %t: %s\n", way, result.IsError, result.Content[0].(*mcp.TextContent).Text)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
