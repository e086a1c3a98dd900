package ratelimit

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit/internal/kept"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// memoryValues is the part of a [Memory] that remembers values.
type memoryValues struct {
	sets        shrinkingMap[packedKey, *valueSet]
	setExpiries schedule[*valueSet]

	ownerSets, ownerValues shrinkingMap[uint64, int]
	allValues              int
}

type valueSet struct {
	kept.Set
	key      packedKey // empty once the set has been removed
	owner    uint64
	values   shrinkingMap[Hash, kept.Value]
	expiries schedule[Hash]
}

func (s *valueSet) removed() bool { return s.key == "" }

// findSet returns the set with the given key, if it is live.
func (m *Memory) findSet(key *Key) *valueSet {
	set := m.sets.items[packedKey(key.pack(make([]byte, 0, 256)))]
	if set != nil && set.Held <= m.now {
		m.removeSet(set)
		return nil
	}
	return set
}

// lookUp fills in the answers of a set, and reports whether its lookups hold.
func (m *Memory) lookUp(s *ValueSet) (ok bool) {
	s.clearAnswers()
	set := m.findSet(&s.Key)
	if set == nil {
		set = &valueSet{}
	} else {
		s.LastSource, s.LastKept = set.Source, time.Unix(0, set.LastKept).UTC()
	}
	ok = true
	for i := range s.Lookups {
		l := &s.Lookups[i]
		switch {
		case set.values.items[l.Value].Expires > m.now:
			l.Found = Present
		case set.DroppedUntil > m.now:
			l.Found = MaybeDropped
		default:
			l.Found = Absent
		}
		ok = ok && l.Holds()
	}
	return ok
}

// keepValues adds to the request's sets, unless it is a dry run. It fails, with
// nothing added, if there is no room for the new ones.
func (m *Memory) keepValues(req *Request) error {
	owner, created := maphash.String(m.seed, req.Owner), 0
	for i := range req.Values {
		s := &req.Values[i]
		if !s.adds() {
			continue
		}
		if set := m.findSet(&s.Key); set == nil {
			created++
		} else {
			m.expireValues(set)
		}
	}
	for m.setExpiries.next() <= m.now {
		if room := m.roomFor(owner); room.Sets >= created && room.Values >= MaxValuesPerRequest {
			break
		}
		m.sweepSets()
	}
	if m.roomFor(owner).Sets < created {
		return fmt.Errorf("%w: there is no room for another set of values", ErrFull)
	}
	allowance := kept.Allowance(MaxValuesPerRequest)
	for i := range req.Values {
		if s := &req.Values[i]; s.adds() && !req.DryRun {
			m.keep(s, owner, &allowance)
		}
	}
	return nil
}

func (m *Memory) roomFor(owner uint64) kept.Count {
	return m.valueCaps.Room(
		kept.Count{Sets: m.ownerSets.items[owner], Values: m.ownerValues.items[owner]},
		kept.Count{Sets: len(m.sets.items), Values: m.allValues})
}

func (m *Memory) keep(s *ValueSet, owner uint64, allowance *kept.Allowance) {
	expires := s.Key.Window.expiry(m.now)
	set := m.findSet(&s.Key)
	if set == nil {
		set = &valueSet{Set: kept.Set{ID: tally.NewID()}, key: packedKey(s.Key.pack(nil)), owner: owner}
		m.sets.set(set.key, set)
		addCount(&m.ownerSets, owner, 1)
		m.setExpiries.add(expires, set)
	}

	before := len(set.values.items)
	most := min(MaxValuesPerSet, before+m.roomFor(set.owner).Values)
	values, dropped := allowance.Take(s.Keep)
	for _, hash := range values {
		value, known := set.values.items[hash]
		if !known && len(set.values.items) >= most {
			dropped = true
			continue
		}
		if !known {
			set.expiries.add(expires, hash)
		}
		set.values.set(hash, value.Keep(expires))
		s.Kept = append(s.Kept, hash)
	}
	m.countValues(set, len(set.values.items)-before)
	set.Add(strings.Clone(s.Source), m.now, expires, dropped)
	s.Expires, s.Receipt = time.Unix(0, expires).UTC(), set.ID
}

// Undo implements [ValueStore].
func (m *Memory) Undo(_ context.Context, req Request) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refund(req.Charges)
	for _, s := range req.Values {
		set, expires := m.findSet(&s.Key), s.Expires.UnixNano()
		if set == nil || set.ID != s.Receipt || expires <= m.now {
			continue
		}
		for _, hash := range s.Kept {
			if value, known := set.values.items[hash]; known {
				set.values.set(hash, value.Undo(expires))
			}
		}
	}
	return nil
}

// ValueUsage implements [ValueStore]. Requests go on while it makes the list.
func (m *Memory) ValueUsage(_ context.Context, now time.Time) (list []ValueUsage, _ error) {
	m.mu.Lock()
	at := max(now.UnixNano(), m.now)
	sets := slices.Collect(maps.Values(m.sets.items))
	m.mu.Unlock()

	for _, set := range sets {
		m.mu.Lock()
		n, last := 0, int64(0)
		for _, value := range set.values.items {
			if value.Expires > at {
				n, last = n+1, max(last, value.Expires)
			}
		}
		if n > 0 || set.DroppedUntil > at {
			list = append(list, ValueUsage{set.key.unpack(), n, kept.TimeAfter(at, last), kept.TimeAfter(at, set.DroppedUntil)})
		}
		m.mu.Unlock()
	}
	return list, nil
}

func (m *Memory) resetSet(key *Key) {
	if set := m.findSet(key); set != nil {
		m.removeSet(set)
	}
	if len(m.setExpiries) > 2*len(m.sets.items) {
		m.setExpiries.cancel((*valueSet).removed)
	}
}

func (m *Memory) expireValues(set *valueSet) {
	before := len(set.values.items)
	set.expiries.visit(m.now, math.MaxInt, func(hash Hash) int64 {
		expires := set.values.items[hash].Expires
		if expires <= m.now {
			set.values.delete(hash)
		}
		return expires
	})
	m.countValues(set, len(set.values.items)-before)
}

// sweepSets frees a batch of expired sets.
func (m *Memory) sweepSets() {
	m.setExpiries.visit(m.now, sweepBatch, func(set *valueSet) int64 {
		if set.Held <= m.now && !set.removed() {
			m.removeSet(set)
		}
		return set.Held
	})
}

func (m *Memory) removeSet(set *valueSet) {
	m.sets.delete(set.key)
	addCount(&m.ownerSets, set.owner, -1)
	m.countValues(set, -len(set.values.items))
	*set = valueSet{}
}

func (m *Memory) countValues(set *valueSet, more int) {
	addCount(&m.ownerValues, set.owner, more)
	m.allValues += more
}
