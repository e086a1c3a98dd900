package ratelimit_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/storetest"
)

var start = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestMemoryConforms(t *testing.T) {
	storetest.Run(t, func(_ *testing.T, config storetest.Config) ratelimit.Store {
		return ratelimit.NewMemory(
			ratelimit.WithMaxCounters(config.MaxCounters),
			ratelimit.WithMaxCountersPerOwner(config.MaxCountersPerOwner),
			ratelimit.WithValueCaps(config.ValueCaps))
	})
}

func TestMemoryAgainstAListOfTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		window := time.Duration(rapid.Int64Range(int64(time.Second), int64(48*time.Hour)).Draw(t, "window"))
		limit := rapid.IntRange(0, 150).Draw(t, "max")
		limiter := ratelimit.Limiter{Store: ratelimit.NewMemory(), Max: ratelimit.Amount(limit), Window: ratelimit.Sliding(window)}
		var admitted []time.Time
		since := func(from time.Time) (n int) {
			for _, at := range admitted {
				if at.After(from) {
					n++
				}
			}
			return n
		}

		clock, latest := start, start
		steps := rapid.OneOf(rapid.Int64Range(0, int64(window/50)), rapid.Int64Range(-int64(window/4), int64(window/2)))
		for _, step := range append([]int64{0}, rapid.SliceOfN(steps, 50, 400).Draw(t, "steps")...) {
			if clock = clock.Add(time.Duration(step)); clock.After(latest) {
				latest = clock
			}
			_, ok, err := limiter.AllowN(t.Context(), clock, "caller", 1)
			require.NoError(t, err)
			if ok {
				admitted = append(admitted, latest)
				require.LessOrEqual(t, since(latest.Add(-window)), limit, "over the limit")
			} else {
				require.GreaterOrEqual(t, since(latest.Add(-window-window/60)), limit, "refused with room to spare")
			}
		}
	})
}

// Counters that come and go must not hide the ones that stay.
func TestMemoryAgainstAMap(t *testing.T) {
	store, want := ratelimit.NewMemory(), map[string]ratelimit.Amount{}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 120_000 {
		n := random.IntN(10_000)
		grant := strings.Repeat("g", n%150) + strconv.Itoa(n)
		charges := []ratelimit.Charge{grantCharge(grant)}
		if emptying := step/30_000%2 == 1; emptying == (random.IntN(10) > 0) {
			require.NoError(t, store.Reset(t.Context(), charges[0].Key))
			delete(want, grant)
			continue
		}
		ok, err := store.Reserve(t.Context(), ratelimit.Request{Now: start, Charges: charges})
		if !ok || charges[0].Used != want[grant] {
			t.Fatalf("step %d: got %v, %v, %v; want %v used", step, ok, err, charges[0].Used, want[grant])
		}
		want[grant] += ratelimit.Unit
	}
	usage, err := store.Usage(t.Context(), start)
	require.NoError(t, err)
	got := map[string]ratelimit.Amount{}
	for _, u := range usage {
		got[u.Key.Subject] = u.Used
	}
	assert.Equal(t, want, got)
}

func heapBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// grantCharge is a charge as the guard makes it for a limit on a grant.
func grantCharge(grant string) ratelimit.Charge {
	return ratelimit.Charge{
		Key:    ratelimit.Key{Namespace: "payments", Kind: "limit/grant", Name: "refunds", Subject: grant, Window: ratelimit.Sliding(time.Minute)},
		Amount: ratelimit.Unit,
		Max:    ratelimit.MaxAmount,
	}
}

func TestAMillionOneOffCallers(t *testing.T) {
	const callers = 1_000_000 / raceSlowdown
	store := ratelimit.NewMemory()
	daily := ratelimit.Limiter{Store: store, Max: 1, Window: ratelimit.Sliding(24 * time.Hour)}
	allowed := func(now time.Time) bool {
		_, ok, err := daily.AllowN(t.Context(), now, "at the cap", 1)
		require.NoError(t, err)
		return ok
	}
	require.True(t, allowed(start))

	before := heapBytes()
	charges := make([]ratelimit.Charge, 1)
	for i := range callers {
		grant := "0b5f6a52-7c1e-4d0a-9f3b-" + strconv.Itoa(1e11+i) // as long as a UUID
		charges[0] = grantCharge(grant)
		if ok, err := store.Reserve(t.Context(), ratelimit.Request{Now: start, Owner: grant, Charges: charges}); !ok {
			t.Fatalf("caller %d was refused: %v", i, err)
		}
	}
	each := (heapBytes() - before) / callers
	t.Logf("%d bytes for each counter", each)
	assert.LessOrEqual(t, each, int64(300))

	for range callers / 100 {
		require.False(t, allowed(start.Add(time.Minute)), "a live counter was evicted")
	}
	assert.Less(t, heapBytes()-before, int64(1<<20), "expired counters were kept")
	runtime.KeepAlive(store)
}

func TestMemoryStaysFlat(t *testing.T) {
	for name, reset := range map[string]bool{"one busy counter": false, "a counter that is reset": true} {
		t.Run(name, func(t *testing.T) {
			store, charges := ratelimit.NewMemory(), []ratelimit.Charge{grantCharge("busy")}
			before := heapBytes()
			for i := range 100_000 {
				ok, err := store.Reserve(t.Context(), ratelimit.Request{Now: start.Add(time.Duration(i) * time.Millisecond), Charges: charges})
				if reset && err == nil {
					err = store.Reset(t.Context(), charges[0].Key)
				}
				if !ok || err != nil {
					t.Fatal(ok, err)
				}
			}
			assert.Less(t, heapBytes()-before, int64(64<<10))
			runtime.KeepAlive(store)
		})
	}
}

func TestDefaultCapForAnOwner(t *testing.T) {
	store := ratelimit.NewMemory()
	create := func(owner string, i int) error {
		_, err := store.Reserve(t.Context(), ratelimit.Request{Now: start, Owner: owner, Charges: []ratelimit.Charge{grantCharge(fmt.Sprint(i))}})
		return err
	}
	for i := range 20_000 {
		require.NoError(t, create("greedy", i))
	}
	require.EqualError(t, create("greedy", -1), "ratelimit: too many live counters: one owner may have 20000")
	require.NoError(t, create("modest", -1))
}

func TestLiveCountersDoNotAllocate(t *testing.T) {
	store := ratelimit.NewMemory()
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		req := ratelimit.Request{Now: start, Charges: []ratelimit.Charge{grantCharge("a"), grantCharge("b"), grantCharge("c")}}
		req.Charges[2].Max = 50 * ratelimit.Unit // refusals too
		if _, err := store.Reserve(t.Context(), req); err != nil {
			t.Fatal(err)
		}
	}))
}
