package mcpmw_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
)

func TestOurOwnRequestsHaveIDsLikeTheClients(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send(wireCall(1, "typed"))
		id := wireID(r.server.one())
		_, err := strconv.ParseInt(id, 10, 32)
		require.NoError(t, err)

		r.client.send(wireRequest(`"`+id+`"`, "vendor/echo", wireTyped), wireRequest(id+".0", "ping", "{}"), wireCancel(id), wireResult(id, wireTyped))
		assert.Len(t, r.client.got(), 2)
		assert.Empty(t, r.server.got(), "the client has named the guard's request")
		r.server.send(wireResult(id, wireTyped), wireChanged)
		assert.Equal(t, wireCall(1, "typed"), r.server.one())

		r.client.send(wireCall(`"a"`, "typed"))
		assert.Regexp(t, `^".+"$`, wireID(r.server.one()))
	}, nil)
}

// Each way of writing a response serves for the guard's list, the client's list and a call.
func TestHTTPReadsAnImperfectServer(t *testing.T) {
	const events = "text/event-stream"
	for name, c := range map[string]struct{ media, before, after string }{
		"a byte-order mark":       {before: "\ufeff"},
		"a batch of one":          {before: "[", after: "]"},
		"a keep-alive object":     {events, "data: {\"alive\":true}\n\ndata: ", "\n\n"},
		"a keep-alive word":       {events, "data: ping\n\ndata:\n\n: hi\n\ndata: ", "\n\ndata: ping\n\n"},
		"a keep-alive with tools": {events, "data: {\"tools\":2}\n\ndata: ", "\n\n"},
		"a mark in an event":      {events, "data: \ufeff", "\n\n"},
	} {
		g := newWireGuard(t)
		h := g.HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			data, _ := io.ReadAll(r.Body)
			result := wireSuccess
			if strings.Contains(string(data), "tools/list") {
				result = `{"tools":[{"name":"wipe"},{"name":"typed","inputSchema":{}}]}`
			}
			wireReplying(c.before+wireResult(wireID(string(data)), result)+c.after, "Content-Type", c.media)(w, r)
		}))
		assert.Contains(t, wirePost(t.Context(), h, wireCall(1, "typed")).Body.String(), wireResult(1, wireSuccess), name)
		assert.Equal(t, []mcpmw.Outcome{mcpmw.Succeeded}, g.outcomes(), name)
		list := wirePost(t.Context(), h, wireRequest(2, "tools/list", "{}")).Body.String()
		assert.Contains(t, list, `{"tools":[{"name":"typed"`, name)
		assert.NotContains(t, list, "error", name)
	}
}

func TestHTTPAnswersAListWhoseStreamHoldsNothingReadable(t *testing.T) {
	h := newWireGuard(t).HTTP(wireReplying("data: wipe\n\n", "Content-Type", "text/event-stream"))
	got := wirePost(t.Context(), h, wireRequest(1, "tools/list", "{}")).Body.String()
	assert.Contains(t, got, `"id":1,"error"`)
	assert.NotContains(t, got, "wipe")
}

func TestHTTPTakesOurOwnListFromTheSessionsStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		responses := make(chan string, 1)
		h := newWireGuard(t).HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch data, _ := io.ReadAll(r.Body); {
			case r.Method == http.MethodGet:
				wireReplying("data: "+<-responses+"\n\n", "Content-Type", "text/event-stream")(w, r)
			case strings.Contains(string(data), "tools/list"):
				w.WriteHeader(http.StatusAccepted)
				responses <- wireResult(wireID(string(data)), wireTyped)
			default:
				wireReplying(wireResult(1, wireSuccess), "Mcp-Session-Id", "s")(w, r)
			}
		}))
		wirePost(t.Context(), h, wireRequest(1, "initialize", "{}"))
		go wireSend(t.Context(), h, httptest.NewRecorder(), http.MethodGet, "", "Mcp-Session-Id", "s")
		assert.Equal(t, wireResult(1, wireSuccess), wirePost(t.Context(), h, wireCall(1, "typed"), "Mcp-Session-Id", "s").Body.String())
	})
}

func TestStdioReadsImperfectPeers(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.client.send("\ufeff"+wireCall(1, "echo"), wireCall(2, "echo"), "\ufeff"+wireCall(3, "wipe"), "\ufeff\ufeff"+wireCall(4, "wipe"))
		assert.Equal(t, []string{wireCall(1, "echo"), wireCall(2, "echo")}, r.server.got())
		assert.Len(t, r.client.got(), 2)

		const everyMember = `{"jsonrpc":"2.0","id":2,"method":null,"params":null,"result":{},"error":null}`
		r.server.send("\ufeff"+wireResult(1, wireSuccess), everyMember)
		assert.Equal(t, []string{wireResult(1, wireSuccess), everyMember}, r.client.got())
		assert.Equal(t, []mcpmw.Outcome{mcpmw.Succeeded, mcpmw.Succeeded}, r.outcomes())
	}, nil)
}

func TestOurOwnListFollowsAnEmptyCursor(t *testing.T) {
	const endsEmpty = `{"tools":[{"name":"typed","inputSchema":{}}],"nextCursor":""}`
	for _, pages := range [][2]string{
		{`"result":{"tools":[{"name":"echo"}],"nextCursor":""}`, `"result":` + wireTyped},
		{`"result":` + endsEmpty, `"result":` + endsEmpty},
		{`"result":` + endsEmpty, `"error":{"code":-32602,"message":"bad cursor"}`},
	} {
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			r.client.send(wireCall(1, "typed"))
			for i, page := range pages {
				request := r.server.one()
				assert.Equal(t, i == 1, strings.Contains(request, `"cursor":""`))
				r.server.send(`{"id":` + wireID(request) + `,` + page + `}`)
			}
			assert.Equal(t, wireCall(1, "typed"), r.server.one())
		}, nil)
	}
}
