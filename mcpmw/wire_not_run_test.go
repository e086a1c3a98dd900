package mcpmw_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/mcpmw"
)

const (
	wireFutureMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01"}`
	wireTooNew     = `{"supported":["2026-07-28"],"requested":"2099-01-01"}`
)

func wireRPCError(id any, code int, data string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"error":{"code":%d,"message":"","data":%s}}`, id, code, data)
}

func TestHTTPSpendsNothingOnlyOnACallThatProvablyDidNotRun(t *testing.T) {
	session := []string{"Mcp-Session-Id", "expired"}
	for name, c := range map[string]struct {
		status    int
		body      string
		challenge string
		headers   []string
		want      mcpmw.Outcome
	}{
		"a header mismatch":       {status: 400, body: wireRPCError(1, -32020, "null"), want: mcpmw.NotRun},
		"an unsupported version":  {status: 400, body: wireRPCError(1, -32022, wireTooNew), want: mcpmw.NotRun},
		"the same with 200":       {status: 200, body: wireRPCError(1, -32022, wireTooNew), want: mcpmw.NotRun},
		"a request left unread":   {status: 400, body: wireRPCError("null", -32000, "null"), want: mcpmw.NotRun},
		"an expired session":      {status: 404, body: "session not found", headers: session, want: mcpmw.NotRun},
		"the same in JSON-RPC":    {status: 404, body: wireRPCError("null", -32001, "null"), headers: session, want: mcpmw.NotRun},
		"too many requests":       {status: 429, want: mcpmw.NotRun},
		"an expired token":        {status: 401, want: mcpmw.NotRun},
		"a missing scope":         {status: 403, challenge: `Bearer error="insufficient_scope"`, want: mcpmw.NotRun},
		"a firewall's 403":        {status: 403, want: mcpmw.Unknown},
		"a reply that is too big": {status: 413, want: mcpmw.Unknown},
		"a 404 with no session":   {status: 404, want: mcpmw.Unknown},
		"a failed gateway":        {status: 503, want: mcpmw.Unknown},
		"a result with 429":       {status: 429, body: wireResult(1, wireFailure), want: mcpmw.Failed},
		"a tool's own -32020":     {status: 200, body: wireRPCError(1, -32020, "null"), want: mcpmw.Failed},
		"a tool's own -32022":     {status: 400, body: wireRPCError(1, -32022, "null"), want: mcpmw.Failed},
		"another hop's -32022":    {status: 400, body: wireRPCError(1, -32022, `{"supported":[],"requested":"2025-03-26"}`), want: mcpmw.Failed},
		"a version that it lists": {status: 400, body: wireRPCError(1, -32022, `{"supported":["2099-01-01"]}`), want: mcpmw.Failed},
		"a tool's own -32601":     {status: 404, body: wireRPCError(1, -32601, "null"), headers: session, want: mcpmw.Unknown},
		"a tool's own -32602":     {status: 400, body: wireRPCError(1, -32602, "null"), want: mcpmw.Failed},
	} {
		g := newWireGuard(t)
		h := g.HTTP(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("WWW-Authenticate", c.challenge)
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		call := wireRequest(1, "tools/call", `{"name":"once",`+wireFutureMeta+`}`)
		g.SetPolicy(denyingPolicy(t, `"tools":{"once":{"limits":[{"counter":"n","max":1,"window":"day"}]}}`))
		w := wirePost(t.Context(), h, call, c.headers...)
		assert.Equal(t, c.status, w.Code, name)
		assert.Equal(t, c.body, w.Body.String(), name)
		assert.Equal(t, []mcpmw.Outcome{c.want}, g.outcomes(), name)

		retried := wirePost(t.Context(), h, call, c.headers...).Body.String() == c.body
		assert.Equal(t, c.want == mcpmw.NotRun, retried, name)
	}
}

func TestHTTPKeepsTheChargeOfACallWhoseSessionWasDeletedUnderIt(t *testing.T) {
	g := newWireGuard(t)
	var h http.Handler
	h = g.HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost { // The tool is running.
			wireSend(r.Context(), h, w, http.MethodDelete, "", "Mcp-Session-Id", "s")
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	wirePost(t.Context(), h, wireCall(1, "pay"), "Mcp-Session-Id", "s")
	assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown}, g.outcomes())
}

func TestStdioSpendsNothingOnACallInAVersionThatTheServerLacks(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		future := func(id int) string { return wireRequest(id, "tools/call", `{"name":"echo",`+wireFutureMeta+`}`) }
		r.client.send(future(1), wireCall(2, "echo"), future(3), wireRequest(4, "ping", "{"+wireFutureMeta+"}"), wireCancel(4), future(4))
		r.server.got()
		r.server.send(wireRPCError(1, -32022, wireTooNew), wireRPCError(2, -32022, wireTooNew), wireRPCError(3, -32020, "null"), wireRPCError(4, -32022, wireTooNew))
		assert.Len(t, r.client.got(), 4)
		assert.Equal(t, []mcpmw.Outcome{mcpmw.NotRun, mcpmw.Failed, mcpmw.Failed, mcpmw.Unknown}, r.outcomes())
	}, nil)
}

func TestTheClientGetsTheServersRejectionOfOurOwnList(t *testing.T) {
	call := wireRequest(1, "tools/call", `{"name":"typed",`+wireFutureMeta+`}`)
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(call)
		r.server.send(wireRPCError(wireID(r.server.one()), -32022, wireTooNew))
		assert.Equal(t, wireRPCError(1, -32022, wireTooNew), r.client.one())
		assert.Empty(t, r.server.got())
	}, nil)

	rejecting := func(status int) http.Handler {
		return newWireGuard(t).HTTP(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, wireRPCError("null", -32022, wireTooNew))
		}))
	}
	w := wirePost(context.Background(), rejecting(http.StatusBadRequest), call)
	assert.Equal(t, http.StatusBadRequest, w.Code)
	assert.Equal(t, wireRPCError(1, -32022, wireTooNew), w.Body.String())
	w = wirePost(context.Background(), rejecting(http.StatusTooManyRequests), call)
	assert.Equal(t, http.StatusTooManyRequests, w.Code)
	assert.Equal(t, "7", w.Header().Get("Retry-After"))
}

func TestRefusalsThatAreJSONRPCErrors(t *testing.T) {
	for params, want := range map[string]string{
		`{"name":"wipe","task":{"ttl":1}}`:       `"id":1,"error":{"code":-32600,.*"data":{"code":"not_listed"`,
		`{"name":"wipe","task":null}`:            `"id":1,"result":.*"isError":true`,
		`{"name":"echo","requestState":"false"}`: `"id":1,"error":{"code":-32602,.*"data":{"code":"invalid_call"`,
	} {
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			r.client.send(wireRequest(1, "tools/call", params))
			assert.Regexp(t, want, r.client.one())
			assert.Empty(t, r.server.got())
		}, nil)
	}
}
