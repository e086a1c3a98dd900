package ratelimit

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit/internal/kept"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// sweepBatch is how many expired entries one call frees in passing.
const sweepBatch = 128

// Memory is a [ValueStore] and an [Inspector] for one process. Its counts are lost
// when the process ends. Make one with [NewMemory].
//
// A counter takes bounded memory, however often it is charged, and later
// requests free it once it has expired. Memory never waits for anything but
// its own lock, so it ignores contexts.
type Memory struct {
	memoryConfig
	seed maphash.Seed // of owners

	mu       sync.Mutex
	now      int64 // the latest time of a request
	counters shrinkingMap[packedKey, *counter]
	owners   shrinkingMap[uint64, int] // how many counters each has
	expiries schedule[*counter]
	memoryValues
}

type counter struct {
	key   packedKey // empty once the counter has been removed
	owner uint64
	tally tally.Tally
}

func (c *counter) removed() bool { return c.key == "" }

type memoryConfig struct {
	maxCounters, maxPerOwner int
	valueCaps                kept.Caps
}

// A MemoryOption configures a [Memory]. A cap that is not positive leaves room
// for no counter.
type MemoryOption func(*memoryConfig)

// WithMaxCounters caps the live counters in all. The default is 2,000,000.
func WithMaxCounters(n int) MemoryOption { return func(c *memoryConfig) { c.maxCounters = n } }

// WithMaxCountersPerOwner caps the live counters that requests with one Owner
// have created. The default is 20,000.
func WithMaxCountersPerOwner(n int) MemoryOption {
	return func(c *memoryConfig) { c.maxPerOwner = n }
}

// WithValueCaps caps the remembered values.
func WithValueCaps(caps ValueCaps) MemoryOption {
	return func(c *memoryConfig) { c.valueCaps = kept.Caps(caps) }
}

// NewMemory returns an empty store.
func NewMemory(opts ...MemoryOption) *Memory {
	m := &Memory{
		seed:         maphash.MakeSeed(),
		memoryConfig: memoryConfig{maxCounters: tally.DefaultMaxCounters, maxPerOwner: tally.DefaultMaxPerOwner},
	}
	for _, opt := range opts {
		opt(&m.memoryConfig)
	}
	m.valueCaps = m.valueCaps.WithDefaults()
	return m
}

// Reserve implements [Store].
func (m *Memory) Reserve(_ context.Context, req Request) (bool, error) {
	if err := req.Validate(); err != nil {
		return false, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	asked := req.Now.UnixNano()
	if req.Clock != nil {
		asked = req.Clock().UnixNano()
	}
	m.now = max(m.now, asked)
	m.sweep()
	m.sweepSets()

	ok, created := true, 0
	counters := make([]*counter, 0, 8)
	for i := range req.Charges {
		c := &req.Charges[i]
		found := m.answer(c, asked)
		if found == nil && c.Amount > 0 {
			created++
		}
		counters, ok = append(counters, found), ok && c.Fits()
	}
	for i := range req.Values {
		ok = m.lookUp(&req.Values[i]) && ok
	}
	if !ok {
		return false, nil
	}
	if err := m.makeRoom(req.Owner, created); err != nil {
		return false, err
	}
	if len(req.Values) > 0 {
		if err := m.keepValues(&req); err != nil {
			return false, err
		}
	}
	for i := range req.Charges {
		if c := &req.Charges[i]; c.Amount > 0 && !req.DryRun {
			m.charge(c, counters[i], req.Owner)
		}
	}
	return true, nil
}

func (m *Memory) find(key *Key) *counter {
	return m.counters.items[packedKey(key.pack(make([]byte, 0, 256)))]
}

// answer fills in the charge's answers, and returns its counter if that is live.
func (m *Memory) answer(c *Charge, asked int64) *counter {
	c.Used, c.RetryAfter, c.Receipt = 0, 0, 0
	found := m.find(&c.Key)
	if found == nil {
		return nil
	}
	if found.tally.Expire(m.now); len(found.tally) == 0 {
		m.remove(found)
		return nil
	}
	c.Used = Amount(found.tally.Used())
	if !c.Fits() && c.Amount <= c.Max {
		c.RetryAfter = found.tally.Wait(asked, int64(c.Min), int64(min(c.Max, MaxAmount)-c.Amount))
	}
	return found
}

// makeRoom frees expired counters until n new ones fit, or fails with [ErrFull].
func (m *Memory) makeRoom(owner string, n int) error {
	for n > 0 {
		ownerFull := m.owners.items[maphash.String(m.seed, owner)]+n > m.maxPerOwner
		switch {
		case !ownerFull && len(m.counters.items)+n <= m.maxCounters:
			return nil
		case m.expiries.next() <= m.now:
			m.sweep()
		case ownerFull:
			return fmt.Errorf("%w: one owner may have %d", ErrFull, m.maxPerOwner)
		default:
			return fmt.Errorf("%w: the store may have %d", ErrFull, m.maxCounters)
		}
	}
	return nil
}

// charge adds c to its counter, or to a new one of the owner's if that is nil.
func (m *Memory) charge(c *Charge, to *counter, owner string) {
	window := c.Key.Window
	expires := window.expiry(m.now)
	if to == nil {
		to = &counter{key: packedKey(c.Key.pack(make([]byte, 0, 256))), owner: maphash.String(m.seed, owner)}
		m.counters.set(to.key, to)
		addCount(&m.owners, to.owner, 1)
		m.expiries.add(expires, to)
	}
	c.Receipt = to.tally.Add(int64(c.Amount), expires, time.Duration(max(window.span, 0)))
}

// Refund implements [Store].
func (m *Memory) Refund(_ context.Context, _ time.Time, charges []Charge) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refund(charges)
	return nil
}

func (m *Memory) refund(charges []Charge) {
	for _, c := range charges {
		if found := m.find(&c.Key); found != nil {
			found.tally.Refund(c.Receipt, int64(c.Amount))
		}
	}
}

// Usage implements [Inspector]. Requests go on while it makes the list.
func (m *Memory) Usage(_ context.Context, now time.Time) (list []Usage, _ error) {
	m.mu.Lock()
	at := max(now.UnixNano(), m.now)
	counters := slices.Collect(maps.Values(m.counters.items))
	m.mu.Unlock()

	for _, c := range counters {
		m.mu.Lock()
		key := c.key
		used, expires := c.tally.UsedAt(at)
		m.mu.Unlock()
		if used > 0 {
			list = append(list, Usage{Key: key.unpack(), Used: Amount(used), Expires: time.Unix(0, expires).UTC()})
		}
	}
	return list, nil
}

// Reset implements [Inspector].
func (m *Memory) Reset(_ context.Context, key Key) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.resetSet(&key)
	if c := m.find(&key); c != nil {
		m.remove(c)
	}
	if len(m.expiries) > 2*len(m.counters.items) {
		m.expiries.cancel((*counter).removed)
	}
	return nil
}

// sweep frees a batch of expired counters.
func (m *Memory) sweep() {
	m.expiries.visit(m.now, sweepBatch, func(c *counter) int64 {
		expires := c.tally.Expires()
		if expires <= m.now && !c.removed() {
			m.remove(c)
		}
		return expires
	})
}

func (m *Memory) remove(c *counter) {
	m.counters.delete(c.key)
	addCount(&m.owners, c.owner, -1)
	*c = counter{}
}
