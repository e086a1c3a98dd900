package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/work"
)

func TestCompileRefuses(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte(`{}`), 0o600))
	address := strconv.Quote("file://" + filepath.ToSlash(file))
	for schema, want := range map[string]string{
		`{"$ref": ` + address + `}`:    "outside itself",
		`{"$schema": ` + address + `}`: "outside itself",
		`{"$ref": "other.json"}`:       `"other.json", outside itself`,
		`{"$ref": "#/$defs/missing"}`:  "not found",
		`{"$ref": "#"}`:                "infinite loop",
		`{"pattern": "(a)\\1"}`:        "backreference",
		`{"maximum": 1e9999999}`:       "exponent",
		`{"type": "text"}`:             `at "/type"`,
		`{} {}`:                        "not well-formed",
	} {
		_, err := Compile([]byte(schema), Condition)
		assert.ErrorContains(t, err, want, schema)
	}
}

func TestObjectsAreBounded(t *testing.T) {
	schema := func(objects int) []byte { return []byte(`{"examples": [` + strings.Repeat("{},", objects-1) + `1]}`) }
	_, err := Compile(schema(MaxObjects), Condition)
	assert.NoError(t, err)
	_, err = Compile(schema(MaxObjects+1), Condition)
	assert.ErrorContains(t, err, "more than 10000 objects")
	_, err = Compile([]byte(`{"allOf": [`+strings.Repeat("true,", 2*MaxObjects)+`true]}`), Input)
	assert.ErrorContains(t, err, "more than 20000 booleans")
}

func TestNumbersAreScreened(t *testing.T) {
	schema, err := Compile([]byte(`{"items": {"type": "number", "minimum": 0}}`), Condition)
	require.NoError(t, err)
	for _, number := range []string{"1e400", "1E-400", "1e+0400", strings.Repeat("9", 100)} {
		assert.NoError(t, new(Checker).Validate(schema, []byte("["+number+"]")), number)
	}
	for _, number := range []string{"1e401", "1e-401", "1e99999999999999999999", strings.Repeat("9", 101)} {
		assert.ErrorIs(t, new(Checker).Validate(schema, []byte("["+number+"]")), ErrNumber, number)
	}
}

func TestMismatchHoldsNoValue(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{`{"type": "integer"}`, `"secret"`, "expected integer, but got string"},
		{`{"maximum": 5}`, `7777`, "must be <= 5"},
		{`{"multipleOf": 5}`, `7777`, `it does not meet the schema's "multipleOf"`},
		{`{"maxLength": 2}`, `"secret"`, "length must be <= 2"},
		{`{"enum": ["a", "b"]}`, `"secret"`, `value must be one of "a", "b"`},
		{`{"anyOf": [{"type": "null"}, {"maximum": 5}]}`, `7777`, `it does not meet the schema's "anyOf"`},
		{`{"$schema": "http://json-schema.org/draft-07/schema#", "format": "email"}`, `"secret"`, `it does not meet the schema's "format"`},
		{`{"required": ["c", "a", "b"]}`, `{"a": "secret"}`, "missing properties: 'c', 'b'"},
		{`{"properties": {"a/b": {"items": {"const": 1}}}}`, `{"z": [[]], "a/b": [1, 7777]}`, `at "/a~1b/1": value must be 1`},
		{`{"propertyNames": {"pattern": "^(?!b)"}}`, `{"a": {}, "b": "secret"}`, `at "/b": does not match pattern '^(?!b)'`},
		{`{"items": {"additionalProperties": false}}`, `[{"secret": 1}]`, `at "/0": it has a property that the schema does not allow`},
		{`false`, `"secret"`, "the schema allows nothing here"},
	} {
		schema, err := Compile([]byte(c.schema), Condition)
		require.NoError(t, err)
		var mismatch *Mismatch
		require.ErrorAs(t, new(Checker).Validate(schema, []byte(c.value)), &mismatch)
		assert.Equal(t, c.want, mismatch.Error())
	}
}

func TestThePatternsOfAnInputSchemaAreBoundedTogether(t *testing.T) {
	long := strings.Repeat("a", 50_000)
	raw := []byte(`{"prefixItems": [{"pattern": "|1` + long + `"}, {"pattern": "|2` + long + `"}, {"pattern": "|3` + long + `"}]}`)
	schema, err := Compile(raw, Input)
	require.NoError(t, err)
	assert.NoError(t, new(Checker).Validate(schema, []byte(`["", ""]`)))
	assert.ErrorContains(t, new(Checker).Validate(schema, []byte(`["", "", ""]`)), "bytes of patterns")

	_, err = Compile([]byte(`{"pattern": "`+long+long+long+`"}`), Condition)
	assert.NoError(t, err, "the author of a policy is trusted")
}

func FuzzValidate(f *testing.F) {
	f.Add(`{"properties": {"a": {"$ref": "#", "default": 1}}, "patternProperties": {"(?!a)": {"multipleOf": 0.5}}}`, `{"a": {"b": 1e2}}`)
	f.Add(`{`+draft7+`"items": [{"format": "time", "enum": ["a", {"b": []}]}], "uniqueItems": true}`, `["\\n", -0.0]`)
	f.Fuzz(func(t *testing.T, raw, value string) {
		if json.Valid([]byte(raw)) {
			assert.True(t, json.Valid(Normalize([]byte(raw), true)))
		}
		schema, err := Compile([]byte(raw), Input)
		if err != nil || !jsontext.Value(value).IsValid() {
			return
		}
		c := Checker{Meter: &work.Meter{Quick: true}}
		first := c.Validate(schema, []byte(value))
		c.Reset()
		c.Meter = &work.Meter{Quick: true}
		assert.Equal(t, first, c.Validate(schema, []byte(value)), "a checker that is used again")
	})
}

func FuzzValuesAreFoundWhereTheDecoderFindsThem(f *testing.F) {
	f.Add(` {"a\\": [true,false, null,-1.5E+3 ,"\\\"]", ""],	"": {}, "b":0} `)
	f.Add(`7`)
	f.Fuzz(func(t *testing.T, raw string) {
		if !jsontext.Value(raw).IsValid() {
			return
		}
		found, err := readText([]byte(raw))
		if errors.Is(err, ErrNumber) || errors.Is(err, errDepth) {
			return
		}
		require.NoError(t, err)
		var compare func(v value)
		compare = func(v value) {
			decoder := jsontext.NewDecoder(bytes.NewReader(v.raw()))
			assert.True(t, jsontext.Value(v.raw()).IsValid(), "%s", v.raw())
			_, err := decoder.ReadToken()
			require.NoError(t, err)
			for at := v.at + 1; at < found.spans[v.at].next; at = found.spans[at].next {
				want, err := decoder.ReadValue()
				require.NoError(t, err)
				assert.Equal(t, string(want), string(value{found, at}.raw()))
				compare(value{found, at})
			}
			_, err = decoder.ReadValue()
			assert.Error(t, err, "a value was missed")
		}
		assert.Equal(t, strings.TrimSpace(raw), string(value{found, 0}.raw()))
		compare(value{found, 0})
	})
}
