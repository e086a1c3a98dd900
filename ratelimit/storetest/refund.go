package storetest

import (
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

func refunds(f *fixture) {
	key, other := perMinute("c"), perMinute("other")
	first := f.admit(charge(key, 4, 9), charge(other, 1, 1))
	f.advance(20 * time.Second)
	second := f.admit(charge(key, 5, 9))[0]

	first[0].Amount = 3 * unit
	f.refund(first...)
	f.holds(key, 6)
	f.holds(other, 0)
	f.refuse(charge(key, 4, 9), 40*time.Second) // what is left of the first
	f.refuse(charge(key, 5, 9), time.Minute)    // the second is whole

	f.refund()
	f.refund(charge(key, 1, 9)) // no receipt
	f.refund(ratelimit.Charge{Key: key, Amount: -unit, Receipt: second.Receipt})
	f.refund(ratelimit.Charge{Key: perMinute("absent"), Amount: unit, Receipt: second.Receipt})
	f.holds(key, 6)

	second.Amount = ratelimit.MaxAmount // more than was charged
	f.refund(second)
	f.holds(key, 1)
	f.advance(40 * time.Second)
	f.holds(key, 0)
}

// A call that never ran gives back its approval and its record in a history.
func refundOfASingleUse(f *fixture) {
	once := charge(ratelimit.Key{Kind: "once", Window: ratelimit.Sliding(time.Hour)}, 1, 1)
	record := charge(ratelimit.Key{Kind: "history/grant", Window: ratelimit.Calendar(ratelimit.Day)}, 1, 1)
	f.refund(f.admit(once, record)...)
	f.holds(record.Key, 0)
	f.admit(once, record)
	f.refuse(once, time.Hour)
}

// A cost that only a result knows is charged with no maximum.
func chargePastTheLimit(f *fixture) {
	key := perMinute("c")
	belowTen := ratelimit.Charge{Key: key, Max: 10*unit - 1}
	f.admit(charge(key, 4, 10))
	f.advance(10 * time.Second)
	f.admit(belowTen)
	f.admit(ratelimit.Charge{Key: key, Amount: 25 * unit, Max: ratelimit.MaxAmount})
	f.holds(key, 29)
	f.refuse(belowTen, time.Minute)
	f.refuse(charge(key, 1, 10), time.Minute)
}

func lateRefund(f *fixture) {
	for _, window := range []ratelimit.Window{ratelimit.Sliding(time.Minute), ratelimit.Calendar(ratelimit.Minute)} {
		key := ratelimit.Key{Window: window}
		charged := f.now
		old := f.admit(charge(key, 1, 1))
		f.advance(time.Minute)
		f.admit(charge(key, 1, 1))
		f.refund(old...)
		if err := f.store.Refund(f.Context(), charged, old); err != nil { // from a clock that lags
			f.Fatalf("Refund: %v", err)
		}
		f.holds(key, 1)
	}
}

func refundAfterReset(f *fixture) {
	key := perMinute("c")
	old := f.admit(charge(key, 1, 1))
	f.reset(key)
	f.admit(charge(key, 1, 1)) // at the very same time
	f.refund(old...)
	f.holds(key, 1)
}

func usageAndReset(f *fixture) {
	equal(f, "the number of counters", len(f.usage()), 0)
	keys := awkwardKeys()
	for _, key := range keys {
		f.admit(charge(key, 2, 9))
	}
	f.holds(perMinute("only checked"), 0)
	f.refund(f.admit(charge(perMinute("refunded"), 1, 1))...)
	usage := f.usage()
	equal(f, "the number of counters", len(usage), len(keys))
	for _, key := range keys {
		equal(f, "Used", usage[key].Used, 2*unit)
		equal(f, "Expires", usage[key].Expires.Sub(f.now), key.Window.Length())
	}

	kept, gone := keys[len(keys)-1], keys[len(keys)-2]
	f.reset(gone)
	f.reset(perMinute("absent"))
	f.holds(gone, 0)
	equal(f, "the number of counters", len(f.usage()), len(keys)-1)

	f.advance(30 * time.Second)
	f.admit(charge(kept, 1, 9))
	f.advance(30 * time.Second)
	usage = f.usage()
	equal(f, "the number of counters", len(usage), 2) // and the one that lasts an hour
	equal(f, "Used", usage[kept].Used, unit)

	f.advance(time.Hour) // looking ahead expires nothing
	equal(f, "the number of counters", len(f.usage()), 0)
	f.advance(-time.Hour)
	f.holds(kept, 1)
}
