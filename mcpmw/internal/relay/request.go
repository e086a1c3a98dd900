package relay

import (
	"bytes"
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
	errCallID     = errors.New("a call needs an id")
	errCallName   = errors.New("a tool call needs a name that is a string")
	errCallState  = errors.New("requestState must be a string")
	errReservedID = errors.New("the id is reserved")
	errIDInUse    = errors.New("the id belongs to a request that is still in flight")
	// ErrTooManyOpen is refused as rate_limited, like [jsonrpc.ErrNoRoom].
	ErrTooManyOpen = errors.New("too many requests are in flight")
)

// IsCall reports whether a method runs a tool, reads a resource or gets a prompt.
func IsCall(method string) bool { return wire.Methods[method].Role == wire.Runs }

// ReadRequest reads a message from the client, and returns it with the calls that
// the policy must allow first. An error means that the server might take it for
// something else than the relay does, so it must not go on. Otherwise it is the
// message's Raw that goes on, not data.
func (c *Client) ReadRequest(ctx context.Context, data []byte) (m *jsonrpc.Message, calls []policy.Call, err error) {
	m, err = jsonrpc.Parse(jsonrpc.TrimBOM(data))
	switch role := wire.Methods[m.Method].Role; {
	case err != nil:
		return m, nil, err
	case !utf8.Valid(data):
		return m, nil, errNotUTF8
	case m.IsRequest() && c.Owns(m.ID):
		return m, nil, errReservedID
	case m.Method == wire.CallTool: // The parse has found all that it takes.
		call, named := c.callOf(m)
		return m, []policy.Call{call}, checkToolCall(m, named)
	case role == wire.Runs, role == wire.Checks:
		calls, err = wire.Calls(m.Method, m.Params, c.Caller, func(kind policy.Kind) bool { return c.Governs(ctx, kind) })
		if err == nil && calls != nil {
			err = checkCall(m)
		}
		return m, calls, err
	case m.Method == wire.Cancelled:
		return m, nil, c.checkCancel(m)
	}
	return m, nil, c.checkSpelling(ctx, m.Method)
}

func checkToolCall(m *jsonrpc.Message, named bool) error {
	if err := m.Unambiguous(jsonrpc.Name, jsonrpc.Arguments); err != nil {
		return err
	}
	if !named && m.ID.Valid() {
		return errCallName
	}
	return checkCall(m)
}

func checkCall(m *jsonrpc.Message) error {
	if err := m.Unambiguous(jsonrpc.Meta, jsonrpc.RequestState, jsonrpc.InputResponses, jsonrpc.Task); err != nil {
		return err
	}
	if !m.ID.Valid() {
		return errCallID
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
func (c *Client) checkSpelling(ctx context.Context, method string) error {
	plain, _, _ := strings.Cut(method, "\x00")
	plain = strings.TrimFunc(plain, unicode.IsSpace)
	known := strings.ToLower(match.Fold(plain))
	if method == known {
		return nil
	}
	row := wire.Methods[known]
	if known == wire.Cancelled || row.Role != wire.Passes && c.Governs(ctx, row.Kind) ||
		known == wire.Complete && c.Governs(ctx, policy.KindResource) || wire.IsAboutTasks(known) && c.JudgesResults(ctx) {
		return fmt.Errorf("the method %q is spelt in another way", known)
	}
	return nil
}

// callOf returns as much of a call as m holds, and whether that includes a name.
func (c *Client) callOf(m *jsonrpc.Message) (call policy.Call, named bool) {
	row := wire.Methods[m.Method]
	call = policy.Call{Kind: row.Kind, Caller: c.Caller}
	if row.Role == wire.Runs {
		call.Tool, named = rawjson.String(m.Get(row.Member))
		call.Arguments = m.Get(jsonrpc.Arguments)
	}
	return call, named
}

// Begin starts a request in the conversation, unless limit requests of its kind
// (calls, or all other requests) are open.
func (c *Client) Begin(ctx context.Context, m *jsonrpc.Message, abort context.CancelFunc, limit int) (*PendingRequest, error) {
	req := &PendingRequest{ID: m.ID, method: m.Method, abort: abort}
	switch {
	case m.Method == wire.Listen:
		req.wanted = listsChosenIn(m.Get(jsonrpc.Notifications))
	case wire.IsAboutTasks(m.Method):
		req.task, _ = taskID(m.Params)
		req.judged = c.JudgesResults(ctx) || c.callOfTask(req.task).IsJudged() // An approver's note needs no rule.
	}
	return req, c.Conversation.begin(req, limit)
}

// Ways are a transport's ways to send the relay's own messages about one request.
type Ways interface {
	CanList() bool
	// List sends tools/list to the server and returns the response, in memory of its own.
	List(ctx context.Context, id jsonrpc.ID, params []byte) (*jsonrpc.Message, error)
	// WayToClient returns the way to send the client a request ahead of the response, or nil.
	WayToClient() SendFunc
	// WayToNotify is WayToClient for a message that needs no way back.
	WayToNotify() SendFunc
}

// Admit judges the calls that ReadRequest has found in m, and gives req its ticket,
// whose memory hold pays for. It returns the message for the server if they are
// allowed, and else the reply for the client.
func (c *Client) Admit(ctx context.Context, req *PendingRequest, m *jsonrpc.Message, calls []policy.Call, hold *Hold, ways Ways) (message []byte, allowed bool) {
	request := c.requestFor(req, m, ways)
	var ticket Ticket
	var edits []rawjson.Field
	for i := range calls {
		request.Call = calls[i]
		if string(request.Call.Arguments) == "null" { // it crashes some servers
			request.Call.Arguments, edits = nil, append(edits, jsonrpc.Set(jsonrpc.Arguments, nil))
		}
		var refusal *Refusal
		switch ticket, refusal = c.Guard.Admit(ctx, request); {
		case refusal != nil && req.tools != nil && req.tools.rejection != nil:
			return jsonrpc.ResponseWithError(m.ID, req.tools.rejection), false
		case refusal != nil:
			return refusalReply(m.ID, refusal, isModern(m), asksForTask(m)), false
		case m.Method == wire.Listen, i < len(calls)-1:
			ticket.Done(ctx, Unknown) // A subscription has no end to wait for, and a completion has only one.
		}
	}
	if m.Method == wire.Listen {
		return m.Raw, true
	}

	if size := len(request.Call.Arguments); ticket.JudgesResult() && size > jsonrpc.SmallBytes && !hold.Take(size) { // It has a copy.
		ticket.Done(ctx, NotRun)
		return c.Reject(ctx, m, jsonrpc.ErrNoRoom), false
	}
	c.Conversation.admitted(req, m, ticket)
	if request.State != "" {
		edits = append(edits, resumedEdits(ticket)...)
	}
	return m.With(edits...), true
}

func (c *Client) requestFor(req *PendingRequest, m *jsonrpc.Message, ways Ways) Request {
	request := Request{ID: m.ID, WaitSlots: c.WaitSlots}
	if IsCall(m.Method) {
		request.State, _ = rawjson.String(m.Get(jsonrpc.RequestState))
		request.InputResponses = m.Get(jsonrpc.InputResponses)
		request.Progress = progressBy(ways, m.Get(jsonrpc.Meta))
	}
	if ways.CanList() {
		request.List = func(ctx context.Context, cursor string) ([]json.RawMessage, string, error) {
			if req.tools == nil {
				req.tools = &ownList{ids: c.ownIDs, call: m, ways: ways}
			}
			return req.tools.page(ctx, cursor)
		}
	}
	switch meta := m.Get(jsonrpc.Meta); {
	case bytes.Contains(meta, []byte(`"elicitation"`)) && isModern(m): // most calls are spared the parsing
		request.RoundTrip = IsCall(m.Method) && ShowsForms(rawjson.Member(meta, wire.MetaCapabilities))
	case c.Conversation.ShowsForms.Load() && !isModern(m):
		if send := ways.WayToClient(); send != nil {
			request.Elicit = c.elicitBy(send)
		}
	}
	return request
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
