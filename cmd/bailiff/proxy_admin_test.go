//go:build unix

package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fetch returns the status line and the body of a page.
func fetch(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.Status + "\n" + string(body)
}

func TestMetricsCountCallsApprovalsAndFailedReloads(t *testing.T) {
	policy := tempFile(t, "policy.json", payPolicy)
	session, log := openStdioProxy(t, nil, "--policy", policy, "--name", "shop", "--state", "memory", "--admin-listen", "0")
	url := log.await(t, `health and metrics at (\S+)`)
	assert.Contains(t, fetch(t, url+"/metrics"), "\nbailiff_reload_failures_total 0\n")

	callTool(t, session, "pay", "amount", 1)
	callTool(t, session, "pay", "amount", 2)
	callTool(t, session, "pay", "amount", 60)
	callTool(t, session, "a\"}\\ 1\nforged")
	overwrite(t, policy, "{")
	log.await(t, "keeping the last good policy")

	metrics := fetch(t, url+"/metrics")
	assert.Regexp(t, `\nbailiff_calls_total\{bailiff_decision="allowed",.*bailiff_server="shop",.*gen_ai_tool_name="pay".*\} 2\n`, metrics)
	assert.Regexp(t, `\nbailiff_call_duration_seconds_bucket\{bailiff_decision="allowed",.*,le="300"\} 2\n`, metrics)
	assert.Contains(t, metrics, "\nbailiff_approvals_pending 1\n")
	assert.Contains(t, metrics, "\nbailiff_reload_failures_total 1\n")
	assert.Contains(t, metrics, "forged")
	for line := range strings.Lines(strings.TrimPrefix(metrics, "200 OK\n")) {
		assert.Regexp(t, `^(# .*|bailiff_\w+(\{(\w+="([^"\\]|\\[\\"])*",?)+\})? [-+.e\d]+)\n$`, line)
	}
	assert.Equal(t, "200 OK\npolicy: ok\nstore: ok\n", fetch(t, url+"/readyz"), "the last good policy serves")
}

func TestReadinessNamesThePolicyTheGrantsAndTheStore(t *testing.T) {
	dir := t.TempDir()
	grants, state := filepath.Join(dir, "grants.json"), filepath.Join(dir, "state.db")
	succeed(t, "grant", "add", "ci", "--grants", grants)
	_, log, _ := startGateway(t, newToolServer(&transcript{}), "--policy", tempFile(t, "p.json", payPolicy), "--grants", grants, "--state", state, "--admin-listen", "0")
	url := log.await(t, `health and metrics at (\S+)`)
	assert.Equal(t, "200 OK\npolicy: ok\ngrants: ok\nstore: ok\n", fetch(t, url+"/readyz"))

	own := tempFile(t, "own.json", payPolicy)
	succeed(t, "grant", "add", "dana", "--grants", grants, "--policy", own)
	overwrite(t, own, "{")
	assert.Equal(t, "503 Service Unavailable\npolicy: failing\ngrants: ok\nstore: ok\n", fetch(t, url+"/readyz"))
	overwrite(t, grants, "{")
	assert.Equal(t, "503 Service Unavailable\npolicy: ok\ngrants: failing\nstore: ok\n", fetch(t, url+"/readyz"))
	require.NoError(t, os.Remove(state))
	assert.Contains(t, fetch(t, url+"/readyz"), "store: failing")
	log.await(t, "not ready: store")
	assert.Equal(t, "200 OK\nok\n", fetch(t, url+"/healthz"))
}

func TestTheAuditFileIsFollowedAndCanBeRequired(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	audit := filepath.Join(dir, "audit.jsonl")
	require.NoError(t, os.Mkdir(dir, 0o700))
	cmd, log, url := startGateway(t, newToolServer(&transcript{}), "--policy", tempFile(t, "p.json", payPolicy), "--state", "memory", "--audit", audit, "--audit-required", "--admin-listen", "0")
	session := connectTo(t, &mcp.StreamableClientTransport{Endpoint: url}, nil)
	awaitRecords := func(want int) {
		t.Helper()
		require.Eventually(t, func() bool {
			text, err := os.ReadFile(audit)
			return err == nil && strings.Count(string(text), `"allowed":true`) == want
		}, patience, 5*time.Millisecond)
	}
	pay := func() string { return callTool(t, session, "pay", "amount", 1) }

	pay()
	awaitRecords(1)
	require.NoError(t, os.Rename(audit, audit+".1"))
	pay()
	awaitRecords(1)

	require.NoError(t, os.Rename(audit, audit+".2"))
	require.NoError(t, cmd.Process.Signal(syscall.SIGHUP))
	awaitRecords(0)

	require.NoError(t, os.RemoveAll(dir))
	assert.Equal(t, strings.Repeat("[pay]", 3), pay())
	log.await(t, "auditing a call")
	assert.Contains(t, pay(), "cannot be recorded")
	assert.Equal(t, "503 Service Unavailable\npolicy: ok\nstore: ok\naudit: failing\n", fetch(t, log.await(t, `health and metrics at (\S+)`)+"/readyz"))

	require.NoError(t, os.Mkdir(dir, 0o700))
	assert.Equal(t, strings.Repeat("[pay]", 4), pay(), "the refused call did not run")
	awaitRecords(2)

	require.NoError(t, os.RemoveAll(dir))
	pay()
	log.await(t, `(?s)auditing a call.*auditing a call.*auditing a call`)
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	awaitRecords(1)
}
