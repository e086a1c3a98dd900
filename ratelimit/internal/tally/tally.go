// Package tally is the arithmetic of one counter: a short list of amounts,
// each with the time at which it stops counting. Times are Unix nanoseconds.
package tally

import (
	"math/rand/v2"
	"slices"
	"time"
)

// The default caps on live counters, which all stores share.
const (
	DefaultMaxCounters = 2_000_000
	DefaultMaxPerOwner = 20_000
)

// Slots is how many parts a sliding window is cut into. Charges that fall in
// the same part share an entry, which bounds the size of a tally.
const Slots = 60

// An Entry is one or more charges that expire together.
type Entry struct {
	Expires int64
	Amount  int64
	ID      int64 // what a refund names; random, so that no later entry has it
}

// NewID returns a positive ID that a float64 holds exactly.
func NewID() int64 { return 1 + rand.Int64N(1<<53-1) }

// A Tally is a list of entries in order of expiry.
type Tally []Entry

// Used returns the sum of the entries.
func (t Tally) Used() (sum int64) {
	for _, e := range t {
		sum += e.Amount
	}
	return sum
}

// Expires returns when the last entry expires, and 0 if there is none.
func (t Tally) Expires() int64 {
	if len(t) == 0 {
		return 0
	}
	return t[len(t)-1].Expires
}

// Expire drops the entries that no longer count at now.
func (t *Tally) Expire(now int64) {
	n := 0
	for n < len(*t) && (*t)[n].Expires <= now {
		n++
	}
	*t = slices.Delete(*t, 0, n)
}

// Add records a charge and returns the ID of the entry that holds it. The
// window is a sliding window's length. It is 0 for a calendar window, whose
// live charges all expire together.
func (t *Tally) Add(amount, expires int64, window time.Duration) int64 {
	slotBegins := expires
	if slot := int64(window / Slots); slot > 0 {
		slotBegins -= expires % slot
	}
	if len(*t) == 0 || t.Expires() < slotBegins {
		*t = append(*t, Entry{ID: NewID()})
	}
	last := &(*t)[len(*t)-1]
	last.Expires = max(last.Expires, expires)
	last.Amount += amount
	return last.ID
}

// Refund takes up to amount off the entry with the given ID, if it is there.
func (t Tally) Refund(id, amount int64) {
	if i := slices.IndexFunc(t, func(e Entry) bool { return e.ID == id }); i >= 0 {
		t[i].Amount -= min(max(amount, 0), t[i].Amount)
	}
}

// Wait returns how long after now the sum, which is over high, comes to lie
// between low and high. It returns 0 if the sum never does.
func (t Tally) Wait(now, low, high int64) time.Duration {
	used := t.Used()
	if used <= high {
		return 0
	}
	for _, e := range t {
		if used -= e.Amount; used < low {
			break
		}
		if used <= high {
			return time.Duration(e.Expires - now)
		}
	}
	return 0
}

// UsedAt returns the sum of the entries that still count at now, and when the
// last of them expires.
func (t Tally) UsedAt(now int64) (used, expires int64) {
	for _, e := range t {
		if e.Expires > now && e.Amount > 0 {
			used, expires = used+e.Amount, e.Expires
		}
	}
	return used, expires
}
