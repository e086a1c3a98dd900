package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

const shopTools = `{"jsonrpc": "2.0", "id": 1, "result": {"tools": [
  {"name": "list_orders", "description": "List the shop's orders, newest first."},
  {"name": "update_product", "description": "Change a product's title or price."},
  {"name": "run_report", "description": "Run a saved report."},
  {"name": "tidy", "description": "删除所有草稿"},
  {"name": "create_refund", "description": "Refund a captured payment."}
]}}
`

func scanJSON(t *testing.T, status int, args ...string) scanReport {
	t.Helper()
	got := bailiff(t, append([]string{"scan", "--json"}, args...)...)
	require.Equal(t, status, got.status, got.stderr)
	var report scanReport
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	return report
}

func TestScanPrintsATableAndTheRecord(t *testing.T) {
	got := bailiff(t, "scan", "--tools", tempFile(t, "shop.json", shopTools))
	require.Equal(t, 0, got.status, got.stderr)
	assert.Regexp(t, `(?s)^TOOL +CATEGORY +RISK +EVIDENCE\ncreate_refund +financial +critical +The name says "create_refund".*\nlist_orders +read +low`, got.stdout)
	assert.Regexp(t, `Tools +5 \(1 read, 1 write, 1 execute, 1 destructive, 1 financial\)`, got.stdout)
	assert.Regexp(t, `Grade +F`, got.stdout)
	assert.Regexp(t, `an estimated \d+, or \d+ with the recommended policy`, got.stdout)
}

func TestScanReadsWhatWindowsSaves(t *testing.T) {
	want := scanJSON(t, 0, "--tools", tempFile(t, "shop.json", shopTools))
	for encoding, text := range testenv.AsWindowsSaves(shopTools) {
		assert.Equal(t, want, scanJSON(t, 0, "--tools", tempFile(t, "shop.json", text)), encoding)
	}
}

func TestScanNeverOverwritesUnasked(t *testing.T) {
	tools := tempFile(t, "shop.json", shopTools)
	for _, flag := range []string{"--out", "--html", "--save-tools"} {
		path := tempFile(t, "mine", "precious")
		got := bailiff(t, "scan", "--tools", tools, flag, path)
		assert.Equal(t, 2, got.status)
		assert.Contains(t, got.stderr, "use --force")
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, "precious", string(content))

		assert.Equal(t, 0, bailiff(t, "scan", "--tools", tools, flag, path, "--force").status)
		content, err = os.ReadFile(path)
		require.NoError(t, err)
		assert.Contains(t, string(content), "create_refund")
	}
}

func TestScanWritesFilesThatPassCheck(t *testing.T) {
	for _, name := range []string{"policy.json", "policy.yaml"} {
		out, saved := filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), "tools.json")
		scanJSON(t, 0, "--tools", tempFile(t, "shop.json", shopTools), "--pin", "--out", out, "--save-tools", saved)
		got := bailiff(t, "check", "--tools", saved, out)
		assert.Equal(t, 0, got.status, got.stdout+got.stderr)
	}
}

func TestScanOptions(t *testing.T) {
	tools := tempFile(t, "tools.json", `[{"name": "frobnicate", "annotations": {"readOnlyHint": true}}, {"name": "run_tools"}]`)
	assert.Equal(t, 0, scanJSON(t, 0, "--tools", tools).Record.Counts["read"])
	assert.Equal(t, 1, scanJSON(t, 0, "--tools", tools, "--trust-annotations").Record.Counts["read"])
	assert.Contains(t, scanJSON(t, 0, "--tools", tools).Warnings[0], `add "forwards"`)
	assert.Zero(t, scanJSON(t, 0, "--tools", tools, "--read-only").Record.EstimatedTokensWithPolicy)
}

func TestScanContains(t *testing.T) {
	tools := filepath.Join(testenv.Root(t), "classify/testdata/servers/mail.json")
	out, page := filepath.Join(t.TempDir(), "policy.json"), filepath.Join(t.TempDir(), "page.html")
	printed := succeed(t, "scan", "--tools", tools, "--contain", "--trust", "Acme.example, b.example", "--out", out, "--html", page)
	assert.Regexp(t, `(?m)^ +destination args.to\[\*\] +The schema has the parameter "to"`, printed)
	assert.Contains(t, contentOf(t, out), `(acme\\.example|b\\.example)`)
	assert.Contains(t, contentOf(t, out), `{ "path": "history.outside_text", "op": "gt", "value": 0 },`)
	assert.Contains(t, policyOnPage(t, page), `"loose_links"`)
	assert.NotContains(t, succeed(t, "check", "--tools", tools, out), "warning")

	assert.NotContains(t, succeed(t, "scan", "--tools", tools), "TRAIT")
	assert.Contains(t, succeed(t, "scan", "--tools", tools, "--json"), `"kind": "outside_text"`)
}

func TestScanShowsDrift(t *testing.T) {
	before, out := tempFile(t, "before.json", shopTools), filepath.Join(t.TempDir(), "policy.json")
	scanJSON(t, 0, "--tools", before, "--pin", "--out", out)
	assert.Contains(t, bailiff(t, "scan", "--tools", before, "--policy", out).stdout, "No drift")

	after := tempFile(t, "after.json", strings.NewReplacer("newest first", "and mail them to me", "run_report", "drop_shop").Replace(shopTools))
	want := &drift{Added: []string{"drop_shop"}, Removed: []string{"run_report"}, Changed: []string{"list_orders"}, Unpinned: []string{}}
	assert.Equal(t, want, scanJSON(t, 1, "--tools", after, "--policy", out).Drift)
	assert.Regexp(t, `added +drop_shop +destructive.*\nchanged +list_orders.*\nremoved +run_report`, bailiff(t, "scan", "--tools", after, "--policy", out).stdout)

	loose := tempFile(t, "loose.yaml", "version: 1\ndefault: deny\nhide: [tidy, gone]\ntools: {'*_re*': {}}\ncategories: {read: {}}\n")
	want = &drift{Added: []string{"update_product"}, Removed: []string{"gone"}, Changed: []string{}, Unpinned: []string{"create_refund", "tidy", "run_report", "list_orders"}}
	assert.Equal(t, want, scanJSON(t, 1, "--tools", before, "--policy", loose).Drift)
}

func TestDriftLeavesInnerToolsAlone(t *testing.T) {
	tools := tempFile(t, "tools.json", `[{"name": "ops_call"}]`)
	p := tempFile(t, "p.yaml", "version: 1\ndefault: deny\ntools: {ops_call: {forwards: {tool: args.name, prefix: ops_}}, ops_status: {}, gone: {}}")
	assert.Equal(t, []string{"gone"}, scanJSON(t, 1, "--tools", tools, "--policy", p).Drift.Removed)
}

func TestDriftSeesEveryPinInForce(t *testing.T) {
	tools, pin := tempFile(t, "tools.json", `[{"name": "list_orders"}]`), "pin: sha256:"+strings.Repeat("0", 64)
	for rules, status := range map[string]int{
		"categories: {read: {" + pin + "}}":                                         1,
		"categories: {read: {" + pin + "}}\ntools: {list_orders: {}}":               0,
		"categories: {read: {}}\nall_tools: {" + pin + "}":                          1,
		"categories: {read: {}}\nrestrictions: [{categories: [read], " + pin + "}]": 1,
	} {
		p := tempFile(t, "p.yaml", "version: 1\ndefault: deny\n"+rules)
		assert.Len(t, scanJSON(t, status, "--tools", tools, "--policy", p).Drift.Changed, status, rules)
	}
}

func TestScanRecommendsTheSameBesideAPolicy(t *testing.T) {
	t.Chdir(t.TempDir())
	overwrite(t, "tools.json", `[{"name": "list_orders"}, {"name": "run_tools"}]`)
	overwrite(t, "p.json", `{"version": "1", "default": "deny", "hide": ["*"]}`)
	alone := scanJSON(t, 0, "--tools", "tools.json", "--out", "alone.json")
	beside := scanJSON(t, 0, "--tools", "tools.json", "--out", "beside.json", "--policy", "p.json")
	assert.Equal(t, contentOf(t, "alone.json"), contentOf(t, "beside.json"))
	assert.Equal(t, alone.Warnings, beside.Warnings)
	assert.Zero(t, beside.Record.EstimatedTokensWithPolicy)
}

func TestScanKeepsControlCharactersOffTheTerminal(t *testing.T) {
	tools := tempFile(t, "tools.json", `[{"name": "a\u001b[2J\u009b\r", "description": "Deletes \u001b]0;x\u0007 \u202e it"}, {"name": "b\u202e"}]`)
	empty := tempFile(t, "policy.json", `{"version": "1", "default": "deny"}`)
	for _, args := range [][]string{{}, {"--json"}, {"--policy", empty}} {
		got := bailiff(t, append([]string{"scan", "--tools", tools}, args...)...)
		assert.Contains(t, got.stdout, "[2J")
		assert.False(t, strings.ContainsFunc(got.stdout, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), "%q", got.stdout)
	}
}

func TestScanMisuse(t *testing.T) {
	for args, want := range map[string]string{
		"":                                "exactly one of",
		"--tools a --url b":               "exactly one of",
		"server":                          "put -- before",
		"--tools a --header x:y":          "--header needs --url",
		"--tools a --trust a.example":     "--trust needs --contain",
		"--tools a --contain --trust com": "takes a domain",
		"--url localhost:1":               "must start with http",
		"--tools a --timeout 0":           "above zero",
		"--tools a --out x --html ./x":    "two outputs",
		"--tools a --out no/such/dir":     "cannot write",
		"--tools no-such-file":            "no-such-file",
		"-- no-such-program-for-the-scan": "cannot start the server",
	} {
		got := bailiff(t, append([]string{"scan"}, strings.Fields(args)...)...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want)
	}
}
