package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	explainedPolicy = `{"version": "1", "default": "deny", "categories": {"read": {}}, "tools": {
  "pay": {
    "require": [{"conditions": [{"path": "args.to", "op": "eq", "value": "Zoë"}]}],
    "limits": [{"counter": "spend", "window": "day", "max": 100, "increment_from": "args.amount"}]},
  "admin": {"require": [{"conditions": [
    {"path": "caller.grant", "op": "eq", "value": "dana"},
    {"path": "caller.scopes", "op": "contains", "value": "admin"},
    {"path": "caller.claims.level", "op": "gte", "value": 3}]}]}}}
`
	explainedTools = "[\n{\"name\": \"list_files\"},\n{\"name\": \"delete_file\"}]\n"
)

func TestExplain(t *testing.T) {
	t.Chdir(t.TempDir())
	for encoding, text := range testenv.AsWindowsSaves(explainedPolicy) {
		overwrite(t, "p.json", text)
		overwrite(t, "tools.json", testenv.AsWindowsSaves(explainedTools)[encoding])
		overwrite(t, "call.json", testenv.AsWindowsSaves("{\"to\": \"Zoë\", \"amount\": 5}\n")[encoding])
		for args, want := range map[string]struct {
			status int
			text   string
		}{
			`pay @call.json`:                 {0, "allowed\n"},
			`pay {"to":"Eve","amount":5}`:    {1, "condition by /tools/pay/require/0"},
			`pay {"to":"Zoë","amount":101}`:  {1, "rate_limited by /tools/pay/limits/0"},
			`pay {"to":"Zoë","to":"Eve"}`:    {1, "invalid_call"},
			`pay {to:Eve}`:                   {1, "arrived as {to:Eve}; give @FILE"},
			`admin`:                          {1, "[false]"},
			`list_files --tools tools.json`:  {0, "/categories/read"},
			`delete_file --tools tools.json`: {1, "not_listed by /default"},
			`list_files`:                     {2, "give --tools"},
			`pay --tools gone.json`:          {2, "gone.json"},
			`pay @gone.json`:                 {2, "gone.json"},
			`pay --state s.db`:               {2, "needs --name"},
			``:                               {2, "a tool's name"},

			`admin --grant dana --scope admin --claim level:=3`: {0, "[true]"},
		} {
			got := bailiff(t, append([]string{"explain", "--policy", "p.json"}, strings.Fields(args)...)...)
			assert.Equal(t, want.status, got.status, args)
			assert.Contains(t, got.stdout+got.stderr, want.text, args)
		}
	}
}

func TestExplainReadsStandardInputAndWritesJSON(t *testing.T) {
	var out strings.Builder
	args := []string{"explain", "--json", "--policy", tempFile(t, "p.json", explainedPolicy), "pay", "-"}
	require.Equal(t, 1, run(t.Context(), args, strings.NewReader(`{"to": "Zoë", "amount": 101}`), &out, &out))

	var report struct {
		Allowed *bool
		policy.Explanation
	}
	require.NoError(t, json.Unmarshal([]byte(out.String()), &report))
	assert.Equal(t, new(false), report.Allowed)
	assert.Equal(t, policy.RateLimited, report.Decision.Code)
	assert.Len(t, report.Calls, 1)
}
