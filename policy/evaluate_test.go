package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

// policyOf loads a policy with the given default and further members.
func policyOf(t testing.TB, byDefault, members string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse(fmt.Appendf(nil, `{"version": "1", "default": %q, %s}`, byDefault, members))
	require.NoError(t, err)
	return p
}

// ruleForT loads a policy that has one tool, t, with the given rule.
func ruleForT(t testing.TB, rule string) *policy.Policy {
	t.Helper()
	return policyOf(t, "deny", `"tools": {"t": {`+rule+`}}`)
}

func callOf(tool, arguments string) policy.Call {
	return policy.Call{Tool: tool, Arguments: json.RawMessage(arguments)}
}

// verdictOf returns "allow", or a decision's code and rule.
func verdictOf(d policy.Decision) string {
	if d.Allowed() {
		return "allow"
	}
	return strings.TrimSpace(string(d.Code) + " " + d.Rule)
}

// assertVerdicts checks calls, each written as a tool's name, a space and the arguments.
func assertVerdicts(t *testing.T, p *policy.Policy, facts policy.Facts, verdicts map[string]string) {
	t.Helper()
	for call, want := range verdicts {
		tool, arguments, _ := strings.Cut(call, " ")
		assert.Equal(t, want, verdictOf(p.Evaluate(callOf(tool, arguments), facts)), "%.200s", call)
	}
}

// factsWithSchema describes the tool t.
func factsWithSchema(t testing.TB, inputSchema string) policy.Facts {
	t.Helper()
	definition, err := policy.ParseDefinition([]byte(`{"name": "t", "inputSchema": ` + inputSchema + `}`))
	require.NoError(t, err)
	return policy.Facts{Definitions: map[string]*policy.Definition{"t": definition}}
}

func TestZeroValuesRefuse(t *testing.T) {
	assert.False(t, new(policy.Decision).Allowed())
	var none *policy.Policy
	for _, p := range []*policy.Policy{none, {}} {
		assert.Equal(t, policy.NotListed, p.Evaluate(callOf("t", ""), policy.Facts{}).Code)
		assert.Equal(t, policy.NotListed, p.Explain(callOf("t", ""), policy.Facts{}).Decision.Code)
		assert.False(t, p.NeedsDefinitions())
	}
	assert.False(t, none.Lists("t", policy.Caller{}, policy.Facts{}))
}

func TestToolNamesThatAreRefused(t *testing.T) {
	p := policyOf(t, "allow", `"tools": {}`)
	for _, name := range []string{"a b", "ünï", "天気", strings.Repeat("a", 1024)} {
		assert.Equal(t, "allow", verdictOf(p.Evaluate(callOf(name, ""), policy.Facts{})), name)
	}
	for _, name := range []string{"", " a", "a ", "a\u00a0", "\u3000a", "a\nb", "a\x00", "a\x7fb", "a\u0085b", "a\xff", strings.Repeat("a", 1025)} {
		assert.Equal(t, "invalid_call", verdictOf(p.Evaluate(callOf(name, ""), policy.Facts{})), "%q", name)
	}
}

func TestNamesInAnotherCaseAreNotListed(t *testing.T) {
	p := policyOf(t, "allow", `"hide": ["wipe", "drop_*"], "restrictions": [{"tools": ["mask"], "action": "deny"}],
		"tools": {"task": {"action": "deny"}, "Pay": {}, "pay": {}, "get*": {}, "Get*": {"action": "deny"}, "DROP_ok": {}}`)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{
		"TASK": "not_listed /default", "taſk": "not_listed /default", "tas\u212a": "not_listed /default",
		"Wipe": "not_listed /default", "Mask": "not_listed /default", "DROP_table": "not_listed /default",
		"Pay": "allow", "pay": "allow", "PAY": "not_listed /default", "DROP_ok": "allow",
		"getX": "allow", "GetX": "denied /tools/Get*/action", "GETX": "not_listed /default", "other": "allow",
	})
}

func TestHiddenReadsAsUnlisted(t *testing.T) {
	hidden := ruleForT(t, `"action": "hide", "reason": "It exists."`).Evaluate(callOf("t", ""), policy.Facts{})
	unlisted := policyOf(t, "deny", `"tools": {}`).Evaluate(callOf("t", ""), policy.Facts{})
	assert.Equal(t, "hidden /tools/t/action", verdictOf(hidden))
	assert.Equal(t, unlisted.Reason, hidden.Reason)
}

func TestRulesApplyInOrder(t *testing.T) {
	deny := func(n int) string {
		return fmt.Sprintf(`"deny_if": [{"conditions": [{"path": "args.n", "op": "lte", "value": %d}]}]`, n)
	}
	p := policyOf(t, "deny", `"all_tools": {`+deny(7)+`}, "categories": {"read": {`+deny(4)+`}},
		"restrictions": [{"categories": ["read"], `+deny(5)+`}, {"tools": ["a*", "a/b", "ab"], `+deny(6)+`}],
		"tools": {"*b": {`+deny(2)+`}, "a/b": {`+deny(1)+`}, "a*": {`+deny(3)+`}}`)
	assertVerdicts(t, p, policy.Facts{Categories: map[string]policy.Category{"a/b": policy.Read, "ab": policy.Read}}, map[string]string{
		`a/b {"n":1}`: "condition /tools/a~1b/deny_if/0",
		`a/b {"n":2}`: "condition /tools/*b/deny_if/0",
		`a/b {"n":3}`: "condition /tools/a*/deny_if/0",
		`ab {"n":4}`:  "condition /categories/read/deny_if/0",
		`a/b {"n":4}`: "condition /restrictions/0/deny_if/0", // an exact name displaces the category
		`ab {"n":6}`:  "condition /restrictions/1/deny_if/0",
		`ab {"n":7}`:  "condition /all_tools/deny_if/0",
		`ab {"n":8}`:  "allow",
	})
}

func TestEachStepGoesThroughAllRulesFirst(t *testing.T) {
	steps := []struct{ rule, want string }{
		{`"action": "hide"`, "hidden"},
		{`"action": "deny"`, "denied"},
		{`"pin": "sha256:` + strings.Repeat("0", 64) + `"`, "definition_changed"},
		{`"validate_args": true`, "invalid_call"},
		{`"require": [{"conditions": [{"path": "args.x", "op": "exists", "value": true}]}]`, "condition"},
		{`"deny_if": [{"conditions": []}]`, "condition"},
		{`"forwards": {"tool": "args.x"}`, "invalid_call"},
		{`"limits": [{"counter": "c", "max": 1, "window": 1, "per": "args.x"}]`, "invalid_call"},
		{`"action": "require_approval"`, "approval_required"},
	}
	for i, earlier := range steps {
		for _, later := range steps[i+1:] {
			p := policyOf(t, "deny", `"tools": {"t": {`+later.rule+`}}, "all_tools": {`+earlier.rule+`}`)
			got := verdictOf(p.Evaluate(callOf("t", ""), factsWithSchema(t, `{"required": ["x"]}`)))
			assert.True(t, strings.HasPrefix(got, earlier.want+" /all_tools/"), "%s before %s: %s", earlier.rule, later.rule, got)
		}
	}
}

func TestCategoriesAreAskedForOnlyWhereTheyMatter(t *testing.T) {
	p := policyOf(t, "deny", `"hide": ["h"], "tools": {"named": {}, "p*": {}}, "categories": {"read": {}, "destructive": {"action": "deny"}}`)
	assert.True(t, p.NeedsDefinitions())
	assertVerdicts(t, p, policy.Facts{Categories: map[string]policy.Category{"odd": "harmless"}}, map[string]string{
		"named": "allow", "h": "hidden /hide/0", "p1": "unavailable", "other": "unavailable", "odd": "unavailable",
	})
	assert.Equal(t, []string{"p1"}, p.Evaluate(callOf("p1", ""), policy.Facts{}).MissingTools)
	known := policy.Facts{Categories: map[string]policy.Category{
		"named": policy.Destructive, "p1": policy.Destructive, "r": policy.Read, "w": policy.Write,
	}}
	assertVerdicts(t, p, known, map[string]string{
		"named": "allow", "p1": "denied /categories/destructive/action", "r": "allow", "w": "not_listed /default",
	})

	restricted := policyOf(t, "deny", `"tools": {"named": {}}, "restrictions": [{"categories": ["destructive", "read"], "action": "deny"}]`)
	assertVerdicts(t, restricted, policy.Facts{}, map[string]string{"named": "unavailable", "r": "not_listed /default"})
	assert.False(t, restricted.Lists("r", policy.Caller{}, policy.Facts{}))
	assertVerdicts(t, restricted, known, map[string]string{"named": "denied /restrictions/0/action", "r": "not_listed /default"})
}

func TestPinHoldsAToolToItsDefinition(t *testing.T) {
	facts := factsWithSchema(t, `{}`)
	p := ruleForT(t, `"pin": "`+facts.Definitions["t"].Pin()+`"`)
	assert.True(t, p.NeedsDefinitions())
	for want, facts := range map[string]policy.Facts{
		"allow": facts, "unavailable": {}, "definition_changed /tools/t/pin": factsWithSchema(t, `{"type": "object"}`),
	} {
		assert.Equal(t, want, verdictOf(p.Evaluate(callOf("t", ""), facts)))
		assert.Equal(t, want == "allow", p.Lists("t", policy.Caller{}, facts))
	}
}

func TestApprovalComesLastAndOverridesNothing(t *testing.T) {
	p := ruleForT(t, `"reason": "Money.", "limits": [{"counter": "c", "max": 5, "window": "day"}], "approval_if": [
		{"conditions": [{"path": "args.a", "op": "gt", "value": 1}], "on_deny": "Large."},
		{"conditions": [{"path": "args.b", "op": "gt", "value": 1}]}]`)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{
		`t {"a":1}`: "allow", `t {"a":2,"b":2}`: "approval_required /tools/t/approval_if/0", `t {"a":2,"b":"2"}`: "invalid_call /tools/t/approval_if/1",
	})
	d := p.Evaluate(callOf("t", `{"a":2}`), policy.Facts{})
	assert.Equal(t, "Large.", d.Reason)
	assert.Len(t, d.Charges, 1)
	assert.Equal(t, "Money.", p.Evaluate(callOf("t", `{"b":2}`), policy.Facts{}).Reason)
	assert.Empty(t, p.Evaluate(callOf("t", `{"b":"2"}`), policy.Facts{}).Charges)
}

func TestThrottlesAreReportedForRefusalsToo(t *testing.T) {
	const throttle = `"throttle": {"per_second": 0.5, "burst": 3}`
	p := policyOf(t, "deny", `"all_tools": {`+throttle+`}, "tools": {"a": {`+throttle+`, "action": "deny"}, "b*": {`+throttle+`},
		"b": {`+throttle+`}, "mux": {"forwards": {"tool": "args.tools[*]"}}, "plain": {}},
		"restrictions": [{"tools": ["r"], `+throttle+`}, {"tools": ["r"], `+throttle+`}]`)
	names := func(tool, arguments string) (names []string) {
		for _, throttle := range p.Evaluate(callOf(tool, arguments), policy.Facts{}).Throttles {
			assert.InDelta(t, 0.5, throttle.Rate.PerSecond, 0)
			names = append(names, throttle.Name)
		}
		return names
	}
	assert.Equal(t, []string{"all_tools"}, names("", ""))
	assert.Equal(t, []string{"tools/a", "all_tools"}, names("a", ""))
	assert.Equal(t, []string{"tools/b", "tools/b*", "all_tools"}, names("b", "["))
	assert.Equal(t, []string{"all_tools", "all_tools"}, names("mux", `{"tools": ["plain"]}`))
	assert.Equal(t, []string{`restrictions/["r"][]`, `restrictions/["r"][]#2`, "all_tools"}, names("r", ""))
}

func TestCallableListLeavesOutWhatNoArgumentsCouldPass(t *testing.T) {
	const (
		admin  = `{"path": "caller.scopes", "op": "contains", "value": "admin"}`
		noDept = `{"path": "caller.claims.dept", "op": "neq", "value": "x"}`
		onArgs = `{"path": "args.x", "op": "eq", "value": 1}`
		onPast = `{"path": "history.h", "op": "gt", "value": 0}`
	)
	for rule, want := range map[string][2]bool{ // without and with the scope admin
		``:                                      {true, true},
		`"action": "deny"`:                      {false, false},
		`"action": "require_approval"`:          {true, true},
		`"validate_args": true`:                 {false, false},
		`"rate_limit": {"max": 0, "window": 1}`: {true, true},
		`"require": [{"conditions": [` + onArgs + `,` + admin + `]}]`: {false, true},
		`"require": [{"conditions": [` + onPast + `]}]`:               {true, true},
		`"require": [{"conditions": [` + noDept + `]}]`:               {false, false},
		`"deny_if": [{"conditions": []}]`:                             {false, false},
		`"deny_if": [{"conditions": [` + admin + `]}]`:                {true, false},
		`"deny_if": [{"conditions": [` + noDept + `]}]`:               {false, false},
		`"deny_if": [{"conditions": [` + admin + `,` + onArgs + `]}]`: {true, true},
	} {
		members := `"history": {"h": {"window": 1}}, "hide": ["h"], "tools": {"h": {}, "t": {` + rule + `}}`
		callable, all := policyOf(t, "deny", `"list": "callable", `+members), policyOf(t, "deny", members)
		assert.Equal(t, want[0], callable.Lists("t", policy.Caller{}, policy.Facts{}), rule)
		assert.Equal(t, want[1], callable.Lists("t", policy.Caller{Scopes: []string{"admin"}}, policy.Facts{}), rule)
		assert.False(t, callable.Lists("other", policy.Caller{}, policy.Facts{}))
		assert.True(t, all.Lists("t", policy.Caller{}, policy.Facts{}), rule)
		assert.True(t, all.Lists("other", policy.Caller{}, policy.Facts{}))
		assert.False(t, all.Lists("h", policy.Caller{}, policy.Facts{}))
	}
}

func TestDecisionsShareNothingWithLaterOnes(t *testing.T) {
	p := ruleForT(t, `"limits": [{"counter": "c", "max": 1, "window": 1, "per": "args.who"}]`)
	shared := callOf("t", `{"wh\u006f": "shared", "deep": {"a": [1]}}`)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			own := p.Evaluate(callOf("t", fmt.Sprintf(`{"who": "\u0061%d"}`, i)), policy.Facts{})
			for range 100 {
				assert.Equal(t, "args.who=shared", p.Evaluate(shared, policy.Facts{}).Charges[0].Key.Partition)
			}
			assert.Equal(t, fmt.Sprint("args.who=a", i), own.Charges[0].Key.Partition)
		})
	}
	group.Wait()
}
