package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

var listMethods = [...]string{wire.ListTools, wire.ListResources, wire.ListTemplates, wire.ListPrompts}

// Governs reports whether the caller's policy has a say in things of that kind.
func (c *Client) Governs(ctx context.Context, kind policy.Kind) bool {
	return kind == policy.KindTool || c.Guard.Governs(ctx, c.Caller, kind)
}

// AsksForList reports whether req, which may be nil, is for a list that is filtered.
func (c *Client) AsksForList(ctx context.Context, req *PendingRequest) bool {
	return req != nil && wire.Methods[req.method].Role == wire.Lists && c.Governs(ctx, wire.Methods[req.method].Kind)
}

// listsIn returns the methods whose lists a result may hold, if they are filtered.
func (c *Client) listsIn(ctx context.Context, m *jsonrpc.Message, req *PendingRequest) (methods []string) {
	for _, method := range listMethods {
		if list := wire.Methods[method]; m.Result != nil && (req.Is(method) || mayHold(m, list, req != nil)) && c.Governs(ctx, list.Kind) {
			methods = append(methods, method)
		}
	}
	return methods
}

// mayHold goes by the shape of a result, since a server may replay a list on another
// stream, or under an id that the client has meanwhile given to something else.
func mayHold(m *jsonrpc.Message, list wire.Method, tied bool) bool {
	if m.Unambiguous(list.Member) != nil {
		return !tied || m.Get(list.Member) != nil
	}
	if m.Get(list.Member) == nil {
		return false
	}
	items, _ := rawjson.Elements(m.Get(list.Member))
	return slices.ContainsFunc(items, func(item json.RawMessage) bool { return rawjson.MayHave(item, list.ItemName) })
}

// filterLists returns a response without the items that the caller may not see.
func (c *Client) filterLists(ctx context.Context, m *jsonrpc.Message, req *PendingRequest, methods []string) []byte {
	var edits []rawjson.Field
	for _, method := range methods {
		list := wire.Methods[method]
		items, err := wire.Items(m, list.Member)
		if err = cmp.Or(err, m.Unambiguous(jsonrpc.CacheScope)); err != nil {
			return c.Withhold(m.ID, err)
		}
		shown, refusal := c.Guard.FilterPage(ctx, c.Caller, method, items, req.Is(method) && !req.doubtful)
		if refusal != nil {
			return errorReply(m.ID, cmp.Or(refusal.RPCCode, jsonrpc.CodeInternal), refusal)
		}
		if !slices.EqualFunc(shown, items, func(a, b json.RawMessage) bool { return isSame(a, b) }) {
			shown = slices.DeleteFunc(shown, func(item json.RawMessage) bool { return item == nil })
			edits = append(edits, jsonrpc.Set(list.Member, rawjson.Array(shown)))
		}
	}
	if edits == nil && req != nil && !slices.Contains(methods, req.method) {
		return m.Raw
	}

	// The list is this caller's, and holds only until the policy changes.
	edits = append(edits, privateScope())
	if ttl, _ := strconv.ParseFloat(string(m.Get(jsonrpc.TTL)), 64); ttl > wire.MaxListTTL {
		edits = append(edits, jsonrpc.Set(jsonrpc.TTL, []byte(strconv.Itoa(wire.MaxListTTL))))
	}
	return m.With(edits...)
}

func privateScope() rawjson.Field { return jsonrpc.Set(jsonrpc.CacheScope, rawjson.Quote("private")) }

// mayHearOf reports whether the caller may learn of the resource that params names.
func (c *Client) mayHearOf(ctx context.Context, params []byte) bool {
	if !c.Governs(ctx, policy.KindResource) {
		return true
	}
	shown, refusal := c.Guard.FilterPage(ctx, c.Caller, wire.ListResources, []json.RawMessage{params}, false)
	return refusal == nil && shown[0] != nil
}
