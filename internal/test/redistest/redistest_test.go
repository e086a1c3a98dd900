package redistest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
)

// The stores' tests of retries prove nothing unless a lost reply really makes
// the server run a command twice.
func TestALostReplyRepeatsTheCommand(t *testing.T) {
	client := redistest.Start(t).LossyClient()
	client.LoseNextReply()
	n, err := client.Incr(t.Context(), "n").Result()
	require.NoError(t, err)
	assert.EqualValues(t, 2, n)
	assert.Equal(t, 1, client.Lost())
}
