package httprelay

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/internal/wire/sse"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

// forward sends the request to the server, with the given body, and its reply
// to the client. The exchange is the reply's [replySink].
func (x *exchange) forward(body []byte) {
	x.replyHeader = x.out.w.Header()
	if x.out.isStreaming() { // the headers went out with a question
		x.replyHeader = http.Header{}
	}
	d := &replyDecoder{sink: x, header: x.replyHeader, limit: x.ReplyBytes, account: x.hold, deadlines: x.out.w}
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

// announceTo makes this exchange a stream that carries list_changed from now on.
func (x *exchange) announceTo(subscription jsonrpc.ID) {
	if x.stopAnnouncing == nil {
		x.out.becomeStream()
		x.stopAnnouncing = x.AnnounceChanges(func() {
			_ = x.out.send(x.request.Context(), relay.ListChangedNotice(subscription)) // a broken stream ends by itself
		})
	}
}

// announceMissedChange puts list_changed ahead of a response, if the session has no other way to hear of it.
func (x *exchange) announceMissedChange(status int) {
	if status == http.StatusOK && x.pending != nil && x.session != nil && acceptsEvents(x.request.Header) && x.session.missedChange.Swap(false) {
		_ = x.out.send(x.request.Context(), relay.ListChangedNotice(jsonrpc.ID{})) // the client has gone
	}
}

// mentionsTools matches the member that holds a list, and any escaped letter that could spell it.
var mentionsTools = regexp.MustCompile(`(?i)"tools"|\\u00[4-7]|\\u017f`)

// screen returns what the client is to get of one message, or nil. Data that is not
// JSON-RPC, such as an error page, passes unless it could be a list.
func (x *exchange) screen(data []byte, answersList bool, hold *relay.Hold) ([]byte, error) {
	out, err := x.FromServer(x.request.Context(), data, x, hold)
	switch {
	case err == nil:
		if x.pending != nil && x.pending.Subscribed.Load() {
			x.announceTo(x.pending.ID)
		}
		return out, nil
	case answersList || mentionsTools.Match(data):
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
		answersList := x.pending.Is(wire.ListTools) && status < http.StatusMultipleChoices && status != http.StatusAccepted
		if out, fault = x.screen(plain, answersList, x.hold); fault != nil {
			x.failed(fault)
			return
		}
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
	x.pending.Settle(x.request.Context(), relay.Unknown)
	return x.Withhold(x.pending.ID, fault)
}

func (x *exchange) openStream(status int) {
	x.followSession(status)
	x.out.openStream(status)
	x.announceMissedChange(status)
	if x.request.Method == http.MethodGet && status == http.StatusOK {
		x.announceTo(jsonrpc.ID{})
	}
}

func (x *exchange) event(e sse.Event) error {
	fields := e.Fields()
	if string(fields.Type) == "endpoint" && x.request.Method == http.MethodGet && x.closeOldStream == nil {
		x.closeOldStream = x.h.clients.openOld(x.grant, x.request, string(fields.Data), &x.out)
	}
	hold := x.NewHold()
	defer hold.Release()
	data := fields.Data
	if len(bytes.TrimSpace(data)) > 0 {
		isMessage := len(fields.Type) == 0 || string(fields.Type) == "message"
		var fault error
		if data, fault = x.screen(data, isMessage && x.pending.Is(wire.ListTools), hold); fault != nil {
			return x.dropEvent(jsonrpc.Salvage(fields.Data), fault)
		}
		if data == nil {
			return nil
		}
	}
	if fields.Stray || !bytes.Equal(data, fields.Data) {
		e = e.WithData(data)
	}
	return x.out.write(e)
}

// dropEvent deals with an event that cannot be read. Unless it seems to be the
// response, it may be a keep-alive, and the response may yet come.
func (x *exchange) dropEvent(m *jsonrpc.Message, fault error) error {
	if m.IsResponse() {
		return x.skippedEvent(fault)
	}
	x.unread = fault
	return nil
}

func (x *exchange) skippedEvent(fault error) error {
	if reply := x.standIn(fault); reply != nil {
		return x.out.send(x.request.Context(), reply)
	}
	return nil
}

func (x *exchange) closeStream() {
	if x.unread != nil && x.pending != nil && x.Conversation.End(x.pending, false) {
		x.pending.Settle(x.request.Context(), relay.Unknown)
		_ = x.out.send(x.request.Context(), x.Withhold(x.pending.ID, x.unread)) // the client has gone
	}
}

func (x *exchange) flush() error { return x.out.flush() }
