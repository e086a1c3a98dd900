package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// Payments above 4 need approval. "tip" needs none, and draws on the same cap.
const approvalPolicy = `{
  "version": "1", "default": "deny",
  "tools": {
    "echo": {},
    "tip": {"limits": [{"counter": "spent", "window": "minute", "max": 1000, "increment_from": "args.amount"}]},
    "pay": {
      "approval_if": [{"conditions": [{"path": "args.amount", "op": "gt", "value": 4}], "on_deny": "That is a lot."}],
      "limits": [{"counter": "spent", "window": "minute", "max": 1000, "increment_from": "args.amount"}]
    }
  }
}`

const (
	approvalPolicyDenyingPay = `{"version": "1", "default": "deny", "tools": {"pay": {"action": "deny"}}}`

	amount5, amount500, amount1000 = `{"amount":5}`, `{"amount":500}`, `{"amount":1000}`
)

func approvalClock() *mcptest.Clock {
	return mcptest.NewClock(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC))
}

// A bank is a server under approvalPolicy.
type bank struct {
	*Server
	t     *testing.T
	audit *mcptest.Recorder
}

func startBank(t *testing.T, stack Stack, options ...mcpmw.Option) bank {
	t.Helper()
	audit := new(mcptest.Recorder)
	options = append([]mcpmw.Option{mcpmw.WithAudit(audit), mcpmw.WithServerName("bank")}, options...)
	return bank{Start(t, stack, Config{Policy: approvalPolicy, Options: options, Tools: Tools("echo", "tip", "pay")}), t, audit}
}

// payments returns the arguments of each run of "pay".
func (b bank) payments() (paid []string) {
	for _, call := range b.Calls("pay") {
		paid = append(paid, string(call.Arguments))
	}
	return paid
}

// approvedRun returns the audit record of the one payment that ran.
func (b bank) approvedRun() mcpmw.Record {
	b.t.Helper()
	var runs []mcpmw.Record
	for _, record := range b.audit.Records() {
		if record.Tool == "pay" && record.Allowed {
			runs = append(runs, record)
		}
	}
	require.Len(b.t, runs, 1)
	return runs[0]
}

func requireRefusal(t *testing.T, reply Reply, code policy.Code) Reply {
	t.Helper()
	require.Equal(t, code, reply.Code, "%s (%v)", reply.Text, reply.Err)
	require.True(t, reply.Result.IsError)
	return reply
}

// requireForeignState checks the answer to a state that was not issued for its call.
func requireForeignState(t *testing.T, reply Reply) {
	t.Helper()
	require.Equal(t, policy.InvalidCall, reply.Code, "%s (%v)", reply.Text, reply.Err)
	require.Equal(t, -32602, reply.RPCCode)
}

func requireRan(t *testing.T, reply Reply) {
	t.Helper()
	require.True(t, reply.OK(), "%s (%v)", reply.Text, reply.Err)
}

// requireOneWinner makes the calls at once. One must run, and the rest need an approval.
func requireOneWinner(t *testing.T, calls ...func() Reply) {
	t.Helper()
	replies := make([]Reply, len(calls))
	var racing sync.WaitGroup
	for i, call := range calls {
		racing.Go(func() { replies[i] = call() })
	}
	racing.Wait()
	ran := 0
	for _, reply := range replies {
		if reply.OK() {
			ran++
		} else {
			requireRefusal(t, reply, policy.ApprovalRequired)
		}
	}
	require.Equal(t, 1, ran)
}

// decideOverHTTP answers a request through the queue's API, as ada.
func decideOverHTTP(t *testing.T, queue *approval.Queue, id, answer, body string) {
	t.Helper()
	handler, err := queue.Handler(func(*http.Request) (string, error) { return "ada", nil })
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()
	response, err := server.Client().Post(server.URL+"/api/requests/"+id+"/"+answer, "application/json", strings.NewReader(body))
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)
}

// A hesitation is someone who answers only when the test lets them.
type hesitation struct{ asked, answer chan struct{} }

func newHesitation() hesitation {
	return hesitation{make(chan struct{}, 64), make(chan struct{})}
}

func (h hesitation) wait(ctx context.Context) error {
	h.asked <- struct{}{}
	select {
	case <-h.answer:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// during makes a call, runs meanwhile once its question has been put, and then lets it be answered.
func (h hesitation) during(t *testing.T, call func() Reply, meanwhile func()) Reply {
	t.Helper()
	replied := make(chan Reply, 1)
	go func() { replied <- call() }()
	select {
	case <-h.asked:
	case reply := <-replied:
		require.Failf(t, "nobody was asked", "%s (%v)", reply.Text, reply.Err)
	}
	meanwhile()
	h.answer <- struct{}{}
	return <-replied
}

func TestApprovalByCallback(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		asked, reported := make(chan approval.Request, 8), make(chan error, 8)
		report := mcpmw.WithErrorHandler(func(err error) { reported <- err })
		b := startBank(t, stack, report, mcpmw.WithApprover(func(_ context.Context, r approval.Request) (approval.Verdict, error) {
			asked <- r
			if string(r.Arguments) == `{"amount":6}` {
				return approval.Verdict{Approved: true}, errors.New("the pager is down")
			}
			return approval.Verdict{Approved: string(r.Arguments) == amount5, By: "ada", Note: "Ask finance."}, nil
		}))
		alice := b.Connect(As("alice"))

		requireRan(t, alice.Call("pay", amount5))
		r := <-asked
		assert.Equal(t, []string{"bank", "alice", "pay", amount5, "/tools/pay/approval_if/0"}, []string{r.Server, r.Grant, r.Tool, string(r.Arguments), r.Rule})
		assert.Contains(t, r.Reason, "That is a lot.")
		assert.Equal(t, "ada", b.approvedRun().ApprovedBy)
		assert.Equal(t, r.ID, b.approvedRun().ApprovalID)

		assert.Contains(t, requireRefusal(t, alice.Call("pay", amount500), policy.ApprovalDenied).Text, "Ask finance.")
		assert.NotContains(t, requireRefusal(t, alice.Call("pay", `{"amount":6}`), policy.Unavailable).Text, "pager")
		require.Len(t, reported, 1)
		assert.ErrorContains(t, <-reported, "pager")
		requireRefusal(t, alice.Call("pay", amount1000), policy.RateLimited)
		requireRan(t, alice.Call("pay", `{"amount":4}`))
		assert.Len(t, asked, 2, "nobody is asked about a call that cannot run, or that may")
		assert.Equal(t, []string{amount5, `{"amount":4}`}, b.payments())
	})
}

func TestApprovalByCallbackThatNeverAnswers(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		b := startBank(t, stack, mcpmw.WithApprovalTimeout(20*time.Millisecond),
			mcpmw.WithApprover(func(ctx context.Context, _ approval.Request) (approval.Verdict, error) {
				<-ctx.Done()
				return approval.Verdict{Approved: true, By: "too late"}, nil
			}))
		requireRefusal(t, b.Connect(As("alice")).Call("pay", amount5), policy.ApprovalRequired)
		assert.Empty(t, b.payments())
	})
}

// While an answer is awaited other calls flow and no quota is held, and a yes overrides nothing.
func TestApprovalIsFollowedByAFreshJudgement(t *testing.T) {
	for _, way := range []string{"callback", "client"} {
		t.Run(way, func(t *testing.T) {
			Each(t, func(t *testing.T, stack Stack) {
				h, clock, client, option := newHesitation(), approvalClock(), As("alice"), mcpmw.WithClientApproval()
				if way == "client" {
					client.Elicit = h.elicit
				} else {
					option = mcpmw.WithApprover(func(ctx context.Context, _ approval.Request) (approval.Verdict, error) {
						return approval.Verdict{Approved: true, By: "ada"}, h.wait(ctx)
					})
				}
				b := startBank(t, stack, option, mcpmw.WithClock(clock.Now))
				alice := b.Connect(client)
				pay := func() Reply { return alice.Call("pay", amount5) }

				requireRefusal(t, h.during(t, pay, func() { requireRan(t, alice.Call("tip", amount1000)) }), policy.RateLimited)
				clock.Advance(2 * time.Minute)
				requireRefusal(t, h.during(t, pay, func() { b.Guard.SetPolicy(Parse(t, approvalPolicyDenyingPay)) }), policy.Denied)
				assert.Empty(t, b.payments())
			})
		})
	}
}

func startBankWithQueue(t *testing.T, stack Stack, options ...mcpmw.Option) (bank, *approval.Queue, *mcptest.Clock) {
	clock := approvalClock()
	queue := approval.NewQueue(approval.WithClock(clock.Now), approval.WithBounds(approval.Bounds{Grant: approval.Quota{Requests: 2}}))
	return startBank(t, stack, append(options, mcpmw.WithApprovalQueue(queue), mcpmw.WithClock(clock.Now))...), queue, clock
}

// raiseApproval makes a payment that must be queued, and returns its request's id.
func raiseApproval(t *testing.T, client *Client, arguments string) string {
	t.Helper()
	reply := requireRefusal(t, client.Call("pay", arguments), policy.ApprovalRequired)
	require.NotEmpty(t, reply.ApprovalID)
	require.Contains(t, reply.Text, reply.ApprovalID)
	return reply.ApprovalID
}

// A startingGate holds back the calls that find an approval until three have, so that they do race for it.
type startingGate struct {
	approval.Store
	found atomic.Int32
	open  chan struct{}
}

func (g *startingGate) Add(ctx context.Context, r approval.Request, bounds approval.Bounds) (approval.Request, error) {
	r, err := g.Store.Add(ctx, r, bounds)
	if r.Status != approval.Approved {
		return r, err
	}
	if g.found.Add(1) == 3 {
		close(g.open)
	}
	select {
	case <-g.open:
		return r, err
	case <-ctx.Done():
		return approval.Request{}, ctx.Err()
	}
}

func TestApprovalFromTheQueueIsUsedOnce(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		gate := &startingGate{Store: approval.NewMemory(), open: make(chan struct{})}
		queue := approval.NewQueue(approval.WithStore(gate), approval.WithStoreTimeout(Patience))
		counters := struct{ ratelimit.Store }{ratelimit.NewMemory()} // The guard takes the gate for a shared queue.
		b := startBank(t, stack, mcpmw.WithApprovalQueue(queue), mcpmw.WithStore(counters), mcpmw.WithStoreTimeout(Patience))
		alice := b.Connect(As("alice"))
		id := raiseApproval(t, alice, amount5)
		assert.Equal(t, id, raiseApproval(t, alice, amount5), "a retry joins the request")
		waiting, err := queue.List(t.Context())
		require.NoError(t, err)
		require.Len(t, waiting, 1)
		assert.Equal(t, json.RawMessage(amount5), waiting[0].Arguments)
		decideOverHTTP(t, queue, id, "approve", "")

		assert.NotEqual(t, id, raiseApproval(t, alice, amount500))
		assert.NotEqual(t, id, raiseApproval(t, b.Connect(As("bob")), amount5))
		assert.Empty(t, b.payments())

		alice = b.Connect(As("alice"))
		pay := func() Reply { return alice.Call("pay", amount5) }
		requireOneWinner(t, pay, pay, pay)
		assert.NotEqual(t, id, raiseApproval(t, alice, amount5))
		assert.Equal(t, []string{amount5}, b.payments())
		assert.Equal(t, "ada", b.approvedRun().ApprovedBy)
		assert.Equal(t, id, b.approvedRun().ApprovalID)
	})
}

func TestApprovalFromTheQueueOverridesNothing(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		b, queue, clock := startBankWithQueue(t, stack)
		alice := b.Connect(As("alice"))
		decideOverHTTP(t, queue, raiseApproval(t, alice, amount5), "approve", "")

		requireRan(t, alice.Call("tip", amount1000))
		requireRefusal(t, alice.Call("pay", amount5), policy.RateLimited)
		clock.Advance(2 * time.Minute)
		b.Guard.SetPolicy(Parse(t, approvalPolicyDenyingPay))
		requireRefusal(t, alice.Call("pay", amount5), policy.Denied)
		assert.Empty(t, b.payments())

		b.Guard.SetPolicy(Parse(t, approvalPolicy))
		requireRan(t, alice.Call("pay", amount5))
		requireRefusal(t, alice.Call("tip", `{"amount":996}`), policy.RateLimited)
		requireRan(t, alice.Call("tip", `{"amount":995}`))
	})
}

func TestApprovalQueueDeniesExpiresAndFills(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		b, queue, clock := startBankWithQueue(t, stack)
		alice := b.Connect(As("alice"))
		approved, denied := raiseApproval(t, alice, amount5), raiseApproval(t, alice, amount500)
		decideOverHTTP(t, queue, approved, "approve", "")
		decideOverHTTP(t, queue, denied, "deny", `{"note":"Ask finance."}`)
		for range 2 {
			assert.Contains(t, requireRefusal(t, alice.Call("pay", amount500), policy.ApprovalDenied).Text, "Ask finance.")
		}
		pending := []string{raiseApproval(t, alice, `{"amount":6}`), raiseApproval(t, alice, `{"amount":7}`)}
		full := requireRefusal(t, alice.Call("pay", amount1000), policy.ApprovalRequired)
		assert.Empty(t, full.ApprovalID)
		assert.Contains(t, full.Text, "no room")
		for _, id := range pending {
			decideOverHTTP(t, queue, id, "deny", "")
		}

		clock.Advance(15 * time.Minute)
		assert.NotEqual(t, approved, raiseApproval(t, alice, amount5))
		assert.NotEqual(t, denied, raiseApproval(t, alice, amount500))
		assert.Empty(t, b.payments())
	})
}
