//go:build unix

package child_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/child"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// start runs a shell script and waits for the first line that it prints.
func start(t *testing.T, script string) (*child.Process, *bufio.Reader) {
	t.Helper()
	p, err := child.Start([]string{"sh", "-c", script}, os.Stderr)
	require.NoError(t, err)
	t.Cleanup(func() { p.Stop(0) })
	out := bufio.NewReader(p)
	_, err = out.ReadString('\n')
	require.NoError(t, err)
	return p, out
}

// requireAllGone relies on each process holding the output pipe: it ends when the last is dead.
func requireAllGone(t *testing.T, out io.Reader) {
	t.Helper()
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, out)
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(30 * time.Second):
		t.Fatal("a process is still running")
	}
}

func TestStreamsAndStatus(t *testing.T) {
	t.Setenv("BAILIFF_APPROVAL_TOKEN", "secret")
	t.Setenv("SERVER_SETTING", "kept")
	var stderr bytes.Buffer
	p, err := child.Start([]string{"sh", "-c", `cat; echo "$SERVER_SETTING$BAILIFF_APPROVAL_TOKEN" >&2; exit 7`}, &stderr)
	require.NoError(t, err)

	_, err = io.WriteString(p, "hello")
	require.NoError(t, err)
	require.NoError(t, p.Close())
	out, err := io.ReadAll(p)
	require.NoError(t, err)

	assert.Equal(t, 7, p.Stop(time.Minute))
	assert.Equal(t, "hello", string(out))
	assert.Equal(t, "kept\n", stderr.String())
}

func TestMissingProgram(t *testing.T) {
	_, err := child.Start([]string{"no-such-mcp-server"}, io.Discard)
	assert.ErrorContains(t, err, "no-such-mcp-server")
}

func TestSignalReachesTheServer(t *testing.T) {
	p, _ := start(t, `trap 'exit 42' HUP; echo; read -r line`)
	p.Signal(syscall.SIGHUP)
	<-p.Done()
	assert.Equal(t, 42, p.Stop(0))
}

func TestEndKillsAServerThatWillNotExit(t *testing.T) {
	p, out := start(t, `trap '' TERM; sleep 100 & echo; wait`)
	assert.Equal(t, 128+9, p.End(10*time.Millisecond))
	requireAllGone(t, out)
}

func TestGrandchildEndsWithTheServer(t *testing.T) {
	p, out := start(t, `env -i sleep 100 & echo; read -r line; exit 0`)
	assert.Equal(t, 0, p.End(time.Minute))
	requireAllGone(t, out)
}

func TestDetachedGrandchildEndsWithTheServer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a process that leaves the group is found through /proc")
	}
	testenv.Program(t, "setsid")
	p, out := start(t, `setsid sh -c 'echo; while :; do sleep 100; done' & read -r line`)
	p.End(time.Minute)
	requireAllGone(t, out)
}
