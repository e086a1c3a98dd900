package mcpmw

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/internal/budget"
	"github.com/toolbailiff/bailiff/policy"
)

// A Budget bounds what callers can make a guard spend. A grant gets at most half
// of what the others leave, so none can starve another. A request that finds no
// room is refused as rate_limited. A zero field keeps its default, and the
// defaults suit a container with 1 GB of memory.
//
// Of Bytes, an open request or stream takes 32 KiB and the size of its headers, so
// one grant can have about 4,000. A message over 8 KiB adds its buffer, and an
// edited one its copy. If Bytes is zero and a wrapper's other limits need more than
// the default, that wrapper gets a budget of its own, four times the largest of
// them.
//
// A refund, or the record of a success, waits for StoreCharges until it is served.
type Budget struct {
	// Bytes bounds the messages that [Guard.HTTP] and [Guard.Stdio] hold at once.
	// The default is 256 MiB.
	Bytes int

	// Checks is how many costly checks run at once: those in which schemas,
	// regular expressions and detectors take more than a millisecond or two.
	// The default is 3.
	Checks int

	// CheckTime is how long a costly check may wait for its turn, and how long it
	// may then run. The default is two seconds.
	CheckTime time.Duration

	// StoreCharges is how many counters are being read or charged in a shared
	// store at once. A call waits for its turn as long as [WithStoreTimeout]
	// allows. The default is 512.
	StoreCharges int

	// Waiting is how many calls wait at once under [WithApprovalWait]. A call counts
	// once more for every 256 KiB of its arguments. The default is 256.
	Waiting int
}

// WithBudget changes what callers can make the guard spend.
//
// Guards that are given the same Option value share the budget.
func WithBudget(b Budget) Option {
	shared := sync.OnceValue(b.pools)
	return func(c *config) {
		c.require(min(b.Bytes, b.Checks, b.StoreCharges, b.Waiting) >= 0 && b.CheckTime >= 0, "WithBudget: %+v has a negative field", b)
		c.budget = shared()
	}
}

// pools is a Budget in use.
type pools struct {
	bytes, checks, storeCharges *budget.Pool
	waiting                     *budget.Pool
	bytesGiven                  bool
	checkTime                   time.Duration
}

func (b Budget) pools() pools {
	return pools{
		bytes:        budget.New(cmp.Or(b.Bytes, 256<<20)),
		bytesGiven:   b.Bytes > 0,
		checks:       budget.New(cmp.Or(b.Checks, 3)),
		storeCharges: budget.New(cmp.Or(b.StoreCharges, 512)),
		waiting:      budget.New(cmp.Or(b.Waiting, 256)),
		checkTime:    cmp.Or(b.CheckTime, 2*time.Second),
	}
}

// takeTurn reports whether the grant got units of a pool within the given time.
func takeTurn(ctx context.Context, pool *budget.Pool, grant string, units int, within time.Duration) bool {
	if pool.TryTake(grant, units) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	return pool.Take(ctx, grant, units) == nil
}

// costly runs, in the grant's turn, a check that was too much for a quick one.
// check stops when done is closed, and reports whether it had finished.
func (g *Guard) costly(ctx context.Context, grant string, check func(done <-chan struct{}) bool) *Violation {
	if !takeTurn(ctx, g.budget.checks, grant, 1, g.budget.checkTime) {
		return &Violation{Code: policy.RateLimited, Reason: "Too many large messages are being checked. Send fewer at once."}
	}
	defer g.budget.checks.Give(grant, 1)

	ctx, cancel := context.WithTimeout(ctx, g.budget.checkTime)
	defer cancel()
	if !check(ctx.Done()) {
		return &Violation{Code: policy.InvalidCall, Reason: "The message takes too long to check. Make it smaller.", cause: ctx.Err()}
	}
	return nil
}
