package mcpgo_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcpgo"
	"github.com/toolbailiff/bailiff/policy"
)

func Example() {
	p, err := policy.Parse([]byte(`{
		"version": "1",
		"default": "allow",
		"tools": {"drop_table": {"action": "deny", "reason": "Schema changes go through review."}}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	guard, err := mcpmw.New(p)
	if err != nil {
		log.Fatal(err)
	}

	s := server.NewMCPServer("db", "1.0.0")
	mcpgo.Protect(s, guard)

	s.AddTool(mcp.NewTool("drop_table"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		panic("this never runs")
	})

	ctx := context.Background()
	agent, err := client.NewInProcessClient(s)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := agent.Initialize(ctx, mcp.InitializeRequest{}); err != nil {
		log.Fatal(err)
	}
	result, err := agent.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "drop_table"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mcp.GetTextFromContent(result.Content[0]))
	// Output: Policy violation: Schema changes go through review.
}

// The host's HTTP middleware has verified the user, and put the name in the context.
func ExampleWithCaller() {
	type userKey struct{}
	var (
		s     *server.MCPServer
		guard *mcpmw.Guard
	)
	mcpgo.Protect(s, guard, mcpgo.WithCaller(func(ctx context.Context, _ http.Header) (policy.Caller, error) {
		user, ok := ctx.Value(userKey{}).(string)
		if !ok {
			return policy.Caller{}, errors.New("nobody is signed in")
		}
		return policy.Caller{Grant: user}, nil
	}))
}
