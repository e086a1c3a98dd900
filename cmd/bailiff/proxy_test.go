package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

const (
	refused   = "Policy violation"
	payPolicy = `{"version": "1", "default": "deny", "hide": ["wipe"], "history": {"paid": {"window": "hour"}}, "tools": {
		"echo": {},
		"pay": {
			"records": ["paid"],
			"approval_if": [{"conditions": [{"path": "args.amount", "op": "gt", "value": 50}]}],
			"limits": [{"counter": "spend", "window": "day", "max": 100, "increment_from": "args.amount"}]}}}`
)

// openStdioProxy starts a proxy as a client does, in front of the tool server.
func openStdioProxy(t *testing.T, options *mcp.ClientOptions, flags ...string) (*mcp.ClientSession, *transcript) {
	t.Helper()
	cmd, log := bailiffProcess(t, slices.Concat([]string{"proxy"}, flags, []string{"--", os.Args[0], asServer})...)
	return connectTo(t, &mcp.CommandTransport{Command: cmd}, options), log
}

func heldCalls(t *testing.T, flags ...string) []approval.Request {
	t.Helper()
	var report struct{ Requests []approval.Request }
	require.NoError(t, json.Unmarshal([]byte(succeed(t, append([]string{"approvals", "list", "--json"}, flags...)...)), &report))
	return report.Requests
}

func TestStateOutlivesTheProxyAndIsApartForEachServer(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	policy := tempFile(t, "policy.json", payPolicy)
	pay := func(flags ...string) string {
		session, _ := openStdioProxy(t, nil, append(flags, "--policy", policy)...)
		defer session.Close()
		return callTool(t, session, "pay", "amount", 40)
	}
	assert.Equal(t, "[pay]", pay())
	assert.Equal(t, "[pay]", pay())
	assert.Contains(t, pay(), refused)
	assert.Equal(t, "[pay]", pay("--name", "other"))
	assert.Equal(t, "[pay]", pay("--grant", "dana"))
	assert.Equal(t, "[pay]", pay("--state", "memory"))
	assert.Regexp(t, `(?m)^other +spend +limit/grant .* 40 `, succeed(t, "usage"))
}

func TestApprovalsAndUsage(t *testing.T) {
	for name, location := range map[string]func(*testing.T) string{
		"SQLite": func(t *testing.T) string { return filepath.Join(t.TempDir(), "new", "state.db") },
		"Redis":  func(t *testing.T) string { return "redis://" + redistest.Start(t).Addr },
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("BAILIFF_STATE", location(t))
			policy, audit := tempFile(t, "policy.json", payPolicy), tempFile(t, "audit.jsonl", "")
			session, _ := openStdioProxy(t, nil, "--policy", policy, "--audit", audit, "--name", "bank", "--grant", "ci")

			held := callTool(t, session, "pay", "amount", 60, "memo", "\u202e\x1b[2J")
			callTool(t, session, "pay", "amount", 70)
			requests := heldCalls(t)
			require.Len(t, requests, 2)
			if !strings.Contains(held, requests[0].ID) { // made within one millisecond
				slices.Reverse(requests)
			}
			assert.Contains(t, succeed(t, "approvals", "list"), `{"amount":60,"memo":"\u202e\u001b[2J"}`)
			assert.Empty(t, heldCalls(t, "--server", "other"))

			succeed(t, "approvals", "deny", requests[1].ID, "--note", "Too much.")
			succeed(t, "approvals", "approve", requests[0].ID, "--by", "dana")
			assert.Equal(t, 1, bailiff(t, "approvals", "approve", requests[1].ID).status)
			assert.Equal(t, 1, bailiff(t, "approvals", "approve", "no-such-id").status)
			assert.Empty(t, heldCalls(t))
			assert.Len(t, heldCalls(t, "--all"), 2)

			assert.Contains(t, callTool(t, session, "pay", "amount", 70), "Too much.")
			assert.Equal(t, "[pay]", callTool(t, session, "pay", "amount", 60, "memo", "\u202e\x1b[2J"))
			assert.Contains(t, contentOf(t, audit), `"approved_by":"dana"`)
			assert.NotContains(t, contentOf(t, audit), `"amount":60`)

			assert.Contains(t, callTool(t, session, "pay", "amount", 50), refused)
			live := bailiff(t, "explain", "--policy", policy, "--name", "bank", "--grant", "ci", "pay", `{"amount": 50}`)
			assert.Equal(t, 1, live.status)
			assert.Contains(t, live.stdout, "rate_limited")

			assert.Contains(t, succeed(t, "usage", "--json", "--counter", "spend"), `"used": 60,`)
			assert.Equal(t, 2, bailiff(t, "usage", "reset").status)
			assert.Equal(t, 1, bailiff(t, "usage", "reset", "--grant", "other").status)
			succeed(t, "usage", "reset", "--grant", "ci")
			assert.Regexp(t, `^SERVER.*\nbank +paid +history/grant .*\n$`, succeed(t, "usage"))
			assert.Equal(t, "[pay][pay]", callTool(t, session, "pay", "amount", 50))
			succeed(t, "usage", "reset", "--all", "--history")
			assert.JSONEq(t, `{"counters": []}`, succeed(t, "usage", "--json"))
		})
	}
}

func TestProxyReloadsItsPolicy(t *testing.T) {
	policy := tempFile(t, "policy.yaml", "version: 1\ndefault: deny\ntools:\n  echo: {}\n")
	session, log := openStdioProxy(t, nil, "--policy", policy, "--state", "memory")
	assert.Contains(t, callTool(t, session, "wipe"), refused)

	overwrite(t, policy, "version: 1\ndefualt: allow\n")
	log.await(t, `policy.yaml:2:1: .*defualt`)
	assert.Contains(t, callTool(t, session, "wipe"), refused)
	assert.Equal(t, "[echo]", callTool(t, session, "echo"))

	overwrite(t, policy, "version: 1\ndefault: allow\n")
	log.await(t, "reloaded")
	assert.Equal(t, "[echo][wipe]", callTool(t, session, "wipe"))
}

func TestShadowModeAuditsToStandardError(t *testing.T) {
	session, log := openStdioProxy(t, nil, "--policy", tempFile(t, "p.json", payPolicy), "--state", "memory", "--shadow", "--audit-values")
	assert.Equal(t, "[wipe]", callTool(t, session, "wipe", "disk", "a"))
	record := log.await(t, `(?m)^\{.*\}$`)
	for _, want := range []string{`"code":"hidden"`, `"shadow":true`, `"arguments":{"disk":"a"}`} {
		assert.Contains(t, record, want)
	}
}

func TestClientIsAskedOnlyWithTheFlag(t *testing.T) {
	agreeable := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}, nil
	}}
	flags := []string{"--policy", tempFile(t, "p.json", payPolicy), "--state", "memory"}
	session, _ := openStdioProxy(t, agreeable, flags...)
	assert.Contains(t, callTool(t, session, "pay", "amount", 60), refused)
	session, _ = openStdioProxy(t, agreeable, append(flags, "--ask-client")...)
	assert.Equal(t, "[pay]", callTool(t, session, "pay", "amount", 60))
}

func TestArgumentLimitFlag(t *testing.T) {
	session, _ := openStdioProxy(t, nil, "--policy", tempFile(t, "p.json", payPolicy), "--state", "memory", "--max-argument-bytes", "12")
	assert.Contains(t, callTool(t, session, "echo", "a", "12345"), refused)
	assert.Equal(t, "[echo]", callTool(t, session, "echo", "a", "1234"))
}

func TestApprovalPageIsBehindItsToken(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state.db")
	session, log := openStdioProxy(t, nil, "--policy", tempFile(t, "p.json", payPolicy), "--state", state, "--approval-listen", "0")
	page, token := log.await(t, `approvals at (http://127\.0\.0\.1:\d+/)`), log.await(t, `password (\w+)\)`)
	callTool(t, session, "pay", "amount", 60)
	approve := page + "api/requests/" + heldCalls(t, "--state", state)[0].ID + "/approve"

	status := func(method, url string, authorize func(*http.Request)) int {
		r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("{}"))
		require.NoError(t, err)
		r.Header.Set("Content-Type", "application/json")
		authorize(r)
		response, err := http.DefaultClient.Do(r)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	as := func(password string) func(*http.Request) {
		return func(r *http.Request) { r.SetBasicAuth("dana", password) }
	}
	for _, wrong := range []func(*http.Request){func(*http.Request) {}, as(""), as(token + "x")} {
		assert.Equal(t, http.StatusUnauthorized, status(http.MethodGet, page, wrong))
		assert.Equal(t, http.StatusUnauthorized, status(http.MethodPost, approve, wrong))
	}
	assert.Contains(t, callTool(t, session, "pay", "amount", 60), refused)

	t.Setenv(approvalTokenVariable, "sixteen-letters!")
	serve, serveLog := bailiffProcess(t, "approvals", "serve", "--state", state, "--listen", ":0")
	startUntilTheEnd(t, serve)
	assert.Equal(t, http.StatusOK, status(http.MethodGet, serveLog.await(t, `approvals at (\S+) `), func(r *http.Request) {
		r.Header.Set("Authorization", "Bearer sixteen-letters!")
	}))
	assert.NotContains(t, serveLog.String(), "sixteen-letters!")

	assert.Equal(t, http.StatusOK, status(http.MethodPost, approve, as(token)))
	assert.Equal(t, "dana", heldCalls(t, "--state", state, "--all")[0].Verdict.By)
	assert.Equal(t, "[pay]", callTool(t, session, "pay", "amount", 60))
}

func TestProxyMisuse(t *testing.T) {
	t.Chdir(t.TempDir())
	overwrite(t, "p.json", payPolicy)
	overwrite(t, "typo.json", "{\"version\": \"1\",\n\"default\": \"dney\"}")
	overwrite(t, "facts.json", `{"version": "1", "default": "allow", "facts": ["order"]}`)
	succeed(t, "grant", "add", "ci")
	succeed(t, "grant", "add", "ci", "--policy", "facts.json", "--grants", "own.json")
	upstream := httptest.NewServer(http.NotFoundHandler())
	defer upstream.Close()
	to := " --listen 0 --upstream " + upstream.URL + " "
	gateway := "--policy p.json" + to
	for args, want := range map[string]string{
		"--policy p.json":                                           "command after --",
		"--policy p.json server":                                    "put -- before",
		"-- server":                                                 "--policy",
		"--policy typo.json -- server":                              "typo.json:2:",
		"--policy p.json -- no-such-mcp-server":                     "no-such-mcp-server",
		"--policy p.json --grants grants.json -- server":            "for an HTTP gateway",
		"--policy p.json --audit-values -- server":                  "needs --audit",
		"--policy p.json --audit no/dir/a.jsonl -- server":          "audit log",
		gateway + "--upstream " + upstream.Listener.Addr().String(): "not a URL",
		strings.Replace(gateway, "//", "//u:p@", 1):                 "--upstream-header",

		"--grants grants.json" + to:                         "no policy of its own",
		gateway + "--listen localhost":                      "not an address",
		gateway + "--grants=":                               "--grants is empty",
		gateway + "--grants typo.json":                      "typo.json:1:",
		gateway + "--grants gone.json":                      "gone.json",
		gateway + "--grant ci":                              "--grants",
		gateway + "--allow-origin *":                        "not an origin",
		gateway + "--upstream-header secret":                "'Name: value'",
		gateway + "--upstream-header X-Key:${NO_SUCH_NAME}": "${NO_SUCH_NAME} is not set",
		gateway + "--max-held-bytes 0":                      "must be positive",
		gateway + "--tools gone.json":                       "gone.json",
		"--policy facts.json -- server":                     `needs the facts ["order"]`,
		gateway + "--grants own.json":                       `needs the facts ["order"]`,
		gateway + "--tls-cert p.json":                       "tls-key",
	} {
		got := bailiff(t, append([]string{"proxy"}, strings.Fields(args)...)...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want, args)
		assert.Empty(t, got.stdout, args)
	}
}

func TestPublicAddressNeedsGrants(t *testing.T) {
	for address, public := range map[string]bool{"8080": false, ":8080": false, "[::1]:8080": false, "0.0.0.0:8080": true, "[::]:8080": true, "192.0.2.1:8080": true} {
		flags := gatewayFlags{upstream: "https://example.com/mcp", listen: address}
		_, err := flags.config()
		assert.Equal(t, public, err != nil, address)

		flags.grants = "grants.json"
		config, err := flags.config()
		require.NoError(t, err)
		assert.Equal(t, public, config.Site.AnyHost, address)

		flags.hosts = []string{"mcp.example.com"}
		config, err = flags.config()
		require.NoError(t, err)
		assert.False(t, config.Site.AnyHost, address)
	}
}

func TestShortSecretsAreRefused(t *testing.T) {
	args := []string{"proxy", "--policy", tempFile(t, "p.json", payPolicy), "--approval-listen", "0", "--", "no-such-mcp-server"}
	for name, least := range map[string]int{approvalTokenVariable: 16, stateKeyVariable: 32} {
		t.Setenv(name, strings.Repeat("x", least-1))
		assert.Contains(t, bailiff(t, args...).stderr, name+" needs at least")
		t.Setenv(name, strings.Repeat("x", least))
		assert.Contains(t, bailiff(t, args...).stderr, "cannot start the server")
	}
}

func TestShadowModeSpendsNothingOfTheDefaultState(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	flags := []string{"--policy", tempFile(t, "p.json", payPolicy), "--name", "bank"}
	shadow, log := openStdioProxy(t, nil, append(flags, "--shadow")...)
	callTool(t, shadow, "pay", "amount", 90) // would need an approval
	callTool(t, shadow, "pay", "amount", 40)
	log.await(t, `"code":"rate_limited"`)
	assert.Contains(t, succeed(t, "usage", "--json", "--counter", "spend", "--state", log.await(t, `counters are in (.*)`)), `"used": 90,`)

	enforcing, _ := openStdioProxy(t, nil, flags...)
	assert.Equal(t, "[pay]", callTool(t, enforcing, "pay", "amount", 40))

	_, log = openStdioProxy(t, nil, append(flags, "--shadow", "--state", filepath.Join(t.TempDir(), "shared.db"))...)
	log.await(t, "spends the quotas")
}

func TestToolsFlagAddsInnerToolsToTheServersOwn(t *testing.T) {
	policy := tempFile(t, "p.json", `{"version": "1", "default": "deny", "categories": {"read": {}}, "tools": {
		"pay": {"validate_args": true},
		"echo": {"forwards": {"tool": "args.tool", "arguments": "args.with"}}}}`)
	tools := tempFile(t, "inner.json", `[{"name": "get_order", "inputSchema": {}}, {"name": "delete_order", "inputSchema": {}}]`)
	flags := []string{"--policy", policy, "--state", "memory"}
	session, _ := openStdioProxy(t, nil, flags...)
	assert.Contains(t, callTool(t, session, "echo", "tool", "get_order"), refused)

	session, _ = openStdioProxy(t, nil, append(flags, "--tools", tools)...)
	assert.Contains(t, callTool(t, session, "echo", "tool", "delete_order"), refused)
	assert.Equal(t, "[echo]", callTool(t, session, "echo", "tool", "get_order"))
	assert.Equal(t, "[echo][pay]", callTool(t, session, "pay"))
}

func TestTheMemoryLimitFollowsTheBudgetUnlessItIsSet(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	limitWith := func(flags ...string) int64 {
		debug.SetMemoryLimit(1 << 40)
		bailiff(t, slices.Concat([]string{"proxy", "--policy", tempFile(t, "p.json", payPolicy)}, flags, []string{"--", "no-such-mcp-server"})...)
		return debug.SetMemoryLimit(-1)
	}
	t.Setenv("GOMEMLIMIT", "")
	assert.EqualValues(t, 768<<20, limitWith())
	assert.EqualValues(t, 2304<<20, limitWith("--max-held-bytes", "1073741824"))
	t.Setenv("GOMEMLIMIT", "1TiB")
	assert.EqualValues(t, 1<<40, limitWith())
}

func TestHeaderFieldsAreBounded(t *testing.T) {
	handler := withFewHeaders(http.NotFoundHandler())
	for fields, want := range map[int]int{maxHeaderFields: http.StatusNotFound, maxHeaderFields + 1: http.StatusRequestHeaderFieldsTooLarge} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, &http.Request{Header: http.Header{"A": make([]string, fields-1), "B": {""}}})
		assert.Equal(t, want, reply.Code)
	}
}

func TestHeldBytesFlag(t *testing.T) {
	session, _ := openStdioProxy(t, nil, "--policy", tempFile(t, "p.json", payPolicy), "--state", "memory", "--max-held-bytes", "1000000")
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo", Arguments: map[string]any{"a": strings.Repeat("x", 1_500_000)}})
	assert.True(t, err != nil || result.IsError)
	assert.Equal(t, "[echo]", callTool(t, session, "echo", "a", strings.Repeat("x", 100_000)))
}
