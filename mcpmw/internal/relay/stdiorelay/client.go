package stdiorelay

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

var errBareCR = errors.New("the line holds a carriage return, which some servers take for its end")

// readClient reads until the input ends or another goroutine has taken over.
func (c *connection) readClient() {
	for reading := true; reading; {
		line, err := c.fromClient.Next()
		if !c.enter() {
			return
		}
		if size, ok := errors.AsType[*jsonrpc.SizeError](err); ok {
			c.refuseOversized(size)
		} else if err != nil {
			reading = false
			c.hangUp(err)
		} else {
			reading = c.handle(bytes.Clone(line))
		}
		c.work.Done()
	}
}

// refuseOversized answers the client's request, or fails the request that the
// client was answering.
func (c *connection) refuseOversized(size *jsonrpc.SizeError) {
	m := size.Message
	c.toClient(c.Reject(c.ctx, m, size), nil)
	if m.IsResponse() {
		c.handle(undelivered(m.ID, size))
	}
}

// handle deals with one line, and reports whether this goroutine is still the reader.
func (c *connection) handle(line []byte) (reading bool) {
	m, err := c.ReadRequest(line)
	if err == nil && bytes.IndexByte(jsonrpc.TrimLineEnd(line), '\r') >= 0 {
		err = errBareCR
	}
	switch {
	case err != nil:
		c.toClient(c.Reject(c.ctx, m, err), nil)
	case m.Method == wire.CallTool:
		return c.call(m)
	case m.Method == "" && c.Owns(m.ID):
		c.Conversation.Questions.Deliver(m)
	default:
		c.pass(m)
	}
	return true
}

// pass forwards a message that is not a call.
func (c *connection) pass(m *jsonrpc.Message) {
	switch m.Method {
	case "":
		c.Conversation.NoteResponse(m.ID)
	case wire.Initialize:
		c.Conversation.ShowsForms.Store(relay.ShowsForms(m.Get(jsonrpc.Capabilities)))
	case wire.Initialized:
		c.initialized.Store(true)
	case wire.Cancelled:
		if id, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); ok {
			c.Conversation.Cancel(id)
			c.Conversation.Answered(id).Settle(c.ctx, relay.Unknown) // the server need not answer it any more
		}
	}
	if !m.IsRequest() {
		_ = c.server.write(c.ctx, m.Raw, nil) // readServer learns why the server has gone
		return
	}
	req, err := c.Conversation.Begin(m, nil, c.InFlight)
	if err != nil {
		c.toClient(c.Reject(c.ctx, m, err), nil)
		return
	}
	c.MarkSent(req, nil, m.Raw)
}

func (c *connection) call(m *jsonrpc.Message) (reading bool) {
	ctx, abort := context.WithCancel(c.ctx)
	defer abort()
	req, err := c.Conversation.Begin(m, abort, c.InFlight)
	if err != nil {
		c.toClient(c.Reject(c.ctx, m, err), nil)
		return true
	}

	c.admissions.Add(1)
	defer c.admissions.Done()
	// Judging a call here keeps messages in order. If that takes long, another
	// goroutine goes on reading.
	patience := 20 * time.Millisecond
	if c.judging.Add(1) > 1 {
		patience = time.Millisecond
	}
	nextReader := time.AfterFunc(patience, c.readClient)
	ticket, message := c.Admit(ctx, m, c.list, c.client.send)
	reading = nextReader.Stop()
	c.judging.Add(-1)

	if ticket != nil {
		c.MarkSent(req, ticket, message)
	} else {
		// The request keeps its place until the client reads, which bounds the goroutines that wait here.
		c.toClient(message, func() bool { return c.Conversation.End(req, true) && !req.Cancelled })
	}
	return reading
}

// MarkSent sends a request to the server. Its cancellation either stops it here
// or reaches the server after it.
func (c *connection) MarkSent(req *relay.PendingRequest, ticket relay.Ticket, message []byte) {
	err := c.server.write(c.ctx, message, func() bool { return c.Conversation.MarkSent(req, ticket) })
	if err == nil || !c.Conversation.End(req, false) {
		return
	}
	req.Ticket = ticket // The write may have given up before its check.
	req.Settle(c.ctx, relay.Unknown)
	if !req.Cancelled {
		c.toClient(jsonrpc.ErrorResponse(req.ID, jsonrpc.CodeInternal, "The server takes no more requests.", nil), nil)
	}
}

func (c *connection) list(ctx context.Context, params []byte) (*jsonrpc.Message, error) {
	return c.Conversation.Fetches.Send(ctx, c.server.send, c.NewID(), wire.ListTools, params)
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
	impatience := time.AfterFunc(relay.ListTimeout+relay.Grace, func() { c.Conversation.Each((*relay.PendingRequest).StopAdmission) })
	c.admissions.Wait()
	impatience.Stop()

	// A server may now abort its tools, which must earn no refund.
	c.Conversation.Each(func(req *relay.PendingRequest) { req.Interrupted = true })
	if err := c.server.close(); err != nil && !streamEnded(err) {
		c.fail("closing the server's input", err)
	}
}
