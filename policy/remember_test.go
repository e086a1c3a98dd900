package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
)

func TestANumberThatAServerRoundsForbidsAndDoesNotPermit(t *testing.T) {
	p := policyOf(t, "allow", `"history": {"used": {"window": "day"}, "tested": {"window": "day", "on": "success"}},
		"tools": {"t": {"remembers": [{"history": "used", "value": "args.id"}, {"history": "tested", "value": "args.id"}]}}`)
	seven, err := p.ValueSet("used", "", policy.Caller{}, "7")
	require.NoError(t, err)

	d := p.Evaluate(callOf("t", `{"id": 7.00000000000000000001}`), policy.Facts{Reserves: true})
	require.Len(t, d.Values, 1)
	assert.Equal(t, seven.Keep, d.Values[0].Keep)
	assert.Len(t, d.Charges, 1)
	assert.Empty(t, d.OnSuccess)

	d = p.Evaluate(callOf("t", `{"id": 1e999}`), policy.Facts{Reserves: true})
	assert.Len(t, d.Charges, 1)
	assert.Empty(t, d.OnSuccess)
}

func TestTheStoredSampleOfRememberedValuesKeepsItsDigest(t *testing.T) {
	sample := testenv.Sample(t, "policy-v1-values.json")
	p, err := policy.Parse(sample)
	require.NoError(t, err)
	assert.Equal(t, "sha256:0aba50ade7c60521a19c6953ae40d92110c58d8187b6c3d30f18eadf1a90b866", p.Digest())

	written, err := p.Document().JSON()
	require.NoError(t, err)
	assert.JSONEq(t, string(sample), string(written))
}
