// Secrets keeps a password from the model, and refuses a call that would send one out.
package main

import (
	"context"
	"crypto/rand"
	_ "embed"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/examples/internal/demo"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policy.json
var policyJSON []byte

func main() {
	p, err := policy.Parse(policyJSON)
	demo.Check(err)
	guard, err := mcpmw.New(p)
	demo.Check(err)

	password := "p4" + rand.Text()
	server := demo.NewServer("http_post")
	mcp.AddTool(server, &mcp.Tool{Name: "read_config"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return demo.Text("DB_HOST=db.example.com DB_PASSWORD=" + password), nil, nil
	})
	gosdk.Protect(server, guard)

	agent := demo.Connect(server)
	defer agent.Close()
	agent.Call("read_config", `{}`)
	agent.Call("http_post", `{"body": "DB_PASSWORD=`+password+`"}`)
}
