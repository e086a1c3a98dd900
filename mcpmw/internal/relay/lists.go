package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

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

func (c *Client) filterPage(ctx context.Context, m *jsonrpc.Message, req *PendingRequest) []byte {
	tools, err := wire.Items(m, jsonrpc.Tools)
	if err = cmp.Or(err, m.Unambiguous(jsonrpc.CacheScope)); err != nil {
		return c.Withhold(m.ID, err)
	}
	keep, refusal := c.Guard.FilterList(ctx, c.Caller, tools, req.Is(wire.ListTools) && !req.doubtful)
	if refusal != nil {
		return errorReply(m.ID, cmp.Or(refusal.RPCCode, jsonrpc.CodeInternal), refusal)
	}

	// The list is this caller's, and holds only until the policy changes.
	edits := []rawjson.Field{jsonrpc.Set(jsonrpc.CacheScope, rawjson.Quote("private"))}
	if m.Get(jsonrpc.TTL) != nil {
		edits = append(edits, jsonrpc.Set(jsonrpc.TTL, []byte("0")))
	}
	if !slices.Contains(keep, false) {
		if req != nil && !req.Is(wire.ListTools) {
			return m.Raw
		}
		return m.With(edits...)
	}
	visible := tools[:0]
	for i, tool := range tools {
		if keep[i] {
			visible = append(visible, tool)
		}
	}
	return m.With(append(edits, jsonrpc.Set(jsonrpc.Tools, rawjson.Array(visible)))...)
}
