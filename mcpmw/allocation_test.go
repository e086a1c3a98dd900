//go:build !race

package mcpmw_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
)

// The race detector makes sync.Pool drop items at random, hence the build tag.
func TestAllowedCallsAllocateOnlyTheirCharges(t *testing.T) {
	guard, err := mcpmw.New(denyingPolicy(t, `"tools": {
		"free": {}, "limited": {"limits": [{"counter": "a", "window": "day", "max": 999}, {"counter": "b", "window": "hour", "max": 999}]}}`))
	require.NoError(t, err)
	for tool, want := range map[string]float64{"free": 0, "limited": 1} {
		ctx, call := t.Context(), aliceCalls(tool, `{"amount": 5}`)
		assert.InDelta(t, want, testing.AllocsPerRun(100, func() {
			var ticket *mcpmw.Ticket
			ticket, err = guard.Admit(ctx, call)
			ticket.Done(ctx, mcpmw.Succeeded)
		}), 0, tool)
		assert.NoError(t, err)
	}
}
