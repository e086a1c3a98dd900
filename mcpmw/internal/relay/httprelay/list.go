package httprelay

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/internal/wire/sse"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

func (x *exchange) wayToList() relay.ListFunc {
	if x.onOldTransport() {
		return nil
	}
	return x.list
}

// list asks the server for tools with the credentials and session of the call.
func (x *exchange) list(ctx context.Context, params []byte) (response *jsonrpc.Message, err error) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	f := &listFetch{x: x, id: x.NewID(), done: done, header: http.Header{}}
	r := requestWith(ctx, x.request, jsonrpc.Request(f.id, wire.ListTools, params)).Clone(ctx)
	for name := range r.Header {
		if name == wire.HeaderName || name == "Idempotency-Key" || strings.HasPrefix(name, "Mcp-Param-") {
			delete(r.Header, name)
		}
	}
	if r.Header[wire.HeaderMethod] != nil {
		r.Header.Set(wire.HeaderMethod, wire.ListTools)
	}

	d := &replyDecoder{sink: f, header: f.header, limit: x.ReplyBytes}
	// A reverse proxy aborts when it is stopped in the middle of a stream.
	serveOrAbort(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { d.serve(x.h.next, r) }), d, r)
	switch {
	case f.response != nil:
		return f.response, nil
	case f.fault != nil:
		return nil, f.fault
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("the server answered tools/list with HTTP status %d and no response", d.status)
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

func (f *listFetch) body(status int, _, plain []byte) {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		f.x.rejection = &serverRejection{status: status, challenges: f.header.Values("WWW-Authenticate")}
	default:
		f.take(plain)
	}
}

func (f *listFetch) event(e sse.Event) error {
	f.take(e.Fields().Data)
	return nil
}

func (f *listFetch) take(data []byte) {
	m, err := jsonrpc.Parse(bytes.Clone(data))
	switch {
	case err != nil:
	case m.Method != "":
		// Some servers send a session's notifications on whichever stream is open.
		f.x.Observe(m)
		if toClient := f.x.wayToClient(); toClient != nil {
			_ = toClient(f.x.request.Context(), m.Raw) // the client has gone
		}
	case m.ID.Key() == f.id.Key():
		f.response = m
		f.done()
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

// A serverRejection is the server's refusal of the caller's token or session.
// The client gets it in place of "unavailable", so that it can renew them.
type serverRejection struct {
	status     int
	challenges []string
}

func (r *serverRejection) replay(w http.ResponseWriter) {
	for _, challenge := range r.challenges {
		w.Header().Add("WWW-Authenticate", challenge)
	}
	http.Error(w, http.StatusText(r.status), r.status)
}
