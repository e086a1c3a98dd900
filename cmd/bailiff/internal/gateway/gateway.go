// Package gateway puts a guard in front of each of some streamable HTTP servers,
// for clients that prove who they are with a bearer token.
//
// A request passes the Host and Origin checks, its path chooses the upstream,
// its token's grant and its session are verified, the upstream's guard judges it
// by its grant's policy, and only then does a reverse proxy send it on.
package gateway

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc"
	"github.com/toolbailiff/bailiff/mcpmw"
)

// Path is where clients connect to a gateway's only upstream, which then has the root too.
const Path = "/mcp"

// recheckEvery is how soon a request in progress ends once its token is revoked or expires.
const recheckEvery = time.Second

// Config describes a gateway.
type Config struct {
	// Upstreams are the servers behind it. Their names and paths differ.
	Upstreams []Upstream
	// Grants and Issuer say who may connect. If both are nil, everybody may, as the anonymous grant.
	Grants *grants.File
	Issuer *oidc.Issuer
	// Site says which Host and Origin headers are accepted.
	Site Site
	// SessionKey signs session ids. Replicas need the same one.
	SessionKey []byte
	// Now is the clock by which grants expire.
	Now func() time.Time
}

// Upstream is a server behind a gateway.
type Upstream struct {
	// Name is how grants and the log know it.
	Name string
	// Path is where clients connect. It is served with a trailing slash too.
	Path string
	// URL is the one that requests go to.
	URL *url.URL
	// Header is added to each of them: the upstream's own credential.
	Header http.Header
	// Audience and Scopes are what a token of the issuer's must have.
	Audience string
	Scopes   []string
	// Guard judges every grant's requests. It chooses their policies by [PolicyFile].
	Guard *mcpmw.Guard
	// Report tells the operator of a problem with a request to this server.
	Report func(error)
}

// Gateway is an [http.Handler].
type Gateway struct {
	config Config
	routes map[string]*route // by path

	closing    context.Context
	endStreams context.CancelFunc
	serving    sync.RWMutex // each request holds it for reading
}

// A route is the way to one upstream. It shares no connection with another.
type route struct {
	Upstream
	config   *Config
	sessions sessionSigner
	guarded  http.Handler // the upstream, behind the guard
}

// New returns a gateway, once every grant's policy has loaded.
func New(config Config) (*Gateway, error) {
	g := &Gateway{config: config, routes: map[string]*route{}}
	g.closing, g.endStreams = context.WithCancel(context.Background())
	for _, upstream := range config.Upstreams {
		to := &route{Upstream: upstream, config: &g.config, sessions: newSessionSigner(config.SessionKey, upstream.Path)}
		to.guarded = to.Guard.HTTP(to.newReverseProxy(), mcpmw.WithHTTPCaller(callerOf))
		g.routes[to.Path], g.routes[to.Path+"/"] = to, to
	}
	if len(config.Upstreams) == 1 {
		g.routes["/"] = g.routes[Path]
	}
	if err := cmp.Or(g.CheckGrants(context.Background()), g.CheckPolicies(context.Background())); err != nil {
		return nil, err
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
	path, isMetadata := strings.CutPrefix(r.URL.Path, metadataPath)
	to := g.routes[cmp.Or(path, "/")]
	switch {
	case to == nil, isMetadata && g.config.Issuer == nil:
		g.notFound(w)
	case isMetadata:
		to.serveMetadata(w, r, path)
	default:
		g.serveUpstream(w, r, to)
	}
}

// notFound names no path if there are several: a stranger has no need of the list.
func (g *Gateway) notFound(w http.ResponseWriter) {
	message := "No MCP server is at this path."
	if len(g.config.Upstreams) == 1 {
		message = "The MCP endpoint is " + g.config.Upstreams[0].Path + "."
	}
	http.Error(w, message, http.StatusNotFound)
}

func (g *Gateway) serveUpstream(w http.ResponseWriter, r *http.Request, to *route) {
	token := bearerToken(r)
	grant, err := to.identify(r.Context(), token)
	var ctx context.Context
	if err == nil {
		ctx, err = to.withGrant(r.Context(), grant)
	}
	if err != nil {
		to.refuse(w, r, err)
		return
	}
	if !to.sessions.owns(grant.Label, r.Header) {
		// This status tells a client to start a new session.
		http.Error(w, "No such session.", http.StatusNotFound)
		return
	}
	g.forward(w, r.WithContext(ctx), to, token, grant)
}

// forward hands a request to the guard, for as long as its token and the gateway last.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, to *route, token string, grant grants.Grant) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	if isNotificationStream(r) {
		defer context.AfterFunc(g.closing, cancel)()
	}
	// The server's time-out for a whole reply would end a stream or a long call.
	// The guard gives each write a deadline in its place.
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Time{})
	if !g.config.isOpen() {
		defer to.onRevocation(token, grant, func() {
			cancel()
			// Only a deadline ends a read or a write that waits for the client.
			soon := time.Now().Add(recheckEvery / 4)
			_, _ = connection.SetReadDeadline(soon), connection.SetWriteDeadline(soon)
		})()
	}
	to.guarded.ServeHTTP(w, r.WithContext(ctx))
}

// onRevocation calls end at each check, once a token has been found not to have
// the same rights here any more. No call of it outlasts stop.
func (to *route) onRevocation(token string, grant grants.Grant, end func()) (stop func()) {
	ctx, quit := context.WithCancel(context.Background())
	var checker sync.WaitGroup
	checker.Go(func() {
		for ticks, revoked := time.Tick(recheckEvery), false; ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			now, err := to.identify(ctx, token)
			if revoked = revoked || err != nil || !sameRights(now, grant); revoked && ctx.Err() == nil {
				end()
			}
		}
	})
	return func() {
		quit()
		checker.Wait()
	}
}

func sameRights(a, b grants.Grant) bool {
	return a.Label == b.Label && a.Policy == b.Policy && slices.Equal(a.Scopes, b.Scopes) && reflect.DeepEqual(a.Claims, b.Claims)
}

// isNotificationStream may trust the header: a false one only ends its own request sooner.
func isNotificationStream(r *http.Request) bool {
	return r.Method == http.MethodGet || r.Header.Get("Mcp-Method") == "subscriptions/listen"
}
