package gosdk_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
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

	server := mcp.NewServer(&mcp.Implementation{Name: "db", Version: "1.0.0"}, nil)
	gosdk.Protect(server, guard)

	mcp.AddTool(server, &mcp.Tool{Name: "drop_table"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		panic("this never runs")
	})

	ctx := context.Background()
	near, far := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, far, nil); err != nil {
		log.Fatal(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1.0.0"}, nil).Connect(ctx, near, nil)
	if err != nil {
		log.Fatal(err)
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "drop_table"})
	if err := errors.Join(err, session.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Content[0].(*mcp.TextContent).Text)
	// Output: Policy violation: Schema changes go through review.
}

// Here the users of one organisation share a grant, and so its limits.
func ExampleWithCaller() {
	var (
		server *mcp.Server
		guard  *mcpmw.Guard
	)
	gosdk.Protect(server, guard, gosdk.WithCaller(func(ctx context.Context, request mcp.Request) (policy.Caller, error) {
		caller, err := gosdk.TokenCaller(ctx, request)
		if err != nil {
			return policy.Caller{}, err
		}
		if caller.Grant, _ = caller.Claims["org"].(string); caller.Grant == "" {
			return policy.Caller{}, errors.New("the token names no organisation")
		}
		return caller, nil
	}))
}
