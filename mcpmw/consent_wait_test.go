package mcpmw_test

import (
	"context"
	"errors"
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

const onePaymentADay = `"tools": {"pay": {"action": "require_approval", "limits": [{"counter": "n", "window": "day", "max": 1}]}}`

func decideOldest(t *testing.T, queue *approval.Queue, v approval.Verdict) string {
	list, err := queue.List(t.Context())
	assert.NoError(t, err)
	_, err = queue.Decide(t.Context(), list[0].ID, v)
	assert.NoError(t, err)
	return list[0].ID
}

var adaApproves = approval.Verdict{Approved: true, By: "ada"}

func TestAQueuedCallWaitsForItsVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := approval.NewQueue()
		r := newRig(t, onePaymentADay, mcpmw.WithApprovalQueue(queue), mcpmw.WithApprovalWait(10*time.Minute))
		var reports []float64
		progress := mcpmw.ReportProgress(func(_ context.Context, progress float64, _ string) error {
			reports = append(reports, progress)
			return errors.New("the client is not listening")
		})

		start := time.Now()
		refusal := r.refusal(policy.ApprovalRequired, aliceCalls("pay", `{}`), progress)
		assert.Equal(t, 10*time.Minute, time.Since(start))
		assert.InDelta(t, 120, len(reports), 1)
		assert.IsIncreasing(t, reports)

		time.AfterFunc(time.Minute, func() { decideOldest(t, queue, approval.Verdict{By: "ada", Note: "No."}) })
		denial := r.refusal(policy.ApprovalDenied, aliceCalls("pay", `{}`))
		assert.Equal(t, refusal.ApprovalID, denial.ApprovalID)
		require.NoError(t, queue.Remove(t.Context(), denial.ApprovalID))

		start = time.Now()
		time.AfterFunc(3*time.Minute, func() { decideOldest(t, queue, adaApproves) })
		r.runs(aliceCalls("pay", `{}`))
		assert.InDelta(t, 180, time.Since(start).Seconds(), 0.5)
	})
}

func TestWaitingIsBoundedAndEndsWithTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := approval.NewQueue()
		r := newRig(t, onePaymentADay, mcpmw.WithApprovalQueue(queue), mcpmw.WithApprovalWait(time.Hour), mcpmw.WithBudget(mcpmw.Budget{Waiting: 2}))
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			_, err := r.Admit(ctx, aliceCalls("pay", `{}`))
			ended <- err
		}()
		synctest.Wait()

		start := time.Now()
		r.refuses(policy.ApprovalRequired, aliceCalls("pay", `{}`))
		decideOldest(t, queue, adaApproves)
		cancel()
		require.ErrorIs(t, <-ended, mcpmw.ErrPolicyViolation)
		r.runs(aliceCalls("pay", `{}`))
		assert.Zero(t, time.Since(start))
	})
}

// A meddledStore calls meddle between finding a request and returning it.
type meddledStore struct {
	*approval.Memory
	meddle func(approval.Request)
}

func (s *meddledStore) Add(ctx context.Context, r approval.Request, bounds approval.Bounds) (approval.Request, error) {
	r, err := s.Memory.Add(ctx, r, bounds)
	s.meddle(r)
	return r, err
}

func TestAnApprovalWithdrawnAtTheLastMomentDoesNotRun(t *testing.T) {
	store := &meddledStore{approval.NewMemory(), func(approval.Request) {}}
	queue := approval.NewQueue(approval.WithStore(store))
	r := newRig(t, onePaymentADay, mcpmw.WithApprovalQueue(queue), mcpmw.WithServerName("bank"),
		mcpmw.WithStore(struct{ ratelimit.Store }{ratelimit.NewMemory()}))
	call := aliceCalls("pay", `{}`)
	r.refuses(policy.ApprovalRequired, call)
	first := decideOldest(t, queue, adaApproves)
	r.admits(call).Done(t.Context(), mcpmw.NotRun)

	store.meddle = func(found approval.Request) {
		if found.ID == first {
			_, err := queue.Withdraw(t.Context(), first, "grace")
			assert.NoError(t, err)
		}
	}
	assert.NotEqual(t, first, r.refusal(policy.ApprovalRequired, call).ApprovalID)

	second := decideOldest(t, queue, adaApproves)
	running := r.admits(call) // The limit of one has been given back.
	_, err := queue.Withdraw(t.Context(), second, "grace")
	require.ErrorIs(t, err, approval.ErrUsed)
	running.Done(t.Context(), mcpmw.Succeeded)
}

func TestTheNoteComesWithTheLastRound(t *testing.T) {
	queue := approval.NewQueue()
	r, call := newRig(t, onePaymentADay, mcpmw.WithApprovalQueue(queue)), aliceCalls("pay", `{}`)
	r.refuses(policy.ApprovalRequired, call)
	decideOldest(t, queue, approval.Verdict{Approved: true, By: "ada", Note: `Say "thanks".`})
	state := r.admits(call, mcpmw.CanJudgeResults()).Continue(t.Context(), "")

	out, err := r.admits(call, mcpmw.CanJudgeResults(), mcpmw.Resume(state, nil)).Finish(t.Context(), []byte(`{"content":[{"n":1.50}]}`))
	require.NoError(t, err)
	assert.Equal(t, `{"content":[{"n":1.50},{"type":"text","text":"Note from the person who approved this call: Say \"thanks\"."}]}`, string(out))
}

func TestTheNoteComesWithATasksResult(t *testing.T) {
	for _, era := range []struct{ handle, method, result string }{
		{`{"task":{"taskId":"t"}}`, "tasks/result", wireText("paid")},
		{`{"resultType":"task","taskId":"t"}`, "tasks/get", `{"taskId":"t","status":"completed","result":` + wireText("paid") + `}`},
	} {
		queue := approval.NewQueue()
		s := newScriptedServer(t, mcpmw.WithApprovalQueue(queue))
		s.SetPolicy(denyingPolicy(t, onePaymentADay))
		handle := wireEvents(wireResult(1, era.handle))
		require.Contains(t, s.streams(wireCall(1, "pay"), handle), "approval_required")
		decideOldest(t, queue, approval.Verdict{Approved: true, By: "ada", Note: "Go on."})

		assert.Equal(t, handle, s.streams(wireCall(1, "pay"), handle))
		fetched := s.streams(wireRequest(2, era.method, `{"taskId":"t"}`), wireEvents(wireResult(2, era.result)))
		assert.Regexp(t, `"paid".*approved this call: Go on\.`, fetched)
	}
}
