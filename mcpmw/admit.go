package mcpmw

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// maxRounds bounds how often one call is judged again because its history
// changed under it.
const maxRounds = 32

// Admit decides whether a call may run, and charges it if so. The caller must
// then settle the ticket, and leave call.Arguments unchanged until it has.
//
// The error is always a [*Violation]. Admit blocks only for the store, the tool
// catalogue and an approver, each for a bounded time.
func (g *Guard) Admit(ctx context.Context, call policy.Call, opts ...CallOption) (*Ticket, error) {
	// This is short enough to be inlined, so that the ticket can stay on the caller's stack.
	return g.admitWith(ctx, &call, opts, new(Ticket))
}

func (g *Guard) admitWith(ctx context.Context, call *policy.Call, opts []CallOption, ticket *Ticket) (*Ticket, error) {
	via := adapterOf(opts)
	if refusal := g.admit(ctx, call, &via, ticket); refusal != nil {
		return nil, refusal
	}
	return ticket, nil
}

// admit fills in ticket, or refuses. It and what it calls pass large values by pointer.
// A server gives each call a new goroutine, and to grow its stack once more costs several decisions.
func (g *Guard) admit(ctx context.Context, call *policy.Call, via *adapter, ticket *Ticket) *Violation {
	if g.backlog != nil && g.backlog.flush(ctx) != nil {
		return g.refuse(ctx, call, via.requestID, policy.Unavailable, unrecordedReason)
	}
	var a admission // A literal would be built elsewhere and copied, and it is large.
	a.guard, a.record = g, g.newRecord(call, via.requestID)
	a.call = *call
	a.adapter = *via
	refusal := a.judge(ctx)
	if refusal != nil {
		refusal = g.address(refusal, call.Kind, call.Tool)
	}
	if a.record != nil {
		a.recordDecision(refusal)
	}
	if refusal != nil && !g.shadow {
		g.audit(ctx, a.record)
		return refusal
	}
	a.issue(ticket, refusal == nil || a.assumesApproval)
	return nil
}

// Refuse audits a refusal that an adapter makes on its own, because it cannot
// read a message or tell who sent it. call holds as much as is known. The
// reason goes to the agent.
func (g *Guard) Refuse(ctx context.Context, call policy.Call, code policy.Code, reason string) *Violation {
	return g.refuse(ctx, &call, "", code, reason)
}

func (g *Guard) refuse(ctx context.Context, call *policy.Call, requestID string, code policy.Code, reason string) *Violation {
	refusal := g.address(&Violation{Code: code, Reason: reason}, call.Kind, call.Tool)
	if record := g.newRecord(call, requestID); record != nil {
		record.refuse(refusal)
		g.audit(ctx, record)
	}
	return refusal
}

// An admission is one call on its way through the guard.
type admission struct {
	guard   *Guard
	call    policy.Call
	adapter adapter
	record  *Record // nil when nothing is audited
	dryRun  bool    // the call is only being explained

	held    *heldMessage // what is judged in place of the call, once that has run
	recount bool         // held is a further copy of the result, and is not charged again

	policy      *policy.Policy
	facts       policy.Facts
	decision    policy.Decision
	timeOnFacts time.Duration
	throttled   []policy.Bucket // those that this call has already paid

	state   *callState // what an earlier round trip left, if any
	consent *consent
	// assumesApproval is set in shadow mode, once a call that needs one has been charged.
	assumesApproval bool
	waitUntil       time.Time // for a verdict from the queue, over all rounds
	polls           int

	chargedAt      time.Time // zero unless this request charged the store
	reserved       []ratelimit.Charge
	reservedValues []ratelimit.ValueSet
	failedOpen     bool
}

// judge returns nil if the call may run, and has then been charged.
func (a *admission) judge(ctx context.Context) (refusal *Violation) {
	defer a.guard.refuseOnPanic(&refusal)

	var badState *Violation
	if a.adapter.requestState != "" {
		badState = a.resume()
	}
	for range maxRounds {
		if refusal := a.evaluate(ctx); refusal != nil {
			return refusal
		}
		if badState != nil {
			return badState
		}
		if a.state != nil {
			refusal = a.checkReplica()
		}
		if refusal == nil && a.judgesResult() {
			refusal = a.checkAdapter()
		}
		if refusal != nil {
			return refusal
		}
		if refusal, again := a.enforce(ctx); !again {
			return refusal
		}
	}
	return a.guard.unavailable("Too many calls are changing the same history. Try again.",
		fmt.Errorf("a call was judged %d times and its history kept changing", maxRounds))
}

// evaluate asks the policy in force for a decision, and supplies the facts that
// it lacks. History is taken to be empty until a reservation finds otherwise,
// which spares most calls a second trip to the store.
func (a *admission) evaluate(ctx context.Context) (refusal *Violation) {
	g := a.guard
	if a.held == nil {
		earlier := a.policy
		if a.policy, refusal = g.policyOf(ctx, &a.call.Caller); refusal != nil {
			return refusal
		}
		if a.facts.Host != nil && a.policy.Digest() != earlier.Digest() {
			a.facts.Host = nil // Another policy may find other calls in the request.
		}
	}
	if a.policy.NeedsTime() {
		a.supplyTime()
	}
	a.facts.Reserves = true
	a.facts.Server, a.facts.MaxArgumentBytes, a.facts.Detectors = g.server, g.maxArgumentBytes, g.detectors
	for {
		if refusal := a.decide(ctx); refusal != nil {
			return refusal
		}
		if len(a.decision.MissingTools)+len(a.decision.MissingFacts) == 0 {
			return nil
		}
		if refusal := a.supplyFacts(ctx); refusal != nil {
			return refusal
		}
	}
}

// decide has the policy decide with the facts at hand. It tries a quick
// decision first, so that a call pays its throttles before any costly work.
func (a *admission) decide(ctx context.Context) *Violation {
	a.ask(nil)
	if refusal := a.payThrottles(); refusal != nil || !a.decision.Unfinished {
		return refusal
	}
	refusal := a.guard.costly(ctx, a.call.Caller.Grant, func(done <-chan struct{}) bool {
		a.ask(done)
		return !a.decision.Unfinished
	})
	return cmp.Or(refusal, a.payThrottles())
}

// ask gets a decision: a quick one if done is nil.
func (a *admission) ask(done <-chan struct{}) {
	a.facts.Quick, a.facts.Done = done == nil, done
	if a.held != nil {
		a.judgeHeld()
	} else {
		a.decision = a.policy.Evaluate(a.call, a.facts)
	}
	a.facts.Quick, a.facts.Done = false, nil
}

// checkAdapter refuses a call whose result a rule reads, if that would reach the agent unjudged.
func (a *admission) checkAdapter() *Violation {
	if a.adapter.judgesResults || a.dryRun || a.held != nil {
		return nil
	}
	return a.guard.unavailable("The policy must see the result of this call, and cannot.", fmt.Errorf(
		"a rule reads the result of %q, but the adapter cannot hand it over: see CanJudgeResults and EncodeResult", shorten(a.call.Tool, maxNameBytes)))
}

// judgesResult asks the policy first, which is far smaller to pass than a decision.
func (a *admission) judgesResult() bool { return a.policy.JudgesResults() && a.decision.JudgesResult() }

// enforce acts on the decision. If again is true, something that the decision
// rests on has changed, and the call must be evaluated anew.
func (a *admission) enforce(ctx context.Context) (refusal *Violation, again bool) {
	needsApproval := a.decision.Code == policy.ApprovalRequired
	if a.decision.Allowed() || (needsApproval && a.consent != nil) {
		return a.reserve(ctx, a.dryRun || a.recount)
	}

	// A refusal may rest on a guess about history, and nobody is asked to
	// approve a call that its limits would stop.
	assumeApproval := needsApproval && a.guard.shadow && !a.dryRun
	if refusal, again := a.reserve(ctx, !assumeApproval); refusal != nil || again {
		return refusal, again
	}
	if a.assumesApproval = assumeApproval; assumeApproval || !needsApproval || a.dryRun {
		if a.decision.Code == policy.Unavailable { // The host has left something out.
			a.guard.report(errors.New(a.decision.Reason))
		}
		return violationOf(&a.decision), false
	}
	if refusal := a.seekConsent(ctx); refusal != nil {
		return refusal, false
	}
	// The answer may have taken minutes, and it overrides nothing else.
	a.facts.Definitions, a.facts.Categories = nil, nil
	if err := a.guard.backlog.flush(ctx); err != nil {
		return a.guard.unavailable(unrecordedReason, err), false
	}
	return nil, true
}
