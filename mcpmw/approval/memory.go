package approval

import (
	"bytes"
	"context"
	"sync"
	"time"
)

// Memory is a [DecisionStore] that lasts as long as the process. It is the default.
// Make one with [NewMemory].
type Memory struct {
	mu       sync.Mutex
	requests map[string]Request // by ID
	ids      map[string]string  // by digest
	held     map[owner]Quota    // pending requests only
	total    Quota
	sweepAt  time.Time // nothing expires before it

	decisions []keptDecision // the first to go come first
}

type owner struct{ server, grant string }

// NewMemory returns an empty store.
func NewMemory() *Memory {
	return &Memory{requests: map[string]Request{}, ids: map[string]string{}, held: map[owner]Quota{}}
}

// Add implements [Store].
func (m *Memory) Add(_ context.Context, r Request, bounds Bounds) (Request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep(r.Created)
	if id, ok := m.ids[r.Digest]; ok {
		return clone(m.requests[id]), nil
	}
	if !bounds.Grant.Admits(r, m.held[owner{r.Server, r.Grant}]) || !bounds.Total.Admits(r, m.total) {
		return Request{}, ErrFull
	}
	m.put(clone(r))
	m.ids[r.Digest] = r.ID
	m.count(r, +1)
	return r, nil
}

// Get implements [Store].
func (m *Memory) Get(_ context.Context, now time.Time, id string) (Request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep(now)
	r, ok := m.requests[id]
	if !ok {
		return Request{}, ErrNotFound
	}
	return clone(r), nil
}

// List implements [Store].
func (m *Memory) List(_ context.Context, now time.Time) ([]Request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep(now)
	list := make([]Request, 0, len(m.requests))
	for _, r := range m.requests {
		list = append(list, clone(r))
	}
	return list, nil
}

// Decide implements [Store].
func (m *Memory) Decide(_ context.Context, now time.Time, id string, v Verdict, expires time.Time) (Request, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep(now)
	r, ok := m.requests[id]
	if !ok {
		return Request{}, ErrNotFound
	}
	if r.Status != Pending {
		return Request{}, ErrDecided
	}
	m.count(r, -1)
	r.Status, r.Verdict, r.Expires = v.Status(), v, expires
	m.count(r, +1)
	m.put(r)
	return clone(r), nil
}

// Remove implements [Store].
func (m *Memory) Remove(_ context.Context, id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r, ok := m.requests[id]; ok {
		m.drop(r)
	}
	return nil
}

// sweep frees what has expired by now.
func (m *Memory) sweep(now time.Time) {
	if now.Before(m.sweepAt) {
		return
	}
	m.sweepAt = time.Time{}
	for _, r := range m.requests {
		if r.Expires.After(now) {
			m.sweepBy(r.Expires)
		} else {
			m.drop(r)
		}
	}
}

func (m *Memory) sweepBy(t time.Time) {
	if m.sweepAt.IsZero() || t.Before(m.sweepAt) {
		m.sweepAt = t
	}
}

func (m *Memory) put(r Request) {
	m.requests[r.ID] = r
	m.sweepBy(r.Expires)
}

func (m *Memory) drop(r Request) {
	delete(m.requests, r.ID)
	delete(m.ids, r.Digest)
	m.count(r, -1)
}

func (m *Memory) count(r Request, sign int) {
	add := func(b Quota) Quota { return Quota{b.Requests + sign, b.Bytes + sign*r.Size()} }
	if m.total = add(m.total); r.Status != Pending {
		return
	}
	who := owner{r.Server, r.Grant}
	if m.held[who] = add(m.held[who]); m.held[who].Requests == 0 {
		delete(m.held, who)
	}
}

// clone keeps callers from changing arguments that a person has approved.
func clone(r Request) Request {
	r.Arguments = bytes.Clone(r.Arguments)
	return r
}
