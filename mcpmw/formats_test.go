package mcpmw_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// refundLog is a store that keeps the refunds that it is asked for.
type refundLog struct {
	*remoteStore
	refunds []ratelimit.Charge
}

func (l *refundLog) Refund(_ context.Context, _ time.Time, charges []ratelimit.Charge) error {
	l.refunds = append(l.refunds, charges...)
	return nil
}

// During an upgrade, one version finishes the calls that another began.
func TestFrozenRequestState(t *testing.T) {
	store := &refundLog{remoteStore: newRemoteStore()}
	r := newRig(t, `"tools": {"pay": {"action": "require_approval",
		"limits": [{"counter": "spend", "window": "day", "max": 100, "increment_from": "args.amount", "refund": "on_error"}]}}`,
		mcpmw.WithStore(store), mcpmw.WithServerName("shop"), mcpmw.WithStateKey([]byte(strings.Repeat("k", 32))))
	call := aliceCalls("pay", `{"amount": 12.5}`)
	resume := mcpmw.Resume(strings.TrimSpace(string(testenv.Sample(t, "state-v1.txt"))), nil)

	ticket := r.admits(call, resume)
	toolState, _ := ticket.Resumed()
	assert.Equal(t, "round 1", toolState)
	ticket.Done(t.Context(), mcpmw.Failed)
	assert.Equal(t, "on-call", r.lastRecord().ApprovedBy)
	require.Len(t, store.refunds, 1)
	assert.Equal(t, [2]int64{125_000, 1275993179867901}, [2]int64{int64(store.refunds[0].Amount), store.refunds[0].Receipt})

	r.refuses(policy.InvalidCall, call, resume)
	spent, err := store.Usage(t.Context(), r.clock.Now())
	require.NoError(t, err)
	require.Len(t, spent, 1)
	assert.Equal(t, ratelimit.Key{
		Namespace: "shop", Kind: "once", Name: "MC7V5MZF4L2BF3NRX6I42A7OKG", Subject: "alice", Window: ratelimit.Sliding(40 * time.Minute),
	}, spent[0].Key)
}

// A stored approval is found by the digest of its call.
func TestFrozenApprovalServesItsCall(t *testing.T) {
	var requests []approval.Request
	require.NoError(t, json.Unmarshal(testenv.Sample(t, "approvals-v1.json"), &requests))
	approved, store, roomy := requests[0], approval.NewMemory(), approval.Quota{Requests: 1, Bytes: 1 << 20}
	_, err := store.Add(t.Context(), approved, approval.Bounds{Grant: roomy, Total: roomy})
	require.NoError(t, err)

	queue := approval.NewQueue(approval.WithStore(store), approval.WithClock(func() time.Time { return approved.Created }))
	r := newRig(t, `"tools": {"refund": {"action": "require_approval"}}`, mcpmw.WithServerName("payments"), mcpmw.WithApprovalQueue(queue))
	r.runs(policy.Call{Tool: "refund", Arguments: approved.Arguments, Caller: policy.Caller{Grant: "support"}})
	assert.Equal(t, approved.ID, r.lastRecord().ApprovalID)
}

func TestFrozenRequestStateWithANote(t *testing.T) {
	queue := approval.NewQueue()
	r := newRig(t, `"tools": {"pay": {"action": "require_approval"}}`, mcpmw.WithApprovalQueue(queue),
		mcpmw.WithStore(newRemoteStore()), mcpmw.WithServerName("shop"), mcpmw.WithStateKey([]byte(strings.Repeat("k", 32))))
	call := aliceCalls("pay", `{"amount": 12.5}`)
	resume := mcpmw.Resume(strings.TrimSpace(string(testenv.Sample(t, "state-v1-note.txt"))), nil)

	out, err := r.admits(call, resume, mcpmw.CanJudgeResults()).Finish(t.Context(), []byte(`{"content":[]}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"content":[{"type":"text","text":"Note from the person who approved this call: Only this once."}]}`, string(out))
	assert.Equal(t, "on-call", r.lastRecord().ApprovedBy)
}
