package mcpmw_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

const storeUsers = `"history": {"seen": {"window": "hour"}, "green": {"window": "hour", "on": "success"}}, "tools": {
	"free": {},
	"limited": {"rate_limit": {"max": 100, "window": 60}},
	"many": {"records": ["seen"], "rate_limit": {"max": 100, "window": 60},
		"limits": [{"counter": "a", "window": "day", "max": 100}],
		"require": [{"conditions": [{"path": "history.seen", "op": "lt", "value": 50}]}]},
	"first": {"records": ["seen"], "deny_if": [{"conditions": [{"path": "history.seen", "op": "gt", "value": 0}]}]},
	"test": {"records": ["green"], "rate_limit": {"max": 100, "window": 60}},
	"deploy": {"require": [{"conditions": [{"path": "history.green", "op": "gte", "value": 1}]}]},
	"held": {"action": "require_approval", "rate_limit": {"max": 100, "window": 60}}}`

func approveAll(context.Context, approval.Request) (approval.Verdict, error) {
	return approval.Verdict{Approved: true, By: "on-call"}, nil
}

func TestACallCostsTheStoreOneTripOrNone(t *testing.T) {
	store := newRemoteStore()
	r := newRig(t, storeUsers, store.options()...)
	r.runs(aliceCalls("free", ""))
	r.refuses(policy.NotListed, aliceCalls("unknown", ""))
	assert.Zero(t, store.trips.Load())

	for range 10 {
		r.runs(aliceCalls("many", ""))
	}
	assert.EqualValues(t, 10, store.trips.Load())
}

func TestParallelCallsCannotRacePastHistory(t *testing.T) {
	assert.Equal(t, 1, newRig(t, storeUsers).race(20, aliceCalls("first", "")))
	assert.Equal(t, 50, newRig(t, storeUsers).race(80, aliceCalls("many", "")))
}

func TestAFailingStoreRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newRemoteStore()
		r := newRig(t, storeUsers, store.options()...)

		store.goDown()
		assert.ErrorIs(t, r.refusal(policy.Unavailable, aliceCalls("limited", "")), errStoreDown)
		r.runs(aliceCalls("free", ""))

		store.fault = func(context.Context) error { panic("oops") }
		r.refuses(policy.Unavailable, aliceCalls("limited", ""))

		store.fault = func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		start := time.Now()
		r.refuses(policy.Unavailable, aliceCalls("limited", ""))
		assert.Equal(t, 2*time.Second, time.Since(start))

		store.fault = nil
		r.runs(aliceCalls("limited", ""))
		assert.Len(t, r.reports(), 3)
	})
}

func TestOnlyLimitsFailOpen(t *testing.T) {
	store := newRemoteStore()
	r := newRig(t, storeUsers, store.options(mcpmw.WithLimitsFailOpen(), mcpmw.WithApprover(approveAll))...)
	state := r.admits(aliceCalls("limited", "")).Continue(t.Context(), "")
	store.goDown()

	r.runs(aliceCalls("limited", ""))
	assert.True(t, r.lastRecord().FailedOpen)
	for _, tool := range []string{"many", "first", "test", "deploy", "held"} {
		r.refuses(policy.Unavailable, aliceCalls(tool, ""))
	}
	r.refuses(policy.Unavailable, aliceCalls("limited", ""), mcpmw.Resume(state, nil))
}

func TestACallerCannotMakeLimitsFailOpen(t *testing.T) {
	r := newRig(t, storeUsers, newRemoteStore(ratelimit.WithMaxCountersPerOwner(1)).options(mcpmw.WithLimitsFailOpen())...)
	call := aliceCalls("limited", "")
	r.runs(call)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.Admit(cancelled, call)
	require.ErrorIs(t, err, mcpmw.ErrPolicyViolation)

	call.Caller.Session = "another"
	r.refuses(policy.RateLimited, call)
	call.Caller.Session = strings.Repeat("s", ratelimit.MaxKeyBytes)
	_, err = r.Admit(t.Context(), call)
	require.ErrorIs(t, err, mcpmw.ErrPolicyViolation)
}

func TestDoneSettlesOnceEvenWhenCancelled(t *testing.T) {
	r := newRig(t, `"tools": {"t": {"limits": [{"counter": "c", "window": "hour", "max": 2, "refund": "on_error"}]}}`, newRemoteStore().options()...)
	call := aliceCalls("t", "")
	r.runs(call)

	ticket := r.admits(call)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	ticket.Done(cancelled, mcpmw.Failed)
	ticket.Done(cancelled, mcpmw.Failed)
	assert.Empty(t, ticket.Continue(t.Context(), ""))
	assert.Len(t, r.audit.Records(), 2)

	r.runs(call)
	r.refuses(policy.RateLimited, call)
}

func TestAFailureToSettleIsReported(t *testing.T) {
	store := newRemoteStore()
	success := newRig(t, storeUsers, store.options()...)
	failure := newRig(t, echoOnce, store.options()...)
	succeeding, failing := success.admits(aliceCalls("test", "")), failure.admits(aliceCalls("echo", ""))
	store.goDown()
	succeeding.Done(t.Context(), mcpmw.Succeeded)
	failing.Done(t.Context(), mcpmw.Failed)

	for _, r := range []*rig{success, failure} {
		require.Len(t, r.reports(), 1)
		assert.ErrorIs(t, r.reports()[0], errStoreDown)
	}
}

// A fickleStore says, so many times, that history is not what the guard took it for.
type fickleStore struct {
	*remoteStore
	changes int
}

func (s *fickleStore) Reserve(ctx context.Context, request ratelimit.Request) (bool, error) {
	if s.changes == 0 {
		return s.remoteStore.Reserve(ctx, request)
	}
	s.changes--
	history := &request.Charges[0]
	history.Used = ratelimit.Unit - history.Min
	return false, nil
}

func TestACallIsJudgedAtMost32Times(t *testing.T) {
	store := &fickleStore{remoteStore: newRemoteStore()}
	r := newRig(t, storeUsers, mcpmw.WithStore(store), mcpmw.WithServerName("test"))
	r.runs(aliceCalls("test", ""))
	store.changes = 31
	r.runs(aliceCalls("deploy", ""))
	store.changes = 32
	r.refuses(policy.Unavailable, aliceCalls("deploy", ""))
}
