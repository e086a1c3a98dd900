package policy_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

func roundTrip[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	again, err := json.Marshal(value)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(again))
	return value
}

func TestPartsOfADocumentAreReadStrictly(t *testing.T) {
	assert.Equal(t, policy.Rule{Action: policy.Deny, Records: []string{"declared elsewhere"}},
		roundTrip[policy.Rule](t, `{"action": "deny", "records": ["declared elsewhere"]}`))
	assert.Equal(t, policy.Restriction{Tools: []string{"a"}, Rule: policy.Rule{Action: policy.Deny}},
		roundTrip[policy.Restriction](t, `{"tools": ["a"], "action": "deny"}`))
	assert.Equal(t, policy.Tools{{Name: "b"}, {Name: "a", Rule: policy.Rule{Action: policy.Hide}}},
		roundTrip[policy.Tools](t, `{"b": {}, "a": {"action": "hide"}}`))

	for text, want := range map[string]string{
		`{"acton": "deny"}`:                     "(at /acton)",
		`{"action": "deny", "action": "allow"}`: "(at /action)",
		`{"limits": [{"counter": "c"}]}`:        "(at /limits/0/max)",
		`null`:                                  "invalid policy",
	} {
		assert.ErrorContains(t, json.Unmarshal([]byte(text), new(policy.Rule)), want, text)
	}
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"tools": ["a"], "acton": "deny"}`), new(policy.Restriction)), "(at /acton)")
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"a": {"acton": "deny"}}`), new(policy.Tools)), "(at /a/acton)")
}

func TestDefinitionsAreUnmarshalledAsTheyAreParsed(t *testing.T) {
	tools := roundTrip[[]*policy.Definition](t, `[{"name": "wipe", "description": "Deletes it all."}]`)
	assert.Equal(t, "wipe", tools[0].Name())
	assert.Equal(t, "Deletes it all.", tools[0].Description())
	assert.ErrorContains(t, json.Unmarshal([]byte(`[{"description": "No name."}]`), &tools), `"name" must be`)
}

func TestADecisionInJSONSaysWhetherItAllows(t *testing.T) {
	for want, decision := range map[string]policy.Decision{
		`{"allowed": true}`:  ruleForT(t, `"reason": "Unused."`).Evaluate(callOf("t", ""), policy.Facts{}),
		`{"allowed": false}`: {},
	} {
		text, err := json.Marshal(decision)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(text))
	}
}
