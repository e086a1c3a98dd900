// Package budget shares something scarce between grants, so that none can keep
// the others from it.
package budget

import (
	"context"
	"slices"
	"sync"
)

// A Pool is a number of units that grants take and give back. It is safe for
// concurrent use.
//
// A grant that holds nothing may take whatever is free. Any other may take more
// only while as much stays free as it then holds. So one greedy grant ends up
// with half of the pool, the next with half of the rest, and a newcomer finds room.
type Pool struct {
	size int

	mu      sync.Mutex
	free    int
	held    map[string]int
	waiting map[string][]*waiter
	turns   []string // the grants that wait, the next to be served first
}

type waiter struct {
	units  int
	served chan struct{}
}

// New returns a pool of size units.
func New(size int) *Pool {
	return &Pool{size: size, free: size, held: map[string]int{}, waiting: map[string][]*waiter{}}
}

// Size returns the number of units in the pool.
func (p *Pool) Size() int { return p.size }

// TryTake takes units for a grant if it may have them now.
func (p *Pool) TryTake(grant string, units int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.waiting[grant]) == 0 && p.take(grant, units)
}

// Take waits until the grant may have units, or ctx ends. Grants that wait are
// served in turn, and each one's requests in the order that they came.
func (p *Pool) Take(ctx context.Context, grant string, units int) error {
	w := &waiter{units, make(chan struct{})}
	p.mu.Lock()
	if len(p.waiting[grant]) == 0 {
		p.turns = append(p.turns, grant)
	}
	p.waiting[grant] = append(p.waiting[grant], w)
	p.serve()
	p.mu.Unlock()

	select {
	case <-w.served:
		return nil
	case <-ctx.Done():
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.waiting[grant], w)
	if i < 0 {
		return nil // It was served at the last moment.
	}
	p.stopWaiting(grant, i)
	p.serve()
	return ctx.Err()
}

// Give returns units that the grant has taken.
func (p *Pool) Give(grant string, units int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free += units
	if held := p.held[grant] - units; held == 0 {
		delete(p.held, grant)
	} else {
		p.held[grant] = held
	}
	p.serve()
}

func (p *Pool) take(grant string, units int) bool {
	if units == 0 {
		return true
	}
	held, left := p.held[grant], p.free-units
	if left < 0 || held > 0 && held+units > left {
		return false
	}
	p.free, p.held[grant] = left, held+units
	return true
}

// serve gives the waiting grants what they may have. One that gets something
// goes to the back of the line.
func (p *Pool) serve() {
	for i := 0; i < len(p.turns) && p.free > 0; {
		grant := p.turns[i]
		first := p.waiting[grant][0]
		if !p.take(grant, first.units) {
			i++
			continue
		}
		close(first.served)
		p.turns = append(slices.Delete(p.turns, i, i+1), grant)
		p.stopWaiting(grant, 0)
	}
}

func (p *Pool) stopWaiting(grant string, i int) {
	if p.waiting[grant] = slices.Delete(p.waiting[grant], i, i+1); len(p.waiting[grant]) == 0 {
		delete(p.waiting, grant)
		p.turns = slices.DeleteFunc(p.turns, func(other string) bool { return other == grant })
	}
}
