package approval

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

// maxVerdictText is the longest name or note of an approver, in characters.
const maxVerdictText = 1000

// errVerdict marks a verdict that cannot be recorded.
var errVerdict = errors.New("approval: invalid verdict")

// A Queue holds requests until a person decides them. It is safe for
// concurrent use and starts no goroutine. Make one with [NewQueue].
type Queue struct {
	config
	followed atomic.Pointer[func() time.Time]
}

// NewQueue returns a queue, by default in memory.
func NewQueue(options ...Option) *Queue {
	c := config{
		store:     NewMemory(),
		lifetimes: Lifetimes{Pending: time.Hour, Approved: 15 * time.Minute, Denied: 15 * time.Minute},
		bounds:    Bounds{Grant: Quota{Requests: 20, Bytes: 5 << 20}, Total: Quota{Requests: 1000, Bytes: 64 << 20}},
		retention: Retention{Decisions: 200, For: 7 * 24 * time.Hour},
		timeout:   5 * time.Second,
	}
	for _, option := range options {
		option(&c)
	}
	q := &Queue{config: c}
	q.FollowClock(time.Now)
	return q
}

// FollowClock sets the source of time of a queue that was made without
// [WithClock]. A guard that has a clock of its own calls it.
func (q *Queue) FollowClock(now func() time.Time) { q.followed.Store(&now) }

// Shared reports whether other processes may see the queue: whether its store
// is anything but a [Memory].
func (q *Queue) Shared() bool {
	_, local := q.store.(*Memory)
	return !local
}

// Submit returns the live request that has r's digest, whatever its status, so
// that retries of a call join one request. If there is none it adds r as
// pending, with a new ID, Created and Expires, or returns [ErrFull].
func (q *Queue) Submit(ctx context.Context, r Request) (Request, error) {
	if r.Digest == "" {
		return Request{}, errors.New("approval: the request has no digest")
	}
	if len(bytes.TrimSpace(r.Arguments)) == 0 {
		r.Arguments = json.RawMessage("{}")
	}
	if !utf8.Valid(r.Arguments) || !json.Valid(r.Arguments) {
		return Request{}, errors.New("approval: the request's arguments are not JSON")
	}
	r.ID, r.Status, r.Verdict = rand.Text(), Pending, Verdict{}
	r.Created = q.now()
	r.Expires = r.Created.Add(q.lifetimes.Pending).Truncate(time.Millisecond)

	ctx, cancel := context.WithTimeout(ctx, q.timeout)
	defer cancel()
	live, err := q.store.Add(ctx, r, q.bounds)
	if err == nil && live.ID == r.ID {
		q.announce(ctx, Event{Type: EventRaised, Time: r.Created, Request: live})
	}
	return live, err
}

// Get returns a live request, or [ErrNotFound].
func (q *Queue) Get(ctx context.Context, id string) (Request, error) {
	ctx, cancel := context.WithTimeout(ctx, q.timeout)
	defer cancel()
	return q.store.Get(ctx, q.now(), id)
}

// List returns the live requests, decided ones too, oldest first.
func (q *Queue) List(ctx context.Context) ([]Request, error) {
	ctx, cancel := context.WithTimeout(ctx, q.timeout)
	defer cancel()
	list, err := q.store.List(ctx, q.now())
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list, func(a, b Request) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	})
	return list, nil
}

// Decide records the verdict on a pending request and returns the result. Only
// the first verdict counts: a later one gets [ErrDecided], or [ErrNotFound] once
// the request is used, in an error that tells the first and who gave it. The
// verdict must say who gave it; that name and the note may each have 1,000
// characters.
func (q *Queue) Decide(ctx context.Context, id string, v Verdict) (Request, error) {
	if err := checkVerdict(v); err != nil {
		return Request{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, q.timeout)
	defer cancel()
	now := q.now()
	r, err := q.store.Decide(ctx, now, id, v, now.Add(q.lifetimes.of(v.Status())).Truncate(time.Millisecond))
	if err != nil {
		return Request{}, q.explain(ctx, id, err)
	}
	// The verdict stands even if this fails, and is listed while its request lives.
	_, _ = q.record(context.WithoutCancel(ctx), q.decisionOn(r), NotRun)

	event := Event{Type: EventDenied, Time: now, By: v.By, Request: r}
	if v.Approved {
		event.Type = EventApproved
	}
	q.announce(ctx, event)
	return r, nil
}

func checkVerdict(v Verdict) error {
	if v.By == "" {
		return fmt.Errorf("%w: it does not say who decided", errVerdict)
	}
	if max(utf8.RuneCountInString(v.By), utf8.RuneCountInString(v.Note)) > maxVerdictText {
		return fmt.Errorf("%w: the name or the note is over %d characters", errVerdict, maxVerdictText)
	}
	return nil
}

// Remove deletes a request: one that has been used, or a denial that is lifted.
// That there is none is no error. For an approval there is [Queue.Withdraw].
func (q *Queue) Remove(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, q.timeout)
	defer cancel()
	return q.store.Remove(ctx, id)
}

func (q *Queue) now() time.Time {
	clock := q.clock
	if clock == nil {
		clock = *q.followed.Load()
	}
	return clock().UTC().Truncate(time.Millisecond)
}
