package editor

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
)

// The script also tests the page's JSON, its diff and its edits.
func TestTheOfflinePageRefusesTheValuesThatTheEngineDoes(t *testing.T) {
	const condition = `{"require": [{"conditions": [%s]}]}`
	valueOf := func(op string) string {
		return fmt.Sprintf(condition, `{"path": "args.a", "op": "`+op+`", "value": %s}`)
	}
	var rules []string
	for form, values := range map[string]string{
		`{"rate_limit": {"window": "day", "max": %s}}`: `0 1 -1 0.5 0.0001 0.00001 1.50000 1e3 1e-5 900000000000 900000000001 1e999 "5" "" true`,
		`{"rate_limit": {"max": 1, "window": %s}}`: `"day" "DAY" "month" "15m" "1h30m" "1.5h" "30d" "366d" "367d" "0d" "1M" "15M" "1H" "2w" "999ms" "1000ms" ` +
			`60 "60" 0 0.5 1.5 -5 31622401 "" "days" "1d2h" "constructor" true`,
		`{"limits": [{"counter": "c", "max": 1, "align": "calendar", "window": %s}]}`: `"month" "week" "30d" 60`,
		fmt.Sprintf(condition, `{"path": %s, "op": "exists", "value": true}`): `"args" "args." "args.a.b" "args.a[0]" "args.a[*].b" "args..a" "args[\"a.b\"]" "args.a[" ` +
			`"args.a[-1]" "args.*" "args.é" "amount" "" "tool" "tool.a" "caller" "caller.grant" "caller.scopes[*]" "caller.claims" "caller.claims.a" "caller.name" ` +
			`"time.hour" "time.year" "result.text" "history.known" "history.other" "facts.known.a" "facts.other" ` +
			`"args[0]" "args.a[01]" "caller.scopes.a" "caller.scopes[0][0]" "caller.claims[*]" "history.known.a" "facts[0]" "facts..known"`,
		fmt.Sprintf(condition, `{"path": "args.a", "op": "in", "ignore_case": true, "not": true, "optional": true, "value": %s}`): `["a"] [1] [true] ["a",1]`,
		fmt.Sprintf(condition, `{"path": "args.a", "op": "contains", "ignore_case": true, "value": %s}`):                          `"a" 1`,
		`{"action": %s, "limits": [{"counter": "a b/é", "max": 1, "window": "day", "increment_from": "args.a[*]"}]}`:              `"deny" "hide" "require_approval"`,
		`{"limits": [{"counter": %s, "max": 1, "window": "day"}]}`:                                                                `"` + strings.Repeat("x", 1024) + `_rate"`,
		`{"reason": %s}`:       `"" "a\n\u0000"`,
		valueOf("eq"):          `"a" "" 1 true 1e999`,
		valueOf("in"):          `["a"] [1,2] [] ["a",1]`,
		valueOf("lte"):         `1 -0.5 "1" true`,
		valueOf("exists"):      `false "no"`,
		valueOf("contains"):    `"a" "" 1`,
		valueOf("starts_with"): `"a" ""`,
		valueOf("regex"): `"^a+$" "" "(" "a)" "[a" "*a" "a**" "(?i)a" "(?P<n>a)" "(?i:a)" "(?=a)" "(?<!a)b" "(a)\\1" "\\d\\.\\pL\\p{Greek}" "\\Q(\\E" "[[:alpha:]]" ` +
			`"[]a]" "[z-a]" "a{2,1}" "a{1001}" "a{2}" "\\e" "a\\" "\\x41\\z" "[(?=]" "^*"`,
		valueOf("path_within"): `"/" "/srv/a" ["/a","/b"] "srv" "" "~/a" "C:\\a" "c:/a" "/a\\b" "/a/../b" "/a/" []`,
		valueOf("path_glob"):   `"**/*.md" "/a/*" "a" "" "a**" "a/../b" "./a" "a//b" "a/" "a\\b" "C:/a/**" "~/a"`,
		valueOf("host_in"): `"example.com" "*.example.com" "Example.COM." "localhost" "a_b.test" "*" "a.*.com" "" "https://a.com" "a.com:80" "a.com/x" "é.com" "a..com" ` +
			`"10.0.0.1" "10.0.0.0/8" "10.0.0.1/8" "10.0.0.0/33" "010.0.0.1" "1.2.3" "::1" "[::1]" "::1/128" "fc00::/7" "fc00::1/7"`,
	} {
		for value := range strings.FieldsSeq(values) {
			rules = append(rules, fmt.Sprintf(form, value))
		}
	}
	const head = `{"version": "1", "default": "deny", "facts": ["known"], "history": {"known": {"window": "day"}}, "all_tools": `
	policies := make([]string, len(rules))
	for i, rule := range rules {
		policies[i] = head + rule + "}"
	}
	input, err := json.Marshal(policies)
	require.NoError(t, err)
	folder, err := filepath.Abs("web")
	require.NoError(t, err)
	script := testenv.Node(t, "editor-logic.mjs", folder)
	script.Stdin, script.Stderr = bytes.NewReader(input), t.Output()
	out, err := script.Output()
	require.NoError(t, err)

	var refused []bool
	require.NoError(t, json.Unmarshal(out, &refused))
	require.Len(t, refused, len(rules))
	for i, rule := range rules {
		_, err := policy.Parse([]byte(policies[i]))
		assert.Equal(t, err != nil, refused[i], "%s: %v", rule, err)
	}
}
