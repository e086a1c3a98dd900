package httprelay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/internal/wire/sse"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

func (x *exchange) CanList() bool { return !x.onOldTransport() }

// errAnswered says that the response to a list came in the reply to its POST.
var errAnswered = errors.New("the response has come")

// List asks the server for tools with the credentials and session of the call.
func (x *exchange) List(ctx context.Context, id jsonrpc.ID, params []byte) (*jsonrpc.Message, error) {
	f := &listFetch{x: x, id: id, header: http.Header{}}
	// Some servers accept a request, and respond on the session's GET stream.
	response, err := x.Conversation.Fetches.Await(ctx, id, func() error {
		switch status := f.post(ctx, params); {
		case f.response != nil:
			return errAnswered
		case f.fault != nil:
			return f.fault
		case ctx.Err() != nil, status == http.StatusAccepted && x.session != nil:
			return ctx.Err()
		default:
			return fmt.Errorf("the server answered tools/list with HTTP status %d and no response", status)
		}
	})
	if errors.Is(err, errAnswered) {
		return f.response, nil
	}
	return response, err
}

// A listFetch is the [replySink] of the relay's own tools/list.
type listFetch struct {
	x      *exchange
	id     jsonrpc.ID
	done   context.CancelFunc
	header http.Header

	response *jsonrpc.Message
	fault    error
}

func (f *listFetch) post(ctx context.Context, params []byte) (status int) {
	ctx, f.done = context.WithCancel(ctx)
	defer f.done()
	r := requestWith(ctx, f.x.request, jsonrpc.Request(f.id, wire.ListTools, params)).Clone(ctx)
	for name := range r.Header {
		if name == wire.HeaderName || name == "Idempotency-Key" || strings.HasPrefix(name, "Mcp-Param-") {
			delete(r.Header, name)
		}
	}
	if r.Header[wire.HeaderMethod] != nil {
		r.Header.Set(wire.HeaderMethod, wire.ListTools)
	}

	hold := f.x.NewHold()
	defer hold.Release()
	d := &replyDecoder{sink: f, header: f.header, held: jsonrpc.Buffer{Limit: f.x.ReplyBytes, Account: hold}}
	// A reverse proxy aborts when it is stopped in the middle of a stream.
	serveOrAbort(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { d.serve(f.x.h.next, r) }), d, r)
	return d.status
}

func (f *listFetch) body(status int, _, plain []byte) {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests:
		f.x.rejection = &serverRejection{status: status, header: f.header}
	case http.StatusBadRequest: // The error may lack the id.
		if m := jsonrpc.Salvage(plain); m.Error != nil {
			f.response = m
		}
		if f.response != nil && relay.RejectsForm(f.response) {
			f.x.rejection = &serverRejection{status: status}
		}
	default:
		f.take(plain)
	}
}

func (f *listFetch) event(e sse.Event) error {
	f.take(bytes.Clone(e.Fields().Data))
	return nil
}

func (f *listFetch) take(data []byte) {
	messages, _, _ := jsonrpc.ParseFromServer(data) // what is unreadable is no response
	for _, m := range messages {
		switch {
		case m.Method != "":
			f.passOn(m)
		case m.ID.Key() == f.id.Key():
			f.response = m
			f.done()
		}
	}
}

// passOn is for servers that send a session's notifications on whichever stream is open.
func (f *listFetch) passOn(m *jsonrpc.Message) {
	hold := f.x.NewHold()
	defer hold.Release()
	ctx := f.x.request.Context()
	out, _ := f.x.FromServer(ctx, m.Raw, f.x, hold) // it has been parsed before
	if toClient := f.x.WayToClient(); toClient != nil && out != nil {
		_ = toClient(ctx, out) // the client has gone
	}
}

func (f *listFetch) failed(fault error) {
	f.fault = fault
	f.done()
}

func (f *listFetch) skippedEvent(fault error) error {
	f.failed(fault)
	return fault
}

func (*listFetch) openStream(int) {}
func (*listFetch) flush() error   { return nil }
func (*listFetch) closeStream()   {}

// A serverRejection is the server's refusal of the caller's token, session, pace or
// version. The client gets it in place of "unavailable", so that it can act on it.
type serverRejection struct {
	status int
	header http.Header
}

// replay answers a call, whose response would otherwise be the given one.
func (r *serverRejection) replay(out *responder, response []byte) {
	if r.status == http.StatusBadRequest { // The response has the server's error.
		out.writeJSON(r.status, response)
		return
	}
	for _, name := range []string{"WWW-Authenticate", "Retry-After"} {
		for _, value := range r.header.Values(name) {
			out.w.Header().Add(name, value)
		}
	}
	http.Error(out.w, http.StatusText(r.status), r.status)
}
