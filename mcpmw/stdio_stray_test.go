package mcpmw_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
)

func wireError(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"error":{"code":-32602,"message":""}}`, id)
}

// Some servers complain of a response that they did not ask for, under its id.
func TestStdioTakesNoComplaintAboutAResponseForACallsFailure(t *testing.T) {
	pay, stray := wireCall(1, "pay"), wireResult(1, "{}")
	for name, test := range map[string]func(*stdioRig){
		"after the call":  func(r *stdioRig) { r.client.send(pay, stray) },
		"before the call": func(r *stdioRig) { r.client.send(stray, pay) },
		"to free the id of a request that will fail": func(r *stdioRig) {
			r.client.send(wireRequest(1, "slow/failure", "{}"), stray)
			r.server.got()
			r.server.send(wireError(1))
			r.client.got()
			r.client.send(pay)
		},
	} {
		t.Run(name, func(t *testing.T) {
			stdioTest(t, func(t *testing.T, r *stdioRig) {
				test(r)
				r.server.got()
				r.server.send(wireError(1))
				r.client.one()
				assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown}, r.outcomes())
			}, nil)
		})
	}
}

func TestStdioTrustsAResultThoughTheServerUsedTheSameID(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireCall(1, "pay"), wireResult(1, `{"roots":[]}`), wireCall(2, "echo"))
		r.server.got()
		r.server.send(wireResult(1, wireFailure), wireError(2))
		r.client.got()
		assert.Equal(t, []mcpmw.Outcome{mcpmw.Failed, mcpmw.Failed}, r.outcomes())
	}, nil)
}

func TestStdioFailsNoCallOverALogLineThatNamesItsID(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		const call = `{"method":"tools/call","params":{"name":"echo"},"jsonrpc":"2.0","id":1}`
		r.client.send(call)
		r.server.one()
		r.server.send("received "+call, `{"level":30,"id":1,"msg":"working"}`, `sending {"result":{},"id":1}`, wireResult(1, wireSuccess))
		assert.Equal(t, wireResult(1, wireSuccess), r.client.one())
		assert.Equal(t, []mcpmw.Outcome{mcpmw.Succeeded}, r.outcomes())
	}, nil)
}

func TestStdioLeavesNoRequestOfTheServerWaiting(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.server.send(wirePad(wireRequest(7, "sampling/createMessage", "{}"), 301))
		assert.Contains(t, r.server.one(), `"id":7,"error"`)

		r.client.send(wirePad(wireResult(8, "{}"), 201))
		standIn := r.server.one()
		assert.Contains(t, standIn, `"id":8,"error"`)
		assert.Contains(t, standIn, "larger than the limit of 200 bytes")
		assert.Empty(t, r.client.got())
	}, nil, mcpmw.WithMaxMessageBytes(200), mcpmw.WithMaxReplyBytes(300))
}

func TestStdioAnswersAClientThatHungUpBeforeTheServerHadStarted(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireCall(1, "typed"), wireCall(2, "ask"))
		require.NoError(t, r.client.out.Close())
		hungUp := time.Now()
		time.Sleep(8 * time.Second)
		r.server.send(wireResult(wireID(r.server.got()[0]), wireTyped))
		assert.Equal(t, wireCall(1, "typed"), <-r.server.lines)
		_, open := <-r.server.lines
		assert.False(t, open)
		assert.InDelta(t, 12*time.Second, time.Since(hungUp), float64(100*time.Millisecond), "on the bubble's clock")
		assert.Contains(t, r.client.one(), `"id":2,"result"`, "the call that nobody approved gets its refusal")
	}, nil)
}
