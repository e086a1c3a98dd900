package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// In these, @ stands for a subschema, % for a value, & for a number and ~ for a count.
var (
	keywordsOfAllDrafts = []string{
		`"type": "object"`, `"type": "array"`, `"type": ["string", "null"]`, `"type": ["integer", "boolean"]`, `"type": "number"`, `"enum": [%, "z"]`,
		`"minimum": &`, `"maximum": &`, `"multipleOf": 0.5`, `"multipleOf": 3`, `"minLength": ~`, `"maxLength": ~`, `"pattern": "^a|b$"`,
		`"minItems": ~`, `"maxItems": ~`, `"uniqueItems": true`, `"items": @`, `"minProperties": ~`, `"maxProperties": ~`, `"required": ["a"]`, `"required": ["b", "é"]`,
		`"properties": {"a": @, "b": @}`, `"properties": {"ab": {"$ref": "#"}}`, `"patternProperties": {"^a": @, "b": @}`, `"additionalProperties": @`,
		`"additionalProperties": false`, `"additionalProperties": true`, `"dependencies": {"a": ["b"], "b": @}`,
		`"allOf": [@, @]`, `"anyOf": [@, @]`, `"oneOf": [@, @, @]`, `"not": @`, `"$ref": "#/definitions/d"`,
	}
	keywordsOfTuples = []string{`"items": [@, @]`, `"items": [@], "additionalItems": @`, `"items": [@], "additionalItems": false`}
	keywordsSince7   = []string{
		`"const": %`, `"exclusiveMinimum": &`, `"exclusiveMaximum": &`, `"contains": @`, `"propertyNames": @`, `"if": @, "then": @, "else": @`, `"if": @`, `"not": true`, `"items": false`,
	}
	keywordsSince2019 = []string{
		`"unevaluatedProperties": @`, `"unevaluatedProperties": false`, `"unevaluatedItems": @`, `"unevaluatedItems": false`,
		`"contains": @, "minContains": ~, "maxContains": ~`, `"dependentRequired": {"b": ["a"]}`, `"dependentSchemas": {"a": @}`,
	}
	keywordsByDraft = map[string][][]string{
		"http://json-schema.org/draft-04/schema#": {keywordsOfAllDrafts, keywordsOfTuples, {`"minimum": &, "exclusiveMinimum": true`}},
		"http://json-schema.org/draft-07/schema#": {keywordsOfAllDrafts, keywordsOfTuples, keywordsSince7, {
			`"format": "ipv4"`, `"contentEncoding": "base64"`, `"contentMediaType": "application/json"`, `"contentEncoding": "base64", "contentMediaType": "application/json"`,
		}},
		"https://json-schema.org/draft/2019-09/schema": {keywordsOfAllDrafts, keywordsOfTuples, keywordsSince7, keywordsSince2019},
		"https://json-schema.org/draft/2020-12/schema": {keywordsOfAllDrafts, keywordsSince7, keywordsSince2019, {`"prefixItems": [@, @]`, `"format": "ipv4"`}},
	}
	numbers = strings.Fields(`0 -0.0 1 1.0 10e-1 -1 1.5 3 0.3e1 100 1E2 0.1 0.10000000000000000001 9007199254740992 9007199254740993 1e400 -1e-400`)
	scalars = append(strings.Fields(`null true false "" "a" "\u0061" "ab" "cb" "😀é" "1.2.3.4" "e30=" "[1]"`), numbers...)
)

type generator struct {
	*rand.Rand
	keywords [][]string
}

func (g generator) pick(list []string) string { return list[g.IntN(len(list))] }

func (g generator) value(depth int) string {
	var children []string
	switch kind := g.IntN(3); {
	case depth == 0 || kind == 0:
		return g.pick(scalars)
	case kind == 1:
		for range g.IntN(4) {
			children = append(children, g.value(depth-1))
		}
		return "[" + strings.Join(children, ", ") + "]"
	}
	names := []string{`"a"`, `"b"`, `"ab"`, g.pick([]string{`"é"`, `"\u00e9"`})}
	for _, i := range g.Perm(len(names))[:g.IntN(4)] {
		children = append(children, names[i]+" : "+g.value(depth-1))
	}
	return "{" + strings.Join(children, ",") + "}"
}

func (g generator) schema(depth int) map[string]json.RawMessage {
	schema := map[string]json.RawMessage{}
	for range min(depth, 1) * (1 + g.IntN(3)) {
		var text strings.Builder
		for _, c := range g.pick(g.keywords[g.IntN(len(g.keywords))]) {
			switch c {
			case '@':
				text.Write(marshal(g.schema(depth - 1)))
			case '%':
				text.WriteString(g.value(1))
			case '&':
				text.WriteString(g.pick(numbers))
			case '~':
				fmt.Fprint(&text, g.IntN(3))
			default:
				text.WriteRune(c)
			}
		}
		if err := json.Unmarshal([]byte("{"+text.String()+"}"), &schema); err != nil {
			panic(err)
		}
	}
	return schema
}

func marshal(value any) []byte {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return raw
}

// agreeWithLibrary returns how many of the values fit, or false for a schema that both refuse.
func agreeWithLibrary(t *testing.T, raw []byte, values []string) (fitting int, compiles bool) {
	t.Helper()
	theirs, theirErr := newCompiler(raw).Compile(base)
	ours, err := Compile(raw, Input)
	require.Equal(t, theirErr == nil, err == nil, "%s: %v", raw, err)
	if err != nil {
		return 0, false
	}
	for _, text := range values {
		var decoded any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&decoded))
		want := theirs.Validate(decoded)
		if _, judged := errors.AsType[*Failure](want); want != nil && !judged {
			continue // the schema refers to itself without end
		}
		got := new(Checker).Validate(ours, []byte(text))
		if want == nil {
			fitting++
			require.NoError(t, got, "%s on %s", raw, text)
		} else {
			require.ErrorAs(t, got, new(*Mismatch), "%s on %s", raw, text)
		}
	}
	return fitting, true
}

func TestVerdictsAreThoseOfTheLibrary(t *testing.T) {
	const schemas, valuesEach = 250, 30
	for draft, keywords := range keywordsByDraft {
		g, fitting, compiled := generator{rand.New(rand.NewPCG(1, 2)), keywords}, 0, 0
		for range schemas {
			schema := g.schema(1 + g.IntN(3))
			schema["$schema"], schema["definitions"] = marshal(draft), marshal(map[string]any{"d": g.schema(2)})
			values := make([]string, valuesEach)
			for i := range values {
				values[i] = g.value(3)
			}
			if fit, ok := agreeWithLibrary(t, marshal(schema), values); ok {
				fitting, compiled = fitting+fit, compiled+1
			}
		}
		assert.Greater(t, compiled, schemas*3/4, draft)
		assert.InDelta(t, 0.5, float64(fitting)/float64(compiled*valuesEach), 0.35, "the share that fits %s", draft)
	}
}

func TestDynamicReferencesGoWhereTheLibrarysDo(t *testing.T) {
	const draft2019 = `"$schema": "https://json-schema.org/draft/2019-09/schema", `
	values := []string{`{}`, `{"a": {}}`, `{"a": {"z": 1}}`, `{"z": 1}`, `[1]`, `["x"]`, `{"items": {"type": "text"}}`, `{"items": {"type": "null"}}`}
	for _, schema := range []string{
		`{"$dynamicAnchor": "n", "$ref": "tree", "unevaluatedProperties": false,
			"$defs": {"t": {"$id": "tree", "$dynamicAnchor": "n", "properties": {"a": {"$dynamicRef": "#n"}}}}}`,
		`{"$dynamicAnchor": "n", "$ref": "tree", "unevaluatedProperties": false,
			"$defs": {"t": {"$id": "tree", "$dynamicAnchor": "n", "properties": {"a": {"$dynamicRef": "#"}}}}}`,
		`{"$ref": "list", "$defs": {"a/b c": {"$dynamicAnchor": "item", "type": "string"},
			"l": {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}}}}`,
		`{` + draft2019 + `"$recursiveAnchor": true, "$ref": "tree", "unevaluatedProperties": false,
			"$defs": {"t": {"$id": "tree", "$recursiveAnchor": true, "properties": {"a": {"$recursiveRef": "#"}}}}}`,
		`{"$ref": "https://json-schema.org/draft/2020-12/schema"}`,
		`{"$ref": "https://json-schema.org/draft/2019-09/schema"}`,
		`{"$ref": "http://json-schema.org/draft-07/schema#"}`,
	} {
		fitting, _ := agreeWithLibrary(t, []byte(schema), values)
		assert.True(t, 0 < fitting && fitting < len(values), schema)
	}
}
