package stdiorelay

import (
	"context"
	"errors"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

// readServer reads until the server's output ends or another goroutine has taken over.
func (c *connection) readServer() {
	if !c.enter() {
		return
	}
	defer c.work.Done()
	r, hold := new(reply), c.NewHold()
	for reading := true; reading && c.ctx.Err() == nil; {
		*r = reply{connection: c}
		reading = c.passOnLine(r, hold)
	}
}

// passOnLine reports whether this goroutine is to go on reading.
func (c *connection) passOnLine(r *reply, hold *relay.Hold) (reading bool) {
	defer hold.Release()
	line, err := c.fromServer.Next(hold)
	size, notKept := errors.AsType[*jsonrpc.SizeError](err)
	if err != nil && !notKept {
		c.replies.Wait()
		c.fail("reading from the server", err)
		return false
	}

	var out []byte
	if notKept {
		out = r.withhold(size.Message, size)
	} else if out, err = c.FromServer(c.ctx, line, r, hold); err != nil {
		out = r.withhold(jsonrpc.Salvage(line), err)
	}
	if !r.endsCall {
		c.toClient(out, nil)
		return true
	}
	defer c.replies.Done()
	defer r.callHold.Release()
	c.fromServer.guardHasAnswered()
	reading = c.fromServer.stillReading(r.reader)
	c.toClient(out, nil)
	return reading
}

// A reply is the [relay.Requests] for one line of the server. A call is settled
// before its response goes on, and only that response waits for it.
type reply struct {
	*connection
	endsCall bool
	reader   readerID
	callHold *relay.Hold // kept until the client reads, which bounds the goroutines that wait for it
}

func (r *reply) Pending(id jsonrpc.ID) *relay.PendingRequest { return r.Conversation.Pending(id) }

func (r *reply) Source() (own *relay.PendingRequest, anyCall bool) { return nil, false }

func (r *reply) Answered(id jsonrpc.ID) *relay.PendingRequest {
	req := r.Conversation.Answered(id)
	if req != nil && req.Ticket != nil && !r.endsCall {
		r.replies.Add(1)
		r.callHold, req.Hold = req.Hold, nil
		r.endsCall, r.reader = true, r.fromServer.handOverIfSlow()
	}
	return req
}

// withhold drops a line of the server, and fails the request that it seems to be
// or to answer, which would otherwise wait for ever. It returns what the client gets.
func (r *reply) withhold(m *jsonrpc.Message, fault error) []byte {
	if _, notKept := errors.AsType[*jsonrpc.SizeError](fault); notKept && m.IsRequest() {
		r.Conversation.NoteResponse(m.ID)
		// The server may not read until more of its output has been read.
		ctx, cancel := context.WithTimeout(r.ctx, relay.Grace)
		defer cancel()
		_ = r.server.send(ctx, undelivered(m.ID, fault)) // The next read learns why the server has gone.
	}
	if m.IsResponse() {
		r.Conversation.Fetches.Fail(m.ID, fault)
		if req := r.Answered(m.ID); req != nil {
			return r.StandIn(r.ctx, req, fault)
		}
	}
	r.Withhold(m.ID, fault)
	return nil
}

// undelivered tells the server why its request will get no response from the client.
func undelivered(id jsonrpc.ID, fault error) []byte {
	return jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, "A message could not be delivered: "+fault.Error()+".", nil)
}
