package mcpmw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

var errNoTurn = errors.New("the grant's turn at the store did not come in time")

// untilServed is the patience of what settles a call. If that could miss its turn,
// a caller could keep a success out of its history by crowding the store.
const untilServed time.Duration = math.MaxInt64

// reserve waits for the grant's turn as long as patience.
func (g *Guard) reserve(ctx context.Context, request *ratelimit.Request, patience time.Duration) (ok bool, err error) {
	err = g.useStore(ctx, request.Owner, weightOf(request), patience, func(ctx context.Context) (err error) {
		if !g.storeIsLocal {
			request.Now, request.Clock = g.now(), g.now // The turn, and the store, may be long in coming.
		}
		if len(request.Values) == 0 {
			ok, err = g.store.Reserve(ctx, *request)
		} else {
			ok, err = ratelimit.Reserve(ctx, g.store, *request)
		}
		return err
	})
	return ok, err
}

// weightOf returns how much of the store's time a request takes, in charges.
func weightOf(request *ratelimit.Request) int {
	weight := len(request.Charges)
	for i := range request.Values {
		weight += 1 + len(request.Values[i].Lookups) + len(request.Values[i].Keep)
	}
	return weight
}

// record adds to histories outside a call's own reservation.
func (g *Guard) record(ctx context.Context, grant string, counts []ratelimit.Charge, values []ratelimit.ValueSet) error {
	ok, err := g.reserve(ctx, &ratelimit.Request{Now: g.now(), Owner: grant, Charges: counts, Values: values}, untilServed)
	if err == nil && !ok {
		err = errors.New("the history is full")
	}
	return err
}

// undo gives back all that a reservation took. It works even if ctx has ended.
func (g *Guard) undo(ctx context.Context, made *ratelimit.Request) {
	store, keepsValues := g.store.(ratelimit.ValueStore)
	if !keepsValues || len(made.Values) == 0 {
		g.refund(ctx, made.Owner, slices.DeleteFunc(made.Charges, func(c ratelimit.Charge) bool { return c.Amount == 0 }))
		return
	}
	g.giveBack(ctx, made.Owner, weightOf(made), func(ctx context.Context) error {
		made.Now = g.now()
		return store.Undo(ctx, *made)
	})
}

// refund gives charges back. It works even if ctx has ended.
func (g *Guard) refund(ctx context.Context, grant string, charges []ratelimit.Charge) {
	if len(charges) > 0 {
		g.giveBack(ctx, grant, len(charges), func(ctx context.Context) error { return g.store.Refund(ctx, g.now(), charges) })
	}
}

func (g *Guard) giveBack(ctx context.Context, grant string, charges int, use func(context.Context) error) {
	defer g.reportPanic("refunding a call")
	if err := g.useStore(context.WithoutCancel(ctx), grant, charges, untilServed, use); err != nil {
		g.report(fmt.Errorf("refunding a call of grant %q: %w", grant, err))
	}
}

// useStore runs use in the grant's turn, for a bounded time. The store in memory
// never waits, and needs neither.
func (g *Guard) useStore(ctx context.Context, grant string, charges int, patience time.Duration, use func(context.Context) error) error {
	if g.storeIsLocal {
		return use(ctx)
	}
	pool := g.budget.storeCharges
	charges = min(charges, (pool.Size()+1)/2)
	if !takeTurn(ctx, pool, grant, charges, patience) {
		return cmp.Or(ctx.Err(), errNoTurn)
	}
	defer pool.Give(grant, charges)

	ctx, cancel := context.WithTimeout(ctx, g.storeTimeout)
	defer cancel()
	return use(ctx)
}
