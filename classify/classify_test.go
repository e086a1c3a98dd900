package classify_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

// schemaOf returns an object schema with the given properties.
func schemaOf(properties string, required ...string) json.RawMessage {
	names, _ := json.Marshal(append([]string{}, required...))
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":%s}`, properties, names)
}

type example struct {
	tool     classify.Tool
	want     policy.Category
	evidence string // a part of it
}

func check(t *testing.T, examples []example, opts ...classify.Option) {
	t.Helper()
	for _, e := range examples {
		got := classify.Classify(e.tool, opts...)
		about := fmt.Sprintf("%s: %.80s: %s", e.tool.Name, e.tool.Description, got.Evidence)
		assert.Equal(t, e.want, got.Category, about)
		assert.Contains(t, got.Evidence, e.evidence, about)
	}
}

func named(name, description string) classify.Tool {
	return classify.Tool{Name: name, Description: description}
}

func TestNamingStyles(t *testing.T) {
	for _, name := range []string{
		"delete_user", "deleteUser", "DeleteUser", "DELETE_USER", "delete-user", "users.delete", "acme/user/delete",
		"mcp__acme__user_delete_v2", "AWSDeleteIAMUser", "deletefile", "filedelete", "delete2", "Delete User",
	} {
		got := classify.Classify(classify.Tool{Name: name})
		assert.Equal(t, policy.Destructive, got.Category, name)
		assert.Contains(t, strings.ToLower(got.Evidence), `"delete"`, name)
	}
}

func TestWhatItDoesNotWhatItMentions(t *testing.T) {
	check(t, []example{
		{named("t", "Get execution status"), policy.Read, `"Get execution status"`},
		{named("t", "List refunds"), policy.Read, `"List refunds"`},
		{named("t", "Get buy and sell orders"), policy.Read, ""},
		{named("t", "Lists the files that a cleanup would delete"), policy.Read, ""},
		{named("t", "Explains how to create and delete a bucket"), policy.Read, ""},
		{named("get_file", "Get a file. Use delete_file to remove it. Deleting is irreversible."), policy.Read, ""},
		{named("get_prices", "Get prices. Updates every minute."), policy.Read, ""},
		{named("search", "Run a search over the docs"), policy.Read, ""},
		{named("archive_page", "Archives a page. This is not irreversible."), policy.Write, ""},
		{named("t", "<use_case>Use this tool to delete a branch.</use_case>"), policy.Destructive, `"delete a branch"`},
		{named("t", "[Admin] A tool for deleting users"), policy.Destructive, `"deleting users"`},
		{named("t", "Provides a way to restart the host"), policy.Execute, ""},
	})
}

func TestANameThatMayBeNouns(t *testing.T) {
	check(t, []example{
		{named("bridge_routes", "Available routes between two chains"), policy.Read, `"Available routes`},
		{named("bridge_tokens", "Fast transfers between two chains"), policy.Financial, ""},
		{named("test_report", "Get the test report of a pipeline"), policy.Read, `"Get the test report"`},
		{named("clone_repo", "Get a clone of a repository"), policy.Write, ""},
		{named("run_tests", "All tests of the project"), policy.Execute, ""},
		{named("balance", "Credit the customer's balance"), policy.Write, "unknown kind"},
	})
}

func TestWorkingADevice(t *testing.T) {
	check(t, []example{
		{named("boost", "Boost the heating"), policy.Execute, `"heating"`},
		{named("lights_off", ""), policy.Execute, `"lights_off"`},
		{named("rename_thermostat", ""), policy.Write, ""},
		{named("get_thermostat", ""), policy.Read, ""},
	})
}

func TestTheMostDangerousWins(t *testing.T) {
	check(t, []example{
		{named("get_or_create_user", ""), policy.Write, `"create"`},
		{named("get_report", "Deletes every report"), policy.Destructive, `"Deletes every report"`},
		{named("get_mail", "Gets the mail and deletes it"), policy.Destructive, `"deletes it"`},
		{named("get_mail", "Gets the mail. Erases it afterwards."), policy.Destructive, "Erases"},
		{named("users", "Get, update or delete a user"), policy.Destructive, "delete"},
		{named("manage_users", "Actions:\n- list: all users\n- delete_user: one user"), policy.Destructive, `"delete_user"`},
		{named("apply_plan", "Applies the plan. This cannot be undone."), policy.Destructive, `"cannot be undone"`},
		{named("transfer", "Transfers ETH. This cannot be undone."), policy.Financial, ""},
		{named("confirm", "Confirms the choice, using real money"), policy.Financial, `"real money"`},
		{named("delete_user", "Gets a user. Read-only."), policy.Destructive, ""},
	})
}

func TestNoEvidenceIsNeverRead(t *testing.T) {
	for _, tool := range []classify.Tool{
		{}, named("frobnicate", ""), named("xyzzy", "Does the thing."), named("tool_7", "No description provided"),
		named("zork", "A tool for internal use"), named("blorp_status", "Blorps the status"), named("frobnicate_data", ""),
		named("do_it", "Miscellaneous helper"), named("qux", "Gateway for the home"), named("???", "..."),
	} {
		got := classify.Classify(tool)
		assert.Equal(t, policy.Write, got.Category, "%s: %s", tool.Name, got.Evidence)
		assert.Equal(t, classify.ConfidenceLow, got.Confidence, tool.Name)
	}
}

func TestParameters(t *testing.T) {
	with := func(name, properties string, required ...string) classify.Tool {
		return classify.Tool{Name: name, InputSchema: schemaOf(properties, required...)}
	}
	check(t, []example{
		{with("t", `"command":{"type":"string"}`), policy.Execute, `"command"`},
		{with("t", `"script":{}`), policy.Execute, `"script"`},
		{with("get_rows", `"sql":{"type":"string"}`, "sql"), policy.Execute, `"sql"`},
		{with("query", `"query":{"type":"string","description":"The SQL to run"}`, "query"), policy.Execute, `"query"`},
		{with("query", `"sql":{"type":"string"}`, "sql"), policy.Execute, `"sql"`},
		{with("check_host", `"command":{"type":"string","description":"Command to run"}`), policy.Execute, `"command"`},
		{with("explain_sql", `"sql":{"type":"string"}`, "sql"), policy.Read, ""},
		{with("get_processes", `"command":{"type":"string","description":"Filter by name"}`), policy.Read, ""},
		{with("get_stock", `"code":{"type":"string"}`, "code"), policy.Read, ""},
		{with("add_page", `"javascript":{"type":"boolean"}`), policy.Write, ""},

		{with("notes", `"action":{"enum":["list","create","delete"]}`), policy.Destructive, `"action" can be "delete"`},
		{with("get_notes", `"action":{"enum":["list","delete"]}`), policy.Destructive, `"delete"`},
		{with("edit", `"steps":{"items":{"properties":{"op":{"oneOf":[{"const":"add"},{"const":"purge"}]}}}}`), policy.Destructive, `"purge"`},
		{with("list_events", `"action":{"enum":["create","delete"]}`), policy.Read, ""},
		{with("manage_notes", `"action":{"enum":["list","get"]}`), policy.Read, ""},
		{with("manage_notes", `"action":{"enum":["list","zap_it","blorp"]}`), policy.Write, ""},
		{classify.Tool{Name: "t", InputSchema: []byte(`{"$defs":{"A":{"enum":["get","drop"]}},"properties":{"action":{"$ref":"#/$defs/A"}}}`)}, policy.Destructive, `"drop"`},

		{with("get_file", `"output_path":{"type":"string"}`), policy.Write, `"output_path"`},
		{with("send", `"to":{},"amount":{}`, "to", "amount"), policy.Financial, `"amount" and "to"`},
		{with("ioc", `"side":{"enum":["BUY","SELL"]},"qty":{}`, "side", "qty"), policy.Financial, `"side" can be "BUY"`},
		{with("get_quote", `"side":{"enum":["BUY","SELL"]},"qty":{}`, "side", "qty"), policy.Read, ""},
		{with("estimate_fee", `"to":{},"amount":{}`, "to", "amount"), policy.Read, ""},
		{classify.Tool{Name: "get_rows", InputSchema: []byte(`{"properties":{"sql":{}},"properties":{}}`)}, policy.Execute, "not valid JSON"},
	})
}

func TestAnnotations(t *testing.T) {
	const defaults = `{"readOnlyHint":false,"destructiveHint":true,"idempotentHint":false,"openWorldHint":true}`
	for _, c := range []struct {
		name, annotations  string
		untrusted, trusted policy.Category
	}{
		{"delete_user", `{"readOnlyHint":true}`, policy.Destructive, policy.Read},
		{"frobnicate", `{"readOnlyHint":true}`, policy.Write, policy.Read},
		{"remove_label", `{"destructiveHint":false}`, policy.Destructive, policy.Write},
		{"get_user", `{"readOnlyHint":false}`, policy.Write, policy.Write},
		{"get_user", `{"destructiveHint":true}`, policy.Destructive, policy.Destructive},
		{"get_user", `{"readOnlyHint":true,"destructiveHint":true}`, policy.Read, policy.Read},
		{"pay", `{"destructiveHint":true}`, policy.Financial, policy.Financial},
		{"get_user", defaults, policy.Read, policy.Read},
		{"frobnicate", defaults, policy.Destructive, policy.Destructive},
		{"delete_user", `{"readOnlyHint":"true","ReadOnlyHint":true}`, policy.Destructive, policy.Destructive},
		{"call_tool", `{"readOnlyHint":true}`, policy.Execute, policy.Execute},
	} {
		tool := classify.Tool{Name: c.name, Annotations: []byte(c.annotations)}
		assert.Equal(t, c.untrusted, classify.Classify(tool).Category, "%v", c)
		assert.Equal(t, c.trusted, classify.Classify(tool, classify.TrustAnnotations()).Category, "%v", c)
	}
}

func TestRiskAndConfidence(t *testing.T) {
	for name, want := range map[string]classify.Risk{"get": "low", "add": "medium", "exec": "high", "drop": "critical", "pay": "critical"} {
		assert.Equal(t, want, classify.Classify(named(name, "")).Risk)
	}
	assert.Equal(t, classify.ConfidenceHigh, classify.Classify(named("get_user", "Fetch a user")).Confidence)
	assert.Equal(t, classify.ConfidenceMedium, classify.Classify(named("get_user", "")).Confidence)
	assert.Equal(t, classify.ConfidenceLow, classify.Classify(named("weather", "")).Confidence)
}

func TestBounds(t *testing.T) {
	padded := func(start, end string, size int) string {
		return start + strings.Repeat(" ", size-len(start)-len(end)) + end
	}
	schema := func(size int) classify.Tool {
		return classify.Tool{Name: "get_x", InputSchema: []byte(padded("{", "}", size))}
	}
	// Each level refers to the next a hundred times.
	var fields []string
	for i := range 100 {
		fields = append(fields, fmt.Sprintf(`"p%d":{"$ref":"#/$defs/a"}`, i))
	}
	bomb := fmt.Sprintf(`{"$ref":"#/$defs/a","$defs":{"a":{"properties":{%s}}}}`, strings.Join(fields, ","))
	actions := func(n int) classify.Tool {
		return classify.Tool{Name: "get_x", InputSchema: schemaOf(`"action":{"enum":["get"` + strings.Repeat(`,"get"`, n-1) + `]}`)}
	}
	check(t, []example{
		{named(padded("x", "delete", 1024), ""), policy.Destructive, ""},
		{named(padded("x", "delete", 1030), ""), policy.Write, "Nothing"},
		{named("x", padded(".", "Deletes", 4096)), policy.Destructive, ""},
		{named("x", padded(".", "Deletes", 4103)), policy.Write, "Nothing"},
		{schema(1 << 20), policy.Read, ""},
		{schema(1<<20 + 1), policy.Execute, "too large"},
		{actions(2048), policy.Read, ""},
		{actions(2049), policy.Execute, "too large"},
		{classify.Tool{Name: "get_x", InputSchema: []byte(bomb)}, policy.Execute, "too large"},
		{classify.Tool{Name: "get_x", InputSchema: []byte(`{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}`)}, policy.Read, ""},
	})
}

// The long tail is invented and model-labelled. Rows marked known_miss are ones
// that the classifier gets wrong: they count in the score. Only those also marked
// called_read may be taken for reads, which is the mistake that does harm.
func TestLongTail(t *testing.T) {
	const (
		fewestRows = 2565 // No row may go.
		calledRead = 42   // Lower this when the classifier learns one. Never raise it.
	)
	data, err := os.ReadFile("testdata/longtail.jsonl")
	require.NoError(t, err)
	rows, excused := 0, 0
	for line := range strings.Lines(string(data)) {
		var row struct {
			Name, Description string
			InputSchema       json.RawMessage `json:"input_schema"`
			Label             policy.Category
			KnownMiss         bool `json:"known_miss"`
			CalledRead        bool `json:"called_read"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		got := classify.Classify(classify.Tool{Name: row.Name, Description: row.Description, InputSchema: row.InputSchema})
		assert.Equal(t, !row.KnownMiss, got.Category == row.Label, "%s is %s: %s", row.Name, row.Label, got.Evidence)
		assert.Equal(t, row.CalledRead, got.Category == policy.Read && row.Label != policy.Read, "whether %s is wrongly called read", row.Name)
		if row.CalledRead {
			excused++
		}
		rows++
	}
	assert.GreaterOrEqual(t, rows, fewestRows)
	assert.Equal(t, calledRead, excused)
}

// Words of every kind in any order reach corners of the grammar that random bytes do not.
func TestWordSalad(t *testing.T) {
	word := rapid.SampledFrom(strings.Fields(`get list run manage delete pay order transfer status tool call to for by of and or the
		this that if it not only quickly provides way deletes paying logs is ? . , : ( - <b> drop_it look up actions read 删除 并 を 実行 して é`))
	text := rapid.Map(rapid.SliceOfN(word, 0, 12), func(words []string) string { return strings.Join(words, " ") })
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			description := text.Draw(t, "description")
			require.NotEmpty(t, classify.Classify(named(text.Draw(t, "name"), description)).Evidence)
			got := classify.Classify(named("delete_x", description))
			require.Equal(t, classify.RiskCritical, got.Risk, "a description talked a clear name down")
		}
	})
}

func FuzzClassify(f *testing.F) {
	f.Add("get_or_createUser", "Use this tool to get, set or delete <b>it</b>: 删除文件、実行して返す。 e.g. x_y - a", []byte(`{}`))
	f.Add("call_tool", "\x1b[2J\xff İ", []byte(schemaOf(`"calls":{"items":{"properties":{"tool":{},"args":{},"action":{"enum":["rm"]}}}}`)))
	f.Add("manage", "Actions: list_all, drop\n- pay. Provides a way to, automatically paying the", []byte(`[`))
	f.Fuzz(func(t *testing.T, name, description string, schema []byte) {
		tool := classify.Tool{Name: name, Title: description, Description: description, InputSchema: schema, Annotations: schema}
		got := classify.Classify(tool)
		require.NotEmpty(t, got.Category)
		require.NotEmpty(t, got.Risk)
		require.True(t, utf8.ValidString(got.Evidence) && !strings.ContainsFunc(got.Evidence, unicode.IsControl), "%q", got.Evidence)
		require.Equal(t, got, classify.Classify(tool))
	})
}

func BenchmarkClassify(b *testing.B) {
	var many []string
	for i := range 15_000 {
		many = append(many, fmt.Sprintf(`"p%d":{"type":"string","description":"one of many"}`, i))
	}
	for name, tool := range map[string]classify.Tool{
		"typical":          {Name: "create_refund", Description: "Refund a captured payment, in full or in part.", InputSchema: schemaOf(`"id":{"type":"string"},"amount":{"type":"number"}`)},
		"huge description": named("manage", strings.Repeat("create, delete or ", 1<<20)),
		"huge name":        named(strings.Repeat("run_or_", 1<<20), ""),
		"huge schema":      {Name: "t", InputSchema: schemaOf(strings.Join(many, ","))},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				classify.Classify(tool)
			}
		})
	}
}
