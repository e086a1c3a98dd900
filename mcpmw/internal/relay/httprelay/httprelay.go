// Package httprelay puts a guard in front of an MCP server's HTTP handler.
package httprelay

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
	"github.com/toolbailiff/bailiff/policy"
)

const unknownSession = "The session is not known."

// New returns the handler that stands in front of next.
func New(r *relay.Relay, next http.Handler) http.Handler {
	return &handler{Relay: r, next: next, clients: newClients(r), sessionless: relay.Conversation{Shared: true}}
}

type handler struct {
	*relay.Relay
	next    http.Handler
	clients *clients
	// sessionless spans all grants, since some servers let a cancellation
	// without a session end any request that has its id.
	sessionless   relay.Conversation
	deletions     deletions
	watchdogTimer watchdogTimer
}

// An exchange is one HTTP request and its reply. It is the request's [relay.Ways].
type exchange struct {
	relay.Client
	h       *handler
	request *http.Request
	out     responder

	hold    *relay.Hold // nil until the caller is known
	grant   *grantState
	session *session // nil without one, or if it is not known
	message *jsonrpc.Message
	calls   []policy.Call // that the policy must allow before the message goes on
	pending *relay.PendingRequest
	gaveUp  bool // a gateway has answered, and the tool may be running still

	deletedBefore  int64 // deletions that had ended when the request went to the server
	replyHeader    http.Header
	eventHold      *relay.Hold // for the event that is being passed on
	unread         error       // why an event was dropped that may have been the response
	resumable      bool        // the client can ask for the rest of the stream on another
	rejection      *serverRejection
	stopAnnouncing func()
	closeOldStream func()
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Client: relay.Client{Relay: h.Relay}, h: h, request: r, out: responder{w: hideOuterCoding(w)}}
	x.out.watchdog = watchdog{timer: &h.watchdogTimer, ctx: r.Context(), w: w, setDeadline: (*http.ResponseController).SetWriteDeadline}
	defer x.out.close()
	if !x.identify() {
		return
	}
	x.grant = h.clients.enter(x.Caller.Grant)
	defer h.clients.leave(x.grant)
	if !x.joinSession() {
		return
	}
	x.hold = x.NewHold()
	defer x.hold.Release()

	if r.Method == http.MethodPost {
		x.post()
	} else {
		x.bodiless()
	}
}

// identify learns who is calling, or answers the request.
func (x *exchange) identify() bool {
	if x.HTTPCaller == nil {
		return true
	}
	caller, err := x.HTTPCaller(x.request)
	if err == nil {
		x.Caller = caller
		return true
	}
	x.out.w.Header().Set("WWW-Authenticate", "Bearer")
	x.turnAway(http.StatusUnauthorized, "The caller could not be identified.")
	return false
}

func (x *exchange) joinSession() bool {
	session, ok := x.h.clients.session(x.grant, x.request)
	// In a session whose ids are not followed, a client could have a result that a rule
	// reads come back as the response to another request. This makes it start a new one.
	x.session = session
	if !ok || x.inUnknownSession() && x.request.Method == http.MethodPost && x.JudgesResults(x.request.Context()) {
		x.turnAway(http.StatusNotFound, unknownSession)
		return false
	}
	x.Conversation, x.WaitSlots = &x.h.sessionless, x.grant.WaitSlots
	if session != nil {
		x.Conversation = &session.Conversation
		if x.Caller.Session == "" {
			x.Caller.Session = session.id
		}
	}
	return true
}

// turnAway refuses a request whatever it holds, and audits it if that is a call.
// It has no hold, so it keeps only the start of a large one.
func (x *exchange) turnAway(status int, reason string) {
	if x.request.Method == http.MethodPost {
		if m, _ := x.readPost(); m.Method == wire.CallTool || x.calls != nil {
			_ = x.Refuse(x.request.Context(), m, policy.Denied, reason) // the status says it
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
	if !x.hold.Take(relay.RequestBytes + headerBytes(x.request)) {
		x.refuse(&jsonrpc.Message{}, jsonrpc.ErrNoRoom)
		return
	}
	if x.request.Method == http.MethodDelete {
		x.h.deletions.begun.Add(1)
		defer x.h.deletions.ended.Add(1)
	}
	if x.request.Method == http.MethodDelete && x.session != nil {
		// The server may abort the session's calls, which must earn no refund.
		defer x.Conversation.Interrupt()()
		x.Conversation.Each(func(req *relay.PendingRequest) {
			req.Interrupted = true
			req.Stop()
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
	case m.Method == "" && x.Owns(m.ID):
		x.Conversation.Questions.Deliver(m) // only this grant's and session's are there
		x.out.w.WriteHeader(http.StatusAccepted)
		return
	case !x.hold.Take(relay.Cost(m) + headerBytes(x.request)):
		x.refuse(m, jsonrpc.ErrNoRoom)
		return
	case m.Method == wire.Initialize && x.onOldTransport():
		x.Conversation.ShowsForms.Store(relay.ShowsForms(m.Get(jsonrpc.Capabilities)))
	case m.Method == wire.Cancelled:
		if id, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); ok {
			notice := x.Conversation.Cancel(id)
			defer x.Conversation.End(notice, true)
		}
	}
	if m.IsRequest() {
		x.serveRequest(m)
	} else {
		x.forward(m.Raw)
	}
}

func (x *exchange) serveRequest(m *jsonrpc.Message) {
	ctx := x.request.Context()
	var abort context.CancelFunc
	if x.calls != nil && !x.Conversation.Shared { // Only within a session can another request stop this one.
		ctx, abort = context.WithCancel(ctx)
		defer abort()
	}
	if x.calls != nil && relay.IsCall(m.Method) {
		defer x.grant.calls.Add(-1)
		if x.grant.calls.Add(1) > int64(x.InFlight) {
			x.refuse(m, relay.ErrTooManyOpen)
			return
		}
	}
	req, err := x.Begin(ctx, m, abort, math.MaxInt)
	if err != nil {
		x.refuse(m, err)
		return
	}
	x.pending = req
	defer func() {
		if x.resumable {
			x.KeepForLater(x.request.Context(), req)
		}
		x.Conversation.End(req, false)
		req.Settle(x.request.Context(), relay.Unknown) // unless the response has settled it
	}()

	message := m.Raw
	if x.calls != nil {
		var allowed bool
		if message, allowed = x.Admit(ctx, req, m, x.calls, x.hold, x); !allowed {
			x.Conversation.End(req, true)
			x.answer(message)
			return
		}
	}
	if req.IsJudged() && x.session == nil && x.h.clients.mayNameOldStream(x.request) {
		// Its result could come on that stream, under the id of a request that no rule reads.
		req.Settle(ctx, relay.NotRun)
		http.Error(x.out.w, unknownSession, http.StatusNotFound)
		return
	}
	x.deletedBefore = x.h.deletions.ended.Load()
	if !x.Conversation.MarkSent(req) {
		req.Settle(ctx, relay.NotRun)
		x.answer(jsonrpc.ErrorResponse(m.ID, jsonrpc.CodeCancelled, "The request was cancelled.", nil))
		return
	}
	x.forward(message)
}

// Pending returns this exchange's request if it has that id.
func (x *exchange) Pending(id jsonrpc.ID) *relay.PendingRequest {
	if x.pending == nil || x.pending.ID.Key() != id.Key() {
		return nil
	}
	return x.pending
}

// Answered ends this exchange's request if a response answers it.
func (x *exchange) Answered(id jsonrpc.ID) *relay.PendingRequest {
	req := x.Pending(id)
	if req == nil || !x.Conversation.End(req, true) {
		return nil
	}
	// In a session that is not known here, cancellations and ids cannot be followed.
	req.Interrupted = req.Interrupted || x.inUnknownSession() || x.gaveUp || x.request.Context().Err() != nil
	return req
}

// Source serves [relay.Requests]. A GET stream may replay anything.
func (x *exchange) Source() (own *relay.PendingRequest, anyCall bool) {
	return x.pending, x.request.Method == http.MethodGet
}

func (x *exchange) inUnknownSession() bool {
	return x.session == nil && firstValue(x.request.Header, wire.HeaderSession) != ""
}

func (x *exchange) onOldTransport() bool { return x.session != nil && x.session.stream != nil }

// WayToNotify is WayToClient for a message that has no answer, and so needs no session.
func (x *exchange) WayToNotify() relay.SendFunc {
	if x.session == nil && acceptsEvents(x.request.Header) {
		return x.out.send
	}
	return x.WayToClient()
}

// WayToClient returns the way to send the client a message ahead of the response, or nil.
func (x *exchange) WayToClient() relay.SendFunc {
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
	reply := x.Reject(x.request.Context(), m, fault)
	_, mismatch := errors.AsType[*relay.HeaderMismatch](fault)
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
		x.rejection.replay(&x.out, response)
	default:
		x.out.writeJSON(http.StatusOK, response)
	}
}
