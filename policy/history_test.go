package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

const histories = `"history": {"h": {"window": "hour"}, "ok": {"window": "hour", "on": "success"}}`

func withHistory(count int64) policy.Facts {
	return policy.Facts{History: map[string]int64{"h": count}}
}

func TestHistoryIsAskedForOnlyWhenTheOutcomeRestsOnIt(t *testing.T) {
	p := policyOf(t, "deny", histories+`, "tools": {"t": {"deny_if": [{"conditions": [
		{"path": "history.h", "op": "gt", "value": 0}, {"path": "args.out", "op": "eq", "value": true}]}]}}`)
	d := p.Evaluate(callOf("t", `{"out": false}`), policy.Facts{})
	assert.True(t, d.Allowed())
	assert.Empty(t, d.Charges)

	d = p.Evaluate(callOf("t", `{"out": true}`), policy.Facts{})
	assert.Equal(t, "unavailable", verdictOf(d))
	assert.Equal(t, []string{"h"}, d.MissingHistory)
}

func TestHistoryChargesHoldTheWidestRange(t *testing.T) {
	for _, row := range []struct {
		condition string
		stored    int64
		want      string
	}{
		{`"op": "lt", "value": 100`, 7, "allow: 1 onto 0..99"},
		{`"op": "lt", "value": 99.5`, 100, "condition: 0 onto 100..900000000000"},
		{`"op": "gte", "value": 1`, 3, "allow: 1 onto 1..899999999999"},
		{`"op": "gt", "value": 1e300`, 0, "condition: 0 onto 0..900000000000"},
		{`"op": "in", "value": [2, 3, 9, "x"]`, 2, "allow: 1 onto 2..3"},
		{`"op": "in", "value": [2, 3, 9]`, 5, "condition: 0 onto 4..8"},
		{`"op": "schema", "value": {"multipleOf": 2}`, 4, "allow: 1 onto 4..4"},
	} {
		p := policyOf(t, "deny", histories+`, "all_tools": {"records": ["h"]},
			"tools": {"t": {"records": ["h"], "require": [{"conditions": [{"path": "history.h", `+row.condition+`}]}]}}`)
		d := p.Evaluate(callOf("t", ""), withHistory(row.stored))
		require.Len(t, d.Charges, 1)
		c := d.Charges[0]
		code, _, _ := strings.Cut(verdictOf(d), " ")
		assert.Equal(t, row.want, fmt.Sprintf("%s: %v onto %v..%v", code, c.Amount, c.Min, c.Max-c.Amount), row.condition)
		assert.Equal(t, "h", c.History)
	}
}

func TestInnerCallsSeeEarlierRecordsButNotTheirOwn(t *testing.T) {
	p := policyOf(t, "deny", histories+`, "tools": {`+multiplexers+`, "tests": {"records": ["ok"]},
		"once": {"records": ["h"], "approval_if": [{"conditions": [{"path": "history.h", "op": "gt", "value": 0}]}]}},
		"restrictions": [{"tools": ["one"], "records": ["h", "ok"]}]`)
	assertVerdicts(t, p, withHistory(0), map[string]string{
		"once": "allow", "mux " + callsOf("once"): "allow",
		"mux " + callsOf("once", "once"): "approval_required /tools/once/approval_if/0",
		`one {"tool": "once"}`:           "approval_required /tools/once/approval_if/0",
	})
	assert.Len(t, p.Evaluate(callOf("tests", ""), policy.Facts{}).OnSuccess, 1)
	assert.Empty(t, p.Evaluate(callOf("mux", callsOf("tests")), policy.Facts{}).OnSuccess)
}

// The reservation trusts this: wherever a history charge fits, evaluating again
// would change nothing.
func TestADecisionStandsForEveryCountThatItsChargeFits(t *testing.T) {
	condition := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf(`{"path": "history.h", "op": %q, "value": %v, "not": %t}`,
			rapid.SampledFrom([]string{"eq", "neq", "lt", "lte", "gt", "gte"}).Draw(t, "op"),
			float64(rapid.IntRange(-1, 14).Draw(t, "halves"))/2, rapid.Bool().Draw(t, "not"))
	})
	conditions := rapid.Map(rapid.SliceOfN(condition, 1, 2), func(list []string) string { return "[" + strings.Join(list, ",") + "]" })
	rapid.Check(t, func(rt *rapid.T) {
		field := rapid.SampledFrom([]string{"require", "deny_if", "approval_if"}).Draw(rt, "field")
		p := policyOf(t, "deny", fmt.Sprintf(`%s, "tools": {%s, "t": {"records": ["h"], %q: [{"conditions": %s}, {"conditions": %s}],
			"limits": [{"counter": "c", "max": 9, "window": 1, "when": %s}]}}`,
			histories, multiplexers, field, conditions.Draw(rt, "first"), conditions.Draw(rt, "second"), conditions.Draw(rt, "when")))
		call := callOf("mux", callsOf(rapid.SliceOfN(rapid.Just("t"), 1, 3).Draw(rt, "calls")...))
		summary := func(d policy.Decision) string {
			text := verdictOf(d)
			for _, charge := range d.Charges {
				text += fmt.Sprint(" ", charge.Key.Name, charge.Amount)
			}
			return text
		}
		for stored := range int64(9) {
			d := p.Evaluate(call, withHistory(stored))
			check := d.Charges[len(d.Charges)-1]
			for other := range int64(9) {
				if check.Used = ratelimit.Amount(other) * ratelimit.Unit; check.Fits() || other == stored {
					require.True(rt, check.Fits())
					require.Equal(rt, summary(d), summary(p.Evaluate(call, withHistory(other))), "%d and %d", stored, other)
				}
			}
		}
	})
}

func TestAHostThatReservesIsNotAskedForHistory(t *testing.T) {
	p := policyOf(t, "deny", histories+`, "tools": {"t": {"deny_if": [{"conditions": [{"path": "history.h", "op": "gt", "value": 0}]}]}}`)
	d := p.Evaluate(callOf("t", ""), policy.Facts{Reserves: true})
	require.True(t, d.Allowed(), d.Reason)
	require.Len(t, d.Charges, 1)
	guess := d.Charges[0]
	assert.True(t, guess.Fits())
	guess.Used = ratelimit.Unit
	assert.False(t, guess.Fits(), "the reservation finds a wrong guess")
}
