package e2e

import (
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/policy"
)

func TestTypeScriptClientReadsARefusalAndGoesOn(t *testing.T) {
	config := Config{Policy: worldPolicy(`"default":"allow","hide":["wipe"],"tools":{` + smallPayments + `}`), Tools: Tools("pay", "wipe")}
	eachTypeScriptReport(t, "refusal.mjs", config, func(t *testing.T, s *Server, report string) {
		assert.JSONEq(t, `{
				"revision": "`+string(s.Era)+`",
				"tools": ["pay"],
				"refused": {
					"isError": true, "text": "Policy violation: Ten at most.",
					"violation": {"code": "condition", "tool": "pay", "rule": "/tools/pay/require/0"}
				},
				"allowed": {"isError": false, "text": "{\"amount\":5}"}
			}`, report)
		assert.Equal(t, 1, s.Runs("pay"))
	})
}

// eachTypeScriptReport runs a script against every stack, and checks the line that it prints for each.
func eachTypeScriptReport(t *testing.T, script string, config Config, check func(t *testing.T, s *Server, report string)) {
	testenv.NodeDir(t)
	type target struct {
		Modern bool   `json:"modern"`
		URL    string `json:"url,omitempty"`
		Port   int    `json:"port,omitempty"`
	}
	var servers []*Server
	var targets []target
	for _, stack := range Stacks() {
		s := Start(t, stack, config)
		to := target{Modern: stack.Era == Modern, URL: s.URL}
		if stack.Transport == Stdio {
			to.Port = typeScriptBridge(t, s)
		}
		servers, targets = append(servers, s), append(targets, to)
	}
	encoded, err := json.Marshal(targets)
	require.NoError(t, err)

	node := testenv.Node(t, script, string(encoded))
	var stderr strings.Builder
	node.Stderr = &stderr
	output, err := node.Output()
	require.NoError(t, err, stderr.String())
	reports := strings.Split(strings.TrimSpace(string(output)), "\n")
	require.Len(t, reports, len(servers))

	for i, s := range servers {
		t.Run(s.String(), func(t *testing.T) {
			check(t, s, reports[i])
		})
	}
}

// typeScriptBridge serves stdio on a loopback port, for the process that the client starts.
func typeScriptBridge(t *testing.T, s *Server) (port int) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	var running sync.WaitGroup
	relay := func(to io.WriteCloser, from io.Reader) {
		running.Go(func() {
			defer to.Close()
			_, _ = io.Copy(to, from)
		})
	}
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			from, to := s.Pipes(policy.Caller{})
			relay(to, conn)
			relay(conn, from)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return listener.Addr().(*net.TCPAddr).Port
}
