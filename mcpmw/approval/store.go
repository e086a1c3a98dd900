package approval

import (
	"context"
	"errors"
	"time"
)

// Errors of a [Queue] and of a [Store]. Test for them with [errors.Is].
var (
	ErrFull     = errors.New("approval: the queue is full")
	ErrNotFound = errors.New("approval: no such request; it may have expired or been used")
	ErrDecided  = errors.New("approval: the request has already been decided")

	ErrNotApproved = errors.New("approval: the request is not approved")
	ErrUsed        = errors.New("approval: the approval has already been used")
)

// A Store keeps the requests of a [Queue]. Each method is atomic and safe for
// concurrent use. A request whose Expires is not after now does not exist: it
// is never returned or counted, and its space is freed in time. Times are whole
// milliseconds.
//
// Package queuetest checks an implementation.
type Store interface {
	// Add returns the request that is live at r.Created and has r's digest.
	// If there is none it stores and returns r, which is pending, or returns
	// [ErrFull] if r does not fit the bounds.
	Add(ctx context.Context, r Request, bounds Bounds) (Request, error)

	// Get returns a live request, or [ErrNotFound].
	Get(ctx context.Context, now time.Time, id string) (Request, error)

	// List returns every live request, in any order.
	List(ctx context.Context, now time.Time) ([]Request, error)

	// Decide sets the Verdict, Status and Expires of a pending request and
	// returns the result, or [ErrNotFound], or [ErrDecided].
	Decide(ctx context.Context, now time.Time, id string, v Verdict, expires time.Time) (Request, error)

	// Remove deletes a request. That there is none is no error.
	Remove(ctx context.Context, id string) error
}

// A DecisionStore is a [Store] that also remembers recent decisions, and counts
// only pending requests towards [Bounds].Grant. All of this module's stores are.
//
// With any other store only live requests are listed, and a withdrawal cannot tell
// that a call has just begun. Nor can it for a call on a replica whose build keeps
// no decisions.
type DecisionStore interface {
	Store

	// Record returns the decision that stands for d.ID after one of two changes.
	//
	// If there is one and its Outcome is was, it gets d's Outcome, Ended and
	// WithdrawnBy. This is what settles a race between a call and a withdrawal.
	//
	// If there is none, d is kept until just before until, or [ErrNotFound] is
	// returned if its request is not live. Then all decisions are dropped but the
	// keep that last longest, and those whose requests are live.
	Record(ctx context.Context, now time.Time, d Decision, was Outcome, until time.Time, keep int) (Decision, error)

	// Decisions returns every decision that is kept, in any order.
	Decisions(ctx context.Context, now time.Time) ([]Decision, error)
}

// Bounds limit the live requests of a queue. A full queue refuses new requests
// and never drops a live one.
type Bounds struct {
	// Grant bounds the pending requests with the same Server and Grant. A store
	// that is no [DecisionStore] may count decided ones too.
	// The default is 20 requests and 5 MiB.
	Grant Quota
	// Total bounds them all, decided or not.
	// The default is 1,000 requests and 64 MiB.
	Total Quota
}

// A Quota is a number of requests and the sum of their [Request.Size].
type Quota struct {
	Requests int
	Bytes    int
}

// Admits reports whether r fits within q beside what is already held.
func (q Quota) Admits(r Request, held Quota) bool {
	return held.Requests < q.Requests && r.Size() <= q.Bytes-held.Bytes
}
