package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// An AnsweredFunc ends and returns the request that a response answers, or returns nil.
type AnsweredFunc func(jsonrpc.ID) *PendingRequest

// FromServer returns what the client is to get of data from the server: data
// itself, something in its place, or nil. An error means that data is unreadable.
func (c *Client) FromServer(ctx context.Context, data []byte, answered AnsweredFunc) ([]byte, error) {
	m, err := jsonrpc.Parse(data)
	if errors.Is(err, jsonrpc.ErrBatch) {
		return c.batchFromServer(ctx, data, answered)
	}
	if !readableReply(err) {
		return nil, err
	}
	return c.translate(ctx, m, answered), nil
}

// readableReply allows for an odd id, which only makes a response match no request.
func readableReply(parseErr error) bool { return parseErr == nil || errors.Is(parseErr, jsonrpc.ErrID) }

// batchFromServer serves revision 2025-03-26, in which a server may batch.
func (c *Client) batchFromServer(ctx context.Context, data []byte, answered AnsweredFunc) ([]byte, error) {
	elements, ok := rawjson.Elements(data)
	if !ok {
		return nil, jsonrpc.ErrSyntax
	}
	messages := make([]*jsonrpc.Message, len(elements))
	for i, element := range elements {
		var err error
		if messages[i], err = jsonrpc.Parse(element); !readableReply(err) {
			return nil, err
		}
	}
	var kept []json.RawMessage
	changed := false
	for _, m := range messages {
		out := c.translate(ctx, m, answered)
		changed = changed || !bytes.Equal(out, m.Raw)
		if out != nil {
			kept = append(kept, out)
		}
	}
	switch {
	case !changed:
		return data, nil
	case kept == nil:
		return nil, nil
	}
	return rawjson.Array(kept), nil
}

func (c *Client) translate(ctx context.Context, m *jsonrpc.Message, answered AnsweredFunc) []byte {
	if m.Method != "" {
		c.Observe(m)
		return m.Raw
	}
	if c.Owns(m.ID) {
		c.Conversation.Fetches.Deliver(m)
		return nil
	}
	var req *PendingRequest
	if m.ID.Valid() {
		if m.Error != nil {
			c.Conversation.noteError(m.ID)
		}
		req = answered(m.ID)
	}
	if m.Result != nil && mayBeList(m, req) {
		req.Settle(ctx, outcomeOfReply(m))
		return c.filterPage(ctx, m, req)
	}
	if req == nil || req.Ticket == nil {
		return m.Raw
	}
	if kind, _ := rawjson.String(m.Get(jsonrpc.ResultType)); kind == wire.ResultInputRequired && !req.doubtful {
		toolState, _ := rawjson.String(m.Get(jsonrpc.RequestState))
		return m.With(jsonrpc.Set(jsonrpc.RequestState, rawjson.Quote(req.Ticket.Continue(ctx, toolState))))
	}
	req.Settle(ctx, outcomeOfReply(m))
	return m.Raw
}

// Observe takes note of a notification from the server.
func (c *Client) Observe(m *jsonrpc.Message) {
	switch m.Method {
	case wire.ToolsChanged:
		c.Guard.ToolsChanged()
	case wire.Acknowledged:
		id, ok := jsonrpc.ParseID(rawjson.Member(m.Get(jsonrpc.Meta), wire.MetaSubscription))
		if ok && c.Subscribed != nil && string(rawjson.Member(m.Get(jsonrpc.Notifications), "toolsListChanged")) == "true" {
			c.Subscribed(id)
		}
	}
}

func outcomeOfReply(m *jsonrpc.Message) Outcome {
	if m.Error != nil {
		code, err := strconv.Atoi(string(rawjson.Member(m.Error, "code")))
		if err != nil || m.Result != nil || code == jsonrpc.CodeTimeout || code == jsonrpc.CodeCancelled {
			return Unknown
		}
		return Failed
	}
	kind, _ := rawjson.String(m.Get(jsonrpc.ResultType))
	isError := m.Get(jsonrpc.IsError)
	switch {
	case !rawjson.IsObject(m.Result), m.Unambiguous(jsonrpc.IsError, jsonrpc.ResultType) != nil,
		kind != "" && kind != wire.ResultComplete, !rawjson.IsNull(m.Get(jsonrpc.Task)):
		return Unknown
	case string(isError) == "true":
		return Failed
	case string(isError) == "false" || rawjson.IsNull(isError):
		return Succeeded
	}
	return Unknown
}

// mayBeList goes by the shape of a result as well as by the request, since a
// server may replay a list on another stream, or under an id that the client
// has meanwhile given to something else.
func mayBeList(m *jsonrpc.Message, req *PendingRequest) bool {
	if req.Is(wire.ListTools) || req == nil && m.Unambiguous(jsonrpc.Tools) != nil {
		return true
	}
	if m.Get(jsonrpc.Tools) == nil {
		return false
	}
	tools, _ := rawjson.Elements(m.Get(jsonrpc.Tools))
	return m.Unambiguous(jsonrpc.Tools) != nil ||
		slices.ContainsFunc(tools, func(tool json.RawMessage) bool { return rawjson.MayHave(tool, "name") })
}

// toolsOfPage returns a copy of the tools in a tools/list result.
func toolsOfPage(m *jsonrpc.Message) ([]json.RawMessage, error) {
	if err := m.Unambiguous(jsonrpc.Tools, jsonrpc.CacheScope); err != nil {
		return nil, err
	}
	if rawjson.IsObject(m.Result) && rawjson.IsNull(m.Get(jsonrpc.Tools)) {
		return nil, nil
	}
	tools, ok := rawjson.Elements(bytes.Clone(m.Get(jsonrpc.Tools)))
	if !ok {
		return nil, errors.New("the result holds no array of tools")
	}
	return tools, nil
}

func (c *Client) filterPage(ctx context.Context, m *jsonrpc.Message, req *PendingRequest) []byte {
	tools, err := toolsOfPage(m)
	if err != nil {
		return c.Withhold(m.ID, err)
	}
	keep, refusal := c.Guard.FilterList(ctx, c.Caller, tools, req.Is(wire.ListTools) && !req.doubtful)
	if refusal != nil {
		return errorReply(m.ID, cmp.Or(refusal.RPCCode, jsonrpc.CodeInternal), refusal)
	}

	private := jsonrpc.Set(jsonrpc.CacheScope, rawjson.Quote("private"))
	if !slices.Contains(keep, false) {
		if req != nil && !req.Is(wire.ListTools) {
			return m.Raw
		}
		return m.With(private)
	}
	visible := tools[:0]
	for i, tool := range tools {
		if keep[i] {
			visible = append(visible, tool)
		}
	}
	return m.With(jsonrpc.Set(jsonrpc.Tools, rawjson.Array(visible)), private)
}

// Withhold reports a message from the server that cannot be passed on, and
// returns the response that stands in for it.
func (r *Relay) Withhold(id jsonrpc.ID, fault error) []byte {
	r.Guard.Report(fmt.Errorf("withholding a message from the server: %w", fault))
	return jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, "The server's reply was withheld: "+fault.Error()+".", nil)
}
