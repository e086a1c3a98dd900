package ratelimit

import (
	"context"
	"fmt"
	"hash/maphash"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

const (
	shardCount = 64 // a set of shards is one uint64

	// sweepBatch is how many expired entries one call frees in passing.
	sweepBatch = 128
)

// Memory is a [Store] and an [Inspector] for one process. Its counts are lost
// when the process ends. Make one with [NewMemory].
//
// A counter takes bounded memory, however often it is charged, and later
// requests free it once it has expired. Memory never waits for anything but
// its own locks, so it ignores contexts.
type Memory struct {
	seed maphash.Seed
	memoryConfig

	latest    atomic.Int64 // the latest time seen, to a millisecond
	nextSweep atomic.Int64 // a copy of expiries.next()
	shards    [shardCount]shard

	// A request on counters that exist locks only their shards. Creating or
	// removing a counter takes mu as well, and first.
	mu       sync.Mutex
	live     int
	expiries schedule[*counter]
	owners   shrinkingMap[uint32, int32] // live counters by a seeded hash of their owner
}

type shard struct {
	mu     sync.Mutex
	latest int64 // the latest time at which these counters were used
	table
	_ [56]byte // shares no cache line with the next
}

type memoryConfig struct{ maxCounters, maxPerOwner int }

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

// NewMemory returns an empty store.
func NewMemory(opts ...MemoryOption) *Memory {
	m := &Memory{
		seed:         maphash.MakeSeed(),
		memoryConfig: memoryConfig{maxCounters: tally.DefaultMaxCounters, maxPerOwner: tally.DefaultMaxPerOwner},
	}
	for _, opt := range opts {
		opt(&m.memoryConfig)
	}
	return m
}

// A target is where a charge's counter is, or will be.
type target struct {
	hash     uint32
	from, to int // its key in the batch's keys
	counter  *counter
}

// A batch is a request, made ready to look up.
type batch struct {
	now     int64
	keys    []byte
	targets []target
}

func (m *Memory) hash(key packedKey) uint32 { return uint32(maphash.Bytes(m.seed, key)) }

func shardIndex(hash uint32) uint32 { return hash / (1 << 32 / shardCount) }

func (m *Memory) shard(hash uint32) *shard { return &m.shards[shardIndex(hash)] }

// Reserve implements [Store].
func (m *Memory) Reserve(_ context.Context, req Request) (bool, error) {
	if err := req.Validate(); err != nil {
		return false, err
	}
	now := m.observe(req.Now.UnixNano())
	if m.nextSweep.Load() <= now && m.mu.TryLock() {
		m.sweep(now)
		m.mu.Unlock()
	}

	keys, targets := make([]byte, 0, 768), make([]target, 0, 8)
	for i := range req.Charges {
		from := len(keys)
		keys = req.Charges[i].Key.pack(keys)
		targets = append(targets, target{hash: m.hash(keys[from:]), from: from, to: len(keys)})
	}
	b := batch{now, keys, targets}
	if ok, needed := m.attempt(&req, &b, 0, 0); needed == 0 {
		return ok, nil
	}
	return m.reserveNew(&req, &b)
}

// reserveNew is Reserve for a request that creates counters.
func (m *Memory) reserveNew(req *Request, b *batch) (bool, error) {
	owner := uint32(maphash.String(m.seed, req.Owner))
	m.mu.Lock()
	defer m.mu.Unlock()
	for {
		inAll, forOwner := m.maxCounters-m.live, m.maxPerOwner-int(m.owners.items[owner])
		ok, needed := m.attempt(req, b, owner, min(inAll, forOwner))
		switch {
		case needed == 0:
			return ok, nil
		case m.expiries.next() <= b.now:
			m.sweep(b.now)
		case needed > forOwner:
			return false, fmt.Errorf("%w: one owner may have %d", ErrFull, m.maxPerOwner)
		default:
			return false, fmt.Errorf("%w: the store may have %d", ErrFull, m.maxCounters)
		}
	}
}

// attempt answers the request, unless it fits but needs more than room new
// counters: then it returns how many. To give any room, hold m.mu.
func (m *Memory) attempt(req *Request, b *batch, owner uint32, room int) (ok bool, needed int) {
	var shards uint64
	for _, t := range b.targets {
		shards |= 1 << shardIndex(t.hash)
	}
	now := m.lock(shards, b.now)
	defer m.unlock(shards, now)

	ok = true
	for i := range b.targets {
		t, c := &b.targets[i], &req.Charges[i]
		c.Used, c.RetryAfter, c.Receipt = 0, 0, 0
		if t.counter = m.shard(t.hash).find(t.hash, b.keys[t.from:t.to]); t.counter != nil {
			t.counter.tally.Expire(now)
			c.Used = Amount(t.counter.tally.Used())
		} else if c.Amount > 0 {
			needed++
		}
		if !c.fits() {
			ok = false
			if t.counter != nil && c.Amount <= c.Max {
				c.RetryAfter = t.counter.tally.Wait(req.Now.UnixNano(), int64(c.Min), int64(min(c.Max, MaxAmount)-c.Amount))
			}
		}
	}
	if ok && needed > max(room, 0) {
		return false, needed
	}
	if ok && !req.DryRun {
		for i := range b.targets {
			m.charge(&req.Charges[i], &b.targets[i], now, owner)
		}
	}
	return ok, 0
}

func (m *Memory) charge(c *Charge, t *target, now int64, owner uint32) {
	if c.Amount == 0 {
		return
	}
	window := c.Key.Window
	expires := window.expiry(now)
	to := t.counter
	if to == nil {
		to = &counter{key: newStoredKey(&c.Key), hash: t.hash, owner: owner}
		m.insert(to, expires)
	}
	c.Receipt = to.tally.Add(int64(c.Amount), expires, time.Duration(max(window.span, 0)))
}

// Refund implements [Store].
func (m *Memory) Refund(_ context.Context, _ time.Time, charges []Charge) error {
	for i := range charges {
		c := &charges[i]
		key := c.Key.pack(make([]byte, 0, 256))
		hash := m.hash(key)
		s := m.shard(hash)
		s.mu.Lock()
		if found := s.find(hash, key); found != nil {
			found.tally.Refund(c.Receipt, int64(c.Amount))
		}
		s.mu.Unlock()
	}
	return nil
}

// Usage implements [Inspector].
func (m *Memory) Usage(_ context.Context, now time.Time) ([]Usage, error) {
	var list []Usage
	for i := range m.shards {
		s := &m.shards[i]
		s.mu.Lock()
		at := max(now.UnixNano(), m.latest.Load(), s.latest)
		for c := range s.all() {
			if used, expires := c.tally.UsedAt(at); used > 0 {
				list = append(list, Usage{Key: c.key.unpack(), Used: Amount(used), Expires: time.Unix(0, expires).UTC()})
			}
		}
		s.mu.Unlock()
	}
	return list, nil
}

// Reset implements [Inspector].
func (m *Memory) Reset(_ context.Context, key Key) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	packed := key.pack(nil)
	hash := m.hash(packed)
	s := m.shard(hash)
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.find(hash, packed); c != nil {
		m.remove(c)
	}
	if len(m.expiries) > 2*m.live {
		m.expiries.cancel((*counter).removed)
	}
	return nil
}

// observe returns now, or the latest time seen if the clock has stepped back.
// It writes only once a millisecond, so that cores do not fight over the
// value; each shard keeps the exact time for its own counters.
func (m *Memory) observe(now int64) int64 {
	for {
		latest := m.latest.Load()
		if now-latest < int64(time.Millisecond) || m.latest.CompareAndSwap(latest, now) {
			return max(now, latest)
		}
	}
}

// lock locks a set of shards, in order, and returns the time for all of them.
func (m *Memory) lock(shards uint64, now int64) int64 {
	for ; shards != 0; shards &= shards - 1 {
		s := &m.shards[bits.TrailingZeros64(shards)]
		s.mu.Lock()
		now = max(now, s.latest)
	}
	return now
}

func (m *Memory) unlock(shards uint64, now int64) {
	for ; shards != 0; shards &= shards - 1 {
		s := &m.shards[bits.TrailingZeros64(shards)]
		s.latest = now
		s.mu.Unlock()
	}
}

// sweep frees a batch of expired counters. It needs m.mu.
func (m *Memory) sweep(now int64) {
	m.expiries.visit(now, sweepBatch, func(c *counter) int64 {
		if c.removed() {
			return 0
		}
		s := m.shard(c.hash)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.latest = max(s.latest, now)
		expires := c.tally.Expires()
		if expires <= now {
			m.remove(c)
		}
		return expires
	})
	m.nextSweep.Store(m.expiries.next())
}

// insert and remove need m.mu and the counter's shard.

func (m *Memory) insert(c *counter, expires int64) {
	m.shard(c.hash).insert(c)
	m.live++
	m.owners.set(c.owner, m.owners.items[c.owner]+1)
	m.expiries.add(expires, c)
	if expires < m.nextSweep.Load() {
		m.nextSweep.Store(expires)
	}
}

func (m *Memory) remove(c *counter) {
	m.shard(c.hash).remove(c)
	m.live--
	if n := m.owners.items[c.owner] - 1; n > 0 {
		m.owners.set(c.owner, n)
	} else {
		m.owners.delete(c.owner)
	}
	*c = counter{}
}
