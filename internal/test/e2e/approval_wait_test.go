package e2e

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

// startWaitingCall returns once the client has been told that its call waits.
func startWaitingCall(ctx context.Context, t *testing.T, stack Stack, options ...mcpmw.Option) (b bank, queue *approval.Queue, id string, replied chan Reply) {
	queue, replied = approval.NewQueue(), make(chan Reply, 1)
	b = startBank(t, stack, append(options, mcpmw.WithApprovalQueue(queue), mcpmw.WithApprovalWait(time.Minute))...)
	told := make(chan string, 16)
	client := b.Connect(ClientConfig{Caller: policy.Caller{Grant: "ci"}, Progress: func(message string) { told <- message }})
	go func() {
		replied <- client.Send(ctx, &mcp.CallToolParams{Name: "pay", Arguments: json.RawMessage(amount5), Meta: mcp.Meta{"progressToken": "p"}})
	}()
	select {
	case message := <-told:
		id = strings.Fields(message)[1]
	case reply := <-replied:
		require.Failf(t, "the client was told nothing", "%s (%v)", reply.Text, reply.Err)
	}
	requireRan(t, client.Call("echo", "{}"))
	require.Empty(t, b.payments())
	return b, queue, id, replied
}

func TestApprovalWhileTheCallWaits(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		b, queue, id, replied := startWaitingCall(t.Context(), t, stack)
		decideOverHTTP(t, queue, id, "approve", `{"note": "Only this once."}`)
		reply := <-replied
		requireRan(t, reply)
		assert.Equal(t, []string{amount5}, b.payments())
		require.Len(t, reply.Result.Content, 2)
		assert.Equal(t, "Note from the person who approved this call: Only this once.", reply.Result.Content[1].(*mcp.TextContent).Text)

		decisions, err := queue.Decisions(t.Context())
		require.NoError(t, err)
		assert.Equal(t, approval.Ran, decisions[0].Outcome)
	})
}

func TestApprovalOfACancelledCallRunsNothing(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		ctx, cancel := context.WithCancel(t.Context())
		b, queue, id, replied := startWaitingCall(ctx, t, stack)
		cancel()
		require.Error(t, (<-replied).Err)
		require.Eventually(t, func() bool { return len(b.audit.Records()) == 2 }, 5*time.Second, 5*time.Millisecond, "the call still waits")
		decideOverHTTP(t, queue, id, "approve", "")
		assert.Empty(t, b.payments())
	})
}
