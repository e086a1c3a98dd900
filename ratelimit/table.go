package ratelimit

import (
	"iter"

	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// A counter is one entry of a Memory. Among many counters a lookup's time goes
// in waiting for memory, so a usual one is a single allocation, key included.
type counter struct {
	hash  uint32
	owner uint32
	next  *counter // in its chain
	tally tally.Tally
	key   storedKey // zero once the counter has been removed
}

func (c *counter) removed() bool { return c.key == storedKey{} }

// A table is a chained hash table of counters. A map would cost several times
// the memory for each counter, and would hash a key again after it has been
// hashed to choose a shard.
type table struct {
	chains []*counter // their number is a power of two
	size   int
}

func (t *table) chain(hash uint32) **counter { return &t.chains[int(hash)&(len(t.chains)-1)] }

func (t *table) find(hash uint32, key packedKey) *counter {
	if t.size == 0 {
		return nil
	}
	c := *t.chain(hash)
	for c != nil && (c.hash != hash || !c.key.is(key)) {
		c = c.next
	}
	return c
}

func (t *table) insert(c *counter) {
	if t.size++; t.size > len(t.chains) {
		t.resize(max(8, 2*len(t.chains)))
	}
	t.link(c)
}

func (t *table) link(c *counter) {
	head := t.chain(c.hash)
	c.next, *head = *head, c
}

func (t *table) remove(c *counter) {
	link := t.chain(c.hash)
	for *link != c {
		link = &(*link).next
	}
	*link = c.next
	if t.size--; oversized(t.size, len(t.chains)) {
		t.resize(len(t.chains) / 2)
	}
}

func (t *table) resize(chains int) {
	old := *t
	t.chains = make([]*counter, chains)
	for c := range old.all() {
		t.link(c)
	}
}

// all yields every counter. The loop may relink the one that it is given.
func (t *table) all() iter.Seq[*counter] {
	return func(yield func(*counter) bool) {
		for _, c := range t.chains {
			for c != nil {
				next := c.next
				if !yield(c) {
					return
				}
				c = next
			}
		}
	}
}
