package storetest

import (
	"crypto/sha256"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

const absent, present, maybeDropped = ratelimit.Absent, ratelimit.Present, ratelimit.MaybeDropped

// withValues skips a test on a store that remembers no values.
func withValues(test func(*fixture)) func(*fixture) {
	return func(f *fixture) {
		if _, ok := f.store.(ratelimit.ValueStore); !ok {
			f.Skip("the store is not a ValueStore")
		}
		test(f)
	}
}

func hash(value string) ratelimit.Hash { return sha256.Sum256([]byte(value)) }

func keeping(key ratelimit.Key, values ...string) ratelimit.ValueSet {
	set := ratelimit.ValueSet{Key: key}
	for _, value := range values {
		set.Keep = append(set.Keep, hash(value))
	}
	return set
}

// numbers returns n values, counting from first.
func numbers(first, n int) (values []string) {
	for i := range n {
		values = append(values, strconv.Itoa(first+i))
	}
	return values
}

func (f *fixture) valueRequest(sets ...ratelimit.ValueSet) ratelimit.Request {
	return ratelimit.Request{Now: f.now, Owner: f.owner, Values: sets}
}

func (f *fixture) keep(key ratelimit.Key, values ...string) ratelimit.Request {
	f.Helper()
	req := f.valueRequest(keeping(key, values...))
	equal(f, "ok", f.reserve(req), true)
	return req
}

// finds checks the answer for each of the values.
func (f *fixture) finds(key ratelimit.Key, want ratelimit.Presence, values ...string) {
	f.Helper()
	set := ratelimit.ValueSet{Key: key}
	for _, value := range values {
		set.Lookups = append(set.Lookups, ratelimit.Lookup{Value: hash(value)})
	}
	equal(f, "ok", f.reserve(f.valueRequest(set)), true)
	for i, l := range set.Lookups {
		equal(f, "the answer for "+values[i], l.Found, want)
	}
}

func (f *fixture) undo(req ratelimit.Request) {
	f.Helper()
	if err := f.store.(ratelimit.ValueStore).Undo(f.Context(), req); err != nil {
		f.Fatalf("Undo: %v", err)
	}
}

func valuesExpire(f *fixture) {
	sliding, daily := perMinute("s"), ratelimit.Key{Window: ratelimit.Calendar(ratelimit.Day)}
	f.finds(sliding, absent, "a")
	f.keep(sliding, "a", "b", "a")
	f.keep(daily, "a")
	f.advance(20 * time.Second)
	equal(f, "Expires", f.keep(sliding, "b").Values[0].Expires.Sub(f.now), time.Minute)
	f.advance(40*time.Second - time.Microsecond)
	f.finds(sliding, present, "a", "b")
	f.finds(sliding, absent, "c")
	f.advance(time.Microsecond)
	f.finds(sliding, absent, "a")
	f.finds(sliding, present, "b")
	f.advance(20 * time.Second)
	f.finds(sliding, absent, "b")

	f.now = start.Add(24*time.Hour - time.Microsecond)
	f.finds(daily, present, "a")
	f.advance(time.Microsecond)
	f.keep(daily, "b")
	f.finds(daily, absent, "a")
}

func valuesAndChargesTogether(f *fixture) {
	key := perMinute("s")
	f.keep(key, "old")
	for _, test := range []struct {
		expectOld, expectNew ratelimit.Presence
		limit                ratelimit.Amount
		dryRun, ok           bool
	}{
		{absent, absent, 1, false, false},
		{present, present, 1, false, false},
		{present, maybeDropped, 1, false, false},
		{present, absent, 0, false, false},
		{absent, absent, 1, true, false},
		{present, absent, 1, true, true},
		{present, absent, 1, false, true},
	} {
		f.finds(key, absent, "new")
		f.holds(key, 0)
		set := keeping(key, "new")
		set.Lookups = []ratelimit.Lookup{{Value: hash("old"), Expect: test.expectOld}, {Value: hash("new"), Expect: test.expectNew}}
		req := f.valueRequest(set)
		req.Charges, req.DryRun = append(req.Charges, charge(key, 1, test.limit)), test.dryRun
		equal(f, "ok", f.reserve(req), test.ok)
		equal(f, "the answers", [2]ratelimit.Presence{set.Lookups[0].Found, set.Lookups[1].Found}, [2]ratelimit.Presence{present, absent})
	}
	f.finds(key, present, "new")
	f.holds(key, 1)
}

func valuesOfDistinctKeys(f *fixture) {
	keep, check := f.valueRequest(), f.valueRequest()
	for i, key := range awkwardKeys() {
		keep.Values = append(keep.Values, keeping(key, strconv.Itoa(i)))
		check.Values = append(check.Values, ratelimit.ValueSet{Key: key, Lookups: []ratelimit.Lookup{
			{Value: hash(strconv.Itoa(i)), Expect: present}, {Value: hash(strconv.Itoa(i + 1)), Expect: absent},
		}})
	}
	equal(f, "ok", f.reserve(keep), true)
	equal(f, "ok", f.reserve(check), true)
	equal(f, "the number of sets", len(f.valueUsage()), len(keep.Values))
}

func valueSources(f *fixture) {
	key := perMinute("s")
	last := func(source string, dryRun bool, wantSource string, wantTime time.Time) {
		f.Helper()
		req := f.valueRequest(ratelimit.ValueSet{Key: key, Source: source})
		req.DryRun = dryRun
		f.reserve(req)
		equal(f, "LastSource", req.Values[0].LastSource, wantSource)
		equal(f, "LastKept", req.Values[0].LastKept.UTC(), wantTime)
	}
	longest := strings.Repeat("\x00\xffé", ratelimit.MaxSourceBytes/4)
	last("read_inbox", false, "", time.Time{})
	f.advance(time.Second)
	last("dry", true, "read_inbox", start)
	last("", false, "read_inbox", start)
	last(longest, false, "read_inbox", start)
	last("", true, longest, f.now)
	f.keep(key, "from no source")
	last("", true, "", f.now)
	f.advance(time.Minute)
	last("", true, "", time.Time{})
}

func valuesOfOneRequest(f *fixture) {
	whole, first, second, third := perMinute("whole"), perMinute("first"), perMinute("second"), perMinute("third")
	most := numbers(0, ratelimit.MaxValuesPerRequest)
	equal(f, "the number kept", len(f.keep(whole, slices.Repeat(most, 2)...).Values[0].Kept), len(most))
	f.finds(whole, absent, "other")

	f.reserve(f.valueRequest(keeping(first, most[1:]...), keeping(second, "a", "b"), keeping(third, "a")))
	f.finds(first, absent, "other")
	f.finds(second, present, "a")
	f.finds(second, maybeDropped, "b", "other")
	f.finds(third, maybeDropped, "a")
}

func valuesOfOneSet(f *fixture) {
	key := perMinute("s")
	f.keep(key, "first")
	f.advance(10 * time.Second)
	for values := range slices.Chunk(numbers(1, ratelimit.MaxValuesPerSet-1), ratelimit.MaxValuesPerRequest) {
		f.keep(key, values...)
	}
	f.keep(key, "1")
	f.finds(key, absent, "flood")

	f.advance(10 * time.Second)
	equal(f, "the number kept", len(f.keep(key, "flood", "2").Values[0].Kept), 1)
	f.finds(key, present, append(numbers(1, ratelimit.MaxValuesPerSet-1), "first")...)
	f.finds(key, maybeDropped, "flood", "other")

	f.advance(40 * time.Second) // the first makes room
	f.keep(key, "late")
	f.advance(20*time.Second - time.Microsecond)
	f.finds(key, present, "2", "late")
	f.finds(key, maybeDropped, "flood")
	f.advance(time.Microsecond)
	f.finds(key, absent, "flood", "2")
}

func (f *fixture) noRoomForSet(key ratelimit.Key) {
	f.Helper()
	for _, dry := range []bool{true, false} {
		req := f.valueRequest(keeping(key, "a"))
		req.DryRun, req.Charges = dry, ones("not charged")
		if ok, err := f.store.Reserve(f.Context(), req); ok || !errors.Is(err, ratelimit.ErrFull) {
			f.Fatalf("Reserve of the set %q for %q returned %v, %v; want ErrFull", key.Name, f.owner, ok, err)
		}
	}
	f.holds(perMinute("not charged"), 0)
}

// The tests of caps allow six values and three sets in all, and four values and
// two sets for an owner.

func valueCaps(f *fixture) {
	one, two, three := perMinute("1"), perMinute("2"), perMinute("3")
	f.owner = "greedy"
	f.keep(one, "a", "b", "c")
	f.keep(two, "a", "b")
	f.finds(one, absent, "d")
	f.finds(two, present, "a")
	f.finds(two, maybeDropped, "b")
	f.noRoomForSet(three)
	f.finds(three, absent, "a") // a lookup needs no room

	f.owner = "modest"
	f.keep(three, "a", "b")
	f.finds(three, absent, "c")
	f.keep(three, "c")
	f.finds(three, maybeDropped, "c")
	f.noRoomForSet(perMinute("4"))
	f.finds(one, present, "a", "b", "c") // nothing was evicted

	f.admit(ones("a", "b")...) // counters have room of their own
	f.owner = "greedy"
	f.admit(ones("c", "d", "e")...)
}

func valueCapsFollowExpiry(f *fixture) {
	for round := range 3 {
		one, two := perMinute("one"+strconv.Itoa(round)), perMinute("two")
		f.keep(one, "a", "b")
		f.keep(two, "a", "b")
		f.advance(30 * time.Second)
		f.keep(two, "a")
		f.advance(30 * time.Second)
		f.keep(two, "c", "d", "e")
		f.finds(two, present, "a", "c", "d", "e")
		f.finds(two, absent, "b")
		f.advance(time.Minute)
	}
}

func valuesUndone(f *fixture) {
	key := perMinute("s")
	f.keep(key, "shared")
	f.advance(30 * time.Second)
	req := f.valueRequest(keeping(key, "shared", "own"), keeping(perMinute("only read")))
	req.Charges = ones("s")
	f.reserve(req)
	f.undo(req)
	f.holds(key, 0)
	f.finds(key, absent, "own")
	f.finds(key, present, "shared")
	f.advance(30 * time.Second)
	f.finds(key, absent, "shared") // it was not kept any longer

	for _, pause := range []time.Duration{0, time.Second} {
		for first := range 2 {
			var both [2]ratelimit.Request
			for i := range both {
				f.advance(pause)
				both[i] = f.keep(key, "twice")
			}
			f.undo(both[first])
			f.finds(key, present, "twice")
			f.undo(both[1-first])
			f.finds(key, absent, "twice")
		}
	}
}

func valuesUndoneLate(f *fixture) {
	key := perMinute("s")
	expired := f.keep(key, "a")
	f.advance(30 * time.Second)
	f.keep(key, "holds the set")
	f.advance(30 * time.Second)
	beforeReset := f.keep(key, "a")
	f.undo(expired)
	f.finds(key, present, "a")

	f.reset(key)
	f.keep(key, "a") // at the very same time
	f.undo(beforeReset)
	f.finds(key, present, "a")
}

// A store that frees a value in a dry run must note the time at which it did.
func valuesAfterTheClockStepsBack(f *fixture) {
	key := perMinute("s")
	f.keep(key, "a")
	f.advance(-time.Hour)
	f.keep(key, "b")
	f.advance(time.Hour + 59*time.Second)
	f.finds(key, present, "a", "b")

	f.advance(time.Hour)
	dry := f.valueRequest(keeping(key, "c"))
	dry.DryRun = true
	f.reserve(dry)
	f.advance(-time.Hour)
	again := f.valueRequest(keeping(key, "c"))
	again.Values[0].Lookups = []ratelimit.Lookup{{Value: hash("a"), Expect: absent}}
	if f.reserve(again) { // so the store's time is an hour ahead
		equal(f, "Expires", again.Values[0].Expires.Sub(f.now), time.Hour+time.Minute)
	}
}

func (f *fixture) valueUsage() []ratelimit.ValueUsage {
	f.Helper()
	list, err := f.store.(ratelimit.ValueStore).ValueUsage(f.Context(), f.now)
	if err != nil {
		f.Fatalf("ValueUsage: %v", err)
	}
	return list
}

func valueUsageAndReset(f *fixture) {
	key := perMinute("s")
	shows := func(values int, expires, droppedUntil time.Time) {
		f.Helper()
		list := f.valueUsage()
		equal(f, "the number of sets", len(list), 1)
		list[0].Expires, list[0].DroppedUntil = list[0].Expires.UTC(), list[0].DroppedUntil.UTC()
		equal(f, "the usage", list[0], ratelimit.ValueUsage{Key: key, Values: values, Expires: expires, DroppedUntil: droppedUntil})
	}
	f.keep(key, "a", "b", "c")
	f.advance(10 * time.Second)
	f.keep(key, "d")
	shows(4, start.Add(70*time.Second), time.Time{})
	f.advance(10 * time.Second)
	f.keep(key, "dropped")
	f.advance(40 * time.Second)
	shows(1, start.Add(70*time.Second), start.Add(80*time.Second))
	f.advance(10 * time.Second)
	shows(0, time.Time{}, start.Add(80*time.Second))

	for i := range 5 { // more than there is room for without a reset
		f.reset(key)
		f.finds(key, absent, "a", "dropped")
		equal(f, "the number of sets", len(f.valueUsage()), 0)
		key = perMinute(strconv.Itoa(i))
		f.keep(key, "a", "b", "c", "d")
		shows(4, f.now.Add(time.Minute), time.Time{})
	}
	f.advance(time.Minute)
	equal(f, "the number of sets", len(f.valueUsage()), 0)
}

func valuesInARace(f *fixture) {
	equal(f, "the number admitted", f.inParallel(func(i int) ratelimit.Request {
		set := keeping(perMinute("s"), strconv.Itoa(i%5))
		set.Lookups = []ratelimit.Lookup{{Value: set.Keep[0], Expect: absent}}
		return f.valueRequest(set)
	}), 5)
}

func invalidValues(f *fixture) {
	good := keeping(perMinute("s"), "a")
	for what, bad := range map[string]ratelimit.ValueSet{
		"a repeated key":    good,
		"no window":         {},
		"too long a key":    {Key: perMinute(strings.Repeat("n", ratelimit.MaxKeyBytes+1))},
		"too long a source": {Key: perMinute("t"), Source: strings.Repeat("n", ratelimit.MaxSourceBytes+1)},
		"too many lookups":  {Key: perMinute("t"), Lookups: make([]ratelimit.Lookup, ratelimit.MaxLookups+1)},
	} {
		if ok, err := f.store.Reserve(f.Context(), f.valueRequest(good, bad)); ok || err == nil {
			f.Errorf("with %s, Reserve returned %v, %v; want an error", what, ok, err)
		}
	}
	f.finds(good.Key, absent, "a")
}
