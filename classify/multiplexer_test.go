package classify_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

func TestMultiplexers(t *testing.T) {
	const call = `{"type":"object","properties":{"tool":{"type":"string"},"arguments":{"type":"object"}}}`
	for _, c := range []struct {
		name, description, properties string
		tool, arguments               string
	}{
		{"parallel", "", `"calls":{"type":"array","items":` + call + `}`, "args.calls[*].tool", "args.calls[*].arguments"},
		{"call_tool", "", `"name":{"type":"string"},"arguments":{"type":"object"}`, "args.name", "args.arguments"},
		{"map", "Run one tool on many inputs", `"tool":{"type":"string"},"items":{"type":"array","items":{"properties":{"arguments":{}}}}`, "args.tool", "args.items[*].arguments"},
		{"batch", "Execute multiple tools", `"name":{},"steps":{"items":{"properties":{"name":{},"params":{}}}}`, "args.steps[*].name", "args.steps[*].params"},
		{"get_result", "", `"toolName":{"type":"string"},"args":{"anyOf":[{"type":"string"},{"type":"null"}]}`, "args.toolName", "args.args"},
		{"wrap", "", `"call":` + call, "args.call.tool", "args.call.arguments"},
		{"tool_invoke", "", `"tool":{"type":"string"}`, "args.tool", ""},
		{"run_tools", "", `"tools":{"type":"array","items":{"properties":{"tool_slug":{},"input":{},"args":{}}}}`, "args.tools[*].tool_slug", ""},

		// Nothing can be derived.
		{"mux", "Call multiple downstream MCP tools concurrently", ``, "", ""},
		{"mux", "Forward a request to any tool on the hub", `"request":{"type":"string"}`, "", ""},
		{"both", "", `"first":` + call + `,"then":` + call, "", ""},
		{"odd", "", `"a.b":` + call, "", ""},
	} {
		got := classify.Classify(classify.Tool{Name: c.name, Description: c.description, InputSchema: schemaOf(c.properties)})
		assert.True(t, got.Multiplexer, "%v", c)
		assert.Equal(t, policy.Execute, got.Category, "%v", c)
		assert.Contains(t, got.Evidence, "its reach is that of everything behind it")
		if c.tool == "" {
			assert.Nil(t, got.Forwards, "%v", c)
		} else {
			assert.Equal(t, &policy.Forwards{Tool: c.tool, Arguments: c.arguments}, got.Forwards, "%v", c)
		}
	}
}

func TestAMultiplexerKeepsAWorseCategory(t *testing.T) {
	got := classify.Classify(classify.Tool{Name: "pay_and_call", InputSchema: schemaOf(`"tool":{},"arguments":{}`)})
	assert.Equal(t, policy.Financial, got.Category)
	assert.True(t, got.Multiplexer)
}

func TestNotMultiplexers(t *testing.T) {
	for _, tool := range []classify.Tool{
		named("list_tools", "List the tools that you can call"),
		named("setup", "Call this tool first"),
		named("lint", "Run the lint tool"),
		named("Launch-Tool", "Launch an application"),
		named("run_nmap_tool", ""),
		{Name: "describe_tool", InputSchema: schemaOf(`"tool":{"type":"string"}`)},
		{Name: "run_report", InputSchema: schemaOf(`"name":{},"params":{}`)},
	} {
		assert.False(t, classify.Classify(tool).Multiplexer, tool.Name)
	}
}
