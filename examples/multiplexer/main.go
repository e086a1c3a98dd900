// Multiplexer guards a tool that calls other tools. The guard never sees those
// calls being made, so the policy says where to find them in the arguments.
package main

import (
	"context"
	_ "embed"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/examples/internal/demo"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policy.json
var policyJSON []byte

type batch struct {
	Calls []struct {
		Tool      string         `json:"tool"`
		Arguments map[string]any `json:"arguments,omitempty"`
	} `json:"calls"`
}

func main() {
	backend := demo.Connect(demo.NewServer("search", "wipe"))
	defer backend.Close()

	server := demo.NewServer()
	mcp.AddTool(server, &mcp.Tool{Name: "batch"}, func(ctx context.Context, _ *mcp.CallToolRequest, in batch) (*mcp.CallToolResult, any, error) {
		var answers []string
		for _, call := range in.Calls {
			result, err := backend.CallTool(ctx, &mcp.CallToolParams{Name: call.Tool, Arguments: call.Arguments})
			if err != nil {
				return nil, nil, err
			}
			answers = append(answers, result.Content[0].(*mcp.TextContent).Text)
		}
		return demo.Text(strings.Join(answers, ", ")), nil, nil
	})

	p, err := policy.Parse(policyJSON)
	demo.Check(err)
	guard, err := mcpmw.New(p)
	demo.Check(err)
	gosdk.Protect(server, guard)

	agent := demo.Connect(server)
	defer agent.Close()
	agent.Call("batch", `{"calls": [{"tool": "search"}, {"tool": "wipe"}]}`)
	agent.Call("batch", `{"calls": [{"tool": "search"}, {"tool": "search"}, {"tool": "search"}]}`)
	agent.Call("batch", `{"calls": [{"tool": "search"}, {"tool": "search"}]}`)
}
