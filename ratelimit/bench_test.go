package ratelimit_test

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// BenchmarkCallers admits calls from 100,000 callers on all cores, in turns
// through Memory and through x/time/rate limiters in a map. The ratios are
// Memory's time over the map's, so below 1 Memory is faster.
//
// In the shorter window every counter starts a new entry each second.
func BenchmarkCallers(b *testing.B) {
	for _, length := range []time.Duration{time.Minute, time.Hour} {
		window := ratelimit.Sliding(length)
		b.Run(window.String(), func(b *testing.B) { benchmarkCallers(b, window) })
	}
}

func benchmarkCallers(b *testing.B, window ratelimit.Window) {
	ctx := b.Context()
	callers := make([]string, 100_000)
	for i := range callers {
		callers[i] = "caller-" + strconv.Itoa(i)
	}
	newLimiter := func() *rate.Limiter { return rate.NewLimiter(1e6, 1e6) }
	store := ratelimit.NewMemory()
	var mu sync.Mutex
	var syncMap sync.Map
	lockedMap := map[string]*rate.Limiter{}

	contenders := []func(caller string) bool{
		func(caller string) bool {
			charges := []ratelimit.Charge{grantCharge(caller)}
			charges[0].Key.Window = window
			ok, _ := store.Reserve(ctx, ratelimit.Request{Now: time.Now(), Owner: caller, Charges: charges})
			return ok
		},
		func(caller string) bool {
			mu.Lock()
			limiter := lockedMap[caller]
			if limiter == nil {
				limiter = newLimiter()
				lockedMap[caller] = limiter
			}
			mu.Unlock()
			return limiter.Allow()
		},
		func(caller string) bool {
			limiter, ok := syncMap.Load(caller)
			if !ok {
				limiter, _ = syncMap.LoadOrStore(caller, newLimiter())
			}
			return limiter.(*rate.Limiter).Allow()
		},
	}
	for _, allow := range contenders {
		for _, caller := range callers {
			allow(caller)
		}
	}

	runtime.GC()

	const callsInATurn = 200_000
	cores := runtime.GOMAXPROCS(0)
	spent := make([]float64, len(contenders))
	for b.Loop() {
		for i, allow := range contenders {
			began := time.Now()
			var wg sync.WaitGroup
			for range cores {
				wg.Go(func() {
					for range callsInATurn / cores {
						if !allow(callers[rand.IntN(len(callers))]) {
							b.Error("a call was refused")
							return
						}
					}
				})
			}
			wg.Wait()
			spent[i] += float64(time.Since(began))
		}
	}
	b.ReportMetric(spent[0]/float64(b.N*callsInATurn), "ns/op")
	b.ReportMetric(spent[0]/spent[1], "x-locked-map")
	b.ReportMetric(spent[0]/spent[2], "x-sync.Map")
}
