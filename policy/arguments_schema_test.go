package policy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

const (
	namesDraft7    = `"$schema": "http://json-schema.org/draft-07/schema#", `
	namesDraft2020 = `"$schema": "https://json-schema.org/draft/2020-12/schema", `
	misfit         = "invalid_call /tools/t/validate_args"
)

func TestPatternsAreECMAWhereverTheyStand(t *testing.T) {
	p := ruleForT(t, `"validate_args": true`)
	for schema, arguments := range map[string]string{ // @ is the pattern, and the string that meets it
		`{"properties": {"pattern": {"pattern": @}}}`:                                                                       `{"pattern": @}`,
		`{"propertyNames": {"pattern": @}}`:                                                                                 `{@: 1}`,
		`{"patternProperties": {@: true}, "additionalProperties": false}`:                                                   `{@: 1}`,
		`{"allOf": [{"patternProperties": {@: true}}], "unevaluatedProperties": false}`:                                     `{@: 1}`,
		`{"properties": {"default": {"$ref": "#/components/a"}}, "components": {"a": {"pattern": @}}}`:                      `{"default": @}`,
		`{"properties": {"a": {"$ref": "#/patternProperties/(%3F=z)~1"}}, "patternProperties": {"(?=z)/": {"pattern": @}}}`: `{"a": @}`,
	} {
		for pattern, texts := range map[string][2]string{
			`"^(?!-)[a-z-]+$"`: {`"a-"`, `"-a"`}, `"^[\\u4e00-\\u9fa5]{1,2048}$"`: {`"中"`, `"u"`}, `"^\\s$"`: {`"\u00a0"`, `"\u0085"`}, `"^.$"`: {`"😀"`, `"\r"`},
		} {
			for _, draft := range []string{"", namesDraft7} {
				if draft != "" && strings.Contains(schema, "unevaluated") {
					continue
				}
				assertVerdicts(t, p, factsWithSchema(t, "{"+draft+strings.ReplaceAll(schema[1:], "@", pattern)), map[string]string{
					"t " + strings.ReplaceAll(arguments, "@", texts[0]): "allow", "t " + strings.ReplaceAll(arguments, "@", texts[1]): misfit,
				})
			}
		}
	}
	data := factsWithSchema(t, `{"const": {"pattern": "(?=a)"}}`)
	assertVerdicts(t, p, data, map[string]string{`t {"pattern": "(?=a)"}`: "allow"})
}

func TestAPatternThatCannotBeRunAffectsOnlyValuesThatReachIt(t *testing.T) {
	const unusable = "unavailable /tools/t/validate_args"
	p := ruleForT(t, `"validate_args": true`)
	for _, pattern := range []string{`"(a)\\1"`, `"("`, `"a{999999}"`} {
		facts := factsWithSchema(t, strings.ReplaceAll(`{"properties": {"a": {"pattern": @}, "b": {"not": {"pattern": @}}, "n": {"type": "number"},
			"o": {"patternProperties": {@: true}}, "untaken": {"if": false, "then": {"patternProperties": {@: true}}}}}`, "@", pattern))
		assertVerdicts(t, p, facts, map[string]string{
			`t {"n": 1, "a": 1, "o": {}, "untaken": {"k": [1]}}`: "allow", `t {"n": "1"}`: misfit,
			`t {"a": "aa"}`: unusable, `t {"b": "aa"}`: unusable, `t {"o": {"k": 1}}`: unusable,
		})
		assert.ErrorContains(t, facts.Definitions["t"].CheckSchema(), "cannot be run")
	}
}

func TestThePatternOfAConditionMustAgreeWithRE2(t *testing.T) {
	for _, row := range [][3]string{
		{`^(?!-)\\w+$`, `"a"`, "T"}, {`^(?!-)\\w+$`, `"-"`, "F"}, {`(?i)^a$`, `"A"`, "T"},
		{`rm.*-rf`, `"rm -rf"`, "T"}, {`rm.*-rf`, `"rm\n-rf"`, "F"}, {`rm.*-rf`, `"rm\r-rf"`, "?"}, {`\\s`, `"\u00a0"`, "?"},
	} {
		condition := `"path": "args.a", "op": "schema", "value": {"pattern": "` + row[0] + `"}`
		assert.Equal(t, row[2], outcomeIn(t, "deny_if", condition, callOf("t", `{"a": `+row[1]+`}`), policy.Facts{}), "%s on %s", row[0], row[1])
	}
}

func TestFormatIsAssertedByOldDraftsAndByConditions(t *testing.T) {
	const zoned, local = `t {"a": "2026-01-01T10:00:00Z"}`, `t {"a": "2026-01-01T10:00:00"}`
	for draft, want := range map[string]string{"": "allow", namesDraft2020: "allow", namesDraft7: misfit} {
		schema := `{` + draft + `"properties": {"a": {"format": "date-time"}}}`
		assertVerdicts(t, ruleForT(t, `"validate_args": true`), factsWithSchema(t, schema), map[string]string{zoned: "allow", local: want})
		assertVerdicts(t, schemaRule(t, "args", schema), policy.Facts{}, map[string]string{
			zoned: "allow", local: "condition /tools/t/require/0", `t {"a": "2026-01-01T10:00Z"}`: "condition /tools/t/require/0",
		})
	}
}

func TestADefaultBesideAReferenceReplacesItsTargets(t *testing.T) {
	isProd := func(facts policy.Facts, path string) string {
		return outcomeIn(t, "deny_if", `"op": "eq", "value": "prod", "path": "args.`+path+`"`, callOf("t", `{"list": [{}]}`), facts)
	}
	for _, draft := range []string{"", namesDraft7, namesDraft7 + `"$id": "https://example.com/t", `} {
		for _, from := range []string{`{"type": "string"}`, `{"default": "dev"}`} {
			facts := factsWithSchema(t, `{`+draft+`"properties": {"from": `+from+`,
				"to": {"$ref": "#/properties/from", "default": "prod"},
				"wrapped": {"allOf": [{"$ref": "#/properties/from"}], "default": "prod"},
				"onward": {"$ref": "#/properties/to"},
				"é ~": {"$ref": "#/properties/from", "default": "prod"},
				"odd": {"$ref": "#/properties/%C3%A9%20~0"},
				"list": {"items": {"properties": {"to": {"$ref": "#/properties/from", "default": "prod"}}}},
				"none": {"$ref": "#/properties/to", "default": null}}}`)
			require.NoError(t, facts.Definitions["t"].CheckSchema())
			for path, want := range map[string]string{"to": "T", "wrapped": "T", "onward": "T", "odd": "T", "list[0].to": "T", "from": "F", "none": "F"} {
				assert.Equal(t, want, isProd(facts, path), "%s with %s%s", path, draft, from)
			}
		}
	}
}
