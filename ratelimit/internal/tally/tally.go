// Package tally is the arithmetic of one counter: a short list of amounts,
// each with the time at which it stops counting. Times are Unix nanoseconds.
package tally

import (
	"iter"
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

// A Tally is a list of entries in order of expiry. The zero Tally is empty.
// Most counters have one entry, and then it points to nothing.
type Tally struct {
	newest Entry
	older  *backlog
}

type backlog struct {
	sum     int64
	entries []Entry
}

// Used returns the sum of the entries.
func (t *Tally) Used() int64 {
	if t.older == nil {
		return t.newest.Amount
	}
	return t.newest.Amount + t.older.sum
}

// Expires returns when the last entry expires, and 0 if there is none.
func (t *Tally) Expires() int64 { return t.newest.Expires }

// Expire drops the entries that no longer count at now.
func (t *Tally) Expire(now int64) {
	if t.newest.Expires <= now {
		t.newest = Entry{}
	}
	if t.older == nil {
		return
	}
	b, n := t.older, 0
	for ; n < len(b.entries) && b.entries[n].Expires <= now; n++ {
		b.sum -= b.entries[n].Amount
	}
	if n > 0 {
		b.entries = slices.Delete(b.entries, 0, n)
	}
}

// Add records a charge and returns the ID of the entry that holds it. The
// window is a sliding window's length. It is 0 for a calendar window, whose
// live charges all expire together.
func (t *Tally) Add(amount, expires int64, window time.Duration) int64 {
	last, slot := &t.newest, int64(window/Slots)
	if expires <= last.Expires || slot > 0 && last.Expires >= expires-expires%slot {
		last.Expires = max(last.Expires, expires)
		last.Amount += amount
	} else {
		t.Append(Entry{Expires: expires, Amount: amount, ID: NewID()})
	}
	return last.ID
}

// Append adds an entry that expires after all the others.
func (t *Tally) Append(e Entry) {
	if t.newest.Amount > 0 {
		if t.older == nil {
			t.older = new(backlog)
		}
		t.older.entries = append(t.older.entries, t.newest)
		t.older.sum += t.newest.Amount
	}
	t.newest = e
}

// Refund takes up to amount off the entry with the given ID, if it is there.
func (t *Tally) Refund(id, amount int64) {
	if amount <= 0 {
		return
	}
	if t.newest.ID == id {
		t.newest.Amount -= min(amount, t.newest.Amount)
		return
	}
	if t.older == nil {
		return
	}
	for i := range t.older.entries {
		if e := &t.older.entries[i]; e.ID == id {
			amount = min(amount, e.Amount)
			e.Amount -= amount
			t.older.sum -= amount
			return
		}
	}
}

// Wait returns how long after now the sum, which is over high, comes to lie
// between low and high. It returns 0 if the sum never does.
func (t *Tally) Wait(now, low, high int64) time.Duration {
	used := t.Used()
	if used <= high {
		return 0
	}
	for e := range t.All() {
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
func (t *Tally) UsedAt(now int64) (used, expires int64) {
	for e := range t.All() {
		if e.Expires > now && e.Amount > 0 {
			used, expires = used+e.Amount, e.Expires
		}
	}
	return used, expires
}

// All yields the entries, oldest first.
func (t *Tally) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if t.older != nil {
			for _, e := range t.older.entries {
				if !yield(e) {
					return
				}
			}
		}
		if t.newest.Expires != 0 {
			yield(t.newest)
		}
	}
}
