// Quickstart guards a server built on the official Go SDK, and calls it with a
// real client in the same process.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policy.json
var policyJSON []byte

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "builds", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "run_build"}, replying("build started"))
	mcp.AddTool(server, &mcp.Tool{Name: "drop_table"}, replying("table dropped"))

	p, err := policy.Parse(policyJSON)
	check(err)
	guard, err := mcpmw.New(p)
	check(err)
	gosdk.Protect(server, guard)

	ctx := context.Background()
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	_, err = server.Connect(ctx, serverEnd, nil)
	check(err)
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1.0.0"}, nil).Connect(ctx, clientEnd, nil)
	check(err)
	defer agent.Close()

	call := func(tool string) string {
		result, err := agent.CallTool(ctx, &mcp.CallToolParams{Name: tool})
		check(err)
		return result.Content[0].(*mcp.TextContent).Text
	}
	fmt.Println("run_build:    ", call("run_build"))
	fmt.Println("drop_table:   ", call("drop_table"))
	for range 9 {
		call("run_build")
	}
	fmt.Println("run_build #11:", call("run_build"))
}

func replying(text string) mcp.ToolHandlerFor[struct{}, any] {
	return func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
