package mcptest

import (
	"sync"
	"time"
)

// A Clock moves only when it is told to. Give its Now method to
// mcpmw.WithClock. It is safe for concurrent use.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// NewClock returns a clock that stands at start.
func NewClock(start time.Time) *Clock { return &Clock{now: start} }

// Now returns the clock's time. A clock that was given the zero time starts at
// 2030-01-07T00:00:00Z, a Monday, as a policy test does.
func (c *Clock) Now() time.Time { return c.move(0) }

// Advance moves the clock on by d, or back if d is negative.
func (c *Clock) Advance(d time.Duration) { c.move(d) }

func (c *Clock) move(d time.Duration) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.now.IsZero() {
		c.now = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)
	}
	c.now = c.now.Add(d)
	return c.now
}
