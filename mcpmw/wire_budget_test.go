package mcpmw_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	wireMiB     = 1 << 20
	wireLimited = `"code":"rate_limited"`
)

var wireByUser = mcpmw.WithHTTPCaller(func(r *http.Request) (policy.Caller, error) {
	return policy.Caller{Grant: r.Header.Get("User")}, nil
})

// wireBudget leaves a grant room for three messages of 1 MiB, and not for four.
func wireBudget() mcpmw.Option { return mcpmw.WithBudget(mcpmw.Budget{Bytes: 8 * wireMiB}) }

// wireLarge has its id at the end, where the TypeScript SDK puts it.
func wireLarge(id int, method string) string {
	return wirePad(fmt.Sprintf(`{"method":%q,"params":{"name":"echo","arguments":{}},"jsonrpc":"2.0","id":%d}`, method, id), wireMiB-100)
}

func TestHTTPBoundsTheBytesOfEachGrant(t *testing.T) {
	for name, c := range map[string]struct {
		verb, body string
		unknown    bool // its length
		fit        int
	}{
		"calls":          {verb: http.MethodPost, body: wireLarge(7, "tools/call"), fit: 3},
		"unknown length": {verb: http.MethodPost, body: wireLarge(7, "tools/call"), unknown: true, fit: 3},
		"another method": {verb: http.MethodPost, body: wireLarge(7, "vendor/upload"), fit: 3},
		"edited calls":   {verb: http.MethodPost, body: wirePad(wireRequest(7, "tools/call", `{"name":"echo","arguments":null,"x":{}}`), wireMiB), fit: 1},
		"small requests": {verb: http.MethodPost, body: wireRequest(7, "ping", "{}"), fit: 126},
		"streams":        {verb: http.MethodGet, fit: 126},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var arrived atomic.Int64
				h := newWireGuard(t, wireBudget()).HTTP(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
					arrived.Add(1)
					<-r.Context().Done()
				}), wireByUser)
				send := func(ctx context.Context, user string) *httptest.ResponseRecorder {
					w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, c.verb, "/", strings.NewReader(c.body))
					r.Header = http.Header{"User": {user}, "Content-Type": {"application/json"}, "Padding": {strings.Repeat("x", 200)}}
					if c.unknown {
						r.ContentLength = -1
					}
					go h.ServeHTTP(w, r)
					synctest.Wait()
					return w
				}

				for range 2 { // All is given back after a round.
					ctx, leave := context.WithCancel(t.Context())
					arrived.Store(0)
					for range c.fit {
						send(ctx, "noisy")
					}
					refusal := send(ctx, "noisy")
					assert.EqualValues(t, c.fit, arrived.Load())
					if c.verb == http.MethodGet {
						assert.Equal(t, http.StatusTooManyRequests, refusal.Code)
					} else {
						assert.Contains(t, refusal.Body.String(), wireLimited)
						assert.Equal(t, "7", wireID(refusal.Body.String()))
					}
					if c.fit > 1 {
						send(ctx, "quiet")
						assert.EqualValues(t, c.fit+1, arrived.Load())
					}
					leave()
					synctest.Wait()
				}
			})
		})
	}
}

func TestHTTPWithholdsAReplyThatHasNoRoom(t *testing.T) {
	reply := func(size int) string { return wirePad(wireResult(1, "{}"), size) }
	for name, server := range map[string]func(size int) http.Handler{
		"json": func(size int) http.Handler { return wireReplying(reply(size)) },
		"event": func(size int) http.Handler {
			return wireReplying("data: "+reply(size)+"\n\n", "Content-Type", "text/event-stream")
		},
		"gzip": func(size int) http.Handler {
			return wireReplying(wireCompressed(t, "gzip", reply(size)), "Content-Encoding", "gzip")
		},
	} {
		g := newWireGuard(t, wireBudget())
		assert.Contains(t, wirePost(t.Context(), g.HTTP(server(5*wireMiB)), wireCall(1, "echo")).Body.String(), wireLimited, name)
		for range 5 {
			assert.NotContains(t, wirePost(t.Context(), g.HTTP(server(wireMiB)), wireCall(1, "echo")).Body.String(), wireLimited, name)
		}
		assert.Equal(t, mcpmw.Unknown, g.outcomes()[0], name)
	}
}

func TestTheCopyOfAnEditedReplyIsCounted(t *testing.T) {
	h := newWireGuard(t, wireBudget()).HTTP(wireReplying(wirePad(wireResult(1, `{"tools":[],"x":{}}`), 3*wireMiB)))
	assert.NotContains(t, wirePost(t.Context(), h, wireRequest(1, "ping", "{}")).Body.String(), wireLimited)
	assert.Contains(t, wirePost(t.Context(), h, wireRequest(1, "tools/list", "{}")).Body.String(), wireLimited)
}

func TestTheDefaultBudgetSuitsALimitThatWasRaised(t *testing.T) {
	const size = 129 * wireMiB
	h := newWireGuard(t).HTTP(wireReplying("{}", "Content-Length", fmt.Sprint(size)), mcpmw.WithMaxReplyBytes(size))
	assert.Equal(t, "{}", wirePost(t.Context(), h, wireRequest(1, "ping", "{}")).Body.String())
}

// A connWriter is a ResponseWriter on a connection that buffers nothing.
type connWriter struct {
	net.Conn
	header http.Header
}

func (w connWriter) Header() http.Header { return w.header }
func (connWriter) WriteHeader(int)       {}
func (connWriter) Flush()                {}

func TestHTTPEndsAWriteThatTheClientHoldsUp(t *testing.T) {
	large := wirePad(wireResult(1, "{}"), 2*wireMiB)
	for _, server := range []http.Handler{wireReplying(large), wireReplying("data: "+large+"\n\n", "Content-Type", "text/event-stream")} {
		for name, c := range map[string]struct {
			client func(conn net.Conn, cancel func())
			takes  time.Duration
		}{
			"it reads nothing": {func(net.Conn, func()) {}, 30 * time.Second},
			"its grant is revoked": {func(_ net.Conn, cancel func()) {
				time.Sleep(4500 * time.Millisecond)
				cancel()
			}, 5 * time.Second},
			"it reads slowly": {func(conn net.Conn, _ func()) {
				for err := error(nil); err == nil; _, err = io.CopyN(io.Discard, conn, wireMiB+100) {
					time.Sleep(20 * time.Second)
				}
			}, 40 * time.Second},
		} {
			synctest.Test(t, func(t *testing.T) {
				near, far := net.Pipe()
				defer near.Close()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				go c.client(far, cancel)
				start := time.Now()
				wireSend(ctx, newWireGuard(t).HTTP(server), connWriter{near, http.Header{}}, http.MethodPost, wireCall(1, "echo"))
				assert.Equal(t, c.takes, time.Since(start), name)
			})
		}
	}
}

func TestHTTPEndsARequestWhoseBodyNeverComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := net.Pipe()
		require.NoError(t, near.SetWriteDeadline(time.Now()))
		r := httptest.NewRequest(http.MethodPost, "/", near)
		r.Header.Set("Content-Type", "application/json")
		r.ContentLength = wireMiB
		g, start := newWireGuard(t), time.Now()
		g.HTTP(http.NotFoundHandler()).ServeHTTP(connWriter{near, http.Header{}}, r)
		assert.Equal(t, 30*time.Second, time.Since(start))
		assert.Contains(t, g.audit.Records()[0].Reason, os.ErrDeadlineExceeded.Error())
	})
}

func TestStdioBoundsTheBytesInFlight(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		for round := 0; round < 20; round += 10 {
			for i := range 4 {
				r.client.send(wireLarge(round+i, "tools/call"))
			}
			assert.Len(t, r.server.got(), 3)
			refusal := r.client.one()
			assert.Contains(t, refusal, wireLimited)
			assert.Equal(t, fmt.Sprint(round+3), wireID(refusal))

			r.server.send(wirePad(wireResult(round, "{}"), 2*wireMiB), wireResult(round+1, wireSuccess))
			replies := r.client.got()
			require.Len(t, replies, 2)
			assert.Contains(t, replies[0], wireLimited)
			r.client.send(wireCancel(round + 2))
			r.server.one()
		}
	}, []mcpmw.Option{wireBudget()})
}

// unreadStdio runs a guard in front of a server that reads only what the test does.
func unreadStdio(t *testing.T, g *wireGuard, opts ...mcpmw.StdioOption) (client *stdioPeer, server *bufio.Reader, output io.Writer, ended <-chan error) {
	client, peer := newStdioPeer(t)
	from, output := io.Pipe()
	input, to := io.Pipe()
	result := make(chan error, 1)
	go func() { result <- g.Stdio(t.Context(), peer, mcpmw.Peer{From: from, To: to}, opts...) }()
	return client, bufio.NewReader(input), output, result
}

func TestStdioEndsWhenTheClientHangsUpOnAServerThatDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newWireGuard(t, wireBudget())
		client, _, _, ended := unreadStdio(t, g)
		start := time.Now()
		client.send(wireCall(1, "echo"), wireCall(2, "pay"), wireCall(3, "typed"))
		for range 5 {
			client.send(wirePad(`{"method":"vendor/note","params":{}}`, wireMiB-100))
		}
		require.NoError(t, client.out.Close())
		require.NoError(t, <-ended)
		assert.Equal(t, 4*time.Second+20*time.Millisecond, time.Since(start), "to stall, for its last output, and to pass a slow verdict")
		assert.Len(t, client.got(), 3)
		assert.ElementsMatch(t, []mcpmw.Outcome{mcpmw.Unknown, mcpmw.NotRun}, g.outcomes(), "only the first was being written")

		refused := 0
		for _, record := range g.audit.Records() {
			if record.Code == policy.RateLimited {
				refused++
			}
		}
		assert.Equal(t, 2, refused, "of the notifications, three fit the budget")
	})
}

func TestStdioHoldsTheClientToThePaceOfASlowServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server, output, _ := unreadStdio(t, newWireGuard(t), mcpmw.WithMaxInFlight(2))
		client.send(wireCall(1, "echo"), wireCall(2, "echo"), wireCall(3, "echo"), wireCall(4, "echo"), wireCall(5, "echo"))
		for id := 1; id <= 5; id++ {
			time.Sleep(time.Second)
			line, err := server.ReadString('\n')
			require.NoError(t, err)
			require.Equal(t, wireCall(id, "echo")+"\n", line)
			fmt.Fprintln(output, wireResult(id, wireSuccess))
			assert.Equal(t, wireResult(id, wireSuccess), <-client.lines)
		}
	})
}

func TestStdioRefundsInAStalledStoreDelayNoOtherReply(t *testing.T) {
	store := newRemoteStore()
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.SetPolicy(denyingPolicy(t, `"tools":{"echo":{},"pay":{"limits":[{"counter":"n","max":9,"window":"day","refund":"on_error"}]}}`))
		var replies []string
		for id := range 6 {
			r.client.send(wireCall(id, "pay"))
			replies = append(replies, wireResult(id, wireFailure))
		}
		r.client.send(wireCall(9, "echo"))
		require.Len(t, r.server.got(), 7)
		store.fault = func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		}

		start := time.Now()
		r.server.send(append(replies, wireResult(9, wireSuccess))...)
		require.NoError(t, r.server.out.Close())
		assert.Equal(t, wireResult(9, wireSuccess), <-r.client.lines)
		assert.Less(t, time.Since(start), 50*time.Millisecond, "on the bubble's clock")
		require.NoError(t, <-r.ended)
		assert.ElementsMatch(t, replies, r.client.got(), "the end of the server's output must lose none")
	}, store.options())
}
