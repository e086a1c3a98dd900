// Package gateway puts a guard in front of a streamable HTTP server, for
// clients that prove who they are with a bearer token.
//
// A request passes the Host and Origin checks, then its token's grant and its
// session are verified, then the guard judges it by its grant's policy, and only
// then does a reverse proxy send it upstream.
package gateway

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/mcpmw"
)

// Path is where clients connect. It is served with a trailing slash too, and so is the root.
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
	// Guard judges every grant's requests, so that they share one budget. It
	// chooses their policies by [PolicyFile].
	Guard *mcpmw.Guard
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
	guarded  http.Handler // the upstream, behind the guard

	closing    context.Context
	endStreams context.CancelFunc
	serving    sync.RWMutex // each request holds it for reading
}

// New returns a gateway, once every grant's policy has loaded.
func New(config Config) (*Gateway, error) {
	g := &Gateway{config: config, sessions: config.SessionKey}
	g.guarded = config.Guard.HTTP(g.newReverseProxy(), mcpmw.WithHTTPCaller(callerOf))
	g.closing, g.endStreams = context.WithCancel(context.Background())
	if err := g.CheckGrants(context.Background()); err != nil {
		return nil, err
	}
	return g, nil
}

// CheckGrants says why the grants, or the policy of one of them, cannot be read.
func (g *Gateway) CheckGrants(ctx context.Context) error {
	if g.config.Grants == nil {
		return nil
	}
	all, err := g.config.Grants.List()
	if err != nil {
		return err
	}
	for _, grant := range all {
		if _, err := g.withGrant(ctx, grant); err != nil {
			return err
		}
	}
	return nil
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
	if !slices.Contains([]string{Path, Path + "/", "/"}, r.URL.Path) {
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
	var ctx context.Context
	if err == nil {
		ctx, err = g.withGrant(r.Context(), grant)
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
	g.forward(w, r.WithContext(ctx), token, grant)
}

// forward hands a request to the guard, for as long as its grant and the gateway last.
func (g *Gateway) forward(w http.ResponseWriter, r *http.Request, token string, grant grants.Grant) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	if isNotificationStream(r) {
		defer context.AfterFunc(g.closing, cancel)()
	}
	// The server's time-out for a whole reply would end a stream or a long call.
	// The guard gives each write a deadline in its place.
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Time{})
	if g.config.Grants != nil {
		defer g.onRevocation(token, grant, func() {
			cancel()
			// Only a deadline ends a read or a write that waits for the client.
			soon := time.Now().Add(recheckEvery / 4)
			_, _ = connection.SetReadDeadline(soon), connection.SetWriteDeadline(soon)
		})()
	}
	g.guarded.ServeHTTP(w, r.WithContext(ctx))
}

func (g *Gateway) identify(token string) (grants.Grant, error) {
	if g.config.Grants == nil {
		return grants.Grant{}, nil
	}
	return g.config.Grants.Lookup(token)
}

// onRevocation calls end at each check, once a token has been found not to have
// the same grant and policy any more. No call of it outlasts stop.
func (g *Gateway) onRevocation(token string, grant grants.Grant, end func()) (stop func()) {
	quit := make(chan struct{})
	var checker sync.WaitGroup
	checker.Go(func() {
		for ticks, revoked := time.Tick(recheckEvery), false; ; {
			select {
			case <-quit:
				return
			case <-ticks:
			}
			now, err := g.identify(token)
			if revoked = revoked || err != nil || now.Label != grant.Label || now.Policy != grant.Policy; revoked {
				end()
			}
		}
	})
	return func() {
		close(quit)
		checker.Wait()
	}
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
