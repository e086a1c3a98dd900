// Payments caps refunds at 1000 a day, and holds those over 200 in a queue
// until they are approved.
package main

import (
	"context"
	_ "embed"
	"fmt"

	"github.com/toolbailiff/bailiff/examples/internal/demo"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policy.json
var policyJSON []byte

func main() {
	p, err := policy.Parse(policyJSON)
	demo.Check(err)
	queue := approval.NewQueue()
	guard, err := mcpmw.New(p, mcpmw.WithApprovalQueue(queue))
	demo.Check(err)
	server := demo.NewServer("create_refund")
	gosdk.Protect(server, guard)

	agent := demo.Connect(server)
	defer agent.Close()
	agent.Call("create_refund", `{"amount": 150, "currency": "usd"}`)
	agent.Call("create_refund", `{"amount": 800, "currency": "usd"}`)

	// A real server mounts queue.Handler, where a person does this.
	ctx := context.Background()
	pending, err := queue.List(ctx)
	demo.Check(err)
	_, err = queue.Decide(ctx, pending[0].ID, approval.Verdict{Approved: true, By: "finance"})
	demo.Check(err)
	fmt.Println("finance approves", pending[0].Tool)

	agent.Call("create_refund", `{"amount": 800, "currency": "usd"}`)
	agent.Call("create_refund", `{"amount": 100, "currency": "usd"}`)
}
