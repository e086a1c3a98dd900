package ratelimit

import (
	"iter"

	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// A counter is one entry of a Memory. Among many counters a lookup's time goes
// in waiting for memory, so a usual one is two cache lines, key included.
type counter struct {
	key   storedKey // zero once the counter has been removed
	hash  uint32
	owner uint32
	tally tally.Tally
}

func (c *counter) removed() bool { return c.key == storedKey{} }

// A table is a hash table of counters, with linear probing. A map would cost
// several times the memory for each counter, would never shrink, and would hash
// a key again after it has been hashed to choose a shard.
type table struct {
	slots []*counter // their number is a power of two
	tags  []uint8    // a few bits of each slot's hash, or 0, so that a probe follows only the right pointer
	size  int
}

// tag uses bits that choose neither the shard nor, in all but huge tables, the slot.
func tag(hash uint32) uint8 { return uint8(hash>>19) | 0x80 }

func (t *table) wrap(i int) int { return i & (len(t.slots) - 1) }

func (t *table) find(hash uint32, key packedKey) *counter {
	if t.size == 0 {
		return nil
	}
	for i := t.wrap(int(hash)); t.tags[i] != 0; i = t.wrap(i + 1) {
		// The hash and the key are in different cache lines, which are then fetched together.
		if c := t.slots[i]; t.tags[i] == tag(hash) && c.hash == hash && c.key.is(key) {
			return c
		}
	}
	return nil
}

func (t *table) insert(c *counter) {
	if t.size++; t.size > len(t.slots)/4*3 {
		t.resize(max(8, 2*len(t.slots)))
	}
	t.place(c)
}

func (t *table) place(c *counter) {
	i := t.wrap(int(c.hash))
	for t.tags[i] != 0 {
		i = t.wrap(i + 1)
	}
	t.slots[i], t.tags[i] = c, tag(c.hash)
}

func (t *table) remove(c *counter) {
	gap := t.wrap(int(c.hash))
	for t.slots[gap] != c {
		gap = t.wrap(gap + 1)
	}
	// A gap ends a search, so move back each later counter whose search crosses it.
	for i := t.wrap(gap + 1); t.tags[i] != 0; i = t.wrap(i + 1) {
		if t.wrap(i-int(t.slots[i].hash)) >= t.wrap(i-gap) {
			t.slots[gap], t.tags[gap], gap = t.slots[i], t.tags[i], i
		}
	}
	t.slots[gap], t.tags[gap] = nil, 0
	if t.size--; oversized(t.size, len(t.slots)) {
		t.resize(len(t.slots) / 2)
	}
}

func (t *table) resize(slots int) {
	old := *t
	t.slots, t.tags = make([]*counter, slots), make([]uint8, slots)
	for c := range old.all() {
		t.place(c)
	}
}

func (t *table) all() iter.Seq[*counter] {
	return func(yield func(*counter) bool) {
		for _, c := range t.slots {
			if c != nil && !yield(c) {
				return
			}
		}
	}
}
