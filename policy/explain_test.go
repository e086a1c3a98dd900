package policy_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

func TestExplainShowsEveryRuleAndCheckOfEveryCall(t *testing.T) {
	p := policyOf(t, "allow", histories+`, "hide": ["x*"], "tools": {
		"mux": {"throttle": {"per_second": 2, "burst": 5}, "forwards": {"tool": "args.calls[*].tool", "arguments": "args.calls[*].with"}},
		"t": {"validate_args": true, "action": "require_approval", "records": ["h", "ok"],
			"deny_if": [{"conditions": [{"path": "history.h", "op": "gt", "value": 0}, {"path": "args.a", "op": "eq", "value": "x", "not": true}]}],
			"limits": [{"counter": "c", "max": 1, "window": 90, "per": "tool", "when": [{"path": "caller.grant", "op": "exists", "value": true}]}]}}`)
	call := callOf("mux", `{"calls": [{"tool": "t", "with": {"a": "x", "b": "SECRET"}}, {"tool": "x\u202e"}]}`)
	explanation := p.Explain(call, factsWithSchema(t, `{}`))
	assert.Equal(t, `hidden by /hide/0: The policy does not allow the tool "x\u202e".
call of "mux"
  /tools/mux
    throttle: 2 per second, in bursts of 5 [applies]
    forwards: args.calls[*].tool [refused]
call of "t", forwarded by "mux"
  /tools/t
    validate_args [passed]
    deny_if/0 [false]
      conditions/0: history.h is greater than 0 [not reached]
      conditions/1: args.a is not equal to "x" [false]
    records/0: h [applies]
    records/1: ok [does not apply]
    limits/0: 1 per 90s, in grant scope, for each tool [does not apply]
      when/0: caller.grant is given [false]
    action: require_approval [applies]
call of "x\u202e", forwarded by "mux", which falls under the default of allow
  /hide/0 [refused]
`, explanation.String())

	encoded, err := json.Marshal(explanation)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), "SECRET")
	var decoded policy.Explanation
	require.NoError(t, json.Unmarshal(encoded, &decoded))
	assert.Equal(t, explanation.Calls, decoded.Calls)
}
