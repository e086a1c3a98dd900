// Package gateway puts a guard in front of a streamable HTTP server, for
// clients that prove who they are with a bearer token.
//
// A request passes the Host and Origin checks, then its token's grant and its
// session are verified, then its grant's guard judges it, and only then does a
// reverse proxy send it upstream.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// Path is where clients connect. The root is served too.
const Path = "/mcp"

// recheckEvery is how soon a request in progress ends once its grant is revoked.
const recheckEvery = time.Second

// Config describes a gateway.
type Config struct {
	// Upstream is the one URL that requests go to.
	Upstream *url.URL
	// UpstreamHeader is added to each of them: the upstream's own credential.
	UpstreamHeader http.Header
	// Grants says who may connect. If it is nil, everybody may, as the anonymous grant.
	Grants *grants.File
	// Guard makes the guard for a grant's policy file, or for "" where a grant
	// names none. Once it has succeeded for a file it is not asked for it again.
	Guard func(policyFile string) (*mcpmw.Guard, error)
	// HasDefaultPolicy says that Guard must work for "", even if no grant needs it yet.
	HasDefaultPolicy bool
	// Site says which Host and Origin headers are accepted.
	Site Site
	// SessionKey signs session ids. Replicas need the same one.
	SessionKey []byte
	// Report tells the operator of a problem.
	Report func(error)
}

// Gateway is an [http.Handler].
type Gateway struct {
	config   Config
	sessions sessionSigner
	upstream http.Handler

	closing    context.Context
	endStreams context.CancelFunc
	serving    sync.RWMutex // each request holds it for reading

	mu       sync.Mutex
	handlers map[string]http.Handler // by policy file
}

// New returns a gateway, once every grant's policy has loaded.
func New(config Config) (*Gateway, error) {
	g := &Gateway{config: config, sessions: config.SessionKey, handlers: map[string]http.Handler{}}
	g.upstream = g.newReverseProxy()
	g.closing, g.endStreams = context.WithCancel(context.Background())

	var all []grants.Grant
	if config.Grants != nil {
		var err error
		if all, err = config.Grants.List(); err != nil {
			return nil, err
		}
	}
	if config.HasDefaultPolicy {
		all = slices.Insert(all, 0, grants.Grant{})
	}
	for _, grant := range all {
		if _, err := g.handlerFor(grant); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// EndStreams ends the notification streams, which would otherwise hold a
// shutdown up for ever. Calls in progress go on.
func (g *Gateway) EndStreams() { g.endStreams() }

// Wait returns once every request has settled its charges and its audit record.
// Call it after the server has closed. Later requests never start.
func (g *Gateway) Wait() { g.serving.Lock() }

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.serving.TryRLock() {
		http.Error(w, "The gateway is shutting down.", http.StatusServiceUnavailable)
		return
	}
	defer g.serving.RUnlock()
	if !g.config.Site.admit(w, r) {
		return
	}
	if r.URL.Path != Path && r.URL.Path != "/" {
		http.Error(w, "The MCP endpoint is "+Path+".", http.StatusNotFound)
		return
	}
	token := bearerToken(r)
	grant, err := g.identify(token)
	if errors.Is(err, grants.ErrUnknownToken) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="bailiff"`)
		http.Error(w, "A valid bearer token is required.", http.StatusUnauthorized)
		return
	}
	var guarded http.Handler
	if err == nil {
		guarded, err = g.handlerFor(grant)
	}
	if err != nil {
		g.config.Report(err)
		http.Error(w, "The gateway cannot read its configuration.", http.StatusServiceUnavailable)
		return
	}
	if !g.sessions.owns(grant.Label, r.Header) {
		// This status tells a client to start a new session.
		http.Error(w, "No such session.", http.StatusNotFound)
		return
	}
	g.forward(w, r, guarded, token, grant)
}

// forward hands a request to its guard, for as long as its grant and the gateway last.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, guarded http.Handler, token string, grant grants.Grant) {
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), grantKey{}, grant))
	defer cancel()
	if isNotificationStream(r) {
		defer context.AfterFunc(g.closing, cancel)()
	}
	if g.config.Grants != nil {
		go g.cancelOnRevocation(ctx, cancel, token, grant)
	}
	guarded.ServeHTTP(w, r.WithContext(ctx))
}

func (g *Gateway) identify(token string) (grants.Grant, error) {
	if g.config.Grants == nil {
		return grants.Grant{}, nil
	}
	return g.config.Grants.Lookup(token)
}

// cancelOnRevocation ends a long request whose token no longer has the same grant and policy.
func (g *Gateway) cancelOnRevocation(ctx context.Context, cancel func(), token string, grant grants.Grant) {
	ticker := time.NewTicker(recheckEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if now, err := g.identify(token); err != nil || now.Label != grant.Label || now.Policy != grant.Policy {
				cancel()
			}
		}
	}
}

// handlerFor returns the upstream behind the guard of a grant's policy.
func (g *Gateway) handlerFor(grant grants.Grant) (http.Handler, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if handler, ok := g.handlers[grant.Policy]; ok {
		return handler, nil
	}
	var file string
	if grant.Policy != "" {
		file = g.config.Grants.PolicyFile(grant)
	}
	guard, err := g.config.Guard(file)
	if err != nil {
		if grant.Label != "" {
			err = fmt.Errorf("grant %q: %w", grant.Label, err)
		}
		return nil, err
	}
	g.handlers[grant.Policy] = guard.HTTP(g.upstream, mcpmw.WithHTTPCaller(callerOf))
	return g.handlers[grant.Policy], nil
}

type grantKey struct{}

func callerOf(r *http.Request) (policy.Caller, error) {
	grant, ok := r.Context().Value(grantKey{}).(grants.Grant)
	if !ok {
		return policy.Caller{}, errors.New("the request has no grant")
	}
	return policy.Caller{Grant: grant.Label, Scopes: grant.Scopes, Claims: grant.Claims}, nil
}

func bearerToken(r *http.Request) string {
	values := r.Header.Values("Authorization")
	if len(values) != 1 {
		return ""
	}
	scheme, token, _ := strings.Cut(values[0], " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// isNotificationStream may trust the header: a false one only ends its own request sooner.
func isNotificationStream(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Header.Get("Mcp-Method") == "subscriptions/listen"
}
