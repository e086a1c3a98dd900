package ratelimit_test

import (
	"math"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// drain empties a bucket, and returns how many tokens it had and the wait for another.
func drain(th *ratelimit.Throttle, after time.Duration, name, subject string, r ratelimit.Rate) (tokens int, wait time.Duration) {
	for ; tokens < 1000; tokens++ {
		if wait, ok := th.Allow(start.Add(after), name, subject, r); !ok {
			return tokens, wait
		}
	}
	return tokens, 0
}

func TestThrottle(t *testing.T) {
	type step struct {
		after  time.Duration
		rate   ratelimit.Rate
		tokens int
		wait   time.Duration
	}
	const s = time.Second
	slow, fast := ratelimit.Rate{PerSecond: 1, Burst: 3}, ratelimit.Rate{PerSecond: 4, Burst: 10}
	for name, steps := range map[string][]step{
		"refills up to the burst": {{0, slow, 3, s}, {s / 4, slow, 0, 3 * s / 4}, {s, slow, 1, s}, {time.Hour, slow, 3, s}},
		"a change carries over":   {{0, slow, 3, s}, {2 * s, fast, 2, s / 4}, {4 * s, slow, 3, s}, {time.Hour, fast, 10, s / 4}},
		"the clock steps back":    {{0, slow, 3, s}, {-time.Hour, slow, 0, time.Hour + s}, {0, slow, 0, s}},
		"no burst":                {{0, ratelimit.Rate{PerSecond: math.Inf(1)}, 0, 0}},
		"no refill":               {{0, ratelimit.Rate{Burst: 2}, 2, 0}, {time.Hour, ratelimit.Rate{PerSecond: math.NaN(), Burst: 2}, 0, 0}},
		"no limit":                {{0, ratelimit.Rate{PerSecond: math.Inf(1), Burst: 1}, 1000, 0}},
		"hardly any refill":       {{0, ratelimit.Rate{PerSecond: 1e-300, Burst: 1}, 1, 100 * 365 * 24 * time.Hour}},
	} {
		t.Run(name, func(t *testing.T) {
			th := ratelimit.NewThrottle()
			for i, step := range steps {
				tokens, wait := drain(th, step.after, "n", "s", step.rate)
				assert.Equal(t, step.tokens, tokens, "step %d", i)
				assert.Equal(t, step.wait, wait, "step %d", i)
			}
		})
	}
}

func TestThrottleKeepsBucketsApart(t *testing.T) {
	th := ratelimit.NewThrottle()
	for _, key := range [][2]string{{"a", "b"}, {"b", "a"}, {"ab", ""}, {"", "ab"}, {"a", "a"}} {
		tokens, _ := drain(th, 0, key[0], key[1], ratelimit.Rate{PerSecond: 1, Burst: 2})
		assert.Equal(t, 2, tokens, key)
	}
}

func TestThrottleAtItsCap(t *testing.T) {
	th := ratelimit.NewThrottle(ratelimit.WithMaxBuckets(2))
	tokens := func(after time.Duration, subject string, burst int) int {
		n, _ := drain(th, after, "n", subject, ratelimit.Rate{PerSecond: 1, Burst: burst})
		return n
	}
	assert.Equal(t, 1, tokens(0, "a", 1))
	assert.Equal(t, 9, tokens(0, "b", 9))
	assert.Equal(t, 0, tokens(0, "c", 1), "past the cap")
	assert.Equal(t, 1, tokens(time.Second, "c", 1), "the first is full again")
	assert.Equal(t, 1, tokens(time.Second, "b", 9), "the second was evicted")
}

func TestThrottleFreesIdleBuckets(t *testing.T) {
	th, r := ratelimit.NewThrottle(), ratelimit.Rate{PerSecond: 1, Burst: 1}
	before := heapBytes()
	for i := range 50_000 {
		th.Allow(start, "n", strconv.Itoa(i), r)
	}
	require.Greater(t, heapBytes()-before, int64(4<<20))
	for range 20_000 {
		th.Allow(start.Add(time.Second), "n", "the only one left", r)
	}
	assert.Less(t, heapBytes()-before, int64(1<<20))
	runtime.KeepAlive(th)
}

func TestThrottleInParallel(t *testing.T) {
	th := ratelimit.NewThrottle()
	var allowed atomic.Int64
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for subject := range 50 {
				n, _ := drain(th, 0, "n", strconv.Itoa(subject), ratelimit.Rate{PerSecond: 1, Burst: 20})
				allowed.Add(int64(n))
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, 50*20, allowed.Load())
}
