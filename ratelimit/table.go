package ratelimit

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math/bits"

	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// A counter is one entry of a Memory. It fills one 64-byte cache line.
type counter struct {
	key   packedKey // empty once the counter has been removed
	hash  uint32
	owner uint32
	next  *counter // in its chain
	tally tally.Tally
}

// A table is a chained hash table of counters. A map would cost several times
// the memory for each counter, and would hash a key again after it has been
// hashed to choose a shard.
type table struct {
	chains []*counter // their number is a power of two
	size   int
}

func (t *table) chain(hash uint32) **counter { return &t.chains[int(hash)&(len(t.chains)-1)] }

func (t *table) find(hash uint32, key *Key) *counter {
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

func (k *Key) fields() [6]*string {
	return [...]*string{&k.Namespace, &k.Kind, &k.Name, &k.Subject, &k.Session, &k.Partition}
}

func (k *Key) size() int {
	return len(k.Namespace) + len(k.Kind) + len(k.Name) + len(k.Subject) + len(k.Session) + len(k.Partition)
}

func (k *Key) hash(seed maphash.Seed) uint32 {
	const spread = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	h := uint64(k.Window.span)
	for _, field := range k.fields() {
		h = bits.RotateLeft64(h, 11)
		if *field != "" {
			h ^= maphash.String(seed, *field)
		}
	}
	return uint32(h * spread >> 32)
}

// A packedKey is a Key in one allocation that holds on to none of the caller's
// memory: the window in eight bytes, then each string after its length as a varint.
type packedKey string

func pack(k *Key) packedKey {
	b := binary.LittleEndian.AppendUint64(make([]byte, 0, 256), uint64(k.Window.span))
	for _, field := range k.fields() {
		b = binary.AppendUvarint(b, uint64(len(*field)))
		b = append(b, *field...)
	}
	return packedKey(b)
}

func (p packedKey) window() (Window, packedKey) {
	return Window{int64(binary.LittleEndian.Uint64([]byte(p[:8])))}, p[8:]
}

func (p packedKey) field() (string, packedKey) {
	size, p := int(p[0]), p[1:]
	if size >= 0x80 { // MaxKeyBytes needs no third byte
		size, p = size&0x7f|int(p[0])<<7, p[1:]
	}
	return string(p[:size]), p[size:]
}

func (p packedKey) unpack() (k Key) {
	k.Window, p = p.window()
	for _, field := range k.fields() {
		*field, p = p.field()
	}
	return k
}

func (p packedKey) is(k *Key) bool {
	window, p := p.window()
	for _, want := range k.fields() {
		var got string
		if got, p = p.field(); got != *want {
			return false
		}
	}
	return window == k.Window
}
