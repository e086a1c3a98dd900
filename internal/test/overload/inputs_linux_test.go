package overload

import (
	"fmt"
	"strings"
)

// An input is a costly request.
type input struct {
	name       string
	body       []byte
	neverReads bool
}

const overloadPolicy = `{"version": "1", "default": "deny", "categories": {"read": {}}, "tools": {
	"pay": {"limits": [{"counter": "pay", "max": 1000000, "window": "day"}]},
	"by_date": {"validate_args": true}, "by_field": {"validate_args": true}, "tag": {"validate_args": true},
	"hang": {}, "big": {},
	"scan": {"deny_if": [{"conditions": [{"path": "args.x", "op": "regex", "value": "[A-Za-z0-9+/]{1000}={0,2}\\s"}]}]},
	"mux": {"forwards": {"tool": "args.calls[*].name", "arguments": "args.calls[*].arguments"}},
	"inner": {"limits": [
		{"counter": "inner", "max": 1000000, "window": "hour", "per": "args.k"},
		{"counter": "inner", "max": 1000000, "window": "day", "per": "args.k"},
		{"counter": "inner", "max": 1000000, "window": "week", "per": "args.k"}]}}}`

func toolList() string {
	filter := func(name, leaf string) string {
		const group = `{"type": "object", "required": ["op", "of"], "properties": {"op": {"const": %q}, "of": {"type": "array", "items": {"$ref": "#/definitions/f"}}}}`
		return fmt.Sprintf(`{"name": %q, "inputSchema": {"$schema": "http://json-schema.org/draft-07/schema#", "type": "object",
			"properties": {"filter": {"$ref": "#/definitions/f"}},
			"definitions": {"f": {"anyOf": [`+group+`, `+group+`, {"type": "object", "required": ["v"], "properties": {"v": %s}}]}}}}`, name, "and", "or", leaf)
	}
	tools := []string{
		filter("by_date", `{"type": "string", "format": "date-time"}`),
		filter("by_field", `{"type": "string", "pattern": "^[a-z_]+$"}`),
		`{"name": "tag", "inputSchema": {"type": "object", "properties": {"labels": {"type": "array", "items": {"type": "string"}}}}}`,
	}
	for i := range 2000 {
		tools = append(tools, fmt.Sprintf(`{"name": "get_item_%d", "description": "Get an item.", "inputSchema": {"type": "object"}}`, i))
	}
	return `{"tools": [` + strings.Join(tools, ",") + `]}`
}

func request(method, params string) []byte {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

func call(tool, arguments string) []byte {
	return request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// inputs are as large as the default limit on arguments allows.
func inputs() []input {
	const size = 4<<20 - 1000
	long := strings.Repeat("a", size)
	nested := `{"filter":` + strings.Repeat(`{"op":"or","of":[`, 13) + `{"v":"` + long + `"}` + strings.Repeat(`]}`, 13) + `}`
	var inner []string
	for i := range 256 {
		inner = append(inner, fmt.Sprintf(`{"name":"inner","arguments":{"k":"k%d"}}`, i))
	}
	return []input{
		{"recursive schema", call("by_date", nested), false},
		{"pattern", call("by_field", nested), false},
		{"long array", call("tag", `{"labels":[`+strings.Repeat("1,", size/2)+`1]}`), false},
		{"regex", call("scan", `{"x":"`+long+`"}`), false},
		{"stalled calls", call("hang", `{"x":"`+long+`"}`), false},
		{"stalled reads", request("resources/read", `{"uri":"`+long+`"}`), false},
		{"unread replies", call("big", `{}`), true},
		{"many counters", call("mux", `{"calls":[`+strings.Join(inner, ",")+`]}`), false},
		{"unknown names", call("no_such_tool", `{}`), false},
	}
}
