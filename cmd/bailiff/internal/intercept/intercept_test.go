package intercept

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

const warehouse = `version: "1"
description: Warehouse
hide: [burn_stock]
tools:
  count_stock:
    rules: []
  order_crates:
    rules:
      - name: crates
        on_deny: Too many crates.
        conditions:
          - {path: args.crate.size, op: in, value: [small, large]}
          - {path: state.order_crates.ordered, op: lt, value: 500}
        state: {counter: ordered, window: day, increment_from: args.count}
      - name: pace
        rate_limit: 4/hour
  close_depot:
    rules:
      - {action: require_approval, on_deny: Ask first.}
      - {action: deny, on_deny: Never.}
      - {action: require_approval}
  move_depot:
    rules:
      - {action: require_approval, on_deny: Ask first.}
  "*":
    rules:
      - conditions: [{path: state._global.load, op: lte, value: 90}]
        state: {counter: load, window: minute, increment: 3}
`

func TestConvert(t *testing.T) {
	doc, notes, err := Convert([]byte(warehouse))
	require.NoError(t, err)
	written, err := doc.JSON()
	require.NoError(t, err)
	const counting = `"align": "calendar", "scope": "server", "refund": "never"`
	assert.JSONEq(t, `{
		"version": "1", "description": "Warehouse", "default": "allow", "hide": ["burn_stock"],
		"tools": {
			"count_stock": {},
			"order_crates": {
				"description": "crates; pace",
				"require": [{"conditions": [{"path": "args.crate.size", "op": "in", "value": ["small", "large"]}], "on_deny": "Too many crates."}],
				"limits": [
					{"counter": "order_crates.ordered", "max": 499, "window": "day", "increment_from": "args.count", "on_deny": "Too many crates.", `+counting+`},
					{"counter": "order_crates/calls", "max": 4, "window": "hour", `+counting+`}
				]
			},
			"close_depot": {"action": "deny", "reason": "Never."},
			"move_depot": {"action": "require_approval", "reason": "Ask first."}
		},
		"all_tools": {"limits": [{"counter": "_global.load", "max": 90, "window": "minute", "increment": 3, `+counting+`}]}
	}`, string(written))
	assert.ElementsMatch(t, []string{noteDefault, noteTypes, noteRefund, noteCounts}, notes)
}

func TestConvertRefusesWhatItCannotCarryOver(t *testing.T) {
	const state = `state: {counter: n, window: day}`
	const small = `conditions: [{path: args.n, op: lt, value: 5}]`
	capped := func(rest string) string { return `{conditions: [{path: state.t.n, ` + rest + `}], ` + state + `}` }
	for rules, want := range map[string]string{
		`{name: nothing}`:                                              "has no conditions",
		`{action: deny, ` + small + `}`:                                "cannot also have",
		`{action: deny, rate_limit: 1/day}`:                            "cannot also have",
		`{action: require_approval, ` + small + `}`:                    "approval_if",
		`{action: require_approval, timeout: 5m}`:                      `unknown field "timeout"`,
		`{rate_limit: 1/day, ` + small + `}`:                           "cannot also have",
		`{rate_limit: 0/day}`:                                          "a count above 0",
		`{rate_limit: 1/week}`:                                         "minute, hour or day",
		`{rate_limit: 9999999999999/day}`:                              "900,000,000,000",
		`{` + state + `}`:                                              "no condition of this rule caps",
		capped(`op: gt, value: 1`):                                     "only as a cap",
		capped(`op: lt, value: 0`):                                     "only as a cap",
		capped(`op: lt, value: 1.5`):                                   "only as a cap",
		capped(`op: lt, value: "5"`):                                   "only as a cap",
		capped(`op: lt, value: 5`) + `, ` + capped(`op: lt, value: 9`): "two rules add to",

		`{conditions: [{path: state.other.n, op: lt, value: 5}]}`:   "history",
		`{conditions: [{path: "args.a[0]", op: lt, value: 5}]}`:     "names joined by dots",
		`{conditions: [{path: tool, op: eq, value: t}]}`:            "names joined by dots",
		`{conditions: [{path: args.a, op: not_in, value: [1, a]}]}`: "mixed types",
		`{conditions: [{path: args.a, op: regex, value: "("}]}`:     "missing closing )",
	} {
		doc, _, err := Convert([]byte("version: 1\ntools:\n  t:\n    rules:\n      [" + rules + "]"))
		assert.Zero(t, doc)
		var invalid *policy.LoadError
		if assert.ErrorAs(t, err, &invalid, rules) && assert.Len(t, invalid.Faults, 1, "%s: %v", rules, err) {
			assert.Contains(t, invalid.Faults[0].Message, want)
			assert.Equal(t, 5, invalid.Faults[0].Line, rules)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add([]byte(warehouse))
	f.Add([]byte("version: 1\nhide: [[]]\ntools: {t: {rules: [1, {conditions: [{}]}]}, u: []}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, _, err := Convert(data)
		if invalid, ok := errors.AsType[*policy.LoadError](err); ok {
			require.NotEmpty(t, invalid.Faults)
			return
		}
		_, err = doc.Compile()
		require.NoError(t, err)
	})
}
