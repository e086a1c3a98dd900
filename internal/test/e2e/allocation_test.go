//go:build !race

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/mcpmw/mcpgo"
	"github.com/toolbailiff/bailiff/policy"
)

var (
	trivialCall   = []byte(`{"jsonrpc":"2.0","id":1234,"method":"tools/call","params":{"name":"pay","arguments":` + benchArguments + "}}\n")
	trivialResult = []byte(`{"jsonrpc":"2.0","id":1234,"result":{"content":[{"type":"text","text":"done"}]}}` + "\n")
)

// A trivialPeer returns a function that makes one call, through an adapter unless
// guard is nil, and reports whether it ran.
type trivialPeer func(t *testing.T, guard *mcpmw.Guard) (call func() bool)

// Each figure is what the adapter allocates itself, beyond the server and the guard.
// The race detector makes sync.Pool drop items at random, hence the build tag.
func TestACallWithNoResultRuleAllocatesLittleInEachAdapter(t *testing.T) {
	guard, err := mcpmw.New(Parse(t, benchPolicy))
	require.NoError(t, err)
	call := policy.Call{Tool: "pay", Arguments: []byte(benchArguments)}
	var ticket *mcpmw.Ticket // It outlives Admit's caller, as an adapter's does.
	inGuard := allocations(t, func() bool {
		ticket, err = guard.Admit(t.Context(), call)
		ticket.Done(t.Context(), mcpmw.Succeeded)
		return err == nil
	})
	for name, adapter := range map[string]struct {
		peer trivialPeer
		most float64
	}{
		"gosdk": {trivialOfficial, 1},
		"mcpgo": {trivialMCPGo, 5}, // With what mcp-go spends on having hooks, which grows with its version.
		"http":  {trivialHTTP, 18},
		"stdio": {trivialStdio, 14},
	} {
		t.Run(name, func(t *testing.T) {
			bare, guarded := allocations(t, adapter.peer(t, nil)), allocations(t, adapter.peer(t, guard))
			assert.LessOrEqual(t, guarded-bare-inGuard, adapter.most)
		})
	}
}

func allocations(t *testing.T, call func() bool) float64 {
	ran := true
	for range 50 { // What is learnt once is not counted.
		ran = call() && ran
	}
	n := testing.AllocsPerRun(200, func() { ran = call() && ran })
	require.True(t, ran)
	return n
}

// trivialOfficial calls the middleware itself: what the SDK allocates around it varies.
func trivialOfficial(t *testing.T, guard *mcpmw.Guard) func() bool {
	server, result := mcp.NewServer(&mcp.Implementation{Name: "trivial"}, nil), mcp.Result(new(mcp.CallToolResult))
	var handler mcp.MethodHandler
	server.AddReceivingMiddleware(func(mcp.MethodHandler) mcp.MethodHandler {
		return func(context.Context, string, mcp.Request) (mcp.Result, error) { return result, nil }
	})
	if guard != nil {
		gosdk.Protect(server, guard)
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		handler = next
		return next
	})
	request := &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{Name: "pay", Arguments: []byte(benchArguments)}}
	return func() bool {
		got, _ := handler(t.Context(), "tools/call", request)
		return got == result
	}
}

func trivialMCPGo(t *testing.T, guard *mcpmw.Guard) func() bool {
	server, result := mcpgoserver.NewMCPServer("trivial", "1"), mcpgotypes.NewToolResultText("done")
	server.AddTool(mcpgotypes.NewTool("pay"), func(context.Context, mcpgotypes.CallToolRequest) (*mcpgotypes.CallToolResult, error) {
		return result, nil
	})
	if guard != nil {
		mcpgo.Protect(server, guard)
	}
	return func() bool {
		response, _ := server.HandleMessage(t.Context(), trivialCall).(mcpgotypes.JSONRPCResponse)
		got, _ := response.Result.(*mcpgotypes.CallToolResult)
		return got != nil && !got.IsError
	}
}

func trivialHTTP(t *testing.T, guard *mcpmw.Guard) func() bool {
	handler := http.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(trivialResult)
	}))
	if guard != nil {
		handler = guard.HTTP(handler)
	}
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(trivialCall))
	request.Header.Set("Content-Type", "application/json")
	return func() bool {
		request.Body = endingBody{bytes.NewReader(trivialCall)}
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, request)
		return bytes.Equal(reply.Body.Bytes(), trivialResult)
	}
}

// An endingBody reports its end along with its last bytes, as net/http's does.
type endingBody struct{ *bytes.Reader }

func (endingBody) Close() error { return nil }

func (b endingBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if b.Len() == 0 {
		err = io.EOF
	}
	return n, err
}

func trivialStdio(t *testing.T, guard *mcpmw.Guard) func() bool {
	pipes := &Server{tb: t}
	client, server := pipes.pipePair()
	t.Cleanup(func() { _, _ = client.From.Close(), client.To.Close() })
	if guard != nil {
		outer := server
		inner, innermost := pipes.pipePair()
		server = innermost
		go func() { _ = guard.Stdio(t.Context(), outer, inner) }()
	}
	go func() {
		defer server.From.Close()
		defer server.To.Close()
		for lines := bufio.NewScanner(server.From); lines.Scan(); {
			_, _ = server.To.Write(trivialResult)
		}
	}()
	lines := bufio.NewReader(client.From)
	return func() bool {
		_, _ = client.To.Write(trivialCall)
		line, _ := lines.ReadSlice('\n')
		return bytes.Equal(line, trivialResult)
	}
}
