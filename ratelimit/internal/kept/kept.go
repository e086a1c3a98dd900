// Package kept is the arithmetic of remembered values, as tally is that of
// counters. Times are Unix nanoseconds.
package kept

import (
	"cmp"
	"time"
)

// A Value is the state of one remembered value. The zero Value is not kept.
type Value struct {
	Expires int64
	Earlier int64 // what Expires was before the last request kept it
	Keeps   int64 // how many requests have kept it, and not been undone
}

// Keep returns the value once a request has kept it until expires.
func (v Value) Keep(expires int64) Value {
	return Value{Expires: max(v.Expires, expires), Earlier: v.Expires, Keeps: v.Keeps + 1}
}

// Undo returns the value without a request that kept it until expires, a time
// that has not come yet. It never expires before another request's window ends.
func (v Value) Undo(expires int64) Value {
	if v.Keeps--; v.Keeps <= 0 {
		return Value{}
	}
	if v.Expires == expires {
		v.Expires = v.Earlier
	}
	return v
}

// A Set is what a store knows of a set, apart from its values.
type Set struct {
	ID           int64 // what an undo names; random, so that no later set has it
	Held         int64 // when all that was added to it has expired
	DroppedUntil int64
	LastKept     int64
	Source       string
}

// Add notes that a request has added to the set, and whether it dropped a value.
func (s *Set) Add(source string, now, expires int64, dropped bool) {
	s.Source, s.LastKept, s.Held = source, now, max(s.Held, expires)
	if dropped {
		s.DroppedUntil = s.Held
	}
}

// An Allowance is how many more values a request may keep.
type Allowance int

// Take returns as many of the values as are allowed, each once, and whether
// that drops any.
func (a *Allowance) Take(values [][32]byte) (taken [][32]byte, dropped bool) {
	seen := make(map[[32]byte]bool, min(len(values), int(*a)))
	for _, v := range values {
		switch {
		case seen[v]:
		case *a == 0:
			return taken, true
		default:
			seen[v], taken = true, append(taken, v)
			*a--
		}
	}
	return taken, false
}

// Caps has the fields of ratelimit.ValueCaps.
type Caps struct{ Values, ValuesPerOwner, Sets, SetsPerOwner int }

// WithDefaults returns the caps with the default in each field that is zero.
func (c Caps) WithDefaults() Caps {
	return Caps{
		Values: cmp.Or(c.Values, 1_000_000), ValuesPerOwner: cmp.Or(c.ValuesPerOwner, 50_000),
		Sets: cmp.Or(c.Sets, 200_000), SetsPerOwner: cmp.Or(c.SetsPerOwner, 10_000),
	}
}

// A Count is a number of sets and of values.
type Count struct{ Sets, Values int }

// Room returns how much more an owner may have, given what it and all have.
func (c Caps) Room(owner, all Count) Count {
	return Count{
		Sets:   max(min(c.SetsPerOwner-owner.Sets, c.Sets-all.Sets), 0),
		Values: max(min(c.ValuesPerOwner-owner.Values, c.Values-all.Values), 0),
	}
}

// TimeAfter returns t as a time if it is after now, and otherwise the zero time.
func TimeAfter(now, t int64) time.Time {
	if t <= now {
		return time.Time{}
	}
	return time.Unix(0, t).UTC()
}
