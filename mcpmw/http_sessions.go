package mcpmw

import (
	"container/list"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// httpClients is what an HTTP wrapper remembers between requests.
type httpClients struct {
	relay *relay

	mu       sync.Mutex
	grants   map[string]*httpGrant
	sessions map[string]*httpSession
	byUse    list.List  // of *httpSession, the longest unused first
	spare    *httpGrant // an idle one, which saves a sessionless request from making its own
}

// An httpGrant exists while its caller has a request open or a session.
type httpGrant struct {
	name      string
	calls     atomic.Int64 // in flight
	waitSlots chan struct{}

	// Guarded by httpClients.mu:
	requests   int
	byUse      list.List
	oldStreams map[string]*httpSession // by endpoint
}

// An httpSession is a session that the server was seen to give to a grant.
type httpSession struct {
	id     string
	grant  *httpGrant
	conv   conversation
	stream *responder // on HTTP+SSE, where all replies go

	inAll, inGrant *list.Element
}

func newHTTPClients(r *relay) *httpClients {
	return &httpClients{relay: r, grants: map[string]*httpGrant{}, sessions: map[string]*httpSession{}}
}

func (c *httpClients) enter(grant string) *httpGrant {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.grants[grant]
	if g == nil {
		if g, c.spare = c.spare, nil; g == nil {
			g = &httpGrant{waitSlots: c.relay.newWaitSlots()}
		}
		g.name, c.grants[grant] = grant, g
	}
	g.requests++
	return g
}

func (c *httpClients) leave(g *httpGrant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g.requests--
	c.releaseIfIdle(g)
}

func (c *httpClients) releaseIfIdle(g *httpGrant) {
	if g.requests == 0 && g.byUse.Len() == 0 {
		delete(c.grants, g.name)
		c.spare = g
	}
}

// session returns the request's session, or nil if it has none that is known.
// It reports false if the request names several or another grant's, or would
// have a proxy drop the protocol's headers on the way to the server.
func (c *httpClients) session(g *httpGrant, r *http.Request) (*httpSession, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := r.Header[headerSession]
	switch {
	case len(ids) > 1, slices.ContainsFunc(r.Header["Connection"], namesProtocolHeader):
		return nil, false
	case len(ids) == 0 && r.Method == http.MethodPost && len(g.oldStreams) > 0:
		return g.oldStreams[endpointKey(r.URL)], true
	case len(ids) == 0:
		return nil, true
	}
	s := c.sessions[ids[0]]
	if s == nil || s.grant != g {
		return nil, s == nil
	}
	if r.Header.Get(headerVersion) >= firstModernRevision {
		// One server ignores the session of such a request, another its version.
		s.denyRefunds()
		return nil, true
	}
	c.byUse.MoveToBack(s.inAll)
	g.byUse.MoveToBack(s.inGrant)
	return s, true
}

func namesProtocolHeader(names string) bool { return strings.Contains(strings.ToLower(names), "mcp-") }

// denyRefunds is for a session whose cancellations and ids may go unseen from now on.
func (s *httpSession) denyRefunds() {
	s.conv.interrupt()
	s.conv.each(func(f *flight) { f.interrupted = true })
}

// open remembers a session that the server has just begun.
func (c *httpClients) open(g *httpGrant, id string, showsForms bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id == "" || c.sessions[id] != nil {
		return
	}
	if limit := c.relay.sessions; len(c.sessions) >= limit {
		// A grant that holds over a tenth of the places makes room from its own.
		candidates := &c.byUse
		if g.byUse.Len() > limit/10 {
			candidates = &g.byUse
		}
		c.forget(candidates.Front().Value.(*httpSession))
	}
	s := &httpSession{id: strings.Clone(id), grant: g}
	s.conv.showsForms.Store(showsForms)
	s.inAll, s.inGrant = c.byUse.PushBack(s), g.byUse.PushBack(s)
	c.sessions[s.id] = s
}

func (c *httpClients) close(s *httpSession) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[s.id] == s {
		c.forget(s)
	}
}

func (c *httpClients) forget(s *httpSession) {
	s.denyRefunds()
	delete(c.sessions, s.id)
	c.byUse.Remove(s.inAll)
	s.grant.byUse.Remove(s.inGrant)
	c.releaseIfIdle(s.grant)
}

// openOld remembers a stream of the HTTP+SSE transport, which has just named the
// endpoint for its messages, until the returned function is called.
func (c *httpClients) openOld(g *httpGrant, r *http.Request, endpoint string, stream *responder) (closeOld func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	target, err := r.URL.Parse(strings.TrimSpace(endpoint))
	if err != nil || g.oldStreams[endpointKey(target)] != nil {
		return func() {}
	}
	if g.oldStreams == nil {
		g.oldStreams = map[string]*httpSession{}
	}
	s := &httpSession{id: endpointKey(target), grant: g, stream: stream}
	g.oldStreams[s.id] = s
	return func() {
		s.conv.questions.close()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(g.oldStreams, s.id)
	}
}

// endpointKey prefers the query, where servers put the session, since a router
// may change the path.
func endpointKey(u *url.URL) string {
	if u.RawQuery != "" {
		return u.RawQuery
	}
	return u.Path
}
