package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/child"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
)

// A scannedShop is a real server that counts the runs of each tool.
type scannedShop struct {
	*mcp.Server
	mu   sync.Mutex
	runs map[string]int
}

func newScannedShop() *scannedShop {
	s := &scannedShop{runs: map[string]int{}}
	s.Server = mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.2"}, &mcp.ServerOptions{PageSize: 2})
	schema := json.RawMessage(`{"type": "object", "properties": {"id": {"maximum": 1e2}}}`)
	for _, name := range []string{"list_orders", "update_product", "run_report", "delete_shop", "create_refund"} {
		s.AddTool(&mcp.Tool{Name: name, InputSchema: schema}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.runs[name]++
			return &mcp.CallToolResult{}, nil
		})
	}
	return s
}

func (s *scannedShop) get(*http.Request) *mcp.Server { return s.Server }

func scanAddress(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func scanClient(t *testing.T, transport mcp.Transport) (*mcp.ClientSession, []string) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	var listed []string
	for tool, err := range session.Tools(t.Context(), nil) {
		require.NoError(t, err)
		listed = append(listed, tool.Name)
	}
	return session, listed
}

func TestScanOverHTTP(t *testing.T) {
	shop := newScannedShop()
	stateless := mcp.NewStreamableHTTPHandler(shop.get, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
	for name, handler := range map[string]http.Handler{
		"with sessions": mcp.NewStreamableHTTPHandler(shop.get, nil),
		"stateless":     stateless,
		"HTTP+SSE":      mcp.NewSSEHandler(shop.get, nil),
		"no handshake": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Protocol-Version") != "2026-07-28" {
				http.Error(w, "unsupported version", http.StatusBadRequest)
				return
			}
			stateless.ServeHTTP(w, r)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			report := scanJSON(t, 0, "--url", scanAddress(t, handler))
			assert.Equal(t, scannedServer{Name: "shop", Version: "1.2", DemandedAuth: new(false)}, report.Server)
			assert.Len(t, report.Tools, 5)
		})
	}
	assert.Empty(t, shop.runs)
}

func TestScanWithAuthentication(t *testing.T) {
	shop := mcp.NewStreamableHTTPHandler(newScannedShop().get, nil)
	address := scanAddress(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		shop.ServeHTTP(w, r)
	}))
	assert.Contains(t, bailiff(t, "scan", "--url", address).stderr, "demands authentication (HTTP 401): put a bearer token in")
	assert.Contains(t, bailiff(t, "scan", "--url", address, "--header", "Authorization: no").stderr, "did not accept")
	assert.True(t, *scanJSON(t, 0, "--url", address, "--header", "Authorization: Bearer sesame").Server.DemandedAuth)

	t.Setenv("BAILIFF_SCAN_TOKEN", "sesame")
	assert.True(t, *scanJSON(t, 0, "--url", address).Server.DemandedAuth)
	assert.False(t, *scanJSON(t, 0, "--url", scanAddress(t, shop)).Server.DemandedAuth)

	elsewhere := scanAddress(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token went to another origin") }))
	got := bailiff(t, "scan", "--url", scanAddress(t, http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect)))
	assert.Contains(t, got.stderr, "the server points to "+elsewhere)
}

func TestScanSaysWhatWentWrongOverHTTP(t *testing.T) {
	assert.Contains(t, bailiff(t, "scan", "--url", scanAddress(t, http.NotFoundHandler())).stderr, "(HTTP 404); check the URL's path")

	hangsUp := scanAddress(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	got := bailiff(t, "scan", "--url", hangsUp+"/mcp?key=hunter2")
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "cannot scan 127.0.0.1:")
	assert.NotContains(t, got.stderr, "hunter2")
}

func TestScanTimesOutOverHTTP(t *testing.T) {
	silent := scanAddress(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	got := bailiff(t, "scan", "--timeout", "50ms", "--url", silent)
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "no answer to initialize: timed out after 50ms")
}

func TestTheRecommendedPolicyOnARealServer(t *testing.T) {
	shop, out := newScannedShop(), filepath.Join(t.TempDir(), "policy.json")
	scanJSON(t, 0, "--pin", "--out", out, "--url", scanAddress(t, mcp.NewStreamableHTTPHandler(shop.get, nil)))
	p, err := policyfile.Load(out)
	require.NoError(t, err)
	clock := mcptest.NewClock(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC))
	guard, err := mcpmw.New(p, mcpmw.WithClock(clock.Now))
	require.NoError(t, err)
	gosdk.Protect(shop.Server, guard)

	near, far := mcp.NewInMemoryTransports()
	_, err = shop.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	session, listed := scanClient(t, near)
	assert.ElementsMatch(t, []string{"list_orders", "update_product", "run_report", "create_refund"}, listed)

	callEach := func(times int) {
		for _, name := range append(listed, "delete_shop") {
			for range times {
				_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name})
				require.NoError(t, err)
			}
		}
	}
	callEach(32)
	assert.Equal(t, map[string]int{"list_orders": 32, "update_product": 30, "run_report": 10}, shop.runs)
	clock.Advance(62 * time.Second)
	callEach(1)
	assert.Equal(t, map[string]int{"list_orders": 33, "update_product": 31, "run_report": 11}, shop.runs)
}

// A tool whose pin the guard computed differently would leave the list.
func TestScanPinsAgreeWithTheGuard(t *testing.T) {
	for server, argument := range map[string]string{"server-filesystem": t.TempDir(), "server-everything": "stdio"} {
		t.Run(server, func(t *testing.T) {
			argv := []string{"node", filepath.Join(testenv.NodeDir(t), "node_modules", "@modelcontextprotocol", server, "dist", "index.js"), argument}
			out := filepath.Join(t.TempDir(), "policy.json")
			var want []string
			for _, tool := range scanJSON(t, 0, append([]string{"--pin", "--out", out, "--"}, argv...)...).Tools {
				// Only a hint says that these two destroy, so they wait for approval.
				if tool.Category != "destructive" || tool.Name == "edit_file" || tool.Name == "move_file" {
					want = append(want, tool.Name)
				}
			}
			require.Greater(t, len(want), 10)

			p, err := policyfile.Load(out)
			require.NoError(t, err)
			guard, err := mcpmw.New(p)
			require.NoError(t, err)
			process, err := child.Start(argv, io.Discard)
			require.NoError(t, err)
			defer process.Stop(0)
			fromClient, toGuard := io.Pipe()
			fromGuard, toClient := io.Pipe()
			go func() {
				_ = guard.Stdio(t.Context(), mcpmw.Peer{From: fromClient, To: toClient}, mcpmw.Peer{From: process, To: process})
			}()
			_, listed := scanClient(t, &mcp.IOTransport{Reader: fromGuard, Writer: toGuard})
			assert.ElementsMatch(t, want, listed)
		})
	}
}
