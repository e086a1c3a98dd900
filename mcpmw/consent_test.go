package mcpmw_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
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

const (
	heldPayments = `"tools": {"pay": {
		"approval_if": [{"conditions": [{"path": "args.n", "op": "gt", "value": 2}]}],
		"limits": [{"counter": "spend", "window": "minute", "max": 100, "increment_from": "args.n"}]}}`
	clientSaysYes = `{"action":"accept","content":{"approve":true}}`
)

func TestAnApproverThatDoesNotSayYesRefuses(t *testing.T) {
	for want, approve := range map[policy.Code]approval.Func{
		policy.ApprovalDenied: func(context.Context, approval.Request) (approval.Verdict, error) {
			return approval.Verdict{}, nil
		},
		policy.Unavailable: func(context.Context, approval.Request) (approval.Verdict, error) {
			return approval.Verdict{Approved: true}, errors.New("broken")
		},
		policy.ApprovalRequired: func(ctx context.Context, _ approval.Request) (approval.Verdict, error) {
			<-ctx.Done()
			return approval.Verdict{Approved: true}, nil
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			newRig(t, heldPayments, mcpmw.WithApprover(approve)).refuses(want, aliceCalls("pay", `{"n":5}`))
		})
	}
}

func TestAnApprovalOverridesNothing(t *testing.T) {
	var whileWaiting func()
	r := newRig(t, heldPayments, mcpmw.WithApprover(func(ctx context.Context, request approval.Request) (approval.Verdict, error) {
		whileWaiting()
		return approveAll(ctx, request)
	}))

	whileWaiting = func() { t.Error("asked about a call that cannot run") }
	r.refuses(policy.RateLimited, aliceCalls("pay", `{"n":101}`))

	whileWaiting = func() { r.runs(aliceCalls("pay", `{"n":1}`)) }
	r.refuses(policy.RateLimited, aliceCalls("pay", `{"n":100}`))

	whileWaiting = func() { r.SetPolicy(denyingPolicy(t, `"hide": ["pay"]`)) }
	r.refuses(policy.Hidden, aliceCalls("pay", `{"n":5}`))
}

func TestNoFreeSlotMeansNoWaiting(t *testing.T) {
	r := newRig(t, heldPayments, mcpmw.WithApprover(approveAll))
	slots := make(chan struct{}, 1)
	r.runs(aliceCalls("pay", `{"n":5}`), mcpmw.WaitSlots(slots))
	require.Empty(t, slots)
	slots <- struct{}{}
	r.refuses(policy.ApprovalRequired, aliceCalls("pay", `{"n":5}`), mcpmw.WaitSlots(slots))
}

func TestOnlyAClearYesFromTheClientApproves(t *testing.T) {
	r := newRig(t, heldPayments, mcpmw.WithClientApproval())
	call := aliceCalls("pay", "{\"n\":5,\"to\":\"a\u202eb\"}")
	var question struct{ Message string }
	answering := func(result string) mcpmw.CallOption {
		return mcpmw.AskByElicitation(func(_ context.Context, params json.RawMessage) (json.RawMessage, error) {
			return []byte(result), json.Unmarshal(params, &question)
		})
	}

	for _, result := range []string{
		``, `{"action":"accept"}`, `{"action":"accept","content":{"approve":"true"}}`, `{"action":"accept","content":{"approve":false}}`,
		`{"action":"cancel","content":{"approve":true}}`, `{"action":"accept","content":{"approve":false,"approve":true}}`,
	} {
		r.refuses(policy.ApprovalDenied, call, answering(result))
	}
	r.runs(call, answering(clientSaysYes))
	assert.Equal(t, "client", r.lastRecord().ApprovedBy)
	assert.Contains(t, question.Message, `"to": "a\u202eb"`)

	newRig(t, heldPayments).refuses(policy.ApprovalRequired, call, answering(clientSaysYes))
}

func TestTheAgentCannotDisguiseTheQuestion(t *testing.T) {
	r := newRig(t, `"tools": {"pay*": {"action": "require_approval", "reason": "Money."}}`, mcpmw.WithClientApproval())
	call := aliceCalls("pay\u3164", `{"n":5,`+strings.Repeat("\n", 500)+`"\u0074o":"\u0065ve"}`)
	var requests map[string]struct{ Params struct{ Message string } }
	require.NoError(t, json.Unmarshal(r.refusal(policy.ApprovalRequired, call, mcpmw.AskByRoundTrip()).Reply().InputRequests, &requests))
	assert.Equal(t, `Approve this call?

Tool: "pay\u3164"
Reason: Money.
Arguments: {
  "n": 5,
  "to": "eve"
}`, requests["bailiff_approval"].Params.Message)
}

func TestAQueuedApprovalMayOutliveTheLongestWindow(t *testing.T) {
	queue := approval.NewQueue(approval.WithLifetimes(approval.Lifetimes{Approved: 2 * ratelimit.MaxWindow}))
	r := newRig(t, heldPayments, mcpmw.WithApprovalQueue(queue))
	call := aliceCalls("pay", `{"n":5}`)
	_, err := queue.Decide(t.Context(), r.refusal(policy.ApprovalRequired, call).ApprovalID, approval.Verdict{Approved: true, By: "on-call"})
	require.NoError(t, err)
	assert.Equal(t, 1, r.race(10, call))
}

func TestApprovalByRoundTrip(t *testing.T) {
	r := newRig(t, heldPayments, mcpmw.WithClientApproval())
	call := aliceCalls("pay", `{"n":5}`)
	ask := func() mcpmw.CallOption {
		reply := r.refusal(policy.ApprovalRequired, call, mcpmw.AskByRoundTrip()).Reply()
		assert.Contains(t, string(reply.InputRequests), `"elicitation/create"`)
		return mcpmw.Resume(reply.RequestState, []byte(`{"bailiff_approval":`+clientSaysYes+`}`))
	}

	yes := ask()
	r.refuses(policy.InvalidCall, aliceCalls("pay", `{"n":50}`), yes)
	assert.Equal(t, 1, r.race(10, call, yes))

	toolState, keepResponses := r.admits(call, ask()).Resumed()
	assert.Empty(t, toolState)
	assert.False(t, keepResponses)

	late := ask()
	r.clock.Advance(2 * time.Minute)
	r.refuses(policy.ApprovalRequired, call, late)
}

func TestAQueuedApprovalIsUsedOnceAndOutlastsALimit(t *testing.T) {
	var r *rig
	queue := approval.NewQueue(approval.WithClock(func() time.Time { return r.clock.Now() }))
	r = newRig(t, heldPayments, mcpmw.WithClientApproval(), mcpmw.WithApprovalQueue(queue))
	call := aliceCalls("pay", `{"n":5}`)
	approve := func(call policy.Call) string {
		id := r.refusal(policy.ApprovalRequired, call).ApprovalID
		assert.Equal(t, id, r.refusal(policy.ApprovalRequired, call).ApprovalID)
		_, err := queue.Decide(t.Context(), id, approval.Verdict{Approved: true, By: "on-call"})
		require.NoError(t, err)
		return id
	}

	id := approve(call)
	approve(aliceCalls("pay", `{"n":100}`))
	r.runs(aliceCalls("pay", `{"n":100}`))
	assert.Equal(t, "on-call", r.lastRecord().ApprovedBy)
	r.refuses(policy.RateLimited, call)

	r.clock.Advance(time.Minute)
	assert.Equal(t, 1, r.race(10, call))
	next := r.refusal(policy.ApprovalRequired, call).ApprovalID
	assert.NotEqual(t, id, next)

	_, err := queue.Decide(t.Context(), next, approval.Verdict{By: "on-call", Note: "Wrong account."})
	require.NoError(t, err)
	assert.Contains(t, r.refusal(policy.ApprovalDenied, call).Reason, "Wrong account.")
	assert.Equal(t, "on-call", r.lastRecord().DeniedBy)
}

func TestAnApproverThatNamesNobodyIsAuditedAsTheCallback(t *testing.T) {
	r := newRig(t, storeUsers, mcpmw.WithApprover(func(context.Context, approval.Request) (approval.Verdict, error) {
		return approval.Verdict{Approved: true}, nil
	}))
	r.runs(aliceCalls("held", ""))
	assert.Equal(t, "callback", r.lastRecord().ApprovedBy)
}

func TestAQueueWithoutAClockFollowsTheGuards(t *testing.T) {
	queue := approval.NewQueue()
	r, call := newRig(t, storeUsers, mcpmw.WithApprovalQueue(queue)), aliceCalls("held", "")
	id := r.refusal(policy.ApprovalRequired, call).ApprovalID
	_, err := queue.Decide(t.Context(), id, approval.Verdict{Approved: true, By: "on-call"})
	require.NoError(t, err)
	r.clock.Advance(24 * time.Hour)
	assert.NotEqual(t, id, r.refusal(policy.ApprovalRequired, call).ApprovalID)
}

func TestACallThatDidNotRunGetsBackItsChargesAndItsApproval(t *testing.T) {
	queue := approval.NewQueue()
	r := newRig(t, `"history": {"paid": {"window": "day"}}, "tools": {"pay": {
		"action": "require_approval", "rate_limit": {"max": 1, "window": 60}, "records": ["paid"],
		"deny_if": [{"conditions": [{"path": "history.paid", "op": "gt", "value": 0}]}]}}`, mcpmw.WithApprovalQueue(queue))
	call := aliceCalls("pay", "")
	id := r.refusal(policy.ApprovalRequired, call).ApprovalID
	_, err := queue.Decide(t.Context(), id, approval.Verdict{Approved: true, By: "on-call"})
	require.NoError(t, err)

	r.admits(call).Done(t.Context(), mcpmw.NotRun)
	assert.Equal(t, mcpmw.NotRun, r.lastRecord().Outcome)
	r.runs(call)
	r.refuses(policy.ConditionFailed, call)
	_, err = queue.Get(t.Context(), id)
	assert.ErrorIs(t, err, approval.ErrNotFound)
}

func TestAnApproverSeesTheCallerAndCanLeaveARequestToTheQueue(t *testing.T) {
	approver := mcpmw.WithApprover(func(_ context.Context, r approval.Request) (approval.Verdict, error) {
		if slices.Contains(r.Scopes, "pay") && r.Claims["role"] == "manager" {
			return approval.Verdict{Approved: true}, nil
		}
		return approval.Verdict{Approved: true}, approval.ErrUseQueue
	})
	queue := approval.NewQueue()
	r, call := newRig(t, storeUsers, approver, mcpmw.WithApprovalQueue(queue)), aliceCalls("held", "")
	r.runs(policy.Call{Tool: "held", Caller: policy.Caller{Scopes: []string{"pay"}, Claims: map[string]any{"role": "manager"}}})

	call.Caller.Claims = map[string]any{"role": "clerk"}
	queued, err := queue.Decide(t.Context(), r.refusal(policy.ApprovalRequired, call).ApprovalID, approval.Verdict{Approved: true, By: "on-call"})
	require.NoError(t, err)
	assert.Nil(t, queued.Claims)
	r.runs(call)
	assert.Equal(t, "on-call", r.lastRecord().ApprovedBy)

	newRig(t, storeUsers, approver).refuses(policy.Unavailable, call)
}
