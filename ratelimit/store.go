package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrFull reports that a request needs a new counter, and that the store or
// the request's owner already has as many live ones as it may. A live counter
// is never evicted to make room, since that would hand out fresh quota.
//
// A counter is live until its last charge expires, refunded or not. A store may
// hold one that was charged more than once up to 1/60 of its window longer.
//
// It also reports that there is no room for a new set of values: see [ValueCaps].
var ErrFull = errors.New("ratelimit: too many live counters")

// A Store holds counters. Its methods are safe for concurrent use.
//
// A clock that steps back never frees quota: a store's time stands still until
// the clock has caught up. The storetest package checks an implementation
// against the whole contract.
type Store interface {
	// Reserve makes all of the request's charges if every one fits, and none
	// otherwise, as one transaction. Unless it fails, it sets Used, RetryAfter
	// and Receipt on every charge either way.
	//
	// It fails with [ErrFull] if the charges fit but would pass a cap on live
	// counters. After other errors the charges may or may not have been made,
	// and cannot be refunded. The stores of this module withdraw them by themselves.
	Reserve(ctx context.Context, req Request) (ok bool, err error)

	// Refund gives each charge's Amount back to the stored charge that its
	// Receipt names. Lower Amount to give back a part, and give nothing back
	// twice. A charge that has expired, or whose counter has been reset, is
	// passed over: a refund never frees a later charge.
	Refund(ctx context.Context, now time.Time, charges []Charge) error
}

// An Inspector lets an operator look into a store.
type Inspector interface {
	// Usage lists the counters that hold something, in no particular order.
	Usage(ctx context.Context, now time.Time) ([]Usage, error)

	// Reset empties a counter, if there is one.
	Reset(ctx context.Context, key Key) error
}

// MaxKeyBytes is the most that the strings of a [Key] may hold together. Use a
// digest in place of a value that a caller can make long.
const MaxKeyBytes = 8 << 10

// A Key is a counter's whole identity: two charges reach the same counter
// exactly if their keys are equal. Only Window is required, and the strings
// may hold any bytes.
type Key struct {
	Namespace string // the service that it belongs to; "" is shared by all
	Kind      string // its family, such as "limit/grant"
	Name      string
	Subject   string // whom it counts, if anyone
	Session   string
	Partition string // what else it is split by
	Window    Window
}

// A Charge asks to add an amount to a counter, and carries the answer back.
type Charge struct {
	Key Key

	// Amount is what to add. Zero only checks the counter, and creates none.
	// An amount over Max is no error: it does not fit.
	Amount Amount

	// The charge fits if the counter holds at least Min without it, and at
	// most Max with it. A Max over MaxAmount is read as MaxAmount.
	Min, Max Amount

	// Used is set by Reserve to what the counter held before the request.
	Used Amount

	// RetryAfter is set by Reserve to the time until the charge would fit. It
	// is 0 if the charge fits, or if waiting cannot help.
	RetryAfter time.Duration

	// Receipt is set by Reserve to name the stored charge, for Refund. It is 0
	// if nothing was stored. It is plain data, good in any process that shares
	// the store.
	Receipt int64
}

// Fits reports whether the charge fits a counter that holds c.Used.
func (c Charge) Fits() bool {
	limit := min(c.Max, MaxAmount)
	return c.Amount >= 0 && c.Min <= c.Used && c.Used <= limit && c.Amount <= limit-c.Used
}

// A Request is a set of charges that are made together or not at all.
type Request struct {
	// Now is the time of the request.
	Now time.Time

	// Clock, if set, gives the time in place of Now, so that a request which has
	// had to wait is dated when the store takes it. It may be called from
	// another goroutine, and a store may ignore it.
	Clock func() time.Time

	// Owner is who asks. The counters that the request creates count against
	// this owner's cap on live counters, so that nobody can fill the store.
	// Requests that leave it empty share one cap.
	Owner string

	// DryRun answers as usual but charges nothing.
	DryRun bool

	// Charges have distinct keys. The store does not retain the slice.
	Charges []Charge

	// Values have distinct keys. Only a [ValueStore] heeds them, so send a
	// request that may have some through [Reserve].
	Values []ValueSet
}

// Validate reports what makes the request one that no store accepts: a time
// outside the years 1970 to 2199, a window that is not valid, a key over
// [MaxKeyBytes], a negative amount, a repeated key, more than [MaxLookups], or a
// source over [MaxSourceBytes].
func (r Request) Validate() error {
	const year2200 = 7_258_118_400
	if seconds := r.Now.Unix(); seconds < 0 || seconds >= year2200 {
		// Handing r.Now itself to Errorf would move every caller's charges to the heap.
		return fmt.Errorf("ratelimit: the request's time, %v, is not in the years 1970 to 2199", time.Unix(seconds, 0).UTC())
	}
	for i := range r.Charges {
		c := &r.Charges[i]
		if err := c.Key.validate(); err != nil {
			return err
		}
		if c.Amount < 0 {
			return fmt.Errorf("ratelimit: counter %q is charged a negative amount", c.Key.Name)
		}
	}
	if i := repeatedKey(len(r.Charges), func(i int) Key { return r.Charges[i].Key }); i >= 0 {
		return fmt.Errorf("ratelimit: counter %q is charged twice in one request", r.Charges[i].Key.Name)
	}
	return validateValues(r.Values)
}

func (k *Key) validate() error {
	switch {
	case k.Window == Window{}:
		return fmt.Errorf("ratelimit: counter %q has no valid window", k.Name)
	case k.size() > MaxKeyBytes:
		return fmt.Errorf("ratelimit: the key of counter %.64q is over %d bytes", k.Name, MaxKeyBytes)
	}
	return nil
}

// repeatedKey returns the index of a key that is the same as an earlier one, or -1.
func repeatedKey(n int, key func(i int) Key) int {
	const fewEnoughToCompare = 32
	if n <= fewEnoughToCompare {
		for i := 1; i < n; i++ {
			for j := range i {
				if key(i) == key(j) {
					return i
				}
			}
		}
		return -1
	}
	seen := make(map[Key]bool, n)
	for i := range n {
		if seen[key(i)] {
			return i
		}
		seen[key(i)] = true
	}
	return -1
}

// Usage is the state of one counter.
type Usage struct {
	Key     Key
	Used    Amount
	Expires time.Time // when the last of its charges stops counting
}
