package storee2e

import (
	"cmp"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/redisstore"
	"github.com/toolbailiff/bailiff/ratelimit/sqlitestore"
)

const seeds, steps, maxCounters, maxPerOwner = 4, 400, 9, 4

func TestRedisAgreesWithMemory(t *testing.T) {
	client := redistest.Start(t).LossyClient()
	for seed := range uint64(seeds) {
		prefix := fmt.Sprint("seed ", seed)
		t.Run(prefix, func(t *testing.T) {
			s, err := redisstore.New(client, redisstore.WithPrefix(prefix), redisstore.WithCallerClock(),
				redisstore.WithMaxCounters(maxCounters), redisstore.WithMaxCountersPerOwner(maxPerOwner))
			require.NoError(t, err)
			m := newModel(t, seed, s)
			for i := range steps {
				if i%50 == 49 {
					client.LoseNextReply()
				}
				m.step()
				checkRedisBooks(t, client.Client, "{"+prefix+"}:c:")
			}
		})
	}
}

func TestSQLiteAgreesWithMemory(t *testing.T) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "state.db")
			s, err := sqlitestore.Open(path, sqlitestore.WithMaxCounters(maxCounters), sqlitestore.WithMaxCountersPerOwner(maxPerOwner))
			require.NoError(t, err)
			defer s.Close()
			db, err := sql.Open("sqlite", path)
			require.NoError(t, err)
			defer db.Close()
			m := newModel(t, seed, s)
			for range steps {
				m.step()
			}
			var balanced bool
			require.NoError(t, db.QueryRow(`SELECT (SELECT live FROM counter_state) = (SELECT count(*) FROM counters)
				AND (SELECT json_group_object(owner, live ORDER BY owner) FROM counter_owners) =
				(SELECT json_group_object(owner, n ORDER BY owner) FROM (SELECT owner, count(*) AS n FROM counters GROUP BY owner))`).Scan(&balanced))
			require.True(t, balanced)
		})
	}
}

// A model sends the same random calls to a store and to a memory store without caps.
type model struct {
	t             *testing.T
	random        *rand.Rand
	store, memory store
	now           time.Time
	charged       [][2][]ratelimit.Charge // as each of the two answered
}

func newModel(t *testing.T, seed uint64, s store) *model {
	return &model{t: t, random: rand.New(rand.NewPCG(seed, 0)), store: s, memory: ratelimit.NewMemory(), now: sampleStart}
}

func (m *model) step() {
	ctx := m.t.Context()
	switch n := m.random.IntN(100); {
	case n < 55:
		m.reserve(m.request())
	case n < 65 && len(m.charged) > 0:
		i := max(len(m.charged)-1-m.random.IntN(8), 0)
		both, amount := m.charged[i], ratelimit.Amount(m.random.IntN(5))
		m.charged = slices.Delete(m.charged, i, i+1)
		both[0][0].Amount, both[1][0].Amount = amount, amount
		require.NoError(m.t, errors.Join(m.store.Refund(ctx, m.now, both[0]), m.memory.Refund(ctx, m.now, both[1])))
	case n < 68:
		key := m.key()
		require.NoError(m.t, errors.Join(m.store.Reset(ctx, key), m.memory.Reset(ctx, key)))
	case n < 70:
		// Memory notes the time of every request, and the others only of one that writes.
		key := ratelimit.Key{Name: "tick", Window: ratelimit.Sliding(time.Minute)}
		if m.reserve(ratelimit.Request{Now: m.now, Owner: "tick", Charges: []ratelimit.Charge{{Key: key, Amount: 1, Max: 1000}}}) {
			m.now = m.now.Add(-m.pause())
		}
	case n < 75:
		require.Equal(m.t, m.usage(m.memory), m.usage(m.store))
	default:
		m.now = m.now.Add(m.pause())
	}
}

func (m *model) pause() time.Duration {
	longest := []int64{100, 1000, 1000, 5000, 5000, 20_000, 20_000, 90_000, 4_000_000}
	if m.random.IntN(60) == 0 {
		return 20 * 24 * time.Hour
	}
	return time.Duration(m.random.Int64N(longest[m.random.IntN(len(longest))])) * time.Millisecond
}

func (m *model) key() ratelimit.Key {
	windows := []ratelimit.Window{
		ratelimit.Sliding(6 * time.Second), ratelimit.Sliding(time.Minute), ratelimit.Sliding(time.Hour),
		ratelimit.Calendar(ratelimit.Minute), ratelimit.Calendar(ratelimit.Week), ratelimit.Calendar(ratelimit.Month),
	}
	return ratelimit.Key{Name: strconv.Itoa(m.random.IntN(2)), Window: windows[m.random.IntN(len(windows))]}
}

func (m *model) request() ratelimit.Request {
	req := ratelimit.Request{Now: m.now, Owner: strconv.Itoa(m.random.IntN(3)), DryRun: m.random.IntN(6) == 0}
	for range 1 + m.random.IntN(3) {
		c := ratelimit.Charge{Key: m.key(), Amount: ratelimit.Amount(m.random.IntN(5)), Max: ratelimit.Amount(3 + m.random.IntN(60))}
		if m.random.IntN(10) == 0 {
			c.Min = ratelimit.Amount(m.random.IntN(5))
		}
		if !slices.ContainsFunc(req.Charges, func(other ratelimit.Charge) bool { return other.Key == c.Key }) {
			req.Charges = append(req.Charges, c)
		}
	}
	return req
}

func (m *model) reserve(req ratelimit.Request) bool {
	twin := req
	twin.Charges = slices.Clone(req.Charges)
	ok, err := m.store.Reserve(m.t.Context(), req)
	full := errors.Is(err, ratelimit.ErrFull)
	if !full {
		require.NoError(m.t, err)
	}
	twin.DryRun = twin.DryRun || full
	fits, err := m.memory.Reserve(m.t.Context(), twin)
	require.NoError(m.t, err)
	require.Equal(m.t, fits, ok || full)
	for i, want := range twin.Charges {
		got := req.Charges[i]
		require.Equal(m.t, want.Receipt != 0, got.Receipt != 0)
		got.Receipt = want.Receipt
		require.Equal(m.t, want, got)
	}
	if ok && !req.DryRun {
		m.charged = append(m.charged, [2][]ratelimit.Charge{req.Charges, twin.Charges})
	}
	return ok
}

func (m *model) usage(s store) map[ratelimit.Key]ratelimit.Usage {
	list, err := s.Usage(m.t.Context(), m.now)
	require.NoError(m.t, err)
	byKey := map[ratelimit.Key]ratelimit.Usage{}
	for _, u := range list {
		byKey[u.Key] = u
	}
	return byKey
}

// checkRedisBooks checks that every field is listed for deletion at its time,
// that the sums are right, and that the keys expire together.
func checkRedisBooks(t *testing.T, client *redis.Client, prefix string) {
	const ownerBytes, entryBytes = 32, 24
	ctx := t.Context()
	number := func(s string, i int) float64 { return math.Float64frombits(binary.BigEndian.Uint64([]byte(s[8*i:]))) }
	fields := client.HGetAll(ctx, prefix+"all").Val()
	delete(fields, "meta")

	for _, z := range client.ZRangeWithScores(ctx, prefix+"senders", 0, -1).Val() {
		name := z.Member.(string)
		require.Contains(t, fields, name)
		require.Equal(t, z.Score, number(fields[name], 2))
		delete(fields, name)
	}

	live, owners := client.ZRangeWithScores(ctx, prefix+"live", 0, -1).Val(), map[string]int{}
	require.LessOrEqual(t, len(live), maxCounters)
	for _, z := range live {
		member := z.Member.(string)
		owner, name := member[:ownerBytes], member[ownerBytes:]
		owners[owner]++
		header, rest := fields[name], fields[name+" rest"]
		require.True(t, strings.HasPrefix(rest, owner), name)
		require.Equal(t, z.Score, number(header, 1), name)
		var sum, first, last float64
		for entry := range slices.Chunk([]byte(rest[ownerBytes:]+header[entryBytes:]), entryBytes) {
			expires := number(string(entry), 0)
			require.True(t, last < expires && expires <= z.Score, name)
			sum, first, last = sum+number(string(entry), 1), cmp.Or(first, expires), expires
		}
		if first == last {
			first = 1 << 53
		}
		require.Equal(t, [2]float64{sum, first}, [2]float64{number(header, 0), number(header, 2)}, name)
		delete(fields, name)
		delete(fields, name+" rest")
	}
	require.Empty(t, slices.Collect(maps.Keys(fields)), "fields that nothing will delete")

	booked := client.HGetAll(ctx, prefix+"owners").Val()
	require.Len(t, booked, len(owners))
	for owner, n := range owners {
		require.Equal(t, strconv.Itoa(n), booked[owner])
		require.LessOrEqual(t, n, maxPerOwner)
	}

	const absent = -2
	end := client.PExpireTime(ctx, prefix+"all").Val()
	require.True(t, end > 0 || end == absent)
	for _, name := range []string{"live", "owners", "senders"} {
		require.Contains(t, []time.Duration{end, absent}, client.PExpireTime(ctx, prefix+name).Val(), name)
	}
}
