package policy_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

func TestADecisionKeepsItsThrottlesWhileOthersAreMade(t *testing.T) {
	const throttle = `{"throttle": {"per_second": 1, "burst": 1}}`
	p := policyOf(t, "deny", `"tools": {"a*": `+throttle+`, "*b": `+throttle+`, "*c": `+throttle+`}`)
	kept := map[string][]policy.Bucket{}
	first := map[string][]policy.Bucket{}
	for tool, count := range map[string]int{"a": 1, "ab": 2, "ac": 2, "b": 1, "c": 1} {
		kept[tool] = p.Evaluate(callOf(tool, `{}`), policy.Facts{}).Throttles
		require.Len(t, kept[tool], count, tool)
		first[tool] = slices.Clone(kept[tool])
	}
	assert.Equal(t, first, kept)
	assert.NotEqual(t, kept["ab"], kept["ac"])
}
