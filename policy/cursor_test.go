package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

func TestAKeyAtAnyDepth(t *testing.T) {
	const condition = `"path": "args..owner", "op": "eq", "value": "acme"`
	assertVerdicts(t, ruleForT(t, entryOf("require", condition)), policy.Facts{}, map[string]string{
		`t {"owner": "acme", "a": [[{"b": {"own\u0065r": "acme"}}], 1]}`: "allow",
		`t {"owner": "acme", "a": [[{"b": {"owner": "other"}}]]}`:        "condition /tools/t/require/0",
		`t {"owner": "acme", "a": {"owner": null}}`:                      "condition /tools/t/require/0",
		`t {"a": {"b": []}}`:                             "condition /tools/t/require/0",
		`t {"a": {"owner": {"owner": "acme"}}}`:          "invalid_call /tools/t/require/0",
		`t {"owner": "acme", "a": [{"Owner": "other"}]}`: "invalid_call",
	})
	assertVerdicts(t, ruleForT(t, entryOf("deny_if", `"path": "args.a..[\"b c\"][*]..d", "op": "gt", "value": 1`)), policy.Facts{}, map[string]string{
		`t {}`: "allow",
		`t {"d": 2, "a": [{"d": 2, "b c": [{"d": 1}]}]}`: "allow",
		`t {"a": [{"b c": [{"e": {"d": 2}}]}]}`:          "condition /tools/t/deny_if/0",
		`t {"a": "text"}`:                                "invalid_call /tools/t/deny_if/0",
	})
}

func TestAKeyAtAnyDepthSeesDefaults(t *testing.T) {
	p := ruleForT(t, `"validate_args": true, `+entryOf("deny_if", `"path": "args..force", "op": "eq", "value": true`))
	facts := factsWithSchema(t, `{"properties": {"steps": {"items": {"properties": {"force": {"default": true}}}}}}`)
	assertVerdicts(t, p, facts, map[string]string{
		`t {"steps": [{"force": false}]}`:     "allow",
		`t {"steps": [{"force": false}, {}]}`: "condition /tools/t/deny_if/0",
	})
}

func TestAKeyAtAnyDepthIsNotOneValue(t *testing.T) {
	for _, rule := range []string{
		`"forwards": {"tool": "args..name"}`,
		`"limits": [{"counter": "c", "max": 1, "window": 1, "per": "args..repo"}]`,
		entryOf("require", `"path": "args.a", "op": "eq", "value_from": "caller.claims..a"`),
		entryOf("require", `"path": "caller..grant", "op": "eq", "value": "a"`),
		entryOf("require", `"path": ".args", "op": "eq", "value": "a"`),
	} {
		_, err := policy.Parse([]byte(denying(`"all_tools": {` + rule + `}`)))
		assert.Error(t, err, rule)
	}
}
