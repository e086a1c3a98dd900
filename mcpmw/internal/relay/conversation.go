package relay

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A PendingRequest is a request of the client that has not been answered. Its
// conversation's lock guards it until it ends.
type PendingRequest struct {
	ID     jsonrpc.ID
	method string
	abort  context.CancelFunc // stops a call's admission
	Ticket Ticket
	Hold   *Hold // released when a call is settled
	meta   []byte

	sent        bool // it has gone to the server
	Cancelled   bool // it must not go to the server any more
	Interrupted bool // the client may have made it fail, so it earns no refund
	doubtful    bool // a response under its id may be another request's
	// TurnedAway is set by its own goroutine if the transport shows that it did not run.
	TurnedAway bool

	wantsChanges bool        // it asks to hear of changes of the tool list
	Subscribed   atomic.Bool // it is to hear of them
	KeptOpen     atomic.Bool // it is served by the relay alone
}

// Is reports whether req, which may be nil, has that method.
func (req *PendingRequest) Is(method string) bool { return req != nil && req.method == method }

// Settle settles the ticket of an ended request, if it has one. Every call that
// the relay has admitted ends here.
func (req *PendingRequest) Settle(ctx context.Context, outcome Outcome) {
	if req == nil || req.Ticket == nil {
		return
	}
	switch {
	case !req.sent, req.TurnedAway:
		outcome = NotRun
	case req.doubtful, req.Interrupted && outcome == Failed:
		outcome = Unknown
	}
	req.Ticket.Done(ctx, outcome)
	req.Hold.Release()
}

// A Conversation is one space of request ids: a stdio connection or an HTTP
// session. It keeps a client from passing off one request's response as another's.
type Conversation struct {
	// Shared is set where unrelated clients meet, whose ids may well be the
	// same: in the HTTP requests that have no known session.
	Shared bool

	ShowsForms atomic.Bool // the client can be sent elicitation/create
	Questions  OwnRequests // to the client
	Fetches    OwnRequests // to the server

	mu            sync.Mutex
	pending       map[string][]*PendingRequest
	calls, others int
	interruptions int
	abandoned     jsonrpc.IDSet // ids that a response may still come for, though no request waits
	answered      jsonrpc.IDSet // ids under which the client has sent a response over stdio
}

// Begin starts a request, unless limit requests of its kind (calls, or all other
// requests) are open.
func (c *Conversation) Begin(m *jsonrpc.Message, abort context.CancelFunc, limit int) (*PendingRequest, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	siblings := c.pending[m.ID.Key()]
	if !c.Shared && len(siblings) > 0 {
		return nil, errIDInUse
	}
	if *c.count(m.Method) >= limit {
		return nil, ErrTooManyOpen
	}
	beingCancelled := slices.ContainsFunc(siblings, func(req *PendingRequest) bool { return req.Is(wire.Cancelled) })
	req := &PendingRequest{ID: m.ID, method: m.Method, abort: abort, Interrupted: beingCancelled || c.interruptions > 0, doubtful: c.abandoned.MayHold(m.ID)}
	if IsCall(m.Method) {
		req.meta = m.Get(jsonrpc.Meta)
	}
	req.wantsChanges = req.Is(wire.Listen) && isTrue(rawjson.Member(m.Get(jsonrpc.Notifications), toolsListChanged))
	c.add(req)
	return req, nil
}

func (c *Conversation) add(req *PendingRequest) {
	if c.pending == nil {
		c.pending = map[string][]*PendingRequest{}
	}
	c.pending[req.ID.Key()] = append(c.pending[req.ID.Key()], req)
	*c.count(req.method)++
}

func (c *Conversation) count(method string) *int {
	if IsCall(method) {
		return &c.calls
	}
	return &c.others
}

// Admitted gives a call its ticket, and the hold that pays for its arguments.
func (c *Conversation) Admitted(req *PendingRequest, ticket Ticket, hold *Hold) {
	c.mu.Lock()
	defer c.mu.Unlock()
	req.Ticket, req.Hold = ticket, hold
}

// MarkSent reports whether req may go to the server.
func (c *Conversation) MarkSent(req *PendingRequest) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !req.Cancelled {
		req.sent = true
	}
	return req.sent
}

// Pending returns the sent request with that id. It is not for a shared conversation.
func (c *Conversation) Pending(id jsonrpc.ID) *PendingRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sentAs(id)
}

// Answered is like Pending, and ends the request.
func (c *Conversation) Answered(id jsonrpc.ID) *PendingRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	req := c.sentAs(id)
	if req != nil {
		c.remove(req)
	}
	return req
}

func (c *Conversation) sentAs(id jsonrpc.ID) *PendingRequest {
	for _, req := range c.pending[id.Key()] {
		if req.sent {
			return req
		}
	}
	return nil
}

// Abandon puts in doubt every response that comes under id for a later request.
func (c *Conversation) Abandon(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.Shared {
		c.abandoned.Add(id)
	}
}

// End ends req and reports whether it was still open. Unless it was answered,
// the server may yet respond under its id.
func (c *Conversation) End(req *PendingRequest, answered bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.pending[req.ID.Key()], req) {
		return false
	}
	c.remove(req)
	if req.sent && !answered && !c.Shared {
		c.abandoned.Add(req.ID)
	}
	return true
}

func (c *Conversation) remove(req *PendingRequest) {
	key := req.ID.Key()
	c.pending[key] = slices.DeleteFunc(c.pending[key], func(other *PendingRequest) bool { return other == req })
	if len(c.pending[key]) == 0 {
		delete(c.pending, key)
	}
	*c.count(req.method)--
}

// Cancel takes note of a cancellation, before it goes to the server. A call
// could still overtake the notice, so the id stays in doubt: for good, or in a
// shared conversation until the returned request is ended.
func (c *Conversation) Cancel(id jsonrpc.ID) (notice *PendingRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, req := range c.pending[id.Key()] {
		if req.Interrupted = true; !c.Shared {
			req.Stop()
		}
	}
	notice = &PendingRequest{ID: id, method: wire.Cancelled}
	if c.Shared {
		c.add(notice)
	} else {
		c.abandoned.Add(id)
	}
	return notice
}

// NoteResponse takes note of a response of the client, before it goes to the server.
func (c *Conversation) NoteResponse(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered.Add(id)
}

// noteError takes note of an error from the server, before it ends a request.
// Some servers complain of a response under its id. The request that has the
// same id is then still running, and has not failed.
func (c *Conversation) noteError(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answered.MayHold(id) {
		return
	}
	c.abandoned.Add(id)
	for _, req := range c.pending[id.Key()] {
		req.doubtful = true
	}
}

// Stop keeps req from going to the server.
func (req *PendingRequest) Stop() {
	req.Cancelled = true
	req.StopAdmission()
}

// StopAdmission has a call that is still being judged give up.
func (req *PendingRequest) StopAdmission() {
	if req.abort != nil {
		req.abort()
	}
}

// Interrupt denies a refund to the requests that begin before resume is called.
func (c *Conversation) Interrupt() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interruptions++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.interruptions--
	}
}

// Each calls visit, under the lock, for every open request.
func (c *Conversation) Each(visit func(*PendingRequest)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, requests := range c.pending {
		for _, req := range requests {
			visit(req)
		}
	}
}
