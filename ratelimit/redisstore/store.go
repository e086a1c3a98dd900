// Package redisstore keeps counters in Redis or Valkey, so that replicas share
// them. It works with a single node, with Sentinel and with Cluster.
package redisstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// A Store is a [ratelimit.Store] and a [ratelimit.Inspector] in Redis.
//
// A request is one script and one round trip, and takes effect once however
// often the client retries it. Time is the Redis server's, so the replicas'
// clocks do not matter. Every key expires. Every method returns by its
// context's deadline, whatever the client's options, and waits at most 15
// seconds for a reply.
type Store struct {
	config
	client  redis.UniversalClient
	keys    keyNames
	senders sync.Pool // of *sender
}

type config struct {
	prefix      string
	caps        stored.Caps
	callerClock bool
}

// An Option configures a [Store]. A cap that is not positive leaves room for no
// counter.
type Option func(*config)

// WithPrefix sets the name under which the keys are kept, by default "bailiff".
// Stores with the same prefix share their counters. It is also the keys' hash
// tag, so in a cluster one prefix lives on one node.
func WithPrefix(prefix string) Option { return func(c *config) { c.prefix = prefix } }

// WithMaxCounters caps the live counters under the prefix. The default is 2,000,000.
func WithMaxCounters(n int) Option { return func(c *config) { c.caps.InAll = n } }

// WithMaxCountersPerOwner caps the live counters that requests with one Owner
// have created. The default is 20,000.
func WithMaxCountersPerOwner(n int) Option { return func(c *config) { c.caps.PerOwner = n } }

// WithCallerClock takes the time from each request and not from the server. It
// is for tests with a fake clock: with it, a replica whose clock runs ahead
// expires everyone's charges early.
func WithCallerClock() Option { return func(c *config) { c.callerClock = true } }

// New returns a store that uses client, which stays the caller's to close. It
// sends nothing yet, so it succeeds while Redis is down.
//
// A [redis.Client] with ContextTimeoutEnabled is the quickest. With it, a
// context that is cancelled does not cut short the wait for a reply, and the
// client's hooks and callbacks must keep to the contexts that they are given.
func New(client redis.UniversalClient, opts ...Option) (*Store, error) {
	s := &Store{client: client, config: config{prefix: "bailiff", caps: stored.DefaultCaps()}}
	for _, opt := range opts {
		opt(&s.config)
	}
	if client == nil {
		return nil, errors.New("redisstore: the client is nil")
	}
	if _, ok := client.(*redis.Ring); ok {
		return nil, errors.New("redisstore: a Ring moves keys to an empty shard when one is down, which would reset the counters")
	}
	if s.prefix == "" || strings.ContainsAny(s.prefix, "{}") {
		return nil, fmt.Errorf("redisstore: the prefix %q is empty or has a brace", s.prefix)
	}
	s.keys = namesUnder(s.prefix)
	s.senders.New = func() any { return &sender{name: rand.Text()} }
	return s, nil
}

// The verdicts of reserve.lua, apart from a plain refusal.
const admitted, ownerFull, storeFull = 'A', 'O', 'S'

// Reserve implements [ratelimit.Store].
func (s *Store) Reserve(ctx context.Context, req ratelimit.Request) (bool, error) {
	if err := req.Validate(); err != nil {
		return false, err
	}
	if len(req.Charges) == 0 {
		return true, nil
	}
	from := s.senders.Get().(*sender)
	from.serial++
	in := invocation{request: s.encode(&req, from.serial), charges: req.Charges, sender: from.name}
	reply, err := s.run(ctx, reserveScript, in, 1+24*len(req.Charges))
	if err != nil {
		return false, err // and the sender is dropped, since its request may still be on its way
	}
	s.senders.Put(from)
	verdict, answers := reply[0], reply[1:]
	for i := range req.Charges {
		c := &req.Charges[i]
		c.Used = ratelimit.Amount(number(answers, 3*i))
		c.RetryAfter = time.Duration(number(answers, 3*i+1)) * time.Microsecond
		if c.Receipt = 0; verdict == admitted && !req.DryRun {
			c.Receipt = number(answers, 3*i+2)
		}
	}
	switch verdict {
	case ownerFull:
		return false, s.caps.OwnerFull()
	case storeFull:
		return false, s.caps.StoreFull()
	default:
		return verdict == admitted, nil
	}
}

// encode returns the request as reserve.lua reads it.
func (s *Store) encode(req *ratelimit.Request, serial int64) []byte {
	var dryRun int64
	if req.DryRun {
		dryRun = 1
	}
	data := appendNumbers(make([]byte, 0, 80+32*len(req.Charges)),
		s.clock(req.Now), dryRun, serial, tally.NewID(), int64(s.caps.InAll), int64(s.caps.PerOwner))
	data = append(data, stored.Owner(req.Owner)...)
	for i := range req.Charges {
		c := &req.Charges[i]
		// A double rounds only numbers far above MaxAmount, which stay above it.
		data = appendNumbers(data, c.Amount, c.Min, min(c.Max, ratelimit.MaxAmount))
		data = appendNumbers(data, encodeWindow(c.Key.Window))
	}
	return data
}

func encodeWindow(w ratelimit.Window) int64 {
	switch w.Period() {
	case 0:
		return (w.Length() + time.Microsecond - 1).Microseconds()
	case ratelimit.Month:
		return 0
	default:
		return -w.Length().Microseconds()
	}
}

// clock returns the time for a script, or -1 if it must ask the server.
func (s *Store) clock(now time.Time) int64 {
	if s.callerClock {
		return max(now.UnixMicro(), 0)
	}
	return -1
}

// Refund implements [ratelimit.Store].
func (s *Store) Refund(ctx context.Context, _ time.Time, charges []ratelimit.Charge) error {
	if len(charges) == 0 {
		return nil
	}
	var data []byte
	for _, c := range charges {
		data = appendNumbers(data, int64(max(c.Amount, 0)), c.Receipt)
	}
	_, err := s.run(ctx, refundScript, invocation{request: data, charges: charges, repliesKey: s.keys.once()}, len("done"))
	return err
}

// Reset implements [ratelimit.Inspector].
func (s *Store) Reset(ctx context.Context, key ratelimit.Key) error {
	_, err := s.run(ctx, resetScript, invocation{charges: []ratelimit.Charge{{Key: key}}, repliesKey: s.keys.once()}, len("done"))
	return err
}

// Usage implements [ratelimit.Inspector]. It reads a page at a time, so that
// charges do not wait for it.
func (s *Store) Usage(ctx context.Context, now time.Time) ([]ratelimit.Usage, error) {
	var list []ratelimit.Usage
	seen := map[ratelimit.Key]bool{} // a scan may return a member twice
	for cursor := uint64(0); ; {
		page, next, err := s.scan(ctx, cursor)
		if err != nil {
			return nil, err
		}
		reply, err := s.run(ctx, usageScript, invocation{request: appendNumbers(nil, s.clock(now)), charges: page}, 16*len(page))
		if err != nil {
			return nil, err
		}
		for i, c := range page {
			if used := ratelimit.Amount(number(reply, 2*i)); used > 0 && !seen[c.Key] {
				seen[c.Key] = true
				list = append(list, ratelimit.Usage{Key: c.Key, Used: used, Expires: time.UnixMicro(number(reply, 2*i+1)).UTC()})
			}
		}
		if cursor = next; cursor == 0 {
			return list, nil
		}
	}
}

// scan returns a page of the live counters' keys.
func (s *Store) scan(ctx context.Context, cursor uint64) (page []ratelimit.Charge, next uint64, err error) {
	cmd, err := bounded(ctx, s.client, func(ctx context.Context) (*redis.ScanCmd, error) {
		cmd := s.client.ZScan(ctx, s.keys.live, cursor, "", 250)
		return cmd, cmd.Err()
	})
	if err != nil {
		return nil, 0, err
	}
	membersAndScores, next := cmd.Val()
	for i := 0; i < len(membersAndScores); i += 2 {
		member := membersAndScores[i]
		key, err := stored.ParseKey(member[min(stored.OwnerBytes, len(member)):])
		if err != nil {
			return nil, 0, fmt.Errorf("redisstore: %w", err)
		}
		page = append(page, ratelimit.Charge{Key: key})
	}
	return page, next, nil
}
