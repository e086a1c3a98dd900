//go:build unix

package main

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// proxyForScript returns a proxy whose server is a shell script.
func proxyForScript(t *testing.T, script string, flags ...string) (*exec.Cmd, *transcript) {
	args := append([]string{"proxy", "--policy", tempFile(t, "p.json", payPolicy), "--state", "memory"}, flags...)
	return bailiffProcess(t, append(args, "--", "sh", "-c", script)...)
}

// exitOf waits for a process and for all that hold its standard error, as its descendants do.
func exitOf(t *testing.T, cmd *exec.Cmd) int {
	t.Helper()
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(patience):
		t.Fatal("the proxy, or a process under it, is still running")
	}
	return cmd.ProcessState.ExitCode()
}

func TestSignalsAndStatusPassThroughAndNothingIsLeft(t *testing.T) {
	const rest = `sleep 100 & echo ready >&2; wait`
	for name, c := range map[string]struct {
		script string
		signal syscall.Signal
		grace  string
		want   int
	}{
		"the server exits":    {script: `sleep 100 & echo ready >&2; exit 7`, grace: "1m", want: 7},
		"SIGTERM is handled":  {`trap 'exit 41' TERM; ` + rest, syscall.SIGTERM, "1m", 41},
		"SIGINT is handled":   {`trap 'exit 0' INT; ` + rest, syscall.SIGINT, "1m", 0},
		"SIGHUP is handled":   {`trap 'exit 43' HUP; ` + rest, syscall.SIGHUP, "1m", 43},
		"SIGTERM kills":       {rest, syscall.SIGTERM, "1m", 128 + 15},
		"SIGTERM is ignored":  {`trap '' TERM; ` + rest, syscall.SIGTERM, "50ms", 128 + 9},
		"the proxy is killed": {`trap '' TERM HUP; ` + rest, syscall.SIGKILL, "1m", -1},
	} {
		t.Run(name, func(t *testing.T) {
			cmd, log := proxyForScript(t, c.script, "--grace", c.grace)
			_, err := cmd.StdinPipe() // the client stays connected
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			log.await(t, "guarding")
			log.await(t, "ready")
			if c.signal != 0 {
				require.NoError(t, cmd.Process.Signal(c.signal))
			}
			assert.Equal(t, c.want, exitOf(t, cmd), log)
		})
	}
}

func TestServerThatOutstaysItsClientIsStopped(t *testing.T) {
	cmd, _ := proxyForScript(t, `sleep 100 & wait`, "--grace", "200ms")
	require.NoError(t, cmd.Start())
	assert.Contains(t, []int{128 + 15, 128 + 9}, exitOf(t, cmd))
}

func TestOnlyProtocolGoesToStandardOutput(t *testing.T) {
	const reply = `{"jsonrpc":"2.0","id":1,"result":{"content":[]}}`
	cmd, log := proxyForScript(t, `echo 'Server started'; cat >/dev/null; echo '`+reply+`'`, "--audit", "-", "--approval-listen", "0")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}` + "\n")
	out, err := cmd.Output()
	require.NoError(t, err, log)
	assert.Equal(t, reply+"\n", string(out))
	assert.Contains(t, log.String(), `"outcome":"succeeded"`)

	cmd, log = proxyForScript(t, `true`, "--audit", "/dev/stdout")
	_, err = cmd.Output()
	require.Error(t, err)
	assert.Contains(t, log.String(), "standard output carries the protocol")
}

// startGateway returns a running gateway to a server, its log and its URL.
func startGateway(t *testing.T, server *mcp.Server, flags ...string) (*exec.Cmd, *transcript, string) {
	t.Helper()
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, []string{"Bearer upstream's own"}, r.Header.Values("Authorization"))
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(upstream.Close)
	t.Setenv("UPSTREAM_TOKEN", "upstream's own")
	cmd, log := bailiffProcess(t, append([]string{
		"proxy", "--listen", ":0", "--upstream", upstream.URL, "--upstream-header", "Authorization: Bearer ${UPSTREAM_TOKEN}",
	}, flags...)...)
	require.NoError(t, cmd.Start())
	return cmd, log, log.await(t, `guarding \S+ at (https?://127\.0\.0\.1:\d+/mcp)`)
}

func TestGatewayFollowsGrantsAndPoliciesOverTLS(t *testing.T) {
	t.Chdir(t.TempDir())
	trusting := writeCertificate(t)
	overwrite(t, "p.json", payPolicy)
	overwrite(t, "own.yaml", "version: 1\ndefault: deny\n")
	first := succeed(t, "grant", "add", "first")
	cmd, log, url := startGateway(t, newToolServer(&transcript{}),
		"--policy", "p.json", "--grants", "grants.json", "--state", "state.db", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	connect := func(token string) *mcp.ClientSession {
		client := &http.Client{Transport: withToken{strings.TrimSpace(token), trusting}}
		return connectTo(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client, MaxRetries: -1}, nil)
	}

	one := connect(first)
	assert.Equal(t, "[pay]", callTool(t, one, "pay", "amount", 5))
	assert.Regexp(t, `spend +limit/grant +first `, succeed(t, "usage", "--state", "state.db"))

	two := connect(succeed(t, "grant", "add", "second", "--policy", "own.yaml"))
	assert.Contains(t, callTool(t, two, "wipe"), refused)
	overwrite(t, "own.yaml", "version: 1\ndefault: allow\n")
	log.await(t, "reloaded own.yaml")
	assert.Contains(t, callTool(t, one, "wipe"), refused)

	succeed(t, "grant", "revoke", "first")
	_, err := one.CallTool(t.Context(), &mcp.CallToolParams{Name: "echo"})
	require.Error(t, err)
	assert.Equal(t, "[pay][wipe]", callTool(t, two, "wipe"))

	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	assert.Equal(t, 0, exitOf(t, cmd))
}

// writeCertificate writes cert.pem and key.pem, and returns a transport that trusts them.
func writeCertificate(t *testing.T) http.RoundTripper {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	overwrite(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	overwrite(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return donor.Client().Transport
}

func TestGatewayShutdown(t *testing.T) {
	for name, c := range map[string]struct{ grace, outcome string }{
		"lets a call finish":        {"1m", "succeeded"},
		"audits a call that cannot": {"50ms", "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			started, release := make(chan struct{}), make(chan struct{})
			server := newToolServer(&transcript{})
			mcp.AddTool(server, &mcp.Tool{Name: "echo"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
				close(started)
				<-release
				return &mcp.CallToolResult{}, nil, nil
			})
			cmd, log, url := startGateway(t, server, "--policy", tempFile(t, "p.json", payPolicy), "--state", "memory", "--audit", "-", "--grace", c.grace)
			session := connectTo(t, &mcp.StreamableClientTransport{Endpoint: url, MaxRetries: -1}, nil)
			answered := make(chan string)
			go func() { answered <- postCall(url, session.ID(), "") }()
			<-started

			require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
			awaitClosed(t, url)
			if c.outcome == "succeeded" {
				close(release)
			} else {
				defer close(release)
			}
			assert.Equal(t, c.outcome == "succeeded", strings.Contains(<-answered, `"result"`))
			assert.Equal(t, 0, exitOf(t, cmd), "the client's idle stream must not hold it up")
			assert.Contains(t, log.String(), `"outcome":"`+c.outcome+`"`)
		})
	}
}

// postCall calls echo in a session, and returns what arrives of the reply.
func postCall(url, session, moreParams string) string {
	r, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(`{"jsonrpc":"2.0","id":"slow","method":"tools/call","params":{"name":"echo"`+moreParams+`}}`))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {session}}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return string(reply)
}

func awaitClosed(t *testing.T, url string) {
	address := strings.TrimSuffix(strings.TrimPrefix(url, "http://"), "/mcp")
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err != nil
	}, patience, 5*time.Millisecond)
}

func TestGatewaysWithOneKeyAndNoSharedStateFinishEachOthersCalls(t *testing.T) {
	t.Setenv(stateKeyVariable, strings.Repeat("k", minStateKeyBytes))
	upstream := scanAddress(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result := `{"resultType":"input_required","requestState":"asked"}`
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"asked"`) {
			result = `{"resultType":"complete","content":[{"type":"text","text":"finished"}]}`
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":"slow","result":`+result+`}`)
	}))
	callOnANewGateway := func(more string) string {
		cmd, log := bailiffProcess(t, "proxy", "--policy", tempFile(t, "p.json", payPolicy), "--state", "memory", "--listen", "0", "--upstream", upstream)
		startUntilTheEnd(t, cmd)
		return postCall(log.await(t, `guarding \S+ at (\S+)`), "", more)
	}
	state := regexp.MustCompile(`"requestState":"[^"]+"`).FindString(callOnANewGateway(""))
	require.NotEmpty(t, state)
	require.NotContains(t, state, `"asked"`)
	assert.Contains(t, callOnANewGateway(","+state), "finished")
}

func TestTheProxyEndsWhenItsClientHangsUpOnAServerThatDoesNotRead(t *testing.T) {
	cmd, _ := proxyForScript(t, `sleep 100 & wait`, "--grace", "200ms")
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"text":"%s"}}}` + "\n"
	text := strings.Repeat("x", 200_000) // more than a pipe holds
	cmd.Stdin = strings.NewReader(fmt.Sprintf(call+call, 1, text, 2, text))
	require.NoError(t, cmd.Start())
	assert.Contains(t, []int{128 + 15, 128 + 9}, exitOf(t, cmd))
}
