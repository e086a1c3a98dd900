package mcpmw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/ratelimit"
)

var errNoTurn = errors.New("the grant's turn at the store did not come in time")

func (g *Guard) reserve(ctx context.Context, request ratelimit.Request) (ok bool, err error) {
	err = g.useStore(ctx, request.Owner, len(request.Charges), func(ctx context.Context) (err error) {
		if !g.storeIsLocal {
			request.Now = g.now() // The turn may have been long in coming.
		}
		ok, err = g.store.Reserve(ctx, request)
		return err
	})
	return ok, err
}

// undo gives back all that a reservation took.
func (g *Guard) undo(ctx context.Context, made ratelimit.Request) {
	g.refund(ctx, made.Owner, slices.DeleteFunc(made.Charges, func(c ratelimit.Charge) bool { return c.Amount == 0 }))
}

// refund gives charges back. It works even if ctx has ended.
func (g *Guard) refund(ctx context.Context, grant string, charges []ratelimit.Charge) {
	if len(charges) == 0 {
		return
	}
	defer g.reportPanic("refunding a call")
	err := g.useStore(context.WithoutCancel(ctx), grant, len(charges), func(ctx context.Context) error {
		return g.store.Refund(ctx, g.now(), charges)
	})
	if err != nil {
		g.report(fmt.Errorf("refunding a call of grant %q: %w", grant, err))
	}
}

// useStore runs use in the grant's turn, for a bounded time. The store in memory
// never waits, and needs neither.
func (g *Guard) useStore(ctx context.Context, grant string, charges int, use func(context.Context) error) error {
	if g.storeIsLocal {
		return use(ctx)
	}
	pool := g.budget.storeCharges
	charges = min(charges, (pool.Size()+1)/2)
	if !takeTurn(ctx, pool, grant, charges, g.storeTimeout) {
		return cmp.Or(ctx.Err(), errNoTurn)
	}
	defer pool.Give(grant, charges)

	ctx, cancel := context.WithTimeout(ctx, g.storeTimeout)
	defer cancel()
	return use(ctx)
}
