// Facts asks the host's own database who owns an order, before it is refunded.
package main

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	_ "modernc.org/sqlite"

	"github.com/toolbailiff/bailiff/examples/internal/demo"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policy.json
var policyJSON []byte

func main() {
	db, err := sql.Open("sqlite", "file:orders?mode=memory&cache=shared")
	demo.Check(err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE orders (id TEXT, owner TEXT); INSERT INTO orders VALUES ('A1', 'ann'), ('B2', 'bob')`)
	demo.Check(err)

	p, err := policy.Parse(policyJSON)
	demo.Check(err)
	guard, err := mcpmw.New(p, mcpmw.WithFact("order", func(ctx context.Context, call policy.Call) (any, error) {
		var arguments struct {
			Order string `json:"order"`
		}
		if err := json.Unmarshal(call.Arguments, &arguments); err != nil {
			return nil, err
		}
		var owner string
		err := db.QueryRowContext(ctx, `SELECT owner FROM orders WHERE id = ?`, arguments.Order).Scan(&owner)
		if errors.Is(err, sql.ErrNoRows) {
			return nil, nil
		}
		return map[string]string{"owner": owner}, err
	}))
	demo.Check(err)

	server := demo.NewServer("refund")
	gosdk.Protect(server, guard, gosdk.WithCaller(func(context.Context, mcp.Request) (policy.Caller, error) {
		return policy.Caller{Grant: "ann"}, nil
	}))

	agent := demo.Connect(server)
	defer agent.Close()
	agent.Call("refund", `{"order": "A1"}`)
	agent.Call("refund", `{"order": "B2"}`)
	agent.Call("refund", `{"order": "C3"}`)
}
