package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

const (
	diffOld = `version: 1
default: deny
tools:
  refund:
    require: [{ conditions: [{ path: args.amount, op: lte, value: 500 }] }]
    limits: [{ counter: refunds, max: 10, window: day }]
  close_account: { action: require_approval }
  export_orders: {}
`
	diffNew = `version: 1
default: deny
tools:
  refund:
    require: [{ conditions: [{ path: args.amount, op: lte, value: 5000 }] }]
    limits: [{ counter: refunds, max: 10000, window: day }]
  close_account: {}
`
	diffReport = `Looser (3)
  refund
    requires that args.amount is at most 500 → requires that args.amount is at most 5000  [old /tools/refund/require/0]
      e.g. refund {"amount":5000}: was refused, now allowed
    is limited to 10 per day for each caller, as "refunds" → is limited to 10000 per day for each caller, as "refunds"  [old /tools/refund/limits/0]
  close_account
    no longer needs approval  [old /tools/close_account/action]
      e.g. close_account {}: was held for approval, now allowed

Stricter (1)
  export_orders
    is allowed → is denied by default  [old /tools/export_orders]

looser: the new policy lets something through that the old one did not
`
)

func TestDiffReportsForAReviewer(t *testing.T) {
	old, updated := tempFile(t, "old.yaml", diffOld), tempFile(t, "new.yaml", diffNew)
	assert.Equal(t, ran{1, diffReport, ""}, bailiff(t, "diff", old, updated))
	assert.Contains(t, contentOf(t, "../../docs/diff.md"), diffReport)
	assert.Equal(t, ran{0, "same: every call is treated as before\n", ""}, bailiff(t, "diff", old, old))

	stricter := tempFile(t, "stricter.yaml", strings.Replace(diffOld, "500", "50", 1))
	assert.Contains(t, succeed(t, "diff", old, stricter), "\nstricter: ")

	renamed := tempFile(t, "renamed.yaml", strings.Replace(diffOld, "refunds", "payouts", 1))
	got := bailiff(t, "diff", old, renamed)
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stdout, "starts afresh)  [old /tools/refund/limits/0]\n\nunknown: ")
}

func TestDiffWitnessesHoldUnderExplain(t *testing.T) {
	old, updated := tempFile(t, "old.yaml", diffOld), tempFile(t, "new.yaml", diffNew)
	var comparison policy.Comparison
	require.NoError(t, json.Unmarshal([]byte(bailiff(t, "diff", "--json", old, updated).stdout), &comparison))
	require.Equal(t, policy.Looser, comparison.Verdict)
	witness := comparison.Changes[0].Witness
	assert.Equal(t, 1, bailiff(t, "explain", "--policy", old, witness.Tool, string(witness.Arguments)).status)
	succeed(t, "explain", "--policy", updated, witness.Tool, string(witness.Arguments))
	assert.JSONEq(t, `{"verdict": "same", "changes": []}`, succeed(t, "diff", "--json", old, old))
}

func TestDiffClassifiesTheTools(t *testing.T) {
	const reads = "version: 1\ndefault: deny\ncategories: {read: {}}\n"
	old, updated := tempFile(t, "old.yaml", reads), tempFile(t, "new.yaml", reads+"tools: {list_users: {}}\n")
	tools := tempFile(t, "tools.json", `[{"name": "list_users", "description": "Lists the users.", "inputSchema": {"type": "object"}}]`)
	assert.Contains(t, bailiff(t, "diff", old, updated).stdout, `list_users {} in the category "write"`)
	succeed(t, "diff", "--tools", tools, old, updated)
}

func TestDiffKeepsNamesAsText(t *testing.T) {
	old := tempFile(t, "old.json", `{"version": "1", "default": "deny"}`)
	updated := tempFile(t, "new.json", "{\"version\": \"1\", \"default\": \"deny\", \"tools\": {\"`<img src=x>\\u202e@all\": {}}}")
	assert.NotContains(t, bailiff(t, "diff", old, updated).stdout, "\u202e")
	assert.NotContains(t, bailiff(t, "diff", "--json", old, updated).stdout, "\u202e")
	assert.Equal(t, strings.Join([]string{
		"**Policy: looser.** The new policy lets something through that the old one did not.",
		"",
		"### Looser (1)",
		"",
		"- `` `<img src=x>\\u202e@all ``",
		"  - `is denied by default → is allowed` (`` new /tools/`<img src=x>\\u202e@all ``)",
		"    - For example `` `<img src=x>\\u202e@all {} ``: was refused, now allowed.",
		"",
	}, "\n"), bailiff(t, "diff", "--markdown", old, updated).stdout)
}

func TestDiffRefusesWhatItCannotCompare(t *testing.T) {
	good, faulty := tempFile(t, "good.yaml", diffOld), tempFile(t, "faulty.json", checkFaulty)
	for want, args := range map[string][]string{
		"give two policy files": {good},
		"not both":              {"--json", "--markdown", good, good},
		faulty + ":2:2":         {good, faulty},
		"missing.json":          {"--tools", "missing.json", good, good},
	} {
		got := bailiff(t, append([]string{"diff"}, args...)...)
		assert.Equal(t, exitMisuse, got.status)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}
