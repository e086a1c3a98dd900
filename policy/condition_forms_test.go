package policy_test

import (
	"archive/zip"
	"fmt"
	"go/build"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/policy/yamlpolicy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

func TestMatchAny(t *testing.T) {
	const entry = `[{"match": "any", "conditions": [{"path": "args.n", "op": "lte", "value": 5}, {"path": "args.dry", "op": "eq", "value": true}]}]`
	p := policyOf(t, "deny", `"tools": {"r": {"require": `+entry+`}, "d": {"deny_if": `+entry+`}}`)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{
		`r {"n": 5}`: "allow", `r {"n": "9", "dry": true}`: "allow", `r {"n": 9}`: "condition /tools/r/require/0", `r {"n": "9"}`: "invalid_call /tools/r/require/0",
		`d {"n": 9}`: "allow", `d {"n": "9", "dry": true}`: "condition /tools/d/deny_if/0", `d {"n": 9, "dry": 1}`: "invalid_call /tools/d/deny_if/0",
	})
	explanation := p.Explain(callOf("r", `{"n": 9}`), policy.Facts{})
	assert.Equal(t, "The call is allowed only when args.n is at most 5 or args.dry is equal to true.", explanation.Decision.Reason)
	assert.Contains(t, explanation.String(), "require/0: any of [false]")
	assertOneFault(t, `"require": [{"match": "any", "conditions": []}]`, "/conditions: at least one")
}

// historyRanges returns the counts over which a decision stands.
func historyRanges(d policy.Decision) (ranges []string) {
	for _, c := range d.Charges {
		ranges = append(ranges, fmt.Sprintf("%s %v-%v", c.History, c.Min, min(c.Max, 99*ratelimit.Unit)))
	}
	return ranges
}

func TestADecisionRestsOnTheHistoryThatSettledIt(t *testing.T) {
	p := policyOf(t, "deny", `"history": {"a": {"window": 1}, "b": {"window": 1}}, "tools": {
		"t": {"require": [{"match": "any", "conditions": [
			{"path": "history.a", "op": "gte", "value": 1}, {"path": "history.b", "op": "gte", "value": 2}, {"path": "args.dry", "op": "eq", "value": true}]}]},
		"from": {`+entryOf("require", `"path": "history.a", "op": "lt", "value_from": "history.b"`)+`}}`)
	counts := func(a, b int64) policy.Facts { return policy.Facts{History: map[string]int64{"a": a, "b": b}} }
	assert.Empty(t, historyRanges(p.Evaluate(callOf("t", `{"dry": true}`), counts(0, 0))))
	assert.Equal(t, []string{"b 2-99"}, historyRanges(p.Evaluate(callOf("t", ""), counts(0, 3))))
	assert.Equal(t, []string{"a 0-0", "b 0-1"}, historyRanges(p.Evaluate(callOf("t", ""), counts(0, 0))))
	assert.Equal(t, []string{"a 1-1", "b 3-3"}, historyRanges(p.Evaluate(callOf("from", ""), counts(1, 3))))
	assert.Equal(t, []string{"a", "b"}, p.Evaluate(callOf("from", ""), policy.Facts{}).MissingHistory)
}

func TestValueFromAnotherArgument(t *testing.T) {
	for _, row := range [][4]string{ // op, args.x, args.y, outcomes
		{"lte", `5`, `5.0`, "TT"}, {"lt", `5`, `5`, "FF"}, {"gt", `6`, `"5"`, "??"}, {"gte", `6`, `null`, "??"}, {"gte", `null`, `6`, "FF"},
		{"gt", `9007199254740993`, `9007199254740992`, "??"},
		{"eq", `"a"`, `"a"`, "TT"}, {"in", `"a"`, `["b", "a"]`, "TT"}, {"not_in", `"a"`, `["b"]`, "TT"}, {"in", `"a"`, `"a"`, "??"},
		{"starts_with", `"ann/x"`, `"ann/"`, "TT"}, {"ends_with", `"ann/x"`, `"ann/"`, "FF"}, {"starts_with", `"a"`, `""`, "??"}, {"ends_with", `"1"`, `1`, "??"},
		{"contains", `"joke"`, `"ok"`, "TT"}, {"contains", `[1, 2]`, `2`, "TT"}, {"contains", `["a"]`, `""`, "??"}, {"contains", `[]`, `["a"]`, "??"},
		{"contains", `"[\"\\u0061\"]"`, `"a"`, "F?"},
		{"path_within", `"/a/b"`, `["/c", "/a"]`, "TT"}, {"path_within", `"/A/b"`, `"/a"`, "F?"},
	} {
		condition := fmt.Sprintf(`"path": "args.x", "op": %q, "value_from": "args.y"`, row[0])
		assert.Equal(t, row[3], outcomesOf(t, condition, fmt.Sprintf(`{"x": %s, "y": %s}`, row[1], row[2])), row)
	}
	assert.Equal(t, "??", outcomesOf(t, `"path": "args.x", "op": "eq", "value_from": "args.y"`, `{"x": 1, "y": 1, "Y": 2}`))
}

func TestFind(t *testing.T) {
	const links = `"path": "args", "find": "links", "op": "host_in", "value": "a.test"`
	const emails = `"path": "args.notes[*]", "find": "emails", "op": "ends_with", "value": "@a.test"`
	for _, row := range [][3]string{
		{links, `{"body": "None."}`, "FF"},
		{links + `, "optional": true`, `{"body": "None."}`, "TT"},
		{links, `{"n": 1, "body": "See https://a.test/x, please."}`, "TT"},
		{links, `{"a": "https://a.test", "b": [{"c": "![](\u0068ttps://b.test/?d=1)"}]}`, "FT"},
		{links, `{"WWW.b.test": 1}`, "FF"},
		{links, `{"body": "https://a.test@b.test"}`, "??"},
		{emails, `{"notes": ["none", null, {"to": "Ann <ann@a.test>"}]}`, "TT"},
		{emails, `{"notes": ["ann@a.test, bob@b.test"]}`, "FT"},
		{emails, `{"notes": "ann@a.test"}`, "??"},
	} {
		assert.Equal(t, row[2], outcomesOf(t, row[0], row[1]), row)
	}
	assert.Equal(t, `The call is allowed only when a link in args is a URL on "a.test".`, ruleForT(t, entryOf("require", links)).Evaluate(callOf("t", ""), policy.Facts{}).Reason)
}

func TestTime(t *testing.T) {
	const rule = `"list": "callable", "tools": {"t": {"require": [{"conditions": [{"path": "time.weekday", "op": "eq", "value": 7},
		{"path": "time.hour", "op": "eq", "value": 23}, {"path": "time.minute", "op": "eq", "value": 30}, {"path": "time.date", "op": "eq", "value": "2030-01-06"}]}]},
		"either": {"require": [{"match": "any", "conditions": [{"path": "time.hour", "op": "lt", "value": 0, "not": true}, {"path": "tool", "op": "exists", "value": true}]}]},
		"timeless": {}}`
	utc, berlin := policyOf(t, "deny", rule), policyOf(t, "deny", `"timezone": "Europe/Berlin", `+rule)
	zone := time.FixedZone("Europe/Berlin", 3600)
	lateOnSunday := time.Date(2030, 1, 6, 23, 30, 0, 0, zone)
	assertVerdicts(t, berlin, policy.Facts{Time: lateOnSunday}, map[string]string{"t": "allow"})
	assertVerdicts(t, utc, policy.Facts{Time: lateOnSunday}, map[string]string{"t": "condition /tools/t/require/0"})
	assertVerdicts(t, utc, policy.Facts{Time: lateOnSunday.Add(time.Hour)}, map[string]string{"t": "allow"})
	for _, facts := range []policy.Facts{{}, {Time: lateOnSunday.UTC()}} {
		assertVerdicts(t, berlin, facts, map[string]string{"t": "unavailable", "either": "unavailable", "timeless": "allow"})
		assert.True(t, berlin.Lists("t", policy.Caller{}, facts))
	}
	assert.Equal(t, "Europe/Berlin", berlin.Timezone())
	assert.True(t, utc.NeedsTime())
	assert.False(t, ruleForT(t, "").NeedsTime())

	_, err := policy.Parse([]byte(denying(`"timezone": "Europe/Berln"`)))
	assert.ErrorContains(t, err, `did you mean "Europe/Berlin"`)
	assertOneFault(t, entryOf("require", `"path": "time.weekday", "op": "eq", "value": "Monday"`), "/0: is a number")
	assertOneFault(t, entryOf("require", `"path": "time.hours", "op": "eq", "value": 1`), `/path: did you mean "time.hour"`)
}

func TestEveryZoneThatGoKnowsLoads(t *testing.T) {
	zones, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skip("this Go has no zone data:", err)
	}
	defer zones.Close()
	for _, zone := range zones.File {
		_, err := policy.Document{Version: policy.Version, Default: policy.Deny, Timezone: zone.Name}.Compile()
		assert.Equal(t, zone.Name != "Factory", err == nil, "timezones.txt and %s", zone.Name)
	}
}

func TestFactsAreAskedForOnlyWhenNeeded(t *testing.T) {
	p := policyOf(t, "deny", `"facts": ["order", "risk"], "list": "callable", "tools": {
		"mux": {"forwards": {"tool": "args.calls[*].tool", "arguments": "args.calls[*].args"}}, "blind": {"forwards": {"tool": "args.tool"}},
		"own": {`+entryOf("deny_if", `"path": "facts.order.owner", "op": "neq", "value_from": "caller.grant"`)+`},
		"t": {"require": [{"conditions": [{"path": "facts.order.owner", "op": "eq", "value_from": "caller.grant"},
			{"path": "facts.risk", "op": "lt", "value": 3}, {"path": "args.id", "op": "exists", "value": true}]}]}}`)
	ann := policy.Caller{Grant: "ann"}
	evaluate := func(tool, arguments string, values map[policy.FactKey]any) policy.Decision {
		return p.Evaluate(policy.Call{Tool: tool, Arguments: []byte(arguments), Caller: ann}, policy.Facts{Host: values})
	}
	type order struct {
		Owner string `json:"owner,omitempty"`
	}
	assert.Equal(t, []string{"order", "risk"}, p.FactNames())
	assert.True(t, p.Lists("t", ann, policy.Facts{}))
	assert.Equal(t, "condition /tools/t/require/0", verdictOf(evaluate("t", `{}`, nil)))

	d := evaluate("t", `{"id": 1}`, nil)
	assert.Equal(t, "unavailable /tools/t/require/0", verdictOf(d))
	assert.Equal(t, []policy.MissingFact{{FactKey: policy.FactKey{Name: "order"}, Call: policy.Call{Tool: "t", Arguments: []byte(`{"id": 1}`), Caller: ann}}}, d.MissingFacts)
	assert.Equal(t, "condition /tools/t/require/0", verdictOf(evaluate("t", `{"id": 1}`, map[policy.FactKey]any{{Name: "order"}: order{"bob"}})))
	assert.Equal(t, "risk", evaluate("t", `{"id": 1}`, map[policy.FactKey]any{{Name: "order"}: order{"ann"}}).MissingFacts[0].Name)
	assert.Equal(t, "allow", verdictOf(evaluate("t", `{"id": 1}`, map[policy.FactKey]any{{Name: "order"}: order{"ann"}, {Name: "risk"}: 2})))
	assert.Equal(t, "invalid_call /tools/own/deny_if/0", verdictOf(evaluate("own", ``, map[policy.FactKey]any{{Name: "order"}: nil})))

	const batch = `{"calls": [{"tool": "own", "args": {"id": 1}}, {"tool": "own", "args": "{\"id\": 2}"}]}`
	d = evaluate("mux", batch, map[policy.FactKey]any{{Name: "order"}: order{"ann"}})
	require.Len(t, d.MissingFacts, 2)
	assert.JSONEq(t, `{"id": 2}`, string(d.MissingFacts[1].Call.Arguments))
	values := map[policy.FactKey]any{d.MissingFacts[0].FactKey: order{"ann"}, d.MissingFacts[1].FactKey: order{"bob"}}
	assert.Equal(t, "condition /tools/own/deny_if/0", verdictOf(evaluate("mux", batch, values)))
	assert.Equal(t, "invalid_call /tools/own/deny_if/0", verdictOf(evaluate("blind", `{"tool": "own"}`, nil)))

	assertOneFault(t, entryOf("require", `"path": "facts.order", "op": "exists", "value": true`), "/path: not declared")
	assertOneFault(t, entryOf("require", `"path": "args.x", "op": "eq", "value_from": "facts.order"`), "/value_from: not declared")
}

func TestAResultRuleAsksForTheFactsOfItsOwnCall(t *testing.T) {
	p := policyOf(t, "allow", `"facts": ["secret"], "tools": {"mux": {"forwards": {"tool": "args.tool", "arguments": "args.args"}},
		"t": {"result": {`+entryOf("withhold_if", `"path": "facts.secret", "op": "eq", "value": true`)+`}}}`)
	call, reply := callOf("mux", `{"tool": "t", "args": {"id": 1}}`), policy.Response{Result: []byte(`{"content": []}`)}
	d := p.Evaluate(call, policy.Facts{})
	missing := d.JudgeResult(call, policy.Facts{}, reply).Decision.MissingFacts
	require.Equal(t, []policy.MissingFact{{FactKey: policy.FactKey{Name: "secret", Inner: 1}, Call: callOf("t", `{"id": 1}`)}}, missing)
	assert.Equal(t, policy.Withheld, d.JudgeResult(call, policy.Facts{Host: map[policy.FactKey]any{missing[0].FactKey: true}}, reply).Decision.Code)
}

func TestExcept(t *testing.T) {
	p := policyOf(t, "allow", `"restrictions": [{"tools": ["*"], "except": ["who*", "ping"], "action": "deny"},
		{"categories": ["write"], "except": ["who_am_i"], "action": "require_approval"}]`)
	facts := policy.Facts{Categories: map[string]policy.Category{"ping": policy.Read, "PING": policy.Read, "who_am_i": policy.Write, "who_else": policy.Write}}
	assertVerdicts(t, p, facts, map[string]string{
		"ping": "allow", "who_am_i": "allow", "PING": "denied /restrictions/0/action", "who_else": "approval_required /restrictions/1/action",
	})
}

func TestMaxFrom(t *testing.T) {
	p := ruleForT(t, `"limits": [{"counter": "c", "max": 1, "window": "day", "max_from": "caller.claims.quota"}]`)
	evaluate := func(quota any) policy.Decision {
		return p.Evaluate(policy.Call{Tool: "t", Caller: policy.Caller{Claims: map[string]any{"quota": quota}}}, policy.Facts{})
	}
	for quota, want := range map[any]ratelimit.Amount{nil: ratelimit.Unit, 3: 3 * ratelimit.Unit, 0: 0, 0.00019: 1, int64(1e18): ratelimit.MaxAmount} {
		assert.Equal(t, want, evaluate(quota).Charges[0].Max, quota)
	}
	for _, quota := range []any{"3", -1, -0.00001, true, []any{3}} {
		assert.Equal(t, "invalid_call /tools/t/limits/0", verdictOf(evaluate(quota)), quota)
	}
	d := evaluate(3)
	d.Charges[0].Used = 3 * ratelimit.Unit
	assert.Equal(t, "The call would exceed the limit of 3 per day.", d.Exceeded().Reason)
	assertOneFault(t, `"limits": [{"counter": "c", "max": 1, "window": 1, "max_from": "args.quota"}]`, "/max_from: claims or the facts")
}

func TestTheCallerScopeSpansServers(t *testing.T) {
	p := policyOf(t, "allow", `"history": {"h": {"window": 1, "scope": "caller"}},
		"all_tools": {"records": ["h"], "limits": [{"counter": "c", "max": 1, "window": 1, "scope": "caller"}]}`)
	keys := func(server, grant string) []ratelimit.Key {
		charges := p.Evaluate(policy.Call{Tool: "t", Caller: policy.Caller{Grant: grant, Session: server}}, policy.Facts{Server: server}).Charges
		return []ratelimit.Key{charges[0].Key, charges[1].Key}
	}
	assert.Equal(t, keys("a", "ann"), keys("b", "ann"))
	assert.NotContains(t, keys("a", "ann"), keys("a", "bob")[0])
	assert.NotContains(t, keys("a", "ann"), keys("a", "bob")[1])
}

func TestForwardsWithAPrefix(t *testing.T) {
	p := policyOf(t, "allow", `"tools": {"ops__call": {"forwards": {"tool": "args.name", "prefix": "ops__"}}, "ops__drop": {"action": "deny"}}`)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{
		`ops__call {"name": "status"}`: "allow", `ops__call {"name": "drop"}`: "denied /tools/ops__drop/action",
		`ops__call {"name": " drop"}`: "invalid_call", `ops__call {"name": ""}`: "invalid_call",
	})
	assertOneFault(t, `"forwards": {"tool": "args.name", "prefix": " ops"}`, "/prefix: no name can start")
}

func TestMatchAnyInACallableList(t *testing.T) {
	const admin, dry = `{"path": "caller.scopes", "op": "contains", "value": "admin"}`, `{"path": "args.dry", "op": "eq", "value": true}`
	const anonymous = `{"path": "caller.grant", "op": "eq", "value": ""}`
	for rule, want := range map[string]bool{
		`"require": [{"match": "any", "conditions": [` + admin + `, ` + dry + `]}]`:      true,
		`"require": [{"match": "any", "conditions": [` + admin + `, ` + admin + `]}]`:    false,
		`"deny_if": [{"match": "any", "conditions": [` + admin + `, ` + dry + `]}]`:      true,
		`"deny_if": [{"match": "any", "conditions": [` + dry + `, ` + anonymous + `]}]`:  false,
		entryOf("require", `"path": "tool", "op": "eq", "value_from": "args.confirmed"`): true,
	} {
		assert.Equal(t, want, policyOf(t, "deny", `"list": "callable", "tools": {"t": {`+rule+`}}`).Lists("t", policy.Caller{}, policy.Facts{}), rule)
	}
}

func TestTheStoredSampleKeepsItsDigestAndItsCounters(t *testing.T) {
	sample := testenv.Sample(t, "policy-v1-conditions.json")
	p, err := policy.Parse(sample)
	require.NoError(t, err)
	assert.Equal(t, "sha256:b963962534b30b46de996d9f023ddc1c0ded0f572b4d631503aeb1f7a4375ff0", p.Digest())

	written, err := p.Document().JSON()
	require.NoError(t, err)
	assert.JSONEq(t, string(sample), string(written))
	fromYAML, err := yamlpolicy.Parse(sample)
	require.NoError(t, err)
	assert.Equal(t, p.Digest(), fromYAML.Digest())

	call := policy.Call{Tool: "ops__call", Arguments: []byte(`{"name": "refund"}`), Caller: policy.Caller{Grant: "ann"}}
	var keys []string
	for _, c := range p.Evaluate(call, policy.Facts{Server: "shop", Time: time.Date(2030, 1, 7, 9, 0, 0, 0, time.FixedZone("Europe/Berlin", 3600))}).Charges {
		keys = append(keys, fmt.Sprint(c.Key.Namespace, " ", c.Key.Kind, " ", c.Key.Name, " ", c.Key.Subject))
	}
	assert.Equal(t, []string{
		" limit/caller refunds ann", `shop rate_limit/session restrictions/["ops__*"][]["ops__call"] ann`, " history/caller refunded ann",
	}, keys)
}
