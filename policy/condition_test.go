package policy_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

// outcomeIn returns how a condition comes out in require or deny_if: 'T', 'F',
// or '?' for undecidable.
func outcomeIn(t *testing.T, field, condition string, call policy.Call, facts policy.Facts) string {
	t.Helper()
	rule := `"` + field + `": [{"conditions": [{` + condition + `}]}]`
	if facts.Definitions != nil {
		rule += `, "validate_args": true`
	}
	d := ruleForT(t, rule).Evaluate(call, facts)
	switch {
	case d.Code == policy.InvalidCall:
		return "?"
	case d.Allowed() == (field == "require"):
		return "T"
	}
	return "F"
}

// Each row has the rest of a condition on args.x, and the values of x that make
// it true, false and undecidable, with " | " between them.
var operatorRows = [][4]string{
	{`"op": "eq", "value": "a"`, `"a" | "\u0061"`, `"A" | "" | null`, `1 | true | ["a"] | {}`},
	{`"op": "eq", "value": "Straße Ks", "ignore_case": true`, `"STRAẞE \u212aſ"`, `"strasse ks"`, ``},
	{`"op": "eq", "value": false`, `false`, `true | null`, `"false" | 0`},
	{`"op": "eq", "value": 100`, `100 | 1e2 | 100.0 | 0.1E+3 | 1000e-1`, `-100 | 101 | 10`, `"100" | 100.00000000000000001 | 1e999 | 1e-999`},
	{`"op": "eq", "value": 0`, `0 | -0 | 0.0 | 0e999999999999999999999`, `5e-324`, `1e-400`},
	{`"op": "neq", "value": "a"`, `"b"`, `"a" | null`, `1`},
	{`"op": "in", "value": ["a", "b", "c", "d", "e", "f", 2, 1]`, `"a" | "d" | "f" | 1.0 | 2`, `"g" | "1" | "" | 3`, `true | [1] | 1.00000000000000000001`},
	{`"op": "in", "value": [9007199254740993, 9007199254740992]`, `9007199254740993 | 9007199254740992`, `1`, `9007199254740992.5`},
	{`"op": "not_in", "value": ["A"], "ignore_case": true`, `"b"`, `"a" | null`, `1`},
	{`"op": "lt", "value": 0.1`, `0.09 | -1e308 | 0`, `0.1 | 0.10000000000000000001 | 1`, `0.09999999999999999999 | -1e309 | "0"`},
	{`"op": "lte", "value": -1.5`, `-1.5 | -15e-1 | -2`, `-1.49 | 0`, `-1.49999999999999999999`},
	{`"op": "gt", "value": 9007199254740992`, `9007199254740994`, `9007199254740992`, `9007199254740993`},
	// Go reads this 1e-90000 as 1e5, since it clips the exponent.
	{`"op": "gte", "value": 1000`, `1000`, `999.9`, `1` + strings.Repeat("0", 10_005) + `e-100005`},
	{`"op": "regex", "value": "b+$"`, `"abb"`, `"abc" | "B" | "b\n"`, `1 | ["b"]`},
	{`"op": "regex", "value": "^x|task", "ignore_case": true`, `"X" | "a TAſ\u212a"`, `"ax tas"`, ``},
	{`"op": "contains", "value": "ok"`, `"joke" | ["no", "ok"] | [1, "ok"]`, `"OK" | [] | ["joke"] | [null]`, `1 | {"ok": 1} | [["ok"]] | [1]`},
	{`"op": "contains", "value": "ok", "ignore_case": true`, `"JOKE" | ["OK"]`, `["JOKE"]`, ``},
	{`"op": "contains", "value": 5`, `[5.0]`, `[6]`, `"5" | ["5"] | 5`},
	{`"op": "exists", "value": true`, `0 | false | "" | [] | {}`, `null`, ``},
	{`"op": "exists", "value": false`, `null`, `0`, ``},
	{`"op": "starts_with", "value": "ab"`, `"abc"`, `"a" | "cab" | "AB"`, `["ab"]`},
	{`"op": "ends_with", "value": "@X.com", "ignore_case": true`, `"a@x.COM"`, `"a@x.com "`, `1`},
	{`"op": "eq", "value": 1, "optional": true`, `1 | null`, `2`, `"1"`},
	{`"op": "eq", "value": 1, "not": true`, `2 | null`, `1`, `"1"`},
	{`"op": "eq", "value": 1, "not": true, "optional": true`, `2`, `1 | null`, `"1"`},
	{`"op": "schema", "value": {"type": "object", "properties": {"n": {"maximum": 3}}}`, `{"n": 3} | {"m": 1e400}`, `{"n": 4} | 1 | null`, `{"N": 4} | {"m": 1e401}`},
	{`"op": "schema", "value": {"items": {"exclusiveMaximum": 100}}`, `[99.90, 1e1]`, `[1e2]`, `[99.99999999999999999999]`},
	{
		`"op": "path_within", "value": "/data/pub/"`,
		`"/data/pub" | "//data/./pub//a/" | "/../data/pub/a" | "/data/x/../pub/..a" | "\/data\/pub"`,
		`"/" | "/data/public" | "/data/pub/.." | "/data/pub/a/../../b"`,
		`"" | "data/pub" | "~/x" | " /data/pub" | "/data/pub/a\u0000" | "/data/pub/a\\b" | "C:/data/pub" | 1`,
	},
	{`"op": "path_within", "value": "/"`, `"/" | "/a"`, ``, `"a"`},
	{`"op": "path_within", "value": "/Data", "ignore_case": true`, `"/dATA/a"`, `"/other"`, ``},
	{
		`"op": "path_within", "value": "C:\\Data\\Pub"`,
		`"c:/data/pub" | "C:\\DATA/pub\\a" | "C:\\..\\Data\\Pub"`,
		`"D:\\Data\\Pub" | "C:\\Data\\Pub\\..\\x" | "C:\\Data\\Pub2"`,
		`"C:Data\\Pub" | "\\Data\\Pub" | "/Data/Pub" | "/x" | "\\\\?\\C:\\Data\\Pub" | "C:\\Data\\Pub.\\a" | "C:\\Data\\Pub\\.. \\a" | "C:\\Data\\Pub::$INDEX_ALLOCATION"`,
	},
	{`"op": "path_within", "value": ["/etc", "C:/Windows"]`, `"/etc/a" | "C:\\windows"`, `"/usr" | "D:/usr"`, `"/windows/a" | "/windows./a" | "//host/c$"`},
	{
		`"op": "path_glob", "value": ["src/**/*.go", "/etc/*"]`,
		`"src/a.go" | "src/a/b/.go" | "./x/../src/a.go/" | "/etc/a"`,
		`"" | "a/src/a.go" | "src/a.go/b" | "/etc" | "/etc/a/b"`,
		`"../src/a.go" | "/../src/a.go" | "a/../../b" | "src\\a.go" | "src/a.go\u0000" | 1`,
	},
	{`"op": "path_glob", "value": "a/**"`, `"a" | "a/b/c"`, `"ab"`, ``},
	{`"op": "path_glob", "value": "[id]/?"`, `"[id]/?"`, `"i/x"`, ``},
	{
		`"op": "host_in", "value": ["Example.com.", "*.example.org", "192.0.2.1", "2001:DB8:0::1"]`,
		`"HTTP://example.COM" | "https://example.com.:65535?a@b" | "https://example.com:#@b" | "https://a.b.example.org/é" | "http://192.0.2.1:80" | "http://[2001:db8::1]:80/" | "http://[::ffff:192.0.2.1]"`,
		`"https://example.org" | "https://a.example.com" | "https://badexample.org" | "https://other.test/example.com" | "https://other.test#.example.org" | "http://192.0.2.2" | "http://a.0xg"`,
		`"example.com" | "//example.com" | "ftp://example.com" | "httpſ://example.com" | "https:example.com" | "https:///example.com" | "https://" | ` +
			`"https://u@example.com" | "https://example.com:80@other.test" | "https://other.test\\.example.org" | "https://example.com/\\" | " https://example.com" | ` +
			`"https://example.com/a b" | "https://exa\tmple.com" | "https://exämple.com" | "https://\u212a.example.org" | "https://example%2ecom" | "https://.example.org" | ` +
			`"https://example.com.." | "https://example.com:x" | "https://example.com:65536" | "https://example.com:1:2" | "https://other.test;.example.org" | ` +
			`"http://3221225985" | "http://0xc0.0.2.1" | "http://192.0.2.01" | "http://192.0.513" | "http://a.0X1" | "http://[2001:db8:0::1]" | "http://[192.0.2.1]" | "http://[fe80::1%25a]" | "http://2001:db8::1" | 1`,
	},
	{`"op": "host_in", "value": "*.a"`, `"http://` + strings.Repeat("b", 251) + `.a"`, ``, `"http://` + strings.Repeat("b", 252) + `.a"`},
}

func TestOperators(t *testing.T) {
	for _, row := range operatorRows {
		for i, want := range []string{"T", "F", "?"} {
			for value := range strings.SplitSeq(row[i+1], " | ") {
				if value == "" {
					continue
				}
				for _, field := range []string{"require", "deny_if"} {
					got := outcomeIn(t, field, `"path": "args.x", `+row[0], callOf("t", `{"x": `+value+`}`), policy.Facts{})
					assert.Equal(t, want, got, "%s in %s on %.100s", row[0], field, value)
				}
			}
		}
	}
}

func TestPathForms(t *testing.T) {
	for _, row := range [][3]string{ // path, arguments, outcomes of "eq 1" in require and in deny_if
		{`args.a.b`, `{"a": {"b": 1}}`, "TT"},
		{`args.a.b`, `{"a.b": 1, "a": null}`, "FF"},
		{`args.a.b`, `{"a": [{"b": 1}]}`, "??"},
		{`args.a.b.c`, `{"a": "b"}`, "??"},
		{`args[\"a.b\"][\"\"]`, `{"a.b": {"": 1}}`, "TT"},
		{`args.a[1]`, `{"a": [[2], 1]}`, "TT"},
		{`args.a[2]`, `{"a": [1, 1]}`, "FF"},
		{`args.a[0]`, `{"a": {"0": 1}}`, "??"},
		{`args.a.0`, `{"a": [1]}`, "??"},
		{`args.a[0].b`, `{"a": [{"b": 1}, {"B": 2}]}`, "TT"},
		{`args.a[1].b`, `{"a": [{"b": 1}, {"B": 2}]}`, "??"},
		{`args.a[*]`, `{"a": [1, 1]}`, "TT"},
		{`args.a[*]`, `{"a": [2, 1]}`, "FT"},
		{`args.a[*]`, `{"a": []}`, "FF"},
		{`args.a[*]`, `{"a": [1, null]}`, "FT"},
		{`args.a[*]`, `{"a": ["1", 1]}`, "?T"},
		{`args.a[*]`, `{"a": ["1", 2]}`, "F?"},
		{`args.a[*]`, `{"a": 1}`, "??"},
		{`args.a[*].b[*]`, `{"a": [{"b": [1]}, {"b": []}]}`, "FT"},
		{`args.a[*][*]`, `{"a": [[1], [1, 1]]}`, "TT"},
		{`args`, `{}`, "??"},
	} {
		condition, call := `"op": "eq", "value": 1, "path": "`+row[0]+`"`, callOf("t", row[1])
		got := outcomeIn(t, "require", condition, call, policy.Facts{}) + outcomeIn(t, "deny_if", condition, call, policy.Facts{})
		assert.Equal(t, row[2], got, "%s on %s", row[0], row[1])
	}
	notOne := `"path": "args.a[*]", "op": "eq", "value": 1, "not": true`
	assert.Equal(t, "F", outcomeIn(t, "require", notOne, callOf("t", `{"a": [2, 1]}`), policy.Facts{}))
	assert.Equal(t, "T", outcomeIn(t, "deny_if", notOne, callOf("t", `{"a": [2, 1]}`), policy.Facts{}))
}

func TestConditionsOnTheCaller(t *testing.T) {
	type role string
	loop := map[string]any{}
	loop["self"] = loop
	known := policy.Caller{Grant: "ci", Scopes: []string{"read", "write:all"}, Claims: map[string]any{
		"scope": "read write:all", "int": 7, "uint": uint64(math.MaxUint64), "float": 7.0, "number": json.Number("7"), "role": role("ops"),
		"list": []string{"a", "b"}, "mixed": []any{"a", 7.0}, "ints": []int{7}, "none": []string(nil), "empty": []any{}, "nil": (*int)(nil),
		"map": map[string]string{"k": "v"}, "raw": json.RawMessage(`{"k": "v"}`), "https://x.test/org": map[string]any{"id": "o1", "n": true},
		"struct": struct {
			Key string `json:"k"`
		}{"v"},
		"chan": make(chan int), "nan": math.NaN(), "rounded": float64(1 << 53), "bytes": "a\xff", "loop": loop,
		"home": "/home/a", "homes": []string{"/x", "/home/a"}, "blank": "",
	}}
	const arguments = `{"s": "a", "S2": "A", "n": 7, "path": "/home/a/f", "blank": "", "paths": ["/x/1", "/y"]}`
	for condition, want := range map[string]string{ // for the known caller, then for the anonymous one
		`"tool", "op": "eq", "value": "t"`:                                                            "TT",
		`"caller.grant", "op": "exists", "value": true`:                                               "TF",
		`"caller.grant", "op": "neq", "value": "ci"`:                                                  "FT",
		`"caller.scopes", "op": "exists", "value": true`:                                              "TF",
		`"caller.scopes", "op": "contains", "value": "write"`:                                         "FF",
		`"caller.scopes[*]", "op": "regex", "value": "^(read|write)"`:                                 "TF",
		`"caller.claims.scope", "op": "contains", "value": "write:all"`:                               "TF",
		`"caller.claims.scope", "op": "contains", "value": "write"`:                                   "FF",
		`"caller.claims.int", "op": "eq", "value": 7`:                                                 "TF",
		`"caller.claims.float", "op": "eq", "value": 7`:                                               "TF",
		`"caller.claims.number", "op": "eq", "value": 7`:                                              "TF",
		`"caller.claims.uint", "op": "eq", "value": 18446744073709551615`:                             "TF",
		`"caller.claims.role", "op": "neq", "value": "dev"`:                                           "T?",
		`"caller.claims.role", "op": "neq", "value": "dev", "optional": true`:                         "T?",
		`"caller.claims.empty[*]", "op": "not_in", "value": ["x"]`:                                    "??",
		`"caller.claims.ints", "op": "contains", "value": 7`:                                          "TF",
		`"caller.claims.list[1]", "op": "eq", "value": "b"`:                                           "TF",
		`"caller.claims.none", "op": "exists", "value": false`:                                        "TT",
		`"caller.claims.nil", "op": "exists", "value": false`:                                         "TT",
		`"caller.claims.map.k", "op": "eq", "value": "v"`:                                             "TF",
		`"caller.claims.raw.k", "op": "eq", "value": "v"`:                                             "TF",
		`"caller.claims.struct.k", "op": "eq", "value": "v"`:                                          "TF",
		`"caller.claims[\"https://x.test/org\"].id", "op": "eq", "value": "o1"`:                       "TF",
		`"caller.claims[\"https://x.test/org\"]", "op": "schema", "value": {"required": ["id", "n"]}`: "TF",
		`"caller.claims.role.k", "op": "exists", "value": true`:                                       "?F",
		`"caller.claims.chan", "op": "exists", "value": true`:                                         "?F",
		`"caller.claims.nan", "op": "gt", "value": 0`:                                                 "?F",
		`"caller.claims.rounded", "op": "gt", "value": 0`:                                             "?F",
		`"caller.claims.bytes", "op": "starts_with", "value": "a"`:                                    "?F",
		`"caller.claims.loop", "op": "exists", "value": true`:                                         "?F",
		`"args.n", "op": "eq", "value_from": "caller.claims.int"`:                                     "T?",
		`"args.n", "op": "eq", "value_from": "caller.claims.role"`:                                    "??",
		`"args.s", "op": "neq", "value_from": "caller.grant"`:                                         "T?",
		`"args.blank", "op": "eq", "value_from": "caller.grant"`:                                      "F?",
		`"args.gone", "op": "eq", "value_from": "caller.grant", "optional": true`:                     "T?",
		`"args.S2", "op": "in", "value_from": "caller.claims.list"`:                                   "F?",
		`"args.S2", "op": "in", "value_from": "caller.claims.list", "ignore_case": true`:              "T?",
		`"args.n", "op": "in", "value_from": "caller.claims.mixed"`:                                   "T?",
		`"args.n", "op": "not_in", "value_from": "caller.claims.list"`:                                "??",
		`"args.s", "op": "not_in", "value_from": "caller.claims.empty"`:                               "??",
		`"args.s", "op": "in", "value_from": "caller.claims.role"`:                                    "??",
		`"args.s", "op": "not_in", "value_from": "caller.scopes"`:                                     "T?",
		`"caller.claims.list[0]", "op": "in", "value_from": "caller.claims.mixed"`:                    "T?",
		`"args.path", "op": "path_within", "value_from": "caller.claims.home"`:                        "T?",
		`"args.path", "op": "path_within", "value_from": "caller.claims.homes"`:                       "T?",
		`"args.paths[*]", "op": "path_within", "value_from": "caller.claims.homes"`:                   "F?",
		`"args.path", "op": "path_within", "value_from": "caller.claims.blank"`:                       "??",
		`"args.path", "op": "path_within", "value_from": "caller.claims.int"`:                         "??",
	} {
		got := ""
		for _, caller := range []policy.Caller{known, {}} {
			got += outcomeIn(t, "require", `"path": `+condition, policy.Call{Tool: "t", Arguments: []byte(arguments), Caller: caller}, policy.Facts{})
		}
		assert.Equal(t, want, got, condition)
	}
}

func TestReasonsNameThePathAndNeverTheValue(t *testing.T) {
	p := ruleForT(t, `"require": [{"conditions": [{"path": "args.n", "op": "lte", "value": 5}]}],
		"deny_if": [{"conditions": [{"path": "args.s", "op": "regex", "value": "^S"}, {"path": "args.ok", "op": "exists", "value": false}]}]`)
	for arguments, want := range map[string]string{
		`{"n": 777}`:                 "The call is allowed only when args.n is at most 5.",
		`{"n": "SECRET"}`:            "The call cannot be checked: args.n must be a number, not a string.",
		`{"n": 1, "s": "SECRET"}`:    `The call is refused when args.s is a match for "^S" and args.ok is left out.`,
		`{"n": SECRET}`:              "The arguments cannot be accepted: they are not well-formed JSON in UTF-8.",
		`{"SECRET": 1, "SECRET": 1}`: "The arguments cannot be accepted: an object has the same key twice.",
		`{"N": 1}`:                   `The arguments cannot be accepted: a key differs from "n" only by letter case.`,
	} {
		assert.Equal(t, want, p.Evaluate(callOf("t", arguments), policy.Facts{}).Reason)
	}
}
