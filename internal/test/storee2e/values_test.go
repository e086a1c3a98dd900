package storee2e

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/ratelimit"
)

var contacts = ratelimit.Key{Namespace: "shop", Kind: "history/grant", Name: "contacts", Subject: "ci", Window: ratelimit.Sliding(time.Hour)}

func hash(value string) ratelimit.Hash { return sha256.Sum256([]byte(value)) }

func keeping(values ...string) []ratelimit.ValueSet {
	set := ratelimit.ValueSet{Key: contacts, Source: "read_inbox"}
	for _, value := range values {
		set.Keep = append(set.Keep, hash(value))
	}
	return []ratelimit.ValueSet{set}
}

func reserve(tb testing.TB, s store, req ratelimit.Request) bool {
	ok, err := ratelimit.Reserve(tb.Context(), s, req)
	require.NoError(tb, err)
	return ok
}

func TestTwoProcessesRaceForOneRepository(t *testing.T) {
	eachStore(t, func(t *testing.T, l location) {
		counts := runToTheEnd(t, startReplicas(t, 2, job{Location: l, OwnRepository: true, Goroutines: 10, Calls: 1}))
		assert.Equal(t, map[string]int{ran: 1, "condition": 19}, counts)
		usage, err := l.store(t).ValueUsage(t.Context(), time.Now())
		require.NoError(t, err)
		require.Len(t, usage, 1)
		assert.Equal(t, 1, usage[0].Values)
	})
}

// BenchmarkGrowth takes turns between a request and one that is ten times as
// large, or whose set is, and reports the larger's time and its ratio.
func BenchmarkGrowth(b *testing.B) {
	values := make([]string, ratelimit.MaxValuesPerSet)
	for i := range values {
		values[i] = strconv.Itoa(i)
	}
	for name, s := range map[string]store{
		"Memory": ratelimit.NewMemory(),
		"SQLite": location{File: filepath.Join(b.TempDir(), "state.db")}.store(b),
		"Redis":  location{Node: redistest.Start(b).Addr}.store(b),
	} {
		timed := func(req ratelimit.Request) time.Duration {
			req.Now = time.Now()
			require.True(b, reserve(b, s, req))
			return time.Since(req.Now)
		}
		compare := func(what string, n int, run func(n int) time.Duration) {
			b.Run(fmt.Sprintf("%s/%s=%d", name, what, n), func(b *testing.B) {
				var small, large time.Duration
				for b.Loop() {
					small, large = small+run(n/10), large+run(n)
				}
				b.ReportMetric(float64(large)/float64(b.N), "ns/op")
				b.ReportMetric(float64(large)/float64(small), "x-a-tenth")
			})
		}

		compare("charges", 1000, func(n int) time.Duration {
			charges := make([]ratelimit.Charge, n)
			for i := range charges {
				charges[i] = ratelimit.Charge{Key: contacts, Amount: 1, Max: ratelimit.MaxAmount}
				charges[i].Key.Partition = values[i]
			}
			return timed(ratelimit.Request{Charges: charges})
		})
		compare("kept", 1000, func(n int) time.Duration {
			defer func() { require.NoError(b, s.Reset(b.Context(), contacts)) }()
			return timed(ratelimit.Request{Values: keeping(values[:n]...)})
		})

		sets := map[int]ratelimit.Key{}
		for _, size := range []int{1000, 10_000} {
			sets[size] = ratelimit.Key{Name: rand.Text(), Window: contacts.Window}
			for from := 0; from < size; from += 1000 {
				timed(ratelimit.Request{Values: []ratelimit.ValueSet{{Key: sets[size], Keep: keeping(values[from:][:1000]...)[0].Keep}}})
			}
		}
		compare("looked-up-among", 10_000, func(n int) time.Duration {
			return timed(ratelimit.Request{Values: []ratelimit.ValueSet{{Key: sets[n], Lookups: []ratelimit.Lookup{{Value: hash("7")}}}}})
		})
	}
}
