package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func arrayOf(count int, element func(i int) string) string {
	elements := make([]string, count)
	for i := range elements {
		elements[i] = element(i)
	}
	return "[" + strings.Join(elements, ",") + "]"
}

// Each of the costly values takes the validator time or memory that grows with
// its square, or with its product with the schema.
func TestValuesThatAreCostlyToValidateAreRefusedUnvalidated(t *testing.T) {
	const tooCostly, unique = "too many steps", `{"uniqueItems": true}`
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
		"colliding signs":    {unique, arrayOf(1024, spelling("1", "-1")), tooCostly},
		"colliding brackets": {unique, arrayOf(1024, spelling("[],true", "[true]")), tooCostly},
		"colliding strings":  {unique, arrayOf(1024, spelling(`"a","b"`, `"a\u0003b"`)), tooCostly},
		"colliding objects":  {unique, arrayOf(1024, spelling(`{"a":1,"b":null}`, `{"b":null,"a":-1.0}`)), tooCostly},
		"a long key":         {`{"additionalProperties": {"items": true}}`, under(2000), ""},
		"a huge key":         {`{"additionalProperties": {"items": true}}`, under(10_000), tooCostly},
		"numbers in an enum": {numbers, arrayOf(500, repeating("0")), ""},
		"too many of them":   {numbers, arrayOf(1000, repeating("0")), tooCostly},
		"strings in an enum": {codes, arrayOf(20_000, repeating(`"0"`)), ""},
	} {
		d := p.Evaluate(callOf("t", `{"a":`+c.value+`}`), factsWithSchema(t, `{"properties": {"a": `+c.schema+`}}`))
		assert.Equal(t, c.refusal == "", d.Allowed(), name)
		assert.Contains(t, d.Reason, c.refusal, name)
	}
}
