package storee2e

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/redisstore"
)

// The samples are frozen: never write them again. Each holds what a guard for
// the tests' policy stored after a payment of 12.5 and a read_inbox at
// sampleStart, and a payment of 80 half an hour later.
var sampleStart = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

func readSample(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join(testenv.Root(t), "testdata", "formats", name))
	require.NoError(t, err)
	return data
}

func TestFrozenSQLiteFile(t *testing.T) {
	l := location{File: filepath.Join(t.TempDir(), "state.db")}
	require.NoError(t, os.WriteFile(l.File, readSample(t, "counters-v1.sqlite"), 0o600))
	checkSample(t, l.store(t))
}

// A redisSample is the keys of a store, by their type.
type redisSample struct {
	Hashes     map[string]map[string]string // the values are in hexadecimal
	SortedSets map[string][]redis.Z
}

func TestFrozenRedisLayout(t *testing.T) {
	var sample redisSample
	require.NoError(t, json.Unmarshal(readSample(t, "counters-v1.redis.json"), &sample))
	client := redistest.Start(t).Client()
	for key, fields := range sample.Hashes {
		for field, text := range fields {
			value, err := hex.DecodeString(text)
			require.NoError(t, err)
			require.NoError(t, client.HSet(t.Context(), key, field, value).Err())
		}
	}
	for key, members := range sample.SortedSets {
		require.NoError(t, client.ZAdd(t.Context(), key, members...).Err())
	}
	s, err := redisstore.New(client, redisstore.WithCallerClock())
	require.NoError(t, err)
	checkSample(t, s)
}

// checkSample also pins the keys that a guard gives its counters: if they
// changed, an upgrade would reset every limit.
func checkSample(t *testing.T, s store) {
	now := sampleStart.Add(45 * time.Minute)
	usage, err := s.Usage(t.Context(), now)
	require.NoError(t, err)
	used := map[string]ratelimit.Amount{}
	for _, u := range usage {
		used[u.Key.Name] = u.Used
	}
	assert.Equal(t, map[string]ratelimit.Amount{"spend": 925_000, "payments": 20_000, "private": 10_000}, used)

	guard, err := newGuard(s, mcpmw.WithClock(func() time.Time { return now }))
	require.NoError(t, err)
	assert.Equal(t, "condition", call(guard, "post", "0", mcpmw.Succeeded))
	assert.Equal(t, "rate_limited", call(guard, "pay", "7.5001", mcpmw.Succeeded))
	assert.Equal(t, ran, call(guard, "pay", "7.5", mcpmw.Succeeded))

	now = sampleStart.Add(24 * time.Hour) // the first payment has expired
	assert.Equal(t, "rate_limited", call(guard, "pay", "12.5001", mcpmw.Succeeded))
	assert.Equal(t, ran, call(guard, "pay", "12.5", mcpmw.Succeeded))
}
