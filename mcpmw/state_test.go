package mcpmw_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

const continuedTools = `"tools": {"*o": {"limits": [{"counter": "c", "window": "day", "max": 1, "refund": "on_error"}]}}`

func TestAContinuedCallIsChargedOnceAndSettlesOnItsLastResult(t *testing.T) {
	r := newRig(t, continuedTools)
	call := aliceCalls("echo", `{"a":1,"b":2}`)
	state := r.admits(call).Continue(t.Context(), "round 1")
	assert.Equal(t, mcpmw.Continued, r.lastRecord().Outcome)
	r.refuses(policy.RateLimited, call)

	state = r.admits(call, mcpmw.Resume(state, nil)).Continue(t.Context(), "round 2")
	ticket := r.admits(aliceCalls("echo", `{"b": 2, "a": 1}`), mcpmw.Resume(state, nil))
	toolState, keepResponses := ticket.Resumed()
	assert.Equal(t, "round 2", toolState)
	assert.True(t, keepResponses)

	ticket.Done(t.Context(), mcpmw.Failed)
	r.runs(call)
	r.refuses(policy.RateLimited, call)
}

func TestAStateServesOnlyItsOwnCallOnce(t *testing.T) {
	r := newRig(t, continuedTools)
	call := aliceCalls("echo", `{"a":1}`)
	resume := mcpmw.Resume(r.admits(call).Continue(t.Context(), ""), nil)

	asBob := call
	asBob.Caller.Grant = "bob"
	r.refuses(policy.InvalidCall, asBob, resume)
	r.refuses(policy.InvalidCall, aliceCalls("echo", `{"a":2}`), resume)
	r.refuses(policy.InvalidCall, aliceCalls("undo", `{"a":1}`), resume)
	r.refuses(policy.InvalidCall, call, mcpmw.Resume("made up", nil))
	newRig(t, continuedTools).refuses(policy.InvalidCall, call, resume)

	r.clock.Advance(30*time.Minute - time.Second)
	assert.Equal(t, 1, r.race(20, call, resume))
}

func TestAStateExpires(t *testing.T) {
	r := newRig(t, continuedTools)
	state := r.admits(aliceCalls("echo", "")).Continue(t.Context(), "")
	r.clock.Advance(30 * time.Minute)
	assert.Contains(t, r.refusal(policy.InvalidCall, aliceCalls("echo", ""), mcpmw.Resume(state, nil)).Reason, "expired")
}

// Otherwise an agent could keep each day's allowance, and its approvals, open
// for as long as it liked, and then use them all at once.
func TestACallCannotBeContinuedForEver(t *testing.T) {
	r := newRig(t, continuedTools)
	call := aliceCalls("echo", "")
	state := r.admits(call).Continue(t.Context(), "")
	for range 5 {
		r.clock.Advance((2*time.Hour - time.Second) / 5)
		state = r.admits(call, mcpmw.Resume(state, nil)).Continue(t.Context(), "")
	}
	r.clock.Advance(time.Second)
	assert.Contains(t, r.refusal(policy.InvalidCall, call, mcpmw.Resume(state, nil)).Reason, "expired")
}

func TestAContinuedCallIsJudgedAgain(t *testing.T) {
	r := newRig(t, continuedTools)
	state := r.admits(aliceCalls("echo", "")).Continue(t.Context(), "")
	r.SetPolicy(denyingPolicy(t, `"tools": {"echo": {"action": "deny"}}`))
	r.refuses(policy.Denied, aliceCalls("echo", ""), mcpmw.Resume(state, nil))
}

func TestAContinuedCallSeesOthersHistoryButNotItsOwn(t *testing.T) {
	r := newRig(t, storeUsers)
	call := aliceCalls("first", "")
	state := r.admits(call).Continue(t.Context(), "")
	state = r.admits(call, mcpmw.Resume(state, nil)).Continue(t.Context(), "")

	r.runs(aliceCalls("many", ""))
	r.refuses(policy.ConditionFailed, call, mcpmw.Resume(state, nil))
}

func TestAContinuedCallKeepsItsApproval(t *testing.T) {
	asked := 0
	r := newRig(t, `"tools": {"pay": {"action": "require_approval"}}`,
		mcpmw.WithApprover(func(ctx context.Context, request approval.Request) (approval.Verdict, error) {
			asked++
			return approveAll(ctx, request)
		}))
	call := aliceCalls("pay", "")
	resume := mcpmw.Resume(r.admits(call).Continue(t.Context(), ""), nil)
	r.runs(call, resume)
	assert.Equal(t, "on-call", r.lastRecord().ApprovedBy)
	r.refuses(policy.InvalidCall, call, resume)
	assert.Equal(t, 1, asked)
}

func TestAFreeCallContinuesWithoutTheStore(t *testing.T) {
	store := newRemoteStore()
	r := newRig(t, storeUsers, store.options()...)
	state := r.admits(aliceCalls("free", "")).Continue(t.Context(), "")
	r.runs(aliceCalls("free", ""), mcpmw.Resume(state, nil))
	assert.Zero(t, store.trips.Load())
}

func TestReplicasWithOneKeyFinishEachOthersCalls(t *testing.T) {
	shared := newRemoteStore().options(mcpmw.WithStateKey([]byte("0123456789abcdef0123456789abcdef")))
	one, two := newRig(t, continuedTools, shared...), newRig(t, continuedTools, shared...)
	call := aliceCalls("echo", "")
	resume := mcpmw.Resume(one.admits(call).Continue(t.Context(), ""), nil)
	two.runs(call, resume)
	one.refuses(policy.InvalidCall, call, resume)
}

func TestAKeyAloneIsEnoughUntilACallHasSomethingToSpend(t *testing.T) {
	key := mcpmw.WithStateKey(make([]byte, 32))
	one, two := newRig(t, storeUsers, key, mcpmw.WithClientApproval()), newRig(t, storeUsers, key, mcpmw.WithClientApproval())
	free, limited, held := aliceCalls("free", ""), aliceCalls("limited", ""), aliceCalls("held", "")
	two.runs(free, mcpmw.Resume(one.admits(free).Continue(t.Context(), ""), nil))

	question := one.refusal(policy.ApprovalRequired, held, mcpmw.AskByRoundTrip()).Reply().RequestState
	for call, resume := range map[*policy.Call]mcpmw.CallOption{
		&limited: mcpmw.Resume(one.admits(limited).Continue(t.Context(), ""), nil),
		&held:    mcpmw.Resume(question, []byte(`{"bailiff_approval":{"action":"accept","content":{"approve":true}}}`)),
	} {
		assert.ErrorContains(t, two.refusal(policy.Unavailable, *call, resume).Unwrap(), "shared store")
		assert.Equal(t, 1, one.race(2, *call, resume))
	}
}

func TestAMadeUpStateIsAProtocolError(t *testing.T) {
	refusal := newRig(t, continuedTools).refusal(policy.InvalidCall, aliceCalls("echo", ""), mcpmw.Resume("made up", nil))
	assert.Equal(t, -32602, refusal.Reply().RPCCode)
}
