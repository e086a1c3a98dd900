package policy_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

func toolsToLint(t testing.TB) []policy.LintTool {
	return []policy.LintTool{
		{Category: policy.Read, Definition: definitionFrom(t, `{"name": "get_user", "inputSchema": {"properties": {"id": {"pattern": "(a)\\1"}}}}`)},
		{Category: policy.Destructive, Definition: definitionFrom(t, `{"name": "delete_user", "inputSchema": {"properties": {}}}`)},
		{Category: policy.Financial, Definition: definitionFrom(t, `{"name": "pay", "inputSchema": {"required": ["amount"],
			"properties": {"amount": {"type": "number"}, "force": {"type": "boolean"}, "live": {"default": true}}}}`)},
		{Category: policy.Execute, Multiplexer: true, Definition: definitionFrom(t, `{"name": "batch", "inputSchema": {"properties": {"tool": {}}}}`)},
	}
}

// assertWarnings lints each document and compares "check pointer" lines.
func assertWarnings(t *testing.T, tools []policy.LintTool, cases map[string][]string) {
	t.Helper()
	for members, want := range cases {
		var got []string
		for _, warning := range parsed(t, closed(members)).Lint(tools...) {
			got = append(got, string(warning.Check)+" "+warning.Pointer)
		}
		assert.Equal(t, want, got, members)
	}
}

func entryOf(field, condition string) string {
	return fmt.Sprintf(`%q: [{"conditions": [{%s}]}]`, field, condition)
}

func TestLintRegex(t *testing.T) {
	warns := func(field, pattern string, not bool) bool {
		condition := fmt.Sprintf(`"path": "args.s", "op": "regex", "value": %s, "not": %t`, strconv.Quote(pattern), not)
		warnings := parsed(t, closed(`"all_tools": {`+entryOf(field, condition)+`}`)).Lint()
		return len(warnings) == 1 && warnings[0].Check == policy.CheckUnanchoredRegex
	}
	for _, pattern := range []string{`a`, `^a`, `a$`, `^a|b$`, `^a$|b`, `(?m)^a$`, `^a\$`, `(^a)?b$`} {
		assert.True(t, warns("require", pattern, false), pattern)
	}
	for _, pattern := range []string{`^a$`, `\Aa\z`, `(?i)^(a|b)$`, `^a$|^b$`, `(^a.*$)`, `^$`} {
		assert.False(t, warns("require", pattern, false), pattern)
	}
	assert.False(t, warns("deny_if", "a", false), "a search for what is forbidden needs no anchor")
	assert.False(t, warns("require", "a", true))
	assert.True(t, warns("deny_if", "a", true))
}

func TestLintLimits(t *testing.T) {
	limits := func(more string) string { return `"limits": [{"counter": "c", "max": 1, "window": 1` + more + `}]` }
	const rate = `"rate_limit": {"max": 1, "window": 1}`
	session := `"tools": {"get_user": {` + rate + `}}`
	renewable := []string{"renewable-limit /tools/get_user/rate_limit"}
	cases := map[string][]string{
		session: renewable,
		session + `, "all_tools": {` + limits(``) + `}`:                                                       nil,
		session + `, "all_tools": {` + limits(`, "when": [{"path": "tool", "op": "eq", "value": "x"}]`) + `}`: renewable,
		session + `, "restrictions": [{"tools": ["get_*"], ` + limits(`, "scope": "server"`) + `}]`:           nil,
		session + `, "restrictions": [{"tools": ["pay"], ` + limits(``) + `}]`:                                renewable,

		`"tools": {"get_user": {"rate_limit": {"max": 1, "window": 1, "scope": "grant"}}}`: nil,
		`"tools": {"get_user": {` + rate + `, ` + limits(``) + `}}`:                        nil,

		`"categories": {"read": {` + limits(`, "scope": "session"`) + `}}`:                        {"renewable-limit /categories/read/limits/0"},
		`"tools": {"get_*": {` + limits(`, "per": "args.id"`) + `}}`:                              {"renewable-limit /tools/get_*/limits/0"},
		`"tools": {"get_*": {` + limits(`, "per": "caller.claims.org"`) + `}}`:                    {"per-claim /tools/get_*/limits/0/per"},
		`"tools": {"get_*": {` + limits(`, "per": "caller.claims.org", "scope": "server"`) + `}}`: nil,
	}
	assertWarnings(t, nil, cases)
	assertWarnings(t, toolsToLint(t), cases)
}

func TestLintNoEffect(t *testing.T) {
	assertWarnings(t, nil, map[string][]string{
		`"all_tools": {"require": [{"conditions": []}]}`: {"no-effect /all_tools/require/0"},
		`"hide": ["删除", "drop\u200b"]`:                   {"no-effect /hide/1"},
		`"all_tools": {` + entryOf("deny_if", `"path": "args.p", "op": "path_glob", "value": ["*.env", "*.{pem,key}"]`) + `}`: {"no-effect /all_tools/deny_if/0/conditions/0/value"},
		`"all_tools": {` + entryOf("deny_if", `"path": "args.p", "op": "path_glob", "value": ["*.env", "**/*.pem"]`) + `}`:    nil,

		`"history": {"h": {"window": 1}}`:                                     {"no-effect /history/h"},
		`"history": {"h": {"window": 1}}, "tools": {"t": {"records": ["h"]}}`: nil,
	})
}

func TestLintNames(t *testing.T) {
	assertWarnings(t, toolsToLint(t), map[string][]string{
		`"hide": ["*", "delete_*", "drop_*"]`:             {"no-match /hide/2"},
		`"restrictions": [{"tools": ["pay", "Pay"]}]`:     {"no-match /restrictions/0/tools/1"},
		`"tools": {"get_*": {}, "get_user": {}, "x": {}}`: {"no-match /tools/x"},
	})
}

func TestLintPaths(t *testing.T) {
	const force = `"path": "args.force", "op": "eq", "value": true`
	const live = `"path": "args.live", "op": "eq", "value": true`
	pay := func(members string) string { return `"tools": {"pay": {` + members + `}}` }
	optional := []string{"optional-argument /tools/pay/deny_if/0/conditions/0"}
	assertWarnings(t, toolsToLint(t), map[string][]string{
		pay(entryOf("deny_if", `"path": "args.amount", "op": "gt", "value": 1`)):       nil,
		pay(entryOf("deny_if", `"path": "args.amout", "op": "gt", "value": 1`)):        {"unknown-path /tools/pay/deny_if/0/conditions/0/path"},
		pay(entryOf("deny_if", `"path": "args.force", "op": "exists", "value": true`)): nil,

		pay(entryOf("deny_if", force)):                                   optional,
		pay(entryOf("approval_if", force)):                               {"optional-argument /tools/pay/approval_if/0/conditions/0"},
		pay(entryOf("deny_if", force+`, "optional": true`)):              nil,
		pay(entryOf("deny_if", force+`, "not": true, "optional": true`)): nil,
		pay(entryOf("deny_if", force+`, "not": true`)):                   nil,
		pay(entryOf("deny_if", live)):                                    optional,
		pay(entryOf("deny_if", live) + `, "validate_args": true`):        nil,
		pay(entryOf("deny_if", force) + `, "validate_args": true`):       optional,
		pay(entryOf("deny_if", force) + `, ` + entryOf("require", `"path": "args.force", "op": "exists", "value": true`)): nil,

		`"tools": {"pay": {` + entryOf("require", force) + `}, "get_user": {}}, "all_tools": {` + entryOf("require", force) + `}`:                            nil,
		`"tools": {"get_user": {}}, "all_tools": {` + entryOf("require", force) + `}`:                                                                        {"unknown-path /all_tools/require/0/conditions/0/path"},
		`"categories": {"read": {}, "financial": {}}, "restrictions": [{"tools": ["pay", "get_*"], ` + entryOf("require", force) + `}]`:                      {"unknown-path /restrictions/0/require/0/conditions/0/path"},
		`"categories": {"read": {}, "financial": {}}, "restrictions": [{"tools": ["pay", "get_*"], ` + entryOf("require", force+`, "optional": true`) + `}]`: {"optional-restriction /restrictions/0/require/0/conditions/0"},

		pay(`"limits": [{"counter": "c", "max": 1, "window": 1, "increment_from": "args.sum"}]`): {"unknown-path /tools/pay/limits/0/increment_from"},
		`"tools": {"batch": {"forwards": {"tool": "args.tool", "arguments": "args.input"}}}`:     {"unknown-path /tools/batch/forwards/arguments"},
	})
}

func TestLintExposure(t *testing.T) {
	const limit = `"rate_limit": {"max": 1, "window": 1, "scope": "grant"}`
	assertWarnings(t, toolsToLint(t), map[string][]string{
		`"tools": {"*_user": {` + limit + `}}`:                                                 {"destructive-pattern /tools/*_user"},
		`"tools": {"*_user": {}, "delete_user": {` + limit + `}}`:                              nil,
		`"tools": {"*_user": {}}, "hide": ["delete_*"]`:                                        nil,
		`"tools": {"*_user": {}}, "categories": {"destructive": {"action": "deny"}}`:           nil,
		`"tools": {"delete_user": {}}, "categories": {"destructive": {"action": "deny"}}`:      {"left-open /tools/delete_user"},
		`"tools": {"delete_user": {"deny_if": [{"conditions": []}]}}`:                          nil,
		`"tools": {"pay": {"action": "require_approval"}}`:                                     nil,
		`"categories": {"financial": {}}, "all_tools": {` + limit + `}`:                        {"left-open /categories/financial"},
		`"tools": {"pay": {}}, "restrictions": [{"categories": ["financial"], ` + limit + `}]`: nil,
		`"tools": {"batch": {}}`:                                  {"no-forwards /tools/batch"},
		`"tools": {"batch": {"forwards": {"tool": "args.tool"}}}`: nil,
	})
	warnings := parsed(t, `{"version": "1", "default": "allow"}`).Lint(toolsToLint(t)...)
	require.Len(t, warnings, 4)
	assert.Equal(t, `1:18: "delete_user" is destructive, and is allowed with no condition, limit or approval of its own (at /default)`, warnings[1].String())
}

func TestLintDefinitions(t *testing.T) {
	tools := toolsToLint(t)
	assertWarnings(t, append(tools, policy.LintTool{}), map[string][]string{
		`"tools": {"get_user": {"pin": "` + tools[0].Definition.Pin() + `"}}`: nil,
		`"tools": {"get_user": {"pin": "` + tools[1].Definition.Pin() + `"}}`: {"stale-pin /tools/get_user/pin"},
		`"tools": {"get_user": {}}, "all_tools": {"validate_args": true}`:     {"bad-schema /all_tools/validate_args"},
	})
}

func TestLintGivesNearMisses(t *testing.T) {
	warnings := parsed(t, closed(`"tools": {"getUsers": {}, "pay": {`+entryOf("require", `"path": "args.amout", "op": "lt", "value": 1`)+`}}`)).Lint(toolsToLint(t)...)
	require.Len(t, warnings, 2)
	assert.Equal(t, `"getUsers" matches none of the server's tools (did you mean "get_user"?)`, warnings[0].Message)
	assert.Equal(t, `the input schema of "pay" has no args.amout (did you mean "amount"?)`, warnings[1].Message)
}

func TestLintKnowsThatANameInAnotherCaseIsRefused(t *testing.T) {
	p := policyOf(t, "allow", `"tools": {"Delete_User": {"action": "deny"}}`)
	require.Equal(t, policy.NotListed, p.Evaluate(callOf("delete_user", ""), policy.Facts{}).Code)
	warnings := p.Lint(toolsToLint(t)[1])
	require.Len(t, warnings, 1, "nothing says that delete_user is left open")
	assert.Equal(t, policy.CheckNoMatch, warnings[0].Check)
}

// closed is denying for a policy that leaves no section open.
func closed(members string) string {
	return denying(members + `, "resources": {"default": "deny"}, "prompts": {"default": "deny"}`)
}
