// Package demo holds what the examples need besides the idea that each shows.
package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Check ends the program if there is an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Text returns a tool result that holds text.
func Text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// NewServer returns a server with tools that do nothing but say that they ran.
func NewServer(tools ...string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "demo", Version: "1.0.0"}, nil)
	for _, name := range tools {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type": "object"}`)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return Text("ran " + name), nil
			})
	}
	return server
}

// An Agent is a real MCP client that prints its calls.
type Agent struct{ *mcp.ClientSession }

// Connect connects an agent to a server in the same process.
func Connect(server *mcp.Server) Agent {
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	_, err := server.Connect(context.Background(), serverEnd, nil)
	Check(err)
	return Dial(clientEnd)
}

// Dial connects an agent over a transport.
func Dial(transport mcp.Transport) Agent {
	client := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1.0.0"}, nil)
	session, err := client.Connect(context.Background(), transport, nil)
	Check(err)
	return Agent{session}
}

// Call calls a tool, and prints the call and its answer.
func (a Agent) Call(tool, arguments string) {
	result, err := a.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	Check(err)
	fmt.Printf("%s %s\n  %s\n", tool, arguments, result.Content[0].(*mcp.TextContent).Text)
}
