package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// Requests are the client's requests that a message from the server may be about.
type Requests interface {
	// Pending returns the request that went to the server with that id, or nil.
	Pending(jsonrpc.ID) *PendingRequest
	// Answered is like Pending, and ends the request.
	Answered(jsonrpc.ID) *PendingRequest
}

// FromServer returns what the client is to get of data from the server: data
// itself, something in its place, for which hold has paid, or nil. An error means
// that data is unreadable.
func (c *Client) FromServer(ctx context.Context, data []byte, requests Requests, hold *Hold) ([]byte, error) {
	messages, batch, err := jsonrpc.ParseFromServer(data)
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
	if len(out) <= jsonrpc.SmallBytes || &out[0] == &m.Raw[0] || hold.Take(len(out)) {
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
		return c.notice(m, requests)
	case !m.ID.Valid():
		return c.response(ctx, m, nil)
	case c.Owns(m.ID):
		c.Conversation.Fetches.Deliver(m)
		return nil
	}
	if req := requests.Pending(m.ID); req.Is(wire.Listen) {
		if instead, kept := keepOpen(req, m); kept {
			return instead
		}
	}
	if m.Error != nil {
		c.Conversation.noteError(m.ID)
	}
	return c.response(ctx, m, requests.Answered(m.ID))
}

// notice translates a notification or a request of the server.
func (c *Client) notice(m *jsonrpc.Message, requests Requests) []byte {
	switch m.Method {
	case wire.ToolsChanged:
		c.Guard.ToolsChanged()
	case wire.Acknowledged:
		return acknowledge(m, requests)
	case wire.Cancelled:
		// Of the client's requests, a server may cancel only a subscription.
		if id, ok := jsonrpc.ParseID(m.Get(jsonrpc.RequestID)); ok && requests.Pending(id).Is(wire.Listen) {
			c.Conversation.Abandon(id) // A response may still follow.
			requests.Answered(id)
		}
	}
	return m.Raw
}

// response translates the response to req, which is nil if it is not known, and settles req.
func (c *Client) response(ctx context.Context, m *jsonrpc.Message, req *PendingRequest) []byte {
	switch {
	case m.Result != nil && mayBeList(m, req):
		if req != nil {
			req.Settle(ctx, outcomeOf(req, m))
		}
		return c.filterPage(ctx, m, req)
	case isHandshake(m, req):
		return declareListChanged(m)
	case req == nil || req.Ticket == nil:
		return m.Raw
	}
	defer req.Settle(ctx, outcomeOf(req, m)) // A ticket that is continued is settled already.
	if kind, _ := rawjson.String(m.Get(jsonrpc.ResultType)); kind == wire.ResultInputRequired && !req.doubtful {
		toolState, _ := rawjson.String(m.Get(jsonrpc.RequestState))
		return m.With(jsonrpc.Set(jsonrpc.RequestState, rawjson.Quote(req.Ticket.Continue(ctx, toolState))))
	}
	return m.Raw
}

// Withhold reports a message from the server that cannot be passed on, and
// returns the response that stands in for it.
func (r *Relay) Withhold(id jsonrpc.ID, fault error) []byte {
	r.Guard.Report(fmt.Errorf("withholding a message from the server: %w", fault))
	text := "The server's reply was withheld: " + fault.Error() + "."
	if errors.Is(fault, jsonrpc.ErrNoRoom) {
		return errorReply(id, jsonrpc.CodeInternal, r.Guard.Violation(policy.RateLimited, text+" The server did get the request."))
	}
	return jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, text, nil)
}
