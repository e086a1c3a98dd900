// Package redisqueue keeps an approval queue in Redis or Valkey, so that a
// request raised on one replica can be approved on a second and used on a third.
// It works with a single node, Sentinel and Cluster.
//
// A used request is deleted at once, and an expired one when the next is added. A
// copy of its arguments can linger in the append-only file and in snapshots until
// they are rewritten.
//
// # Layout, version 1
//
// Requests have two keys, and so do decisions. The prefix is their hash tag, so in a
// Cluster a queue lives on one node. Each pair expires with its longest-lived entry,
// and starts empty if Redis evicts either key. Times are Unix milliseconds.
//
//	{PREFIX}:a1:expiries   a sorted set of ids, by expiry
//	{PREFIX}:a1:data       a hash:
//	  request:ID:NAME      for each NAME of created, digest, server, grant, session,
//	                       tool, arguments, rule, reason, status, owner and size, and
//	                       once it is decided of by, note and nonce
//	  digest:DIGEST        the id of that call's request
//	  requests:OWNER, bytes:OWNER, bytes
//	                       what live requests hold, decided or not
//	{PREFIX}:d1:ages       a sorted set of ids, by when they are forgotten
//	{PREFIX}:d1:data       a hash:
//	  ID:decision          the JSON of an approval.Decision, as first recorded
//	  ID:outcome, ID:ended, ID:withdrawn_by
//	                       the present values of those members
//
// OWNER is the server name's length in bytes, the name and the grant, joined by
// colons. Decisions past their time are deleted when the next is recorded.
package redisqueue

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/internal/deadline"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

//go:embed queue.lua
var source string

// width is how many values of the script's reply make one request.
const width = 14

// A Store is an [approval.DecisionStore] in Redis. Each method is one script, which
// does no harm if the client sends it twice, and returns when its context ends
// however the client is configured. Every key expires.
type Store struct {
	client              redis.Scripter
	requests, decisions *redis.Script
	config
}

type config struct{ prefix string }

// An Option configures a [Store].
type Option func(*config)

// WithPrefix names the queue; the default is "bailiff". The prefix is the hash
// tag of the queue's keys, so it may not be empty or hold a brace.
func WithPrefix(prefix string) Option {
	return func(c *config) { c.prefix = prefix }
}

// New returns a store that uses client, which remains the caller's to close.
// It does not connect.
func New(client redis.UniversalClient, options ...Option) (*Store, error) {
	s := &Store{client: client, requests: redis.NewScript(source), decisions: redis.NewScript(decisionsSource), config: config{prefix: "bailiff"}}
	for _, option := range options {
		option(&s.config)
	}
	if client == nil {
		return nil, errors.New("redisqueue: the client is nil")
	}
	if s.prefix == "" || strings.ContainsAny(s.prefix, "{}") {
		return nil, fmt.Errorf("redisqueue: the prefix %q is empty or has a brace", s.prefix)
	}
	return s, nil
}

// Add implements [approval.Store]. It also deletes the requests that have expired.
func (s *Store) Add(ctx context.Context, r approval.Request, bounds approval.Bounds) (approval.Request, error) {
	owner := strconv.Itoa(len(r.Server)) + ":" + r.Server + ":" + r.Grant
	return only(s.run(ctx, "add", r.Created.UnixMilli(), r.ID, r.Expires.UnixMilli(), owner, r.Size(),
		bounds.Grant.Requests, bounds.Grant.Bytes, bounds.Total.Requests, bounds.Total.Bytes,
		r.Created.UnixMilli(), r.Digest, r.Server, r.Grant, r.Session, r.Tool, string(r.Arguments), r.Rule, r.Reason, string(approval.Pending)))
}

// Get implements [approval.Store].
func (s *Store) Get(ctx context.Context, now time.Time, id string) (approval.Request, error) {
	return only(s.run(ctx, "get", now.UnixMilli(), id))
}

// List implements [approval.Store].
func (s *Store) List(ctx context.Context, now time.Time) ([]approval.Request, error) {
	return s.run(ctx, "list", now.UnixMilli())
}

// Decide implements [approval.Store].
func (s *Store) Decide(ctx context.Context, now time.Time, id string, v approval.Verdict, expires time.Time) (approval.Request, error) {
	return only(s.run(ctx, "decide", now.UnixMilli(), id, rand.Text(), expires.UnixMilli(), string(v.Status()), v.By, v.Note))
}

// Remove implements [approval.Store].
func (s *Store) Remove(ctx context.Context, id string) error {
	const anyTime = 0
	_, err := s.run(ctx, "remove", anyTime, id)
	return err
}

func (s *Store) key(name string) string { return "{" + s.prefix + "}:" + name }

func (s *Store) eval(ctx context.Context, script *redis.Script, keys []string, args []any) ([]string, error) {
	reply, err := deadline.Run(ctx, func() ([]string, error) {
		return script.Run(ctx, s.client, keys, args...).StringSlice()
	})
	if err != nil {
		return nil, fmt.Errorf("redisqueue: %w", err)
	}
	return reply, nil
}

func (s *Store) run(ctx context.Context, args ...any) ([]approval.Request, error) {
	reply, err := s.eval(ctx, s.requests, []string{s.key("a1:expiries"), s.key("a1:data")}, args)
	if err != nil {
		return nil, err
	}
	if len(reply)%width != 1 {
		return nil, errReply
	}
	switch reply[0] {
	case "ok":
		return decode(reply[1:])
	case "full":
		return nil, approval.ErrFull
	case "missing":
		return nil, approval.ErrNotFound
	case "decided":
		return nil, approval.ErrDecided
	default:
		return nil, errReply
	}
}

var errReply = errors.New("redisqueue: the stored queue is damaged")

func decode(values []string) ([]approval.Request, error) {
	var list []approval.Request
	for v := range slices.Chunk(values, width) {
		expires, badExpires := strconv.ParseInt(v[1], 10, 64)
		created, badCreated := strconv.ParseInt(v[2], 10, 64)
		status := approval.Status(v[11])
		if badExpires != nil || badCreated != nil || !slices.Contains([]approval.Status{approval.Pending, approval.Approved, approval.Denied}, status) {
			return nil, fmt.Errorf("%w at request %q", errReply, v[0])
		}
		list = append(list, approval.Request{
			ID: v[0], Expires: time.UnixMilli(expires).UTC(), Created: time.UnixMilli(created).UTC(), Digest: v[3],
			Server: v[4], Grant: v[5], Session: v[6], Tool: v[7], Arguments: []byte(v[8]), Rule: v[9], Reason: v[10],
			Status: status, Verdict: approval.Verdict{Approved: status == approval.Approved, By: v[12], Note: v[13]},
		})
	}
	return list, nil
}

func only(list []approval.Request, err error) (approval.Request, error) {
	if err != nil {
		return approval.Request{}, err
	}
	if len(list) != 1 {
		return approval.Request{}, errReply
	}
	return list[0], nil
}
