package storetest

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// A timeline is the plainest limiter: every charge with the time it was made.
type timeline []event

type event struct {
	at     time.Time
	charge ratelimit.Charge
}

// since returns the sum of the charges made after t.
func (l timeline) since(t time.Time) (sum ratelimit.Amount) {
	for _, e := range l {
		if e.at.After(t) {
			sum += e.charge.Amount
		}
	}
	return sum
}

// againstAListOfTimes sends seeded random charges and refunds. The store must
// count all that the last window holds, and nothing over 1/60 of a window older.
func againstAListOfTimes(f *fixture) {
	for seed, window := range []time.Duration{time.Second, 7 * time.Second, time.Hour, ratelimit.MaxWindow} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		key := ratelimit.Key{Name: strconv.Itoa(seed), Window: ratelimit.Sliding(window)}
		late := window + window/60
		var list timeline
		for range 300 {
			pace := []time.Duration{1, window / 100, window / 100, window / 20, window / 4}[random.IntN(5)]
			f.advance(time.Duration(random.Int64N(int64(pace))).Truncate(time.Microsecond))
			if len(list) > 0 && random.IntN(8) == 0 {
				i := random.IntN(len(list))
				f.refund(list[i].charge)
				list = slices.Delete(list, i, i+1)
			}

			req := f.request(ratelimit.Charge{Key: key, Amount: ratelimit.Amount(1 + random.IntN(10)), Max: 100})
			ok := f.reserve(req)
			c := req.Charges[0]
			if low, high := list.since(f.now.Add(-window)), list.since(f.now.Add(-late)); c.Used < low || c.Used > high {
				f.Fatalf("window %v: Used is %v; want %v to %v", window, c.Used, low, high)
			}
			equal(f, "ok", ok, c.Fits())
			if ok {
				list = append(list, event{f.now, c})
			} else if random.IntN(4) == 0 {
				// RetryAfter is exact: not a moment too early, nor too late.
				f.advance(c.RetryAfter - time.Microsecond)
				f.refuse(c, time.Microsecond)
				f.advance(time.Microsecond)
				list = append(list, event{f.now, f.admit(c)[0]})
			}
		}
	}
}
