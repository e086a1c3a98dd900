package stored_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
)

// A key that can be read back cannot have been confused with another.
func FuzzKey(f *testing.F) {
	f.Add("payments", "limit/grant", "a|b", "%7C", "\x00\xff", "é +", int64(time.Hour))
	f.Fuzz(func(t *testing.T, namespace, kind, name, subject, session, partition string, length int64) {
		key := ratelimit.Key{Namespace: namespace, Kind: kind, Name: name, Subject: subject, Session: session, Partition: partition}
		if key.Window = ratelimit.Sliding(time.Duration(length)); key.Window == (ratelimit.Window{}) {
			key.Window = ratelimit.Calendar(ratelimit.Week)
		}
		text := stored.Key(&key)
		require.Regexp(t, `^[ -~]+$`, text)
		parsed, err := stored.ParseKey(text)
		require.NoError(t, err)
		require.Equal(t, key, parsed)
	})
}

func TestCorruptKeys(t *testing.T) {
	for _, text := range []string{"", "|||||1h", "|||||||1h", "%zz||||||1h", "||||||soon"} {
		_, err := stored.ParseKey(text)
		assert.ErrorContains(t, err, "is corrupt", text)
	}
}
