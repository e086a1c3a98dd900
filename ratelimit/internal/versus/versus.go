// Package versus benchmarks a store against the least that its database can do.
package versus

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// Callers is how many callers the calls come from, each named by its number.
const Callers = 100

// Run takes turns between calls with three limits and a bare operation, from
// one goroutine and from sixteen. It reports the store's rate as a share of the
// bare rate. Both get a context with a deadline, as a guard would give them.
func Run(b *testing.B, store ratelimit.Store, bare func(ctx context.Context, caller string) error) {
	reserve := func(ctx context.Context, caller string) error {
		limit := func(name, subject string, window ratelimit.Window) ratelimit.Charge {
			key := ratelimit.Key{Namespace: "payments", Kind: "limit", Name: name, Subject: subject, Window: window}
			return ratelimit.Charge{Key: key, Amount: ratelimit.Unit, Max: ratelimit.MaxAmount}
		}
		ok, err := store.Reserve(ctx, ratelimit.Request{Now: time.Now(), Owner: caller, Charges: []ratelimit.Charge{
			limit("calls", caller, ratelimit.Sliding(time.Minute)),
			limit("spend", caller, ratelimit.Calendar(ratelimit.Day)),
			limit("everyone", "", ratelimit.Sliding(time.Hour)),
		}})
		if err == nil && !ok {
			err = fmt.Errorf("caller %s was refused", caller)
		}
		return err
	}
	for _, goroutines := range []int{1, 16} {
		b.Run(fmt.Sprint("goroutines=", goroutines), func(b *testing.B) {
			turn(b, goroutines, reserve)
			turn(b, goroutines, bare)
			var ours, floor time.Duration
			for b.Loop() {
				ours += turn(b, goroutines, reserve)
				floor += turn(b, goroutines, bare)
			}
			b.ReportMetric(float64(ours)/float64(b.N*callsInATurn), "ns/op")
			b.ReportMetric(float64(floor)/float64(ours), "x-bare-rate")
		})
	}
}

const callsInATurn = 320

func turn(b *testing.B, goroutines int, call func(context.Context, string) error) time.Duration {
	began := time.Now()
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range callsInATurn / goroutines {
				ctx, cancel := context.WithTimeout(b.Context(), 10*time.Second)
				if err := call(ctx, strconv.Itoa(rand.IntN(Callers))); err != nil {
					b.Error(err)
				}
				cancel()
			}
		})
	}
	wg.Wait()
	return time.Since(began)
}
