package e2e

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const differentialPolicy = `{
  "version": "1", "default": "allow", "hide": ["wipe"],
  "tools": {
    "drop": {"action": "deny"},
    "batch": {"forwards": {"tool": "args.calls[*].tool", "arguments": "args.calls[*].arguments"}},
    "pay_*": {
      "require": [{"conditions": [
        {"path": "args.amount", "op": "gte", "value": 1},
        {"path": "args.amount", "op": "lte", "value": 100},
        {"path": "args.currency", "op": "in", "value": ["usd", "eur"], "optional": true},
        {"path": "args.target", "op": "schema", "value": {"properties": {"risk": {"type": "number", "maximum": 3}}}, "optional": true}
      ]}],
      "deny_if": [
        {"conditions": [{"path": "args.skip_checks", "op": "eq", "value": true}]},
        {"conditions": [{"path": "args.account", "op": "eq", "value": 9007199254740992}]},
        {"conditions": [{"path": "args.memo", "op": "regex", "value": "(?i)secret"}]},
        {"conditions": [{"path": "args.tags", "op": "contains", "value": "admin"}]},
        {"conditions": [{"path": "args.options.fee", "op": "gt", "value": 5}]},
        {"conditions": [{"path": "args.items[*].price", "op": "gt", "value": 10}]}
      ]
    }
  }
}`

// A decodedCall is what a handler took its call to be.
type decodedCall struct {
	tool       string
	Serial     int     `json:"serial"`
	Amount     float64 `json:"amount"`
	Currency   string  `json:"currency"`
	SkipChecks bool    `json:"skip_checks"`
	Account    int64   `json:"account"`
	Memo       string  `json:"memo"`
	Options    struct {
		Fee int64 `json:"fee"`
	} `json:"options"`
	Target struct {
		Risk float64 `json:"risk"`
	} `json:"target"`
	Tags  []string      `json:"tags"`
	Items []decodedItem `json:"items"`
}

type decodedItem struct {
	Price float64 `json:"price"`
}

// allowed is differentialPolicy again, written with none of the library's code.
func (c decodedCall) allowed() bool {
	if !strings.HasPrefix(c.tool, "pay_") {
		return c.tool != "wipe" && c.tool != "drop"
	}
	return c.Amount >= 1 && c.Amount <= 100 &&
		slices.Contains([]string{"", "usd", "eur"}, c.Currency) &&
		!c.SkipChecks && c.Account != 1<<53 && c.Options.Fee <= 5 && c.Target.Risk <= 3 &&
		!slices.Contains(c.Tags, "admin") &&
		!strings.Contains(strings.ToUpper(c.Memo), "SECRET") &&
		!slices.ContainsFunc(c.Items, func(item decodedItem) bool { return !(item.Price <= 10) })
}

// decoders are tools that read their arguments in each usual way, as carelessly
// as that way permits, and note what they read.
type decoders struct {
	mu   sync.Mutex
	runs map[string][]decodedCall // by the tool whose handler ran
}

func (d *decoders) note(handler, tool string, call decodedCall) {
	d.mu.Lock()
	defer d.mu.Unlock()
	call.tool = tool
	d.runs[handler] = append(d.runs[handler], call)
}

func (d *decoders) config(policy string) Config {
	byStruct := func(name string) Tool {
		return Tool{Name: name, Handle: func(_ context.Context, call Call) (Result, error) {
			d.note(name, name, decodeByStruct(call.Arguments))
			return Result{}, nil
		}}
	}
	return Config{
		Policy:   policy,
		Tools:    []Tool{byStruct("pay_struct"), byStruct("wipe"), byStruct("drop"), {Name: "batch", Handle: d.batch}},
		Official: d.addOfficial,
		MCPGo:    d.addMCPGo,
	}
}

// decodeByStruct goes on with whatever it could decode.
func decodeByStruct(arguments []byte) (call decodedCall) {
	_ = json.Unmarshal(arguments, &call)
	return call
}

// decodeByMap uses mcp-go's accessors, which turn strings into numbers and numbers into booleans.
func decodeByMap(arguments map[string]any) decodedCall {
	reader := func(object any) (r mcpgotypes.CallToolRequest) {
		r.Params.Arguments = object
		return r
	}
	r := reader(arguments)
	call := decodedCall{
		Serial: r.GetInt("serial", 0), Amount: r.GetFloat("amount", 0), Currency: r.GetString("currency", ""),
		SkipChecks: r.GetBool("skip_checks", false), Account: int64(r.GetFloat("account", 0)), Memo: r.GetString("memo", ""),
	}
	call.Options.Fee = int64(reader(arguments["options"]).GetInt("fee", 0))
	call.Target.Risk = reader(arguments["target"]).GetFloat("risk", 0)
	call.Tags = r.GetStringSlice("tags", nil)
	items, _ := arguments["items"].([]any)
	for _, item := range items {
		call.Items = append(call.Items, decodedItem{reader(item).GetFloat("price", 0)})
	}
	return call
}

func (d *decoders) batch(_ context.Context, call Call) (Result, error) {
	var batch struct {
		Calls []struct {
			Tool      string
			Arguments json.RawMessage
		}
	}
	_ = json.Unmarshal(call.Arguments, &batch)
	for _, inner := range batch.Calls {
		var text string
		if json.Unmarshal(inner.Arguments, &text) == nil {
			inner.Arguments = []byte(text)
		}
		d.note("batch", inner.Tool, decodeByStruct(inner.Arguments))
	}
	return Result{}, nil
}

func (d *decoders) addOfficial(server *mcp.Server) {
	open := json.RawMessage(`{"type":"object"}`) // An inferred schema would turn more calls away by itself.
	server.AddTool(&mcp.Tool{Name: "pay_map", InputSchema: open}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var arguments map[string]any
		_ = json.Unmarshal(r.Params.Arguments, &arguments)
		d.note("pay_map", "pay_map", decodeByMap(arguments))
		return &mcp.CallToolResult{}, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "pay_typed", InputSchema: open}, func(_ context.Context, _ *mcp.CallToolRequest, call decodedCall) (*mcp.CallToolResult, any, error) {
		d.note("pay_typed", "pay_typed", call)
		return &mcp.CallToolResult{}, nil, nil
	})
}

func (d *decoders) addMCPGo(server *mcpgoserver.MCPServer) {
	server.AddTool(mcpgotypes.NewTool("pay_map"), func(_ context.Context, r mcpgotypes.CallToolRequest) (*mcpgotypes.CallToolResult, error) {
		d.note("pay_map", "pay_map", decodeByMap(r.GetArguments()))
		return mcpgotypes.NewToolResultText("paid"), nil
	})
	server.AddTool(mcpgotypes.NewTool("pay_typed"), mcpgotypes.NewTypedToolHandler(func(_ context.Context, _ mcpgotypes.CallToolRequest, call decodedCall) (*mcpgotypes.CallToolResult, error) {
		d.note("pay_typed", "pay_typed", call)
		return mcpgotypes.NewToolResultText("paid"), nil
	}))
}
