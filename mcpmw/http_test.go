package mcpmw_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// wireSend serves one request. The headers are names and values in turn.
func wireSend(ctx context.Context, h http.Handler, w http.ResponseWriter, method, body string, headers ...string) {
	r := httptest.NewRequestWithContext(ctx, method, "/", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	h.ServeHTTP(w, r)
}

func wirePost(ctx context.Context, h http.Handler, body string, headers ...string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	wireSend(ctx, h, w, http.MethodPost, body, headers...)
	return w
}

// wireReplying answers every request alike. The headers are names and values in turn.
func wireReplying(body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		_, _ = io.WriteString(w, body)
	}
}

// An httpRig is a guard in front of a server that hands out sessions, lists
// "typed", and fails every "pay" once it is released.
type httpRig struct {
	*wireGuard
	t       *testing.T
	handler http.Handler
	release chan struct{}

	mu       sync.Mutex
	received []string
}

func httpTest(t *testing.T, test func(*testing.T, *httpRig), opts ...mcpmw.HTTPOption) {
	synctest.Test(t, func(t *testing.T) {
		r := &httpRig{wireGuard: newWireGuard(t, mcpmw.WithClientApproval()), t: t, release: make(chan struct{})}
		r.handler = r.HTTP(r, append(opts, mcpmw.WithHTTPCaller(func(r *http.Request) (policy.Caller, error) {
			if r.Header.Get("User") == "" {
				return policy.Caller{}, errors.New("secret detail")
			}
			return policy.Caller{Grant: r.Header.Get("User")}, nil
		}))...)
		test(t, r)
	})
}

func (r *httpRig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	data, _ := io.ReadAll(request.Body)
	body, result := string(data), wireSuccess
	r.mu.Lock()
	r.received = append(r.received, body)
	count := len(r.received)
	r.mu.Unlock()
	switch {
	case wireID(body) == "":
		w.WriteHeader(http.StatusAccepted)
		return
	case strings.Contains(body, `"initialize"`):
		w.Header().Set("Mcp-Session-Id", fmt.Sprint("s", count))
	case strings.Contains(body, `"tools/list"`):
		result = wireTyped
	case strings.Contains(body, `"pay"`):
		select {
		case <-r.release:
		case <-request.Context().Done():
		}
		result = wireFailure
	}
	wireReplying(wireResult(wireID(body), result))(w, request)
}

// open starts a session, and returns the headers of its requests.
func (r *httpRig) open(user string) []string {
	w := r.post(wireRequest(0, "initialize", `{"capabilities":{"elicitation":{"form":{}}}}`), "User", user)
	return []string{"User", user, "Mcp-Session-Id", w.Header().Get("Mcp-Session-Id")}
}

// post returns once the request is answered or waits for something.
func (r *httpRig) post(body string, headers ...string) *httptest.ResponseRecorder {
	return r.send(r.t.Context(), http.MethodPost, body, headers...)
}

func (r *httpRig) send(ctx context.Context, method, body string, headers ...string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	go wireSend(ctx, r.handler, w, method, body, headers...)
	synctest.Wait()
	return w
}

func (r *httpRig) finishPayments() {
	close(r.release)
	synctest.Wait()
}

func TestHTTPTurnsAwayAnUnidentifiedCaller(t *testing.T) {
	httpTest(t, func(t *testing.T, r *httpRig) {
		for _, w := range []*httptest.ResponseRecorder{r.post(wireCall(1, "echo")), r.send(t.Context(), http.MethodGet, "")} {
			assert.Equal(t, http.StatusUnauthorized, w.Code)
			assert.NotContains(t, w.Body.String(), "secret")
		}
		assert.Empty(t, r.received)
		require.Len(t, r.audit.Records(), 1)
		assert.Equal(t, "echo", r.audit.Records()[0].Tool)
	})
}

func TestHTTPCountsOnlySessionsThatTheServerIssued(t *testing.T) {
	httpTest(t, func(t *testing.T, r *httpRig) {
		runs := func(headers ...string) bool {
			return r.post(wireCall(1, "build"), headers...).Body.String() == wireResult(1, wireSuccess)
		}
		first, second := r.open("alice"), r.open("alice")
		assert.Equal(t, []bool{true, false, true}, []bool{runs(first...), runs(first...), runs(second...)})
		assert.True(t, runs("User", "alice", "Mcp-Session-Id", "made up"))
		assert.False(t, runs("User", "alice", "Mcp-Session-Id", "made up too"))

		assert.Equal(t, http.StatusNotFound, r.post(wireCall(1, "echo"), "User", "bob", first[2], first[3]).Code)
		assert.Equal(t, http.StatusNotFound, r.post(wireCall(1, "echo"), append(first, second[2:]...)...).Code)
		assert.Equal(t, http.StatusNotFound, r.post(wireCall(1, "echo"), append(first, "Connection", "close, MCP-Session-Id")...).Code)
		assert.Equal(t, http.StatusOK, r.post(wireCall(1, "echo"), append(first, "Connection", "keep-alive")...).Code)
	})
}

func TestHTTPForgetsTheGreedyGrantsSessionsFirst(t *testing.T) {
	for limit, opts := range map[int][]mcpmw.HTTPOption{10_000: nil, 20: {mcpmw.WithMaxSessions(20)}} {
		httpTest(t, func(t *testing.T, r *httpRig) {
			known := func(s []string) bool {
				return r.post(`{"method":"x"}`, "User", "nobody", s[2], s[3]).Code == http.StatusNotFound
			}
			alice, oldest := r.open("alice"), r.open("bob")
			for range limit - 2 {
				r.open("bob")
			}
			assert.True(t, known(oldest))
			r.open("bob")
			assert.False(t, known(oldest))
			assert.True(t, known(alice))
			r.send(t.Context(), http.MethodDelete, "", alice...)
			assert.False(t, known(alice))
		}, opts...)
	}
}

func TestHTTPRefundsOnlyAFailureTheClientHadNoHandIn(t *testing.T) {
	type step func(r *httpRig, session []string, drop func())
	cancel := func(r *httpRig, session []string, _ func()) { r.post(wireCancel(1), session...) }
	// A server that predates the header ignores it.
	modern := func(method, body string) step {
		return func(r *httpRig, session []string, _ func()) {
			r.send(r.t.Context(), method, body, append(session, "Mcp-Protocol-Version", "2026-07-28")...)
		}
	}
	for name, c := range map[string]struct {
		session        []string // by default a real one
		before, during step
		want           mcpmw.Outcome
	}{
		"left alone":                             {want: mcpmw.Failed},
		"left alone, sessionless":                {session: []string{"User", "alice"}, want: mcpmw.Failed},
		"cancelled":                              {during: cancel, want: mcpmw.Unknown},
		"cancelled, sessionless":                 {session: []string{"User", "alice"}, during: cancel, want: mcpmw.Unknown},
		"cancelled under a modern header":        {during: modern(http.MethodPost, wireCancel(1)), want: mcpmw.Unknown},
		"deleted under a modern header":          {during: modern(http.MethodDelete, ""), want: mcpmw.Unknown},
		"the id taken under a modern header":     {before: modern(http.MethodPost, wireRequest(1, "slow/failure", `["pay"]`)), want: mcpmw.Unknown},
		"cancelled in advance":                   {before: cancel, want: mcpmw.Unknown},
		"in a session never seen":                {session: []string{"User", "alice", "Mcp-Session-Id", "x"}, want: mcpmw.Unknown},
		"connection dropped":                     {during: func(_ *httpRig, _ []string, drop func()) { drop() }, want: mcpmw.Unknown},
		"session deleted":                        {during: func(r *httpRig, s []string, _ func()) { r.send(r.t.Context(), http.MethodDelete, "", s...) }, want: mcpmw.Unknown},
		"session pushed out":                     {during: func(r *httpRig, _ []string, _ func()) { r.open("alice") }, want: mcpmw.Unknown},
		"cancelled by an accomplice":             {session: []string{"User", "alice"}, during: func(r *httpRig, _ []string, _ func()) { r.post(wireCancel(1), "User", "bob") }, want: mcpmw.Unknown},
		"the id was cancelled once, sessionless": {session: []string{"User", "alice"}, before: cancel, want: mcpmw.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			httpTest(t, func(t *testing.T, r *httpRig) {
				if c.session == nil {
					c.session = r.open("alice")
				}
				ctx, drop := context.WithCancel(t.Context())
				defer drop()
				if c.before != nil {
					c.before(r, c.session, drop)
				}
				r.send(ctx, http.MethodPost, wireCall(1, "pay"), c.session...)
				if c.during != nil {
					c.during(r, c.session, drop)
				}
				r.finishPayments()
				assert.Equal(t, []mcpmw.Outcome{c.want}, r.outcomes())
			}, mcpmw.WithMaxSessions(1))
		})
	}
}

func TestHTTPRefusesAnIDInFlightOnlyWithinASession(t *testing.T) {
	httpTest(t, func(t *testing.T, r *httpRig) {
		session := r.open("alice")
		r.post(wireCall(1, "pay"), session...)
		assert.Contains(t, r.post(wireRequest(1, "no/such", "{}"), session...).Body.String(), "still in flight")

		r.post(wireCall(1, "pay"), "User", "bob")
		assert.Equal(t, wireResult(1, wireSuccess), r.post(wireCall(1, "echo"), "User", "bob").Body.String())
	})
}

func TestHTTPInFlightLimitIsForEachGrant(t *testing.T) {
	httpTest(t, func(t *testing.T, r *httpRig) {
		const slow = `{"name":"echo","arguments":{"like":"pay"}}`
		for range 1024 {
			r.post(wireRequest(1, "tools/call", slow), "User", "alice")
		}
		assert.Len(t, r.received, 1024)
		assert.Contains(t, r.post(wireCall(1, "echo"), "User", "alice").Body.String(), `"code":"rate_limited"`)
		assert.Equal(t, wireResult(1, wireSuccess), r.post(wireCall(1, "echo"), "User", "bob").Body.String())
		r.finishPayments()
		assert.Equal(t, wireResult(1, wireSuccess), r.post(wireCall(1, "echo"), "User", "alice").Body.String())
	})
}

func TestHTTPTakesAnAnswerOnlyFromTheSessionThatWasAsked(t *testing.T) {
	httpTest(t, func(t *testing.T, r *httpRig) {
		session, sibling, other := r.open("alice"), r.open("alice"), r.open("bob")
		call := r.post(wireCall(1, "ask"), session...)
		assert.Equal(t, "text/event-stream", call.Header().Get("Content-Type"))
		assert.True(t, call.Flushed)
		_, question, _ := strings.Cut(call.Body.String(), "data: ")
		answer := wireResult(wireID(question), wireAccept)

		for _, headers := range [][]string{sibling, other, {"User", "alice"}, {"User", "bob", session[2], session[3]}} {
			r.post(answer, headers...)
			assert.Len(t, r.received, 3, "with %q", headers)
		}
		assert.Equal(t, http.StatusAccepted, r.post(answer, session...).Code)
		assert.Equal(t, []string{wireCall(1, "ask")}, r.received[3:])
		assert.True(t, strings.HasSuffix(call.Body.String(), "data: "+wireResult(1, wireSuccess)+"\n\n"), call.Body)
	})
}

func TestHTTPLetsNoMessageInByAnotherDoor(t *testing.T) {
	httpTest(t, func(t *testing.T, r *httpRig) {
		for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodDelete, http.MethodPatch, "post"} {
			assert.Equal(t, http.StatusBadRequest, r.send(t.Context(), method, wireCall(1, "echo"), "User", "a").Code, method)
		}
		for _, method := range []string{"Tools/Call", " tools/call", "toolſ/list"} {
			assert.Contains(t, r.post(wireRequest(1, method, `{"name":"wipe"}`), "User", "a").Body.String(), "spelt in another way")
		}
		assert.Contains(t, r.post(wireRequest(1, "x", "[\"\xff\"]"), "User", "a").Body.String(), "UTF-8")
		assert.Empty(t, r.received)
	})
}

func TestHTTPKeepsTheReplyInSight(t *testing.T) {
	for offered, want := range map[string]string{"gzip, deflate": "gzip, deflate", "br, GZIP;q=0.5, *": "gzip;q=0.5", "zstd": "identity"} {
		served := false
		h := newWireGuard(t).HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			served = true
			assert.Equal(t, want, r.Header.Get("Accept-Encoding"))
			assert.Empty(t, r.Header.Get("Upgrade"))
			_, _, err := http.NewResponseController(w).Hijack()
			assert.ErrorIs(t, err, http.ErrNotSupported)
		}))
		wireSend(t.Context(), h, httptest.NewRecorder(), http.MethodGet, "", "Accept-Encoding", offered, "Upgrade", "websocket")
		assert.True(t, served)
	}
}

func TestHTTPSettlesACallWhoseServerPanics(t *testing.T) {
	for _, cause := range []any{"boom", http.ErrAbortHandler} {
		g := newWireGuard(t)
		h := g.HTTP(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(cause) }))
		assert.PanicsWithValue(t, cause, func() { wirePost(t.Context(), h, wireCall(1, "pay")) })
		assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown}, g.outcomes())
	}
}

func TestHTTPPassesOnTheServersRejectionOfTheCatalogueRequest(t *testing.T) {
	h := newWireGuard(t).HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "tools/list", r.Header.Get("Mcp-Method"))
		assert.Equal(t, "Bearer old", r.Header.Get("Authorization"))
		assert.Empty(t, r.Header.Get("Mcp-Name")+r.Header.Get("Mcp-Param-Region"))
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	w := wirePost(t.Context(), h, wireCall(1, "typed"), "Authorization", "Bearer old", "Mcp-Method", "tools/call", "Mcp-Name", "typed", "Mcp-Param-Region", "eu")
	assert.Equal(t, http.StatusUnauthorized, w.Code)
	assert.Equal(t, `Bearer error="invalid_token"`, w.Header().Get("WWW-Authenticate"))
}

func TestHTTPKeepsNothingOfCallersWhoHaveGone(t *testing.T) {
	guard, err := mcpmw.New(newWireGuard(t).Policy())
	require.NoError(t, err)
	h := guard.HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Mcp-Session-Id", r.Header.Get("User"))
	}), mcpmw.WithMaxSessions(10), mcpmw.WithHTTPCaller(func(r *http.Request) (policy.Caller, error) {
		return policy.Caller{Grant: r.Header.Get("User")}, nil
	}))
	heapAfter := func(prefix string, callers int) int64 {
		for i := range callers {
			user := fmt.Sprint(prefix, i)
			wirePost(t.Context(), h, wireRequest(0, "initialize", "{}"), "User", user)
			wirePost(t.Context(), h, wireCall(1, "echo"), "User", user, "Mcp-Session-Id", user)
			wirePost(t.Context(), h, wireCancel(1), "User", "passing "+user)
		}
		runtime.GC()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const callers = 2000
	start := heapAfter("early", 100)
	assert.Less(t, heapAfter("late", callers)-start, int64(100*callers), "a grant or a session takes several hundred bytes")
	runtime.KeepAlive(h)
}

// BenchmarkHTTP is the wrapper's own cost for a trivial call.
func BenchmarkHTTP(b *testing.B) {
	guard, err := mcpmw.New(newWireGuard(b).Policy())
	require.NoError(b, err)
	server, call := wireReplying(wireResult(1, wireSuccess)), wireCall(1, "echo")
	for name, h := range map[string]http.Handler{"bare": server, "guarded": guard.HTTP(server)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				wirePost(b.Context(), h, call)
			}
		})
	}
}

func TestHTTPLosesNothingToTheCatalogueRequest(t *testing.T) {
	const note = `{"jsonrpc":"2.0","method":"notifications/resources/updated"}`
	h := newWireGuard(t).HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch data, _ := io.ReadAll(r.Body); {
		case bytes.Contains(data, []byte("initialize")):
			w.Header().Set("Mcp-Session-Id", "s")
		case bytes.Contains(data, []byte("tools/list")):
			stream := "data: " + note + "\n\ndata: " + wireResult(wireID(string(data)), wireTyped) + "\n\n"
			wireReplying(stream, "Content-Type", "text/event-stream")(w, r)
			<-r.Context().Done() // a server need not end the stream
		default:
			http.Error(w, `{"error":"overloaded"}`, http.StatusServiceUnavailable)
		}
	}))
	wirePost(t.Context(), h, wireRequest(0, "initialize", "{}"))
	events := strings.Split(wirePost(t.Context(), h, wireCall(1, "typed"), "Mcp-Session-Id", "s").Body.String(), "\n\n")
	require.Len(t, events, 3)
	assert.Equal(t, "event: message\ndata: "+note, events[0])
	assert.Contains(t, events[1], `"id":1,"error":{"code":-32603,"message":"The server answered with HTTP status 503."}`)
}
