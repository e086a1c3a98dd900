package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// The test binary stands in for other programs, by its first argument.
const (
	asBailiff = "as-bailiff"
	asServer  = "as-server"
	asMailer  = "as-mailer"
)

const patience = 30 * time.Second

func TestMain(m *testing.M) {
	switch append(os.Args, "")[1] {
	case asBailiff:
		os.Args = os.Args[1:]
		main()
	case asServer:
		_ = newToolServer(&transcript{}).Run(context.Background(), &mcp.StdioTransport{})
	case asMailer:
		servePoisonedMailer()
	default:
		os.Exit(runIsolated(m))
	}
}

// runIsolated keeps the tests away from the user's own state and settings.
func runIsolated(m *testing.M) int {
	dir, err := os.MkdirTemp("", "bailiff-state")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	os.Setenv("XDG_STATE_HOME", dir)
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	for _, name := range []string{"BAILIFF_STATE", stateKeyVariable, approvalTokenVariable, webhookVariable, webhookSecretVariable} {
		os.Unsetenv(name)
	}
	return m.Run()
}

// newToolServer returns a server whose tools answer with the names of all that have run.
func newToolServer(ran *transcript) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture", Version: "1"}, nil)
	for _, name := range []string{"echo", "pay", "wipe"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, map[string]any) (*mcp.CallToolResult, any, error) {
			fmt.Fprintf(ran, "[%s]", name)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: ran.String()}}}, nil, nil
		})
	}
	return server
}

// A transcript collects output while a test reads it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(b)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// await waits for a pattern to appear, and returns its last group.
func (s *transcript) await(t *testing.T, pattern string) string {
	t.Helper()
	re := regexp.MustCompile(pattern)
	require.Eventually(t, func() bool { return re.MatchString(s.String()) }, patience, 5*time.Millisecond, "no %q in: %s", pattern, s)
	return re.FindStringSubmatch(s.String())[re.NumSubexp()]
}

// bailiffProcess returns a command line to run in a process of its own, and its standard error.
func bailiffProcess(t *testing.T, args ...string) (*exec.Cmd, *transcript) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, os.Args[0], append([]string{asBailiff}, args...)...)
	log := &transcript{}
	cmd.Stderr = log
	return cmd, log
}

func startUntilTheEnd(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

func connectTo(t *testing.T, transport mcp.Transport, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

// callTool returns the text of a call's result. Its arguments are name, value, name, value.
func callTool(t *testing.T, session *mcp.ClientSession, tool string, pairs ...any) string {
	t.Helper()
	arguments := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i].(string)] = pairs[i+1]
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

// succeed runs a command line that must exit with 0, and returns its output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := bailiff(t, args...)
	require.Equal(t, 0, got.status, "%s%s", got.stdout, got.stderr)
	return got.stdout
}

func overwrite(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
