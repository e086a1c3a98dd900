package gateway_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc/oidctest"
	"github.com/toolbailiff/bailiff/mcpmw"
	guardsetup "github.com/toolbailiff/bailiff/mcpmw/setup"
)

const (
	defaultPolicy = `{"version": "1", "default": "deny", "hide": ["wipe"], "categories": {"read": {}}, "tools": {
		"echo": {"rate_limit": {"max": 2, "window": "hour", "scope": "grant"}},
		"pay": {"require": [{"conditions": [
			{"path": "caller.scopes", "op": "contains", "value": "pay"},
			{"path": "caller.claims.tenant", "op": "eq", "value": "acme"}]}]}}}`
	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
	callEcho   = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"echo"}}`
)

// A fixture is a gateway in front of a real server.
type fixture struct {
	*testing.T
	url, dir string
	grants   *grants.File
	config   gateway.Config
	gateway  *gateway.Gateway

	mu       sync.Mutex
	ran      []string        // tools whose handler was entered
	upstream []*http.Request // requests that got through
	reports  []string
}

type setup struct {
	stateless bool
	upstream  http.Handler     // in place of the MCP server
	issuer    *oidctest.Issuer // whose clock the gateway then has
	adjust    func(*gateway.Config)
}

func newFixture(t *testing.T, s setup) *fixture {
	f := &fixture{T: t, dir: t.TempDir()}
	f.write("default.json", defaultPolicy)
	f.grants = grants.At(f.write("grants.json", `{"version": "1", "grants": []}`))
	if s.upstream == nil {
		s.upstream = f.newServer(s.stateless)
	}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		note(f, &f.upstream, r.Clone(context.Background()))
		s.upstream.ServeHTTP(w, r)
	}))
	t.Cleanup(upstream.Close)
	target, err := url.Parse(upstream.URL + "/rpc?tenant=1")
	require.NoError(t, err)

	report := func(err error) { note(f, &f.reports, err.Error()) }
	f.config = gateway.Config{
		Upstreams: []gateway.Upstream{{Name: "first", Path: gateway.Path, URL: target, Audience: oidctest.Audience, Guard: f.newGuard(), Report: report}},
		Grants:    f.grants, SessionKey: []byte("key"), Now: time.Now,
	}
	if s.issuer != nil {
		f.config.Now = s.issuer.Now
		f.config.Issuer, err = oidc.Discover(t.Context(), s.issuer.URL, f.config.Now, report)
		require.NoError(t, err)
	}
	if s.adjust != nil {
		s.adjust(&f.config)
	}
	f.gateway, err = gateway.New(f.config)
	require.NoError(t, err)
	front := httptest.NewServer(f.gateway)
	t.Cleanup(front.Close)
	f.url = front.URL + gateway.Path
	return f
}

func note[T any](f *fixture, list *[]T, item T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*list = append(*list, item)
}

func noted[T any](f *fixture, list *[]T) []T {
	f.mu.Lock()
	defer f.mu.Unlock()
	return *list
}

func (f *fixture) newServer(stateless bool) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture", Version: "1"}, nil)
	for _, name := range []string{"echo", "get_status", "pay", "wipe"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			note(f, &f.ran, name)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil, nil
		})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
}

func (f *fixture) newGuard() *mcpmw.Guard {
	guard, closeAll, err := guardsetup.Open(f.Context(), guardsetup.Config{Policy: filepath.Join(f.dir, "default.json"), PolicyFor: gateway.PolicyFile})
	require.NoError(f, err)
	f.Cleanup(func() { require.NoError(f, closeAll()) })
	return guard
}

func (f *fixture) write(name, text string) string {
	path := filepath.Join(f.dir, name)
	require.NoError(f, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (f *fixture) add(grant grants.Grant) bearer {
	token, err := f.grants.Add(grant)
	require.NoError(f, err)
	return bearer(token)
}

// A bearer is a token, and a transport that sends it.
type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if b != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+string(b))
	}
	return http.DefaultTransport.RoundTrip(r)
}

func (f *fixture) connect(token bearer) *mcp.ClientSession {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(f.Context(), &mcp.StreamableClientTransport{Endpoint: f.url, HTTPClient: &http.Client{Transport: token}}, nil)
	require.NoError(f, err)
	f.Cleanup(func() { session.Close() })
	return session
}

func (f *fixture) call(session *mcp.ClientSession, tool string) string {
	result, err := session.CallTool(f.Context(), &mcp.CallToolParams{Name: tool})
	require.NoError(f, err)
	return result.Content[0].(*mcp.TextContent).Text
}

// open sends one request, with more headers as name, value, name, value.
func (f *fixture) open(token bearer, method, body string, headers ...string) *http.Response {
	r, err := http.NewRequestWithContext(f.Context(), method, f.url, strings.NewReader(body))
	require.NoError(f, err)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	response, err := token.RoundTrip(r)
	require.NoError(f, err)
	f.Cleanup(func() { response.Body.Close() })
	return response
}

// post is like open, and waits for the whole reply.
func (f *fixture) post(token bearer, body string, headers ...string) *http.Response {
	response := f.open(token, http.MethodPost, body, headers...)
	_, err := io.Copy(io.Discard, response.Body)
	require.NoError(f, err)
	return response
}

func (f *fixture) newSession(token bearer) string {
	id := f.post(token, initialize).Header.Get("Mcp-Session-Id")
	require.NotEmpty(f, id)
	return id
}
