package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

func TestArgumentsMustBeOneWellFormedObject(t *testing.T) {
	readsNothing := ruleForT(t, ``)
	readsInside := ruleForT(t, `"deny_if": [{"conditions": [{"path": "args.a[*].b", "op": "eq", "value": 9}]}]`)
	for _, p := range []*policy.Policy{readsNothing, readsInside} {
		for _, arguments := range []string{``, `null`, " null\n", "\t{ } \r\n", `{"a": [{"b": 1}, {"b": 1}], "\ud83d\ude00": 1e999}`} {
			assert.Equal(t, "allow", verdictOf(p.Evaluate(callOf("t", arguments), policy.Facts{})), arguments)
		}
		for _, arguments := range []string{
			` `, `[]`, `"{}"`, `1`, `true`, `nul`, `null null`, `{}{}`, `{},`, "{}\x00", "\ufeff{}", `{`, `{]`, `}`, `{"a"}`, `{"a":}`, `{"a":[}`, `{"a":[1,]}`,
			`{"a":[],}`, `{a:1}`, `{1:1}`, `{[]:1}`, `{"a":[01]}`, `{"x":NaN}`, `{"a":[],"\u0061":[]}`, `{"a":[{"b":1,"b":1}]}`, `{"x":[{"y":1,"y":1}]}`,
			"{\"x\":\"\xff\"}", "{\"\xff\":1}", `{"x":"\ud800"}`, "{\"x\":\"\n\"}",
		} {
			assert.Equal(t, "invalid_call", verdictOf(p.Evaluate(callOf("t", arguments), policy.Facts{})), "%q", arguments)
		}
	}
}

func TestArgumentsNestUpTo128Deep(t *testing.T) {
	nested := func(depth int) string {
		return `{"s": "[[\"[[", "a":` + strings.Repeat("[", depth-2) + `["]]\\", "[["]` + strings.Repeat("]", depth-2) + `}`
	}
	for _, steps := range []int{0, 1, 127} {
		p := ruleForT(t, `"require": [{"conditions": [{"path": "args.a`+strings.Repeat("[0]", steps)+`", "op": "exists", "value": true}]}]`)
		assertVerdicts(t, p, policy.Facts{}, map[string]string{
			"t " + nested(128): "allow", "t " + nested(129): "invalid_call", "t " + nested(100_000): "invalid_call",
		})
	}
	long, wide := strings.Repeat(" ", 5000), `t {"a": [`+strings.Repeat("[{}],", 1000)
	assertVerdicts(t, ruleForT(t, ``), policy.Facts{}, map[string]string{
		"t " + nested(128) + long: "allow", "t " + nested(129) + long: "invalid_call",
		wide + `1]}`: "allow", wide + `]}`: "invalid_call", wide + `1}}`: "invalid_call", wide + `{"b":1,"b":1}]}`: "invalid_call",
	})
}

func TestArgumentsHaveASizeLimit(t *testing.T) {
	sized := func(size int) string { return `t {"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}` }
	p := ruleForT(t, ``)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{sized(4 << 20): "allow", sized(4<<20 + 1): "invalid_call"})
	assertVerdicts(t, p, policy.Facts{MaxArgumentBytes: 4<<20 + 1}, map[string]string{sized(4<<20 + 1): "allow"})
	assertVerdicts(t, p, policy.Facts{MaxArgumentBytes: 20}, map[string]string{sized(20): "allow", sized(21): "invalid_call"})
}

func TestAKeyInAnotherCaseIsRefusedWhereverARuleReadsIt(t *testing.T) {
	const (
		condition = `{"path": "args.a[*].task", "op": "exists", "value": false}`
		never     = `{"path": "tool", "op": "eq", "value": "other"}`
		limit     = `"limits": [{"counter": "c", "max": 9, "window": 1, "when": [` + never + `%s]%s}]`
	)
	var manyKeys string
	for i := range 20 {
		manyKeys += fmt.Sprintf(`{"path": "args.a[0].k%d", "op": "exists", "value": false},`, i)
	}
	for _, rule := range []string{
		`"deny_if": [{"conditions": [` + never + `,` + condition + `]}]`,
		`"approval_if": [{"conditions": [` + never + `,` + condition + `]}]`,
		`"deny_if": [{"conditions": [` + manyKeys + `{"path": "args.a[0].task", "op": "exists", "value": false}]}]`,
		`"deny_if": [{"conditions": [` + never + `, {"path": "args.a[*]", "op": "schema", "value": {"properties": {"task": true}}}]}]`,
		fmt.Sprintf(limit, ","+condition, ""),
		fmt.Sprintf(limit, "", `, "per": "args.a[0].task"`),
		fmt.Sprintf(limit, "", `, "increment_from": "args.a[*].task"`),
		`"forwards": {"tool": "args.a[*].task"}`,
		`"forwards": {"tool": "args.name", "arguments": "args.a[*].task"}`,
	} {
		p := policyOf(t, "allow", `"restrictions": [{"tools": ["t"], `+rule+`}]`)
		for _, key := range []string{`"Task"`, `"taſk"`, `"tas\u212a"`} {
			arguments := `{"name": "x", "a": [{"task": "{}", ` + key + `: 1}]}`
			assert.Contains(t, p.Evaluate(callOf("t", arguments), policy.Facts{}).Reason, `differs from "task"`, "%s with %s", rule, key)
			assert.Equal(t, "allow", verdictOf(p.Evaluate(callOf("not_in_force", arguments), policy.Facts{})))
		}
		assertVerdicts(t, p, policy.Facts{}, map[string]string{`t {"name": "x", "Task": 1, "a": [{"task": "{}", "b": {"TASK": 1}}]}`: "allow"})
	}
}

func TestTwoSpellingsOfOneKeyCannotBothBeTrusted(t *testing.T) {
	p := policyOf(t, "deny", `"tools": {"t": {"deny_if": [{"conditions": [{"path": "args.n", "op": "gt", "value": 1}]}]}},
		"all_tools": {"deny_if": [{"conditions": [{"path": "args.N", "op": "lt", "value": 0}]}]}`)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{`t {"N": 900}`: "invalid_call"})
}

func TestValidateArgs(t *testing.T) {
	p := ruleForT(t, `"validate_args": true`)
	const refused = "invalid_call /tools/t/validate_args"
	assertVerdicts(t, p, factsWithSchema(t, `{"required": ["n"], "properties": {"n": {"type": "integer"}, "-i": true, "-I": true}}`), map[string]string{
		`t {"n": 1, "-i": 1, "-I": 1}`: "allow", `t`: refused, `t {"n": "1"}`: refused, `t {"n": 1, "N": "x"}`: refused,
		`t {"n": 1e400}`: "allow", `t {"n": 1, "x": [1e9999999]}`: refused,
		`t {"n": ` + strings.Repeat("1", 100) + `}`: "allow", `t {"n": ` + strings.Repeat("1", 101) + `}`: refused,
	})
	assertVerdicts(t, p, policy.Facts{}, map[string]string{"t": "unavailable"})
	for _, unusable := range []string{`{"type": "text"}`, `null`, `{"$ref": "other.json"}`} {
		d := p.Evaluate(callOf("t", ""), factsWithSchema(t, unusable))
		assert.Equal(t, "unavailable /tools/t/validate_args", verdictOf(d))
		assert.Empty(t, d.MissingTools)
	}
}

func TestSchemaKeysInAnotherCaseAreFoundThroughEveryApplicator(t *testing.T) {
	const draft7 = `"$schema": "http://json-schema.org/draft-07/schema#", `
	p := ruleForT(t, `"validate_args": true`)
	for schema, arguments := range map[string]string{ // @ is a schema that names the key k, and an object that has it
		`{"$defs": {"d": @}, "$ref": "#/$defs/d"}`:       `@`,
		`{"allOf": [{"anyOf": [true, {"oneOf": [@]}]}]}`: `@`,
		`{"if": @}`:                                       `@`,
		`{"if": true, "then": @}`:                         `@`,
		`{"if": false, "else": @}`:                        `@`,
		`{"not": {"required": ["k", "z"]}}`:               `@`,
		`{"dependentRequired": {"k": []}}`:                `@`,
		`{"dependentSchemas": {"z": @}}`:                  `@`,
		`{` + draft7 + `"dependencies": {"z": @}}`:        `@`,
		`{"properties": {"k": true, "a": {"$ref": "#"}}}`: `{"a": {"a": @}}`,
		`{"$dynamicAnchor": "n", "properties": {"k": true, "a": {"$dynamicRef": "#n"}}}`:  `{"a": @}`,
		`{"patternProperties": {"^a": @}}`:                                                `{"ab": @}`,
		`{"additionalProperties": {"items": @}}`:                                          `{"a": [1, @]}`,
		`{"unevaluatedProperties": {"prefixItems": [true, @]}}`:                           `{"a": [1, @]}`,
		`{"additionalProperties": {"contains": @}}`:                                       `{"a": [1, @]}`,
		`{` + draft7 + `"additionalProperties": {"items": [true], "additionalItems": @}}`: `{"a": [1, @]}`,
	} {
		assertVerdicts(t, p, factsWithSchema(t, strings.ReplaceAll(schema, "@", `{"properties": {"k": true}}`)), map[string]string{
			"t " + strings.ReplaceAll(arguments, "@", `{"k": 1}`): "allow",
			"t " + strings.ReplaceAll(arguments, "@", `{"K": 1}`): "invalid_call /tools/t/validate_args",
		})
	}
}

func TestConditionsSeeSchemaDefaults(t *testing.T) {
	facts := factsWithSchema(t, `{"$defs": {"one": {"default": 1}}, "properties": {
		"n": {"default": 1}, "two": {"default": 2}, "ref": {"allOf": [{"$ref": "#/$defs/one"}]}, "plain": {"default": null},
		"either": {"anyOf": [{"default": 1}, {"default": 2}]}, "list": {"default": [1]},
		"opts": {"anyOf": [{"properties": {"n": {"default": 1}}}, {"type": "null"}]}, "whole": {"default": {"n": 1}},
		"items": {"items": {"properties": {"n": {"default": 1}}}}}}`)
	for _, row := range [][3]string{
		{"args.n", `{}`, "T"}, {"args.n", `{"n": 2}`, "F"}, {"args.ref", `{}`, "T"}, {"args.plain", `{"plain": null}`, "F"},
		{"args.n", `{"n": null}`, "?"}, {"args.two", `{"two": null}`, "F"}, // null may or may not become the default
		{"args.either", `{}`, "?"}, {"args.either", `{"either": 1}`, "T"}, {"args.list[*]", `{}`, "T"}, {"args.list[*]", `{"list": []}`, "F"},
		{"args.opts.n", `{}`, "T"}, {"args.opts.n", `{"opts": {}}`, "T"}, {"args.opts.n", `{"opts": null}`, "?"}, {"args.opts", `{}`, "F"},
		{"args.whole.n", `{}`, "T"}, {"args.whole.n", `{"whole": {}}`, "F"},
		{"args.items[*].n", `{"items": [{}]}`, "T"}, {"args.items[0].n", `{"items": [{}]}`, "T"}, {"args.items[*].n", `{}`, "F"},
	} {
		assert.Equal(t, row[2], outcomeIn(t, "deny_if", `"op": "eq", "value": 1, "path": "`+row[0]+`"`, callOf("t", row[1]), facts), "%s on %s", row[0], row[1])
	}
	unvalidated := ruleForT(t, `"deny_if": [{"conditions": [{"path": "args.n", "op": "eq", "value": 1}]}]`)
	assertVerdicts(t, unvalidated, facts, map[string]string{"t": "allow"})
}

func TestLimitsAndForwardsSeeSchemaDefaults(t *testing.T) {
	facts := factsWithSchema(t, `{"properties": {"n": {"default": 7}, "repo": {"default": "Main"}, "tool": {"default": "pay"}, "with": {"default": {"n": 9}}}}`)
	limited := ruleForT(t, `"validate_args": true, "limits": [{"counter": "c", "max": 9, "window": 1, "increment_from": "args.n", "per": "args.repo"}]`)
	charge := limited.Evaluate(callOf("t", ""), facts).Charges[0]
	assert.Equal(t, "7 args.repo=main", fmt.Sprint(charge.Amount, " ", charge.Key.Partition))
	assertVerdicts(t, limited, facts, map[string]string{`t {"n": null}`: "invalid_call /tools/t/limits/0"})

	forwarding := policyOf(t, "deny", `"tools": {"t": {"validate_args": true, "forwards": {"tool": "args.tool", "arguments": "args.with"}},
		"pay": {"deny_if": [{"conditions": [{"path": "args.n", "op": "gt", "value": 5}]}]}}`)
	assertVerdicts(t, forwarding, facts, map[string]string{
		`t`: "condition /tools/pay/deny_if/0", `t {"with": {}}`: "allow",
		`t {"with": null}`: "invalid_call /tools/pay/deny_if/0", `t {"tool": null}`: "invalid_call /tools/t/forwards",
	})
}
