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

// Bounds limit the live requests of a queue, decided or not. A full queue
// refuses new requests and never drops a live one.
type Bounds struct {
	// Grant bounds the requests with the same Server and Grant.
	// The default is 20 requests and 5 MiB.
	Grant Quota
	// Total bounds them all. The default is 1,000 requests and 64 MiB.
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
