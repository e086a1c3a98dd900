package storetest

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

func slidingWindow(f *fixture) {
	key := perMinute("c")
	f.advance(59*time.Second + 250*time.Millisecond)
	f.admit(charge(key, 2, 5))
	f.advance(30 * time.Second)
	equal(f, "Used", f.admit(charge(key, 3, 5))[0].Used, 2*unit)
	f.advance(10 * time.Second)
	f.refuse(charge(key, 2, 5), 20*time.Second)
	f.refuse(charge(key, 3, 5), 50*time.Second)
	f.refuse(charge(key, 6, 5), 0)
	f.advance(20*time.Second - time.Microsecond)
	f.refuse(charge(key, 1, 5), time.Microsecond)
	f.advance(time.Microsecond)
	f.admit(charge(key, 2, 5))
	f.advance(time.Minute)
	f.holds(key, 0)
}

func calendarWindows(f *fixture) {
	parse := func(text string) time.Time {
		t, err := time.Parse(time.RFC3339, text)
		if err != nil {
			f.Fatal(err)
		}
		return t
	}
	for _, test := range []struct {
		period   ratelimit.Period
		now, end string
	}{
		{ratelimit.Second, "2030-01-07T00:00:00.25Z", "2030-01-07T00:00:01Z"},
		{ratelimit.Minute, "2030-01-07T00:01:00Z", "2030-01-07T00:02:00Z"},
		{ratelimit.Hour, "2030-01-07T10:15:00+05:30", "2030-01-07T05:00:00Z"},
		{ratelimit.Day, "2030-01-07T20:00:00-08:00", "2030-01-09T00:00:00Z"},
		{ratelimit.Week, "2030-01-13T23:00:00Z", "2030-01-14T00:00:00Z"},
		{ratelimit.Month, "2030-01-31T12:00:00Z", "2030-02-01T00:00:00Z"},
		{ratelimit.Month, "2030-12-01T00:00:00Z", "2031-01-01T00:00:00Z"},
		{ratelimit.Month, "2032-02-28T23:00:00Z", "2032-03-01T00:00:00Z"},
		{ratelimit.Month, "2100-02-10T00:00:00Z", "2100-03-01T00:00:00Z"},
	} {
		c := charge(ratelimit.Key{Name: test.now, Window: ratelimit.Calendar(test.period)}, 1, 2)
		end := parse(test.end)
		f.now = parse(test.now)
		f.admit(c)
		f.now = end.Add(-500 * time.Millisecond)
		f.admit(c)
		f.refuse(c, 500*time.Millisecond)
		f.now = end
		equal(f, "Used", f.admit(c)[0].Used, 0)
	}
}

func allOrNothing(f *fixture) {
	roomy, full, fuller, fresh := perMinute("roomy"), perMinute("full"), perMinute("fuller"), perMinute("fresh")
	f.admit(charge(roomy, 1, 9), charge(full, 2, 2))
	f.advance(10 * time.Second)
	f.admit(charge(fuller, 3, 3))

	req := f.request(charge(fresh, 1, 9), charge(full, 1, 2), charge(roomy, 1, 9), charge(fuller, 1, 3))
	equal(f, "ok", f.reserve(req), false)
	for i, used := range []ratelimit.Amount{0, 2, 1, 3} {
		equal(f, "Used", req.Charges[i].Used, used*unit)
		f.holds(req.Charges[i].Key, used)
	}
	equal(f, "RetryAfter", req.Charges[1].RetryAfter, 50*time.Second)
	equal(f, "RetryAfter", req.Charges[3].RetryAfter, time.Minute)
	f.admit()
}

func dryRun(f *fixture) {
	key := perMinute("c")
	f.admit(charge(key, 1, 2))
	req := f.request(charge(key, 1, 2))
	req.DryRun = true
	equal(f, "ok", f.reserve(req), true)
	equal(f, "Used", req.Charges[0].Used, unit)
	f.admit(charge(key, 1, 2))
	equal(f, "ok", f.reserve(req), false)
	equal(f, "RetryAfter", req.Charges[0].RetryAfter, time.Minute)
}

func checks(f *fixture) {
	key, other := perMinute("c"), perMinute("other")
	between := func(low, high ratelimit.Amount) ratelimit.Charge {
		return ratelimit.Charge{Key: key, Min: low * unit, Max: high * unit}
	}
	f.admit(between(0, 0))
	f.refuse(between(1, 9), 0)
	equal(f, "ok", f.reserve(f.request(charge(other, 1, 1), between(1, 9))), false)
	f.holds(other, 0)

	f.admit(charge(key, 2, 9))
	f.advance(10 * time.Second)
	f.admit(charge(key, 1, 9))
	f.admit(between(3, 3))
	f.refuse(between(4, 9), 0)
	f.refuse(between(1, 2), 50*time.Second)
	f.refuse(between(0, 0), time.Minute)
	f.refuse(between(2, 2), 0) // it will go from 3 to 1
	f.holds(key, 3)
}

func exactAmounts(f *fixture) {
	key := perMinute("c")
	f.refuse(charge(key, 1, 0), 0)
	f.admit(ratelimit.Charge{Key: key, Amount: ratelimit.MaxAmount - 1, Max: ratelimit.MaxAmount})
	f.refuse(ratelimit.Charge{Key: key, Amount: 2, Max: math.MaxInt64}, time.Minute)
	f.refuse(ratelimit.Charge{Key: key, Amount: ratelimit.MaxAmount + 1, Max: math.MaxInt64}, 0)
	f.refuse(ratelimit.Charge{Key: key, Amount: math.MaxInt64, Max: math.MaxInt64}, 0)
	f.refuse(ratelimit.Charge{Key: key, Amount: math.MaxInt64, Min: math.MinInt64, Max: math.MinInt64}, 0)
	last := f.admit(ratelimit.Charge{Key: key, Amount: 1, Max: ratelimit.MaxAmount})
	equal(f, "Used", last[0].Used, ratelimit.MaxAmount-1)
	f.holds(key, ratelimit.MaxAmount/unit)
}

// awkwardKeys differ only in ways that a careless encoding loses.
func awkwardKeys() []ratelimit.Key {
	keys := []ratelimit.Key{
		{Window: ratelimit.Calendar(ratelimit.Minute)},
		{Window: ratelimit.Sliding(time.Hour)},
		perMinute(strings.Repeat("n", ratelimit.MaxKeyBytes)),
		perMinute(strings.Repeat("n", ratelimit.MaxKeyBytes-1) + "m"),
	}
	minute := ratelimit.Sliding(time.Minute)
	for _, s := range []string{"a", "A", "a ", "a\x00", "a\x00b", "\xff", "\xfe", "é", "e\u0301", "{a}", "*", "'", "%7C", "|", ":", "1", "1.0", "\r\n"} {
		keys = append(keys,
			ratelimit.Key{Window: minute, Namespace: s}, ratelimit.Key{Window: minute, Kind: s},
			ratelimit.Key{Window: minute, Name: s}, ratelimit.Key{Window: minute, Subject: s},
			ratelimit.Key{Window: minute, Session: s}, ratelimit.Key{Window: minute, Partition: s},
			ratelimit.Key{Window: minute, Name: "x" + s, Subject: "y"}, ratelimit.Key{Window: minute, Name: "x", Subject: s + "y"})
	}
	return keys
}

func distinctKeys(f *fixture) {
	for _, key := range awkwardKeys() {
		f.admit(charge(key, 1, 1))
	}
	for _, key := range awkwardKeys() {
		f.refuse(charge(key, 1, 1), key.Window.Length())
	}
}

func manyCharges(f *fixture) {
	charges := make([]ratelimit.Charge, 1100)
	for i := range charges {
		charges[i] = charge(perMinute(strconv.Itoa(i)), 1, 1)
	}
	f.refund(f.admit(charges...)[1:]...)
	equal(f, "ok", f.reserve(f.request(charges...)), false)
	f.admit(charges[1:]...)
}

func invalidRequests(f *fixture) {
	good := charge(perMinute("c"), 1, 9)
	for what, req := range map[string]ratelimit.Request{
		"a repeated key":    f.request(good, good),
		"no window":         f.request(good, charge(ratelimit.Key{}, 1, 9)),
		"a negative amount": f.request(good, charge(perMinute("d"), -1, 9)),
		"too long a key":    f.request(good, charge(perMinute(strings.Repeat("n", ratelimit.MaxKeyBytes+1)), 1, 9)),
		"no time":           {Charges: []ratelimit.Charge{good}},
	} {
		if ok, err := f.store.Reserve(f.Context(), req); ok || err == nil {
			f.Errorf("with %s, Reserve returned %v, %v; want an error", what, ok, err)
		}
	}
	f.holds(good.Key, 0)
}

func clockStepsBack(f *fixture) {
	sliding := charge(perMinute("sliding"), 1, 2)
	daily := charge(ratelimit.Key{Window: ratelimit.Calendar(ratelimit.Day)}, 1, 2)
	fresh := charge(perMinute("fresh"), 1, 1)
	f.admit(sliding, daily)

	f.advance(-time.Hour) // into the day before
	f.admit(sliding, daily, fresh)
	f.refuse(sliding, time.Hour+time.Minute)
	f.refuse(daily, 25*time.Hour)

	f.advance(time.Hour) // and forward again
	f.refuse(sliding, time.Minute)
	f.refuse(daily, 24*time.Hour)
	f.refuse(fresh, time.Minute)
	f.advance(time.Minute)
	f.admit(sliding, fresh)
}

// A store that frees a counter in a dry run must note the time at which it did.
func clockStepsBackAfterADryRun(f *fixture) {
	once := charge(perMinute("once"), 1, 1)
	f.admit(once)
	f.advance(time.Hour)
	dry := f.request(charge(perMinute("fresh"), 1, 1))
	dry.DryRun = true
	f.reserve(dry)

	f.advance(-time.Hour)
	if f.reserve(f.request(once)) { // so the store's time is an hour ahead
		f.advance(time.Hour)
		f.refuse(once, time.Minute)
	}
}
