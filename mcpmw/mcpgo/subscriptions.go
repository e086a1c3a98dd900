package mcpgo

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

// mcp-go has no hook for what a server sends outside a call, and leaves it to the
// host to know who is to get an update. So when a new policy hides a resource, the
// guard unsubscribes from it in the client's place.

// subscriptions holds who has subscribed to what, by session id and URI.
type subscriptions struct {
	mu        sync.Mutex
	bySession map[string]map[string]*subscriber
}

type subscriber struct {
	adapt.Sender
	ctx context.Context // holds the session
}

// hookSubscriptions follows subscriptions, whether or not today's policy has a say in them.
func (p *protector) hookSubscriptions(hooks *server.Hooks) {
	hooks.AddAfterSubscribe(func(ctx context.Context, _ any, request *mcp.SubscribeRequest, _ *mcp.EmptyResult) {
		if who := p.subscribed(ctx, request.Header, request.Params.URI); who != nil {
			p.endIfHidden(who, request.Params.URI) // The policy may have changed since it was admitted.
		}
	})
	hooks.AddAfterUnsubscribe(func(ctx context.Context, _ any, request *mcp.UnsubscribeRequest, _ *mcp.EmptyResult) {
		p.subscriptions.remove(ctx, request.Params.URI)
	})
	hooks.AddBeforeSubscriptionsListen(func(ctx context.Context, _ any, request *mcp.SubscriptionsListenRequest) {
		p.subscribed(ctx, request.Header, request.Params.Notifications.ResourceSubscriptions...)
	})
	hooks.AddAfterSubscriptionsListen(func(ctx context.Context, _ any, request *mcp.SubscriptionsListenRequest, _ *mcp.SubscriptionsListenResult) {
		p.subscriptions.remove(ctx, request.Params.Notifications.ResourceSubscriptions...)
	})
	hooks.AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) {
		p.subscriptions.mu.Lock()
		defer p.subscriptions.mu.Unlock()
		delete(p.subscriptions.bySession, session.SessionID())
	})
}

// subscribed takes note of subscriptions, if the host does: in its sessions, or in
// hooks beside the guard's own. Otherwise a client could fill the memory with them.
func (p *protector) subscribed(ctx context.Context, header http.Header, uris ...string) *subscriber {
	session := server.ClientSessionFromContext(ctx)
	_, keepsThem := session.(server.SessionWithResourceSubscriptions)
	keepsThem = keepsThem || len(p.hooks.OnBeforeUnsubscribe)+len(p.hooks.OnAfterUnsubscribe) > 1
	if !keepsThem || len(uris) == 0 || !p.serves(ctx) || session == nil || session.SessionID() == "" {
		return nil
	}
	who, s := &subscriber{p.sender(ctx, header), context.WithoutCancel(ctx)}, &p.subscriptions
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySession[session.SessionID()] == nil {
		s.bySession[session.SessionID()] = map[string]*subscriber{}
	}
	for _, uri := range uris {
		s.bySession[session.SessionID()][uri] = who
	}
	return who
}

func (s *subscriptions) remove(ctx context.Context, uris ...string) {
	session := server.ClientSessionFromContext(ctx)
	if session == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, uri := range uris {
		delete(s.bySession[session.SessionID()], uri)
	}
	if len(s.bySession[session.SessionID()]) == 0 {
		delete(s.bySession, session.SessionID())
	}
}

func (s *subscriptions) all() (sessions []map[string]*subscriber) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, byURI := range s.bySession {
		sessions = append(sessions, maps.Clone(byURI))
	}
	return sessions
}

// endHiddenSubscriptions does not block, though choosing a caller's policy and the host's hooks may.
func (p *protector) endHiddenSubscriptions() {
	sessions := p.subscriptions.all()
	if sessions == nil {
		return
	}
	go func() {
		for _, byURI := range sessions {
			for uri, who := range byURI {
				p.endIfHidden(who, uri)
			}
		}
	}()
}

func (p *protector) endIfHidden(who *subscriber, uri string) {
	if params := rawjson.Object(jsonrpc.Set(jsonrpc.URI, rawjson.Quote(uri))); !who.MayHearOf(who.ctx, params) {
		id := jsonrpc.StringID("bailiff-" + rand.Text())
		p.server.HandleMessage(who.ctx, jsonrpc.Request(id, string(mcp.MethodResourcesUnsubscribe), params))
	}
}
