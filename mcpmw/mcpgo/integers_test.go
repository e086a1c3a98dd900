package mcpgo_test

import (
	"context"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

// GetInt converts a number after the policy has compared it exactly: it cuts off
// a fraction, and makes of 1e30 whatever the processor does. docs/policy.md gives
// the remedy that is tested here.
func TestAnIntegerSchemaKeepsGetIntFromChangingANumber(t *testing.T) {
	const (
		denials = `"deny_if":[{"conditions":[{"path":"args.id","op":"eq","value":13}]},{"conditions":[{"path":"args.id","op":"lt","value":0}]}]`
		integer = `"require":[{"conditions":[{"path":"args.id","op":"schema","value":{"type":"integer","minimum":0,"maximum":1000000}}]}]`
	)
	var read []int
	start := func(rule string) func(id string) policy.Code {
		read = nil
		f := newFixture(t, setup{policy: `"default":"deny","tools":{"drop":{` + rule + `}}`})
		f.server.AddTool(mcp.NewTool("drop"), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			read = append(read, request.GetInt("id", 1))
			return f.handle(ctx, request)
		})
		return func(id string) policy.Code {
			return f.send("tools/call", `"name":"drop","arguments":{"id":`+id+`}`).code()
		}
	}

	drop := start(denials)
	assert.Empty(t, drop("13.5"))
	assert.Equal(t, []int{13}, read)
	assert.Empty(t, drop("1e30"))

	drop = start(denials + "," + integer)
	for _, id := range []string{"13", "13.0", "1.3e1", "13.5", "12.99999999999999999", "1e30", "1000001", "-0.5", `"13"`, "null"} {
		assert.NotEmpty(t, drop(id), id)
	}
	for _, id := range []string{"0", "14.0", "1e6"} {
		assert.Empty(t, drop(id), id)
	}
	assert.Equal(t, []int{0, 14, 1_000_000}, read)
}
