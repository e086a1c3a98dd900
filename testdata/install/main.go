// This host is both ends of a connection over stdio, for .ci/install.
//
//	host serve [POLICY]    a server, guarded by the library if there is a policy
//	host call COMMAND...   a client, which starts COMMAND and calls both tools
//
// Each handler that runs adds its tool's name to ran.txt.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/policy"
)

var tools = []string{"run_build", "drop_table"}

func main() {
	if os.Args[1] == "serve" {
		serve(os.Args[2:])
	} else {
		call(os.Args[2:])
	}
}

func serve(policyFile []string) {
	ran := must(os.Create("ran.txt"))
	server := mcp.NewServer(&mcp.Implementation{Name: "host"}, nil)
	for _, name := range tools {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			must(fmt.Fprintln(ran, name))
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil, nil
		})
	}
	if len(policyFile) > 0 {
		gosdk.Protect(server, must(mcpmw.New(must(policy.Parse(must(os.ReadFile(policyFile[0])))))))
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

func call(command []string) {
	ctx := context.Background()
	server := exec.Command(command[0], command[1:]...)
	server.Stderr = os.Stderr
	session := must(mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx, &mcp.CommandTransport{Command: server}, nil))
	defer session.Close()
	for _, name := range tools {
		result := must(session.CallTool(ctx, &mcp.CallToolParams{Name: name}))
		fmt.Printf("%s: %s\n", name, result.Content[0].(*mcp.TextContent).Text)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
