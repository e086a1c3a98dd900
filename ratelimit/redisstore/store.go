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
	"github.com/toolbailiff/bailiff/ratelimit/internal/kept"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
)

// A Store is a [ratelimit.ValueStore] and a [ratelimit.Inspector] in Redis.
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

	withdrawals withdrawals
}

type config struct {
	prefix      string
	caps        stored.Caps
	valueCaps   kept.Caps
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

// WithValueCaps caps the remembered values.
func WithValueCaps(caps ratelimit.ValueCaps) Option {
	return func(c *config) { c.valueCaps = kept.Caps(caps) }
}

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
	s.keys, s.valueCaps = namesUnder(s.prefix), s.valueCaps.WithDefaults()
	s.senders.New = func() any { return &sender{name: rand.Text()} }
	return s, nil
}

// clock returns the time for a script, or -1 if it must ask the server.
func (s *Store) clock(now time.Time) int64 {
	if s.callerClock {
		return max(now.UnixMicro(), 0)
	}
	return -1
}

// Refund implements [ratelimit.Store].
func (s *Store) Refund(ctx context.Context, now time.Time, charges []ratelimit.Charge) error {
	return s.Undo(ctx, ratelimit.Request{Now: now, Charges: charges})
}

// Undo implements [ratelimit.ValueStore].
func (s *Store) Undo(ctx context.Context, req ratelimit.Request) error {
	if len(req.Charges)+len(req.Values) == 0 {
		return nil
	}
	return s.undo(ctx, req, s.keys.once())
}

func (s *Store) undo(ctx context.Context, req ratelimit.Request, once string) error {
	in := invocation{charges: req.Charges, repliesKey: once, withValues: len(req.Values) > 0}
	for _, c := range req.Charges {
		in.request = appendNumbers(in.request, int64(max(c.Amount, 0)), c.Receipt)
	}
	for i := range req.Values {
		in.request = appendKept(in.request, &req.Values[i])
	}
	_, err := s.run(ctx, refundScript, in, len("done"))
	return err
}

// Reset implements [ratelimit.Inspector].
func (s *Store) Reset(ctx context.Context, key ratelimit.Key) error {
	in := invocation{charges: []ratelimit.Charge{{Key: key}}, repliesKey: s.keys.once(), withValues: true}
	_, err := s.run(ctx, resetScript, in, len("done"))
	return err
}

// Usage implements [ratelimit.Inspector]. It reads a page at a time, so that
// charges do not wait for it.
func (s *Store) Usage(ctx context.Context, now time.Time) (list []ratelimit.Usage, err error) {
	err = s.eachPage(ctx, s.keys.live, stored.OwnerBytes, func(page []ratelimit.Charge) error {
		reply, err := s.run(ctx, usageScript, invocation{request: appendNumbers(nil, s.clock(now)), charges: page}, 16*len(page))
		for i := 0; i < len(page) && err == nil; i++ {
			if used := ratelimit.Amount(number(reply, 2*i)); used > 0 {
				list = append(list, ratelimit.Usage{Key: page[i].Key, Used: used, Expires: timeAt(reply, 2*i+1)})
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

// eachPage visits the keys in a sorted set, each once. A member is a key after
// skip other bytes.
func (s *Store) eachPage(ctx context.Context, sortedSet string, skip int, visit func(page []ratelimit.Charge) error) error {
	seen := map[ratelimit.Key]bool{} // a scan may return a member twice
	for cursor := uint64(0); ; {
		cmd, err := bounded(ctx, s.client, func(ctx context.Context) (*redis.ScanCmd, error) {
			cmd := s.client.ZScan(ctx, sortedSet, cursor, "", 250)
			return cmd, cmd.Err()
		})
		if err != nil {
			return err
		}
		var membersAndScores []string
		var page []ratelimit.Charge
		membersAndScores, cursor = cmd.Val()
		for i := 0; i < len(membersAndScores); i += 2 {
			member := membersAndScores[i]
			key, err := stored.ParseKey(member[min(skip, len(member)):])
			if err != nil {
				return fmt.Errorf("redisstore: %w", err)
			}
			if !seen[key] {
				seen[key], page = true, append(page, ratelimit.Charge{Key: key})
			}
		}
		if err := visit(page); err != nil || cursor == 0 {
			return err
		}
	}
}
