package relay

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// Requests are the client's requests that a message from the server may be about.
type Requests interface {
	// Pending returns the request that went to the server with that id, or nil.
	Pending(jsonrpc.ID) *PendingRequest
	// Answered is like Pending, and ends the request.
	Answered(jsonrpc.ID) *PendingRequest
	// Source returns the request on whose own stream the message came, if any, and
	// whether the stream may carry the messages of any call, however long ago.
	Source() (own *PendingRequest, anyCall bool)
}

// FromServer returns what the client is to get of data from the server: data
// itself, something in its place, for which hold has paid, or nil. An error means
// that data is unreadable.
func (c *Client) FromServer(ctx context.Context, data []byte, requests Requests, hold *Hold) ([]byte, error) {
	messages, batch, err := jsonrpc.AppendFromServer(make([]*jsonrpc.Message, 0, 1), data)
	if err != nil {
		return nil, err
	}
	if !batch {
		return c.paidFor(messages[0], c.translate(ctx, messages[0], requests), hold), nil
	}
	var kept []json.RawMessage
	changed := false
	for _, m := range messages {
		out := c.translate(ctx, m, requests)
		changed = changed || !bytes.Equal(out, m.Raw)
		if out != nil {
			kept = append(kept, out)
		}
	}
	switch {
	case !changed:
		return jsonrpc.TrimBOM(data), nil
	case kept == nil:
		return nil, nil
	}
	out := rawjson.Array(kept)
	if !hold.Take(len(out)) {
		return nil, jsonrpc.ErrNoRoom
	}
	return out, nil
}

// paidFor returns out, unless it is a large copy of m for which there is no room.
func (c *Client) paidFor(m *jsonrpc.Message, out []byte, hold *Hold) []byte {
	if len(out) <= jsonrpc.SmallBytes || isSame(out, m.Raw) || hold.Take(len(out)) {
		return out
	}
	if standIn := c.Withhold(m.ID, jsonrpc.ErrNoRoom); m.Method == "" {
		return standIn
	}
	return nil
}

func (c *Client) translate(ctx context.Context, m *jsonrpc.Message, requests Requests) []byte {
	switch {
	case m.Method != "":
		return c.notice(ctx, m, requests)
	case !m.ID.Valid():
		return c.response(ctx, m, nil, requests)
	case c.Owns(m.ID):
		c.Conversation.Fetches.Deliver(m)
		return nil
	}
	if req := requests.Pending(m.ID); req.Is(wire.Listen) {
		if instead, kept := c.keepOpen(ctx, req, m); kept {
			return instead
		}
	}
	if m.Error != nil {
		c.Conversation.noteError(m.ID)
	}
	req := requests.Answered(m.ID)
	if req == nil {
		req = c.Conversation.answeredLate(m.ID)
	}
	return c.response(ctx, m, req, requests)
}

// notice translates a notification or a request of the server.
func (c *Client) notice(ctx context.Context, m *jsonrpc.Message, requests Requests) []byte {
	switch {
	case m.Method == wire.ToolsChanged:
		c.Guard.ToolsChanged()
	case m.Method == wire.Acknowledged:
		return c.acknowledge(ctx, m, requests)
	case m.Method == wire.ResourceUpdated && !c.mayHearOf(ctx, m.Params):
		return nil
	case wire.IsAboutTasks(m.Method) && !m.IsRequest():
		return c.judgeTaskNotice(ctx, m, requests)
	case m.Method == wire.Cancelled:
		// Of the client's requests, a server may cancel only a subscription.
		if id, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); ok && requests.Pending(id).Is(wire.Listen) {
			c.Conversation.abandon(id) // A response may still follow.
			requests.Answered(id)
		}
	}
	return c.redactNotice(ctx, m, requests)
}

// response translates the response to req, which is nil if it is not known, and settles req.
func (c *Client) response(ctx context.Context, m *jsonrpc.Message, req *PendingRequest, requests Requests) []byte {
	out := c.judge(ctx, m, req, requests)
	lists, handshake := c.listsIn(ctx, m, req), isHandshake(m, req)
	// No cache may give other callers what the policy has let this one read.
	private := req != nil && req.Ticket != nil && !req.Is(wire.CallTool) && m.Get(jsonrpc.CacheScope) != nil
	if lists == nil && !handshake && !private {
		return out
	}
	if !isSame(out, m.Raw) {
		m, _ = jsonrpc.Parse(out) // It was encoded just now.
	}
	switch {
	case m.Result == nil:
		return out
	case lists != nil:
		return c.filterLists(ctx, m, req, lists)
	case handshake:
		return c.declareListChanged(ctx, m)
	}
	return m.With(privateScope())
}
