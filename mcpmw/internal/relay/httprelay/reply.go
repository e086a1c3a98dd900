package httprelay

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/internal/wire/sse"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
	"github.com/toolbailiff/bailiff/policy"
)

// forward sends the request to the server, with the given body, and its reply
// to the client. The exchange is the reply's [replySink].
func (x *exchange) forward(body []byte) {
	x.replyHeader = x.out.w.Header()
	if x.out.isStreaming() { // the headers went out with a question
		x.replyHeader = http.Header{}
	}
	d := &replyDecoder{sink: x, header: x.replyHeader, held: jsonrpc.Buffer{Limit: x.ReplyBytes, Account: x.hold}, deadlines: x.out.w}
	defer func() {
		if x.closeOldStream != nil {
			x.closeOldStream()
		}
		if x.stopAnnouncing != nil {
			x.stopAnnouncing()
		}
	}()
	d.serve(x.h.next, requestWith(x.request.Context(), x.request, body))
	if x.pending != nil && x.pending.KeptOpen.Load() && x.out.flush() == nil {
		<-x.request.Context().Done()
	}
}

// followSession notes the start or end of a session, before the client hears of it.
func (x *exchange) followSession(status int) {
	switch {
	case status == http.StatusMethodNotAllowed && x.request.Method == http.MethodGet && x.session != nil:
		x.h.clients.listenFor(x.session)
	case status >= http.StatusMultipleChoices:
	case x.pending.Is(wire.Initialize):
		x.h.clients.open(x.grant, x.out.w.Header().Get(wire.HeaderSession), relay.ShowsForms(x.message.Get(jsonrpc.Capabilities)))
	case x.request.Method == http.MethodDelete && x.session != nil:
		x.h.clients.close(x.session)
	}
}

// announceTo makes this exchange a stream that tells of changes of the given lists
// from now on: for a subscription, or for a legacy client if there is none.
func (x *exchange) announceTo(subscription jsonrpc.ID, lists relay.Lists) {
	if x.stopAnnouncing == nil {
		x.out.becomeStream()
		x.stopAnnouncing = x.AnnounceChanges(x.request.Context(), func(changed relay.Lists) { x.announce(subscription, changed&lists) })
	}
}

func (x *exchange) announce(subscription jsonrpc.ID, changed relay.Lists) {
	for _, notice := range changed.Notices(subscription) {
		_ = x.out.send(x.request.Context(), notice) // a broken stream ends by itself
	}
}

// announceMissedChange puts list_changed ahead of a response, if the session has no other way to hear of it.
func (x *exchange) announceMissedChange(status int) {
	if status == http.StatusOK && x.pending != nil && x.session != nil && acceptsEvents(x.request.Header) && x.session.missedChange.Swap(false) {
		x.announce(jsonrpc.ID{}, x.GovernedLists(x.request.Context()))
	}
}

// These match a member that holds a list, and any escaped letter that could spell one.
var (
	mentionsTools  = regexp.MustCompile(`(?i)"tools"|\\u00[4-7]|\\u017f`)
	mentionsOthers = regexp.MustCompile(`(?i)"(resources|resourceTemplates|prompts)"`)
)

// screen returns what the client is to get of one message, or nil. Data that is not
// JSON-RPC, such as an error page, passes unless it could be a list, or a result that
// a rule reads. It is where a response is expected if mayAnswer is true.
func (x *exchange) screen(data []byte, mayAnswer bool, hold *relay.Hold) ([]byte, error) {
	ctx := x.request.Context()
	out, err := x.FromServer(ctx, data, x, hold)
	switch {
	case err == nil:
		if x.pending != nil && x.pending.Subscribed() != 0 {
			x.announceTo(x.pending.ID, x.pending.Subscribed())
		}
		return out, nil
	case errors.Is(err, jsonrpc.ErrNoRoom), x.pending.IsJudged(), mayAnswer && x.AsksForList(ctx, x.pending), mentionsTools.Match(data),
		mentionsOthers.Match(data) && (x.Governs(ctx, policy.KindResource) || x.Governs(ctx, policy.KindPrompt)),
		(mayAnswer || x.out.isStreaming()) && x.JudgesResults(ctx):
		return nil, err
	}
	return data, nil
}

func (x *exchange) body(status int, sent, plain []byte) {
	x.followSession(status)
	x.gaveUp = status == http.StatusRequestTimeout || status > http.StatusInternalServerError
	turnedAway := x.pending != nil && x.provesNotRun(status, x.replyHeader, plain)
	if turnedAway {
		x.pending.TurnedAway = true
	}
	out := plain
	if len(plain) > 0 {
		var fault error
		mayAnswer := status < http.StatusMultipleChoices && status != http.StatusAccepted && (x.pending != nil || x.request.Method == http.MethodGet)
		switch out, fault = x.screen(plain, mayAnswer, x.hold); {
		case fault == nil:
		case x.pending.IsJudged() && (turnedAway || status == http.StatusAccepted): // The status is all that the client needs.
			out = nil
		case x.pending.IsJudged() && !mayAnswer:
			x.out.writeJSON(status, x.standIn(fault))
			return
		default:
			x.failed(fault)
			return
		}
	}
	if x.pending != nil && status == http.StatusAccepted {
		x.KeepForLater(x.request.Context(), x.pending)
	}
	unanswered := x.pending != nil && !x.pending.KeptOpen.Load() && x.Conversation.End(x.pending, turnedAway)
	if unanswered {
		x.pending.Settle(x.request.Context(), relay.Unknown)
	} else {
		x.announceMissedChange(status)
	}

	switch {
	case x.out.isStreaming():
		if unanswered { // The status can no longer tell the client.
			out = jsonrpc.ErrorResponse(x.pending.ID, jsonrpc.CodeInternal, fmt.Sprintf("The server answered with HTTP status %d.", status), nil)
		}
		x.out.writeJSON(status, out)
	case bytes.Equal(out, plain):
		x.out.w.WriteHeader(status)
		_ = x.out.write(sent) // the client has gone
	default:
		x.out.writeJSON(status, out)
	}
}

func (x *exchange) failed(fault error) {
	if x.pending == nil {
		x.out.writeJSON(http.StatusBadGateway, x.Withhold(jsonrpc.ID{}, fault))
		return
	}
	x.out.writeJSON(http.StatusOK, x.standIn(fault))
}

// standIn ends the request, if it is open, with an error that it returns.
func (x *exchange) standIn(fault error) []byte {
	if x.pending == nil || !x.Conversation.End(x.pending, false) {
		x.Withhold(jsonrpc.ID{}, fault)
		return nil
	}
	return x.StandIn(x.request.Context(), x.pending, fault)
}

func (x *exchange) openStream(status int) {
	x.eventHold = x.NewHold()
	x.followSession(status)
	x.out.openStream(status)
	x.announceMissedChange(status)
	if x.request.Method == http.MethodGet && status == http.StatusOK {
		x.announceTo(jsonrpc.ID{}, relay.AllLists)
	}
}

func (x *exchange) event(e sse.Event) error {
	fields := e.Fields()
	x.resumable = x.resumable || fields.HasID
	defer x.eventHold.Release()
	data := fields.Data
	if len(bytes.TrimSpace(data)) > 0 && !x.opensOldStream(fields) {
		isMessage := len(fields.Type) == 0 || string(fields.Type) == "message"
		var fault error
		if data, fault = x.screen(data, isMessage, x.eventHold); fault != nil {
			if jsonrpc.Salvage(fields.Data).IsResponse() {
				return x.skippedEvent(fault)
			}
			x.unread = fault // It may be a keep-alive, and the response may yet come.
		}
		if data == nil && !fields.HasID {
			return nil
		}
	}
	if fields.Stray || !bytes.Equal(data, fields.Data) {
		e = e.WithData(data)
	}
	return x.out.write(e)
}

// opensOldStream reports whether an event names the endpoint of HTTP+SSE, and takes note of it.
func (x *exchange) opensOldStream(fields sse.Fields) bool {
	if string(fields.Type) != "endpoint" || x.request.Method != http.MethodGet || x.closeOldStream != nil || bytes.ContainsAny(fields.Data, `{"`) {
		return false
	}
	var s *session
	if s, x.closeOldStream = x.h.clients.openOld(x.grant, x.request, string(fields.Data), &x.out); s != nil {
		x.Conversation = &s.Conversation
	}
	return true
}

func (x *exchange) skippedEvent(fault error) error {
	if reply := x.standIn(fault); reply != nil {
		return x.out.send(x.request.Context(), reply)
	}
	return nil
}

// closeStream fails a request whose response may have been an event that was dropped.
func (x *exchange) closeStream() {
	if x.unread != nil && !x.resumable && x.pending != nil && x.Conversation.End(x.pending, false) {
		_ = x.out.send(x.request.Context(), x.StandIn(x.request.Context(), x.pending, x.unread)) // the client has gone
	}
}

func (x *exchange) flush() error { return x.out.flush() }
