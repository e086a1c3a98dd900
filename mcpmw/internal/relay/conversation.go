package relay

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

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

	judgedOpen       int
	judgedUntil      time.Time     // until when one that has ended may still send notifications
	judgedAtLarge    bool          // one may be running, though no request waits
	judgedIDs        jsonrpc.IDSet // under which a server may replay a result that a rule reads
	judgedUnanswered jsonrpc.IDSet // under which such a result may still come
	kept             map[keptKey]*keptRequest
	closed           bool
}

func (c *Conversation) begin(req *PendingRequest, limit int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	siblings := c.pending[req.ID.Key()]
	if !c.Shared && len(siblings) > 0 || c.judgedUnanswered.MayHold(req.ID) {
		return errIDInUse
	}
	if *c.count(req.method) >= limit {
		return ErrTooManyOpen
	}
	beingCancelled := slices.ContainsFunc(siblings, func(req *PendingRequest) bool { return req.Is(wire.Cancelled) })
	req.Interrupted = beingCancelled || c.interruptions > 0
	req.doubtful, req.untieable = c.abandoned.MayHold(req.ID), c.judgedIDs.MayHold(req.ID)
	c.forget(keptKey{id: req.ID.Key()})
	if c.add(req); req.judged {
		c.markJudged(req)
	}
	return nil
}

func (c *Conversation) add(req *PendingRequest) {
	if c.pending == nil {
		c.pending = map[string][]*PendingRequest{}
	}
	c.pending[req.ID.Key()] = append(c.pending[req.ID.Key()], req)
	req.open = true
	*c.count(req.method)++
}

func (c *Conversation) count(method string) *int {
	if IsCall(method) {
		return &c.calls
	}
	return &c.others
}

func (c *Conversation) admitted(req *PendingRequest, call *jsonrpc.Message, ticket Ticket) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if req.Ticket, req.call = ticket, call; ticket.JudgesResult() {
		c.markJudged(req)
	}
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
		c.remove(req, true)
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

// abandon puts in doubt every response that comes under id for a later request.
func (c *Conversation) abandon(id jsonrpc.ID) {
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
	if !req.open {
		return false
	}
	c.remove(req, answered)
	if req.sent && !answered && !c.Shared {
		c.abandoned.Add(req.ID)
	}
	return true
}

func (c *Conversation) remove(req *PendingRequest, answered bool) {
	if req.judged {
		c.endJudged(req, answered)
	}
	key := req.ID.Key()
	if siblings := c.pending[key]; len(siblings) > 1 {
		c.pending[key] = slices.DeleteFunc(siblings, func(other *PendingRequest) bool { return other == req })
	} else {
		delete(c.pending, key)
	}
	req.open = false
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
		c.forget(keptKey{id: id.Key()})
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
	for req := range c.open {
		visit(req)
	}
}

// open yields the open requests. It needs the lock.
func (c *Conversation) open(yield func(*PendingRequest) bool) {
	for _, requests := range c.pending {
		for _, req := range requests {
			if !yield(req) {
				return
			}
		}
	}
}
