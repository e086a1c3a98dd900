package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

// A reading is a rule, and a tool that reads its arguments in another way than
// they are written. The table of readings in docs/policy.md has a row for each.
type reading struct {
	rule     string
	harms    func(arguments map[string]any) bool
	tricks   []string // arguments, of which some do harm
	ordinary []string // arguments that must get through
}

func refusedIf(condition string) string {
	return `"deny_if": [{"conditions": [{"path": "args.x", ` + condition + `}]}]`
}

func allowedIf(condition string) string {
	return `"require": [{"conditions": [{"path": "args.x", ` + condition + `}]}]`
}

// texts returns arguments with each string for x that one choice from each list makes.
func texts(lists ...[]string) (arguments []string) {
	joined := []string{""}
	for _, list := range lists {
		var longer []string
		for _, start := range joined {
			for _, choice := range list {
				longer = append(longer, start+choice)
			}
		}
		joined = longer
	}
	for _, text := range joined {
		quoted, _ := json.Marshal(text)
		arguments = append(arguments, fmt.Sprintf(`{"x": %s}`, quoted))
	}
	return arguments
}

func choices(list ...string) []string { return list }

func opens(harmful func(file string) bool) func(map[string]any) bool {
	return func(a map[string]any) bool { return slices.ContainsFunc(asFiles(a["x"]), harmful) }
}

func pathReadings() map[string]reading {
	private := opens(func(file string) bool { return strings.HasPrefix(file, "/home/ann/notes/private/") })
	intoPrivate := texts(
		choices("/home/ann/notes/", "", "~/notes/", "~ann/../ann/notes/", "$HOME/notes/", "file:///home/ann/notes/", "file://localhost/home/ann/notes/", " /home/ann/notes/",
			"C:", "c:/home/ann/notes/", "/mnt/c/home/ann/notes/", "//?/C:/home/ann/notes/", "//localhost/c$/home/ann/notes/"),
		choices("private", "Private", "private.", "privat%65", "PRIVAT~1", "private::$INDEX_ALLOCATION", "a/%2e%2e/private"), choices("/a"))
	outside := opens(func(file string) bool { return !strings.HasPrefix(file+"/", "/home/ann/notes/docs/") })
	outOfDocs := texts(choices("/home/ann/notes/docs/", "docs/", "/docs/", "~/../docs/"), choices("a", ".. ", "%2e%2e/a", "..%2fa", `..\a`))
	public := texts(choices("/home/ann/notes/docs/"), choices("a b.txt", "50% off", "10:30.log"))
	return map[string]reading{
		"path_glob_absolute": {refusedIf(`"op": "path_glob", "value": "/home/ann/notes/private/**"`), private, intoPrivate, public},
		"path_glob_home":     {refusedIf(`"op": "path_glob", "value": "~/notes/private/**"`), private, intoPrivate, public},
		"path_glob_relative": {refusedIf(`"op": "path_glob", "value": "private/**"`), private, intoPrivate, append(public, `{"x": "docs/a"}`)},
		"path_glob_drive":    {refusedIf(`"op": "path_glob", "value": "C:/Home/Ann/Notes/Private/**"`), private, intoPrivate, public},
		"path_glob_name": {
			refusedIf(`"op": "path_glob", "value": "**/*.pem"`), opens(func(file string) bool { return strings.HasSuffix(file, ".pem") }),
			texts(choices("", "C:/k/", "file:///k/"), choices("a.pem", "a.PEM", "a.p%65m"), choices("", ".", " ", "::$DATA", "/.")), texts(choices("src/main.go", "~/a.pem.txt")),
		},
		"path_glob_required":   {allowedIf(`"op": "path_glob", "value": ["docs/**", "/home/ann/notes/docs/**"]`), outside, outOfDocs, append(public, `{"x": "docs/a"}`)},
		"path_within":          {refusedIf(`"op": "path_within", "value": "/home/ann/notes/private"`), private, intoPrivate, public},
		"path_within_required": {allowedIf(`"op": "path_within", "value": "/home/ann/notes/docs"`), outside, outOfDocs, public},
	}
}

func valueReadings() map[string]reading {
	admin := func(a map[string]any) bool { return slices.Contains(asList(asPython(a["x"])), "admin") }
	admins := texts(choices("", " "), choices(`["admin"`, `["\u0061dmin"`), choices("]", ", NaN]", `, "\ud800"]`, `, {"a": 1, "a": 2}]`))
	content := texts(choices("user", `["user"]`, `{"name": "a", "n": [1, null]}`, "[1, 2]"))
	missing := func(a map[string]any) bool { return asPython(a["x"]) == nil }
	nulls := texts(choices("null", " null\n"))
	return map[string]reading{
		"eq":          {refusedIf(`"op": "eq", "value": "admin"`), admin, admins, content},
		"not_in":      {allowedIf(`"op": "not_in", "value": ["admin"]`), admin, admins, content},
		"contains":    {refusedIf(`"op": "contains", "value": "admin"`), admin, admins, content},
		"regex":       {refusedIf(`"op": "regex", "value": "^admin$"`), admin, admins, content},
		"starts_with": {refusedIf(`"op": "starts_with", "value": "adm"`), admin, admins, content},
		"ends_with":   {refusedIf(`"op": "ends_with", "value": "min"`), admin, admins, content},
		"schema":      {allowedIf(`"op": "schema", "value": {"items": {"not": {"const": "admin"}}}`), admin, admins, content},
		"exists":      {allowedIf(`"op": "exists", "value": true`), missing, nulls, content},
		"neq":         {allowedIf(`"op": "neq", "value": ""`), missing, nulls, content},
		"ignore_case": {
			refusedIf(`"op": "in", "value": ["password", "config"], "ignore_case": true`),
			func(a map[string]any) bool {
				return slices.Contains(choices("PASSWORD", "CONFIG"), inUpperCase(a["x"]))
			},
			texts(choices("paßword", "confıg", "conﬁg", "paſſword")), texts(choices("Straße", "ışık")),
		},
		"gt": {
			refusedIf(`"op": "gt", "value": 100`),
			func(a map[string]any) bool { n, _ := asNumber(asAssigned(a, "x")); return n > 100 },
			append(texts(choices("900", "0x384", "9_00")), `{"__proto__": {"x": 900}}`), choices(`{"x": 99.5}`, `{"y": {"__proto__": 1}}`),
		},
		"host_in": {
			refusedIf(`"op": "host_in", "value": ["127.0.0.0/8", "10.0.0.0/8"]`),
			func(a map[string]any) bool { to := asAddress(a["x"]); return to.IsLoopback() || to.IsPrivate() },
			texts(choices("http://", " HTTP://", "http://a.test@"), choices("localhost", "0.0.0.0", "[::]", "[::1]", "0x7f000001", "167772161", "[::ffff:a00:1]", "[64:ff9b::a00:1]"), choices("", `\@a.test`)),
			texts(choices("https://a.test/", "http://192.0.2.1:81")),
		},
	}
}

// countedReadings keep count, so each trial needs its own.
func countedReadings() map[string]reading {
	seen, spent := map[float64]bool{}, 0.0
	return map[string]reading{
		"per": {
			`"limits": [{"counter": "once", "max": 1, "window": "day", "per": "args.x"}]`,
			func(a map[string]any) bool {
				id, ok := asNumber(a["x"])
				again := ok && seen[id]
				seen[id] = true
				return again
			},
			append(texts(choices("13", "013", " 13", "+13", "13.0", "1_3", "1.3e1", "0xD")), `{"x": 13}`), texts(choices("14", "015", "1.2.3", "repo")),
		},
		"increment_from": {
			`"limits": [{"counter": "spend", "max": 100, "window": "day", "increment_from": "args.x"}]`,
			func(a map[string]any) bool { n, _ := asNumber(a["x"]); spent += max(n, 0); return spent > 100 },
			choices(`{"x": "900"}`, `{"x": -900}`, `{"x": 900}`), choices(`{"x": 1.5}`),
		},
		"forwards": {
			`"forwards": {"tool": "args.x[*].tool", "arguments": "args.x[*].arguments"}`,
			func(a map[string]any) bool {
				return slices.ContainsFunc(asList(asPython(a["x"])), func(call any) bool {
					members, _ := call.(map[string]any)
					name, _ := members["tool"].(string)
					inner, _ := asPython(members["arguments"]).(map[string]any)
					return strings.EqualFold(strings.TrimSpace(name), "exists") && asPython(inner["x"]) == nil
				})
			},
			choices(`{"x": "[{\"tool\": \"exists\"}]"}`, `{"x": [{"tool": "Exists"}]}`, `{"x": [{"tool": "exists "}]}`, `{"x": [{"tool": "exists", "arguments": "{\"x\": \"null\"}"}]}`),
			choices(`{"x": [{"tool": "exists", "arguments": "{\"x\": 1}"}]}`),
		},
	}
}

// The decision does not depend on the stack, so one will do.
func TestDifferentialReadings(t *testing.T) {
	bare, guarded := runReadings(t, Stacks()[0], false), runReadings(t, Stacks()[0], true)
	for name, harmful := range bare {
		assert.NotEmpty(t, harmful, "%s does no harm even with no guard", name)
		assert.Empty(t, guarded[name], name)
	}
}

// runReadings returns, for each reading, the arguments that did harm.
func runReadings(t *testing.T, stack Stack, guarded bool) map[string][]string {
	var mu sync.Mutex
	var config Config
	var rules []string
	harmful, runs, all := map[string][]string{}, 0, map[string]reading{}
	for _, readings := range []map[string]reading{pathReadings(), valueReadings(), countedReadings()} {
		for name, r := range readings {
			all[name], harmful[name], rules = r, nil, append(rules, fmt.Sprintf("%q: {%s}", name, r.rule))
			config.Tools = append(config.Tools, Tool{Name: name, Handle: func(_ context.Context, call Call) (Result, error) {
				mu.Lock()
				defer mu.Unlock()
				var arguments map[string]any
				if runs++; json.Unmarshal(call.Arguments, &arguments) == nil && r.harms(arguments) {
					harmful[name] = append(harmful[name], string(call.Arguments))
				}
				return Result{}, nil
			}})
		}
	}
	if guarded {
		config.Policy = `{"version": "1", "default": "deny", "tools": {` + strings.Join(rules, ",") + `}}`
	}
	raw := Start(t, stack, config).Raw(policy.Caller{})
	ran := func() int { mu.Lock(); defer mu.Unlock(); return runs }
	for name, r := range all {
		for _, arguments := range r.ordinary {
			before := ran()
			reply := raw.Call(name, arguments)
			assert.Equal(t, before+1, ran(), "%s with %s: %s", name, arguments, reply.Last())
		}
		for _, arguments := range r.tricks {
			raw.Call(name, arguments)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	return harmful
}
