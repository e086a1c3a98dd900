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

func sqliteSample(t *testing.T, name string) store {
	l := location{File: filepath.Join(t.TempDir(), "state.db")}
	require.NoError(t, os.WriteFile(l.File, testenv.Sample(t, name), 0o600))
	return l.store(t)
}

// redisSample loads the keys of a store, which the sample lists by their type.
func redisSample(t *testing.T, name string) store {
	var sample struct {
		Hashes     map[string]map[string]string // the values are in hexadecimal
		SortedSets map[string][]struct {
			Score  float64
			Member string
		}
		BinaryNames bool // so are the fields and the members
	}
	require.NoError(t, json.Unmarshal(testenv.Sample(t, name), &sample))
	decode := func(text string, isHex bool) string {
		if !isHex {
			return text
		}
		data, err := hex.DecodeString(text)
		require.NoError(t, err)
		return string(data)
	}
	client := redistest.Start(t).Client()
	for key, fields := range sample.Hashes {
		for field, value := range fields {
			require.NoError(t, client.HSet(t.Context(), key, decode(field, sample.BinaryNames), decode(value, true)).Err())
		}
	}
	for key, members := range sample.SortedSets {
		for _, m := range members {
			require.NoError(t, client.ZAdd(t.Context(), key, redis.Z{Score: m.Score, Member: decode(m.Member, sample.BinaryNames)}).Err())
		}
	}
	s, err := redisstore.New(client, redisstore.WithCallerClock())
	require.NoError(t, err)
	return s
}

func TestFrozenSQLiteFile(t *testing.T) { checkSample(t, sqliteSample(t, "counters-v1.sqlite")) }

func TestFrozenRedisLayout(t *testing.T) { checkSample(t, redisSample(t, "counters-v1.redis.json")) }

// These samples hold what read_inbox added to the set contacts: ada at
// sampleStart, and half an hour later bob, and eve, for whom there was no room.
func TestFrozenValues(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { checkValuesSample(t, sqliteSample(t, "values-v1.sqlite")) })
	t.Run("Redis", func(t *testing.T) { checkValuesSample(t, redisSample(t, "values-v1.redis.json")) })
}

func checkValuesSample(t *testing.T, s store) {
	end := sampleStart.Add(90 * time.Minute)
	usage, err := s.ValueUsage(t.Context(), sampleStart)
	require.NoError(t, err)
	assert.Equal(t, []ratelimit.ValueUsage{{Key: contacts, Values: 2, Expires: end, DroppedUntil: end}}, usage)

	set := ratelimit.ValueSet{Key: contacts, Lookups: []ratelimit.Lookup{
		{Value: hash("ada"), Expect: ratelimit.MaybeDropped}, // it has expired
		{Value: hash("bob"), Expect: ratelimit.Present},
	}}
	req := ratelimit.Request{Now: sampleStart.Add(time.Hour), Values: []ratelimit.ValueSet{set}}
	assert.True(t, reserve(t, s, req))
	assert.Equal(t, "read_inbox", req.Values[0].LastSource)
	assert.Equal(t, sampleStart.Add(30*time.Minute), req.Values[0].LastKept)
}

// checkSample also pins the keys that a guard gives its counters: if they
// changed, an upgrade would reset every limit.
func checkSample(t *testing.T, s store) {
	now := sampleStart.Add(45 * time.Minute)
	require.True(t, reserve(t, s, ratelimit.Request{Now: now, Values: keeping("ada")}), "it takes values too")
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
