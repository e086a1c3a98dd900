package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// A limiter gives each caller a number of calls an hour. Every goroutine gets
// a function of its own from it.
type limiter func() (allow func(caller string) bool)

var limiters = []struct {
	name string
	new  func(perHour int) limiter
}{
	{"ratelimit.Memory", newMemory},
	{"x/time/rate in a map with a RWMutex", newLockedMap},
	{"x/time/rate in a sync.Map", newSyncMap},
}

func newMemory(perHour int) limiter {
	store := ratelimit.NewMemory(ratelimit.WithMaxCounters(2 * manyCounters))
	window, most := ratelimit.Sliding(time.Hour), ratelimit.Amount(perHour)*ratelimit.Unit
	return func() func(string) bool {
		charges := make([]ratelimit.Charge, 1)
		return func(caller string) bool {
			key := ratelimit.Key{Namespace: "payments", Kind: "limit/grant", Name: "calls", Subject: caller, Window: window}
			charges[0] = ratelimit.Charge{Key: key, Amount: ratelimit.Unit, Max: most}
			ok, err := store.Reserve(context.Background(), ratelimit.Request{Now: time.Now(), Owner: caller, Charges: charges})
			return ok && err == nil
		}
	}
}

func newBucket(perHour int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perHour)/rate.Limit(time.Hour.Seconds()), perHour)
}

func newLockedMap(perHour int) limiter {
	var mu sync.RWMutex
	buckets := map[string]*rate.Limiter{}
	allow := func(caller string) bool {
		mu.RLock()
		bucket := buckets[caller]
		mu.RUnlock()
		if bucket == nil {
			mu.Lock()
			if bucket = buckets[caller]; bucket == nil {
				bucket = newBucket(perHour)
				buckets[caller] = bucket
			}
			mu.Unlock()
		}
		return bucket.Allow()
	}
	return func() func(string) bool { return allow }
}

func newSyncMap(perHour int) limiter {
	var buckets sync.Map
	allow := func(caller string) bool {
		bucket, ok := buckets.Load(caller)
		if !ok {
			bucket, _ = buckets.LoadOrStore(caller, newBucket(perHour))
		}
		return bucket.(*rate.Limiter).Allow()
	}
	return func() func(string) bool { return allow }
}

const (
	parallelCallers = 100_000
	manyCounters    = 1_000_000
	plenty          = 1_000_000 // calls an hour
)

var errRefused = errors.New("a caller within its limit was refused")

func callerName(i int) string { return fmt.Sprintf("user-%07d", i) }

func compareStores(w io.Writer, o options) error {
	if !o.rows.MatchString("store") {
		return nil
	}
	callers := make([]string, parallelCallers)
	for i := range callers {
		callers[i] = callerName(i)
	}
	var jobs []job
	for _, l := range limiters {
		if err := checkLimiter(l.new); err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
		limit := l.new(plenty)
		allow := limit()
		for _, caller := range callers {
			allow(caller)
		}
		jobs = append(jobs, inParallel(limit, callers))
	}
	o.turn *= 25 // to bring 100,000 counters back into the cache
	costs, err := o.measure(jobs...)
	if err != nil {
		return err
	}
	writeHeader(w, "Limiter", "A call, 100,000 callers in parallel", "Against Memory", "Bytes a counter, at a million")
	for i, l := range limiters {
		size, err := counterSize(l.new(plenty))
		if err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
		writeRow(w, l.name, duration(costs[i].nanoseconds), times(costs[i].nanoseconds, costs[0].nanoseconds), fmt.Sprintf("%.0f", size))
	}
	return nil
}

func checkLimiter(newLimiter func(perHour int) limiter) error {
	allow := newLimiter(2)()
	if got := [...]bool{allow("a"), allow("a"), allow("a"), allow("b")}; got != [...]bool{true, true, false, true} {
		return fmt.Errorf("under a limit of 2, callers a, a, a and b got %v", got)
	}
	return nil
}

func inParallel(limit limiter, callers []string) job {
	return func(n int) error {
		failures := make([]error, runtime.GOMAXPROCS(0))
		var group sync.WaitGroup
		for worker := range failures {
			group.Go(func() {
				allow := limit()
				for i := worker; i < n; i += len(failures) {
					if !allow(callers[rand.IntN(len(callers))]) {
						failures[worker] = errRefused
					}
				}
			})
		}
		group.Wait()
		return errors.Join(failures...)
	}
}

// counterSize returns the live bytes for each caller with one charge, the
// caller's name included.
func counterSize(limit limiter) (float64, error) {
	before, allow := liveBytes(), limit()
	for i := range manyCounters {
		if !allow(callerName(i)) {
			return 0, errRefused
		}
	}
	size := (liveBytes() - before) / manyCounters
	runtime.KeepAlive(limit)
	return size, nil
}
