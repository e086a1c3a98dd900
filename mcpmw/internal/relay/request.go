package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

var (
	errNotUTF8    = errors.New("the message is not valid UTF-8")
	errCallID     = errors.New("a tool call needs an id")
	errCallName   = errors.New("a tool call needs a name that is a string")
	errCallState  = errors.New("requestState must be a string")
	errReservedID = errors.New("the id is reserved")
	errIDInUse    = errors.New("the id belongs to a request that is still in flight")
	// ErrTooManyOpen, like [jsonrpc.ErrNoRoom], is refused as rate_limited.
	ErrTooManyOpen = errors.New("too many requests are in flight")
)

// IsCall reports whether a method is one that is judged.
func IsCall(method string) bool { return method == wire.CallTool }

// ReadRequest reads a message from the client. An error means that the server
// might take it for something else than the relay does, so it must not go on.
// Otherwise it is the message's Raw that goes on, not data.
func (r *Relay) ReadRequest(data []byte) (*jsonrpc.Message, error) {
	m, err := jsonrpc.Parse(jsonrpc.TrimBOM(data))
	switch {
	case err != nil:
		return m, err
	case !utf8.Valid(data):
		return m, errNotUTF8
	case m.IsRequest() && r.Owns(m.ID):
		return m, errReservedID
	case IsCall(m.Method):
		return m, checkCall(m)
	case m.Method == wire.Cancelled:
		return m, r.checkCancel(m)
	}
	return m, checkSpelling(m.Method)
}

func checkCall(m *jsonrpc.Message) error {
	if err := m.Unambiguous(wire.Methods[m.Method].Member, jsonrpc.Arguments, jsonrpc.Meta, jsonrpc.RequestState, jsonrpc.InputResponses, jsonrpc.Task); err != nil {
		return err
	}
	if !m.ID.Valid() {
		return errCallID
	}
	if _, ok := rawjson.String(m.Get(wire.Methods[m.Method].Member)); !ok {
		return errCallName
	}
	if _, ok := rawjson.String(m.Get(jsonrpc.RequestState)); !ok && !rawjson.IsNull(m.Get(jsonrpc.RequestState)) {
		return errCallState
	}
	return nil
}

// checkCancel makes sure that no call is cancelled unnoticed: the error that it
// then ends in would be refunded.
func (r *Relay) checkCancel(m *jsonrpc.Message) error {
	switch id, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); {
	case !ok && !rawjson.IsNull(m.Get(jsonrpc.RequestID)):
		return jsonrpc.ErrID
	case r.Owns(id):
		return errReservedID
	}
	return m.Unambiguous(jsonrpc.RequestID)
}

// checkSpelling refuses a method that a lenient server would take for one that
// the relay must see.
func checkSpelling(method string) error {
	plain, _, _ := strings.Cut(method, "\x00")
	plain = strings.TrimFunc(plain, unicode.IsSpace)
	known := strings.ToLower(match.Fold(plain))
	if method != known && (wire.Methods[known].Role != wire.Passes && wire.Methods[known].Kind == policy.KindTool || known == wire.Cancelled) {
		return fmt.Errorf("the method %q is spelt in another way", known)
	}
	return nil
}

// CallOf returns as much of a call as m holds.
func (c *Client) CallOf(m *jsonrpc.Message) policy.Call {
	call := policy.Call{Caller: c.Caller}
	if IsCall(m.Method) {
		call.Tool, _ = rawjson.String(m.Get(wire.Methods[m.Method].Member))
		call.Arguments = m.Get(jsonrpc.Arguments)
	}
	return call
}

// Reject audits a message that will not be judged. It returns the reply, or nil
// if the message is one that gets none.
func (c *Client) Reject(ctx context.Context, m *jsonrpc.Message, fault error) []byte {
	code := policy.InvalidCall
	if errors.Is(fault, ErrTooManyOpen) || errors.Is(fault, jsonrpc.ErrNoRoom) {
		code = policy.RateLimited
	}
	text := fault.Error()
	refusal := c.Guard.Refuse(ctx, c.CallOf(m), code, strings.ToUpper(text[:1])+text[1:]+".")

	var mismatch *HeaderMismatch
	var size *jsonrpc.SizeError
	switch {
	case errors.As(fault, &mismatch) && m.IsRequest():
		return errorReply(m.ID, jsonrpc.CodeHeaderMismatch, refusal)
	case m.IsRequest() && IsCall(m.Method):
		// What was cut off a message may have said that it is modern.
		return refusalReply(m, refusal, isModern(m) || errors.As(fault, &size) || errors.Is(fault, jsonrpc.ErrSyntax))
	case m.IsRequest():
		return errorReply(m.ID, jsonrpc.CodeOf(fault), refusal)
	case errors.Is(fault, jsonrpc.ErrSyntax), errors.Is(fault, jsonrpc.ErrBatch), errors.Is(fault, jsonrpc.ErrShape),
		errors.Is(fault, jsonrpc.ErrID) && m.Method != wire.Cancelled:
		return errorReply(jsonrpc.ID{}, jsonrpc.CodeOf(fault), refusal)
	}
	return nil
}

// Admit judges a call that ReadRequest has passed. It returns a ticket and the
// message for the server, or no ticket and the reply for the client. list and
// toClient are nil where the transport has no way for them.
func (c *Client) Admit(ctx context.Context, m *jsonrpc.Message, list ListFunc, toClient SendFunc) (Ticket, []byte) {
	call := c.CallOf(m)
	var edits []rawjson.Field
	if string(call.Arguments) == "null" { // it crashes some servers
		call.Arguments, edits = nil, append(edits, jsonrpc.Set(jsonrpc.Arguments, nil))
	}

	request := Request{ID: m.ID, Call: call, WaitSlots: c.WaitSlots, InputResponses: m.Get(jsonrpc.InputResponses)}
	request.State, _ = rawjson.String(m.Get(jsonrpc.RequestState))
	tools := ownList{ids: c.ownIDs, call: m, send: list}
	if list != nil {
		request.List = tools.page
	}
	switch meta := m.Get(jsonrpc.Meta); {
	case bytes.Contains(meta, []byte(`"elicitation"`)) && isModern(m): // most calls are spared the parsing
		request.RoundTrip = ShowsForms(rawjson.Member(meta, wire.MetaCapabilities))
	case toClient != nil && c.Conversation.ShowsForms.Load() && !isModern(m):
		request.Elicit = c.elicitBy(toClient)
	}

	ticket, refusal := c.Guard.Admit(ctx, request)
	switch {
	case refusal != nil && tools.rejection != nil:
		return nil, jsonrpc.ResponseWithError(m.ID, tools.rejection)
	case refusal != nil:
		return nil, refusalReply(m, refusal, isModern(m))
	}
	if request.State != "" {
		edits = append(edits, resumedEdits(ticket)...)
	}
	return ticket, m.With(edits...)
}

// resumedEdits take the guard's part out of a repeated call.
func resumedEdits(ticket Ticket) []rawjson.Field {
	toolState, keepResponses := ticket.Resumed()
	edits := []rawjson.Field{jsonrpc.Set(jsonrpc.RequestState, nil)}
	if toolState != "" {
		edits[0].Value = rawjson.Quote(toolState)
	}
	if !keepResponses {
		edits = append(edits, jsonrpc.Set(jsonrpc.InputResponses, nil))
	}
	return edits
}

// refusalReply encodes the response to a refused call.
func refusalReply(call *jsonrpc.Message, reply *Refusal, modern bool) []byte {
	id := call.ID
	if reply.RequestState != "" {
		return jsonrpc.Response(id, rawjson.Object(
			jsonrpc.Set(jsonrpc.ResultType, rawjson.Quote(wire.ResultInputRequired)),
			rawjson.Field{Name: "inputRequests", Value: reply.InputRequests},
			jsonrpc.Set(jsonrpc.RequestState, rawjson.Quote(reply.RequestState)),
		))
	}
	// A client that has asked for a task cannot read a tool's result.
	if reply.RPCCode != 0 || !rawjson.IsNull(call.Get(jsonrpc.Task)) {
		return errorReply(id, cmp.Or(reply.RPCCode, jsonrpc.CodeInvalidRequest), reply)
	}
	text := rawjson.Object(rawjson.Field{Name: "type", Value: rawjson.Quote("text")}, rawjson.Field{Name: "text", Value: rawjson.Quote(reply.Text)})
	result := []rawjson.Field{
		{Name: "content", Value: rawjson.Array([]json.RawMessage{text})},
		jsonrpc.Set(jsonrpc.IsError, []byte("true")),
		jsonrpc.Set(jsonrpc.Meta, rawjson.Object(rawjson.Field{Name: MetaKey, Value: reply.Details})),
	}
	if modern {
		result = append(result, jsonrpc.Set(jsonrpc.ResultType, rawjson.Quote(wire.ResultComplete)))
	}
	return jsonrpc.Response(id, rawjson.Object(result...))
}

// errorReply encodes the refusal of a message that has no tool result.
func errorReply(id jsonrpc.ID, code int, reply *Refusal) []byte {
	return jsonrpc.ErrorResponse(id, code, reply.Text, reply.Details)
}

// A HeaderMismatch is a header that would route the request as something other
// than what its body says.
type HeaderMismatch struct{ Header string }

func (e *HeaderMismatch) Error() string { return "the " + e.Header + " header does not match the body" }
