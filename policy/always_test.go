package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

func policyWithAlways(pattern string) (*policy.Policy, error) {
	return policy.Parse([]byte(`{"version": "1", "default": "deny",
		"history": {"known": {"window": "day", "ignore_case": true, "always": "` + pattern + `"}},
		"tools": {"send": {"require": [{"conditions": [{"path": "args.to[*]", "op": "seen_in", "value": "known"}]}]}}}`))
}

func TestOnlyWhatAHistoryDoesNotAlwaysHaveIsLookedUp(t *testing.T) {
	p, err := policyWithAlways(`ann|bo|\\d`)
	require.NoError(t, err)
	for to, want := range map[string]int{`"ann", "BO"`: 0, `"ann", "anna", "jumbo", "ann\n"`: 3, `7`: 1} {
		d := p.Evaluate(policy.Call{Tool: "send", Arguments: []byte(`{"to": [` + to + `]}`)}, policy.Facts{Reserves: true})
		require.True(t, d.Allowed(), d.Reason)
		lookups := 0
		for _, set := range d.Values {
			lookups += len(set.Lookups)
		}
		assert.Equal(t, want, lookups, to)
	}
}

func TestAlwaysMustBeAPattern(t *testing.T) {
	for _, pattern := range []string{"", "(", "a)|(b"} {
		_, err := policyWithAlways(pattern)
		assert.ErrorContains(t, err, "/history/known/always", pattern)
	}
}
