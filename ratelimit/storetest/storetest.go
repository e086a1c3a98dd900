// Package storetest checks that a store keeps the contract of
// [ratelimit.Store]. The memory, SQLite and Redis stores all pass it.
package storetest

import (
	"testing"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// Config is how a store under test must be set up.
type Config struct {
	// MaxCounters and MaxCountersPerOwner are the caps on live counters.
	MaxCounters, MaxCountersPerOwner int

	// ValueCaps are for a [ratelimit.ValueStore].
	ValueCaps ratelimit.ValueCaps
}

// Run tests a kind of store. Each subtest calls open for an empty one, which
// must take its time from the requests and not from a clock of its own. If the
// store is also a [ratelimit.Inspector] or a [ratelimit.ValueStore], that is tested too.
func Run(t *testing.T, open func(t *testing.T, config Config) ratelimit.Store) {
	roomy := Config{MaxCounters: 10_000, MaxCountersPerOwner: 10_000}
	tight := Config{MaxCounters: 5, MaxCountersPerOwner: 3}
	tight.ValueCaps = ratelimit.ValueCaps{Values: 6, ValuesPerOwner: 4, Sets: 3, SetsPerOwner: 2}
	for _, test := range []struct {
		name   string
		config Config
		run    func(*fixture)
	}{
		{"SlidingWindow", roomy, slidingWindow},
		{"CalendarWindows", roomy, calendarWindows},
		{"AllOrNothing", roomy, allOrNothing},
		{"DryRun", roomy, dryRun},
		{"Checks", roomy, checks},
		{"ExactAmounts", roomy, exactAmounts},
		{"DistinctKeys", roomy, distinctKeys},
		{"ManyCharges", roomy, manyCharges},
		{"InvalidRequests", roomy, invalidRequests},
		{"ClockStepsBack", roomy, clockStepsBack},
		{"ClockStepsBackAfterADryRun", roomy, clockStepsBackAfterADryRun},
		{"Refunds", roomy, refunds},
		{"RefundOfASingleUse", roomy, refundOfASingleUse},
		{"ChargePastTheLimit", roomy, chargePastTheLimit},
		{"LateRefund", roomy, lateRefund},
		{"RefundAfterReset", roomy, refundAfterReset},
		{"UsageAndReset", roomy, usageAndReset},
		{"Caps", tight, caps},
		{"CapsFollowExpiry", tight, capsFollowExpiry},
		{"ResetMakesRoom", tight, resetMakesRoom},
		{"Race", roomy, race},
		{"RaceForRoom", tight, raceForRoom},
		{"AgainstAListOfTimes", roomy, againstAListOfTimes},
		{"ValuesExpire", roomy, withValues(valuesExpire)},
		{"ValuesAndChargesTogether", roomy, withValues(valuesAndChargesTogether)},
		{"ValuesOfDistinctKeys", roomy, withValues(valuesOfDistinctKeys)},
		{"ValueSources", roomy, withValues(valueSources)},
		{"ValuesOfOneRequest", roomy, withValues(valuesOfOneRequest)},
		{"ValuesOfOneSet", roomy, withValues(valuesOfOneSet)},
		{"ValueCaps", tight, withValues(valueCaps)},
		{"ValueCapsFollowExpiry", tight, withValues(valueCapsFollowExpiry)},
		{"ValuesUndone", roomy, withValues(valuesUndone)},
		{"ValuesUndoneLate", roomy, withValues(valuesUndoneLate)},
		{"ValuesAfterTheClockStepsBack", roomy, withValues(valuesAfterTheClockStepsBack)},
		{"ValueUsageAndReset", tight, withValues(valueUsageAndReset)},
		{"ValuesInARace", roomy, withValues(valuesInARace)},
		{"InvalidValues", roomy, withValues(invalidValues)},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.run(&fixture{T: t, store: open(t, test.config), now: start})
		})
	}
}

// start is a Monday.
var start = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

const unit = ratelimit.Unit

// A fixture is a store with a clock and a current owner.
type fixture struct {
	*testing.T
	store ratelimit.Store
	now   time.Time
	owner string
}

func perMinute(name string) ratelimit.Key {
	return ratelimit.Key{Name: name, Window: ratelimit.Sliding(time.Minute)}
}

// charge returns a charge of whole units.
func charge(key ratelimit.Key, amount, limit ratelimit.Amount) ratelimit.Charge {
	return ratelimit.Charge{Key: key, Amount: amount * unit, Max: limit * unit}
}

func (f *fixture) advance(d time.Duration) { f.now = f.now.Add(d) }

func (f *fixture) request(charges ...ratelimit.Charge) ratelimit.Request {
	return ratelimit.Request{Now: f.now, Owner: f.owner, Charges: charges}
}

func (f *fixture) reserve(req ratelimit.Request) bool {
	f.Helper()
	for i := range req.Charges {
		// The store must overwrite the answers to an earlier request.
		c := &req.Charges[i]
		c.Used, c.RetryAfter, c.Receipt = -1, -1, -1
	}
	for i := range req.Values {
		s := &req.Values[i]
		s.LastSource, s.LastKept, s.Kept, s.Expires, s.Receipt = "stale", f.now, make([]ratelimit.Hash, 1), f.now, -1
	}
	ok, err := f.store.Reserve(f.Context(), req)
	if err != nil {
		f.Fatalf("Reserve: %v", err)
	}
	for _, c := range req.Charges {
		if stored := ok && !req.DryRun && c.Amount > 0; stored != (c.Receipt != 0) {
			f.Fatalf("Receipt is %d, though stored is %v", c.Receipt, stored)
		}
		if c.Fits() && c.RetryAfter != 0 || ok && !c.Fits() {
			f.Fatalf("Reserve returned %v, which disagrees with %+v", ok, c)
		}
	}
	for _, s := range req.Values {
		stored := ok && !req.DryRun && (len(s.Keep) > 0 || s.Source != "")
		if stored != (s.Receipt != 0) || stored == s.Expires.IsZero() || !stored && len(s.Kept) > 0 {
			f.Fatalf("the set %q has Receipt %d, Expires %v and %d Kept, though stored is %v", s.Key.Name, s.Receipt, s.Expires, len(s.Kept), stored)
		}
	}
	return ok
}

func (f *fixture) admit(charges ...ratelimit.Charge) []ratelimit.Charge {
	f.Helper()
	if !f.reserve(f.request(charges...)) {
		f.Fatalf("refused at %v: %+v", f.now, charges)
	}
	return charges
}

func (f *fixture) refuse(c ratelimit.Charge, retryAfter time.Duration) {
	f.Helper()
	req := f.request(c)
	if f.reserve(req) {
		f.Fatalf("admitted at %v: %+v", f.now, req.Charges)
	}
	equal(f, "RetryAfter", req.Charges[0].RetryAfter, retryAfter)
}

// holds checks how many whole units a counter holds.
func (f *fixture) holds(key ratelimit.Key, want ratelimit.Amount) {
	f.Helper()
	equal(f, "Used", f.admit(ratelimit.Charge{Key: key, Max: ratelimit.MaxAmount})[0].Used, want*unit)
}

func (f *fixture) refund(charges ...ratelimit.Charge) {
	f.Helper()
	if err := f.store.Refund(f.Context(), f.now, charges); err != nil {
		f.Fatalf("Refund: %v", err)
	}
}

func (f *fixture) inspector() ratelimit.Inspector {
	inspector, ok := f.store.(ratelimit.Inspector)
	if !ok {
		f.Skip("the store is not an Inspector")
	}
	return inspector
}

func (f *fixture) reset(key ratelimit.Key) {
	f.Helper()
	if err := f.inspector().Reset(f.Context(), key); err != nil {
		f.Fatalf("Reset: %v", err)
	}
}

func (f *fixture) usage() map[ratelimit.Key]ratelimit.Usage {
	f.Helper()
	list, err := f.inspector().Usage(f.Context(), f.now)
	if err != nil {
		f.Fatalf("Usage: %v", err)
	}
	byKey := map[ratelimit.Key]ratelimit.Usage{}
	for _, u := range list {
		byKey[u.Key] = u
	}
	equal(f, "the number of distinct keys", len(byKey), len(list))
	return byKey
}

func equal[T comparable](f *fixture, what string, got, want T) {
	f.Helper()
	if got != want {
		f.Fatalf("at %v, %s is %v; want %v", f.now, what, got, want)
	}
}
