package e2e

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func TestFaultRetryOfACallThatWasTurnedAway(t *testing.T) {
	const once = `{"version":"1","default":"deny","tools":{"pay":{"limits":[{"counter":"n","max":1,"window":"day"}]}}}`
	Each(t, func(t *testing.T, stack Stack) {
		s := Start(t, stack, Config{Policy: once, Tools: Tools("pay")})
		raw := s.Raw(policy.Caller{})
		switch future := `"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01","io.modelcontextprotocol/clientCapabilities":{}}`; {
		case stack.Era == Modern:
			raw.Header.Set("Mcp-Protocol-Version", "2099-01-01")
			assert.Contains(t, raw.Do(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"pay",`+future+`}}`).Last(), "-32022")
			if stack.Transport == HTTP {
				assert.Contains(t, raw.Call("pay", `{}`).Last(), "-32020")
			}
		case stack.Transport == HTTP:
			raw.Header.Set("Mcp-Session-Id", "expired")
			assert.Equal(t, http.StatusNotFound, raw.Call("pay", `{}`).Status)
		}
		assert.Zero(t, s.Runs("pay"))

		client := s.Connect(ClientConfig{})
		assert.True(t, client.Call("pay", `{}`).OK())
		assert.False(t, client.Call("pay", `{}`).OK())
	}, faultOnWire)
}

func TestFaultReloadWhereTheServerDeclaresNoListChanged(t *testing.T) {
	for _, era := range []Era{Legacy, Modern} {
		server := mcp.NewServer(&mcp.Implementation{Name: "fixed", Version: "1"}, &mcp.ServerOptions{
			Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
		})
		guard, err := mcpmw.New(Parse(t, transparentPolicy))
		require.NoError(t, err)
		url := faultListen(t, guard.HTTP(mcp.NewStreamableHTTPHandler(
			func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: era == Modern})))

		told := make(chan struct{}, 1)
		session, err := NewClient(era, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {
			select {
			case told <- struct{}{}:
			default:
			}
		}}).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url, MaxRetries: -1}, nil)
		require.NoError(t, err)
		assert.True(t, session.InitializeResult().Capabilities.Tools.ListChanged)
		// The client does not say when it has begun to listen.
		assert.Eventually(t, func() bool {
			guard.SetPolicy(guard.Policy())
			return len(told) > 0
		}, Patience, 10*time.Millisecond, era)
		require.NoError(t, session.Close())
	}
}
