package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

func resourceCall(uri string) policy.Call { return policy.Call{Kind: policy.KindResource, Tool: uri} }

func promptCall(name, arguments string) policy.Call {
	call := callOf(name, arguments)
	call.Kind = policy.KindPrompt
	return call
}

func TestWithoutASectionAllPassesThrough(t *testing.T) {
	p := policyOf(t, "deny", `"hide": ["*"], "all_tools": {"action": "deny"}, "prompts": {"default": "allow"}`)
	assert.False(t, p.Governs(policy.KindResource))
	assert.True(t, p.Governs(policy.KindPrompt))
	assert.True(t, p.Governs(policy.KindTool))
	assert.True(t, p.Evaluate(resourceCall("file:///../a"), policy.Facts{}).Allowed())
	assert.True(t, p.ListsKind(policy.KindResource, "file:///a", policy.Caller{}, policy.Facts{}))
	assert.True(t, p.Evaluate(promptCall("a", ""), policy.Facts{}).Allowed(), "the rules for tools do not apply")

	var none *policy.Policy
	assert.True(t, none.Governs(policy.KindResource))
	assert.False(t, none.Evaluate(resourceCall("a:b"), policy.Facts{}).Allowed())
	assert.False(t, none.ListsKind(policy.KindResource, "a:b", policy.Caller{}, policy.Facts{}))
	assert.False(t, policyOf(t, "allow", `"tools": {}`).Evaluate(policy.Call{Kind: "tool", Tool: "a"}, policy.Facts{}).Allowed())
}

func TestEverySpellingOfAURIMeetsItsRules(t *testing.T) {
	const unlisted = "not_listed /resources/default"
	for _, byDefault := range []string{"allow", "deny"} {
		p := policyOf(t, "deny", `"resources": {"default": "`+byDefault+`", "hide": ["repo://acme/vault/*", "repo://acme/my%20keys", "*.env"],
			"rules": {"repo://acme/*": {"deny_if": [{"conditions": [{"path": "args.uri", "op": "ends_with", "value": ".key"}]}]}}}`)
		for uri, want := range map[string]string{
			"repo://acme/app/a%20b#top":  "allow",
			"repo://acme/vault/a":        "hidden /resources/hide/0",
			"repo://acme/a.key":          "condition /resources/rules/repo:~1~1acme~1*/deny_if/0",
			"repo://acme/../other/a":     "invalid_call",
			`repo://acme/a\%2e%2E\vault`: "invalid_call",
			"repo://acme/a\n":            "invalid_call",
			"repo://acme/%76ault/a":      unlisted,
			"repo://acme/%2556ault/a":    unlisted,
			"repo://acme/Vault/a":        unlisted,
			"repo://acme//vault/a":       unlisted,
			`repo://acme/vault\a`:        unlisted,
			"repo://acme/my keys":        unlisted,
			"repo://acme/.env#":          unlisted,
			"REPO://acme/app":            unlisted,
			"repo://%61cme/app":          unlisted,
			"repo://other/a":             map[string]string{"allow": "allow", "deny": unlisted}[byDefault],
		} {
			call := resourceCall(uri)
			call.Arguments = []byte(`{"uri": "harmless"}`)
			assert.Equal(t, want, verdictOf(p.Evaluate(call, policy.Facts{})), uri)
			listed := want == "allow" || uri == "repo://acme/a.key"
			assert.Equal(t, listed, p.ListsKind(policy.KindResource, uri, policy.Caller{}, policy.Facts{}), uri)
		}
	}
}

func TestATemplateIsListedIfAllThatItGivesIsCovered(t *testing.T) {
	p := policyOf(t, "deny", `"list": "callable", "resources": {"default": "deny", "hide": ["repo://acme/vault/*"],
		"rules": {"repo://acme/*": {}, "wiki://{space}/{page}": {}, "old:*": {"action": "deny"}}}`)
	for template, want := range map[string]bool{
		"repo://acme/{repo}{/path*}": true, "wiki://{space}/{page}": true, "repo://{owner}/{repo}": false, "repo://acme/vault/{name}": false, "old:{a}": false,
	} {
		assert.Equal(t, want, p.ListsKind(policy.KindResource, template, policy.Caller{}, policy.Facts{}), template)
	}
}

func TestPrompts(t *testing.T) {
	p := policyOf(t, "allow", `"prompts": {"default": "deny", "hide": ["admin_*"], "rules": {
		"report": {"require": [{"conditions": [{"path": "args.team", "op": "eq", "value": "ops"}]}]}}}`)
	assert.True(t, p.Evaluate(promptCall("report", `{"team": "ops"}`), policy.Facts{}).Allowed())
	assert.Equal(t, "condition /prompts/rules/report/require/0", verdictOf(p.Evaluate(promptCall("report", `{"team": "hr"}`), policy.Facts{})))
	d := p.Evaluate(promptCall("admin_x", ""), policy.Facts{})
	assert.Equal(t, "hidden /prompts/hide/0", verdictOf(d))
	assert.Equal(t, `The policy does not allow the prompt "admin_x".`, d.Reason)
	assert.True(t, p.Evaluate(callOf("admin_x", ""), policy.Facts{}).Allowed())
}

func TestKindsShareOnlyTheCountersThatTheyName(t *testing.T) {
	rules := `{"a": {"throttle": {"per_second": 1, "burst": 1}, "rate_limit": {"max": 1, "window": "day"},
		"limits": [{"counter": "c", "max": 1, "window": "day"}, {"counter": "c", "max": 1, "window": "day", "per": "tool"}]}}`
	section := `{"default": "deny", "rules": ` + rules + `}`
	p := policyOf(t, "deny", `"tools": `+rules+`, "prompts": `+section+`, "resources": `+section)
	counters, buckets := map[any]bool{}, map[string]bool{}
	for _, call := range []policy.Call{callOf("a", ""), promptCall("a", ""), resourceCall("a")} {
		d := p.Evaluate(call, policy.Facts{})
		buckets[d.Throttles[0].Name] = true
		for _, charge := range d.Charges {
			counters[charge.Key] = true
		}
	}
	assert.Len(t, buckets, 3)
	assert.Len(t, counters, 1+2*3)
}

func TestASubscriptionIsJudgedAndNotCharged(t *testing.T) {
	p := policyOf(t, "deny", `"history": {"h": {"window": "day"}, "s": {"window": "day", "on": "success"}}, "resources": {"default": "deny", "rules": {"a:*": {
		"records": ["h", "s"], "limits": [{"counter": "c", "max": 0, "window": "day", "increment_from": "result.data.n"}],
		"result": {"max_bytes": 1, "redact": [{"detect": ["email"]}]}}}}`)
	call := resourceCall("a:b")
	call.CheckOnly = true
	d := p.Evaluate(call, policy.Facts{})
	require.True(t, d.Allowed())
	assert.Empty(t, d.Charges)
	assert.Empty(t, d.OnSuccess)
	delivery := deliver(t, p, call, policy.Facts{}, `{"completion":{"values":["ann@example.com"]}}`)
	assert.Equal(t, `{"completion":{"values":["[REDACTED:email]"]}}`, string(delivery.JSON))
	assert.Empty(t, delivery.Decision.Charges)

	call.Tool = "b:a"
	assert.Equal(t, policy.NotListed, p.Evaluate(call, policy.Facts{}).Code)
}

func TestLintOfSections(t *testing.T) {
	definition, err := policy.ParseDefinition([]byte(`{"name": "t"}`))
	require.NoError(t, err)
	lint := func(byDefault, members string) (found []string) {
		for _, warning := range policyOf(t, byDefault, members).Lint(policy.LintTool{Definition: definition, Category: policy.Read}) {
			found = append(found, string(warning.Check)+" "+warning.Pointer)
		}
		return found
	}
	const shut = `{"default": "deny"}`
	assert.Equal(t, []string{"open-section /default"}, lint("deny", `"prompts": `+shut))
	assert.Empty(t, lint("allow", `"prompts": `+shut))
	assert.Empty(t, lint("deny", `"prompts": {"default": "allow", "hide": ["p"], "rules": {"*": {}}}, "resources": `+shut))
	assert.Equal(t, []string{"renewable-limit /prompts/rules/p/rate_limit"},
		lint("allow", `"all_tools": {"rate_limit": {"max": 1, "window": "day", "scope": "grant"}},
			"prompts": {"default": "deny", "rules": {"p": {"rate_limit": {"max": 1, "window": "day"}}}}`))
}

func TestAnotherSpellingOfAURIGetsRoundNoCondition(t *testing.T) {
	p := policyOf(t, "deny", `"resources": {"default": "deny", "rules": {"file:*": {
		"require": [{"conditions": [{"path": "args.uri", "op": "starts_with", "value": "file:///my%20notes/"}]}],
		"deny_if": [{"conditions": [{"path": "args.uri", "op": "ends_with", "value": ".key"}]}],
		"limits": [{"counter": "reads", "max": 1, "window": "day", "per": "args.uri"}]}}}`)
	for _, name := range []string{"a%2Ekey", "a.ke%2579", "a.key#top"} {
		d := p.Evaluate(resourceCall("file:///my%20notes/"+name), policy.Facts{})
		assert.Equal(t, "invalid_call /resources/rules/file:*/deny_if/0", verdictOf(d), name)
		assert.Contains(t, d.Reason, "no needless escape")
	}
	for _, name := range []string{"a.txt", "%61.txt", "a.txt#2"} {
		d := p.Evaluate(resourceCall("file:///my%20notes/"+name), policy.Facts{})
		require.Len(t, d.Charges, 1, d.Reason)
		assert.Equal(t, "args.uri=file:///my notes/a.txt", d.Charges[0].Key.Partition)
	}
}
