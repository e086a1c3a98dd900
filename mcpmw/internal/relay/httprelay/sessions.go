package httprelay

import (
	"container/list"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

// clients is what an HTTP wrapper remembers between requests.
type clients struct {
	relay *relay.Relay

	mu       sync.Mutex
	grants   map[string]*grantState
	sessions map[string]*session
	byUse    list.List // of *session, the longest unused first
	// Streams of the old transport, by the part of the URL that names their session.
	oldByQuery, oldByPath int
}

// A grantState exists while its caller has a request open or a session.
type grantState struct {
	name      string
	calls     atomic.Int64 // in flight
	WaitSlots chan struct{}

	// Guarded by clients.mu:
	requests   int
	byUse      list.List
	oldStreams map[string]*session // by endpoint
}

// A session is a session that the server was seen to give to a grant.
type session struct {
	id           string
	grant        *grantState
	Conversation relay.Conversation
	stream       *responder // on HTTP+SSE, where all replies go

	// A session whose server offers no GET stream hears of a change of policy with
	// its next reply.
	missedChange  atomic.Bool
	stopListening func() // guarded by clients.mu

	inAll, inGrant *list.Element
}

func newClients(r *relay.Relay) *clients {
	return &clients{relay: r, grants: map[string]*grantState{}, sessions: map[string]*session{}}
}

func (c *clients) enter(grant string) *grantState {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.grants[grant]
	if g == nil {
		g = &grantState{name: grant, WaitSlots: c.relay.NewWaitSlots()}
		c.grants[grant] = g
	}
	g.requests++
	return g
}

func (c *clients) leave(g *grantState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g.requests--
	c.releaseIfIdle(g)
}

func (c *clients) releaseIfIdle(g *grantState) {
	if g.requests == 0 && g.byUse.Len() == 0 {
		delete(c.grants, g.name)
	}
}

// session returns the request's session, or nil if it has none that is known.
// It reports false if the request names several or another grant's, or would
// have a proxy drop the protocol's headers on the way to the server.
func (c *clients) session(g *grantState, r *http.Request) (*session, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ids := r.Header[wire.HeaderSession]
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
	if firstValue(r.Header, wire.HeaderVersion) >= wire.FirstModernRevision {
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
func (s *session) denyRefunds() {
	s.Conversation.Interrupt()
	s.Conversation.Each(func(req *relay.PendingRequest) { req.Interrupted = true })
}

// open remembers a session that the server has just begun.
func (c *clients) open(g *grantState, id string, hasForms bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if id == "" || c.sessions[id] != nil {
		return
	}
	if limit := c.relay.Sessions; len(c.sessions) >= limit {
		// A grant that holds over a tenth of the places makes room from its own.
		candidates := &c.byUse
		if g.byUse.Len() > limit/10 {
			candidates = &g.byUse
		}
		c.forget(candidates.Front().Value.(*session))
	}
	s := &session{id: strings.Clone(id), grant: g}
	s.Conversation.ShowsForms.Store(hasForms)
	s.inAll, s.inGrant = c.byUse.PushBack(s), g.byUse.PushBack(s)
	c.sessions[s.id] = s
}

// listenFor notes the changes of policy for a session that has no stream to hear of them on.
func (c *clients) listenFor(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[s.id] == s && s.stopListening == nil {
		s.stopListening = c.relay.Guard.OnPolicyChange(func() { s.missedChange.Store(true) })
	}
}

func (c *clients) close(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sessions[s.id] == s {
		c.forget(s)
	}
}

func (c *clients) forget(s *session) {
	s.denyRefunds()
	s.Conversation.Close()
	if s.stopListening != nil {
		s.stopListening()
	}
	delete(c.sessions, s.id)
	c.byUse.Remove(s.inAll)
	s.grant.byUse.Remove(s.inGrant)
	c.releaseIfIdle(s.grant)
}

// openOld remembers a stream of the HTTP+SSE transport, which has just named the
// endpoint for its messages, until closeOld is called. The session may be nil.
func (c *clients) openOld(g *grantState, r *http.Request, endpoint string, stream *responder) (s *session, closeOld func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	target, err := r.URL.Parse(strings.TrimSpace(endpoint))
	if err != nil || g.oldStreams[endpointKey(target)] != nil {
		return nil, func() {}
	}
	if g.oldStreams == nil {
		g.oldStreams = map[string]*session{}
	}
	s = &session{id: endpointKey(target), grant: g, stream: stream}
	g.oldStreams[s.id] = s
	count := &c.oldByPath
	if target.RawQuery != "" {
		count = &c.oldByQuery
	}
	*count++
	return s, func() {
		s.Conversation.Questions.Close()
		s.Conversation.Close()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(g.oldStreams, s.id)
		*count--
	}
}

// mayNameOldStream reports whether a server might take the request's URL for
// another spelling of the endpoint of a stream.
func (c *clients) mayNameOldStream(r *http.Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.oldByPath > 0 || c.oldByQuery > 0 && r.URL.RawQuery != ""
}

// endpointKey prefers the query, where servers put the session, since a router
// may change the path.
func endpointKey(u *url.URL) string {
	if u.RawQuery != "" {
		return u.RawQuery
	}
	return u.Path
}
