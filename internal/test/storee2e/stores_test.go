package storee2e

import (
	"context"
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// tiny is small enough that a test's payments never reach the cap.
const tiny = "0.0001"

func runToTheEnd(t *testing.T, replicas []replica) map[string]int {
	counts := map[string]int{}
	for _, r := range replicas {
		r.read(counts, math.MaxInt)
		require.NoError(t, r.Wait())
	}
	return counts
}

func TestFourProcessesRaceForOneCap(t *testing.T) {
	eachStore(t, func(t *testing.T, l location) {
		counts := runToTheEnd(t, startReplicas(t, 4, job{Location: l, Amount: "1", Goroutines: 5, Calls: 15}))
		assert.Equal(t, map[string]int{ran: 100, "rate_limited": 200}, counts)
		assert.Equal(t, 100, l.payments(t), "refused calls were charged")
	})
}

func TestNoOverspendInARace(t *testing.T) {
	eachStore(t, func(t *testing.T, l location) {
		counts := runToTheEnd(t, startReplicas(t, 2, job{Location: l, Amount: "30", Goroutines: 10, Calls: 1}))
		assert.Equal(t, map[string]int{ran: 3, "rate_limited": 17}, counts)
	})
}

func TestKilledInTheMiddleOfTraffic(t *testing.T) {
	eachStore(t, func(t *testing.T, l location) {
		const rounds, processes, goroutines = 3, 2, 4
		counts := map[string]int{}
		for range rounds {
			for _, r := range startReplicas(t, processes, job{Location: l, Amount: tiny, Goroutines: goroutines, Calls: math.MaxInt}) {
				r.read(counts, 30)
				require.NoError(t, r.Process.Kill())
				r.read(counts, math.MaxInt)
				require.Error(t, r.Wait())
			}
		}
		require.Len(t, counts, 1, "a call was refused: %v", counts)
		counted := l.payments(t)
		assert.GreaterOrEqual(t, counted, counts[ran], "a call that ran was not counted")
		assert.LessOrEqual(t, counted, counts[ran]+rounds*processes*goroutines, "more were counted than were in flight")
	})
}

func TestReplicasShareRefundsAndHistory(t *testing.T) {
	eachStore(t, func(t *testing.T, l location) {
		one, two := l.guard(t), l.guard(t)
		assert.Equal(t, ran, call(one, "pay", "100", mcpmw.Failed))
		assert.Equal(t, ran, call(two, "pay", "100", mcpmw.Unknown))
		assert.Equal(t, "rate_limited", call(one, "pay", tiny, mcpmw.Succeeded))

		assert.Equal(t, ran, call(one, "post", "0", mcpmw.Succeeded))
		assert.Equal(t, ran, call(two, "read_inbox", "0", mcpmw.Succeeded))
		assert.Equal(t, "condition", call(one, "post", "0", mcpmw.Succeeded))

		other := l.guard(t, mcpmw.WithServerName("another shop"))
		assert.Equal(t, ran, call(other, "pay", "100", mcpmw.Succeeded))
		assert.Equal(t, ran, call(other, "post", "0", mcpmw.Succeeded))
	})
}

func TestReplicasWithSkewedClocks(t *testing.T) {
	l := location{Node: redistest.Start(t).Addr}
	counts := map[string]int{}
	for _, skew := range []time.Duration{-72 * time.Hour, 0, 25 * time.Hour, 72 * time.Hour} {
		guard := l.guard(t, mcpmw.WithClock(func() time.Time { return time.Now().Add(skew) }))
		counts[call(guard, "pay", "50", mcpmw.Succeeded)]++
	}
	assert.Equal(t, map[string]int{ran: 2, "rate_limited": 2}, counts)
}

func TestRedisStopsAndReturns(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Durable)
	l := location{Node: server.Addr}
	guard := l.guard(t, mcpmw.WithStoreTimeout(500*time.Millisecond))

	var admitted, unavailable atomic.Int64
	var stop atomic.Bool
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop.Store(true)
	for range 4 {
		wg.Go(func() {
			for !stop.Load() {
				if result := call(guard, "pay", tiny, mcpmw.Succeeded); result == ran {
					admitted.Add(1)
				} else if assert.Equal(t, "unavailable", result) {
					unavailable.Add(1)
				}
			}
		})
	}
	awaitMore := func(n *atomic.Int64, more int64) {
		goal := n.Load() + more
		require.Eventually(t, func() bool { return n.Load() >= goal }, time.Minute, time.Millisecond)
	}

	awaitMore(&admitted, 50)
	server.Stop()
	awaitMore(&unavailable, 4)
	assert.Equal(t, "unavailable", call(guard, "pay", tiny, mcpmw.Succeeded))
	assert.Equal(t, ran, call(guard, "echo", "0", mcpmw.Succeeded), "it needs no store")

	server.Restart()
	awaitMore(&admitted, 50)
	stop.Store(true)
	wg.Wait()
	counted := int64(l.payments(t))
	assert.GreaterOrEqual(t, counted, admitted.Load(), "a call that ran was not counted")
	assert.LessOrEqual(t, counted, admitted.Load()+unavailable.Load()+1, "a call was counted twice")
}

func TestAStalledRedisFailsOpenOnlyForLimits(t *testing.T) {
	server := redistest.Start(t)
	l, brief := location{Node: server.Addr}, mcpmw.WithStoreTimeout(50*time.Millisecond)
	var audit mcptest.Recorder
	closed, open := l.guard(t, brief), l.guard(t, brief, mcpmw.WithLimitsFailOpen(), mcpmw.WithAudit(&audit))

	defer server.Stall()()
	assert.Equal(t, "unavailable", call(closed, "pay", "1", mcpmw.Succeeded))
	assert.Equal(t, ran, call(open, "pay", "1", mcpmw.Succeeded))
	assert.True(t, audit.Records()[0].FailedOpen)
	assert.Equal(t, "unavailable", call(open, "read_inbox", "0", mcpmw.Succeeded))
	assert.Equal(t, "unavailable", call(open, "post", "0", mcpmw.Succeeded))
}

func TestTheFormatsCasesPassOnEveryStore(t *testing.T) {
	eachStore(t, func(t *testing.T, l location) {
		l.FakeClock = true
		s := &laterStore{store: l.store(t)}
		for _, file := range []string{"rules.json", "results.json"} {
			tests, err := mcptest.Load(filepath.Join(testenv.Root(t), "testdata", "cases", file))
			require.NoError(t, err)
			for _, test := range tests {
				s.by += 4 * 7 * 24 * time.Hour
				assert.Empty(t, test.RunWith(t.Context(), mcpmw.WithStore(s), mcpmw.WithServerName("shop"), mcpmw.WithStoreTimeout(time.Minute)), test.Name())
			}
		}
	})
}

// A laterStore moves every request on, to a time at which all that earlier tests
// stored has expired.
type laterStore struct {
	store
	by time.Duration
}

func (s *laterStore) Reserve(ctx context.Context, req ratelimit.Request) (bool, error) {
	req.Now, req.Clock = req.Now.Add(s.by), nil
	return s.store.Reserve(ctx, req)
}

func (s *laterStore) Refund(ctx context.Context, now time.Time, charges []ratelimit.Charge) error {
	return s.store.Refund(ctx, now.Add(s.by), charges)
}
