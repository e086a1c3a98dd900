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
	d := &replyDecoder{sink: x, header: x.out.w.Header(), limit: x.ReplyBytes, deadlines: x.out.w}
	if x.out.isStreaming() { // the headers went out with a question
		d.header = http.Header{}
	}
	x.Subscribed = x.announceTo
	defer func() {
		if x.closeOldStream != nil {
			x.closeOldStream()
		}
		if x.stopAnnouncing != nil {
			x.stopAnnouncing()
		}
	}()
	d.serve(x.h.next, requestWith(x.request.Context(), x.request, body))
}

// followSession notes the start or end of a session, before the client hears of it.
func (x *exchange) followSession(status int) {
	switch {
	case status >= http.StatusMultipleChoices:
	case x.pending.Is(wire.Initialize):
		x.h.clients.open(x.grant, x.out.w.Header().Get(wire.HeaderSession), relay.ShowsForms(x.message.Get(jsonrpc.Capabilities)))
	case x.request.Method == http.MethodDelete && x.session != nil:
		x.h.clients.close(x.session)
	}
}

// announceTo makes this exchange's stream carry list_changed from now on.
func (x *exchange) announceTo(subscription jsonrpc.ID) {
	if x.stopAnnouncing == nil && x.out.isStreaming() {
		x.stopAnnouncing = x.AnnounceChanges(func() {
			_ = x.out.send(x.request.Context(), relay.ListChangedNotice(subscription)) // a broken stream ends by itself
		})
	}
}

// mentionsTools matches the member that holds a list, and any escaped letter that could spell it.
var mentionsTools = regexp.MustCompile(`(?i)"tools"|\\u00[4-7]|\\u017f`)

// screen returns what the client is to get of one message, or nil. Data that is not
// JSON-RPC, such as an error page, passes unless it could be a list.
func (x *exchange) screen(data []byte, answersList bool) ([]byte, error) {
	out, err := x.FromServer(x.request.Context(), data, x.Answered)
	switch {
	case err == nil:
		return out, nil
	case answersList || mentionsTools.Match(data):
		return nil, err
	}
	return data, nil
}

func (x *exchange) body(status int, sent, plain []byte) {
	x.followSession(status)
	x.gaveUp = status == http.StatusRequestTimeout || status > http.StatusInternalServerError
	out := plain
	if len(plain) > 0 {
		var fault error
		answersList := x.pending.Is(wire.ListTools) && status < http.StatusMultipleChoices && status != http.StatusAccepted
		if out, fault = x.screen(plain, answersList); fault != nil {
			x.failed(fault)
			return
		}
	}

	switch {
	case x.out.isStreaming():
		if x.Conversation.End(x.pending, false) { // it got no response, and the status can no longer tell the client
			out = jsonrpc.ErrorResponse(x.pending.ID, jsonrpc.CodeInternal, fmt.Sprintf("The server answered with HTTP status %d.", status), nil)
		}
		x.out.writeJSON(status, out)
	case bytes.Equal(out, plain):
		x.out.w.WriteHeader(status)
		if len(sent) > 0 {
			_, _ = x.out.w.Write(sent) // the client has gone
		}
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
	if x.request.Method == http.MethodGet && status == http.StatusOK && x.request.Header.Get(wire.HeaderSession) != "" {
		x.announceTo(jsonrpc.ID{})
	}
}

func (x *exchange) event(e sse.Event) error {
	fields := e.Fields()
	if string(fields.Type) == "endpoint" && x.request.Method == http.MethodGet && x.closeOldStream == nil {
		defer x.announceTo(jsonrpc.ID{})
		x.closeOldStream = x.h.clients.openOld(x.grant, x.request, string(fields.Data), &x.out)
	}
	data := fields.Data
	if len(bytes.TrimSpace(data)) > 0 {
		isMessage := len(fields.Type) == 0 || string(fields.Type) == "message"
		var fault error
		if data, fault = x.screen(data, isMessage && x.pending.Is(wire.ListTools)); fault != nil {
			return x.skippedEvent(fault)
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

func (x *exchange) skippedEvent(fault error) error {
	if reply := x.standIn(fault); reply != nil {
		return x.out.send(x.request.Context(), reply)
	}
	return nil
}

func (x *exchange) flush() error { return x.out.flush() }
