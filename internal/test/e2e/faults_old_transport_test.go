package e2e

import (
	"context"
	"net/http"
	"testing"
	"time"

	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

const oldTransportPolicy = `{"version":"1","default":"deny","hide":["wipe"],"tools":{
	"echo":{"rate_limit":{"max":1,"window":"day"}},
	"pay":{"action":"require_approval"},
	"typed":{"validate_args":true}}}`

// oldTransport serves a bare server's tools over HTTP+SSE, behind a guard.
func oldTransport(t *testing.T, sdk SDK, opts ...mcpmw.Option) (*Server, func(*mcp.ClientOptions) *Client) {
	var handler http.Handler
	s := Start(t, Stack{OnWire, sdk, HTTP, Legacy}, Config{
		Tools: Tools("echo", "pay", "typed", "wipe"),
		Official: func(server *mcp.Server) {
			handler = mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil)
		},
		MCPGo: func(server *mcpgoserver.MCPServer) { handler = mcpgoserver.NewSSEServer(server) },
	})
	var err error
	s.Guard, err = mcpmw.New(Parse(t, oldTransportPolicy), append(opts, mcpmw.WithErrorHandler(func(error) {}))...)
	require.NoError(t, err)
	endpoint := faultListen(t, s.Guard.HTTP(handler)) + "/sse"
	return s, func(options *mcp.ClientOptions) *Client {
		return faultConnect(t, &mcp.SSEClientTransport{Endpoint: endpoint, HTTPClient: s.http}, Legacy, options)
	}
}

func TestOldTransport(t *testing.T) {
	for _, sdk := range []SDK{Official, MCPGo} {
		t.Run(string(sdk)+"/calls and lists", func(t *testing.T) {
			audit := new(mcptest.Recorder)
			s, connect := oldTransport(t, sdk, mcpmw.WithAudit(audit))
			client := connect(nil)
			assert.Equal(t, policy.NotListed, client.Call("wipe", `{}`).Code)
			assert.Equal(t, []string{"echo", "pay", "typed"}, client.List())
			assert.True(t, client.Call("echo", `{}`).OK())
			assert.Equal(t, policy.RateLimited, client.Call("echo", `{}`).Code)
			assert.True(t, connect(nil).Call("echo", `{}`).OK(), "each stream is a session")
			assert.Equal(t, policy.Unavailable, client.Call("typed", `{}`).Code)
			assert.Equal(t, []int{0, 2, 0}, []int{s.Runs("wipe"), s.Runs("echo"), s.Runs("typed")})
			for _, record := range audit.Records() {
				assert.Equal(t, record.Allowed, record.Outcome == mcpmw.Unknown)
			}
		})

		t.Run(string(sdk)+"/definitions from the host", func(t *testing.T) {
			_, connect := oldTransport(t, sdk, mcpmw.WithDefinitions(func(context.Context, policy.Caller) ([]*policy.Definition, error) {
				return policy.ParseDefinitions([]byte(`[{"name":"typed","inputSchema":{"type":"object","required":["n"]}}]`))
			}))
			client := connect(nil)
			assert.Equal(t, policy.InvalidCall, client.Call("typed", `{}`).Code)
			assert.True(t, client.Call("typed", `{"n":1}`).OK())
		})

		t.Run(string(sdk)+"/approval and a new policy", func(t *testing.T) {
			s, connect := oldTransport(t, sdk, mcpmw.WithClientApproval())
			changed := make(chan struct{}, 8)
			client := connect(&mcp.ClientOptions{
				ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"approve": true}}, nil
				},
			})
			assert.True(t, client.Call("pay", `{}`).OK())
			assert.Equal(t, policy.ApprovalRequired, connect(nil).Call("pay", `{}`).Code)
			assert.Equal(t, 1, s.Runs("pay"))

			s.Guard.SetPolicy(Parse(t, faultPolicy))
			select {
			case <-changed:
			case <-time.After(Patience):
				t.Fatal("the client was not told")
			}
		})
	}
}
