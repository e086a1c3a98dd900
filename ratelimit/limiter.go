package ratelimit

import (
	"context"
	"errors"
	"time"
)

// A Limiter is the short way to hold each subject to one limit. To charge
// several limits together, or to refund, use its [Store] directly.
type Limiter struct {
	Store  Store
	Name   string // limiters with the same Store, Name and Window share counts
	Max    Amount // such as 5 * Unit
	Window Window
}

// Allow charges one [Unit] to the subject if it fits. If not, it returns the
// time until it would, or 0 if waiting cannot help.
func (l Limiter) Allow(ctx context.Context, now time.Time, subject string) (retryAfter time.Duration, ok bool, err error) {
	return l.AllowN(ctx, now, subject, Unit)
}

// AllowN is [Limiter.Allow] for any amount, such as 3 * [Unit].
func (l Limiter) AllowN(ctx context.Context, now time.Time, subject string, amount Amount) (retryAfter time.Duration, ok bool, err error) {
	if l.Store == nil {
		return 0, false, errors.New("ratelimit: the limiter has no store")
	}
	charges := []Charge{{Key: Key{Name: l.Name, Subject: subject, Window: l.Window}, Amount: amount, Max: l.Max}}
	ok, err = l.Store.Reserve(ctx, Request{Now: now, Owner: subject, Charges: charges})
	return charges[0].RetryAfter, ok, err
}
