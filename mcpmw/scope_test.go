package mcpmw_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

func TestTheCallerScopeCountsOneGrantOnEveryServer(t *testing.T) {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "allow",
		"all_tools": {"limits": [{"counter": "calls", "max": 1, "window": 3600, "scope": "caller"}]}}`))
	require.NoError(t, err)
	store := ratelimit.NewMemory()
	admit := func(server, grant string) error {
		guard, err := mcpmw.New(p, mcpmw.WithServerName(server), mcpmw.WithStore(store))
		require.NoError(t, err)
		_, err = guard.Admit(t.Context(), policy.Call{Tool: "t", Caller: policy.Caller{Grant: grant}})
		return err
	}

	require.NoError(t, admit("shop", "ann"))
	var refusal *mcpmw.Violation
	require.ErrorAs(t, admit("mail", "ann"), &refusal)
	assert.Equal(t, policy.RateLimited, refusal.Code)
	assert.NoError(t, admit("mail", "bob"))
}
