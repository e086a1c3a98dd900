package e2e

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// A publisher is a host that sends updates to whoever has subscribed.
type publisher struct {
	official *mcp.Server
	mcpGo    *mcpgoserver.MCPServer
	sessions sync.Map // by URI, on mcp-go, which leaves this to its host
}

func (p *publisher) configure(config Config) Config {
	config.OfficialOptions = func(options *mcp.ServerOptions) {
		options.SubscribeHandler = func(context.Context, *mcp.SubscribeRequest) error { return nil }
		options.UnsubscribeHandler = func(context.Context, *mcp.UnsubscribeRequest) error { return nil }
	}
	config.Official = func(server *mcp.Server) {
		p.official = server
		new(library).addToOfficial(server)
	}
	config.MCPGo = func(server *mcpgoserver.MCPServer) {
		p.mcpGo = server
		new(library).addToMCPGo(server)
		hooks := new(mcpgoserver.Hooks)
		hooks.AddAfterSubscribe(func(ctx context.Context, _ any, r *mcpgotypes.SubscribeRequest, _ *mcpgotypes.EmptyResult) {
			p.sessions.Store(r.Params.URI, mcpgoserver.ClientSessionFromContext(ctx).SessionID())
		})
		hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, _ any, r *mcpgotypes.SubscriptionsListenRequest) {
			for _, uri := range r.Params.Notifications.ResourceSubscriptions {
				p.sessions.Store(uri, mcpgoserver.ClientSessionFromContext(ctx).SessionID())
			}
		})
		hooks.AddAfterUnsubscribe(func(_ context.Context, _ any, r *mcpgotypes.UnsubscribeRequest, _ *mcpgotypes.EmptyResult) {
			p.sessions.Delete(r.Params.URI)
		})
		mcpgoserver.WithHooks(hooks)(server)
	}
	return config
}

func (p *publisher) update(t *testing.T, uri string) {
	if p.official != nil {
		assert.NoError(t, p.official.ResourceUpdated(t.Context(), &mcp.ResourceUpdatedNotificationParams{URI: uri}))
	} else if session, ok := p.sessions.Load(uri); ok {
		_ = p.mcpGo.SendNotificationToSpecificClient(session.(string), wire.ResourceUpdated, map[string]any{"uri": uri}) // What arrives is the test.
	}
}

func TestNoUpdateIsSentOfAResourceThatANewPolicyHides(t *testing.T) {
	const hidden, shown, last = "repo://acme/vault/key", "repo://acme/readme", "repo://other/readme"
	addressable := func(s Stack) bool { return s.SDK == Official || s.Era == Legacy || s.Transport == Stdio } // mcp-go needs a session's id.
	Each(t, func(t *testing.T, stack Stack) {
		var host publisher
		onlyForAlice := mcpmw.WithPolicyFor(func(_ context.Context, caller policy.Caller, base *policy.Policy) (*policy.Policy, error) {
			if caller.Grant != "alice" {
				return Parse(t, worldPolicy(`"default":"allow"`)), nil
			}
			return base, nil
		})
		server := Start(t, stack, host.configure(Config{Policy: worldPolicy(`"default":"allow"`), Options: []mcpmw.Option{onlyForAlice}}))
		var mu sync.Mutex
		var heard []string
		client := server.Connect(ClientConfig{Caller: policy.Caller{Grant: "alice"}, Updated: func(uri string) {
			mu.Lock()
			defer mu.Unlock()
			heard = append(heard, uri)
		}})
		// hear sends updates until one arrives, and returns all that have since it was last called.
		hear := func(uri string) (all []string) {
			require.Eventually(t, func() bool {
				host.update(t, uri)
				mu.Lock()
				defer mu.Unlock()
				all, heard = append(all, heard...), nil
				return slices.Contains(all, uri)
			}, Patience, 5*time.Millisecond, uri)
			return all
		}
		for _, uri := range []string{hidden, shown, last} {
			require.NoError(t, client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}))
			hear(uri)
		}

		server.Guard.SetPolicy(Parse(t, worldPolicy(`"default":"allow","resources":{"default":"allow","hide":["repo://acme/vault/*"]}`)))
		if stack.Adapter == InSDK && stack.SDK == MCPGo {
			require.Eventually(t, func() bool { _, subscribed := host.sessions.Load(hidden); return !subscribed }, Patience, time.Millisecond)
		}
		host.update(t, hidden)
		assert.NotContains(t, append(hear(shown), hear(last)...), hidden)
	}, addressable)
}
