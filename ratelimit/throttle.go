package ratelimit

import (
	"hash/maphash"
	"math"
	"strings"
	"sync"
	"sync/atomic"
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
	seed maphash.Seed
	throttleConfig
	live   atomic.Int64
	shards [shardCount]throttleShard
}

type throttleShard struct {
	mu      sync.Mutex
	latest  time.Time
	calls   uint
	buckets shrinkingMap[bucketKey, *rate.Limiter]
	refills schedule[bucketKey]
}

type bucketKey struct{ name, subject string }

type throttleConfig struct{ maxBuckets int64 }

// A ThrottleOption configures a [Throttle].
type ThrottleOption func(*throttleConfig)

// WithMaxBuckets caps the buckets that are not full. At the cap, an attempt
// that needs a new one is refused. The default is 1,000,000.
func WithMaxBuckets(n int) ThrottleOption {
	return func(c *throttleConfig) { c.maxBuckets = int64(n) }
}

// NewThrottle returns a throttle whose buckets are all full.
func NewThrottle(opts ...ThrottleOption) *Throttle {
	t := &Throttle{seed: maphash.MakeSeed(), throttleConfig: throttleConfig{maxBuckets: 1_000_000}}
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
	key := bucketKey{name, subject}
	s := &t.shards[maphash.String(t.seed, subject)%shardCount]
	retryAfter, ok, noRoom := t.take(s, now, key, r)
	if noRoom {
		for i := range t.shards {
			t.sweep(&t.shards[i], now)
		}
		retryAfter, ok, _ = t.take(s, now, key, r)
	}
	return retryAfter, ok
}

func (t *Throttle) take(s *throttleShard, now time.Time, key bucketKey, r Rate) (retryAfter time.Duration, ok, noRoom bool) {
	s.mu.Lock()
	at := s.observe(now)
	if b := t.bucket(s, at, key, r); b == nil {
		noRoom = true
	} else if ok = b.AllowN(at, 1); !ok && b.Limit() > 0 {
		retryAfter = at.Sub(now) + timeToHold(b, at, 1)
	}
	s.calls++
	calls := s.calls
	s.mu.Unlock()

	// Busy shards take turns to sweep all the shards, so that idle ones empty too.
	const sweepEvery = 16
	if calls%sweepEvery == 0 {
		t.sweep(&t.shards[calls/sweepEvery%shardCount], now)
	}
	return retryAfter, ok, noRoom
}

// bucket returns the bucket for key, set to r, or nil if there is no room for it.
func (t *Throttle) bucket(s *throttleShard, now time.Time, key bucketKey, r Rate) *rate.Limiter {
	b := s.buckets.items[key]
	switch {
	case b == nil:
		if t.live.Add(1) > t.maxBuckets {
			t.live.Add(-1)
			return nil
		}
		key = bucketKey{strings.Clone(key.name), strings.Clone(key.subject)}
		b = rate.NewLimiter(r.limit(), r.Burst)
		s.buckets.set(key, b)
		s.refills.add(now.UnixNano(), key)
	case b.Limit() == r.limit() && b.Burst() == r.Burst:
	case b.TokensAt(now) >= float64(b.Burst()):
		// It might have been freed already, and must act the same.
		*b = *rate.NewLimiter(r.limit(), r.Burst)
	default:
		b.SetLimitAt(now, r.limit())
		b.SetBurstAt(now, r.Burst)
	}
	return b
}

// sweep frees a batch of the shard's full buckets.
func (t *Throttle) sweep(s *throttleShard, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now = s.observe(now)
	s.refills.visit(now.UnixNano(), sweepBatch, func(key bucketKey) int64 {
		b := s.buckets.items[key]
		wait := timeToHold(b, now, b.Burst())
		if wait == 0 {
			s.buckets.delete(key)
			t.live.Add(-1)
		}
		// A change of rate may fill the bucket sooner.
		return now.Add(min(wait, time.Hour)).UnixNano()
	})
}

// observe returns now, or the latest time seen if the clock has stepped back.
func (s *throttleShard) observe(now time.Time) time.Time {
	if now.After(s.latest) {
		s.latest = now
	}
	return s.latest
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
