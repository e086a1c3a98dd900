package ratelimit

import (
	"math"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A Rate is the size of a token bucket and how fast it fills.
type Rate struct {
	PerSecond float64 // tokens added each second; none unless it is positive
	Burst     int     // tokens in a full bucket; below 1, nothing is allowed
}

func (r Rate) limit() rate.Limit {
	if r.PerSecond > 0 {
		return min(rate.Limit(r.PerSecond), rate.Inf)
	}
	return 0
}

// A Throttle is a set of token buckets, local to the process and safe for
// concurrent use. A bucket that has filled up again is freed by later calls.
// Make one with [NewThrottle].
type Throttle struct {
	throttleConfig

	mu      sync.Mutex
	now     time.Time // the latest time of an attempt
	buckets shrinkingMap[bucketKey, *rate.Limiter]
	refills schedule[bucketKey]
}

type bucketKey struct{ name, subject string }

type throttleConfig struct{ maxBuckets int }

// A ThrottleOption configures a [Throttle].
type ThrottleOption func(*throttleConfig)

// WithMaxBuckets caps the buckets that are not full. At the cap, an attempt
// that needs a new one is refused. The default is 1,000,000.
func WithMaxBuckets(n int) ThrottleOption {
	return func(c *throttleConfig) { c.maxBuckets = n }
}

// NewThrottle returns a throttle whose buckets are all full.
func NewThrottle(opts ...ThrottleOption) *Throttle {
	t := &Throttle{throttleConfig: throttleConfig{maxBuckets: 1_000_000}}
	for _, opt := range opts {
		opt(&t.throttleConfig)
	}
	return t
}

// Allow takes a token from the bucket that subject has under name. If there is
// none it returns the time until there will be, or 0 if that cannot be told.
//
// If r differs from the last call's, the bucket keeps the tokens that it has,
// up to the new burst. A clock that steps back adds none.
func (t *Throttle) Allow(now time.Time, name, subject string, r Rate) (retryAfter time.Duration, ok bool) {
	if r.Burst < 1 {
		return 0, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.After(t.now) {
		t.now = now
	}
	b := t.bucket(bucketKey{name, subject}, r)
	if b == nil {
		return 0, false
	}
	if ok = b.AllowN(t.now, 1); !ok && b.Limit() > 0 {
		retryAfter = t.now.Sub(now) + timeToHold(b, t.now, 1)
	}
	t.sweep(t.now.Add(-time.Second)) // a bucket in steady use is not made anew for each attempt
	return retryAfter, ok
}

// bucket returns the bucket for key, set to r, or nil if there is no room for it.
func (t *Throttle) bucket(key bucketKey, r Rate) *rate.Limiter {
	b := t.buckets.items[key]
	switch {
	case b == nil:
		for len(t.buckets.items) >= t.maxBuckets {
			if t.refills.next() > t.now.UnixNano() {
				return nil
			}
			t.sweep(t.now)
		}
		key = bucketKey{strings.Clone(key.name), strings.Clone(key.subject)}
		b = rate.NewLimiter(r.limit(), r.Burst)
		t.buckets.set(key, b)
		t.refills.add(t.now.UnixNano(), key)
	case b.Limit() == r.limit() && b.Burst() == r.Burst:
	case b.TokensAt(t.now) >= float64(b.Burst()):
		// It might have been freed already, and must act the same.
		*b = *rate.NewLimiter(r.limit(), r.Burst)
	default:
		b.SetLimitAt(t.now, r.limit())
		b.SetBurstAt(t.now, r.Burst)
	}
	return b
}

// sweep frees a batch of full buckets, among those that were due by the given time.
func (t *Throttle) sweep(due time.Time) {
	t.refills.visit(due.UnixNano(), sweepBatch, func(key bucketKey) int64 {
		b := t.buckets.items[key]
		wait := timeToHold(b, t.now, b.Burst())
		if wait == 0 {
			t.buckets.delete(key)
			return 0
		}
		// A change of rate may fill the bucket sooner.
		return t.now.Add(min(wait, time.Hour)).UnixNano()
	})
}

// timeToHold returns how long b takes to hold n tokens, up to a century.
func timeToHold(b *rate.Limiter, now time.Time, n int) time.Duration {
	const century = 100 * 365 * day
	lacking := float64(n) - b.TokensAt(now)
	if lacking <= 0 {
		return 0
	}
	return time.Duration(min(math.Ceil(lacking/float64(b.Limit())*float64(time.Second)), float64(century)))
}
