package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

func arrayOf(count int, element func(i int) string) string {
	elements := make([]string, count)
	for i := range elements {
		elements[i] = element(i)
	}
	return "[" + strings.Join(elements, ",") + "]"
}

// A plain validator takes time or memory that grows with the square of some of
// these values, or with their product with the schema.
func TestValuesThatCouldBeCostlyAreJudgedCheaply(t *testing.T) {
	const unique = `{"uniqueItems": true}`
	// spelling gives the i-th of 1,024 different arrays, made of these two pieces.
	spelling := func(zero, one string) func(int) string {
		return func(i int) string { return arrayOf(10, func(bit int) string { return []string{zero, one}[i>>bit&1] }) }
	}
	repeating := func(element string) func(int) string { return func(int) string { return element } }
	under := func(keyBytes int) string {
		return `{"` + strings.Repeat("k", keyBytes) + `":` + arrayOf(5000, repeating("1")) + `}`
	}
	numbers := `{"items": {"enum": ` + arrayOf(400, func(i int) string { return fmt.Sprint(i) }) + `}}`
	codes := `{"items": {"enum": ` + arrayOf(400, func(i int) string { return fmt.Sprintf(`"%d"`, i) }) + `}}`

	p := ruleForT(t, `"validate_args": true`)
	for name, c := range map[string]struct{ schema, value, refusal string }{
		"unique records":     {unique, arrayOf(5000, func(i int) string { return fmt.Sprintf(`{"id":%d,"on":true,"tags":["a",null]}`, i) }), ""},
		"unique arrays":      {unique, arrayOf(1024, spelling("1", "2")), ""},
		"duplicates":         {unique, arrayOf(5000, repeating("1")), "uniqueItems"},
		"colliding signs":    {unique, arrayOf(1024, spelling("1", "-1")), ""},
		"colliding brackets": {unique, arrayOf(1024, spelling("[],true", "[true]")), ""},
		"colliding strings":  {unique, arrayOf(1024, spelling(`"a","b"`, `"a\u0003b"`)), ""},
		"colliding objects":  {unique, arrayOf(1024, spelling(`{"a":1,"b":null}`, `{"b":null,"a":-1.0}`)), ""},
		"a long key":         {`{"additionalProperties": {"items": true}}`, under(2000), ""},
		"a huge key":         {`{"additionalProperties": {"items": true}}`, under(10_000), ""},
		"numbers in an enum": {numbers, arrayOf(500, repeating("0")), ""},
		"more of them":       {numbers, arrayOf(1000, repeating("0")), ""},
		"strings in an enum": {codes, arrayOf(20_000, repeating(`"0"`)), ""},
	} {
		d := p.Evaluate(callOf("t", `{"a":`+c.value+`}`), factsWithSchema(t, `{"properties": {"a": `+c.schema+`}}`))
		assert.Equal(t, c.refusal == "", d.Allowed(), name)
		assert.Contains(t, d.Reason, c.refusal, name)
	}
}

func schemaRule(t *testing.T, path, schema string) *policy.Policy {
	t.Helper()
	return ruleForT(t, `"require": [{"conditions": [{"path": "`+path+`", "op": "schema", "value": `+schema+`}]}]`)
}

func TestARecursiveSchemaCannotMakeTheWorkExponential(t *testing.T) {
	const branch = `{"properties": {"a": {"$ref": "#"}, "z": {"const": %d}}}`
	schema := fmt.Sprintf(`{"anyOf": [`+branch+`, `+branch+`]}`, 1, 2)
	nested := func(innermost string) string {
		return "t " + strings.Repeat(`{"a":`, 100) + innermost + strings.Repeat(`, "z": 2}`, 100)
	}
	assertVerdicts(t, ruleForT(t, `"validate_args": true`), factsWithSchema(t, schema), map[string]string{
		nested(`{}`): "allow", nested(`{"z": 3}`): "invalid_call /tools/t/validate_args",
	})
	assertVerdicts(t, schemaRule(t, "args", schema), policy.Facts{}, map[string]string{
		nested(`{}`): "allow", nested(`{"z": 3}`): "condition /tools/t/require/0",
	})
}

func TestTheSchemaChecksOfARequestShareOneBound(t *testing.T) {
	// Each string takes a little over a tenth of the steps, though not of the time.
	schema := `{"allOf": ` + arrayOf(90, func(int) string { return `{"format": "uri"}` }) + `}`
	addresses := func(count int) string {
		return `t {"a": ` + arrayOf(count, func(int) string { return `"a:` + strings.Repeat("a", 40_000) + `"` }) + `}`
	}
	p := schemaRule(t, "args.a[*]", schema)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{addresses(10): "invalid_call /tools/t/require/0"})
	assertVerdicts(t, p, policy.Facts{}, map[string]string{addresses(9): "allow"})

	facts := factsWithSchema(t, `{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": {"items": `+schema+`}}}`)
	d := ruleForT(t, `"validate_args": true`).Evaluate(callOf("t", addresses(10)[len("t "):]), facts)
	assert.Equal(t, "invalid_call /tools/t/validate_args", verdictOf(d))
	assert.Contains(t, d.Reason, "too many steps")
}

func TestSchemaChecksStopWhenTold(t *testing.T) {
	const schema = `{"properties": {"a": {"pattern": "(?=.*b)"}}}`
	done := make(chan struct{})
	close(done)
	for _, p := range []*policy.Policy{ruleForT(t, `"validate_args": true`), schemaRule(t, "args", schema)} {
		for _, facts := range []policy.Facts{{Quick: true}, {Done: done}} {
			facts.Definitions = factsWithSchema(t, schema).Definitions
			assert.True(t, p.Evaluate(callOf("t", `{"a": "ab"}`), facts).Allowed())
			assert.True(t, p.Evaluate(callOf("t", `{"a": "`+strings.Repeat("a", 2000)+`"}`), facts).Unfinished)
		}
	}
}

func TestALargeSchemaIsNotCompiledInAQuickEvaluation(t *testing.T) {
	p, facts := ruleForT(t, `"validate_args": true`), factsWithSchema(t, `{"description": "`+strings.Repeat("a", 10_000)+`"}`)
	facts.Quick = true
	assert.True(t, p.Evaluate(callOf("t", ""), facts).Unfinished)
	require.NoError(t, facts.Definitions["t"].CheckSchema())
	assert.True(t, p.Evaluate(callOf("t", ""), facts).Allowed())
}
