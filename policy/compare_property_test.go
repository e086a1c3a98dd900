package policy_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

var (
	comparePairs = flag.Int("compare.pairs", 2000, "how many pairs of policies to compare with brute force")
	compareSeed  = flag.Uint64("compare.seed", 1, "the seed of those pairs")
)

// A trial is a call with all that is around it. The values come from lists that
// were written for this test, and know nothing of how Compare picks its own.
type trial struct {
	call       policy.Call
	category   policy.Category
	definition *policy.Definition
	counts     map[string]int64
	remembered map[string][]string
	fact       any
	time       time.Time
	result     json.RawMessage
}

func (in *trial) String() string {
	return fmt.Sprintf("%s %s %+v (check only: %v), %s, %s, %v, %v, %v, %s, %s", in.call.Tool, in.call.Arguments, in.call.Caller, in.call.CheckOnly,
		in.category, in.definition.InputSchema(), in.counts, in.remembered, in.fact, in.time.Format(time.Kitchen), in.result)
}

// A treatment is all that a policy does with a trial.
type treatment struct {
	code, resultCode policy.Code
	listed           bool
	decision         policy.Decision
	delivered        string
}

func treat(p *policy.Policy, in *trial) (out treatment) {
	name := in.call.Tool
	facts := policy.Facts{
		History: map[string]int64{"h": in.counts["h"], "g": in.counts["g"]}, Time: in.time, Reserves: true,
		Host: map[policy.FactKey]any{{Name: "f"}: in.fact, {Name: "f", Inner: 1}: in.fact}, Seen: map[ratelimit.Key]map[ratelimit.Hash]ratelimit.Presence{},
		Categories: map[string]policy.Category{name: in.category}, Definitions: map[string]*policy.Definition{name: in.definition},
	}
	settle := func(decide func() policy.Decision) policy.Decision {
		for {
			d, again := decide(), false
			for _, tool := range d.MissingTools {
				again = again || facts.Categories[tool] == "" && tool != name
				facts.Categories[tool], facts.Definitions[tool] = policy.Read, in.definition
			}
			for _, set := range d.Values {
				kept, _ := p.ValueSet(set.Key.Name, "", in.call.Caller, in.remembered[set.Key.Name]...)
				for _, lookup := range set.Lookups {
					if facts.Seen[set.Key] == nil {
						facts.Seen[set.Key] = map[ratelimit.Hash]ratelimit.Presence{}
					}
					again = again || facts.Seen[set.Key][lookup.Value] == 0
					if facts.Seen[set.Key][lookup.Value] = ratelimit.Absent; slices.Contains(kept.Keep, lookup.Value) {
						facts.Seen[set.Key][lookup.Value] = ratelimit.Present
					}
				}
			}
			if !again {
				return d
			}
		}
	}
	out.decision = settle(func() policy.Decision { return p.Evaluate(in.call, facts) })
	out.code, out.listed = out.decision.Code, p.ListsKind(in.call.Kind, name, in.call.Caller, facts)
	if slices.ContainsFunc(out.decision.Charges, func(c policy.Charge) bool { return c.History == "" && c.Amount > c.Max }) {
		out.code = policy.RateLimited
	}
	if rank(out.code) > 0 && in.result != nil {
		out.resultCode = settle(func() policy.Decision {
			delivery := out.decision.JudgeResult(in.call, facts, policy.Response{Result: in.result})
			out.delivered = string(delivery.JSON)
			return delivery.Decision
		}).Code
	}
	return out
}

func rank(code policy.Code) int {
	return map[policy.Code]int{"": 2, policy.ApprovalRequired: 1}[code]
}

// exceeds says how a treatment is looser than another, or "" if it is not.
func (is *treatment) exceeds(was *treatment) string {
	switch {
	case rank(is.code) > rank(was.code):
		return fmt.Sprintf("the call was %q and is %q", was.code, is.code)
	case is.listed && !was.listed:
		return "it is listed"
	case rank(is.code) == 0:
		return ""
	case is.resultCode == "" && was.resultCode != "":
		return "the result is delivered"
	case strings.Contains(is.delivered, "a@b.example") && !strings.Contains(was.delivered, "a@b.example"):
		return "an address is delivered"
	}
	for _, old := range was.decision.Charges {
		covers := func(c policy.Charge) bool {
			return c.Key == old.Key && c.Max <= old.Max && c.Amount >= old.Amount && c.Amount-c.Refund >= old.Amount-old.Refund
		}
		if old.History == "" && !slices.ContainsFunc(is.decision.Charges, covers) {
			return fmt.Sprintf("less is charged to %+v", old.Key)
		}
	}
	for _, old := range was.decision.Throttles {
		if !slices.ContainsFunc(is.decision.Throttles, func(b policy.Bucket) bool { return b.Name == old.Name && b.Rate.Burst <= old.Rate.Burst }) {
			return "it is throttled less"
		}
	}
	return ""
}

// recorded returns the counts once the call has succeeded.
func (is *treatment) recorded(counts map[string]int64) map[string]int64 {
	counts = maps.Clone(counts)
	for _, charge := range is.decision.Charges {
		if charge.History != "" {
			counts[charge.History] += int64(charge.Amount / ratelimit.Unit)
		}
	}
	for _, charge := range is.decision.OnSuccess {
		counts[charge.Key.Name] += int64(charge.Amount / ratelimit.Unit)
	}
	return counts
}

var (
	trialTexts = []string{
		"a", "A", "b", "ab", "Ab", "AB", "ba", "abc", "a b", "b a", "", "z", "is", "IS", "ıs", "null", " null", `["a"]`, `["b","ab"]`, `["\u0061b"]`, `["A",1]`, `[5]`, `[]`, `[NaN]`,
		`{"x":"a"}`, `{"x":7}`, "/a", "/a/b", "/a/b/c", "/A/b", "/a/B", "/c", "/a/%2e%2e/c", "a/b", "https://a.example/", "https://b.a.example/", "http://localhost/",
		"https://127.0.0.1/", "https://10.1.2.3/", "https://c.example/", "see https://a.example/ and https://c.example/", "a@b.example", "get_a",
	}
	trialValues = slices.Concat(jsonStrings(trialTexts), strings.Fields(`0 1 2 -1 0.5 1.5 3 5 5.5 6 9 10 11 1e9 5.00000000000000000001 4.99999999999999999999
		1e999 true false null [] {} ["a"] ["b"] ["a","b"] ["ab","A"] ["a",1] [1] [5,11] [0,5] [null] [[]] ["/a/b","/c"] {"x":"a"} {"x":5} {"X":1} {"x":null}
		{"x":{"x":"b"}} [{"x":1},{"x":10}] [{"x":"a"},{}] [{"x":"a"},{"x":"b"}] {"__proto__":1}`))
	trialNames = strings.Fields(`a b A get_a get_b get_ Get_a GET_A get_all a_all x_ALL set_a other`)
	trialURIs  = strings.Fields(`r://a/1 r://a/b/1 r://A/1 r://a/B/1 r://%61/1 r://a/%62/1 r://a//b/1 r://a/../c r://c r://c#x r://C r://a/ r://a/b/a other %61 a#b a%62 ab`)
)

func jsonStrings(texts []string) (values []string) {
	for _, text := range texts {
		value, _ := json.Marshal(text)
		values = append(values, string(value))
	}
	return values
}

// A dice makes policies, changes to them, and trials.
type dice struct {
	*rand.Rand
	paths []string // those that this pair's conditions favour
}

func pick[T any](d *dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d *dice) condition(afterwards bool) policy.Condition {
	c := policy.Condition{Path: pick(d, d.paths...), Not: d.oneIn(6), Optional: d.oneIn(6)}
	if afterwards && d.oneIn(2) {
		c.Path = pick(d, "result.data.x", "result.text", "result.data..x")
	}
	set := func(op string, values ...string) { c.Op, c.Value = op, json.RawMessage(pick(d, values...)) }
	ordering := pick(d, "lt", "lte", "gt", "gte")
	switch kind := d.IntN(24); {
	case strings.HasPrefix(c.Path, "history."), strings.HasPrefix(c.Path, "time."):
		set(pick(d, ordering, ordering, "eq"), "0", "1", "2", "5")
		return c
	case kind < 5:
		set(pick(d, "eq", "neq"), `"a"`, `"b"`, `"ab"`, `"A"`, `"is"`, "5", "1", "true")
	case kind < 8:
		set(pick(d, "in", "not_in"), `["a"]`, `["a","b"]`, `["b","a","ab"]`, `[1,5]`, `["a",5]`)
	case kind < 13:
		set(ordering, "0", "1", "5", "5.5", "10")
	case kind < 15:
		set("exists", "true", "false")
	case kind < 18:
		set(pick(d, "contains", "starts_with", "ends_with"), `"a"`, `"b"`, `"ab"`)
	case kind < 19:
		set("path_within", `"/a"`, `"/a/b"`, `["/a","/c"]`)
	case kind < 20:
		set("host_in", `"a.example"`, `["a.example","*.a.example"]`, `"*.example"`, `["localhost","10.0.0.0/8"]`)
		c.Find = pick(d, "", "", "links")
	case kind < 21:
		set("seen_in", `"h"`, `"g"`, `["g","h"]`)
		return c
	case kind < 22:
		c.Op, c.ValueFrom = pick(d, "eq", "neq", "lt", "lte", "in", "starts_with"), pick(d, "args.q", "caller.claims.c")
	default:
		if set(pick(d, "regex", "path_glob"), `"a"`, `"/a/**"`, `"^a.*$"`, `"/*"`); c.Op == "regex" {
			set("regex", `"a"`, `"^a.*$"`, `"^(a|b)$"`)
		} else if d.oneIn(2) {
			set("path_glob", `["/a/**","/c"]`, `["**/b","/a/**"]`, `"**/b"`)
		}
		if d.oneIn(4) {
			set("schema", `{"type":"string"}`, `{"minimum":5}`, `{"properties":{"x":{"const":"a"}}}`)
			return c
		}
	}
	c.IgnoreCase = d.oneIn(8) && strings.Contains(string(c.Value), `"`) && c.Op != "host_in"
	return c
}

func (d *dice) entry(afterwards bool) policy.Entry {
	e := policy.Entry{Conditions: []policy.Condition{d.condition(afterwards)}}
	if d.oneIn(3) {
		e.Conditions, e.Match = append(e.Conditions, d.condition(afterwards)), pick(d, "", "", "any")
	}
	return e
}

func (d *dice) limit() policy.Limit {
	l := policy.Limit{Counter: pick(d, "c", "c", "d"), Max: pick[json.Number](d, "0", "5", "5", "10", "10", "100"), Window: pick[policy.Window](d, "hour", "hour", "day")}
	switch d.IntN(8) {
	case 0:
		l.When = d.entry(false).Conditions
	case 1:
		l.Per = "args.p"
	case 2:
		l.IncrementFrom = "args.q"
	case 3:
		l.Refund = "on_error"
	}
	return l
}

// changeEntries adds, drops, moves or rewrites an entry.
func (d *dice) changeEntries(list *[]policy.Entry, afterwards bool) {
	if len(*list) == 0 || d.oneIn(5) {
		*list = append(*list, d.entry(afterwards))
		return
	}
	i := d.IntN(len(*list))
	e := &(*list)[i]
	c := &e.Conditions[d.IntN(len(e.Conditions))]
	switch d.IntN(10) {
	case 0:
		*list = slices.Delete(*list, i, i+1)
	case 1:
		e.Conditions = append(e.Conditions, d.condition(afterwards))
	case 2:
		e.Match = map[string]string{"": "any", "any": ""}[e.Match]
	case 3:
		c.Optional = !c.Optional
	case 4:
		c.Not = !c.Not
	case 5:
		if len(e.Conditions) > 1 {
			split := policy.Entry{Conditions: e.Conditions[1:]}
			e.Conditions = e.Conditions[:1:1]
			*list = append(*list, split)
		}
	default:
		for range 50 { // until it is another of the same sort
			if other := d.condition(false); other.Op == c.Op || d.oneIn(25) {
				if !strings.HasPrefix(c.Path, "history.") && !strings.HasPrefix(c.Path, "time.") || other.Path == c.Path {
					other.Path, other.Not, other.Optional = c.Path, c.Not, c.Optional
				}
				*c = other
				break
			}
		}
	}
}

func (d *dice) changeRule(r *policy.Rule, ofTool bool) {
	switch kind := d.IntN(32); {
	case kind < 8:
		d.changeEntries(&r.Require, false)
	case kind < 14:
		d.changeEntries(&r.DenyIf, false)
	case kind < 18:
		d.changeEntries(&r.ApprovalIf, false)
	case kind < 20:
		r.Action = pick(d, "", "", policy.Deny, policy.Hide, policy.RequireApproval, policy.RequireApproval)
	case kind < 21:
		r.DenyIf, r.ApprovalIf = r.ApprovalIf, r.DenyIf
	case kind < 24 && len(r.Limits) > 0 && !d.oneIn(3):
		other := d.limit()
		r.Limits[0] = pick(d, other, policy.Limit{Counter: r.Limits[0].Counter, Window: r.Limits[0].Window, Max: other.Max, When: other.When, Per: r.Limits[0].Per})
	case kind < 24:
		r.Limits = pick(d, nil, append(r.Limits, d.limit()), append(r.Limits, d.limit()))
	case kind < 25:
		r.Throttle = pick(d, nil, &policy.Throttle{PerSecond: "1", Burst: pick[json.Number](d, "1", "5")})
	case kind < 27:
		r.Records = pick(d, nil, []string{"h"}, []string{"g"})
	case kind < 28:
		r.Remembers = pick(d, nil, []policy.Remember{{History: pick(d, "h", "g"), Value: pick(d, "", "args.p"), When: pick(d, nil, d.entry(false).Conditions)}})
	case kind < 30:
		if r.Result == nil {
			r.Result = &policy.ResultRule{}
		}
		switch d.IntN(4) {
		case 0:
			r.Result.MaxBytes = pick[json.Number](d, "", "80", "200")
		case 1:
			r.Result.Redact = pick(d, nil, []policy.Redaction{{Detect: pick(d, []string{"email"}, []string{"email", "card"})}})
		default:
			d.changeEntries(&r.Result.WithholdIf, true)
		}
	case kind < 31 && ofTool:
		r.ValidateArgs = !r.ValidateArgs
	case ofTool:
		r.Forwards = pick(d, nil, &policy.Forwards{Tool: "args.name", Arguments: pick(d, "", "args.inner")})
	}
}

func (d *dice) changeNames(rules *policy.Tools, hide *[]string, byDefault *policy.Action, ofTool bool, names ...string) {
	name := pick(d, names...)
	i := slices.IndexFunc(*rules, func(r policy.ToolRule) bool { return r.Name == name })
	switch kind := d.IntN(12); {
	case kind == 0:
		*byDefault = pick(d, policy.Allow, policy.Deny)
	case kind == 1:
		*hide = pick(d, nil, []string{name})
	case kind == 2 && i >= 0:
		*rules = slices.Delete(*rules, i, i+1)
	case kind < 5 && i < 0, len(*rules) == 0:
		*rules = append(*rules, policy.ToolRule{Name: name})
	default:
		d.changeRule(&(*rules)[d.IntN(min(len(*rules), 2))].Rule, ofTool)
	}
}

// change makes one edit, in a part of the document that the pair is about.
func (d *dice) change(doc *policy.Document, about int) {
	names := []string{"a", "b", "get_a", "get_*", "*_all", "*a*", "Get_*"}
	switch kind := d.IntN(10); {
	case about < 2 && kind < 9:
		section := map[int]**policy.Section{0: &doc.Resources, 1: &doc.Prompts}[about]
		if about == 0 {
			names = []string{"r://a/*", "r://a/b/*", "r://c", "*/1"}
		}
		switch {
		case *section == nil:
			*section = &policy.Section{Default: pick(d, policy.Allow, policy.Deny)}
		case d.oneIn(20):
			*section = nil
		default:
			d.changeNames(&(*section).Rules, &(*section).Hide, &(*section).Default, false, names...)
		}
	case about < 5 && kind < 2:
		category := pick(d, policy.Read, policy.Write)
		r := doc.Categories[category]
		if d.changeRule(&r, true); d.oneIn(3) {
			delete(doc.Categories, category)
		} else {
			doc.Categories[category] = r
		}
	case about < 5 && kind < 5:
		if len(doc.Restrictions) == 0 {
			doc.Restrictions = []policy.Restriction{{Tools: []string{pick(d, names...)}}}
		}
		r := &doc.Restrictions[0]
		switch d.IntN(6) {
		case 0:
			r.Except = pick(d, nil, []string{pick(d, names...)})
		case 1:
			r.Categories = pick(d, nil, []policy.Category{policy.Write})
		default:
			d.changeRule(&r.Rule, true)
		}
	case kind == 5 && d.oneIn(4):
		doc.List = pick(d, "", "callable")
	case kind == 7 && d.oneIn(4):
		name := pick(d, "g", "h")
		h := doc.History[name]
		h.Always, h.IgnoreCase = pick(d, "", "b", "a.*"), d.oneIn(4)
		doc.History[name] = h
	case kind == 6:
		if doc.AllTools == nil {
			doc.AllTools = &policy.Rule{}
		}
		d.changeRule(doc.AllTools, false)
	default:
		d.changeNames(&doc.Tools, &doc.Hide, &doc.Default, true, names...)
	}
}

// pair returns two different policies, and whether a regex, a glob or a schema differs.
func (d *dice) pair(t *testing.T) (before, after *policy.Policy, kind policy.Kind, inexact bool) {
	d.paths = []string{"args.p", "args.p", pick(d, "args.p", "args.q", "args.p[*]", "args.p.x", "args.p[*].x", "args..x", "args.p[0]")}
	d.paths = append(d.paths, pick(d, "args.q", "caller.grant", "caller.scopes", "caller.claims.c", "history.h", "history.g", "time.hour", "facts.f", "tool"))
	if d.oneIn(3) {
		d.paths = d.paths[2:]
	}
	about := d.IntN(12)
	if kind = map[int]policy.Kind{0: policy.KindResource, 1: policy.KindPrompt}[about]; kind == policy.KindResource {
		d.paths[0] = "args.uri"
	}
	doc := policy.Document{
		Version: "1", Default: pick(d, policy.Allow, policy.Deny), Facts: []string{"f"}, Tools: policy.Tools{{Name: "a"}},
		History: map[string]policy.History{"h": {Window: "day"}, "g": {Window: "day", On: "success"}},
	}
	edit := func(times int) *policy.Policy {
		doc.Categories = maps.Collect(maps.All(doc.Categories))
		for range times {
			d.change(&doc, about)
		}
		p, err := doc.Compile()
		require.NoError(t, err)
		doc = p.Document()
		return p
	}
	before = edit(2 + d.IntN(8))
	for after = before; after.Digest() == before.Digest(); {
		after = edit(pick(d, 1, 1, 1, 2))
	}
	if d.oneIn(2) {
		before, after = after, before
	}
	return before, after, kind, !slices.Equal(inexactParts(before), inexactParts(after))
}

// inexactParts returns the regexes, globs and schemas of a policy, each with its rule.
func inexactParts(p *policy.Policy) (parts []string) {
	text, _ := json.Marshal(p.Document())
	var walk func(at string, node any)
	walk = func(at string, node any) {
		switch node := node.(type) {
		case map[string]any:
			if op := node["op"]; op == "regex" || op == "path_glob" || op == "schema" {
				parts = append(parts, fmt.Sprint(at, node))
			} else if node["validate_args"] == true || node["always"] != nil {
				parts = append(parts, fmt.Sprint(at, node["always"]))
			}
			for key, member := range node {
				walk(at+"/"+key, member)
			}
		case []any:
			for _, element := range node {
				walk(at, element)
			}
		}
	}
	var doc any
	_ = json.Unmarshal(text, &doc)
	walk("", doc)
	return slices.Sorted(slices.Values(parts))
}

func (d *dice) value() string {
	if d.oneIn(3) {
		return pick(d, `"a"`, `"b"`, `"ab"`, "5", "1", "null")
	}
	return pick(d, trialValues...)
}

func (d *dice) arguments() string {
	var members []string
	for _, key := range []string{pick(d, "p", "p", "p", "p", "p", "p", "p", "P"), pick(d, "q", "q", "q", "q", "Q", ""), pick(d, "x", "y", "y", "y")} {
		if !d.oneIn(8) {
			members = append(members, fmt.Sprintf("%q:%s", key, d.value()))
		}
	}
	return strings.Join(append(members, `"z":0`), ",")
}

func (d *dice) trial(kind policy.Kind, definitions []*policy.Definition) *trial {
	decode := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value)
		return value
	}
	in := &trial{
		call: policy.Call{Kind: kind, Tool: pick(d, "a", pick(d, trialNames...)), Caller: policy.Caller{
			Grant: pick(d, "", "a", pick(d, trialTexts...)), Scopes: pick(d, nil, []string{"a"}, []string{"b", "ab"}, []string{"A"}), Claims: map[string]any{"c": decode(d.value())},
		}},
		category: pick(d, policy.Read, policy.Write, policy.Execute), definition: pick(d, definitions...),
		counts: map[string]int64{"h": pick[int64](d, 0, 0, 1, 2, 5, 6), "g": pick[int64](d, 0, 0, 1, 2, 5, 6)}, fact: decode(d.value()),
		remembered: map[string][]string{"h": pick(d, nil, []string{"a", "5"}), "g": pick(d, nil, []string{"a", "b"})},
		time:       time.Date(2030, 1, 7, pick(d, 0, 1, 2, 3, 5, 9), 0, 0, 0, time.UTC),
	}
	in.call.Arguments = fmt.Appendf(nil, `{%s,"name":%q,"inner":{%s}}`, d.arguments(), pick(d, trialNames...), d.arguments())
	in.result = fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]%s}`, pick(d, trialValues[:len(trialTexts)]...),
		pick(d, "", `,"structuredContent":{"`+pick(d, "x", "x", "x", "X")+`":`+d.value()+`}`))
	if kind == policy.KindResource {
		in.call.Tool = pick(d, trialURIs...)
	}
	in.call.CheckOnly = kind != policy.KindTool && d.oneIn(5)
	return in
}

func trialOf(w *policy.Witness) *trial {
	in := &trial{
		call:     policy.Call{Kind: w.Kind, Tool: w.Tool, Arguments: w.Arguments, Caller: policy.Caller{Grant: w.Caller.Grant, Scopes: w.Caller.Scopes, Claims: w.Caller.Claims}},
		category: w.Category, definition: w.Definition, counts: w.History, remembered: w.Remembered, result: w.Result,
		time: time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC),
	}
	if fact, given := w.Facts["f"]; given {
		in.fact = fact
	}
	if w.Time != "" {
		in.time, _ = time.Parse("2006-01-02 15:04", w.Time)
	}
	return in
}

func trialDefinitions(t *testing.T) (definitions []*policy.Definition) {
	for _, properties := range []string{`{}`, `{"p":{"default":"a"}}`, `{"p":{"default":5},"q":{"default":1}}`, `{"p":{"default":["b"]},"x":{"default":"a"}}`, `{"p":{"type":"string"}}`} {
		definition, err := policy.ParseDefinition([]byte(`{"name":"a","inputSchema":{"type":"object","properties":` + properties + `}}`))
		require.NoError(t, err)
		definitions = append(definitions, definition)
	}
	return definitions
}

func TestCompareAgreesWithBruteForce(t *testing.T) {
	const trialsForEachPair = 40
	d, definitions := &dice{Rand: rand.New(rand.NewPCG(*compareSeed, 17))}, trialDefinitions(t)
	trials := map[policy.Kind][]*trial{}
	for range 2000 {
		for _, kind := range []policy.Kind{policy.KindTool, policy.KindResource, policy.KindPrompt} {
			trials[kind] = append(trials[kind], d.trial(kind, definitions))
		}
	}
	verdicts, exact, unknown, witnesses := map[policy.Direction]int{}, 0, 0, 0
	for range *comparePairs {
		before, after, kind, inexact := d.pair(t)
		got := policy.Compare(before, after)
		show := func() string {
			was, _ := json.Marshal(before.Document())
			is, _ := json.Marshal(after.Document())
			comparison, _ := json.Marshal(got)
			return fmt.Sprintf("%s\n%s\n%s", was, is, comparison)
		}
		if verdicts[got.Verdict]++; !inexact {
			if exact++; got.Verdict == policy.Unknown {
				unknown++
				t.Log("unknown:", show())
			}
		}
		for _, change := range got.Changes {
			if w := change.Witness; w != nil {
				was, is := treat(before, trialOf(w)), treat(after, trialOf(w))
				if w.Result != nil {
					was.code, is.code = was.resultCode, is.resultCode
				}
				if witnesses++; was.code != w.Before || is.code != w.After || rank(is.code) <= rank(was.code) {
					t.Fatalf("a witness was %q and is %q:\n%s", was.code, is.code, show())
				}
			}
		}
		if got.Verdict == policy.Looser || got.Verdict == policy.Unknown {
			continue
		}
		for range trialsForEachPair {
			in := pick(d, trials[kind]...)
			was, is := treat(before, in), treat(after, in)
			how := is.exceeds(&was)
			if how == "" && got.Verdict == policy.Same {
				how = was.exceeds(&is)
			}
			// What the two have recorded must not let a later call through either.
			if wasCounts, isCounts := was.recorded(in.counts), is.recorded(in.counts); how == "" && rank(is.code) > 0 && !maps.Equal(wasCounts, isCounts) {
				first := *pick(d, trials[kind]...)
				second := first
				first.counts, second.counts = wasCounts, isCounts
				wasLater, isLater := treat(before, &first), treat(after, &second)
				how = isLater.exceeds(&wasLater)
			}
			if how != "" {
				t.Fatalf("%s, but %s for %v\n%s", got.Verdict, how, in, show())
			}
		}
	}
	t.Logf("%v; %d witnesses; unknown for %d of the %d pairs that differ in no regex, glob or schema", verdicts, witnesses, unknown, exact)
	require.LessOrEqual(t, unknown*100, exact*3)
	for _, verdict := range []policy.Direction{policy.Same, policy.Stricter, policy.Looser} {
		require.Greater(t, verdicts[verdict], *comparePairs/20, "too few pairs are %s to test that verdict", verdict)
	}
}

// With one path, every value in the lists can be tried, and so can every default.
func TestCompareAndLintAgreeWithEveryValueOfOnePath(t *testing.T) {
	d, definitions := &dice{Rand: rand.New(rand.NewPCG(*compareSeed, 18))}, trialDefinitions(t)
	calls := []string{`{}`, `{"P":1}`}
	for _, value := range trialValues {
		calls = append(calls, `{"p":`+value+`}`, `{"p":[`+value+`,`+pick(d, trialValues...)+`]}`, `{"x":`+value+`,"p":`+pick(d, trialValues...)+`}`)
	}
	proofs, warnings := 0, map[policy.Check]int{}
	for range *comparePairs / 8 {
		d.paths = []string{pick(d, "args.p", "args.p", "args.p", "args.p[*]", "args.p.x", "args..x")}
		rule := policy.Rule{ValidateArgs: d.oneIn(6)}
		edit := func(times int) *policy.Policy {
			for range times {
				d.changeEntries(pick(d, &rule.Require, &rule.DenyIf, &rule.DenyIf, &rule.ApprovalIf), false)
			}
			p, err := policy.Document{
				Version: "1", Default: policy.Deny, Tools: policy.Tools{{Name: "a", Rule: rule}},
				History: map[string]policy.History{"h": {Window: "day"}, "g": {Window: "day"}},
			}.Compile()
			require.NoError(t, err)
			return p
		}
		before, after := edit(1+d.IntN(3)), edit(1+d.IntN(2))
		if d.oneIn(2) {
			before, after = after, before
		}
		verdict := policy.Compare(before, after).Verdict
		if verdict != policy.Same && verdict != policy.Stricter {
			continue
		}
		proofs++
		impossible := slices.DeleteFunc(after.Lint(), func(f policy.Fault) bool {
			return f.Check != policy.CheckUnsatisfiable && f.Check != policy.CheckNeverFires
		})
		for _, warning := range impossible {
			warnings[warning.Check]++
		}
		in := &trial{call: policy.Call{Tool: "a"}, definition: pick(d, definitions...), remembered: map[string][]string{"h": {"a", "5"}}}
		in.call.Caller.Claims = map[string]any{"c": "a"}
		for _, arguments := range calls {
			in.call.Arguments = []byte(arguments)
			was, is := treat(before, in), treat(after, in)
			contradicts := func(f policy.Fault) bool {
				fired := is.decision.Rule == f.Pointer && is.code != policy.InvalidCall
				return f.Check == policy.CheckUnsatisfiable && rank(is.code) > 0 || f.Check == policy.CheckNeverFires && fired
			}
			if rank(is.code) > rank(was.code) || verdict == policy.Same && rank(is.code) != rank(was.code) || slices.ContainsFunc(impossible, contradicts) {
				documents, _ := json.Marshal([]policy.Tools{before.Document().Tools, after.Document().Tools})
				t.Fatalf("%s, with the warnings %v, but %v was %q and is %q\n%s", verdict, impossible, in, was.code, is.code, documents)
			}
		}
	}
	t.Logf("%d proofs, and the warnings %v", proofs, warnings)
	require.Greater(t, proofs, *comparePairs/40)
	require.Len(t, warnings, 2)
}
