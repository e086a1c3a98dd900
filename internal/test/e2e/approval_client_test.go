package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func approvalAnswer(approve bool) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": approve}}
}

func (h hesitation) elicit(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	return approvalAnswer(true), h.wait(ctx)
}

// answeringByHand describes a client that leaves input_required results to the test.
func answeringByHand(grant string) ClientConfig {
	config := As(grant)
	config.Manual = true
	config.Elicit = func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return nil, errors.New("not to be asked this way")
	}
	return config
}

// askedAbout makes a payment that must be answered with a question, and returns
// a function that repeats a payment with that question's state and a yes.
func askedAbout(t *testing.T, client *Client, arguments string) (approved func(*Client, string) Reply) {
	t.Helper()
	question := client.Call("pay", arguments)
	require.NoError(t, question.Err)
	require.Len(t, question.Result.InputRequests, 1, question.Text)
	answers := mcp.InputResponseMap{}
	for key := range question.Result.InputRequests {
		answers[key] = approvalAnswer(true)
	}
	return func(client *Client, arguments string) Reply {
		return client.Send(t.Context(), &mcp.CallToolParams{
			Name: "pay", Arguments: json.RawMessage(arguments), RequestState: question.Result.RequestState, InputResponses: answers,
		})
	}
}

func TestApprovalByTheClient(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		b := startBank(t, stack, mcpmw.WithClientApproval())
		answers, questions, config := make(chan *mcp.ElicitResult, 1), make(chan string, 8), As("alice")
		config.Elicit = func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			questions <- r.Params.Message
			return <-answers, nil
		}
		alice := b.Connect(config)

		for _, no := range []*mcp.ElicitResult{approvalAnswer(false), {Action: "decline"}, {Action: "cancel"}} {
			answers <- no
			requireRefusal(t, alice.Call("pay", amount500), policy.ApprovalDenied)
			assert.Regexp(t, `(?s)pay.*That is a lot\..*"amount": ?500`, <-questions)
		}
		answers <- &mcp.ElicitResult{Action: "accept"}
		assert.False(t, alice.Call("pay", amount500).OK(), "a form that is accepted unread approves nothing")
		assert.Empty(t, b.payments())

		answers <- approvalAnswer(true)
		requireRan(t, alice.Call("pay", amount5))
		assert.Equal(t, []Call{{Arguments: json.RawMessage(amount5)}}, b.Calls("pay"), "the tool sees nothing of the question")
		assert.Equal(t, "client", b.approvedRun().ApprovedBy)
		requireRan(t, alice.Call("tip", `{"amount":995}`))
	})
}

func TestApprovalOfAClientThatCannotBeAsked(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		t.Run("is refused", func(t *testing.T) {
			b := startBank(t, stack, mcpmw.WithClientApproval())
			alice := b.Connect(As("alice"))
			requireRefusal(t, alice.Call("pay", amount5), policy.ApprovalRequired)
			requireRan(t, alice.Call("echo", "{}"))
			assert.Empty(t, b.payments())
		})
		t.Run("falls back to the queue", func(t *testing.T) {
			b, queue, _ := startBankWithQueue(t, stack, mcpmw.WithClientApproval())
			alice := b.Connect(As("alice"))
			decideOverHTTP(t, queue, raiseApproval(t, alice, amount5), "approve", "")
			requireRan(t, alice.Call("pay", amount5))
			assert.Equal(t, "ada", b.approvedRun().ApprovedBy)
		})
	})
}

func TestApprovalOfAClientThatNeverAnswers(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		if stack.Era == Modern { // Nothing waits: the question only grows stale.
			clock := approvalClock()
			b := startBank(t, stack, mcpmw.WithClientApproval(), mcpmw.WithClock(clock.Now))
			alice := b.Connect(answeringByHand("alice"))
			approved := askedAbout(t, alice, amount5)
			clock.Advance(2 * time.Minute)
			requireRefusal(t, approved(alice, amount5), policy.ApprovalRequired)
			assert.Empty(t, b.payments())
			return
		}
		b := startBank(t, stack, mcpmw.WithClientApproval(), mcpmw.WithApprovalTimeout(50*time.Millisecond))
		h, config := newHesitation(), As("alice")
		config.Elicit = h.elicit
		alice := b.Connect(config)
		defer close(h.answer)
		requireRefusal(t, alice.Call("pay", amount5), policy.ApprovalRequired)
		requireRan(t, alice.Call("echo", "{}"))
		assert.Empty(t, b.payments())
	})
}

// More calls wait here than mcp-go's stdio server has workers.
func TestApprovalsThatWaitStarveNoOtherCall(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		const calls = 8
		b := startBank(t, stack, mcpmw.WithClientApproval())
		h, config := newHesitation(), As("alice")
		config.Elicit = h.elicit
		alice := b.Connect(config)
		replies, settled := make(chan Reply, calls), 0
		for range calls {
			go func() { replies <- alice.Call("pay", amount5) }()
			select {
			case <-h.asked:
			case reply := <-replies:
				requireRefusal(t, reply, policy.ApprovalRequired)
				settled++
			}
		}
		requireRan(t, alice.Call("echo", "{}"))

		close(h.answer)
		for range calls - settled {
			requireRan(t, <-replies)
		}
		assert.Len(t, b.payments(), calls-settled)
		assert.Less(t, settled, calls)
	})
}

func TestApprovalOfACancelledCall(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		b := startBank(t, stack, mcpmw.WithClientApproval())
		ctx, cancel := context.WithCancel(t.Context())
		h, config := newHesitation(), As("alice")
		config.Elicit = func(ctx context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			cancel()
			return h.elicit(ctx, r)
		}
		alice := b.Connect(config)
		defer close(h.answer)

		reply := alice.Send(ctx, &mcp.CallToolParams{Name: "pay", Arguments: json.RawMessage(amount5)})
		require.ErrorIs(t, reply.Err, context.Canceled)
		require.Eventually(t, func() bool { return len(b.audit.Records()) > 0 }, Patience, time.Millisecond, "the guard is still waiting")
		assert.Equal(t, policy.ApprovalRequired, b.audit.Records()[0].Code)
		requireRan(t, alice.Call("tip", amount1000))
		assert.Empty(t, b.payments())
	})
}

// An earlier client's answer is tied to its call by the request itself; only a
// modern client holds state that it could present again.
func TestApprovalByTheClientIsUsedOnce(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		b := startBank(t, stack, mcpmw.WithClientApproval())
		alice := b.Connect(answeringByHand("alice"))
		approved := askedAbout(t, alice, amount5)

		requireForeignState(t, approved(alice, amount500))
		requireForeignState(t, approved(b.Connect(answeringByHand("bob")), amount5))
		alice = b.Connect(answeringByHand("alice"))
		for _, state := range []string{"", "approved"} {
			unasked := alice.Send(t.Context(), &mcp.CallToolParams{
				Name: "pay", Arguments: json.RawMessage(amount5), RequestState: state,
				InputResponses: mcp.InputResponseMap{"bailiff_approval": approvalAnswer(true)},
			})
			assert.False(t, unasked.OK())
		}
		assert.Empty(t, b.payments())

		alice = b.Connect(answeringByHand("alice")) // The client may hang up on the status that -32602 comes with.
		pay := func() Reply { return approved(alice, amount5) }
		requireOneWinner(t, pay, pay, pay)
		assert.Equal(t, []string{amount5}, b.payments())
	}, func(s Stack) bool { return s.Era == Modern })
}

func TestApprovalCoversACallThatItsToolContinues(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		b := startBank(t, stack, mcpmw.WithClientApproval())
		b.AddTool(Tool{Name: "pay", Handle: func(_ context.Context, call Call) (Result, error) {
			if call.State == "" {
				return Result{Ask: "From which account?", State: "asked"}, nil
			}
			return Result{Text: "paid"}, nil
		}})
		questions, config := make(chan string, 8), As("alice")
		config.Elicit = func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			questions <- r.Params.Message
			return approvalAnswer(true), nil
		}
		alice := b.Connect(config)

		assert.Equal(t, "paid", alice.Call("pay", amount5).Text)
		require.Len(t, questions, 2)
		assert.Contains(t, <-questions, "That is a lot.")
		assert.Equal(t, "From which account?", <-questions)
		requireRan(t, alice.Call("tip", `{"amount":995}`))
	})
}
