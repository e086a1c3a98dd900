package policy_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/policy/yamlpolicy"
)

// A move is two policies in YAML's short form, with the verdict there and back.
type move struct{ before, after, verdicts string }

func shortPolicy(t testing.TB, members string) *policy.Policy {
	t.Helper()
	if !strings.HasPrefix(members, "default:") {
		members = "default: deny, " + members
	}
	p, err := yamlpolicy.Parse([]byte("{version: 1, " + members + "}"))
	require.NoError(t, err)
	return p
}

// assertMoves puts each side of a move in place of the % in frame.
func assertMoves(t *testing.T, frame string, moves []move, opts ...policy.CompareOption) {
	t.Helper()
	for _, m := range moves {
		before, after := shortPolicy(t, strings.Replace(frame, "%", m.before, 1)), shortPolicy(t, strings.Replace(frame, "%", m.after, 1))
		there, back := policy.Compare(before, after, opts...), policy.Compare(after, before, opts...)
		report, _ := json.Marshal([]policy.Comparison{there, back})
		assert.Equal(t, m.verdicts, fmt.Sprint(there.Verdict, " ", back.Verdict), "%s\n%s\n%s", m.before, m.after, report)
	}
}

const (
	loosens  = "looser stricter"
	keeps    = "same same"
	bothWays = "looser looser"
)

func TestCompareNames(t *testing.T) {
	assertMoves(t, "%", []move{
		{"default: deny", "default: allow", loosens},
		{"tools: {a: {}}", "tools: {a: {}, b: {}}", loosens},
		{"tools: {a: {}, b: {}}", "description: reordered, tools: {b: {}, a: {action: allow}}", keeps},
		{"tools: {a: {action: deny}}", "tools: {a: {action: require_approval}}", loosens},
		{"tools: {a: {action: require_approval}}", "tools: {a: {}}", loosens},
		{"tools: {a: {action: deny}}", "tools: {}", keeps},
		{"tools: {get_user: {}}", "tools: {get_*: {}}", loosens},
		{"tools: {get_*_x: {}}", "tools: {get_*: {}}", loosens},
		{"tools: {get_*: {}}", "tools: {'*_get': {}}", bothWays},
		{"tools: {get_*: {}, '*_secret': {action: deny}}", "tools: {get_*: {}}", loosens},
		{"tools: {a*a: {}, ab*: {action: deny}}", "tools: {a*a: {}, ab*a: {action: deny}}", keeps},
		// A rule that allows still refuses its name in another case.
		{"default: allow, tools: {a: {}}", "default: allow", loosens},
		{"default: allow, tools: {'1': {}}", "default: allow", keeps},
		// Both refuse, but only one keeps the description from the agent.
		{"hide: [a]", "tools: {a: {action: deny}}", loosens},
		{"hide: [a]", "tools: {a: {action: hide}}", keeps},
		{"list: callable, tools: {a: {}}", "tools: {a: {}}", loosens},
		{"categories: {read: {}}", "categories: {read: {}, write: {}}", loosens},
		{"default: allow, categories: {destructive: {action: deny}}", "default: allow, categories: {destructive: {action: deny}}, tools: {'1': {}}", loosens},
		{"default: allow, restrictions: [{categories: [write], action: deny}]", "default: allow, restrictions: [{categories: [write], action: deny}], tools: {'1': {}}", keeps},
		{"default: allow, restrictions: [{tools: [a*], action: deny}]", "default: allow, restrictions: [{tools: [a*], except: [ab*], action: deny}]", loosens},
		{"tools: {a: {action: require_approval}, b: {action: require_approval}}", "tools: {a: {}, b: {}}, all_tools: {action: require_approval}", keeps},
		{"tools: {a*: {require: [{conditions: [{path: tool, op: ends_with, value: z}]}]}}", "tools: {a*: {}}", loosens},
		{"resources: {default: allow}", "tools: {}", loosens},
		{"prompts: {default: deny}", "prompts: {default: deny, rules: {p: {}}}", loosens},
		{"resources: {default: deny, rules: {'r://a/b/*': {}}}", "resources: {default: deny, rules: {'r://a/*': {}}}", loosens},
		{"resources: {default: allow, hide: ['r://a/*']}", "resources: {default: allow, hide: ['r://a/b/*']}", loosens},
		{"resources: {default: allow, rules: {'1/2': {}}}", "resources: {default: allow}", loosens},
	})
}

func TestCompareConditions(t *testing.T) {
	entries := func(field string, conditions ...string) string {
		return field + ": [{conditions: [{path: " + strings.Join(conditions, "}]}, {conditions: [{path: ") + "}]}]"
	}
	needs := func(conditions ...string) string { return entries("require", conditions...) }
	denies := func(conditions ...string) string { return entries("deny_if", conditions...) }
	asks := func(conditions ...string) string { return entries("approval_if", conditions...) }
	assertMoves(t, "facts: [order], history: {h: {window: day}, g: {window: day}}, tools: {t: {%}}", []move{
		{needs("args.n, op: lte, value: 500"), needs("args.n, op: lte, value: 5000"), loosens},
		{needs("args.n, op: lt, value: 5"), needs("args.n, op: lte, value: 5"), loosens},
		{needs("args.n, op: lte, value: 500"), needs("args.n, op: gt, value: 5e2, not: true"), loosens}, // by leaving it out
		{needs("args.n, op: lte, value: 500"), needs("args.n, op: gt, value: 5e2, not: true, optional: true"), keeps},
		{needs("args.n, op: lte, value: 500"), denies("args.n, op: gt, value: 500"), loosens},
		{needs("args.n, op: lte, value: 500"), denies("args.n, op: gt, value: 500, optional: true"), keeps},
		{needs("args.n, op: lte, value: 9007199254740992"), needs("args.n, op: lte, value: 9007199254740993"), loosens},
		{asks("args.n, op: gt, value: 100"), asks("args.n, op: gt, value: 1000"), bothWays}, // a hair over 1000 is refused, where it was held
		{denies("args.n, op: gt, value: 100"), asks("args.n, op: gt, value: 100"), loosens},
		{needs("args.s, op: in, value: [a]"), needs("args.s, op: in, value: [a, b]"), loosens},
		{denies("args.s, op: in, value: [a, b]"), denies("args.s, op: eq, value: b", "args.s, op: eq, value: a"), keeps},
		{denies("args.s, op: eq, value: a, ignore_case: true"), denies("args.s, op: eq, value: a"), loosens},
		{denies("args.s, op: starts_with, value: a"), denies("args.s, op: eq, value: ab"), loosens},
		{needs("args.s, op: ends_with, value: '@a.example'"), needs("args.s, op: ends_with, value: .example"), loosens},
		{denies("args.s, op: contains, value: a"), denies("args.s, op: contains, value: ab"), bothWays}, // ["ab"] has no "a"
		{needs("'args.to[*]', op: in, value: [a]"), needs("'args.to[*]', op: in, value: [a, b]"), loosens},
		{needs("'args.to[*]', op: eq, value: a"), denies("'args.to[*]', op: neq, value: a, optional: true"), keeps},
		{denies("args..owner, op: in, value: [a, b]"), denies("args..owner, op: eq, value: a"), loosens},
		{needs("args.p, op: path_within, value: /srv/a"), needs("args.p, op: path_within, value: /srv"), loosens},
		{denies("args.p, op: path_glob, value: ['**/.env', '**/*.pem']"), denies("args.p, op: path_glob, value: '**/.env'"), loosens},
		{needs("args.u, op: host_in, value: a.b.example"), needs("args.u, op: host_in, value: '*.b.example'"), loosens},
		{denies("args.u, op: host_in, value: 10.0.0.0/8"), denies("args.u, op: host_in, value: 10.1.0.0/16"), loosens},
		{needs("args, find: links, op: host_in, value: a.example"), needs("args, find: links, op: host_in, value: [a.example, b.example]"), loosens},
		{denies("args, op: detects, value: [secret, card]"), denies("args, op: detects, value: [card]"), loosens},
		{needs("args.s, op: regex, value: '^a$'"), needs("args.s, op: regex, value: '^[a]$'"), "unknown unknown"},
		{needs("args.s, op: regex, value: '^a$'"), needs("args.s, op: regex, value: '^(a|bc)$'"), "looser unknown"},
		{needs("args.s, op: regex, value: '^a+$'", "args.n, op: lt, value: 1"), needs("args.n, op: lt, value: 2", "args.s, op: regex, value: '^a+$'"), loosens},
		{needs("caller.scopes, op: contains, value: admin"), "", loosens},
		{needs("caller.claims.org, op: eq, value: a"), needs("caller.claims.org, op: eq, value: b"), bothWays},
		{needs("caller.grant, op: exists, value: true"), needs("caller.grant, op: neq, value: ''"), keeps},
		{needs("facts.order.owner, op: eq, value_from: caller.grant"), needs("facts.order.owner, op: eq, value_from: caller.grant, optional: true"), loosens},
		{needs("time.hour, op: lt, value: 17"), needs("time.hour, op: lte, value: 16"), keeps},
		{needs("time.weekday, op: lte, value: 5"), needs("time.weekday, op: lte, value: 6"), loosens},
		{denies("history.h, op: gt, value: 0"), denies("history.h, op: gte, value: 1"), keeps},
		{denies("history.h, op: gt, value: 0"), denies("history.h, op: gt, value: 3"), loosens},
		{needs("args.s, op: seen_in, value: h"), needs("args.s, op: seen_in, value: [g, h]"), loosens},
		// An entry that refuses nothing still has {"N": 1} refused.
		{needs("args.n, op: exists, value: true, optional: true"), "", loosens},
		{"result: {max_bytes: 100}", "result: {max_bytes: 1000}", loosens},
		{"result: {" + entries("withhold_if", "'result.data.rows[*].n', op: gt, value: 1") + "}", "result: {" + entries("withhold_if", "'result.data.rows[*].n', op: gt, value: 2") + "}", loosens},
		{"action: require_approval, result: {" + entries("withhold_if", "result.text, op: contains, value: a") + "}", "action: require_approval", loosens},
		{"result: {redact: [{detect: [card, email]}]}", "result: {redact: [{detect: [card]}]}", loosens},
		{"result: {redact: [{detect: [card, email]}]}", "result: {redact: [{detect: [email]}, {detect: [card]}]}", keeps},
		{"result: {redact: [{regex: a+}]}", "result: {redact: [{regex: aa*}]}", "unknown unknown"},
		{"forwards: {tool: args.name}", "", loosens},
		{"pin: 'sha256:" + strings.Repeat("0", 64) + "'", "", loosens},
		{"pin: 'sha256:" + strings.Repeat("0", 64) + "'", "pin: 'sha256:" + strings.Repeat("1", 64) + "'", "unknown unknown"},
		{"validate_args: true", "", loosens},
		{"validate_args: true, " + denies("args.n, op: gt, value: 1"), denies("args.n, op: gt, value: 1"), loosens},
		{"validate_args: true, " + needs("args.mode, op: eq, value: safe"), needs("args.mode, op: eq, value: safe"), "looser unknown"},
	})
}

func TestCompareLimits(t *testing.T) {
	const afresh = "looser unknown"
	assertMoves(t, "tools: {t: {limits: [{counter: c, %}]}}", []move{
		{"max: 5, window: hour", "max: 5000, window: hour", loosens},
		{"max: 5, window: hour", "max: 5.0, window: 60m, on_deny: no more", keeps},
		{"max: 5, window: hour, increment: 2", "max: 5, window: hour", loosens},
		{"max: 5, window: hour", "max: 5, window: hour, refund: on_error", loosens},
		{"max: 5, window: hour", "max: 5, window: hour, when: [{path: caller.grant, op: eq, value: a}]", loosens},
		{"max: 5, window: day", "max: 5, window: hour", afresh},
		{"max: 5, window: hour", "max: 5, window: hour, scope: session", afresh},
		{"max: 5, window: hour", "max: 5, window: hour, per: caller.grant", afresh},
		{"max: 5, window: hour", "max: 5, window: hour, max_from: caller.claims.quota", bothWays},
		{"max: 5, window: hour, increment_from: result.bytes", "max: 6, window: hour, increment_from: result.bytes", loosens},
	})
	const limit = "{limits: [{counter: c, max: 5, window: day}]}"
	assertMoves(t, "tools: {%}", []move{
		{"a: " + limit + ", b: " + limit, "a: " + limit + ", b: {limits: [{counter: d, max: 5, window: day}]}", "unknown unknown"},
		{"a: " + limit + ", b: " + limit, "a: " + limit + ", b: {}", loosens},
		{"a: {rate_limit: {max: 5, window: day}}", "a: {rate_limit: {max: 6, window: day}}", loosens},
		{"a: {throttle: {per_second: 1, burst: 5}}", "a: {throttle: {per_second: 2, burst: 5}}", loosens},
	})
}

func TestCompareHistory(t *testing.T) {
	const (
		forbids = "send: {deny_if: [{conditions: [{path: history.h, op: gt, value: 0}]}]}"
		permits = "send: {require: [{conditions: [{path: args.to, op: seen_in, value: h}]}]}"
		keepsTo = "remembers: [{history: h, value: args.to}]"
	)
	assertMoves(t, "history: {h: {window: day}}, tools: {%}", []move{
		{forbids + ", read: {records: [h]}", forbids + ", read: {}", loosens},
		{forbids + ", read: {records: [h]}", forbids + ", read: {remembers: [{history: h}]}", keeps},
		{forbids + ", read: {records: [h]}", forbids + ", read: {remembers: [{history: h, when: [{path: caller.grant, op: eq, value: a}]}]}", loosens},
		{permits + ", read: {}", permits + ", read: {" + keepsTo + "}", bothWays}, // the key "TO" is refused only with it
		{permits + ", read: {" + keepsTo + "}", "send: {}, read: {}", loosens},
		{"read: {records: [h]}", "read: {}", keeps},
	})
	assertMoves(t, "history: {h: {%}}, tools: {"+forbids+", read: {records: [h]}}", []move{
		{"window: day", "window: hour", "looser unknown"},
		{"window: day", "window: day, on: success", loosens},
		{"window: day", "window: day, scope: session", "unknown unknown"},
	})
	assertMoves(t, "history: {h: {%}}, tools: {"+permits+", read: {"+keepsTo+"}}", []move{
		{"window: hour", "window: day", loosens},
		{"window: day", "window: day, ignore_case: true", loosens},
		{"window: day", "window: day, always: '.*@a[.]example'", loosens},
	})
	assertMoves(t, "history: {h: {window: day, scope: caller}}, tools: {read: {%}}", []move{{"records: [h]", "", "unknown stricter"}})
	assertMoves(t, "%, tools: {t: {require: [{conditions: [{path: time.hour, op: lt, value: 17}]}]}}", []move{{"timezone: UTC", "timezone: Asia/Tokyo", "unknown unknown"}})
}

func TestCompareTakesTheToolsAsTheyAre(t *testing.T) {
	tool := func(name, schema string, category policy.Category) policy.LintTool {
		definition, err := policy.ParseDefinition([]byte(`{"name":"` + name + `","inputSchema":` + schema + `}`))
		require.NoError(t, err)
		return policy.LintTool{Definition: definition, Category: category}
	}
	plain := tool("1", `{"type":"object","properties":{"id":{"type":"integer"},"mode":{}},"required":["id"]}`, policy.Read)
	withDefault := tool("2", `{"type":"object","properties":{"mode":{"default":"safe"},"id":{"type":"integer"}}}`, policy.Write)
	const needsSafe = "require: [{conditions: [{path: args.mode, op: eq, value: safe}]}]"
	assertMoves(t, "%", []move{
		{"categories: {read: {}}", "categories: {read: {}}, tools: {'1': {}}", keeps},
		{"categories: {read: {}}", "categories: {read: {}}, tools: {'2': {}}", loosens},
		{"tools: {'1': {}}", "categories: {read: {}}", loosens}, // for the tools that are yet to come
		{"tools: {'1': {validate_args: true, " + needsSafe + "}}", "tools: {'1': {" + needsSafe + "}}", loosens},
		{"tools: {'2': {validate_args: true, " + needsSafe + "}}", "tools: {'2': {" + needsSafe + "}}", bothWays},
		{"tools: {'1': {validate_args: true, " + needsSafe + "}}", "tools: {'1': {validate_args: true}}", loosens},
		{"tools: {'1': {pin: '" + plain.Definition.PinV2() + "'}}", "tools: {'1': {}}", loosens},
		{"tools: {'1': {pin: '" + withDefault.Definition.PinV2() + "'}}", "tools: {'1': {pin: '" + plain.Definition.PinV2() + "'}}", "looser unknown"},
	}, policy.CompareTools(plain, withDefault, policy.LintTool{}))
}

func TestCompareIsNotHeldUpByAToolsSchema(t *testing.T) {
	const depth = 50 // At each level, an example that had "a" twice would double.
	schema := strings.Repeat(`{"type":"object","required":["a","a"],"properties":{"a":`, depth) + "{}" + strings.Repeat("}}", depth)
	tool := policy.LintTool{Definition: definitionFrom(t, `{"name":"t","inputSchema":`+schema+`}`), Category: policy.Read}
	assertMoves(t, "tools: {%}", []move{{"", "t: {}", loosens}}, policy.CompareTools(tool))
}

func TestCompareNamesTheRuleThatItCannotSettle(t *testing.T) {
	rule := func(pattern string) *policy.Policy {
		return shortPolicy(t, "tools: {t: {require: [{conditions: [{path: args.s, op: regex, value: '"+pattern+"'}]}]}}")
	}
	changes := policy.Compare(rule("^a+$"), rule("^aa*$")).Changes
	require.Len(t, changes, 1)
	assert.Equal(t, "/tools/t/require/0", changes[0].Rule)
	assert.Nil(t, changes[0].Witness)
}

func TestCompareTakesNoPolicyForOneThatRefuses(t *testing.T) {
	open := shortPolicy(t, "tools: {t: {}}")
	assert.Equal(t, policy.Looser, policy.Compare(nil, open).Verdict)
	assert.Equal(t, policy.Stricter, policy.Compare(open, nil).Verdict)
	assert.Equal(t, policy.Comparison{Verdict: policy.Same, Changes: []policy.Change{}}, policy.Compare(nil, nil))
}

func TestCompareGivesUpRatherThanGuess(t *testing.T) {
	var patterns []string
	for letter := 'a'; letter <= 'w'; letter++ {
		patterns = append(patterns, fmt.Sprintf("'*%c*': {}", letter))
	}
	rules := "tools: {" + strings.Join(patterns, ", ") + "}"
	got := policy.Compare(shortPolicy(t, rules), shortPolicy(t, rules+", all_tools: {action: require_approval}"))
	assert.Equal(t, policy.Unknown, got.Verdict)
	assert.Contains(t, got.Changes[0].Text, "too many ways")
}

// A field that Compare does not know would be a change that it calls the same.
func TestCompareKnowsEveryField(t *testing.T) {
	for of, want := range map[reflect.Type]string{
		reflect.TypeFor[policy.Document]():    "Schema Version Description Default List Hide History Tools Categories Restrictions AllTools Resources Prompts Detectors Facts Timezone",
		reflect.TypeFor[policy.Section]():     "Default Hide Rules",
		reflect.TypeFor[policy.Rule]():        "Description Action Reason Pin ValidateArgs Require DenyIf ApprovalIf Limits RateLimit Throttle Forwards Records Remembers Result",
		reflect.TypeFor[policy.Restriction](): "Tools Categories Except Rule",
		reflect.TypeFor[policy.Entry]():       "Conditions Match OnDeny",
		reflect.TypeFor[policy.Condition]():   "Path Op Value ValueFrom IgnoreCase Not Optional Find",
		reflect.TypeFor[policy.Limit]():       "Counter Max MaxFrom Window Align Scope When Per Increment IncrementFrom Refund OnDeny",
		reflect.TypeFor[policy.RateLimit]():   "Max Window Scope OnDeny",
		reflect.TypeFor[policy.Throttle]():    "PerSecond Burst",
		reflect.TypeFor[policy.Forwards]():    "Tool Arguments Prefix",
		reflect.TypeFor[policy.History]():     "Window Scope On IgnoreCase Always",
		reflect.TypeFor[policy.Remember]():    "History When Value Find",
		reflect.TypeFor[policy.ResultRule]():  "MaxBytes WithholdIf Redact",
		reflect.TypeFor[policy.Redaction]():   "Detect Regex Path",
	} {
		var fields []string
		for field := range of.Fields() {
			fields = append(fields, field.Name)
		}
		assert.Equal(t, want, strings.Join(fields, " "), "teach Compare the new field of %v, and then list it here", of)
	}
}

func TestLintFindsWhatNoCallCanDo(t *testing.T) {
	const (
		small = "{conditions: [{path: args.n, op: lte, value: 500}]}"
		large = "{conditions: [{path: args.n, op: gt, value: 1000}]}"
		both  = "[{path: args.s, op: eq, value: a}, {path: args.s, op: eq, value: b}]"
	)
	for members, want := range map[string]string{
		"tools: {t: {require: [{conditions: " + both + "}]}}":                                              "unsatisfiable /tools/t/require/0",
		"tools: {t: {require: [" + small + ", " + large + "]}}":                                            "unsatisfiable /tools/t",
		"tools: {t: {require: [" + large + "]}}, all_tools: {require: [" + small + "]}":                    "unsatisfiable /tools/t",
		"tools: {t: {require: [{conditions: [{path: caller.scopes, op: eq, value: admin}]}]}}":             "unsatisfiable /tools/t/require/0",
		"tools: {t: {require: [{conditions: [{path: time.hour, op: gt, value: 23}]}]}}":                    "unsatisfiable /tools/t/require/0",
		"tools: {t: {deny_if: [{conditions: " + both + "}]}}":                                              "never-fires /tools/t/deny_if/0",
		"tools: {t: {require: [" + small + "], approval_if: [" + large + "]}}":                             "never-fires /tools/t/approval_if/0",
		"tools: {t: {limits: [{counter: c, max: 1, window: day, when: " + both + "}]}}":                    "never-fires /tools/t/limits/0/when",
		"tools: {t: {require: [{match: any, conditions: " + both + "}]}}":                                  "",
		"tools: {t: {deny_if: [{conditions: " + strings.ReplaceAll(both, "args.s", "'args.s[*]'") + "}]}}": "",
		"tools: {t: {deny_if: [" + large + "]}}, all_tools: {require: [" + small + "]}":                    "",
		"tools: {t: {deny_if: [{conditions: []}]}}":                                                        "",
	} {
		var got []string
		for _, warning := range shortPolicy(t, members).Lint() {
			if warning.Check == policy.CheckUnsatisfiable || warning.Check == policy.CheckNeverFires {
				got = append(got, fmt.Sprint(warning.Check, " ", warning.Pointer))
			}
		}
		assert.Equal(t, want, strings.Join(got, ", "), members)
	}
}

func BenchmarkCompare(b *testing.B) {
	thousand := func(changed int) *policy.Policy {
		var rules []string
		for i := range 1000 {
			most := 100 + i
			if i < changed {
				most *= 2
			}
			rules = append(rules, fmt.Sprintf(`tool_number_%d: {
				require: [{conditions: [{path: args.amount, op: lte, value: %d}, {path: args.region, op: in, value: [eu, us, r%d]}]}],
				deny_if: [{conditions: [{path: args.note, op: contains, value: word%d}]}],
				rate_limit: {max: %d, window: hour}}`, i, most, i, i, most))
		}
		return shortPolicy(b, "hide: ['*_admin'], categories: {read: {}}, tools: {get_*: {}, "+strings.Join(rules, ", ")+"}")
	}
	before := thousand(0)
	for _, changed := range []int{1, 1000} {
		after := thousand(changed)
		b.Run(fmt.Sprintf("%d of 1000 tools", changed), func(b *testing.B) {
			for b.Loop() {
				require.Len(b, policy.Compare(before, after).Changes, 2*changed)
			}
		})
	}
	b.Run("lint", func(b *testing.B) {
		for b.Loop() {
			before.Lint()
		}
	})
}
