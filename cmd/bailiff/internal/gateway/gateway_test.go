package gateway_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
)

const sessionID = "Mcp-Session-Id"

func TestEachGrantHasItsPolicyAndCounters(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		t.Run(fmt.Sprint("stateless=", stateless), func(t *testing.T) {
			f := newFixture(t, setup{stateless: stateless})
			f.write("admin.yaml", "version: 1\ndefault: allow\nhide: [pay]\n")
			plain := f.connect(f.add(grants.Grant{Label: "plain"}))
			payer := f.connect(f.add(grants.Grant{Label: "payer", Scopes: []string{"pay"}, Claims: map[string]any{"tenant": "acme"}}))
			admin := f.connect(f.add(grants.Grant{Label: "admin", Policy: "admin.yaml"}))

			for _, tool := range []string{"get_status", "echo", "echo"} {
				assert.Equal(t, "done", f.call(plain, tool))
			}
			for _, tool := range []string{"echo", "pay", "wipe"} {
				assert.Contains(t, f.call(plain, tool), "Policy violation")
			}
			f.call(payer, "echo")
			f.call(payer, "pay")
			f.call(admin, "pay")
			f.call(admin, "wipe")
			assert.Equal(t, []string{"get_status", "echo", "echo", "echo", "pay", "wipe"}, noted(f, &f.ran))

			var listed []string
			for tool, err := range admin.Tools(t.Context(), nil) {
				require.NoError(t, err)
				listed = append(listed, tool.Name)
			}
			assert.Equal(t, []string{"echo", "get_status", "wipe"}, listed)
		})
	}
}

func TestWithoutGrantsEverybodyIsOneCaller(t *testing.T) {
	f := newFixture(t, setup{adjust: func(c *gateway.Config) { c.Grants = nil }})
	for _, token := range []bearer{"", "one", "two"} {
		f.call(f.connect(token), "echo")
	}
	assert.Len(t, noted(f, &f.ran), 2)
}

func TestOnlyALiveTokenGetsThrough(t *testing.T) {
	f := newFixture(t, setup{})
	revoked, live := f.add(grants.Grant{Label: "old"}), f.add(grants.Grant{Label: "new"})
	require.NoError(t, f.grants.Revoke("old"))

	for _, token := range []bearer{"", "guess", revoked, live + "x"} {
		response := f.post(token, initialize)
		assert.Equal(t, http.StatusUnauthorized, response.StatusCode)
		assert.Contains(t, response.Header.Get("WWW-Authenticate"), "Bearer")
	}
	assert.Equal(t, http.StatusUnauthorized, f.post("", initialize, "Authorization", "Basic "+string(live)).StatusCode)
	assert.Empty(t, noted(f, &f.upstream))
	assert.Equal(t, http.StatusOK, f.post("", initialize, "Authorization", "bearer "+string(live)).StatusCode)
}

func TestBrokenConfigurationRefuses(t *testing.T) {
	f := newFixture(t, setup{})
	token := f.add(grants.Grant{Label: "ci", Policy: "own.json"})
	assert.Equal(t, http.StatusServiceUnavailable, f.post(token, initialize).StatusCode, "it must not fall back on the default policy")
	assert.Empty(t, noted(f, &f.upstream))
	_, err := gateway.New(f.config)
	assert.ErrorContains(t, err, `grant "ci"`)

	f.write("own.json", defaultPolicy)
	assert.Equal(t, http.StatusOK, f.post(token, initialize).StatusCode)

	f.write("grants.json", `{"version": "1", "grants": [`)
	assert.Equal(t, http.StatusServiceUnavailable, f.post(token, initialize).StatusCode)
	reports := noted(f, &f.reports)
	require.Len(t, reports, 2)
	assert.Contains(t, reports[0], "own.json")
	assert.Contains(t, reports[1], filepath.Join(f.dir, "grants.json:1:"))
}

func TestOneGrantStaysOutOfAnothersSession(t *testing.T) {
	f := newFixture(t, setup{})
	owner, other := f.add(grants.Grant{Label: "owner"}), f.add(grants.Grant{Label: "other"})
	id, own := f.newSession(owner), f.newSession(other)
	bare, _, _ := strings.Cut(id, ".")
	_, ownSignature, _ := strings.Cut(own, ".")

	before := len(noted(f, &f.upstream))
	for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodDelete} {
		for _, headers := range [][]string{
			{sessionID, id}, {sessionID, bare}, {sessionID, bare + "." + ownSignature},
			{sessionID, own, sessionID, id}, {sessionID, own + ", " + id},
		} {
			assert.Equal(t, http.StatusNotFound, f.open(other, method, callEcho, headers...).StatusCode, "%s %q", method, headers)
		}
	}
	assert.Len(t, noted(f, &f.upstream), before)

	f.post(owner, callEcho, sessionID, id)
	assert.Equal(t, []string{"echo"}, noted(f, &f.ran))
	assert.Equal(t, bare, noted(f, &f.upstream)[before].Header.Get(sessionID))
}

func TestOnlyTheProtocolCrosses(t *testing.T) {
	f := newFixture(t, setup{
		adjust: func(c *gateway.Config) { c.Upstreams[0].Header = http.Header{"X-Api-Key": {"upstream's own"}} },
		upstream: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Set-Cookie", "upstream=secret")
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"jsonrpc":"2.0","id":1,"result":{}}`)
		}),
	})
	token := f.add(grants.Grant{Label: "ci"})
	endpoint := f.url
	f.url += "?sessionId=another&access_token=" + string(token)
	response := f.post(token, initialize, "Cookie", string(token), "X-Api-Key", "mine", "Mcp-Protocol-Version", "2025-11-25",
		"Last-Event-ID", "7", "X-Forwarded-For", "192.0.2.1", "Mcp-Session_Id", "another", "Mcp-Session.Id", "another", "Mcp-Param-Tenant_id", "1")
	require.Equal(t, http.StatusOK, response.StatusCode)
	assert.Empty(t, response.Header.Get("Set-Cookie")+response.Header.Get("Access-Control-Allow-Origin"))

	got := noted(f, &f.upstream)[0]
	assert.Equal(t, "/rpc?tenant=1", got.RequestURI)
	got.Header.Del("Content-Length")
	assert.Equal(t, http.Header{
		"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}, "User-Agent": {"Go-http-client/1.1"},
		"Mcp-Protocol-Version": {"2025-11-25"}, "Mcp-Param-Tenant_id": {"1"}, "X-Api-Key": {"upstream's own"},
	}, got.Header)

	f.url = endpoint + "/../admin"
	assert.Equal(t, http.StatusNotFound, f.post(token, initialize).StatusCode)
}

func TestUpstreamCannotSendTheClientElsewhere(t *testing.T) {
	for status, want := range map[int]string{http.StatusTemporaryRedirect: "/rpc/)", http.StatusUnauthorized: "--upstream-header"} {
		f := newFixture(t, setup{upstream: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/rpc/")
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(status)
		})})
		response := f.post(f.add(grants.Grant{Label: "ci"}), initialize)
		assert.Equal(t, http.StatusBadGateway, response.StatusCode)
		assert.Empty(t, response.Header.Get("Location")+response.Header.Get("WWW-Authenticate"))
		assert.Contains(t, noted(f, &f.reports)[0], want)
	}
}

func TestHostAndOrigin(t *testing.T) {
	const page = "https://app.example.com"
	f := newFixture(t, setup{adjust: func(c *gateway.Config) {
		c.Grants, c.Site = nil, gateway.Site{Hosts: []string{"mcp.example.com"}, Origins: []string{page}}
	}})
	for _, header := range [][]string{
		{"Host", "rebound.example"}, {"Host", "localhost.example"}, {"Host", "127.0.0.1.example:80"},
		{"Origin", "https://other.example"}, {"Origin", "null"}, {"Origin", "http://localhost:3000"}, {"Origin", page + ".example"},
	} {
		assert.Equal(t, http.StatusForbidden, f.post("", initialize, header...).StatusCode, header)
	}
	preflight := f.open("", http.MethodOptions, "", "Origin", page, "Access-Control-Request-Headers", "authorization")
	assert.Equal(t, "authorization", preflight.Header.Get("Access-Control-Allow-Headers"))
	assert.Empty(t, noted(f, &f.upstream))

	for _, host := range []string{"localhost:1", "[::1]:1", "MCP.example.com:443"} {
		assert.Equal(t, http.StatusOK, f.post("", initialize, "Host", host).StatusCode, host)
	}
	response := f.post("", initialize, "Origin", page)
	assert.Equal(t, http.StatusOK, response.StatusCode)
	assert.Equal(t, page, response.Header.Get("Access-Control-Allow-Origin"))
}

func TestParseOrigin(t *testing.T) {
	for text, want := range map[string]string{
		"HTTPS://App.example.com:443/": "https://app.example.com",
		"http://localhost:6274":        "http://localhost:6274",
		"*":                            "", "null": "", "example.com": "", "https://*.example.com": "", "https://example.com/app": "",
	} {
		got, err := gateway.ParseOrigin(text)
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil, text)
	}
}

func TestOpenStreamsEnd(t *testing.T) {
	const listen = `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{
		"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},
		"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}}}`
	for name, end := range map[string]func(*fixture){
		"on revocation": func(f *fixture) { require.NoError(f, f.grants.Revoke("ci")) },
		"on shutdown":   func(f *fixture) { f.gateway.EndStreams() },
	} {
		for _, modern := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", modern=", modern), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, setup{stateless: modern})
				token := f.add(grants.Grant{Label: "ci"})
				var stream *http.Response
				if modern {
					stream = f.open(token, http.MethodPost, listen, "Mcp-Method", "subscriptions/listen", "Mcp-Protocol-Version", "2026-07-28")
				} else {
					stream = f.open(token, http.MethodGet, "", sessionID, f.newSession(token))
				}
				require.Equal(t, "text/event-stream", stream.Header.Get("Content-Type"))

				end(f)
				giveUp := time.AfterFunc(20*time.Second, func() { stream.Body.Close() })
				_, _ = io.Copy(io.Discard, stream.Body)
				assert.True(t, giveUp.Stop(), "the stream is still open")
			})
		}
	}
}

func TestATrailingSlashIsServedAndGuarded(t *testing.T) {
	f := newFixture(t, setup{})
	f.url += "/"
	assert.Equal(t, http.StatusUnauthorized, f.post("", initialize).StatusCode)
	session := f.connect(f.add(grants.Grant{Label: "ci"}))
	assert.Contains(t, f.call(session, "wipe"), "Policy violation")
	f.call(session, "echo")
	assert.Equal(t, []string{"echo"}, noted(f, &f.ran))
}

func TestOnlyTheGatewaysOwnLoopbackOriginNeedsNoFlag(t *testing.T) {
	f := newFixture(t, setup{adjust: func(c *gateway.Config) { c.Grants, c.Site.AnyHost = nil, true }})
	own := strings.TrimSuffix(strings.TrimPrefix(f.url, "http://"), gateway.Path)
	_, port, _ := strings.Cut(own, ":")
	for _, c := range []struct {
		host, origin string
		want         int
	}{
		{own, "http://" + own, http.StatusOK},
		{own, "http://localhost:" + port, http.StatusOK},
		{"localhost:1", "http://localhost:1", http.StatusOK}, // a forwarded port
		{own, "https://" + own, http.StatusForbidden},
		{own, "http://127.0.0.1:1", http.StatusForbidden},
		{own, "http://127.0.0.1", http.StatusForbidden},
		{own, "http://127.0.0.2:" + port, http.StatusForbidden},
		{"rebound.example:" + port, "http://rebound.example:" + port, http.StatusForbidden},
	} {
		assert.Equal(t, c.want, f.post("", initialize, "Host", c.host, "Origin", c.origin).StatusCode, c)
	}
}

func TestRevocationEndsAReplyThatIsNotRead(t *testing.T) {
	t.Parallel()
	f := newFixture(t, setup{upstream: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":2,"result":{"padding":"%s"}}`, strings.Repeat("x", 12<<20))
	})})
	unread := f.open(f.add(grants.Grant{Label: "ci"}), http.MethodPost, callEcho)
	require.NoError(t, f.grants.Revoke("ci"))

	giveUp := time.AfterFunc(10*time.Second, func() { unread.Body.Close() })
	f.gateway.Wait()
	require.True(t, giveUp.Stop(), "the gateway still holds the reply")
	_, err := io.Copy(io.Discard, unread.Body)
	assert.Error(t, err)
}

func TestAClientHearsThatItsGrantsPolicyHasReloaded(t *testing.T) {
	t.Parallel()
	f := newFixture(t, setup{})
	f.write("own.yaml", "version: 1\ndefault: allow\n")
	token := f.add(grants.Grant{Label: "ci", Policy: "own.yaml"})
	session := f.newSession(token)
	stream := f.open(token, http.MethodGet, "", sessionID, session)
	defer time.AfterFunc(20*time.Second, func() { stream.Body.Close() }).Stop()

	f.write("own.yaml", "version: 1\ndefault: deny\n")
	for lines := bufio.NewScanner(stream.Body); !strings.Contains(lines.Text(), "notifications/tools/list_changed"); {
		require.True(t, lines.Scan())
	}
	f.post(token, callEcho, sessionID, session)
	assert.Empty(t, noted(f, &f.ran))
}
