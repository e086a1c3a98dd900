package storetest

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// ones returns a charge of 1 on each of the named counters.
func ones(names ...string) []ratelimit.Charge {
	var charges []ratelimit.Charge
	for _, name := range names {
		charges = append(charges, charge(perMinute(name), 1, 9))
	}
	return charges
}

func (f *fixture) noRoomFor(names ...string) {
	f.Helper()
	for _, dry := range []bool{true, false} {
		req := f.request(ones(names...)...)
		req.DryRun = dry
		if ok, err := f.store.Reserve(f.Context(), req); ok || !errors.Is(err, ratelimit.ErrFull) {
			f.Fatalf("Reserve of %q for %q returned %v, %v; want ErrFull", names, f.owner, ok, err)
		}
	}
}

// The tests of caps allow five counters in all, and three for an owner.

func caps(f *fixture) {
	f.owner = "greedy"
	f.admit(ones("a", "b")...)
	f.noRoomFor("a", "c", "d")
	f.holds(perMinute("a"), 1)
	f.admit(ones("c")...)
	f.noRoomFor("d")
	f.admit(ones("a", "b", "c")...)
	f.holds(perMinute("d"), 0)                 // a check needs no room
	f.refuse(charge(perMinute("d"), 10, 9), 0) // nor does a refusal

	f.owner = "modest"
	f.admit(ones("a", "b", "d", "e")...) // only new counters count against it
	f.noRoomFor("f")
	f.owner = ""
	f.noRoomFor("f")
	f.holds(perMinute("a"), 3) // nothing was evicted
}

func capsFollowExpiry(f *fixture) {
	for round := range 3 {
		n := strconv.Itoa(round)
		f.admit(ones("a"+n, "b"+n, "c"+n)...)
		f.advance(30 * time.Second)
		f.admit(ones("a" + n)...)
		f.advance(30*time.Second - time.Millisecond)
		f.noRoomFor("d" + n)
		f.advance(time.Millisecond)
		f.noRoomFor("d"+n, "e"+n, "f"+n) // the first has been kept alive
		f.admit(ones("d"+n, "e"+n)...)
		f.holds(perMinute("a"+n), 1)
		f.advance(time.Minute)
	}
}

func resetMakesRoom(f *fixture) {
	f.admit(ones("a", "b")...)
	for i := range 10 {
		name := strconv.Itoa(i)
		f.admit(ones(name)...)
		f.noRoomFor("z")
		f.reset(perMinute(name))
	}
}

// inParallel sends 200 requests from 8 goroutines and counts those admitted.
func (f *fixture) inParallel(request func(i int) ratelimit.Request) int {
	var admitted atomic.Int32
	var wg sync.WaitGroup
	for g := range 8 {
		wg.Go(func() {
			for i := range 25 {
				ok, err := f.store.Reserve(f.Context(), request(25*g+i))
				if err != nil && !errors.Is(err, ratelimit.ErrFull) {
					f.Errorf("Reserve: %v", err)
				}
				if ok {
					admitted.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return int(admitted.Load())
}

func race(f *fixture) {
	a, b := charge(perMinute("a"), 1, 50), charge(perMinute("b"), 2, 1000)
	equal(f, "the number admitted", f.inParallel(func(i int) ratelimit.Request {
		if i%2 == 0 {
			return f.request(b, a)
		}
		return f.request(a, b)
	}), 50)
	f.holds(a.Key, 50)
	f.holds(b.Key, 100)
}

func raceForRoom(f *fixture) {
	equal(f, "the number admitted", f.inParallel(func(i int) ratelimit.Request {
		name := strconv.Itoa(i)
		return ratelimit.Request{Now: f.now, Owner: name, Charges: ones(name)}
	}), 5)
}
