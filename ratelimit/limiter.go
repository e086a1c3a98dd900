package ratelimit

import (
	"context"
	"time"
)

// A Limiter is the short way to hold each subject to one limit. To charge
// several limits together, or to refund, use its [Store] directly.
type Limiter struct {
	Store  Store
	Name   string // limiters with the same Store, Name and Window share counts
	Max    Amount
	Window Window
}

// Allow charges amount to the subject if it fits. If not, it returns the time
// until it would, or 0 if waiting cannot help.
func (l Limiter) Allow(ctx context.Context, now time.Time, subject string, amount Amount) (retryAfter time.Duration, ok bool, err error) {
	charges := []Charge{{Key: Key{Name: l.Name, Subject: subject, Window: l.Window}, Amount: amount, Max: l.Max}}
	ok, err = l.Store.Reserve(ctx, Request{Now: now, Owner: subject, Charges: charges})
	return charges[0].RetryAfter, ok, err
}
