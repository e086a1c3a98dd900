package mcpmw

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A flight is a request of the client that has not been answered. Its
// conversation's lock guards it until it ends.
type flight struct {
	id     jsonrpc.ID
	method string
	abort  context.CancelFunc // stops a call's admission
	ticket *Ticket

	launched    bool // it has gone to the server
	cancelled   bool // it must not go to the server any more
	interrupted bool // the client may have made it fail, so it earns no refund
	doubtful    bool // a response under its id may be another request's
	subscribed  bool // it listens for changes of the tool list
}

func (f *flight) is(method string) bool { return f != nil && f.method == method }

// settle settles the ticket of an ended flight, if it has one.
func (f *flight) settle(ctx context.Context, outcome Outcome) {
	if f == nil || f.ticket == nil {
		return
	}
	if f.doubtful || f.interrupted && outcome == Failed {
		outcome = Unknown
	}
	f.ticket.Done(ctx, outcome)
}

// A conversation is one space of request ids: a stdio connection or an HTTP
// session. It keeps a client from passing off one request's response as another's.
type conversation struct {
	// shared is set where unrelated clients meet, whose ids may well be the
	// same: in the HTTP requests that have no known session.
	shared bool

	showsForms atomic.Bool // the client can be sent elicitation/create
	questions  awaited     // to the client
	fetches    awaited     // to the server

	mu            sync.Mutex
	flights       map[string][]*flight
	calls, others int
	interruptions int
	abandoned     jsonrpc.IDSet // ids that a response may still come for, though no request waits
	answered      jsonrpc.IDSet // ids under which the client has sent a response over stdio
}

// begin starts a flight, unless limit flights of its kind (calls, or all other
// requests) are open.
func (c *conversation) begin(m *jsonrpc.Message, abort context.CancelFunc, limit int) (*flight, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	siblings := c.flights[m.ID.Key()]
	if !c.shared && len(siblings) > 0 {
		return nil, errIDInUse
	}
	if *c.count(m.Method) >= limit {
		return nil, errTooManyOpen
	}
	beingCancelled := slices.ContainsFunc(siblings, func(f *flight) bool { return f.is(methodCancelled) })
	f := &flight{id: m.ID, method: m.Method, abort: abort, interrupted: beingCancelled || c.interruptions > 0, doubtful: c.abandoned.MayHold(m.ID)}
	c.add(f)
	return f, nil
}

func (c *conversation) add(f *flight) {
	if c.flights == nil {
		c.flights = map[string][]*flight{}
	}
	c.flights[f.id.Key()] = append(c.flights[f.id.Key()], f)
	*c.count(f.method)++
}

func (c *conversation) count(method string) *int {
	if method == methodCall {
		return &c.calls
	}
	return &c.others
}

// launch reports whether f may go to the server. If so, f keeps the ticket.
func (c *conversation) launch(f *flight, ticket *Ticket) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !f.cancelled {
		f.launched, f.ticket = true, ticket
	}
	return f.launched
}

// land ends the launched flight with that id. It is not for a shared conversation.
func (c *conversation) land(id jsonrpc.ID) *flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.flights[id.Key()] {
		if f.launched {
			c.remove(f)
			return f
		}
	}
	return nil
}

// end ends f and reports whether it was still open. Unless it was answered,
// the server may yet respond under its id.
func (c *conversation) end(f *flight, answered bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.flights[f.id.Key()], f) {
		return false
	}
	c.remove(f)
	if f.launched && !answered && !c.shared {
		c.abandoned.Add(f.id)
	}
	return true
}

func (c *conversation) remove(f *flight) {
	key := f.id.Key()
	c.flights[key] = slices.DeleteFunc(c.flights[key], func(other *flight) bool { return other == f })
	if len(c.flights[key]) == 0 {
		delete(c.flights, key)
	}
	*c.count(f.method)--
}

// cancel takes note of a cancellation, before it goes to the server. A call
// could still overtake the notice, so the id stays in doubt: for good, or in a
// shared conversation until the returned flight is ended.
func (c *conversation) cancel(id jsonrpc.ID) (notice *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.flights[id.Key()] {
		if f.interrupted = true; !c.shared {
			f.stop()
		}
	}
	notice = &flight{id: id, method: methodCancelled}
	if c.shared {
		c.add(notice)
	} else {
		c.abandoned.Add(id)
	}
	return notice
}

// noteResponse takes note of a response of the client, before it goes to the server.
func (c *conversation) noteResponse(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered.Add(id)
}

// noteError takes note of an error from the server, before it lands a flight.
// Some servers complain of a response under its id. The request that has the
// same id is then still running, and has not failed.
func (c *conversation) noteError(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.answered.MayHold(id) {
		return
	}
	c.abandoned.Add(id)
	for _, f := range c.flights[id.Key()] {
		f.doubtful = true
	}
}

func (f *flight) stop() {
	f.cancelled = true
	f.stopAdmission()
}

func (f *flight) stopAdmission() {
	if f.abort != nil {
		f.abort()
	}
}

// interrupt denies a refund to the flights that begin before resume is called.
func (c *conversation) interrupt() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interruptions++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.interruptions--
	}
}

// each calls visit, under the lock, for every open flight.
func (c *conversation) each(visit func(*flight)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, flights := range c.flights {
		for _, f := range flights {
			visit(f)
		}
	}
}
