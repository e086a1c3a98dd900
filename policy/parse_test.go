package policy_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
)

func parsed(t testing.TB, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse([]byte(text))
	require.NoError(t, err)
	return p
}

func loadFaults(t testing.TB, text string) []policy.Fault {
	t.Helper()
	p, err := policy.Parse([]byte(text))
	var invalid *policy.LoadError
	require.ErrorAs(t, err, &invalid, text)
	require.Nil(t, p)
	return invalid.Faults
}

// denying wraps members in a document that denies by default.
func denying(members string) string { return `{"version": "1", "default": "deny", ` + members + `}` }

// encodingsOf returns text as editors and shells save it.
func encodingsOf(text string) map[string][]byte {
	wide := func(order binary.AppendByteOrder, text string) (data []byte) {
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return data
	}
	windows := "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
	return map[string][]byte{
		"UTF-8": []byte(text), "Notepad": []byte(windows), "PowerShell": wide(binary.LittleEndian, windows),
		"big-endian": wide(binary.BigEndian, windows), "UTF-16 with no mark": wide(binary.LittleEndian, text),
	}
}

func TestFrozenSampleLoadsInEveryEncoding(t *testing.T) {
	for name, data := range encodingsOf(string(testenv.Sample(t, "policy-v1.json"))) {
		p, err := policy.Parse(data)
		require.NoError(t, err, name)
		assert.Equal(t, "sha256:d4c31ec4a473c48a01ae0a1d60e11836bffdcf6d788b6143ea0bb2387544e978", p.Digest(), name)
		require.Len(t, p.Lint(), 1)
		assert.Equal(t, policy.CheckOpenSection, p.Lint()[0].Check)
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	faults := loadFaults(t, `{
  "version": "1", // first
  "default": "denny",
  "tools": {
    "a/b": { "deny_iff": [], "require": [{ "conditions": [{ "path": "args.x", "op": "regex", "value": "(" }] }] },
    "c": { "rate_limit": { "max": "10" } },
    "c": {},
  }
}`)
	want := []string{
		`2:19: JSON has no comments`,
		`3:3: "default" must be "allow" or "deny", not "denny" (did you mean "deny"?) (at /default)`,
		`5:14: unknown field "deny_iff" (did you mean "deny_if"?) (at /tools/a~1b/deny_iff)`,
		`(at /tools/a~1b/require/0/conditions/0/value)`,
		`6:12: "window" is missing (at /tools/c/rate_limit/window)`,
		`6:28: "max" must be a number, not "10"; remove the quotes (at /tools/c/rate_limit/max)`,
		`7:5: "c" is repeated; it is first given on line 6 (at /tools/c)`,
		`7:12: a trailing comma`,
	}
	require.Len(t, faults, len(want), "%v", faults)
	for i, fault := range faults {
		assert.Contains(t, fault.String(), want[i])
	}
}

func TestOneMistakeIsOneFault(t *testing.T) {
	rule := func(members string) string { return denying(`"tools": {"t": {` + members + `}}`) }
	condition := func(members string) string { return rule(`"require": [{"conditions": [{` + members + `}]}]`) }
	for text, want := range map[string]string{
		`[]`:                                `the document must be an object, not a list`,
		`{"version": "1"}`:                  `"default" is missing; it must be "allow" or "deny"`,
		`{"version": 2, "default": "deny"}`: `"version" must be "1", not 2`,
		`{"version": 1e9999999, "default": "deny"}`: `exponent beyond`,

		denying(`"Tools": {}`):                            `unknown field "Tools" (did you mean "tools"?)`,
		denying(`"hide": "a"`):                            `"hide" must be a list, not "a"; put it in [ ]`,
		denying(`"hide": ["a", ""]`):                      `item 2 of "hide" must not be empty`,
		denying(`"hide": ["a "]`):                         `no call can have the name "a "`,
		denying(`"tools": {"": {}}`):                      `no call can have the name ""`,
		denying(`"tools": {"t": null}`):                   `"t" must be an object, not null; write {} for an empty one`,
		denying(`"tools": {"*": {}}`):                     `all_tools`,
		denying(`"categories": {"reed": {}}`):             `unknown field "reed" (did you mean "read"?)`,
		denying(`"categories": {"read": {}, "READ": {}}`): `"read" is repeated`,
		denying(`"restrictions": [{"action": "deny"}]`):   `item 1 of "restrictions" needs "tools" or "categories"`,
		denying(`"restrictions": [{"tools": []}]`):        `"tools" must not be empty`,

		rule(`"rules": []`):             `unknown field "rules"; the fields here are action, approval_if,`,
		rule(`"action": ""`):            `"action" must be "allow", "deny", "hide" or "require_approval", not ""`,
		rule(`"pin": ""`):               `"pin" must be "sha256:" and 64 lower-case hex digits`,
		rule(`"validate_args": "true"`): `must be true or false, not "true"; remove the quotes`,
		rule(`"deny_if": [{}]`):         `"conditions" is missing`,
		rule(`"forwards": {}`):          `"tool" is missing`,

		rule(`"rate_limit": {"max": 1, "window": "1M"}`):                       `"1M"`,
		rule(`"rate_limit": {"max": 1, "window": " "}`):                        `window`,
		rule(`"rate_limit": {"max": 1e401, "window": 1}`):                      `exponent beyond`,
		rule(`"limits": [{"counter": "c", "max": 1, "window": 1, "per": ""}]`): `"per" must not be empty`,

		condition(`"path": "args.x", "op": "equals", "value": 1`):       `"op" must be "eq", "neq",`,
		condition(`"path": "args.x", "op": "eq", "value": null`):        `"value" must not be null`,
		condition(`"path": "args.x", "op": "eq", "valeu": 1`):           `unknown field "valeu" (did you mean "value"?)`,
		condition(`"path": "args.x", "op": "starts_with", "value": ""`): `"value" must not be empty`,
		condition(`"op": "eq", "value": 1`):                             `"path" is missing`,
	} {
		if faults := loadFaults(t, text); assert.Len(t, faults, 1, "%s: %v", text, faults) {
			assert.Contains(t, faults[0].Message, want, text)
		}
	}
}

// everyNode calls visit with each value of a tree, which it may change and must put back.
func everyNode(node *document.Node, pointer string, visit func(*document.Node, string)) {
	visit(node, pointer)
	for i, item := range node.Items {
		everyNode(item, fmt.Sprintf("%s/%d", pointer, i), visit)
	}
	for _, member := range node.Members {
		everyNode(member.Value, document.Append(pointer, member.Name), visit)
	}
}

func TestNullOrEmptyTextNeverLoads(t *testing.T) {
	root, _ := document.Parse(testenv.Sample(t, "policy-v1.json"))
	everyNode(root, "", func(node *document.Node, pointer string) {
		original := *node
		defer func() { *node = original }()

		*node = document.Node{Kind: jsonkind.Null}
		assert.True(t, slices.ContainsFunc(loadFaults(t, string(root.JSON())), func(f policy.Fault) bool {
			return strings.HasPrefix(pointer, f.Pointer)
		}), pointer)

		// Free text may be empty, and an empty string is a value like any other to in and contains.
		last := pointer[strings.LastIndex(pointer, "/")+1:]
		if last != "description" && last != "reason" && last != "on_deny" && !strings.Contains(pointer, "/create_refund/require/0/conditions/0/value/") {
			*node = document.Node{Kind: jsonkind.String}
			loadFaults(t, string(root.JSON()))
		}
	})
}

func TestMisspeltFieldNeverLoads(t *testing.T) {
	root, _ := document.Parse(testenv.Sample(t, "policy-v1.json"))
	everyNode(root, "", func(node *document.Node, pointer string) {
		if pointer == "/tools" || pointer == "/history" {
			return // the names here are the author's
		}
		for i, member := range node.Members {
			node.Members[i].Name += "z"
			assert.Contains(t, fmt.Sprint(loadFaults(t, string(root.JSON()))), fmt.Sprintf("(did you mean %q?)", member.Name))
			node.Members[i] = member
		}
	})
}

func TestFixedWordsInAnyCase(t *testing.T) {
	const layout = `{"version": %s, "default": %q, "list": %q, "history": {"H": {"window": %q, "on": %q}},
		"categories": {%q: {"action": %q}},
		"restrictions": [{"categories": [%[6]q], "action": %[7]q, "limits": [{"counter": "C", "max": 1, "window": %[4]q,
			"align": %[8]q, "scope": %q, "refund": %q, "when": [{"path": "args.X", "op": %q, "value": " Deny "}]}]}]}`
	plain := parsed(t, fmt.Sprintf(layout, `"1"`, "deny", "callable", "minute", "success", "read", "hide", "calendar", "server", "on_error", "eq"))
	loud := parsed(t, fmt.Sprintf(layout, `1`, "Deny", " CALLABLE", "MINUTE ", "Success", " Read", "HIDE", "Calendar", "Server\t", "ON_ERROR", "Eq"))
	assert.Equal(t, plain.Digest(), loud.Digest())
	assert.Equal(t, policy.Condition{Path: "args.X", Op: "eq", Value: json.RawMessage(`" Deny "`)}, loud.Document().Restrictions[0].Limits[0].When[0])
}

func TestAFaultIsOneLine(t *testing.T) {
	for _, fault := range loadFaults(t, denying(`"tools": {"a\nb\u001b": {"x\n": 1}}`)) {
		assert.NotRegexp(t, "[\n\x1b]", fault.String())
	}
}

func TestSizeLimit(t *testing.T) {
	text := denying(`"hide": []`)
	text += strings.Repeat(" ", 16<<20-len(text))
	parsed(t, text)
	_, err := policy.Parse([]byte(text + " "))
	assert.ErrorContains(t, err, "larger than 16 MiB")
}

func manyTools(count int, rule string) []byte {
	tools := make([]string, count)
	for i := range tools {
		tools[i] = fmt.Sprintf(`"tool_%d": %s`, i, rule)
	}
	return []byte(denying(`"tools": {` + strings.Join(tools, ",\n") + `}`))
}

func TestEachOfManyFaultsHasItsLine(t *testing.T) {
	faults := loadFaults(t, string(manyTools(10_000, `{"acton": "deny"}`)))
	require.Len(t, faults, 10_000)
	assert.Equal(t, 10_000, faults[9_999].Line)
}

// BenchmarkParse reports the time for each tool, which stays level if loading is linear.
func BenchmarkParse(b *testing.B) {
	const rule = `{"require": [{"conditions": [{"path": "args.n", "op": "lte", "value": 5}]}], "rate_limit": {"max": 5, "window": "hour"}}`
	for kind, rule := range map[string]string{"valid": rule, "faulty": strings.Replace(rule, "window", "windw", 1)} {
		for _, count := range []int{100, 1_000, 10_000} {
			data := manyTools(count, rule)
			b.Run(fmt.Sprintf("%s/%d", kind, count), func(b *testing.B) {
				for b.Loop() {
					_, err := policy.Parse(data)
					require.Equal(b, kind == "valid", err == nil)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/tool")
			})
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(testenv.Sample(f, "policy-v1.json"))
	f.Add([]byte(denying(`"tools": {"t": {"deny_if": [{"conditions": [{"path": "args[\"a\"][0]", "op": "schema", "value": {"$ref": "#/$defs/a", "$defs": {"a": {"maximum": 1}}}}]}]}}`)))
	f.Add([]byte(denying(`"all_tools": {"require": [{"conditions": [{"path": "args.p", "op": "path_glob", "value": ["**/a*"]}]}], "rate_limit": {"max": 0.5, "window": 6e1}}`)))
	f.Add([]byte("{“version”: 1, /* c */ \"categories\": {\"Read\": null,},}"))
	f.Add(encodingsOf(denying(`"hide": ["é"]`))["PowerShell"])
	tool := policy.LintTool{Category: policy.Destructive, Multiplexer: true, Definition: definitionFrom(f,
		`{"name": "create_refund", "inputSchema": {"properties": {"amount": {"type": "number"}, "calls": {"items": {"$ref": "#"}}}}}`)}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := policy.Parse(data)
		if invalid, ok := errors.AsType[*policy.LoadError](err); ok {
			require.NotEmpty(t, invalid.Faults)
			for _, fault := range invalid.Faults {
				require.True(t, fault.Line > 0 && fault.Column > 0 && fault.Message != "", "%+v", fault)
			}
			return
		}
		require.NoError(t, err)
		again, err := p.Document().Compile()
		require.NoError(t, err, "a policy that loads can be written and loaded again")
		require.Equal(t, p.Digest(), again.Digest())
		require.Len(t, again.Lint(tool), len(p.Lint(tool)))
	})
}
