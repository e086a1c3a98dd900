package mcpmw_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var wireListen = wireRequest(1, "subscriptions/listen", `{"notifications":{"toolsListChanged":true}}`)

func wireAck(agreed string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"notifications":%s,"_meta":{"io.modelcontextprotocol/subscriptionId":1}}}`, agreed)
}

func TestClientsAreToldThatListsCanChange(t *testing.T) {
	for _, c := range []struct{ method, result, want string }{
		{"initialize", `{"capabilities":{"tools":{},"logging":{}}}`, `{"capabilities":{"tools":{"listChanged":true},"logging":{}}}`},
		{"server/discover", `{"capabilities":{"tools":{"listChanged":false}}}`, `{"capabilities":{"tools":{"listChanged":true}}}`},
		{"initialize", `{"capabilities":{"logging":{}}}`, `{"capabilities":{"logging":{}}}`},
		{"tools/list", `{"tools":[],"ttlMs":86400000}`, `{"tools":[],"ttlMs":30000,"cacheScope":"private"}`},
	} {
		h := newWireGuard(t).HTTP(wireReplying(wireResult(1, c.result)))
		assert.Equal(t, wireResult(1, c.want), wirePost(t.Context(), h, wireRequest(1, c.method, "{}")).Body.String())
	}
}

func TestASubscriptionOutlivesAServerThatHasNoPartInIt(t *testing.T) {
	for _, answers := range [][]string{{wireAck("{}"), wireResult(1, "{}")}, {wireRPCError(1, -32601, "null")}} {
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			r.client.send(wireListen)
			r.server.one()
			r.server.send(answers...)
			assert.Equal(t, wireAck(`{"toolsListChanged":true}`), r.client.one())
			r.SetPolicy(r.Policy())
			assert.Contains(t, r.client.one(), "tools/list_changed")
		}, nil)

		synctest.Test(t, func(t *testing.T) {
			g, w := newWireGuard(t), httptest.NewRecorder()
			server := wireReplying(answers[0])
			if len(answers) > 1 {
				server = wireReplying("data: "+strings.Join(answers, "\n\ndata: ")+"\n\n", "Content-Type", "text/event-stream")
			}
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			go wireSend(ctx, g.HTTP(server), w, http.MethodPost, wireListen)
			synctest.Wait()
			g.SetPolicy(g.Policy())
			synctest.Wait()
			events := strings.Split(w.Body.String(), "\n\n")
			require.Len(t, events, 3)
			assert.Equal(t, "text/event-stream", w.Header().Get("Content-Type"))
			assert.Contains(t, events[0], wireAck(`{"toolsListChanged":true}`))
			assert.Contains(t, events[1], "tools/list_changed")
		})
	}
}

func TestStdioEndsASubscriptionThatTheServerEnds(t *testing.T) {
	for _, end := range []string{wireCancel(1), wireResult(1, "{}")} {
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			r.client.send(wireListen, wireCall(2, "echo"))
			r.server.got()
			r.server.send(wireAck(`{"resourceSubscriptions":["a:b"]}`), end, wireCancel(2))
			assert.Equal(t, []string{wireAck(`{"resourceSubscriptions":["a:b"],"toolsListChanged":true}`), end, wireCancel(2)}, r.client.got())
			r.SetPolicy(r.Policy())
			assert.Empty(t, r.client.got())

			r.client.send(wireListen, wireCall(2, "echo"))
			assert.Equal(t, wireListen, r.server.one())
			assert.Contains(t, r.client.one(), "still in flight", "the server cancelled a request 2 of its own")
		}, nil)
	}
}

func TestHTTPTellsASessionWithoutAStreamWithItsNextReply(t *testing.T) {
	g := newWireGuard(t)
	h := g.HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data, _ := io.ReadAll(r.Body); r.Method == http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else {
			wireReplying(wireResult(wireID(string(data)), wireSuccess), "Mcp-Session-Id", "s")(w, r)
		}
	}))
	call := func() string {
		return wirePost(t.Context(), h, wireCall(1, "echo"), "Mcp-Session-Id", "s").Body.String()
	}
	wirePost(t.Context(), h, wireRequest(0, "initialize", "{}"))
	wireSend(t.Context(), h, httptest.NewRecorder(), http.MethodGet, "", "Mcp-Session-Id", "s")
	response := wireResult(1, wireSuccess)
	assert.Equal(t, response, call())
	g.SetPolicy(g.Policy())
	assert.Equal(t, "event: message\ndata: "+wireChanged+"\n\nevent: message\ndata: "+response+"\n\n", call())
	assert.Equal(t, response, call())
}
