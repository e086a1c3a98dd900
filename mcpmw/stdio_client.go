package mcpmw

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

var errBareCR = errors.New("the line holds a carriage return, which some servers take for its end")

// readClient reads until the input ends or another goroutine has taken over.
func (p *pump) readClient() {
	for reading := true; reading; {
		line, err := p.fromClient.Next()
		if !p.enter() {
			return
		}
		if size, ok := errors.AsType[*jsonrpc.SizeError](err); ok {
			p.refuseOversized(size)
		} else if err != nil {
			reading = false
			p.hangUp(err)
		} else {
			reading = p.handle(bytes.Clone(line))
		}
		p.work.Done()
	}
}

// refuseOversized answers the client's request, or fails the request that the
// client was answering.
func (p *pump) refuseOversized(size *jsonrpc.SizeError) {
	m := size.Message
	p.toClient(p.reject(p.ctx, m, size), nil)
	if m.IsResponse() {
		p.handle(undelivered(m.ID, size))
	}
}

// handle deals with one line, and reports whether this goroutine is still the reader.
func (p *pump) handle(line []byte) (reading bool) {
	m, err := p.readRequest(line)
	if err == nil && bytes.IndexByte(jsonrpc.TrimLineEnd(line), '\r') >= 0 {
		err = errBareCR
	}
	switch {
	case err != nil:
		p.toClient(p.reject(p.ctx, m, err), nil)
	case m.Method == methodCall:
		return p.call(m)
	case m.Method == "" && p.owns(m.ID):
		p.conv.questions.deliver(m)
	default:
		p.pass(m)
	}
	return true
}

// pass forwards a message that is not a call.
func (p *pump) pass(m *jsonrpc.Message) {
	switch m.Method {
	case "":
		p.conv.noteResponse(m.ID)
	case methodInitialize:
		p.conv.showsForms.Store(showsForms(m.Get(jsonrpc.Capabilities)))
	case methodInitialized:
		p.initialized.Store(true)
	case methodCancelled:
		if id, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); ok {
			p.conv.cancel(id)
			p.conv.land(id).settle(p.ctx, Unknown) // the server need not answer it any more
		}
	}
	if !m.IsRequest() {
		_ = p.server.write(p.ctx, m.Raw, nil) // readServer learns why the server has gone
		return
	}
	f, err := p.conv.begin(m, nil, p.inFlight)
	if err != nil {
		p.toClient(p.reject(p.ctx, m, err), nil)
		return
	}
	p.launch(f, nil, m.Raw)
}

func (p *pump) call(m *jsonrpc.Message) (reading bool) {
	ctx, abort := context.WithCancel(p.ctx)
	defer abort()
	f, err := p.conv.begin(m, abort, p.inFlight)
	if err != nil {
		p.toClient(p.reject(p.ctx, m, err), nil)
		return true
	}

	p.admissions.Add(1)
	defer p.admissions.Done()
	reader := p.relief.begin()
	ticket, message := p.admit(ctx, m, p.list, p.client.send)
	reading = p.relief.end(reader)

	if ticket != nil {
		p.launch(f, ticket, message)
	} else {
		// The flight keeps its place until the client reads, which bounds the goroutines that wait here.
		p.toClient(message, func() bool { return p.conv.end(f, true) && !f.cancelled })
	}
	return reading
}

// launch sends a request to the server. Its cancellation either stops it here
// or reaches the server after it.
func (p *pump) launch(f *flight, ticket *Ticket, message []byte) {
	err := p.server.write(p.ctx, message, func() bool { return p.conv.launch(f, ticket) })
	if err == nil || !p.conv.end(f, false) {
		return
	}
	ticket.Done(p.ctx, Unknown)
	if !f.cancelled {
		p.toClient(jsonrpc.ErrorResponse(f.id, jsonrpc.CodeInternal, "The server takes no more requests.", nil), nil)
	}
}

func (p *pump) list(ctx context.Context, params []byte) (*jsonrpc.Message, error) {
	return p.conv.fetches.request(ctx, p.server.send, p.newID(), methodList, params)
}

// hangUp passes on the end of the client's input, after the calls that are
// being judged have had the time that a server gets to list its tools. Those
// that are left are refused: the client may still be reading.
func (p *pump) hangUp(cause error) {
	if !streamEnded(cause) {
		p.fail("reading from the client", cause)
		return
	}
	p.conv.questions.close()
	impatience := time.AfterFunc(fetchTimeout+wireGrace, func() { p.conv.each((*flight).stopAdmission) })
	p.admissions.Wait()
	impatience.Stop()

	// A server may now abort its tools, which must earn no refund.
	p.conv.each(func(f *flight) { f.interrupted = true })
	if err := p.server.close(); err != nil && !streamEnded(err) {
		p.fail("closing the server's input", err)
	}
}
