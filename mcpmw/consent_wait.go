package mcpmw

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

const (
	// Another process may give the verdict, so a waiting call polls for it.
	verdictPoll      = 500 * time.Millisecond
	pollsPerProgress = 10
	// waitingUnit is how many bytes of arguments count as one more waiting call.
	waitingUnit = 256 << 10
)

// WithApprovalWait has a call in the queue of [WithApprovalQueue] wait up to d for
// its verdict, so that the agent need not repeat it. A client that asks for progress
// is told every five seconds. A call that finds no room in [Budget].Waiting, or gets
// no verdict in time, is refused as it would have been at once. The most is a day.
func WithApprovalWait(d time.Duration) Option {
	return func(c *config) {
		c.require(d >= 0 && d <= 24*time.Hour, "WithApprovalWait: %v is not between zero and a day", d)
		c.approvalWait = d
	}
}

// ReportProgress offers a way to tell the client that its call is waiting for a
// verdict, for a request that has a progressToken. report sends the client
// notifications/progress, and must return when its context ends.
func ReportProgress(report func(ctx context.Context, progress float64, message string) error) CallOption {
	return func(a adapter) adapter {
		a.progress = report
		return a
	}
}

// awaitVerdict returns a pending request as it stands once it is decided, or once
// the call can wait no longer.
func (a *admission) awaitVerdict(ctx context.Context, request approval.Request) (approval.Request, error) {
	g, grant := a.guard, a.call.Caller.Grant
	if a.waitUntil.IsZero() {
		a.waitUntil = time.Now().Add(g.approvalWait)
	}
	units := 1 + len(request.Arguments)/waitingUnit
	if !time.Now().Before(a.waitUntil) || !g.budget.waiting.TryTake(grant, units) {
		return request, nil
	}
	defer g.budget.waiting.Give(grant, units)

	_, err := a.wait(ctx, time.Until(a.waitUntil), func(ctx context.Context) (approval.Verdict, error) {
		ticker := time.NewTicker(verdictPoll)
		defer ticker.Stop()
		for ; request.Status == approval.Pending; a.polls++ {
			a.reportWaiting(ctx, request.ID)
			select {
			case <-ctx.Done():
				return approval.Verdict{}, ctx.Err()
			case <-ticker.C:
			}
			latest, err := a.lookAgain(ctx, request)
			if err != nil {
				return approval.Verdict{}, err
			}
			request = latest
		}
		return request.Verdict, nil
	})
	if errors.Is(err, errNotAsked) {
		request.Status, err = approval.Pending, nil // A call that was cancelled must not use the approval.
	}
	return request, err
}

// lookAgain does what a retry would: if the request has expired, been withdrawn or
// been used by an identical call, it raises another.
func (a *admission) lookAgain(ctx context.Context, request approval.Request) (approval.Request, error) {
	ctx, cancel := context.WithTimeout(ctx, a.guard.storeTimeout)
	defer cancel()
	latest, err := a.guard.queue.Get(ctx, request.ID)
	if errors.Is(err, approval.ErrNotFound) {
		return a.guard.queue.Submit(ctx, request)
	}
	return latest, err
}

func (a *admission) reportWaiting(ctx context.Context, id string) {
	if a.adapter.progress == nil || a.polls%pollsPerProgress != 0 {
		return
	}
	// Progress must rise, so this stays below what the tool goes on to report.
	progress := float64(1+a.polls/pollsPerProgress) / 1e6
	_ = a.adapter.progress(ctx, progress, fmt.Sprintf("Request %s is waiting for a person.", id)) // It is a courtesy.
}
