package schema

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/work"
)

const draft7 = `"$schema": "http://json-schema.org/draft-07/schema#", `

// listOf fills about size bytes with elements, in which # stands for the index.
func listOf(size int, element string) string {
	var list strings.Builder
	for i := 0; list.Len() < size; i++ {
		list.WriteString("," + strings.ReplaceAll(element, "#", fmt.Sprint(i)))
	}
	return list.String()[1:]
}

func timesOver(count int, schema string) string {
	return `{` + draft7 + `"allOf": [` + strings.Repeat(schema+",", count-1) + schema + `]}`
}

// filter is a recursive anyOf whose branches differ in a key that comes last.
func filter(leaf string, depth int, text string) (schema, value string) {
	group := `{"properties": {"op": {"const": "%s"}, "of": {"items": {"$ref": "#"}}}, "required": ["op"]}`
	schema = fmt.Sprintf(`{`+draft7+`"anyOf": [`+group+`, `+group+`, {"properties": {"field": %s}, "required": ["field"]}]}`, "and", "or", leaf)
	return schema, strings.Repeat(`{"of": [`, depth) + `{"field": "` + text + `"}` + strings.Repeat(`], "op": "or"}`, depth)
}

type load struct {
	schema, value string
	want          string // in the error
}

// ordinaryLoads are large, and get an answer.
func ordinaryLoads(size int) map[string]load {
	long := strings.Repeat("a", size)
	patterned, nested := filter(`{"pattern": "^[a-z_]+$"}`, 60, long)
	formatted, nestedShort := filter(`{"format": "date-time"}`, 60, long[:60_000])
	return map[string]load{
		"strings":        {`{"items": {"type": "string", "maxLength": 9}}`, "[" + listOf(size, `"a"`) + "]", ""},
		"wrong elements": {`{"items": {"type": "string"}}`, "[" + listOf(size, `1`) + "]", "expected string"},
		"integers":       {`{"items": {"type": "integer", "minimum": 0, "maximum": 9007199254740991}}`, "[" + listOf(size, `0`) + "]", ""},
		"floats":         {`{"items": {"type": "number", "minimum": -1}}`, "[" + listOf(size, `0.1234567890123456#`) + "]", ""},
		"records": {
			`{"items": {"$ref": "#/$defs/r"}, "$defs": {"r": {"properties": {"id": {"enum": [1, 2]}, "tags": {"anyOf": [{"type": "null"}, {"items": true}]}}, "required": ["id"]}}}`,
			"[" + listOf(size, `{"id":1,"tags":["a"]}`) + "]", "",
		},
		"keys":               {`{"patternProperties": {"^(?!x)": {"type": "integer"}}, "unevaluatedProperties": false}`, "{" + listOf(size, `"k#":1`) + "}", ""},
		"unique numbers":     {`{"uniqueItems": true}`, "[" + listOf(size, `#`) + "]", ""},
		"duplicates":         {`{"uniqueItems": true}`, "[" + listOf(size/2, `1`) + "]", "uniqueItems"},
		"a huge key":         {`{"additionalProperties": {"items": {"type": "number"}}}`, `{"` + long[:size/2] + `": [` + listOf(size/2, `1`) + "]}", ""},
		"base64":             {`{` + draft7 + `"contentEncoding": "base64", "pattern": "^$|^(?:[0-9a-zA-Z+/]{4})*(?:[0-9a-zA-Z+/]{2}==|[0-9a-zA-Z+/]{3}=)?$"}`, `"` + long + `"`, ""},
		"a data address":     {`{` + draft7 + `"format": "uri"}`, `"data:,` + long + `"`, ""},
		"a nested pattern":   {patterned, nested, ""},
		"a nested bad value": {formatted, nestedShort, "anyOf"},
	}
}

// costlyLoads each repeat one kind of work, until the steps run out.
func costlyLoads(size int) map[string]load {
	long, ones := `"`+strings.Repeat("a", size)+`"`, "["+listOf(size, "1")+"]"
	doubling, nested := filter(`true`, 60, "")
	doubling = strings.NewReplacer(draft7, `"$dynamicAnchor": "n", `, `"$ref": "#"`, `"$dynamicRef": "#n"`).Replace(doubling)
	loads := map[string]load{
		"branches":   {schema: doubling, value: nested},
		"elements":   {schema: timesOver(200, `{"items": {"type": "number"}}`), value: ones},
		"lengths":    {schema: timesOver(2000, `{"minLength": 1}`), value: long},
		"escapes":    {schema: timesOver(2000, `{"minLength": 1}`), value: `"` + strings.Repeat(`\n`, size/2) + `"`},
		"lookaheads": {schema: `{"pattern": "(?=.*b)"}`, value: long},
		"counts":     {schema: `{"pattern": "a{1,99999}b"}`, value: long},
		"properties": {schema: `{"pattern": "[\\p{Lu}\\p{N}\\P{Cn}]{999}b"}`, value: `"` + strings.Repeat("中", size/3) + `"`},
		"programs":   {schema: `{"items": {"anyOf": [` + listOf(300, `{"pattern": "b{99999}#"}`) + `, true]}}`, value: "[" + listOf(size, `""`) + "]"},
		"formats":    {schema: timesOver(2000, `{"format": "uri"}`), value: `"a:/` + long[1:]},
		"dots":       {schema: `{` + draft7 + `"format": "ipv4"}`, value: `"` + strings.Repeat(".", size) + `"`},
		"regexes":    {schema: `{` + draft7 + `"items": {"format": "regex"}}`, value: "[" + listOf(size, `"`+strings.Repeat(`\\S`, 20_000)+`"`) + "]"},
		"content":    {schema: timesOver(200, `{"contentMediaType": "application/json"}`), value: `"` + ones + `"`},
		"arithmetic": {schema: `{"items": {"multipleOf": 1e-400}}`, value: "[" + listOf(size, "7e399") + "]"},
		"multiples":  {schema: timesOver(20, `{"items": {"multipleOf": 0.01}}`), value: "[" + listOf(size, "1.25") + "]"},
		"uniqueness": {schema: timesOver(200, `{"uniqueItems": true}`), value: "[" + listOf(size, "#") + "]"},
		"constants":  {schema: timesOver(200, `{"not": {"const": {}}}`), value: "{" + listOf(size, `"\n#":1`) + "}"},
		"names":      {schema: timesOver(2000, `{"required": ["z"]}`), value: "{" + listOf(size, `"é#":1`) + `,"z":1}`},
		"marks":      {schema: strings.Repeat(`{"unevaluatedItems": true, "allOf": [`, 100) + "true" + strings.Repeat("]}", 100), value: ones},
	}
	for name, l := range loads {
		loads[name] = load{l.schema, l.value, ErrTooComplex.Error()}
	}
	return loads
}

// check returns the bytes that c allocates on a load, garbage included.
func (l load) check(tb testing.TB, c *Checker) (allocated int, err error) {
	tb.Helper()
	schema, err := Compile([]byte(l.schema), Input)
	require.NoError(tb, err)
	value := []byte(l.value)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err = c.Validate(schema, value)
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc), err
}

func TestOrdinaryValuesCostInProportionToTheirSize(t *testing.T) {
	const size = 1 << 17
	for name, l := range ordinaryLoads(size) {
		var c Checker
		allocated, err := l.check(t, &c)
		if l.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, l.want, name)
		}
		assert.Less(t, allocated, 10*size, name)
		assert.Less(t, c.spent, MaxSteps/(4<<20)*size, "%s would be refused at 4 MiB", name)
	}
}

func TestEveryKindOfWorkIsPaidFor(t *testing.T) {
	const size, share = 1 << 17, 32 // of the limits on size and on steps
	for name, l := range costlyLoads(size) {
		allocated, err := l.check(t, &Checker{spent: MaxSteps - MaxSteps/share})
		assert.ErrorIs(t, err, ErrTooComplex, name)
		assert.Less(t, allocated, 40<<20, name)
	}
}

func TestAMeterStopsEveryKindOfWork(t *testing.T) {
	done := make(chan struct{})
	close(done)
	for name, l := range costlyLoads(1 << 17) {
		for _, meter := range []*work.Meter{{Quick: true}, {Done: done}} {
			_, err := l.check(t, &Checker{Meter: meter})
			if name == "dots" && meter.Quick {
				assert.ErrorIs(t, err, ErrTooComplex, "it is refused for its length")
			} else {
				assert.ErrorIs(t, err, work.ErrStopped, name)
			}
		}
	}
}

func TestReferencesNestOnlySoDeep(t *testing.T) {
	var chain strings.Builder
	for i := range 40 {
		fmt.Fprintf(&chain, `"d%d": {"$ref": "#/$defs/d%d"}, `, i, i+1)
	}
	l := load{schema: `{"$ref": "#/$defs/d0", "$defs": {` + chain.String() + `"d40": {"items": {"$ref": "#"}}}}`}
	for depth, want := range map[int]error{90: nil, 100: ErrTooComplex} {
		l.value = strings.Repeat("[", depth) + strings.Repeat("]", depth)
		_, err := l.check(t, new(Checker))
		assert.Equal(t, want, err)
	}
}

// BenchmarkLimit checks each load at the default limit on arguments. Run it with -benchtime 1x.
func BenchmarkLimit(b *testing.B) {
	for _, loads := range []map[string]load{ordinaryLoads(4 << 20), costlyLoads(4 << 20)} {
		for name, l := range loads {
			b.Run(name, func(b *testing.B) {
				schema, err := Compile([]byte(l.schema), Input)
				require.NoError(b, err)
				value := []byte(l.value)
				b.ReportAllocs()
				var c Checker
				for b.Loop() {
					c = Checker{}
					err = c.Validate(schema, value)
				}
				require.Equal(b, l.want == "", err == nil, "%v", err)
				b.ReportMetric(float64(c.spent)/1e6, "Msteps")
			})
		}
	}
}
