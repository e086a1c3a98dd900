package policy_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

const multiplexers = `
	"mux": {"forwards": {"tool": "args.calls[*].tool", "arguments": "args.calls[*].with"}},
	"mu*": {"forwards": {"tool": "args.calls[*][\"tool\"]", "arguments": "args.calls[*].with"}},
	"one": {"forwards": {"tool": "args.tool", "arguments": "args.with"}},
	"batch": {"forwards": {"tool": "args.tool", "arguments": "args.items[*].with"}},
	"blind": {"forwards": {"tool": "args.tool"}},
	"echo": {}`

func callsOf(tools ...string) string {
	return `{"calls": [{"tool": "` + strings.Join(tools, `"}, {"tool": "`) + `"}]}`
}

func TestInnerCallsAreJudgedAsTheCallersOwn(t *testing.T) {
	p := policyOf(t, "deny", `"hide": ["secret"], "tools": {`+multiplexers+`, "ask": {"action": "require_approval"}, "t": {"validate_args": true},
		"pay": {"deny_if": [{"conditions": [{"path": "args.n", "op": "gt", "value": 5}, {"path": "tool", "op": "eq", "value": "pay"}]}]}}`)
	const tooMuch, undecided = "condition /tools/pay/deny_if/0", "invalid_call /tools/pay/deny_if/0"
	assertVerdicts(t, p, factsWithSchema(t, `{}`), map[string]string{
		`one {"tool": "p\u0061y", "with": {"n": 6}}`:                           tooMuch,
		`one {"tool": "pay", "with": " {\"\\u006e\": 6}"}`:                     tooMuch,
		`one {"tool": "pay", "with": null}`:                                    "allow",
		`one {"tool": "pay", "with": {"N": 6}}`:                                "invalid_call",
		`one {"tool": "pay", "with": "{\"n\": 6, \"n\": 1}"}`:                  "invalid_call",
		`one {"tool": "pay", "with": "{} {}"}`:                                 "invalid_call",
		`one {"tool": "pay", "with": "null"}`:                                  "invalid_call /tools/one/forwards",
		`one {"tool": "pay", "with": ""}`:                                      "invalid_call /tools/one/forwards",
		`one {"tool": "pay", "with": [6]}`:                                     "invalid_call /tools/one/forwards",
		`one {"tool": ["pay"]}`:                                                "invalid_call /tools/one/forwards",
		`one {"tool": "pay "}`:                                                 "invalid_call",
		`one {"tool": "Pay"}`:                                                  "not_listed /default",
		`one {"tool": "secret"}`:                                               "hidden /hide/0",
		`batch {"tool": "pay", "items": [{}, {"with": {"n": 6}}]}`:             tooMuch,
		`batch {"tool": "pay", "items": []}`:                                   "invalid_call /tools/batch/forwards",
		`batch {"tool": "pay"}`:                                                "invalid_call /tools/batch/forwards",
		`batch {"tool": "pay", "items": "[{}]"}`:                               "invalid_call /tools/batch/forwards",
		`batch {"tool": "pay", "items": [6]}`:                                  "invalid_call /tools/batch/forwards",
		`mux {"calls": [{"tool": "pay"}, {"tool": "echo", "with": {"n": 6}}]}`: "allow",
		`mux {"calls": [{"tool": "echo"}, null]}`:                              "invalid_call /tools/mux/forwards",
		`blind {"tool": "echo"}`:                                               "allow",
		`blind {"tool": "pay"}`:                                                undecided,
		`blind {"tool": "one"}`:                                                "invalid_call /tools/one/forwards",
		`blind {"tool": "t"}`:                                                  "invalid_call /tools/t/validate_args",
		`mux ` + callsOf("ask", "echo"):                                        "approval_required /tools/ask/action",
		`mux ` + callsOf("ask", "other"):                                       "not_listed /default",
	})
	d := p.Evaluate(callOf("mux", callsOf("echo", "ask")), policy.Facts{})
	assert.Equal(t, "ask", d.Tool)
	assert.Equal(t, []string{"echo", "ask"}, d.Inner)
}

func TestForwardingIsBounded(t *testing.T) {
	nested := func(depth int, quoted bool) string {
		arguments := `{"tool": "echo"}`
		for range depth - 1 {
			if quoted {
				arguments = strconv.Quote(arguments)
			}
			arguments = `{"tool": "one", "with": ` + arguments + `}`
		}
		return "one " + arguments
	}
	items := func(count int) string { return `{"tool": "echo", "items": [{}` + strings.Repeat(",{}", count-1) + `]}` }
	twice := func(arguments string) string {
		return fmt.Sprintf(`batch {"tool": "batch", "items": [{"with": %s}, {"with": %[1]s}]}`, arguments)
	}
	const tooDeep, tooMany = "invalid_call /tools/one/forwards", "invalid_call /tools/batch/forwards"
	assertVerdicts(t, policyOf(t, "deny", `"tools": {`+multiplexers+`}`), policy.Facts{}, map[string]string{
		nested(4, false): "allow", nested(5, false): tooDeep, nested(4, true): "allow", nested(5, true): tooDeep,
		"batch " + items(256): "allow", "batch " + items(257): tooMany, twice(items(127)): "allow", twice(items(128)): tooMany,
	})
}

func TestInnerChargesAddUpAndEarnNoRefund(t *testing.T) {
	p := policyOf(t, "deny", `"tools": {`+multiplexers+`}, "all_tools": {"limits": [
		{"counter": "c", "max": 3, "window": 1, "refund": "on_error"}, {"counter": "c", "max": 9, "window": 1, "increment": 2, "refund": "on_error"},
		{"counter": "huge", "max": 9e11, "window": 1, "increment": 9e11}]}`)
	d := p.Evaluate(callOf("mux", callsOf("echo", "echo")), policy.Facts{})
	require.Len(t, d.Charges, 2)
	assert.Equal(t, 6*ratelimit.Unit, d.Charges[0].Amount)
	assert.Equal(t, 2*ratelimit.Unit, d.Charges[0].Refund)
	assert.Equal(t, ratelimit.MaxAmount+1, d.Charges[1].Amount)
	assert.Equal(t, "echo", d.Exceeded().Tool)
}

func TestAllMissingInnerToolsAreNamedAtOnce(t *testing.T) {
	p := policyOf(t, "deny", `"tools": {`+multiplexers+`}, "categories": {"read": {}}`)
	d := p.Evaluate(callOf("mux", callsOf("a", "echo", "b", "a")), policy.Facts{})
	assert.Equal(t, "unavailable", verdictOf(d))
	assert.Equal(t, []string{"a", "b"}, d.MissingTools)
}
