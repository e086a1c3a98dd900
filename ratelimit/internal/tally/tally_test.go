package tally_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

func TestSizeIsBounded(t *testing.T) {
	for _, window := range []time.Duration{time.Millisecond, time.Second, 7 * time.Second, time.Minute} {
		var counter tally.Tally
		for now := int64(1); now < int64(3*window); now += int64(window / 997) {
			counter.Expire(now)
			counter.Add(1, now+int64(window), window)
			require.LessOrEqual(t, len(counter.Bytes()), 62*24)
		}
	}
}

func FuzzParse(f *testing.F) {
	var counter tally.Tally
	counter.Add(5, 100, 60)
	counter.Add(7, 200, 60)
	f.Add(counter.Bytes())
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, data []byte) {
		parsed, err := tally.Parse(data)
		if err != nil {
			return
		}
		sum, _ := parsed.UsedAt(0)
		require.Equal(t, sum, parsed.Used())
		require.GreaterOrEqual(t, sum, int64(0))
		again, err := tally.Parse(parsed.Bytes())
		require.NoError(t, err)
		require.Equal(t, parsed, again)
	})
}
