package mcpmw_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

// A stdioPeer is the test's end of a pump.
type stdioPeer struct {
	t     *testing.T
	out   *io.PipeWriter
	lines chan string
}

func newStdioPeer(t *testing.T) (*stdioPeer, mcpmw.Peer) {
	from, out := io.Pipe()
	in, to := io.Pipe()
	p := &stdioPeer{t: t, out: out, lines: make(chan string, 4096)}
	go func() {
		defer close(p.lines)
		for r := bufio.NewReader(in); ; {
			line, err := r.ReadString('\n')
			if err != nil {
				return
			}
			p.lines <- strings.TrimSuffix(line, "\n")
		}
	}()
	return p, mcpmw.Peer{From: from, To: to}
}

func (p *stdioPeer) send(lines ...string) {
	p.t.Helper()
	_, err := io.WriteString(p.out, strings.Join(lines, "\n")+"\n")
	require.NoError(p.t, err)
}

// got returns what has come in within a second.
func (p *stdioPeer) got() (lines []string) {
	time.Sleep(time.Second) // of the bubble's clock
	synctest.Wait()
	for range len(p.lines) {
		lines = append(lines, <-p.lines)
	}
	return lines
}

func (p *stdioPeer) one() string {
	p.t.Helper()
	lines := p.got()
	require.Len(p.t, lines, 1)
	return lines[0]
}

type stdioRig struct {
	*wireGuard
	client, server *stdioPeer
	cancel         context.CancelFunc
	ended          chan error
	verdicts       chan bool // for the approver, which is asked about clients that show no forms
}

// stdioTest runs in a bubble, which fails if a goroutine outlives the pump.
func stdioTest(t *testing.T, test func(*testing.T, *stdioRig), guardOpts []mcpmw.Option, opts ...mcpmw.StdioOption) {
	synctest.Test(t, func(t *testing.T) {
		r := &stdioRig{ended: make(chan error, 1), verdicts: make(chan bool)}
		if guardOpts == nil {
			guardOpts = append(guardOpts, mcpmw.WithApprover(r.approve))
		}
		r.wireGuard = newWireGuard(t, guardOpts...)
		var client, server mcpmw.Peer
		r.client, client = newStdioPeer(t)
		r.server, server = newStdioPeer(t)
		var ctx context.Context
		ctx, r.cancel = context.WithCancel(t.Context())
		go func() { r.ended <- r.Stdio(ctx, client, server, opts...) }()
		test(t, r)
	})
}

func (r *stdioRig) approve(ctx context.Context, _ approval.Request) (approval.Verdict, error) {
	select {
	case approved := <-r.verdicts:
		return approval.Verdict{Approved: approved}, nil
	case <-ctx.Done():
		return approval.Verdict{}, ctx.Err()
	}
}

func TestStdioKeepsBytesAndOrder(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		up := []string{
			wireCall(1, "echo") + "\r", ` { "method" : "vendor/x", "params":{"a":1e999,"a":"\ud800"} } `, wireCall(`"b"`, "echo"),
			wireCancel(1), wireResult(1, `{"roots":[]}`), wireRequest(3, "vendor/tools", "[]"),
		}
		r.client.send(up...)
		assert.Equal(t, up, r.server.got())
		down := []string{
			wireRequest(1, "roots/list", "{}"), wireResult(`"b"`, "{\"content\": \"\xff\"}") + "\r",
			wireResult(3, `{"tools":[{"name":"echo"}]}`), "[" + wireChanged + " ]",
		}
		r.server.send(down...)
		assert.Equal(t, down, r.client.got())
	}, nil)
}

func TestStdioDropsNullArguments(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireRequest(1, "tools/call", `{"arguments":null,"name":"echo"}`))
		assert.Equal(t, wireRequest(1, "tools/call", `{"name":"echo"}`), r.server.one())
	}, nil)
}

func TestStdioRefusesAnIDInFlight(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireCall(1, "pay"))
		r.server.one()
		for _, id := range []string{`1`, `1.0`, `"1"`} {
			r.client.send(wireRequest(id, "no/such", "{}"))
			assert.Contains(t, r.client.one(), "still in flight")
		}
		assert.Empty(t, r.server.got())
	}, nil)
}

func TestStdioTrustsNoReplyUnderAnAbandonedID(t *testing.T) {
	for _, later := range []int{0, 255, 256, 600} { // ids abandoned since, around the number that is remembered
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			r.client.send(wireRequest(1, "slow/failure", "{}"), wireRequest(`"list"`, "tools/list", "{}"), wireCancel(1), wireCancel(`"list"`))
			for i := range later {
				r.client.send(wireCancel(i + 2))
			}
			r.client.send(wireCall(1, "pay"), wireRequest(`"list"`, "ping", "{}"), wireCall(1000, "echo"))
			r.server.got()
			r.server.send(wireResult(1, wireFailure), wireResult(`"list"`, `{"tools":`+wireTools+`}`), wireResult(1000, wireFailure))
			assert.Equal(t, wireResult(`"list"`, wireFiltered), r.client.got()[1])
			assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown, mcpmw.Failed}, r.outcomes())
		}, nil)
	}
}

func TestStdioLetsNoCancellationPassUnnoticed(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireCall(1, "pay"))
		r.server.one()
		r.client.send(wireCancel(1.9), wireCancel(`2,"requestId":1`), wireCancel(`2,"REQUESTID":1`),
			strings.Replace(wireCancel(1), "cancelled", "Cancelled", 1))
		assert.Empty(t, r.server.got())
		assert.Empty(t, r.client.got())

		r.client.send(wireCancel(`"1"`))
		r.server.one()
		r.server.send(wireResult(1, wireFailure))
		r.client.one()
		assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown}, r.outcomes())
	}, nil)
}

func TestStdioSlowVerdictBlocksNoOther(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireCall(1, "ask"), wireCall(2, "ask"), wireCall(3, "echo"), wireCancel(1))
		assert.Equal(t, []string{wireCall(3, "echo"), wireCancel(1)}, r.server.got())
		r.verdicts <- true
		assert.Equal(t, wireCall(2, "ask"), r.server.one(), "the cancelled call must never follow its cancellation")
		assert.Empty(t, r.client.got())
	}, nil)
}

func TestStdioInFlightLimit(t *testing.T) {
	for limit, opts := range map[int][]mcpmw.StdioOption{1024: nil, 2: {mcpmw.WithMaxInFlight(2)}} {
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			for i := range limit + 1 {
				r.client.send(wireCall(i, "echo"), wireRequest(-1-i, "ping", "{}"))
			}
			assert.Len(t, r.server.got(), 2*limit)
			refusals := r.client.got()
			require.Len(t, refusals, 2)
			assert.Contains(t, refusals[0], `"code":"rate_limited"`)
			assert.Contains(t, refusals[1], "Too many requests are in flight")

			r.server.send(wireResult(0, wireSuccess))
			r.client.one()
			r.client.send(wireCall(0, "echo"))
			r.server.one()
		}, nil, opts...)
	}
}

func TestStdioApprovalsTakeHalfOfThePlaces(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireCall(1, "ask"), wireCall(2, "ask"), wireCall(3, "ask"), wireCall(4, "echo"))
		assert.Equal(t, "3", wireID(r.client.one()))
		assert.Equal(t, "4", wireID(r.server.one()))
	}, nil, mcpmw.WithMaxInFlight(4))
}

func TestStdioSizeLimits(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wirePad(wireCall(1, "echo"), 200), wirePad(wireCall(2, "echo"), 201), wireCall(3, "pay"))
		assert.Len(t, r.server.got(), 2)
		refusal := r.client.one()
		assert.Equal(t, "2", wireID(refusal))
		assert.Contains(t, refusal, "larger than the limit of 200 bytes")

		r.server.send(wirePad(wireResult(1, "{}"), 300), wirePad(wireResult(3, `{"isError":true,"a":{}}`), 301))
		replies := r.client.got()
		require.Len(t, replies, 2)
		assert.Len(t, replies[0], 300)
		assert.Contains(t, replies[1], `"id":3,"error"`)
		assert.Equal(t, []mcpmw.Outcome{mcpmw.Succeeded, mcpmw.Unknown}, r.outcomes())
	}, nil, mcpmw.WithMaxMessageBytes(200), mcpmw.WithMaxReplyBytes(300))
}

func TestStdioWithholdsWhatItCannotRead(t *testing.T) {
	for _, reply := range []string{
		wireResult(1, `{"tools":`+wireTools+`,"x":NaN}`), wireResult(1, `{"tools":[],"Tools":`+wireTools+`}`),
		wireResult(1, `{"tools":{"wipe":{}}}`), wireResult(1, `{"tools":["wipe"]}`), wireResult(1, `{},"result":{"tools":`+wireTools+`}`),
	} {
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			r.client.send(wireRequest(1, "tools/list", "{}"))
			r.server.one()
			r.server.send("Server started", reply)
			got := r.client.one()
			assert.Contains(t, got, `"id":1,"error"`)
			assert.NotContains(t, got, "wipe")
			assert.Len(t, r.reported, 2)
		}, nil)
	}
}

func TestStdioFetchesTheCatalogueUnseen(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		call := wireRequest(1, "tools/call", `{"name":"typed","_meta":{"progressToken":7,"tenant":"a"}}`)
		r.client.send(call)
		first := r.server.one()
		assert.Equal(t, wireRequest(wireID(first), "tools/list", `{"_meta":{"tenant":"a"}}`), first)

		r.client.send(wireResult(wireID(first), wireTyped), wireRequest(wireID(first), "ping", "{}"))
		assert.Contains(t, r.client.one(), "reserved")
		assert.Empty(t, r.server.got(), "the client answered for the server")

		r.server.send(wireResult(wireID(first), `{"tools":[],"nextCursor":"2"}`))
		second := r.server.one()
		assert.Contains(t, second, `"cursor":"2"`)
		r.server.send(wireResult(wireID(second), wireTyped), wireResult(wireID(second), wireTyped))
		assert.Equal(t, call, r.server.one())
		assert.Empty(t, r.client.got())

		r.client.send(wireCall(2, "typed"))
		assert.Equal(t, wireCall(2, "typed"), r.server.one())
		r.server.send(wireChanged)
		r.client.one()
		r.client.send(wireCall(3, "typed"))
		assert.Contains(t, r.server.one(), "tools/list")
	}, nil)
}

func TestStdioWithdrawsAQuestionNobodyAnswers(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireRequest(0, "initialize", `{"capabilities":{"elicitation":{}}}`), wireCall(1, "ask"))
		r.server.one()
		question := wireID(r.client.one())
		time.Sleep(time.Minute)
		got := r.client.got()
		require.Len(t, got, 2)
		assert.Equal(t, wireCancel(question), got[0])
		assert.Contains(t, got[1], "Policy violation")

		r.client.send(wireResult(question, wireAccept))
		assert.Empty(t, r.server.got())
	}, []mcpmw.Option{mcpmw.WithClientApproval(), mcpmw.WithApprovalTimeout(time.Minute)})
}

func TestStdioAnnouncesANewPolicyToThoseWhoListen(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		const ack = `{"method":"notifications/subscriptions/acknowledged","params":{"notifications":{%q:true},"_meta":{"io.modelcontextprotocol/subscriptionId":%d}}}`
		r.client.send(wireRequest(1, "subscriptions/listen", "{}"), wireRequest(2, "subscriptions/listen", "{}"))
		r.server.got()
		r.server.send(fmt.Sprintf(ack, "promptsListChanged", 1), fmt.Sprintf(ack, "toolsListChanged", 2))
		r.client.got()
		r.SetPolicy(r.Policy())
		assert.Contains(t, r.client.one(), `"io.modelcontextprotocol/subscriptionId":2`)

		r.client.send(wireCancel(2))
		r.server.one()
		r.SetPolicy(r.Policy())
		assert.Empty(t, r.client.got())

		r.client.send(`{"method":"notifications/initialized"}`)
		r.server.one()
		r.SetPolicy(r.Policy())
		assert.Equal(t, wireChanged, r.client.one())
	}, nil)
}

func TestStdioDrainsAfterTheClientsLastLine(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireCall(1, "pay"), wireCall(2, "ask"), wireCall(3, "typed"))
		require.NoError(t, r.client.out.Close())
		r.server.send(wireResult(wireID(r.server.got()[1]), wireTyped))
		assert.Equal(t, wireCall(3, "typed"), <-r.server.lines)
		_, open := <-r.server.lines
		assert.False(t, open, "the server's input must end, without the call that nobody approved")

		r.server.send(wireResult(1, wireFailure), wireResult(3, wireSuccess))
		require.NoError(t, r.server.out.Close())
		require.NoError(t, <-r.ended)
		assert.Len(t, r.client.got(), 3, "two results and a refusal")
		assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown, mcpmw.Succeeded}, r.outcomes())
	}, nil)
}

func TestStdioSettlesItsCallsHoweverItEnds(t *testing.T) {
	broken := errors.New("broken")
	for want, end := range map[error]func(*stdioRig){
		nil:              func(r *stdioRig) { r.server.out.CloseWithError(nil) },
		broken:           func(r *stdioRig) { r.client.out.CloseWithError(broken) },
		context.Canceled: func(r *stdioRig) { r.cancel() },
	} {
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			r.client.send(wireCall(1, "pay"), wireCall(2, "ask"))
			r.server.one()
			end(r)
			assert.ErrorIs(t, <-r.ended, want)
			assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown}, r.outcomes())
			assert.Len(t, r.audit.Records(), 2)
		}, nil)
	}
}
