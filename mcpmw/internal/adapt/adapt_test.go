package adapt

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func TestAListenerLastsAsLongAsItsServer(t *testing.T) {
	p, err := policy.Parse([]byte(`{"version":"1","default":"allow"}`))
	require.NoError(t, err)
	guard, err := mcpmw.New(p)
	require.NoError(t, err)

	type large struct{ _ [64]byte } // The runtime may keep a tiny object alive with its neighbours.
	server, heldByListener := new(large), new(large)
	released := make(chan struct{})
	runtime.AddCleanup(heldByListener, func(c chan struct{}) { close(c) }, released)
	notified := 0
	OnPolicyChange(guard, server, func(*large) {
		runtime.KeepAlive(heldByListener)
		notified++
	})

	runtime.GC()
	guard.SetPolicy(p)
	assert.Equal(t, 1, notified)
	runtime.KeepAlive(server)

	require.Eventually(t, func() bool {
		runtime.GC()
		select {
		case <-released:
			return true
		default:
			return false
		}
	}, 30*time.Second, time.Millisecond, "the guard still holds the listener")
	guard.SetPolicy(p)
	assert.Equal(t, 1, notified)
}
