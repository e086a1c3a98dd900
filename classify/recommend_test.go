package classify_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

func define(t require.TestingT, tools ...classify.Tool) []*policy.Definition {
	var definitions []*policy.Definition
	for _, tool := range tools {
		raw, err := json.Marshal(map[string]any{"name": tool.Name, "description": tool.Description, "inputSchema": tool.InputSchema})
		require.NoError(t, err)
		definition, err := policy.ParseDefinition(raw)
		require.NoError(t, err)
		definitions = append(definitions, definition)
	}
	return definitions
}

func defineNames(t require.TestingT, names ...string) []*policy.Definition {
	var tools []classify.Tool
	for _, name := range names {
		tools = append(tools, named(name, ""))
	}
	return define(t, tools...)
}

// load takes a document through its text, as a user's file goes.
func load(t require.TestingT, doc policy.Document) *policy.Policy {
	text, err := doc.JSON()
	require.NoError(t, err)
	p, err := policy.Parse(text)
	require.NoError(t, err)
	return p
}

func codeOf(p *policy.Policy, tool string) policy.Code {
	return p.Evaluate(policy.Call{Tool: tool}, policy.Facts{}).Code
}

func TestRecommendFollowsTheTable(t *testing.T) {
	tools := defineNames(t, "pay", "get", "add", "exec", "drop")
	doc := classify.Recommend(tools)
	assert.Equal(t, policy.Deny, doc.Default)
	for i, tool := range doc.Tools {
		assert.Equal(t, classify.Classify(named(tool.Name, "")).Evidence, tool.Rule.Description)
		doc.Tools[i].Rule.Description, doc.Tools[i].Rule.Reason = "", ""
	}
	rules, err := json.Marshal(doc.Tools)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"get": {},
		"add": {"limits": [{"counter": "add_rate", "window": "minute", "max": 30, "scope": "grant"}]},
		"exec": {"limits": [{"counter": "exec_rate", "window": "minute", "max": 10, "scope": "grant"}]},
		"drop": {"action": "hide"},
		"pay": {"action": "require_approval"}
	}`, string(rules))
}

func TestRecommendReadOnly(t *testing.T) {
	p := load(t, classify.Recommend(defineNames(t, "pay", "get", "add", "exec", "drop"), classify.ReadOnly()))
	assert.Empty(t, codeOf(p, "get"))
	for _, name := range []string{"pay", "add", "exec", "drop"} {
		assert.Equal(t, policy.Hidden, codeOf(p, name))
	}
}

func TestRecommendPins(t *testing.T) {
	p := load(t, classify.Recommend(defineNames(t, "get"), classify.PinDefinitions()))
	for description, want := range map[string]policy.Code{"": "", "Now different": policy.DefinitionChanged} {
		facts := policy.Facts{Definitions: map[string]*policy.Definition{"get": define(t, named("get", description))[0]}}
		assert.Equal(t, want, p.Evaluate(policy.Call{Tool: "get"}, facts).Code)
	}
}

func TestOddNamesDoNotWidenThePolicy(t *testing.T) {
	long := "get_" + strings.Repeat("x", 1020)
	tools := define(t, named("get_*", ""), named("*", ""), named("get\n", ""), named(" get", ""), named(long, ""), named(long+"x", ""),
		named("notes", "Lists notes"), named("Notes", "Deletes notes"), named("twice", "Lists notes"), named("twice", "Pays a bill"))
	doc := classify.Recommend(tools)
	p := load(t, doc)
	for name, want := range map[string]policy.Code{
		"get_*": policy.NotListed, "get_secrets": policy.NotListed, "*": policy.NotListed, "get": policy.NotListed,
		long: "", long + "x": policy.InvalidCall,
		"notes": policy.Hidden, "Notes": policy.Hidden, "twice": policy.ApprovalRequired,
	} {
		assert.Equal(t, want, codeOf(p, name), name)
	}
	assert.False(t, p.Lists("get_*", policy.Caller{}, policy.Facts{}))
	assert.Contains(t, doc.Description, `"get_*"`)
}

func TestAMultiplexerCannotReachAHiddenTool(t *testing.T) {
	tools := define(t, named("get", ""), named("drop", ""), named("run_tools", ""),
		classify.Tool{Name: "call_tool", InputSchema: schemaOf(`"name":{},"arguments":{}`)})
	p := load(t, classify.Recommend(tools))
	for inner, want := range map[string]policy.Code{"get": "", "drop": policy.Hidden, "other": policy.NotListed} {
		call := policy.Call{Tool: "call_tool", Arguments: []byte(`{"name":"` + inner + `"}`)}
		assert.Equal(t, want, p.Evaluate(call, policy.Facts{}).Code)
	}
	warnings := classify.Lint(p, tools)
	require.Len(t, warnings, 1)
	assert.Equal(t, policy.CheckNoForwards, warnings[0].Check)
	assert.Contains(t, warnings[0].Message, "run_tools")
}

func TestLintKnowsTheCategories(t *testing.T) {
	p := load(t, policy.Document{Version: policy.Version, Default: policy.Allow})
	warnings := classify.Lint(p, defineNames(t, "get", "drop"))
	require.Len(t, warnings, 2)
	assert.Equal(t, policy.CheckAllowsEverything, warnings[0].Check)
	assert.Equal(t, policy.CheckLeftOpen, warnings[1].Check)
}

func TestEveryRecommendationLoadsAndLintsClean(t *testing.T) {
	part := rapid.SampledFrom([]string{"get", "GET", "drop", "pay", "run", "tool", "_", "*", "/", "~", " ", "\x00", "ſ", "s", "删除", `"`})
	name := rapid.Map(rapid.SliceOfN(part, 1, 4), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		tools := defineNames(t, rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "names")...)
		doc := classify.Recommend(tools, classify.PinDefinitions())
		for _, warning := range classify.Lint(load(t, doc), tools) {
			require.Equal(t, policy.CheckNoForwards, warning.Check, warning.Message)
		}
		slices.Reverse(tools)
		require.Equal(t, doc, classify.Recommend(tools, classify.PinDefinitions()))
	})
}

func TestGrades(t *testing.T) {
	for names, want := range map[string]string{
		"": "A", "get list": "A", "get add": "B", "add exec": "C",
		"drop purge exec": "D", "pay": "D", "call_tool": "D", "drop pay": "F", "pay call_tool": "F",
	} {
		assert.Equal(t, want, classify.Summarize(defineNames(t, strings.Fields(names)...), nil).Grade, names)
	}
}

func TestRecord(t *testing.T) {
	tools, err := policy.ParseDefinitions([]byte(`[{ "name": "get_x" }, {"name":"drop_删除"}]`))
	require.NoError(t, err)
	assert.Equal(t, classify.ServerRecord{
		Tools:        2,
		Counts:       map[policy.Category]int{"read": 1, "write": 0, "execute": 0, "destructive": 1, "financial": 0},
		Grade:        "D",
		Capabilities: []string{"reads data", "destroys things"},
		// Sixteen ASCII characters each, and two others.
		EstimatedTokens:           4 + 6,
		EstimatedTokensWithPolicy: 4,
	}, classify.Summarize(tools, load(t, classify.Recommend(tools, classify.PinDefinitions()))))
}
