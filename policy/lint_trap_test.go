package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

func TestLintTraps(t *testing.T) {
	const teams, hosts = `"path": "caller.claims.teams[*]", "op": "in", "value": ["a"]`, `"path": "args.url", "op": "host_in", "value": "10.0.0.0/8"`
	const owner = `"path": "args.owner", "op": "eq", "value": "acme", "optional": true`
	all := func(field, condition string) string { return `"all_tools": {` + entryOf(field, condition) + `}` }
	restricted := func(tools, field, condition string) string {
		return `"restrictions": [{"tools": [` + tools + `], ` + entryOf(field, condition) + `}]`
	}
	assertWarnings(t, nil, map[string][]string{
		all("require", teams): {"every-element /all_tools/require/0/conditions/0"},
		all("deny_if", teams): nil,
		all("require", `"path": "args.to[*]", "op": "in", "value": ["a"]`): nil,

		all("deny_if", hosts):                 {"host-deny-list /all_tools/deny_if/0/conditions/0"},
		all("require", hosts+`, "not": true`): {"host-deny-list /all_tools/require/0/conditions/0"},
		all("require", hosts):                 nil,
		all("deny_if", hosts+`, "not": true`): nil,

		all("deny_if", `"path": "args.p", "op": "path_glob", "value": ["/a", "~/.ssh/**"]`): {"tilde-path /all_tools/deny_if/0/conditions/0/value"},
		all("deny_if", `"path": "args.p", "op": "path_glob", "value": "**/*~"`):             nil,

		restricted(`"*"`, "require", owner):                     {"optional-restriction /restrictions/0/require/0/conditions/0"},
		restricted(`"*"`, "deny_if", owner+`, "not": true`):     {"optional-restriction /restrictions/0/deny_if/0/conditions/0"},
		restricted(`"*"`, "deny_if", owner):                     nil,
		restricted(`"pay"`, "require", owner):                   nil,
		restricted(`"*"`, "require", owner+`, "find": "links"`): nil,

		`"facts": ["a", "b"], ` + all("require", `"path": "facts.a", "op": "eq", "value": true`): {"no-effect /facts/1"},
	})
}

func TestLintKnowsAHistoryThatKeepsNoValues(t *testing.T) {
	afterTesting := func(rule string) string {
		return `"history": {"tested": {"window": "hour"}}, "tools": {"test": {` + rule + `}, "deploy": {` +
			entryOf("require", `"path": "args.sha", "op": "seen_in", "value": "tested"`) + `}}`
	}
	assertWarnings(t, nil, map[string][]string{
		afterTesting(`"records": ["tested"]`):                                     {"no-effect /tools/deploy/require/0/conditions/0/value"},
		afterTesting(`"remembers": [{"history": "tested", "value": "args.sha"}]`): nil,
	})
}

func TestLintKnowsAPolicyThatAllowsEverything(t *testing.T) {
	const categories = `"categories": {"read": {}, "write": {}, "execute": {}, "destructive": {}, "financial": {}}`
	warns := func(byDefault, members string) bool {
		return slices.ContainsFunc(policyOf(t, byDefault, members).Lint(), func(f policy.Fault) bool { return f.Check == policy.CheckAllowsEverything })
	}
	assert.True(t, warns("allow", `"tools": {"a": {"action": "allow", "description": "Fine.", "require": []}}, "prompts": {"default": "allow"}`))
	assert.True(t, warns("deny", categories))
	assert.False(t, warns("deny", `"tools": {"a": {}}`))
	for _, members := range []string{`"hide": ["a"]`, `"tools": {"a": {"action": "deny"}}`, `"all_tools": {"validate_args": true}`, `"resources": {"default": "deny"}`} {
		assert.False(t, warns("allow", members), members)
	}
}

func TestLintLeavesTheNamesOfInnerToolsAlone(t *testing.T) {
	assertWarnings(t, toolsToLint(t), map[string][]string{
		`"tools": {"batch": {"forwards": {"tool": "args.tool"}}, "inner": {}, "Get_User": {}}, "hide": ["drop_*"]`:            {"no-match /tools/Get_User"},
		`"tools": {"batch": {"forwards": {"tool": "args.tool", "prefix": "ops_"}}, "ops_a": {}, "inner": {}}, "hide": ["o*"]`: {"no-match /tools/inner"},
		`"restrictions": [{"tools": ["*"], "except": ["get_*", "pay", "who*"]}]`:                                              {"no-match /restrictions/0/except/2"},
	})
}

func BenchmarkLint(b *testing.B) {
	const size = 10_000
	var rules []string
	var tools []policy.LintTool
	for i := range size {
		rules = append(rules, fmt.Sprintf(`"%s_%05d_*": {%s}`, [...]string{"get", "*"}[i%2], i, entryOf("require", `"path": "args.n", "op": "lt", "value": 5`)))
		definition := fmt.Sprintf(`{"name": "get_%05d_row", "inputSchema": {"properties": {"n": {}}}}`, i+size/10)
		tools = append(tools, policy.LintTool{Category: policy.Read, Definition: definitionFrom(b, definition)})
	}
	p := policyOf(b, "deny", `"tools": {`+strings.Join(rules, ",")+`}`)
	for b.Loop() {
		p.Lint(tools...)
	}
}
