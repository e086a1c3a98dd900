package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc/oidctest"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// An httpUpstream is the tool server, over HTTP.
type httpUpstream struct {
	*httptest.Server
	ran, credentials transcript
}

func startUpstream(t *testing.T, stateless bool) *httpUpstream {
	u := &httpUpstream{}
	server := newToolServer(&u.ran)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
	u.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(&u.credentials, r.Header["Authorization"])
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(u.Close)
	return u
}

// gatewayWith returns the origin of a gateway in a process of its own, and its log.
func gatewayWith(t *testing.T, flags ...string) (string, *transcript) {
	cmd, log := bailiffProcess(t, append([]string{"proxy", "--listen", "0"}, flags...)...)
	startUntilTheEnd(t, cmd)
	return log.await(t, `guarding \S+ at (http://[\d.:]+)/`), log
}

type withToken struct {
	token string
	base  http.RoundTripper
}

func (w withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+w.token)
	return w.base.RoundTrip(r)
}

func TestOneGatewayForSeveralUpstreams(t *testing.T) {
	bank, shop, down := startUpstream(t, false), startUpstream(t, true), startUpstream(t, true)
	dir := t.TempDir()
	config, grants, audit := filepath.Join(dir, "gateway.yaml"), filepath.Join(dir, "grants.json"), filepath.Join(dir, "audit.jsonl")
	const shared = `"pay": {"limits": [{"counter": "all", "scope": "global", "window": "day", "max": 2}]}`
	overwrite(t, filepath.Join(dir, "bank.json"), `{"version": "1", "default": "deny", "tools": {`+shared+`}}`)
	overwrite(t, filepath.Join(dir, "shop.json"), `{"version": "1", "default": "allow", "tools": {`+shared+`}}`)
	overwrite(t, config, fmt.Sprintf(`version: 1
upstreams:
  bank: {url: %q, policy: bank.json, headers: {Authorization: "${BANK_KEY}"}}
  shop: {url: %q, policy: shop.json, path: /store}
  down: {url: %q, policy: shop.json}`, bank.URL, shop.URL, down.URL))
	t.Setenv("BANK_KEY", "own")
	all := succeed(t, "grant", "add", "all", "--grants", grants, "--expires", "1d")
	shopper := succeed(t, "grant", "add", "shopper", "--grants", grants, "--upstream", "shop")
	origin, log := gatewayWith(t, "--config", config, "--grants", grants, "--audit", audit, "--state", "memory")
	transport := func(token, path string) mcp.Transport {
		return &mcp.StreamableClientTransport{Endpoint: origin + path, HTTPClient: &http.Client{Transport: withToken{strings.TrimSpace(token), http.DefaultTransport}}, MaxRetries: -1}
	}

	down.Close()
	for want, refusing := range map[string]mcp.Transport{"Bad Gateway": transport(all, "/down/mcp"), "Forbidden": transport(shopper, "/bank/mcp")} {
		_, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), refusing, nil)
		assert.ErrorContains(t, err, want)
	}
	log.await(t, "down: the upstream server failed")

	atBank, atShop := connectTo(t, transport(all, "/bank/mcp"), nil), connectTo(t, transport(shopper, "/store"), nil)
	for _, tool := range []string{"echo", "pay", "pay"} {
		callTool(t, atBank, tool)
		callTool(t, atShop, tool)
	}
	assert.Equal(t, "[pay]", bank.ran.String())
	assert.Equal(t, "[echo][pay]", shop.ran.String(), "the global limit is one")
	assert.Regexp(t, `^(\[own\])+$`, bank.credentials.String())
	assert.Regexp(t, `^(\[\])+$`, shop.credentials.String())
	assert.Equal(t, 3, strings.Count(contentOf(t, audit), `"server":"bank"`))
	assert.Equal(t, 3, strings.Count(contentOf(t, audit), `"server":"shop"`))
}

func TestTheTypeScriptClientSignsInAndGetsApprovals(t *testing.T) {
	testenv.NodeDir(t)
	for era, revision := range map[string]string{"legacy": "2025-11-25", "modern": "2026-07-28"} {
		t.Run(era, func(t *testing.T) {
			t.Parallel()
			issuer, upstream, state := oidctest.Start(t), startUpstream(t, era == "modern"), filepath.Join(t.TempDir(), "state.db")
			// The issuer makes the resource that the client names the audience, so the port must be known first.
			spare := httptest.NewServer(nil)
			spare.Close()
			origin, _ := gatewayWith(t, "--listen", spare.Listener.Addr().String(), "--upstream", upstream.URL, "--state", state, "--ask-client",
				"--policy", tempFile(t, "p.json", payPolicy), "--oidc-issuer", issuer.URL, "--oidc-audience", spare.URL+"/mcp", "--oidc-scope", "payments")

			type reply struct {
				Text, Revision string
				Asked          int
			}
			payer := func(name string, more ...string) func() reply {
				client := testenv.Node(t, "oidc-client.mjs", append([]string{origin + "/mcp", name, era}, more...)...)
				calls, err := client.StdinPipe()
				require.NoError(t, err)
				output, err := client.StdoutPipe()
				require.NoError(t, err)
				replies, log := json.NewDecoder(output), &transcript{}
				client.Stderr = log
				startUntilTheEnd(t, client)
				return func() (got reply) {
					fmt.Fprintln(calls, `{"name": "pay", "arguments": {"amount": 60}}`)
					require.NoError(t, replies.Decode(&got), log)
					return got
				}
			}

			pay := payer("dana")
			assert.Contains(t, pay().Text, refused)
			assert.Empty(t, upstream.ran.String())
			held := heldCalls(t, "--state", state)
			require.Len(t, held, 1)
			assert.Equal(t, "oidc:dana", held[0].Grant)
			succeed(t, "approvals", "approve", held[0].ID, "--state", state)
			assert.Equal(t, reply{Text: "[pay]", Revision: revision}, pay())

			assert.Equal(t, reply{Text: "[pay][pay]", Revision: revision, Asked: 1}, payer("erin", "agree")())
			assert.Regexp(t, `^(\[\])+$`, upstream.credentials.String())
		})
	}
}

func TestGatewayMisuse(t *testing.T) {
	t.Chdir(t.TempDir())
	issuer, upstream := oidctest.Start(t), startUpstream(t, true)
	overwrite(t, "p.json", payPolicy)
	for name, settings := range map[string]string{"g.yaml": "policy: p.json", "lost.yaml": "policy: gone.json", "scoped.yaml": "policy: p.json, oidc_scopes: [a]"} {
		overwrite(t, name, fmt.Sprintf("version: 1\nupstreams:\n  a: {url: %q, %s}", upstream.URL, settings))
	}
	signIn := "--config g.yaml --oidc-issuer " + issuer.URL
	for args, want := range map[string]string{
		"--config=":                                     "--config is empty",
		"--config g.yaml --oidc-issuer=":                "--oidc-issuer is empty",
		"--config p.json":                               "p.json:1:",
		"--config lost.yaml":                            "gone.json",
		"--config g.yaml --policy p.json":               "--policy cannot go with --config",
		"--config g.yaml --oidc-audience a":             "need --oidc-issuer",
		"--config scoped.yaml":                          "need --oidc-issuer",
		signIn:                                          "give --oidc-audience",
		signIn + "/ --oidc-audience a":                  "must be the same",
		signIn + ` --oidc-audience a --oidc-scope "`:    "not one scope",
		signIn + " --oidc-audience a --public-url /mcp": "not an origin",
		"--grants " + os.DevNull + " --oidc-issuer " + issuer.URL + " --upstream " + upstream.URL: "give the policy",
	} {
		got := bailiff(t, append([]string{"proxy", "--listen", "0"}, strings.Fields(args)...)...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want, args)
	}
}

func TestAnIssuerAllowsAPublicAddress(t *testing.T) {
	flags := gatewayFlags{listen: "0.0.0.0:8080", issuer: "https://login.example", hosts: []string{"inner"}, publicURL: "https://MCP.example/"}
	config, err := flags.config()
	require.NoError(t, err)
	assert.Equal(t, "https://mcp.example", config.Site.Public)
	assert.Equal(t, []string{"inner", "mcp.example"}, config.Site.Hosts)
}

func TestUpstreamsShareOneBudget(t *testing.T) {
	arrived, release := make(chan struct{}, 1), make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- struct{}{}
		<-release
	}))
	defer slow.Close()
	defer close(release)
	quick, policy := startUpstream(t, true), tempFile(t, "p.json", `{"version": "1", "default": "allow"}`)
	origin, _ := gatewayWith(t, "--max-held-bytes", "4000000", "--state", "memory", "--config", tempFile(t, "g.json", fmt.Sprintf(
		`{"version": 1, "upstreams": {"slow": {"url": %q, "policy": %[3]q}, "quick": {"url": %[2]q, "policy": %[3]q}}}`, slow.URL, quick.URL, policy)))
	call := func(upstream string, bytes int) {
		body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"a":%q}}}`, strings.Repeat("x", bytes))
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, origin+"/"+upstream+"/mcp", strings.NewReader(body))
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if response, err := http.DefaultClient.Do(r); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	}
	const large = 1_200_000 // a grant's half has room for one
	call("quick", large)
	require.Equal(t, "[echo]", quick.ran.String())

	go call("slow", large)
	select {
	case <-arrived:
	case <-time.After(patience):
		t.Fatal("the call did not arrive")
	}
	call("quick", large)
	assert.Equal(t, "[echo]", quick.ran.String())
	call("quick", 10)
	assert.Equal(t, "[echo][echo]", quick.ran.String(), "a server that hangs holds up no other")
}

func TestAnUpstreamThatIsDownSilencesNoOther(t *testing.T) {
	down, policy := startUpstream(t, true), tempFile(t, "p.json", payPolicy)
	origin, log := gatewayWith(t, "--state", "memory", "--config", tempFile(t, "g.json", fmt.Sprintf(
		`{"version": 1, "upstreams": {"busy": {"url": %q, "policy": %q}, "quiet": {"url": %[1]q, "policy": %[2]q}}}`, down.URL, policy)))
	down.Close()
	const flood = 200
	for _, upstream := range append(slices.Repeat([]string{"busy"}, flood), "quiet") {
		response, err := http.Post(origin+"/"+upstream+"/mcp", "application/json", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
		require.NoError(t, err)
		response.Body.Close()
		require.Equal(t, http.StatusBadGateway, response.StatusCode)
	}
	log.await(t, "quiet: the upstream server failed")
	assert.Less(t, strings.Count(log.String(), "busy: the upstream server failed"), flood)
}

func TestABrokenPolicyLeavesNoFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	upstream := startUpstream(t, true).URL
	overwrite(t, "p.json", payPolicy)
	overwrite(t, "broken.json", payPolicy)
	succeed(t, "grant", "add", "ci", "--policy", "broken.json")
	overwrite(t, "g.yaml", fmt.Sprintf("version: 1\nupstreams:\n  a: {url: %q, policy: p.json}\n  b: {url: %[1]q, policy: broken.json}", upstream))
	for want, broken := range map[string]string{"broken.json": "{", "facts": `{"version": "1", "default": "allow", "facts": ["order"]}`} {
		overwrite(t, "broken.json", broken)
		for _, args := range []string{"--policy broken.json -- server", "--listen 0 --config g.yaml", "--listen 0 --grants grants.json --upstream " + upstream} {
			got := bailiff(t, strings.Fields("proxy --state state.db --audit audit.jsonl "+args)...)
			assert.Equal(t, 2, got.status, args)
			assert.Contains(t, got.stderr, want, args)
			assert.NoFileExists(t, "state.db", args)
			assert.NoFileExists(t, "audit.jsonl", args)
		}
	}
}
