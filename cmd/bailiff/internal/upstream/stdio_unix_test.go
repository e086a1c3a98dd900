//go:build unix

package upstream

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const answers = `echo 'Starting up'; read -r _
echo '{"jsonrpc":"2.0","id":1,"result":{"serverInfo":{"name":"sh"}}}'; read -r _; read -r _
echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"a"}]}}'
`

// The server and its child hold a named pipe open, so the end of that pipe
// proves that both are gone. They ignore the polite ways of being told to go.
func TestNoChildIsLeftBehind(t *testing.T) {
	for name, script := range map[string]string{"listed": answers, "cancelled": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "alive")
			require.NoError(t, syscall.Mkfifo(path, 0o600))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			gone := make(chan error, 1)
			go func() {
				alive, err := os.Open(path)
				if err == nil {
					defer alive.Close()
					if script == "" {
						cancel()
					}
					_, err = io.ReadAll(alive)
				}
				gone <- err
			}()

			listing, err := FromCommand(ctx, []string{"sh", "-c", `trap '' TERM; exec 3>"$0"; sleep 900 & ` + script + "wait", path}, "")
			require.NoError(t, <-gone)
			if script == "" {
				require.ErrorIs(t, err, context.Canceled)
			} else {
				require.NoError(t, err)
				assert.Equal(t, "sh", listing.Name)
			}
		})
	}
}

func TestAServerThatDiesIsQuoted(t *testing.T) {
	_, err := FromCommand(t.Context(), []string{"sh", "-c", "echo usage; echo 'no API key' >&2; exit 3"}, "")
	require.ErrorIs(t, err, errClosed)
	assert.Regexp(t, `(?s)exit status 3.*usage.*no API key`, err.Error())
}
