package mcpmw

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

var (
	errNotUTF8     = errors.New("the message is not valid UTF-8")
	errCallID      = errors.New("a tool call needs an id")
	errCallName    = errors.New("a tool call needs a name that is a string")
	errCallState   = errors.New("requestState must be a string")
	errReservedID  = errors.New("the id is reserved")
	errIDInUse     = errors.New("the id belongs to a request that is still in flight")
	errTooManyOpen = errors.New("too many requests are in flight")
)

// readRequest reads a message from the client. An error means that the server
// might take it for something else than the relay does, so it must not go on.
func (r *relay) readRequest(data []byte) (*jsonrpc.Message, error) {
	m, err := jsonrpc.Parse(data)
	switch {
	case err != nil:
		return m, err
	case !utf8.Valid(data):
		return m, errNotUTF8
	case m.IsRequest() && r.owns(m.ID):
		return m, errReservedID
	case m.Method == methodCall:
		return m, checkCall(m)
	case m.Method == methodCancelled:
		return m, checkCancel(m)
	}
	return m, checkSpelling(m.Method)
}

func checkCall(m *jsonrpc.Message) error {
	if err := m.Unambiguous(jsonrpc.Name, jsonrpc.Arguments, jsonrpc.Meta, jsonrpc.RequestState, jsonrpc.InputResponses, jsonrpc.Task); err != nil {
		return err
	}
	if !m.ID.Valid() {
		return errCallID
	}
	if _, ok := jsonrpc.String(m.Get(jsonrpc.Name)); !ok {
		return errCallName
	}
	if _, ok := jsonrpc.String(m.Get(jsonrpc.RequestState)); !ok && !jsonrpc.IsNull(m.Get(jsonrpc.RequestState)) {
		return errCallState
	}
	return nil
}

// checkCancel makes sure that no call is cancelled unnoticed: the error that it
// then ends in would be refunded.
func checkCancel(m *jsonrpc.Message) error {
	if _, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); !ok && !jsonrpc.IsNull(m.Get(jsonrpc.RequestID)) {
		return jsonrpc.ErrID
	}
	return m.Unambiguous(jsonrpc.RequestID)
}

// checkSpelling refuses a method that a lenient server would take for one that
// the relay must see.
func checkSpelling(method string) error {
	plain, _, _ := strings.Cut(method, "\x00")
	plain = strings.TrimFunc(plain, unicode.IsSpace)
	for _, known := range [...]string{methodCall, methodList, methodCancelled} {
		if method != known && strings.EqualFold(plain, known) {
			return fmt.Errorf("the method %q is spelt in another way", known)
		}
	}
	return nil
}

// callOf returns as much of a call as m holds.
func (l *link) callOf(m *jsonrpc.Message) policy.Call {
	call := policy.Call{Caller: l.caller}
	if m.Method == methodCall {
		call.Tool, _ = jsonrpc.String(m.Get(jsonrpc.Name))
		call.Arguments = m.Get(jsonrpc.Arguments)
	}
	return call
}

// reject audits a message that will not be judged. It returns the reply, or nil
// if the message is one that gets none.
func (l *link) reject(ctx context.Context, m *jsonrpc.Message, fault error) []byte {
	code := policy.InvalidCall
	if errors.Is(fault, errTooManyOpen) {
		code = policy.RateLimited
	}
	text := fault.Error()
	refusal := l.guard.Refuse(ctx, l.callOf(m), code, strings.ToUpper(text[:1])+text[1:]+".")

	var mismatch *headerMismatch
	var size *jsonrpc.SizeError
	switch {
	case errors.As(fault, &mismatch) && m.IsRequest():
		return errorReply(m.ID, jsonrpc.CodeHeaderMismatch, refusal)
	case m.IsRequest() && m.Method == methodCall:
		// What was cut off a message may have said that it is modern.
		return refusalReply(m.ID, refusal, isModern(m) || errors.As(fault, &size) || errors.Is(fault, jsonrpc.ErrSyntax))
	case m.IsRequest():
		return errorReply(m.ID, jsonrpc.CodeOf(fault), refusal)
	case errors.Is(fault, jsonrpc.ErrSyntax), errors.Is(fault, jsonrpc.ErrBatch), errors.Is(fault, jsonrpc.ErrShape),
		errors.Is(fault, jsonrpc.ErrID) && m.Method != methodCancelled:
		return errorReply(jsonrpc.ID{}, jsonrpc.CodeOf(fault), refusal)
	}
	return nil
}

// admit judges a call that readRequest has passed. It returns a ticket and the
// message for the server, or no ticket and the reply for the client. list and
// toClient are nil where the transport has no way for them.
func (l *link) admit(ctx context.Context, m *jsonrpc.Message, list listFunc, toClient sendFunc) (*Ticket, []byte) {
	call := l.callOf(m)
	var edits []jsonrpc.Edit
	if string(call.Arguments) == "null" { // it crashes some servers
		call.Arguments, edits = nil, append(edits, jsonrpc.Remove(jsonrpc.Arguments))
	}

	opts := append(make([]CallOption, 0, 4), WaitSlots(l.waitSlots), l.wayToAsk(m, toClient))
	if list != nil {
		opts = append(opts, ListWith(&l.catalogue, listPages(m, list)))
	}
	state, _ := jsonrpc.String(m.Get(jsonrpc.RequestState))
	if state != "" {
		opts = append(opts, Resume(state, m.Get(jsonrpc.InputResponses)))
	}

	ticket, err := l.guard.Admit(ctx, call, opts...)
	if err != nil {
		return nil, refusalReply(m.ID, violationIn(err), isModern(m))
	}
	if state != "" {
		edits = append(edits, resumedEdits(ticket)...)
	}
	return ticket, m.With(edits...)
}

func (l *link) wayToAsk(call *jsonrpc.Message, toClient sendFunc) CallOption {
	meta := call.Get(jsonrpc.Meta)
	switch {
	case bytes.Contains(meta, []byte(`"elicitation"`)) && isModern(call): // most calls are spared the parsing
		if showsForms(jsonrpc.Lookup(meta, metaCapabilities)) {
			return AskByRoundTrip()
		}
	case toClient != nil && l.conv.showsForms.Load() && !isModern(call):
		return AskByElicitation(l.elicitBy(toClient))
	}
	return nil
}

// resumedEdits take the guard's part out of a repeated call.
func resumedEdits(ticket *Ticket) []jsonrpc.Edit {
	toolState, keepResponses := ticket.Resumed()
	edits := []jsonrpc.Edit{jsonrpc.Remove(jsonrpc.RequestState)}
	if toolState != "" {
		edits[0].Value = jsonrpc.Quote(toolState)
	}
	if !keepResponses {
		edits = append(edits, jsonrpc.Remove(jsonrpc.InputResponses))
	}
	return edits
}

func violationIn(err error) *Violation {
	refusal := &Violation{Code: policy.Unavailable, Reason: "The request could not be judged."}
	errors.As(err, &refusal)
	return refusal
}

// refusalReply encodes the response to a refused call.
func refusalReply(id jsonrpc.ID, refusal *Violation, modern bool) []byte {
	reply := refusal.Reply()
	if reply.RequestState != "" {
		return jsonrpc.Response(id, jsonrpc.Object(
			jsonrpc.Set(jsonrpc.ResultType, jsonrpc.Quote(resultInputRequired)),
			jsonrpc.Edit{Name: "inputRequests", Value: reply.InputRequests},
			jsonrpc.Set(jsonrpc.RequestState, jsonrpc.Quote(reply.RequestState)),
		))
	}
	if reply.RPCCode != 0 {
		return jsonrpc.ErrorResponse(id, reply.RPCCode, reply.Text, reply.Details)
	}
	text := jsonrpc.Object(jsonrpc.Edit{Name: "type", Value: jsonrpc.Quote("text")}, jsonrpc.Edit{Name: "text", Value: jsonrpc.Quote(reply.Text)})
	result := []jsonrpc.Edit{
		{Name: "content", Value: jsonrpc.Array([]json.RawMessage{text})},
		jsonrpc.Set(jsonrpc.IsError, []byte("true")),
		jsonrpc.Set(jsonrpc.Meta, jsonrpc.Object(jsonrpc.Edit{Name: MetaKey, Value: reply.Details})),
	}
	if modern {
		result = append(result, jsonrpc.Set(jsonrpc.ResultType, jsonrpc.Quote(resultComplete)))
	}
	return jsonrpc.Response(id, jsonrpc.Object(result...))
}

// errorReply encodes the refusal of a message that has no tool result.
func errorReply(id jsonrpc.ID, code int, refusal *Violation) []byte {
	reply := refusal.Reply()
	return jsonrpc.ErrorResponse(id, code, reply.Text, reply.Details)
}
