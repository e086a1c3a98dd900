// Mcpgo guards a server built on mark3labs/mcp-go.
package main

import (
	"context"
	_ "embed"
	"net/http/httptest"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/examples/internal/demo"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcpgo"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policy.json
var policyJSON []byte

func main() {
	files := server.NewMCPServer("files", "1.0.0")
	files.AddTool(mcp.NewTool("read_file", mcp.WithString("path", mcp.Required())),
		func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultText("contents of " + request.GetString("path", "")), nil
		})

	p, err := policy.Parse(policyJSON)
	demo.Check(err)
	guard, err := mcpmw.New(p)
	demo.Check(err)
	mcpgo.Protect(files, guard)

	listener := httptest.NewServer(server.NewStreamableHTTPServer(files))
	defer listener.Close()
	agent := demo.Dial(&sdk.StreamableClientTransport{Endpoint: listener.URL})
	defer agent.Close()
	agent.Call("read_file", `{"path": "/srv/public/menu.txt"}`)
	agent.Call("read_file", `{"path": "/srv/public/../secrets.txt"}`)
}
