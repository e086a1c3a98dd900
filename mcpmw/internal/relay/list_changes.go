package relay

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// A new policy changes the lists even of a server whose own never change. So the
// relay declares listChanged, agrees to subscriptions and keeps them open where
// the server does not.

// A changingList has the protocol's names for the changes of one kind of list.
type changingList struct {
	kind                       policy.Kind
	capability, option, notice string
}

var changingLists = [...]changingList{
	{policy.KindTool, "tools", "toolsListChanged", wire.ToolsChanged},
	{policy.KindResource, "resources", "resourcesListChanged", wire.ResourcesChanged},
	{policy.KindPrompt, "prompts", "promptsListChanged", wire.PromptsChanged},
}

// Lists is a set of changingLists, with a bit for each.
type Lists uint32

// AllLists is the full set.
const AllLists Lists = 1<<len(changingLists) - 1

func listsWhere(holds func(changingList) bool) (set Lists) {
	for i, list := range changingLists {
		if holds(list) {
			set |= 1 << i
		}
	}
	return set
}

func (s Lists) all(yield func(changingList) bool) {
	for i, list := range changingLists {
		if s&(1<<i) != 0 && !yield(list) {
			return
		}
	}
}

// listsChosenIn reads the notifications member of a subscription or its acknowledgement.
func listsChosenIn(options []byte) Lists {
	return listsWhere(func(list changingList) bool { return isTrue(rawjson.Member(options, list.option)) })
}

// chosenIn returns options with the lists of s chosen too.
func (s Lists) chosenIn(options []byte) rawjson.Field {
	if !rawjson.IsObject(options) {
		options = rawjson.Object()
	}
	for list := range s.all {
		options = rawjson.Edit(options, setTrue(list.option))
	}
	return jsonrpc.Set(jsonrpc.Notifications, options)
}

// Notices returns the notifications that the lists have changed: for a
// subscription, or for a legacy client if there is none.
func (s Lists) Notices(subscription jsonrpc.ID) (notices [][]byte) {
	var params []byte
	if subscription.Valid() {
		params = rawjson.Object(subscriptionMeta(subscription))
	}
	for list := range s.all {
		notices = append(notices, jsonrpc.Notification(list.notice, params))
	}
	return notices
}

// GovernedLists returns the lists that the caller's policy filters.
func (c *Client) GovernedLists(ctx context.Context) Lists {
	return listsWhere(func(list changingList) bool { return c.Governs(ctx, list.kind) })
}

// Subscribed returns the lists whose changes the subscription req is to hear of.
func (req *PendingRequest) Subscribed() Lists { return Lists(req.subscribed.Load()) }

func isTrue(value []byte) bool { return string(value) == "true" }

func setTrue(name string) rawjson.Field { return rawjson.Field{Name: name, Value: []byte("true")} }

// isHandshake also knows the result by its shape, since over HTTP+SSE it may be
// tied to no request.
func isHandshake(m *jsonrpc.Message, req *PendingRequest) bool {
	if req == nil {
		return m.Get(jsonrpc.Capabilities) != nil && rawjson.Member(m.Result, "protocolVersion") != nil
	}
	return req.Is(wire.Initialize) || req.Is(wire.Discover)
}

// declareListChanged returns the server's capabilities with listChanged for those that are governed.
func (c *Client) declareListChanged(ctx context.Context, m *jsonrpc.Message) []byte {
	capabilities := m.Get(jsonrpc.Capabilities)
	var edits []rawjson.Field
	for _, list := range changingLists {
		declared := rawjson.Member(capabilities, list.capability)
		if rawjson.IsObject(declared) && !isTrue(rawjson.Member(declared, "listChanged")) && c.Governs(ctx, list.kind) {
			edits = append(edits, rawjson.Field{Name: list.capability, Value: rawjson.Edit(declared, setTrue("listChanged"))})
		}
	}
	if edits == nil {
		return m.Raw
	}
	return m.With(jsonrpc.Set(jsonrpc.Capabilities, rawjson.Edit(capabilities, edits...)))
}

// acknowledge returns the server's acknowledgement of a subscription, with the
// changes of governed lists among what is agreed to if the client asked for them.
func (c *Client) acknowledge(ctx context.Context, m *jsonrpc.Message, requests Requests) []byte {
	id, ok := jsonrpc.ParseID(rawjson.Member(m.Get(jsonrpc.Meta), wire.MetaSubscription))
	req := requests.Pending(id)
	if !ok || !req.Is(wire.Listen) {
		return m.Raw
	}
	options := m.Get(jsonrpc.Notifications)
	agreed := listsChosenIn(options)
	added := req.wanted &^ agreed & c.GovernedLists(ctx)
	req.subscribed.Store(uint32(agreed | added))
	if added == 0 {
		return m.Raw
	}
	req.KeptOpen.Store(agreesToNothing(options))
	return m.With(added.chosenIn(options))
}

func agreesToNothing(options json.RawMessage) bool {
	kinds, _ := rawjson.Fields(options)
	for _, kind := range kinds {
		if uris, _ := rawjson.Elements(kind.Value); isTrue(kind.Value) || len(uris) > 0 {
			return false
		}
	}
	return true
}

// keepOpen reports whether the subscription req outlives the server's response m,
// because the server has no part in it. The client then gets instead, if anything.
func (c *Client) keepOpen(ctx context.Context, req *PendingRequest, m *jsonrpc.Message) (instead []byte, kept bool) {
	code, _ := m.ErrorCode()
	agreed := req.wanted & c.GovernedLists(ctx)
	if code != jsonrpc.CodeMethodNotFound || agreed == 0 || !req.subscribed.CompareAndSwap(0, uint32(agreed)) {
		return nil, req.KeptOpen.Load()
	}
	req.KeptOpen.Store(true)
	return jsonrpc.Notification(wire.Acknowledged, rawjson.Object(agreed.chosenIn(nil), subscriptionMeta(req.ID))), true
}

func subscriptionMeta(id jsonrpc.ID) rawjson.Field {
	return jsonrpc.Set(jsonrpc.Meta, rawjson.Object(rawjson.Field{Name: wire.MetaSubscription, Value: id.JSON()}))
}

// AnnounceChanges calls announce after each change of policy, with the lists that
// were filtered before it or are now, from a goroutine that runs until stop is
// called. Changes that come meanwhile are announced once.
func (c *Client) AnnounceChanges(ctx context.Context, announce func(Lists)) (stop func()) {
	changed, quit := make(chan struct{}, 1), make(chan struct{})
	unsubscribe := c.Guard.OnPolicyChange(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	before := c.GovernedLists(ctx)
	var announcer sync.WaitGroup
	announcer.Go(func() {
		for {
			select {
			case <-changed:
				now := c.GovernedLists(ctx)
				announce(before | now)
				before = now
			case <-quit:
				return
			}
		}
	})
	return func() {
		unsubscribe()
		close(quit)
		announcer.Wait()
	}
}
