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
// Most charges neither expire an entry nor start one, and follow no pointer.
type Tally struct {
	used         int64
	firstExpires int64 // no entry expires before it
	lastExpires  int64
	lastID       int64
	older        *backlog // all entries but the last, whose amount is the rest of used
}

type backlog struct {
	sum     int64
	entries []Entry
	first   [4]Entry // where entries starts out, to save three allocations
}

func (t *Tally) last() Entry {
	e := Entry{Expires: t.lastExpires, Amount: t.used, ID: t.lastID}
	if t.older != nil {
		e.Amount -= t.older.sum
	}
	return e
}

// Used returns the sum of the entries.
func (t *Tally) Used() int64 { return t.used }

// Expires returns when the last entry expires, and 0 if there is none.
func (t *Tally) Expires() int64 { return t.lastExpires }

// Expire drops the entries that no longer count at now.
func (t *Tally) Expire(now int64) {
	if now < t.firstExpires {
		return
	}
	t.firstExpires = t.lastExpires
	if b := t.older; b != nil {
		n := 0
		for ; n < len(b.entries) && b.entries[n].Expires <= now; n++ {
			b.sum -= b.entries[n].Amount
			t.used -= b.entries[n].Amount
		}
		if b.entries = slices.Delete(b.entries, 0, n); len(b.entries) > 0 {
			t.firstExpires = b.entries[0].Expires
		}
	}
	if t.lastExpires <= now {
		*t = Tally{older: t.older}
	}
}

// Add records a charge and returns the ID of the entry that holds it. The
// window is a sliding window's length. It is 0 for a calendar window, whose
// live charges all expire together.
func (t *Tally) Add(amount, expires int64, window time.Duration) int64 {
	if slot := int64(window / Slots); expires <= t.lastExpires || slot > 0 && t.lastExpires >= expires-expires%slot {
		t.lastExpires = max(t.lastExpires, expires)
		t.used += amount
	} else {
		t.push(Entry{Expires: expires, Amount: amount, ID: NewID()})
	}
	return t.lastID
}

// push adds an entry that expires after all the others.
func (t *Tally) push(e Entry) {
	if t.lastExpires == 0 {
		t.firstExpires = e.Expires
	} else if last := t.last(); last.Amount > 0 {
		if t.older == nil {
			t.older = new(backlog)
			t.older.entries = t.older.first[:0]
		}
		t.older.entries = append(t.older.entries, last)
		t.older.sum += last.Amount
	}
	t.used, t.lastExpires, t.lastID = t.used+e.Amount, e.Expires, e.ID
}

// Refund takes up to amount off the entry with the given ID, if it is there.
func (t *Tally) Refund(id, amount int64) {
	amount = max(amount, 0)
	if id == t.lastID {
		t.used -= min(amount, t.last().Amount)
		return
	}
	if t.older == nil {
		return
	}
	if i := slices.IndexFunc(t.older.entries, func(e Entry) bool { return e.ID == id }); i >= 0 {
		amount = min(amount, t.older.entries[i].Amount)
		t.older.entries[i].Amount -= amount
		t.older.sum -= amount
		t.used -= amount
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
		if t.lastExpires != 0 {
			yield(t.last())
		}
	}
}
