package approval

import "time"

// An Option configures a [Queue]. A value that is nil, zero or negative keeps
// the default.
type Option func(*Queue)

// WithStore keeps the requests in s. The default is a [Memory].
func WithStore(s Store) Option {
	return func(q *Queue) {
		if s != nil {
			q.store = s
		}
	}
}

// WithClock sets the source of time. The default is [time.Now].
func WithClock(now func() time.Time) Option {
	return func(q *Queue) {
		if now != nil {
			q.clock = now
		}
	}
}

// Lifetimes say how long a request stays in each status.
type Lifetimes struct {
	// Pending is how long a person has to decide. The default is an hour.
	Pending time.Duration
	// Approved is how long the agent then has to retry. The default is 15 minutes.
	Approved time.Duration
	// Denied is how long a retry is refused without anyone being asked again.
	// The default is 15 minutes.
	Denied time.Duration
}

// WithLifetimes sets how long requests last.
func WithLifetimes(l Lifetimes) Option {
	return func(q *Queue) {
		override(&q.lifetimes.Pending, l.Pending)
		override(&q.lifetimes.Approved, l.Approved)
		override(&q.lifetimes.Denied, l.Denied)
	}
}

// WithBounds sets how much the queue holds.
func WithBounds(b Bounds) Option {
	return func(q *Queue) {
		override(&q.bounds.Grant.Requests, b.Grant.Requests)
		override(&q.bounds.Grant.Bytes, b.Grant.Bytes)
		override(&q.bounds.Total.Requests, b.Total.Requests)
		override(&q.bounds.Total.Bytes, b.Total.Bytes)
	}
}

// WithStoreTimeout bounds each use of the store. The default is 5 seconds.
func WithStoreTimeout(d time.Duration) Option {
	return func(q *Queue) { override(&q.timeout, d) }
}

func override[T int | time.Duration](setting *T, value T) {
	if value > 0 {
		*setting = value
	}
}
