package main

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// receiveWebhooks returns a URL, and the bodies that come to it with a good signature.
func receiveWebhooks(t *testing.T) (string, *transcript) {
	secret, bodies := rand.Text(), &transcript{}
	t.Setenv(webhookSecretVariable, secret)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sent, signature, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Bailiff-Signature"), "t="), ",v1=")
		mac := hmac.New(sha256.New, []byte(secret))
		fmt.Fprintf(mac, "%s.%s", sent, body)
		if assert.Equal(t, fmt.Sprintf("%x", mac.Sum(nil)), signature) {
			fmt.Fprintf(bodies, "%s\n", body)
		}
	}))
	t.Cleanup(receiver.Close)
	return receiver.URL, bodies
}

func TestWithdrawalAndTheWebhook(t *testing.T) {
	t.Setenv("BAILIFF_STATE", filepath.Join(t.TempDir(), "state.db"))
	url, posted := receiveWebhooks(t)
	session, log := openStdioProxy(t, nil, "--policy", tempFile(t, "p.json", payPolicy), "--name", "shop", "--approval-listen", "0", "--approval-webhook", url)
	pay := func() string { return callTool(t, session, "pay", "amount", 60, "memo", "hush") }

	pay()
	id := log.await(t, `holding a call to "pay" by "anonymous" on "shop" for approval: request (\w+)`)
	assert.Equal(t, log.await(t, `approvals at (\S+) `)+"?id="+id, posted.await(t, `"event":"raised".*"link":"([^"]+)"`))
	assert.Equal(t, 1, bailiff(t, "approvals", "withdraw", id).status)

	t.Setenv(webhookVariable, url)
	succeed(t, "approvals", "approve", id, "--by", "dana", "--note", "Fine.")
	assert.Contains(t, bailiff(t, "approvals", "deny", id).stderr, "already approved by dana")
	assert.NotContains(t, posted.String()+log.String(), "hush")
	succeed(t, "approvals", "withdraw", id, "--by", "erin", "--approval-webhook-values", "--approval-url", "https://ops.example/a/")
	assert.Regexp(t, `"approved".*"by":"dana".*\n.*"withdrawn".*"by":"erin","link":"https://ops.example/a/\?id=.*hush`, posted.String())
	assert.Contains(t, pay(), refused)

	succeed(t, "approvals", "approve", heldCalls(t)[0].ID, "--by", "dana")
	assert.Equal(t, "[pay]", pay())
	assert.Regexp(t, `(?s)approved by dana at \S+, ran\n.*withdrawn by erin\n.*note +Fine\.`, succeed(t, "approvals", "recent"))
	assert.NotContains(t, succeed(t, "approvals", "recent", "--json"), "hush")
}

func TestAHeldCallWaitsForAnotherProcess(t *testing.T) {
	t.Setenv("BAILIFF_STATE", filepath.Join(t.TempDir(), "state.db"))
	session, log := openStdioProxy(t, nil, "--policy", tempFile(t, "p.json", payPolicy), "--approval-wait", "30s")
	results := make(chan *mcp.CallToolResult)
	go func() {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "pay", Arguments: map[string]any{"amount": 60}})
		assert.NoError(t, err)
		results <- result
	}()
	succeed(t, "approvals", "approve", log.await(t, `request (\w+)\n`), "--note", "Fine.")
	assert.Equal(t, []mcp.Content{&mcp.TextContent{Text: "[pay]"}, &mcp.TextContent{Text: "Note from the person who approved this call: Fine."}}, (<-results).Content)
}

func TestThePageIsServedBeforeAnyProxy(t *testing.T) {
	serve, log := bailiffProcess(t, "approvals", "serve", "--state", filepath.Join(t.TempDir(), "new", "state.db"), "--listen", "0")
	startUntilTheEnd(t, serve)
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, log.await(t, `approvals at (\S+) `), nil)
	require.NoError(t, err)
	assert.Contains(t, log.String(), "no proxy has used")
	r.Header.Set("Sec-Fetch-Dest", "document")
	response, err := http.DefaultClient.Do(r)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), "The password is the token that bailiff printed")
}

func TestApprovalFlagsMisused(t *testing.T) {
	for flags, want := range map[string]string{
		"--approval-wait -1s":                                         "between 0 and 24h",
		"--approval-webhook-values":                                   "need --approval-webhook",
		"--approval-webhook hush":                                     "not an http",
		"--approval-webhook http://127.0.0.1/hush":                    webhookSecretVariable,
		"--approval-webhook http://127.0.0.1/hush --approval-url ops": "--approval-url must be",
	} {
		got := bailiff(t, strings.Fields("proxy --policy p.json "+flags+" -- server")...)
		assert.Equal(t, 2, got.status)
		assert.Contains(t, got.stderr, want)
		assert.NotContains(t, got.stderr, "hush")
	}
}
