package mcpmw

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// An Outcome is how an admitted call ended.
type Outcome string

const (
	// Succeeded makes the call's `on: success` records.
	Succeeded Outcome = "succeeded"
	// Failed is a tool error or a protocol error. It gives back what the call
	// paid to limits with `refund: on_error`.
	Failed Outcome = "failed"
	// Unknown is for a call that may have had its effect: one that was
	// cancelled, timed out, panicked or became a task. It stays charged.
	Unknown Outcome = "unknown"
	// NotRun is for a call that provably never reached its tool, such as one that
	// the server turned away for an expired session. It gets back all that it was
	// charged, and its approval.
	NotRun Outcome = "not_run"
	// Continued is only for the audit record of a round that [Ticket.Continue] ended.
	Continued Outcome = "continued"
)

// A Ticket is the permission for one call to run. It is settled by the first
// call of [Ticket.Done], [Ticket.Finish] or [Ticket.Continue], from any goroutine.
type Ticket struct {
	guard       *Guard
	grant, tool string
	arguments   []byte
	record      *Record
	charges     []policy.Charge // with the store's answers
	settled     atomic.Bool

	*followUp
}

// A followUp is the part of a ticket that few calls need. It is apart to keep the
// other calls' tickets small.
type followUp struct {
	kind    policy.Kind
	awaited *awaitedResult // nil unless a rule reads the result

	chargedAt               time.Time
	reserved                []ratelimit.Charge // if there is a state or a consent
	onSuccess               []ratelimit.Charge
	values, valuesOnSuccess []ratelimit.ValueSet

	state     *callState // what an earlier round trip left, if any
	toolState string
	consent   *consent
	note      string // the approver's, to be added to the result
}

// noFollowUp is shared by all the tickets that need none, so a followUp must not
// be written to once its ticket is made.
var noFollowUp followUp

// issue fills in the call's ticket. One that is not admitted runs in shadow
// mode only, and settles nothing.
func (a *admission) issue(t *Ticket, admitted bool) {
	t.guard, t.record, t.followUp = a.guard, a.record, &noFollowUp
	t.grant, t.tool, t.arguments = a.call.Caller.Grant, a.call.Tool, a.call.Arguments
	if admitted && !a.chargedAt.IsZero() {
		t.charges = a.decision.Charges
	}
	if a.call.Kind != policy.KindTool || a.adapter.requestState != "" || !a.needsOnlyLimits() || a.judgesResult() {
		t.followUp = a.followUp(admitted)
	}
}

func (a *admission) followUp(admitted bool) *followUp {
	f := &followUp{kind: a.call.Kind, state: a.state, consent: a.consent, note: a.note()}
	if admitted {
		f.chargedAt, f.reserved = a.chargedAt, a.reserved
		f.onSuccess, f.values, f.valuesOnSuccess = a.decision.OnSuccess, a.reservedValues, a.decision.ValuesOnSuccess
		if a.judgesResult() {
			f.awaited = a.awaitResult()
		}
	}
	if a.state.continues() {
		f.toolState = a.state.Admitted.ToolState
	} else if a.state == nil {
		f.toolState = a.adapter.requestState // In shadow mode, one that is not the guard's.
	}
	return f
}

// Resumed says what the tool is to get of a call that was admitted with
// [Resume]: its own requestState, "" for none, and whether the inputResponses
// are meant for it or answered the guard and must be removed.
func (t *Ticket) Resumed() (toolState string, keepResponses bool) {
	return t.toolState, t.state == nil || t.state.continues()
}

// Done settles the ticket and audits the call. Call it before the result goes
// to the client, so that the next call sees this one's records. It works even
// if ctx has ended. Any outcome but Succeeded, Failed and NotRun counts as
// Unknown.
func (t *Ticket) Done(ctx context.Context, outcome Outcome) {
	switch {
	case t == nil || t.settled.Load():
	case outcome == Succeeded && t.followUp == &noFollowUp && t.record == nil:
		t.settled.Store(true) // There is nothing to record.
	default:
		t.settle(ctx, outcome, 0, nil)
	}
}

// settle acts on the outcome, once. If withheld is not nil, the agent gets that
// in place of the result, which then earns no refund.
func (t *Ticket) settle(ctx context.Context, outcome Outcome, resultBytes int, withheld *Violation) {
	if t.settled.Swap(true) {
		t.auditResult(ctx, outcome, resultBytes, withheld, true)
		return
	}
	switch outcome {
	case Succeeded:
		t.recordSuccess(ctx)
	case Failed:
		if withheld == nil {
			t.guard.refund(ctx, t.grant, t.refundsOnError())
		}
	case NotRun:
		t.releaseConsent(ctx) // before another call can spend it
		t.guard.undo(ctx, &ratelimit.Request{Owner: t.grant, Charges: t.reservation(), Values: t.values})
	default:
		outcome = Unknown
	}
	t.end(ctx, outcome, resultBytes, withheld)
}

// Continue ends a round in which the tool answered input_required, and returns
// the requestState to send in place of the tool's own. The call that brings it
// back within 30 minutes, and within two hours of the first round, is judged
// again but not charged again, and its result settles the charges. A ticket that
// is already settled returns "".
func (t *Ticket) Continue(ctx context.Context, toolState string) (requestState string) {
	if t.settled.Swap(true) {
		return ""
	}
	defer t.end(ctx, Continued, 0, nil)

	admitted := admittedCall{ChargedAt: t.chargedAt, Charges: paidCharges(t.charges)}
	if t.state.continues() {
		admitted = *t.state.Admitted
	}
	admitted.ToolState, admitted.Note = toolState, t.note
	if t.consent != nil {
		admitted.ApprovalID, admitted.ApprovedBy = t.consent.id, t.consent.by
	}
	g := t.guard
	requestState, err := g.issueState(g.callDigest(t.grant, t.kind, t.tool, t.arguments), continuationLifetime, &admitted)
	if err != nil {
		g.report(fmt.Errorf("continuing a call: %w", err))
	}
	return requestState
}

func paidCharges(charges []policy.Charge) map[string]paidCharge {
	paid := map[string]paidCharge{}
	for _, charge := range charges {
		switch {
		case charge.History != "" && charge.Amount > 0:
			paid[counterTag(charge.Key)] = paidCharge{Recorded: charge.Amount}
		case charge.Refund > 0:
			paid[counterTag(charge.Key)] = paidCharge{Refund: charge.Refund, Receipt: charge.Receipt}
		}
	}
	return paid
}

func (t *Ticket) recordSuccess(ctx context.Context) {
	if len(t.onSuccess) == 0 {
		return
	}
	g := t.guard
	defer g.reportPanic("recording a success")
	if err := g.record(context.WithoutCancel(ctx), t.grant, t.onSuccess, t.valuesOnSuccess); err != nil {
		g.report(fmt.Errorf("recording a success of %q: %w", t.tool, err))
	}
}

// reservation returns all that this request was charged.
func (t *Ticket) reservation() []ratelimit.Charge {
	if t.state != nil || t.consent != nil {
		return t.reserved
	}
	return appendCharges(nil, t.charges)
}

func (t *Ticket) refundsOnError() (refunds []ratelimit.Charge) {
	for _, charge := range t.charges {
		paid := paidCharge{Refund: charge.Refund, Receipt: charge.Receipt}
		if t.state.continues() {
			paid = t.state.Admitted.Charges[counterTag(charge.Key)]
		}
		if paid.Refund > 0 {
			refunds = append(refunds, ratelimit.Charge{Key: charge.Key, Amount: paid.Refund, Receipt: paid.Receipt})
		}
	}
	return refunds
}

// end is the last step of every request that was admitted.
func (t *Ticket) end(ctx context.Context, outcome Outcome, resultBytes int, withheld *Violation) {
	defer t.guard.reportPanic("ending a call")
	if t.consent != nil && t.consent.queued != nil && outcome != NotRun {
		// If this fails the approval stays listed, but cannot be used again.
		if err := t.guard.dequeue(ctx, t.consent.id); err != nil {
			t.guard.report(fmt.Errorf("removing a used approval: %w", err))
		}
	}
	t.auditResult(ctx, outcome, resultBytes, withheld, false)
}
