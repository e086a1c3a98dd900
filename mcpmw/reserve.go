package mcpmw

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A chargeBuffer is lent to the store in memory, which keeps nothing of it. That
// saves a call with a limit a tenth of its time.
type chargeBuffer [8]ratelimit.Charge

var chargeBuffers = sync.Pool{New: func() any { return new(chargeBuffer) }}

// hasStateOrConsent reports whether the store may be asked for other charges than the decision's.
func (a *admission) hasStateOrConsent() bool { return a.state != nil || a.consent != nil }

func (a *admission) needsStore() bool {
	return len(a.decision.Charges)+len(a.decision.Values) > 0 || a.hasStateOrConsent()
}

// reserve settles everything that the call needs of the store in one
// transaction: its limits, its history, and whatever it may use only once.
func (a *admission) reserve(ctx context.Context, dryRun bool) (refusal *Violation, again bool) {
	if !a.needsStore() {
		return nil, false
	}
	now := a.guard.now()
	var charges []ratelimit.Charge
	values := a.decision.Values
	switch {
	case a.state.continues():
		charges, values = a.appendSingleUse(a.historiesToRecheck(now)), a.valuesToRecheck()
	case a.hasStateOrConsent() || !a.guard.storeIsLocal || len(a.decision.Charges) > len(chargeBuffer{}):
		charges = a.appendSingleUse(appendCharges(nil, a.decision.Charges))
	default:
		buffer := chargeBuffers.Get().(*chargeBuffer)
		defer chargeBuffers.Put(buffer)
		charges = appendCharges(buffer[:0], a.decision.Charges)
	}
	if len(charges)+len(values) == 0 {
		return nil, false
	}

	request := &ratelimit.Request{Now: now, Owner: a.call.Caller.Grant, DryRun: dryRun, Charges: charges, Values: values}
	switch ok, err := a.guard.reserve(ctx, request, a.guard.storeTimeout); {
	case err != nil:
		return a.storeFailed(ctx, request, err), false
	case !ok:
		return a.explainRejection(ctx, request, now)
	case dryRun:
		return nil, false
	}
	return a.keepReservation(ctx, request, now)
}

// keepReservation gives the charges back if the call turns out not to run.
func (a *admission) keepReservation(ctx context.Context, made *ratelimit.Request, now time.Time) (refusal *Violation, again bool) {
	if !a.guard.storeIsLocal && ctx.Err() != nil {
		a.guard.undo(ctx, made)
		return &Violation{Code: policy.Unavailable, Reason: "The call was cancelled.", cause: ctx.Err()}, false
	}
	if a.consent != nil && a.consent.queued != nil {
		if refusal, again := a.useQueuedConsent(ctx, made); refusal != nil || again {
			return refusal, again
		}
	}
	a.chargedAt, a.reservedValues = now, made.Values
	if a.hasStateOrConsent() {
		a.reserved = made.Charges
	}
	a.copyAnswers(made.Charges)
	return nil, false
}

// appendCharges appends a decision's charges as a store takes them.
func appendCharges(to []ratelimit.Charge, charges []policy.Charge) []ratelimit.Charge {
	to = slices.Grow(to, len(charges))
	for i := range charges {
		to = append(to, charges[i].Charge)
	}
	return to
}

// historiesToRecheck is for a continued call, which has paid its limits.
func (a *admission) historiesToRecheck(now time.Time) (checks []ratelimit.Charge) {
	for i := range a.decision.Charges {
		if charge := &a.decision.Charges[i]; charge.History != "" {
			checks = append(checks, a.state.recheck(charge, now))
		}
	}
	return checks
}

func (a *admission) appendSingleUse(charges []ratelimit.Charge) []ratelimit.Charge {
	if a.spendsState() {
		charges = append(charges, a.once(a.state.ID, a.state.Expires.Sub(a.state.Issued)))
	}
	if a.consent != nil && a.consent.lifetime > 0 {
		charges = append(charges, a.once(a.consent.id, a.consent.lifetime))
	}
	return charges
}

// once returns the charge that spends something single-use. The counter
// outlives the thing by a margin for replicas whose clocks run behind.
func (a *admission) once(id string, lifetime time.Duration) ratelimit.Charge {
	const clockMargin = 10 * time.Minute
	return ratelimit.Charge{
		Key: ratelimit.Key{
			Namespace: a.guard.server,
			Kind:      "once",
			Name:      id,
			Subject:   a.call.Caller.Grant,
			Window:    ratelimit.Sliding((lifetime + clockMargin).Truncate(time.Minute)),
		},
		Amount: ratelimit.Unit,
		Max:    ratelimit.Unit,
	}
}

// copyAnswers hands the store's answers back to the decision.
func (a *admission) copyAnswers(charges []ratelimit.Charge) {
	if a.state.continues() {
		return // it was charged in its first round
	}
	for i := range a.decision.Charges {
		a.decision.Charges[i].Charge = charges[i]
	}
}

// explainRejection works out why the store turned a reservation down.
func (a *admission) explainRejection(ctx context.Context, request *ratelimit.Request, now time.Time) (refusal *Violation, again bool) {
	charges := request.Charges
	if staleValues := a.correctValues(request.Values); a.correctHistory(charges, now) || staleValues {
		return nil, true
	}
	for _, charge := range charges {
		if charge.Key.Kind != "once" || charge.Fits() {
			continue
		}
		if a.consent != nil && charge.Key.Name == a.consent.id {
			return a.consentWasSpent(ctx)
		}
		return &Violation{Code: policy.InvalidCall, Reason: "The requestState has already been used."}, false
	}

	a.copyAnswers(charges)
	a.decision = a.decision.Exceeded()
	refusal = violationOf(&a.decision)
	refusal.RetryAfter = timeToFit(charges)
	return refusal, false
}

// correctHistory takes over the store's history counts, and reports whether the
// decision rested on a count that was too far off.
func (a *admission) correctHistory(charges []ratelimit.Charge, now time.Time) (stale bool) {
	for i := range a.decision.Charges {
		wanted := &a.decision.Charges[i]
		if wanted.History == "" {
			continue
		}
		found := charges[slices.IndexFunc(charges, func(c ratelimit.Charge) bool { return c.Key == wanted.Key })]
		others := found.Used - a.state.ownRecords(wanted, now)
		if a.facts.History == nil {
			a.facts.History = map[string]int64{}
		}
		a.facts.History[wanted.History] = int64(max(others, 0) / ratelimit.Unit)
		stale = stale || !found.Fits()
	}
	return stale
}

// timeToFit returns how long it is until every charge fits, or zero if one
// never will.
func timeToFit(charges []ratelimit.Charge) (wait time.Duration) {
	for _, charge := range charges {
		if !charge.Fits() && charge.RetryAfter == 0 {
			return 0
		}
		wait = max(wait, charge.RetryAfter)
	}
	return wait
}

// storeFailed refuses the call, unless it may fail open. A full store, a lack
// of turns, an oversized key and a cancellation are in the caller's hands, so
// they never do.
func (a *admission) storeFailed(ctx context.Context, request *ratelimit.Request, err error) *Violation {
	if errors.Is(err, errNoTurn) {
		return &Violation{Code: policy.RateLimited, Reason: "Too many calls are waiting to be counted. Send fewer at once.", cause: err}
	}
	if errors.Is(err, ratelimit.ErrNoValues) {
		return a.guard.unavailable("The policy needs remembered values, which the store does not keep.", err)
	}
	if errors.Is(err, ratelimit.ErrFull) {
		a.guard.report(fmt.Errorf("refusing a call of grant %q: %w", a.call.Caller.Grant, err))
		return &Violation{Code: policy.RateLimited, Reason: "Too many counters are in use to start another.", cause: err}
	}
	refusal := a.guard.unavailable("The store that counts calls cannot be reached.", fmt.Errorf("reserving a call: %w", err))
	if !a.guard.failOpen || ctx.Err() != nil || request.Validate() != nil || !a.decision.Allowed() || !a.needsOnlyLimits() {
		return refusal
	}
	a.failedOpen = true
	return nil
}

// needsOnlyLimits reports whether the call rests on no approval, earlier round
// trip or history, and adds to no history.
func (a *admission) needsOnlyLimits() bool {
	d := &a.decision
	for i := range d.Charges {
		if d.Charges[i].History != "" {
			return false
		}
	}
	return !a.hasStateOrConsent() && len(d.OnSuccess)+len(d.Values)+len(d.ValuesOnSuccess) == 0
}
