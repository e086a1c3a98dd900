//go:build !race

package policy_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

// The race detector makes sync.Pool drop items at random, hence the build tag.
func TestAllowedCallsAllocateOnlyTheirThrottlesAndCharges(t *testing.T) {
	const members = `"hide": ["x*"], "all_tools": {"throttle": {"per_second": 1, "burst": 1}}, "tools": {
		"t*": {"throttle": {"per_second": 1, "burst": 1}, "require": [{"conditions": [
			{"path": "args.n", "op": "lte", "value": 5.5}, {"path": "args.s", "op": "in", "value": ["A", "b"], "ignore_case": true},
			{"path": "args.items[*].path", "op": "path_within", "value": ["/data", "C:/data"]}, {"path": "args.items[0].path", "op": "path_glob", "value": "**/a"},
			{"path": "args.url", "op": "host_in", "value": ["*.example.com"]}, {"path": "args.text", "op": "regex", "value": "(?i)drop\\s+table", "not": true},
			{"path": "args.s", "op": "in", "value_from": "caller.claims.groups"}, {"path": "caller.scopes", "op": "contains", "value": "read"}]}]},
		"t_limited": {"rate_limit": {"max": 1, "window": 1}, "limits": [{"counter": "c", "max": 9, "window": 1, "increment_from": "args.n"}]}}`
	p := policyOf(t, "deny", members)
	for tool, want := range map[string]float64{"t": 1, "t_limited": 2} {
		call := callOf(tool, `{"n": 1.25, "s": "\u0061", "items": [{"path": "/data/x/../a"}, {"path": "c:\\DATA"}], "url": "https://a.example.com:8443/",
			"text": "`+strings.Repeat(`Some text.\n`, 5000)+`"}`)
		call.Caller = policy.Caller{Scopes: []string{"read"}, Claims: map[string]any{"groups": []any{"a", 1.0}}}
		var d policy.Decision
		assert.InDelta(t, want, testing.AllocsPerRun(50, func() { d = p.Evaluate(call, policy.Facts{}) }), 0, tool)
		assert.True(t, d.Allowed(), d.Reason)
	}
}

func TestValidatingAllocatesAtMostTenTimesTheArguments(t *testing.T) {
	const size, unique = 300_000, `{"uniqueItems": true}`
	const tree = `{"anyOf": [{"type": "null"}, {"items": {"$ref": "#/properties/a"}, "additionalProperties": {"$ref": "#/properties/a"}}]}`
	p := ruleForT(t, `"validate_args": true`)
	for name, c := range map[string]struct{ schema, element, refusal string }{
		"strings":        {`{"items": {"type": "string", "maxLength": 9}}`, `"a"`, ""},
		"numbers":        {`{"items": {"type": "integer", "minimum": 0}}`, `1`, ""},
		"small objects":  {`{"items": {"properties": {"a": {"enum": [1]}}, "required": ["a"]}}`, `{"a":1}`, ""},
		"escaped keys":   {`{"items": {"patternProperties": {"^.": true}, "required": ["\t"]}}`, `{"\t":1}`, ""},
		"deep arrays":    {tree, strings.Repeat("[", 100) + strings.Repeat("]", 100), ""},
		"deep objects":   {tree, strings.Repeat(`{"":`, 100) + "1" + strings.Repeat("}", 100), ""},
		"unique numbers": {unique, `#`, ""},
		"unique objects": {unique, `{"b":1,"a":{"":#}}`, ""},
		"unique pairs":   {`{"items": ` + unique + `}`, `[1,2]`, ""},
		"duplicates":     {unique, `1`, "uniqueItems"},
		"longer ones":    {unique, `10`, "uniqueItems"},
	} {
		call := callOf("t", `{"a":`+arrayOf(size/(len(c.element)+1), func(i int) string { return strings.ReplaceAll(c.element, "#", fmt.Sprint(i)) })+`}`)
		facts := factsWithSchema(t, `{"properties": {"a": `+c.schema+`}}`)
		assert.NoError(t, facts.Definitions["t"].CheckSchema())
		runtime.GC()
		runtime.GC() // which empties the pools
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		d := p.Evaluate(call, facts)
		runtime.ReadMemStats(&after)
		assert.Equal(t, c.refusal == "", d.Allowed(), "%s: %s", name, d.Reason)
		assert.Contains(t, d.Reason, c.refusal, name)
		times := float64(after.TotalAlloc-before.TotalAlloc) / float64(len(call.Arguments))
		t.Logf("%s: %.1f times", name, times)
		assert.Less(t, times, 10.0, name)
	}
}
