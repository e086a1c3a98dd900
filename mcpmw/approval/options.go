package approval

import (
	"context"
	"time"
)

type config struct {
	store     Store
	clock     func() time.Time
	lifetimes Lifetimes
	bounds    Bounds
	retention Retention
	timeout   time.Duration
	hooks     []func(context.Context, Event)
}

// An Option configures a [Queue]. A number or a duration that is not positive
// keeps the default.
type Option func(*config)

// WithStore keeps the requests in s. The default is a [Memory]. It panics if s is nil.
func WithStore(s Store) Option {
	if s == nil {
		panic("approval: WithStore was given nil")
	}
	return func(c *config) { c.store = s }
}

// WithClock sets the source of time. The default, and nil, is the clock of the
// guard that uses the queue.
func WithClock(now func() time.Time) Option {
	return func(c *config) { c.clock = now }
}

// Lifetimes say how long a request stays in each status. Each replica judges them
// by its own clock, so skew between replicas lengthens or shortens them by as much.
type Lifetimes struct {
	// Pending is how long a person has to decide. The default is an hour.
	Pending time.Duration
	// Approved is how long the agent then has to retry. The default is 15 minutes.
	Approved time.Duration
	// Denied is how long a retry is refused without anyone being asked again.
	// The default is 15 minutes.
	Denied time.Duration
}

func (l Lifetimes) of(decided Status) time.Duration {
	if decided == Approved {
		return l.Approved
	}
	return l.Denied
}

// WithLifetimes sets how long requests last.
func WithLifetimes(l Lifetimes) Option {
	return func(c *config) {
		override(&c.lifetimes.Pending, l.Pending)
		override(&c.lifetimes.Approved, l.Approved)
		override(&c.lifetimes.Denied, l.Denied)
	}
}

// WithBounds sets how much the queue holds.
func WithBounds(b Bounds) Option {
	return func(c *config) {
		override(&c.bounds.Grant.Requests, b.Grant.Requests)
		override(&c.bounds.Grant.Bytes, b.Grant.Bytes)
		override(&c.bounds.Total.Requests, b.Total.Requests)
		override(&c.bounds.Total.Bytes, b.Total.Bytes)
	}
}

// Retention says what a [DecisionStore] remembers of decided requests.
type Retention struct {
	// Decisions is how many are kept, beside those whose requests are still live.
	// The default is 200.
	Decisions int
	// For is how long one is kept after its verdict expires. The default is a week.
	For time.Duration
	// Arguments keeps a call's arguments with its decision, if they are no more
	// than 16 KiB. By default they go when the request is used or expires.
	Arguments bool
}

// WithRetention sets what is remembered of decided requests.
func WithRetention(r Retention) Option {
	return func(c *config) {
		override(&c.retention.Decisions, r.Decisions)
		override(&c.retention.For, r.For)
		c.retention.Arguments = r.Arguments
	}
}

// WithStoreTimeout bounds each use of the store. The default is 5 seconds. A guard
// applies its own time-out for stores as well.
func WithStoreTimeout(d time.Duration) Option {
	return func(c *config) { override(&c.timeout, d) }
}

func override[T int | time.Duration](setting *T, value T) {
	if value > 0 {
		*setting = value
	}
}
