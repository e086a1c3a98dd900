package policy_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
)

func toolWith(t *testing.T, fields string) *policy.Definition {
	t.Helper()
	return definitionFrom(t, `{"name": "t", `+fields+`}`)
}

func TestPinV2IsTheHashOfTheNormalForm(t *testing.T) {
	d := toolWith(t, `"title": null, "inputSchema": {"required": ["b", "a"]}, "_meta": {"seen": 1, "ui": {"resourceUri": "ui://a"}}`)
	normal := `{"_meta":{"ui":{"resourceUri":"ui://a"}},"inputSchema":{"required":["a","b"]},"name":"t"}`
	assert.Equal(t, fmt.Sprintf("sha256:v2:%x", sha256.Sum256([]byte(normal))), d.PinV2())
}

func TestPinV2IgnoresWhatMeansTheSame(t *testing.T) {
	const envelope = `"type": "object", "required": ["result"], "properties": {"result": `
	for one, other := range map[string]string{
		`"inputSchema": {"properties": {"default": {"required": ["a", "b"]}}}`:   `"inputSchema": {"properties": {"default": {"required": ["b", "a"]}}}`,
		`"inputSchema": {"enum": [1, "a", null], "type": ["null", "string"]}`:    `"inputSchema": {"enum": [null, "a", 1.0], "type": ["string", "null"]}`,
		`"inputSchema": {"anyOf": [{"enum": [3, 1]}, {"enum": [2]}]}`:            `"inputSchema": {"anyOf": [{"enum": [2]}, {"enum": [1, 3]}]}`,
		`"inputSchema": {"dependentRequired": {"a": ["b", "c"]}}`:                `"inputSchema": {"dependentRequired": {"a": ["c", "b"]}}`,
		`"inputSchema": {"type": ["object"], "required": [], "properties": {}}`:  `"inputSchema": {` + namesDraft2020 + `"type": "object"}`,
		`"inputSchema": {"properties": {"a": {}}, "additionalProperties": {}}`:   `"inputSchema": {"properties": {"a": true}, "additionalProperties": true}`,
		`"inputSchema": {"$schema": "https://json-schema.org/draft-07/schema"}`:  `"inputSchema": {"$schema": "http://json-schema.org/draft-07/schema#"}`,
		`"title": "", "annotations": { }, "outputSchema": null`:                  `"description": null`,
		`"_meta": {"ui": {"visibility": ["app", "model"]}}`:                      `"_meta": {"ui": {"visibility": ["model", "app"]}, "seen": 1}`,
		`"outputSchema": {` + namesDraft7 + `"type": "string"}`:                  `"outputSchema": {` + namesDraft7 + envelope + `{` + namesDraft7 + `"type": "string"}}}`,
		`"outputSchema": {"$id": "urn:a", "items": {"$ref": "#"}}`:               `"outputSchema": {` + envelope + `{"$id": "urn:a", "items": {"$ref": "#"}}}}`,
		`"outputSchema": {"items": {"$ref": "#"}, "default": [{"$ref": "#/a"}]}`: `"outputSchema": {` + envelope + `{"items": {"$ref": "#/properties/result"}, "default": [{"$ref": "#/a"}]}}}`,
	} {
		a, b := toolWith(t, one), toolWith(t, other)
		assert.True(t, b.MatchesPin(a.PinV2()), one)
		assert.Equal(t, strings.HasPrefix(one, `"_meta"`), b.MatchesPin(a.Pin()), "the first version of %s", one)
	}
}

func TestPinV2SeesEveryOtherChange(t *testing.T) {
	seen := map[string]string{}
	for _, fields := range []string{
		`"icons": []`, `"title": "x"`, `"description": "x"`, `"Description": "x"`, `"Description": null`, `"annotations": {"readOnlyHint": false}`,
		`"inputSchema": "x"`, `"inputSchema": {}`, `"inputSchema": {"required": ["a"]}`, `"inputSchema": {"required": "a"}`, `"inputSchema": {` + namesDraft7 + `"title": ""}`,
		`"inputSchema": {"title": ""}`, `"inputSchema": {"additionalProperties": true}`, `"inputSchema": {"additionalProperties": false}`,
		`"inputSchema": {"default": {"required": ["a", "b"]}}`, `"inputSchema": {"default": {"required": ["b", "a"]}}`,
		`"inputSchema": {"enum": [[1, 2]]}`, `"inputSchema": {"enum": [[2, 1]]}`,
		`"inputSchema": {"enum": [1, 2], "enumNames": ["a", "b"]}`, `"inputSchema": {"enum": [2, 1], "enumNames": ["a", "b"]}`,
		`"inputSchema": {"prefixItems": [true, false]}`, `"inputSchema": {"prefixItems": [false, true]}`,
		`"inputSchema": {"oneOf": [true]}`, `"inputSchema": {"oneOf": [true, true]}`,
		`"inputSchema": {"anyOf": [true, false], "items": {"$ref": "#/anyOf/0"}}`, `"inputSchema": {"anyOf": [false, true], "items": {"$ref": "#/anyOf/0"}}`,
		`"inputSchema": {"type": "string"}`, `"inputSchema": {"type": "object", "required": ["result"], "properties": {"result": {"type": "string"}}}`,
		`"outputSchema": {"type": "string"}`, `"outputSchema": {"type": "object", "description": "x", "required": ["result"], "properties": {"result": {"type": "string"}}}`,
		`"_meta": {"ui": {"resourceUri": "ui://a"}}`, `"_meta": {"ui": {"resourceUri": "ui://b"}}`, `"_meta": {"ui": {"visibility": ["app"]}}`,
		`"_meta": {"ui/resourceUri": "ui://a"}`, `"_meta": {"UI": {"resourceUri": "ui://a"}}`, `"_Meta": {"ui": {"resourceUri": "ui://a"}}`,
	} {
		pin := toolWith(t, fields).PinV2()
		assert.Regexp(t, "^sha256:v2:[0-9a-f]{64}$", pin)
		assert.Empty(t, seen[pin], fields)
		seen[pin] = fields
	}
	assert.False(t, new(policy.Definition).MatchesPin(""))
}

func TestStoredPinsOfBothVersionsHold(t *testing.T) {
	read := func(name string) string { return string(testenv.Sample(t, name)) }
	p, err := policy.Parse([]byte(read("pins-v2.json")))
	require.NoError(t, err)
	const oldFails, newFails = "definition_changed /tools/old/pin", "definition_changed /tools/new/pin"
	for change, want := range map[[2]string][2]string{
		{"", ""}:                           {"allow", "allow"},
		{`"day", "city"`, `"city", "day"`}: {oldFails, "allow"},
		{"ui://forecast", "ui://other"}:    {"allow", newFails},
		{"the forecast", "the password"}:   {oldFails, newFails},
	} {
		definitions, err := policy.ParseDefinitions([]byte(strings.ReplaceAll(read("pins-v2.tools.json"), change[0], change[1])))
		require.NoError(t, err)
		facts := policy.Facts{Definitions: map[string]*policy.Definition{"old": definitions[0], "new": definitions[1]}}
		assertVerdicts(t, p, facts, map[string]string{"old": want[0], "new": want[1]})

		warnings := p.Lint(policy.LintTool{Definition: definitions[0]}, policy.LintTool{Definition: definitions[1]})
		assert.Equal(t, strings.Count(want[0]+want[1], "/pin"), strings.Count(fmt.Sprint(warnings), "pin sha256:v2:"), "%v", warnings)
	}
}
