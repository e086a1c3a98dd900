package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

// costlyRegex outgrows its automaton on a long run of capitals.
const costlyRegex = `"op": "regex", "value": "[A-Z0-9]{1000}={0,2}\\s"`

func TestAStoppedEvaluationNeverAllows(t *testing.T) {
	closed := make(chan struct{})
	close(closed)
	for condition, arguments := range map[string]string{
		`"path": "args.x", ` + costlyRegex:                               `{"x": "` + strings.Repeat("A", 4000) + `"}`,
		`"path": "args.x[*]", "op": "eq", "value": 1`:                    `{"x": [` + strings.Repeat("0,", 40_000) + `0]}`,
		`"path": "args.x", "op": "contains", "value": 1`:                 `{"x": [` + strings.Repeat("0,", 40_000) + `0]}`,
		`"path": "args..x..y", "op": "eq", "value": 1`:                   strings.Repeat(`{"x":`, 100) + `[` + strings.Repeat("0,", 2000) + `0]` + strings.Repeat("}", 100),
		`"path": "args.x", "op": "path_glob", "value": "**/a/a/a/a/a/b"`: `{"x": "/` + strings.Repeat("a/", 70_000) + `"}`,
		`"path": "args.unread", "op": "exists", "value": true`:           `{"x": "` + strings.Repeat("A", 1<<20) + `"}`,
	} {
		for _, entry := range []string{entryOf("deny_if", condition), entryOf("require", condition+`, "not": true`)} {
			p := ruleForT(t, entry+`, "throttle": {"per_second": 1, "burst": 1}, "rate_limit": {"max": 1, "window": 1}`)
			require.Equal(t, "allow", verdictOf(p.Evaluate(callOf("t", arguments), policy.Facts{})), entry)
			for _, facts := range []policy.Facts{{Quick: true}, {Done: closed}} {
				d := p.Evaluate(callOf("t", arguments), facts)
				assert.True(t, d.Unfinished, entry)
				assert.Equal(t, "unavailable", verdictOf(d), entry)
				assert.Len(t, d.Throttles, 1)
				assert.Empty(t, d.Charges)
			}
		}
	}
}

func TestOrdinaryCallsAreQuick(t *testing.T) {
	p := ruleForT(t, `"deny_if": [{"conditions": [{"path": "args.text", "op": "regex", "value": "(?i)drop\\s+table"}]},
		{"conditions": [{"path": "args.text", "op": "regex", "value": "\\d{3}-\\d{4}"}]},
		{"conditions": [{"path": "args.text", "op": "contains", "value": "secret"}]}]`)
	call := callOf("t", `{"text": "`+strings.Repeat(`Some text here\n`, 4096)+`"}`)
	assert.Equal(t, "allow", verdictOf(p.Evaluate(call, policy.Facts{Quick: true})))
}

func TestExplainingSpendsWhatEvaluatingDoes(t *testing.T) {
	entries := strings.Repeat(`{"conditions": [{"path": "args.x", "op": "eq", "value": "a"}]},`, 4000)
	p := ruleForT(t, `"deny_if": [`+strings.TrimSuffix(entries, ",")+`]`)
	call := callOf("t", `{"x": "`+strings.Repeat("b", 250)+`"}`)
	assert.Equal(t, "allow", verdictOf(p.Evaluate(call, policy.Facts{Quick: true})))
	assert.Equal(t, "allow", verdictOf(p.Explain(call, policy.Facts{Quick: true}).Decision))
}

func TestALongSearchEndsWhenDoneIsClosed(t *testing.T) {
	p := ruleForT(t, entryOf("deny_if", `"path": "args.x", `+costlyRegex))
	done := make(chan struct{})
	time.AfterFunc(50*time.Millisecond, func() { close(done) })
	assert.True(t, p.Evaluate(callOf("t", `{"x": "`+strings.Repeat("A", 4_000_000)+`"}`), policy.Facts{Done: done}).Unfinished)
}

func TestAQuickEvaluationNamesTheThrottlesOfForwardedCalls(t *testing.T) {
	p := policyOf(t, "allow", `"tools": {"mux": {"forwards": {"tool": "args.calls[*].tool", "arguments": "args.calls[*].args"}},
		"t": {"throttle": {"per_second": 1, "burst": 1}}}`)
	call := callOf("mux", `{"calls": [{"tool": "t", "args": {"x": "`+strings.Repeat("A", 1<<20)+`"}}, {"tool": "mux", "args": {"calls": [{"tool": "t"}]}}]}`)
	d := p.Evaluate(call, policy.Facts{Quick: true})
	require.True(t, d.Unfinished)
	assert.Len(t, d.Throttles, 2)
	assert.Equal(t, p.Evaluate(call, policy.Facts{}).Throttles, d.Throttles)
}
