package policy_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

var plantedPassword = "tr4ck" + "-Lamp-91x"

func textResult(text string) string {
	quoted, _ := json.Marshal(text)
	return `{"content":[{"type":"text","text":` + string(quoted) + `}]}`
}

func dataResult(data string) string { return `{"content":[],"structuredContent":` + data + `}` }

// deliver judges the result of a call that must be allowed. A result with a code is a JSON-RPC error.
func deliver(t testing.TB, p *policy.Policy, call policy.Call, facts policy.Facts, result string) policy.Delivery {
	t.Helper()
	d := p.Evaluate(call, facts)
	require.True(t, d.Allowed(), d.Reason)
	require.True(t, d.JudgesResult())
	reply := policy.Response{Result: []byte(result)}
	if strings.HasPrefix(result, `{"code"`) {
		reply = policy.Response{Error: []byte(result)}
	}
	delivery := d.JudgeResult(call, facts, reply)
	require.Equal(t, delivery.Decision.Allowed(), delivery.JSON != nil)
	return delivery
}

// assertWithheld checks results against one condition of withhold_if.
func assertWithheld(t *testing.T, condition string, call policy.Call, results map[string]bool) {
	t.Helper()
	p := ruleForT(t, `"result": {"withhold_if": [{"conditions": [`+condition+`]}]}`)
	for result, withheld := range results {
		want := map[bool]string{false: "allow", true: "withheld /tools/t/result/withhold_if/0"}[withheld]
		assert.Equal(t, want, verdictOf(deliver(t, p, call, policy.Facts{}, result).Decision), "%s on %s", condition, result)
	}
}

func TestOnlyCallsWithAResultRuleWaitForOne(t *testing.T) {
	p := policyOf(t, "allow", `"tools": {"t": {"action": "require_approval", "result": {"max_bytes": 9}}, "empty": {"result": {}}}`)
	assert.True(t, p.JudgesResults())
	assert.True(t, p.Evaluate(callOf("t", ""), policy.Facts{}).JudgesResult())
	assert.False(t, p.Evaluate(callOf("empty", ""), policy.Facts{}).JudgesResult())
	assert.False(t, ruleForT(t, "").JudgesResults())
	assert.False(t, new(policy.Delivery).Decision.Allowed())

	other := callOf("other", "")
	delivery := p.Evaluate(other, policy.Facts{}).JudgeResult(other, policy.Facts{}, policy.Response{Result: []byte(`{"isError":true}`)})
	assert.Equal(t, `{"isError":true}`, string(delivery.JSON))
	assert.True(t, delivery.IsError)
}

func TestAResultOverMaxBytesIsWithheld(t *testing.T) {
	p, call := ruleForT(t, `"result": {"max_bytes": 16}`), callOf("t", "")
	assert.True(t, deliver(t, p, call, policy.Facts{}, `{"isError":true}`).Decision.Allowed())
	delivery := deliver(t, p, call, policy.Facts{}, `{"isError": true}`)
	assert.Equal(t, "withheld /tools/t/result/max_bytes", verdictOf(delivery.Decision))
	assert.Equal(t, "The tool did run, but its result is withheld. It is over 16 bytes: ask for less.", delivery.Decision.Reason)
	assert.True(t, delivery.IsError)
	for _, unreadable := range []string{"", "null", `{"a":`, "{} {}"} {
		assert.Equal(t, "withheld", verdictOf(deliver(t, p, call, policy.Facts{}, unreadable).Decision), unreadable)
	}
}

func TestWithholdIf(t *testing.T) {
	call := callOf("t", `{"tenant": "a"}`)
	call.Caller.Claims = map[string]any{"tenant": "a"}
	assertWithheld(t, `{"path": "result.data..tenant", "op": "neq", "value_from": "caller.claims.tenant"}`, call, map[string]bool{
		dataResult(`{"rows":[{"tenant":"a"}]}`):          false,
		textResult("no data"):                            false,
		dataResult(`[{"tenant":"a"},{"tenant":"b"}]`):    true,
		textResult(`{"tenant":"b"}`):                     true,
		dataResult(`{"tenant":"b","tenant":"a"}`):        true,
		dataResult(`{"Tenant":"b"}`):                     true,
		dataResult(`{"tenant":7}`):                       true,
		dataResult(`{},"StructuredContent":{"other":1}`): true,
	})
	assertWithheld(t, `{"path": "result.text", "op": "contains", "value": "TOP"}`, call, map[string]bool{
		textResult("top"): false, textResult(`["\u0054OP"]`): true, dataResult(`{"a":["TOP"]}`): true, `{"code":1,"message":"TOP"}`: true,
	})
	assertWithheld(t, `{"path": "result.text", "op": "detects", "value": ["secret"]}`, call, map[string]bool{
		dataResult(`{"user":"` + plantedPassword + `"}`): false, dataResult(`{"password":"` + plantedPassword + `"}`): true,
		dataResult(`{"password":["` + plantedPassword + `"]}`):                   true,
		dataResult(`[{"name":"DB_PASSWORD","value":"` + plantedPassword + `"}]`): true,
		textResult(`[{"name":"DB_PASSWORD","value":"` + plantedPassword + `"}]`): true,
	})
	assertWithheld(t, `{"path": "result.is_error", "op": "eq", "value": true}`, call, map[string]bool{
		`{}`: false, `{"isError":false}`: false, `{"isError":true}`: true, `{"code":1}`: true, `{"isError":true,"isError":false}`: true,
		`{"isError":null}`: false, `{"isError":"true"}`: true, `{"isError":1}`: true,
	})
	assertWithheld(t, `{"path": "result.bytes", "op": "gt", "value": 2}, {"path": "args.tenant", "op": "eq", "value": "a"}`, call, map[string]bool{
		`{}`: false, `{ }`: true,
	})
}

func TestWithholdIfAsksForHistory(t *testing.T) {
	p := policyOf(t, "allow", `"history": {"h": {"window": "day"}},
		"all_tools": {"result": {"withhold_if": [{"conditions": [{"path": "history.h", "op": "gt", "value": 0}], "on_deny": "Not now."}]}}`)
	assert.Equal(t, []string{"h"}, deliver(t, p, callOf("t", ""), policy.Facts{}, "{}").Decision.MissingHistory)
	d := deliver(t, p, callOf("t", ""), policy.Facts{History: map[string]int64{"h": 0}}, "{}").Decision
	assert.True(t, d.Allowed())
	require.Len(t, d.Charges, 1)
	assert.Equal(t, []ratelimit.Amount{0, 0}, []ratelimit.Amount{d.Charges[0].Amount, d.Charges[0].Max}, "it checks that the count is still 0")
	assert.Contains(t, deliver(t, p, callOf("t", ""), policy.Facts{History: map[string]int64{"h": 1}}, "{}").Decision.Reason, "Not now.")
}

func TestTheResultRulesOfInnerCallsApply(t *testing.T) {
	p := policyOf(t, "deny", `"all_tools": {"result": {"redact": [{"detect": ["card"]}]}}, "tools": {
		"call": {"forwards": {"tool": "args.calls[*].name", "arguments": "args.calls[*].arguments"}},
		"t": {"validate_args": true, "result": {"redact": [{"detect": ["email"]}],
			"withhold_if": [{"conditions": [{"path": "args.all", "op": "eq", "value": true}, {"path": "tool", "op": "eq", "value": "t"}]}]}}}`)
	facts := factsWithSchema(t, `{"properties": {"all": {"default": true}}}`)
	result := textResult("ann@example.com 4111 1111 1111 1111")
	some := `{"name": "t", "arguments": "{\"all\": false}"}`

	delivery := deliver(t, p, callOf("call", `{"calls": [`+some+`,`+some+`]}`), facts, result)
	assert.Equal(t, textResult("[REDACTED:email] [REDACTED:card]"), string(delivery.JSON))
	assert.Equal(t, map[string]int{"email": 1, "card": 1}, delivery.Redacted)

	d := deliver(t, p, callOf("call", `{"calls": [{"name": "t"},`+some+`]}`), facts, result).Decision
	assert.Equal(t, "withheld /tools/t/result/withhold_if/0", verdictOf(d))
	assert.Equal(t, "t", d.Tool)
}

func TestAFieldIsRedactedAfterTheRulesHaveReadIt(t *testing.T) {
	p := ruleForT(t, `"limits": [{"counter": "c", "max": 9, "window": "day", "increment_from": "result.data.staff[*].salary"}],
		"result": {"redact": [{"path": "result.data..salary"}]}`)
	delivery := deliver(t, p, callOf("t", ""), policy.Facts{}, dataResult(`{"note":"earns 91250","staff":[{"salary":91250,"boss":{"salary":"high"}}]}`))
	assert.Equal(t, dataResult(`{"note":"earns [REDACTED:field]","staff":[{"boss":{"salary":"[REDACTED:field]"}}]}`), string(delivery.JSON))
	assert.Equal(t, 91250*ratelimit.Unit, delivery.Decision.Charges[0].Amount)
}

func TestACostFromTheResult(t *testing.T) {
	limit := `{"counter": "c", "max": %d, "window": "day", "increment_from": "result.data.tokens", "refund": %q}`
	p, call := ruleForT(t, `"limits": [`+fmt.Sprintf(limit, 1000, "never")+`,`+fmt.Sprintf(limit, 2000, "never")+`]`), callOf("t", "")
	d := p.Evaluate(call, policy.Facts{})
	require.Len(t, d.Charges, 1)
	admission := &d.Charges[0]
	assert.Zero(t, admission.Amount)
	admission.Used = 1000*ratelimit.Unit - 1
	assert.True(t, admission.Fits())
	admission.Used++
	assert.False(t, admission.Fits())
	assert.Equal(t, "rate_limited /tools/t/limits/0", verdictOf(d.Exceeded()))
	assert.False(t, ruleForT(t, `"limits": [`+fmt.Sprintf(limit, 0, "never")+`]`).Evaluate(call, policy.Facts{}).Charges[0].Fits())

	failed := `{"isError":true,"structuredContent":{"tokens":5}}`
	for result, want := range map[string]ratelimit.Amount{dataResult(`{"tokens":6000}`): 6000, failed: 5, `{"isError":true}`: 0, `{"code":1}`: 0} {
		d := deliver(t, p, call, policy.Facts{}, result).Decision
		require.True(t, d.Allowed(), result)
		if want == 0 {
			assert.Empty(t, d.Charges)
		} else if assert.Len(t, d.Charges, 1) {
			assert.Equal(t, ratelimit.Charge{Key: admission.Key, Amount: want * ratelimit.Unit, Max: ratelimit.MaxAmount}, d.Charges[0].Charge)
		}
	}
	for _, result := range []string{`{}`, dataResult(`{"tokens":-1}`), dataResult(`{"tokens":"1"}`), `{"isError":true,"IsError":false}`} {
		assert.Equal(t, "withheld /tools/t/limits/0", verdictOf(deliver(t, p, call, policy.Facts{}, result).Decision), result)
	}
	refunding := ruleForT(t, `"limits": [`+fmt.Sprintf(limit, 9, "on_error")+`]`)
	assert.Empty(t, deliver(t, refunding, call, policy.Facts{}, failed).Decision.Charges)
	withholding := ruleForT(t, `"limits": [`+fmt.Sprintf(limit, 9, "never")+`], "result": {"withhold_if": [{"conditions": []}]}`)
	assert.Empty(t, deliver(t, withholding, call, policy.Facts{}, failed).Decision.Charges)
}

func TestTheOtherMessagesOfACallAreRedacted(t *testing.T) {
	d := ruleForT(t, `"result": {"max_bytes": 9, "redact": [{"detect": ["email"]}]}`).Evaluate(callOf("t", ""), policy.Facts{})
	for _, shape := range []string{
		`{"progressToken":1,"progress":1,"message":"%s"}`,
		`{"messages":[{"role":"user","content":{"type":"text","text":"%s"}}],"maxTokens":9}`,
		`{"resultType":"input_required","content":[],"inputRequests":{"a":{"params":{"message":"%s"}}}}`,
	} {
		assert.Equal(t, fmt.Sprintf(shape, "[REDACTED:email]"), string(d.Redact(policy.Facts{}, fmt.Appendf(nil, shape, "ann@example.com")).JSON))
	}
	disguised := d.Redact(policy.Facts{}, []byte(`{"resultType":"input_required","Content":[{"type":"text","text":"long"}]}`))
	assert.Equal(t, "withheld", verdictOf(disguised.Decision))
}

func TestAMessageOfAnyCallGetsTheRedactionsOfEveryRule(t *testing.T) {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "allow",
		"tools": {"t": {"result": {"max_bytes": 9, "redact": [{"detect": ["email"]}]}}},
		"prompts": {"default": "allow", "rules": {"p": {"result": {"redact": [{"regex": "[0-9]+"}]}}}}}`))
	require.NoError(t, err)
	delivery := p.Redact(policy.Facts{}, []byte(`{"data":"ann@example.com has 12"}`))
	assert.JSONEq(t, `{"data":"[REDACTED:email] has [REDACTED:regex]"}`, string(delivery.JSON))
}

func TestJudgingAResultCanBeStopped(t *testing.T) {
	p := ruleForT(t, `"result": {"redact": [{"detect": ["secret"]}]}`)
	d := deliver(t, p, callOf("t", ""), policy.Facts{Quick: true}, textResult(strings.Repeat("word ", 1<<18))).Decision
	assert.True(t, d.Unfinished)
	assert.Equal(t, policy.Unavailable, d.Code)
}

func TestDetectsInArguments(t *testing.T) {
	p := policyOf(t, "allow", `"tools": {
		"t": {"deny_if": [{"conditions": [{"path": "args", "op": "detects", "value": ["secret", "hidden_text"]}]}]},
		"u": {"deny_if": [{"conditions": [{"path": "args.password", "op": "detects", "value": ["secret"]}]}]}}`)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{
		`t {"body": "Reset your password at noon.", "n": 1}`:             "allow",
		`t {"files": [{"text": "DB_PASSWORD=` + plantedPassword + `"}]}`: "condition /tools/t/deny_if/0",
		`t {"hi\udb40\udc69": null}`:                                     "condition /tools/t/deny_if/0",
		`u {"password": "` + plantedPassword + `"}`:                      "condition /tools/u/deny_if/0",
		`u {"password": false}`:                                          "allow",
	})
}

func TestAKindOfTheHost(t *testing.T) {
	p := policyOf(t, "allow", `"detectors": ["badge"], "tools": {
		"t": {"result": {"redact": [{"detect": ["badge"]}]}},
		"u": {"deny_if": [{"conditions": [{"path": "args", "op": "detects", "value": ["badge"]}]}]}}`)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{"t": "unavailable /tools/t", "u": "unavailable /tools/u", "v": "allow"})

	facts := policy.Facts{Detectors: map[string]policy.Detector{"badge": func(text string) [][2]int {
		if at := strings.Index(text, "B-7"); at >= 0 {
			return [][2]int{{at, at + 3}}
		}
		return nil
	}}}
	assertVerdicts(t, p, facts, map[string]string{`u {"a": "B-7"}`: "condition /tools/u/deny_if/0", `u {"a": "B-8"}`: "allow"})
	call := callOf("t", "")
	assert.Equal(t, textResult("[REDACTED:badge]"), string(deliver(t, p, call, facts, textResult("B-7")).JSON))
	forgotten := p.Evaluate(call, facts).JudgeResult(call, policy.Facts{}, policy.Response{Result: []byte(textResult("B-7"))})
	assert.Equal(t, policy.Withheld, forgotten.Decision.Code)
}

func TestRedactSecrets(t *testing.T) {
	assert.Equal(t, `{"to":"ann@example.com", "api_key":"[REDACTED:secret]"}`,
		string(policy.RedactSecrets([]byte(`{"to":"ann@example.com", "api_key":"`+plantedPassword+`"}`))))
	assert.Nil(t, policy.RedactSecrets([]byte(`{"api_key":"`+plantedPassword)))
}

func TestARedactedResultFitsTheListedOutputSchema(t *testing.T) {
	p := policyOf(t, "allow", `"tools": {"call": {"forwards": {"tool": "args.name"}}, "capped": {"result": {"max_bytes": 9}},
		"t": {"result": {"redact": [{"detect": ["email", "card"]}, {"path": "result.data..pay"}, {"path": "result.data.pair[0]"}]}}}`)
	schema := `{"type": "object", "required": ["pay"], "additionalProperties": false, "properties": {
		"pay": {"type": "number"}, "card": {"type": ["integer", "null"], "minimum": 1},
		"to": {"description": "Who", "oneOf": [{"$ref": "#/$defs/address"}, {"type": "string", "maxLength": 1}]},
		"pair": {"type": "array", "minItems": 2, "prefixItems": [{"type": "boolean"}], "items": {"type": "object"}},
		"byAddress": {"type": "object", "propertyNames": {"$ref": "#/$defs/address"}}},
		"$defs": {"address": {"type": "string", "pattern": "@", "enum": ["ann@example.com"]}}}`
	data := `{"pay": 1, "card": 4111111111111111, "to": "ann@example.com", "pair": [true, {}], "byAddress": {"ann@example.com": 1}}`
	fits := func(schema, data string) bool {
		return ruleForT(t, `"validate_args": true`).Evaluate(callOf("t", data), factsWithSchema(t, schema)).Allowed()
	}
	var redacted struct{ StructuredContent json.RawMessage }
	require.NoError(t, json.Unmarshal(deliver(t, p, callOf("t", ""), policy.Facts{}, dataResult(data)).JSON, &redacted))
	require.True(t, fits(schema, data))
	require.False(t, fits(schema, string(redacted.StructuredContent)))

	listed, changed := p.ListedOutputSchema("t", []byte(schema), policy.Facts{})
	require.True(t, changed)
	assert.True(t, fits(string(listed), data))
	assert.True(t, fits(string(listed), string(redacted.StructuredContent)), "%s", listed)
	assert.False(t, fits(string(listed), `{"to": 1}`))
	assert.Contains(t, string(listed), `"description":"Who"`)

	for tool, want := range map[string]bool{"call": true, "capped": false, "other": false} {
		listed, changed := p.ListedOutputSchema(tool, []byte(schema), policy.Facts{})
		assert.Equal(t, want, changed, tool)
		assert.Equal(t, want, string(listed) != schema, tool)
	}
}

func TestFaultsInResultRulesAndSections(t *testing.T) {
	const onText = `{"path": "result.text", "op": "exists", "value": true}`
	const limit = `"limits": [{"counter": "c", "max": 1, "window": "day", `
	for _, c := range []struct{ rule, members, pointer, message string }{
		{rule: `"result": {"redact": [{"detect": ["secrets"]}]}`, pointer: "/result/redact/0/detect/0", message: `did you mean "secret"?`},
		{rule: `"result": {"redact": [{}]}`, pointer: "/result/redact/0", message: "takes one of"},
		{rule: `"result": {"redact": [{"regex": "a", "path": "result.data.a"}]}`, pointer: "/result/redact/0", message: "takes one of"},
		{rule: `"result": {"redact": [{"regex": "("}]}`, pointer: "/result/redact/0/regex", message: "RE2"},
		{rule: `"result": {"redact": [{"path": "args.a"}]}`, pointer: "/result/redact/0/path", message: "under result.data"},
		{rule: `"result": {"redact": [{"path": "result.data"}]}`, pointer: "/result/redact/0/path", message: "under result.data"},
		{rule: `"result": {"max_bytes": 0}`, pointer: "/result/max_bytes", message: "from 1"},
		{rule: `"deny_if": [{"conditions": [{"path": "args", "op": "detects", "value": ["badge"]}]}]`, pointer: "/deny_if/0/conditions/0/value", message: "not declared"},
		{rule: `"require": [{"conditions": [` + onText + `]}]`, pointer: "/require/0/conditions/0/path", message: "withhold_if"},
		{rule: limit + `"when": [` + onText + `]}]`, pointer: "/limits/0/when/0/path", message: "withhold_if"},
		{rule: limit + `"per": "result.data.a"}]`, pointer: "/limits/0/per", message: "withhold_if"},
		{rule: limit + `"increment_from": "result.text"}]`, pointer: "/limits/0/increment_from", message: "must name a number"},
		{members: `"detectors": ["email"]`, pointer: "/detectors/0", message: "built in"},
		{members: `"detectors": ["a]"]`, pointer: "/detectors/0", message: "lower-case"},
		{members: `"prompts": {}`, pointer: "/prompts/default", message: "default"},
		{members: `"prompts": {"default": "deny", "rules": {"*": {}}}`, pointer: "/prompts/rules/*", message: "every prompt"},
		{members: `"prompts": {"default": "deny", "hide": [" a"]}`, pointer: "/prompts/hide/0", message: "no call can have"},
		{members: `"resources": {"default": "deny", "rules": {"a": {"validate_args": true}}}`, pointer: "/resources/rules/a/validate_args", message: "only for tools"},
	} {
		if c.rule != "" {
			c.pointer = "/tools/t" + c.pointer
		}
		_, err := policy.Parse([]byte(`{"version": 1, "default": "deny", ` + cmp.Or(c.members, `"tools": {"t": {`+c.rule+`}}`) + `}`))
		var faults *policy.LoadError
		if assert.ErrorAs(t, err, &faults, c.pointer) && assert.Len(t, faults.Faults, 1, c.pointer) {
			assert.Equal(t, c.pointer, faults.Faults[0].Pointer)
			assert.Contains(t, faults.Faults[0].Message, c.message)
		}
	}
}

func TestExplainAndDocumentKnowResultsAndSections(t *testing.T) {
	members := `"detectors": ["badge"], "prompts": {"default": "allow", "hide": ["a"]}, "resources": {"default": "deny", "rules": {"db:*": {"result": {
		"max_bytes": 90, "withhold_if": [{"conditions": [{"path": "result.bytes", "op": "lt", "value": 3}]}],
		"redact": [{"detect": ["secret", "card"]}, {"regex": "a+"}, {"path": "result.data.a"}]}}}}`
	p := policyOf(t, "deny", members)
	assert.Equal(t, `allowed
resource "db:a"
  /resources/rules/db:*
    result: once the call has run [applies]
      max_bytes: 90
      withhold_if/0: withheld when result.bytes is less than 3
      redact/0: secret, card
      redact/1: a+
      redact/2: result.data.a
`, p.Explain(resourceCall("db:a"), policy.Facts{}).String())

	written, err := p.Document().JSON()
	require.NoError(t, err)
	assert.JSONEq(t, `{"version": "1", "default": "deny", `+members+`}`, string(written))
}

func TestFrozenSampleWithResultsKeepsItsDigestAndCounters(t *testing.T) {
	sample := testenv.Sample(t, "policy-v1-results.json")
	p := parsed(t, string(sample))
	assert.Equal(t, "sha256:1a204aeef3cd3855cd8015241d0be8702672d0cf9f6db904628c121e8c1a4fe2", p.Digest())
	assert.Empty(t, p.Lint())
	assert.Equal(t, "resources/repo://acme/*", p.Evaluate(resourceCall("repo://acme/a"), policy.Facts{}).Charges[0].Key.Name)
}

// A decision outlives the pooled evaluation that made it, which by then works for another call.
func TestResultsAreJudgedApartFromOtherCalls(t *testing.T) {
	p := ruleForT(t, `"validate_args": true, "result": {"withhold_if": [{"conditions": [{"path": "args.all", "op": "eq", "value": true}]}]}`)
	facts, call := factsWithSchema(t, `{"properties": {"all": {"default": false}}}`), callOf("t", "")
	d := p.Evaluate(call, facts)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 100 {
				assert.True(t, p.Evaluate(call, facts).Allowed())
				assert.Equal(t, "allow", verdictOf(d.JudgeResult(call, facts, policy.Response{Result: []byte("{}")}).Decision))
			}
		})
	}
	all.Wait()
}

func TestJSONWithPythonsNumbersIsStillJSON(t *testing.T) {
	const rows = `{"pay": 91250, "NaN": [NaN, Infinity, -Infinity], "in": {"pay": NaN}}`
	delivery := deliver(t, ruleForT(t, `"result": {"redact": [{"path": "result.data..pay"}]}`), callOf("t", ""), policy.Facts{}, textResult(rows))
	assert.Equal(t, textResult(`{"NaN": [NaN, Infinity, -Infinity], "in": {}}`), string(delivery.JSON))
	assertWithheld(t, `{"path": "result.data.pay", "op": "gt", "value": 0}`, callOf("t", ""), map[string]bool{
		textResult(rows): true, textResult("[NaN is no number]"): false,
	})
}
