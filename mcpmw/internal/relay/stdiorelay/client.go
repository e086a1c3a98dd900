package stdiorelay

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
	"github.com/toolbailiff/bailiff/policy"
)

var errBareCR = errors.New("the line holds a carriage return, which some servers take for its end")

// readClient reads until the input ends or another goroutine has taken over.
func (c *connection) readClient() {
	for reading := true; reading; {
		// The client is held to the server's pace. Once the server has stalled,
		// reading goes on within the budget, so that a hang-up is noticed.
		c.server.flush(c.ctx)
		hold := c.NewHold()
		line, err := c.fromClient.Next(hold)
		if !c.enter() {
			hold.Release()
			return
		}
		if size, ok := errors.AsType[*jsonrpc.SizeError](err); ok {
			c.refuseNotKept(size)
		} else if err != nil {
			reading = false
			c.hangUp(err)
		} else {
			reading = c.handle(line, hold)
		}
		c.work.Done()
	}
}

// refuseNotKept answers the client's request, or fails the request that the
// client was answering.
func (c *connection) refuseNotKept(size *jsonrpc.SizeError) {
	m := size.Message
	c.toClient(c.Reject(c.ctx, m, size), nil)
	if m.IsResponse() {
		c.handle(undelivered(m.ID, size), c.NewHold())
	}
}

// handle deals with one line, and sees to it that hold is released. It reports
// whether this goroutine is still the reader.
func (c *connection) handle(line []byte, hold *relay.Hold) (reading bool) {
	m, calls, err := c.ReadRequest(c.ctx, line)
	if err == nil && bytes.IndexByte(jsonrpc.TrimLineEnd(line), '\r') >= 0 {
		err = errBareCR
	}
	switch {
	case err != nil:
	case m.Method == "" && c.Owns(m.ID):
		c.Conversation.Questions.Deliver(m)
		hold.Release()
		return true
	case calls != nil:
		if reading, err = c.call(m, calls, hold); err == nil {
			return reading
		}
	default:
		err = c.pass(m, hold)
	}
	if err != nil {
		c.toClient(c.Reject(c.ctx, m, err), nil)
		hold.Release()
	}
	return true
}

// pass forwards a message that the policy has no say in.
func (c *connection) pass(m *jsonrpc.Message, hold *relay.Hold) error {
	if id, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); ok && m.Method == wire.Cancelled {
		c.Conversation.Cancel(id)
		c.Conversation.Answered(id).Settle(c.ctx, relay.Unknown) // the server need not answer it any more
	}
	// While the server reads, there is room for a message that is gone at once.
	if !hold.Take(relay.Cost(m)) && !c.server.flush(c.ctx) {
		return jsonrpc.ErrNoRoom
	}
	switch m.Method {
	case "":
		c.Conversation.NoteResponse(m.ID)
	case wire.Initialize:
		c.Conversation.ShowsForms.Store(relay.ShowsForms(m.Get(jsonrpc.Capabilities)))
	case wire.Initialized:
		c.initialized.Store(true)
	}
	if !m.IsRequest() {
		c.server.post(outgoing{message: m.Raw, done: func(error) { hold.Release() }}) // readServer learns why the server has gone
		return nil
	}
	req, err := c.Begin(c.ctx, m, nil, c.InFlight)
	if err == nil {
		c.forward(req, m.Raw, hold)
	}
	return err
}

// call judges a request, unless it returns an error.
func (c *connection) call(m *jsonrpc.Message, calls []policy.Call, hold *relay.Hold) (reading bool, err error) {
	if !hold.Take(relay.Cost(m)) {
		return true, jsonrpc.ErrNoRoom
	}
	ctx, abort := context.WithCancel(c.ctx)
	defer abort()
	req, err := c.Begin(ctx, m, abort, c.InFlight)
	if err != nil {
		return true, err
	}

	req.Hold = hold
	c.admissions.Add(1)
	reader := c.fromClient.handOverIfSlow()
	message, allowed := c.Admit(ctx, req, m, calls, hold, c)
	c.fromClient.guardHasAnswered()
	if allowed {
		c.forwardCall(req, message, hold)
		return c.fromClient.stillReading(reader), nil
	}

	defer c.admissions.Done()
	reading = c.fromClient.stillReading(reader)
	// The request keeps its place until the client reads, which bounds the goroutines that wait here.
	c.toClient(message, func() bool { return c.Conversation.End(req, true) && !req.Cancelled })
	hold.Release()
	return reading, nil
}

// forwardCall is forward for a goroutine that another can take over from, and so may
// wait for the server itself. It ends the admission once the call has its place in line.
func (c *connection) forwardCall(req *relay.PendingRequest, message []byte, hold *relay.Hold) {
	if !c.server.claim() {
		c.forward(req, message, hold)
		c.admissions.Done()
		return
	}
	c.admissions.Done()
	c.work.Add(1)
	c.forwarded(req, hold, c.server.writeClaimed(message, func() bool { return c.Conversation.MarkSent(req) }))
}

// forward queues a request for the server. Its cancellation either stops it there
// or reaches the server after it.
func (c *connection) forward(req *relay.PendingRequest, message []byte, hold *relay.Hold) {
	c.work.Add(1)
	c.server.post(outgoing{message, func() bool { return c.Conversation.MarkSent(req) }, func(err error) { c.forwarded(req, hold, err) }})
}

// forwarded acts on the outcome of a write, and does not block. A call keeps hold
// until it is settled, since its ticket keeps the arguments.
func (c *connection) forwarded(req *relay.PendingRequest, hold *relay.Hold, err error) {
	if req.Ticket == nil {
		hold.Release()
	}
	if err == nil {
		c.work.Done()
	} else {
		go c.failUnwritten(req)
	}
}

func (c *connection) failUnwritten(req *relay.PendingRequest) {
	defer c.work.Done()
	if !c.Conversation.End(req, false) {
		return
	}
	req.Settle(c.ctx, relay.Unknown)
	if !req.Cancelled {
		c.toClient(jsonrpc.ErrorResponse(req.ID, jsonrpc.CodeInternal, "The server takes no more requests.", nil), nil)
	}
}

// CanList, List, WayToClient and WayToNotify make a connection [relay.Ways].

func (c *connection) CanList() bool               { return true }
func (c *connection) WayToClient() relay.SendFunc { return c.client.send }
func (c *connection) WayToNotify() relay.SendFunc { return c.client.send }

func (c *connection) List(ctx context.Context, id jsonrpc.ID, params []byte) (*jsonrpc.Message, error) {
	return c.Conversation.Fetches.Send(ctx, c.server.send, id, wire.ListTools, params)
}

// hangUp passes on the end of the client's input, after the calls that are
// being judged have had the time that a server gets to list its tools. Those
// that are left are refused: the client may still be reading.
func (c *connection) hangUp(cause error) {
	if !streamEnded(cause) {
		c.fail("reading from the client", cause)
		return
	}
	c.Conversation.Questions.Close()
	patience := relay.ListTimeout + relay.Grace
	stalled := !c.server.flush(c.ctx)
	if stalled {
		patience = 0
		c.server.discard()
	}
	impatience := time.AfterFunc(patience, func() { c.Conversation.Each((*relay.PendingRequest).StopAdmission) })
	c.admissions.Wait()
	impatience.Stop()
	stalled = stalled || !c.server.flush(c.ctx)

	// A server may now abort its tools, which must earn no refund.
	c.Conversation.Each(func(req *relay.PendingRequest) { req.Interrupted = true })
	if err := c.server.close(); err != nil && !streamEnded(err) {
		c.fail("closing the server's input", err)
	}
	if stalled { // It will not see the end of its input, so its output may never end.
		select {
		case <-c.ctx.Done():
		case <-time.After(relay.Grace):
			c.stop(relay.ErrPeerGone)
		}
	}
}
