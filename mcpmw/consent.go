package mcpmw

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A consent is an approval that a call has obtained.
type consent struct {
	id, by string
	// lifetime is set if other calls could present the same approval. It is
	// then spent in the call's reservation.
	lifetime time.Duration
	queued   *approval.Request // if it came from the queue
}

// errNotAsked means that a way of approval gave no answer, so that the next may be tried.
var errNotAsked = errors.New("no answer")

// seekConsent returns nil once the call is approved. It tries the host's
// approver or else the client, and then the queue.
func (a *admission) seekConsent(ctx context.Context) *Violation {
	g := a.guard
	switch {
	case g.approver != nil:
		return a.askApprover(ctx)
	case g.askClient:
		if refusal, answered := a.askClient(ctx); answered {
			return refusal
		}
	}
	if g.queue != nil && ctx.Err() == nil {
		return a.askQueue(ctx)
	}
	if g.askClient {
		return a.pending("The client could not be asked, or gave no answer.")
	}
	return a.pending("No approver is set up.")
}

func (a *admission) askApprover(ctx context.Context) *Violation {
	request := a.approvalRequest(ctx)
	request.ID, request.Status, request.Created = rand.Text(), approval.Pending, a.guard.now()
	request.Expires = request.Created.Add(a.guard.approvalTimeout)
	request.Scopes, request.Claims = a.call.Caller.Scopes, a.call.Caller.Claims

	approver := a.guard.approver
	verdict, err := a.wait(ctx, a.guard.approvalTimeout, func(ctx context.Context) (approval.Verdict, error) { return approver(ctx, request) })
	switch {
	case errors.Is(err, approval.ErrUseQueue) && a.guard.queue != nil:
		return a.askQueue(ctx)
	case errors.Is(err, errNotAsked):
		return a.pending("The approver gave no answer in time.")
	case err != nil:
		return a.guard.unavailable("The approver cannot be reached.", fmt.Errorf("asking the approver: %w", err))
	}
	verdict.By = cmp.Or(verdict.By, "callback")
	return a.accept(verdict, consent{id: request.ID})
}

// wait runs ask for a bounded time, if the adapter can spare a worker for it.
func (a *admission) wait(ctx context.Context, timeout time.Duration, ask func(context.Context) (approval.Verdict, error)) (approval.Verdict, error) {
	if slots := a.adapter.waitSlots; slots != nil {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
		default:
			return approval.Verdict{}, errNotAsked
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	verdict, err := ask(ctx)
	if ctx.Err() != nil {
		return approval.Verdict{}, errNotAsked
	}
	return verdict, err
}

func (a *admission) askQueue(ctx context.Context) *Violation {
	bounded, cancel := context.WithTimeout(ctx, a.guard.storeTimeout)
	defer cancel()
	request, err := a.guard.queue.Submit(bounded, a.approvalRequest(bounded))
	if err == nil && request.Status == approval.Pending {
		request, err = a.awaitVerdict(ctx, request)
	}
	switch {
	case errors.Is(err, approval.ErrFull):
		return a.pending("The approval queue has no room for it.")
	case err != nil:
		return a.queueFailed(err)
	case request.Status == approval.Pending:
		refusal := a.pending(fmt.Sprintf("Request %s is waiting for a person. Repeat the same call once it is approved.", request.ID))
		refusal.ApprovalID = request.ID
		return refusal
	}
	verdict := request.Verdict
	verdict.Approved = verdict.Approved && request.Status == approval.Approved
	// A used request also leaves the queue, so no counter need outlast a year.
	const year = 365 * 24 * time.Hour
	lifetime := min(max(request.Expires.Sub(request.Created), time.Second), year)
	return a.accept(verdict, consent{id: request.ID, lifetime: lifetime, queued: &request})
}

func (a *admission) approvalRequest(ctx context.Context) approval.Request {
	return approval.Request{
		Server:    a.guard.server,
		Grant:     a.call.Caller.Grant,
		Session:   a.call.Caller.Session,
		Tool:      a.call.Tool,
		Arguments: a.argumentsToShow(),
		Digest:    a.digest(),
		Rule:      a.decision.Rule,
		Reason:    a.reasonForApprover(ctx),
	}
}

func (a *admission) argumentsToShow() []byte {
	arguments := bytes.TrimSpace(a.call.Arguments)
	if len(arguments) == 0 || string(arguments) == "null" {
		return []byte("{}")
	}
	return bytes.Clone(arguments)
}

// accept turns a verdict into the call's consent, or into its refusal.
func (a *admission) accept(verdict approval.Verdict, c consent) *Violation {
	if verdict.Approved {
		c.by = verdict.By
		a.consent = &c
		return nil
	}
	if a.record != nil {
		a.record.DeniedBy = verdict.By
	}
	refusal := violationOf(&a.decision)
	refusal.Code, refusal.ApprovalID = policy.ApprovalDenied, c.id
	refusal.Reason = sentences("The call was not approved.", verdict.Note)
	return refusal
}

// pending refuses a call that still lacks its approval.
func (a *admission) pending(status string) *Violation {
	refusal := violationOf(&a.decision)
	refusal.Reason = sentences(refusal.Reason, status)
	return refusal
}

// useQueuedConsent tells the queue that the call is about to run. If the approval
// has been withdrawn meanwhile, it gives back what the call has reserved.
func (a *admission) useQueuedConsent(ctx context.Context, reserved *ratelimit.Request) (refusal *Violation, again bool) {
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), a.guard.storeTimeout)
	defer cancel()
	err := a.guard.queue.Use(bounded, *a.consent.queued)
	if err == nil {
		return nil, false
	}
	a.guard.undo(ctx, reserved)
	if errors.Is(err, approval.ErrNotFound) {
		return a.consentWasSpent(ctx)
	}
	return a.queueFailed(err), false
}

// releaseConsent lets the approval of a call that never ran be withdrawn again.
func (t *Ticket) releaseConsent(ctx context.Context) {
	if t.consent == nil || t.consent.queued == nil {
		return
	}
	defer t.guard.reportPanic("releasing an approval")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.guard.storeTimeout)
	defer cancel()
	if err := t.guard.queue.Release(ctx, *t.consent.queued); err != nil {
		t.guard.report(fmt.Errorf("releasing an approval: %w", err))
	}
}

// consentWasSpent handles an approval that is withdrawn, or that another call used
// first. From the queue, this call then raises a request of its own.
func (a *admission) consentWasSpent(ctx context.Context) (refusal *Violation, again bool) {
	defer func() { a.consent = nil }()
	if a.consent.queued == nil {
		return &Violation{Code: policy.ApprovalRequired, Rule: a.decision.Rule, Reason: "That approval has already been used."}, false
	}
	if err := a.guard.dequeue(ctx, a.consent.id); err != nil {
		return a.queueFailed(err), false
	}
	return nil, true
}

func (g *Guard) dequeue(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), g.storeTimeout)
	defer cancel()
	return g.queue.Remove(ctx, id)
}

func (a *admission) queueFailed(err error) *Violation {
	return a.guard.unavailable("The approval queue cannot be reached.", fmt.Errorf("using the approval queue: %w", err))
}
