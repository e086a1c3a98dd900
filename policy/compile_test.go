package policy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

// assertOneFault checks that a rule has exactly one fault, whose pointer within
// the rule, a colon and whose message hold want.
func assertOneFault(t *testing.T, rule, want string) {
	t.Helper()
	_, err := policy.Parse([]byte(`{"version": "1", "default": "deny", "history": {"private": {"window": 1}}, "tools": {"t": {` + rule + `}}}`))
	var loadErr *policy.LoadError
	require.ErrorAs(t, err, &loadErr, rule)
	require.Len(t, loadErr.Faults, 1, rule)
	place, message, _ := strings.Cut(want, ": ")
	assert.True(t, strings.HasSuffix(loadErr.Faults[0].Pointer, place), "%s: %v", rule, err)
	assert.Contains(t, loadErr.Faults[0].Message, message, rule)
}

func TestConditionsThatCannotWorkDoNotLoad(t *testing.T) {
	for condition, want := range map[string]string{
		`"arg.x", "op": "eq", "value": 1`:                                `/path: did you mean "args"`,
		`"history.privat", "op": "eq", "value": 1`:                       `/path: did you mean "private"`,
		`"history.private", "op": "eq", "value": "1"`:                    `/0: is a number`,
		`"args.x", "op": "eq"`:                                           `/0: value`,
		`"args.x", "op": "eq", "value": 1, "value_from": "caller.grant"`: `/0: not both`,
		`"args.x", "op": "eq", "value": [1]`:                             `/value: a string, a number or a boolean`,
		`"args.x", "op": "in", "value": []`:                              `/value: one or more`,
		`"args.x", "op": "not_in", "value": [1, null]`:                   `/value: one or more`,
		`"args.x", "op": "lt", "value": "5"`:                             `/value: a number`,
		`"args.x", "op": "lt", "value": 1e309`:                           `/value: float64`,
		`"args.x", "op": "regex", "value": "(?=a)"`:                      `/value: RE2`,
		`"args.x", "op": "exists", "value": "yes"`:                       `/value: true or false`,
		`"args.x", "op": "starts_with", "value": 1`:                      `/value: a string`,
		`"args.x", "op": "path_within", "value": ["/a", "b"]`:            `/value: "b" is not`,
		`"args.x", "op": "path_glob", "value": "**.pem"`:                 `/value: between slashes`,
		`"args.x", "op": "path_glob", "value": "../*"`:                   `/value: cleaned path`,
		`"args.x", "op": "path_glob", "value": "a\\*"`:                   `/value: forward slashes`,
		`"args.x", "op": "host_in", "value": ["https://example.com"]`:    `/value: no scheme`,
		`"args.x", "op": "host_in", "value": ["example.com:443"]`:        `/value: no scheme`,
		`"args.x", "op": "host_in", "value": ["*example.com"]`:           `/value: no scheme`,
		`"args.x", "op": "host_in", "value": ["*.0.2.1"]`:                `/value: no scheme`,
		`"args.x", "op": "schema", "value": {"$ref": "other.json"}`:      `/value: outside itself`,
		`"args.x", "op": "schema", "value": {}, "ignore_case": true`:     `/value: cannot ignore case`,
		`"args.x", "op": "eq", "value_from": "args"`:                     `/value_from: one value`,
		`"args.x", "op": "eq", "value_from": "caller.scopes[*]"`:         `/value_from: one value`,
		`"args.x", "op": "regex", "value_from": "caller.claims.most"`:    `/value_from: takes a "value"`,
	} {
		assertOneFault(t, `"require": [{"conditions": [{"path": `+condition+`}]}]`, want)
	}
}

func TestLimitsAndForwardsThatCannotWorkDoNotLoad(t *testing.T) {
	for limit, want := range map[string]string{
		`"max": 900000000000.0001, "window": 1`:                             "/max: 900",
		`"max": 0.00001, "window": 1`:                                       "/max: four decimals",
		`"max": -1, "window": 1`:                                            "/max: 0",
		`"max": 1, "window": 0.999`:                                         "/window: 1 second",
		`"max": 1, "window": "-1m"`:                                         "/window: 1 second",
		`"max": 1, "window": 31622401`:                                      "/window: 366 days",
		`"max": 1, "window": "367d"`:                                        "/window: 366 days",
		`"max": 1, "window": "minut"`:                                       `/window: did you mean "minute"`,
		`"max": 1, "window": "month"`:                                       "/window: calendar",
		`"max": 1, "window": "15m", "align": "calendar"`:                    "/window: must be one of",
		`"max": 1, "window": 1, "per": "args.a[*]"`:                         "/per: one string or number",
		`"max": 1, "window": 1, "per": "caller.scopes"`:                     "/per: one string or number",
		`"max": 1, "window": 1, "increment_from": "caller.claims.n"`:        "/increment_from: an argument",
		`"max": 1, "window": 1, "increment": 1, "increment_from": "args.n"`: "/increment_from: not both",
	} {
		assertOneFault(t, `"limits": [{"counter": "c", `+limit+`}]`, want)
	}
	for rule, want := range map[string]string{
		`"throttle": {"per_second": 0, "burst": 1}`:                    "/per_second: 0",
		`"throttle": {"per_second": 1, "burst": 1.5}`:                  "/burst: whole",
		`"records": ["other"]`:                                         "/records/0: not declared",
		`"forwards": {"tool": "tool"}`:                                 "/tool: an argument",
		`"forwards": {"tool": "args.a", "arguments": "caller.claims"}`: "/arguments: starts with args",
		`"forwards": {"tool": "args.a[*]", "arguments": "args.b[*]"}`:  "/arguments: must start with args.a[*]",
	} {
		assertOneFault(t, rule, want)
	}
	ruleForT(t, `"limits": [{"counter": "a", "max": 900000000000, "window": 31622400}, {"counter": "b", "max": 0.0001, "window": "366d"},
		{"counter": "c", "max": 0, "window": "1s"}]`)
}
