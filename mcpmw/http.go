package mcpmw

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// HTTP puts the guard in front of one MCP server that speaks streamable HTTP or
// the older HTTP+SSE transport, or in front of a reverse proxy to one.
//
// It decides from the body, forwards only what it has judged, and filters tool
// lists in whatever reply or stream they appear. Any other request body is
// refused, so mount it on the MCP endpoints alone. Authentication and CORS
// belong outside it: a refused request never reaches next.
func (g *Guard) HTTP(next http.Handler, opts ...HTTPOption) http.Handler {
	mustBeGiven("Guard.HTTP", next != nil)
	config := g.wireDefaults()
	for _, opt := range opts {
		opt.applyHTTP(&config)
	}
	r := g.newRelay(config)
	return &httpGuard{relay: r, next: next, clients: newHTTPClients(r), sessionless: conversation{shared: true}}
}

type httpGuard struct {
	*relay
	next    http.Handler
	clients *httpClients
	// sessionless spans all grants, since some servers let a cancellation
	// without a session end any request that has its id.
	sessionless conversation
}

// An exchange is one HTTP request and its reply.
type exchange struct {
	link
	h       *httpGuard
	request *http.Request
	out     responder

	grant   *httpGrant
	session *httpSession // nil without one, or if it is not known
	message *jsonrpc.Message
	flight  *flight
	gaveUp  bool // a gateway has answered, and the tool may be running still

	rejection      *serverRejection
	stopAnnouncing func()
	closeOldStream func()
}

func (h *httpGuard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{link: link{relay: h.relay}, h: h, request: r, out: responder{w: hideOuterCoding(w)}}
	defer x.out.close()
	if !x.identify() {
		return
	}
	x.grant = h.clients.enter(x.caller.Grant)
	defer h.clients.leave(x.grant)
	if !x.joinSession() {
		return
	}

	if r.Method == http.MethodPost {
		x.post()
	} else {
		x.bodiless()
	}
}

// identify learns who is calling, or answers the request.
func (x *exchange) identify() bool {
	if x.httpCaller == nil {
		return true
	}
	caller, err := x.httpCaller(x.request)
	if err == nil {
		x.caller = caller
		return true
	}
	x.out.w.Header().Set("WWW-Authenticate", "Bearer")
	x.turnAway(http.StatusUnauthorized, "The caller could not be identified.")
	return false
}

func (x *exchange) joinSession() bool {
	session, ok := x.h.clients.session(x.grant, x.request)
	if !ok {
		x.turnAway(http.StatusNotFound, "The session is not known.")
		return false
	}
	x.session, x.conv, x.waitSlots = session, &x.h.sessionless, x.grant.waitSlots
	if session != nil {
		x.conv = &session.conv
		if x.caller.Session == "" {
			x.caller.Session = session.id
		}
	}
	return true
}

// turnAway refuses a request whatever it holds, and audits it if that is a call.
func (x *exchange) turnAway(status int, reason string) {
	if x.request.Method == http.MethodPost {
		if m, _ := x.readPost(); m.Method == methodCall {
			_ = x.guard.Refuse(x.request.Context(), x.callOf(m), policy.Denied, reason) // the status says it
		}
	}
	http.Error(x.out.w, reason, status)
}

// bodiless serves the methods other than POST, which open and close streams and sessions.
func (x *exchange) bodiless() {
	if err := checkBodiless(x.request); err != nil {
		x.refuse(&jsonrpc.Message{}, err)
		return
	}
	if x.request.Method == http.MethodDelete && x.session != nil {
		// The server may abort the session's calls, which must earn no refund.
		defer x.conv.interrupt()()
		x.conv.each(func(f *flight) {
			f.interrupted = true
			f.stop()
		})
	}
	x.forward(nil)
}

func (x *exchange) post() {
	m, err := x.readPost()
	x.message = m
	switch {
	case err != nil:
		x.refuse(m, err)
		return
	case m.Method == "" && x.owns(m.ID):
		x.conv.questions.deliver(m) // only this grant's and session's are there
		x.out.w.WriteHeader(http.StatusAccepted)
		return
	case m.Method == methodInitialize && x.onOldTransport():
		x.conv.showsForms.Store(showsForms(m.Get(jsonrpc.Capabilities)))
	case m.Method == methodCancelled:
		if id, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); ok {
			notice := x.conv.cancel(id)
			defer x.conv.end(notice, true)
		}
	}
	if m.IsRequest() {
		x.serveRequest(m)
	} else {
		x.forward(m.Raw)
	}
}

func (x *exchange) serveRequest(m *jsonrpc.Message) {
	ctx, abort := context.WithCancel(x.request.Context())
	defer abort()
	if m.Method == methodCall {
		defer x.grant.calls.Add(-1)
		if x.grant.calls.Add(1) > int64(x.inFlight) {
			x.refuse(m, errTooManyOpen)
			return
		}
	}
	f, err := x.conv.begin(m, abort, math.MaxInt)
	if err != nil {
		x.refuse(m, err)
		return
	}
	x.flight = f
	var ticket *Ticket
	defer func() {
		x.conv.end(f, false)
		ticket.Done(x.request.Context(), Unknown) // unless the response has settled it
	}()

	message := m.Raw
	if m.Method == methodCall {
		ticket, message = x.admit(ctx, m, x.wayToList(), x.wayToClient())
		if ticket == nil {
			x.conv.end(f, true)
			x.answer(message)
			return
		}
	}
	if !x.conv.launch(f, ticket) {
		x.answer(jsonrpc.ErrorResponse(m.ID, jsonrpc.CodeCancelled, "The request was cancelled.", nil))
		return
	}
	x.forward(message)
}

// land ends this exchange's flight if a response answers it.
func (x *exchange) land(id jsonrpc.ID) *flight {
	f := x.flight
	if f == nil || f.id.Key() != id.Key() || !x.conv.end(f, true) {
		return nil
	}
	// In a session that is not known here, cancellations and ids cannot be followed.
	unknownSession := x.session == nil && x.request.Header.Get(headerSession) != ""
	f.interrupted = f.interrupted || unknownSession || x.gaveUp || x.request.Context().Err() != nil
	return f
}

func (x *exchange) onOldTransport() bool { return x.session != nil && x.session.stream != nil }

// wayToClient returns the way to send the client a message ahead of the response, or nil.
func (x *exchange) wayToClient() sendFunc {
	switch {
	case x.onOldTransport():
		return x.session.stream.send
	case x.session != nil && acceptsEvents(x.request.Header):
		return x.out.send
	}
	return nil
}

// refuse answers a message that will not be judged.
func (x *exchange) refuse(m *jsonrpc.Message, fault error) {
	reply := x.reject(x.request.Context(), m, fault)
	_, mismatch := errors.AsType[*headerMismatch](fault)
	if m.IsRequest() && !mismatch {
		x.answer(reply)
		return
	}
	status := statusOf(fault)
	if reply == nil && m.Method == "" {
		reply = jsonrpc.ErrorResponse(jsonrpc.ID{}, jsonrpc.CodeInvalidRequest, fault.Error(), nil)
	}
	x.out.writeJSON(status, reply)
}

// answer sends the relay's own response to the request, where the client expects it.
func (x *exchange) answer(response []byte) {
	switch {
	case x.onOldTransport() && x.session.stream.send(x.request.Context(), response) == nil:
		x.out.w.WriteHeader(http.StatusAccepted)
	case x.rejection != nil && !x.out.isStreaming():
		x.rejection.replay(x.out.w)
	default:
		x.out.writeJSON(http.StatusOK, response)
	}
}
