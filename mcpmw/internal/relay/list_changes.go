package relay

import (
	"encoding/json"
	"sync"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A new policy changes the lists even of a server whose own never change. So the
// relay declares listChanged, agrees to subscriptions and keeps them open where
// the server does not.

const toolsListChanged = "toolsListChanged"

func isTrue(value []byte) bool { return string(value) == "true" }

func setTrue(name string) rawjson.Field { return rawjson.Field{Name: name, Value: []byte("true")} }

// isHandshake also knows the result by its shape, since over HTTP+SSE it is tied
// to no request.
func isHandshake(m *jsonrpc.Message, req *PendingRequest) bool {
	if req == nil {
		return m.Get(jsonrpc.Capabilities) != nil && rawjson.Member(m.Result, "protocolVersion") != nil
	}
	return req.Is(wire.Initialize) || req.Is(wire.Discover)
}

// declareListChanged returns the server's capabilities with listChanged for its tools.
func declareListChanged(m *jsonrpc.Message) []byte {
	capabilities := m.Get(jsonrpc.Capabilities)
	tools := rawjson.Member(capabilities, "tools")
	if !rawjson.IsObject(tools) || isTrue(rawjson.Member(tools, "listChanged")) {
		return m.Raw
	}
	tools = rawjson.Edit(tools, setTrue("listChanged"))
	return m.With(jsonrpc.Set(jsonrpc.Capabilities, rawjson.Edit(capabilities, jsonrpc.Set(jsonrpc.Tools, tools))))
}

// acknowledge returns the server's acknowledgement of a subscription, with changes
// of the tool list among what is agreed to if the client asked for them.
func acknowledge(m *jsonrpc.Message, requests Requests) []byte {
	id, ok := jsonrpc.ParseID(rawjson.Member(m.Get(jsonrpc.Meta), wire.MetaSubscription))
	req := requests.Pending(id)
	if !ok || !req.Is(wire.Listen) {
		return m.Raw
	}
	agreed := m.Get(jsonrpc.Notifications)
	if isTrue(rawjson.Member(agreed, toolsListChanged)) {
		req.Subscribed.Store(true)
		return m.Raw
	}
	if !req.wantsChanges {
		return m.Raw
	}
	req.Subscribed.Store(true)
	req.KeptOpen.Store(agreesToNothing(agreed))
	if !rawjson.IsObject(agreed) {
		agreed = rawjson.Object()
	}
	return m.With(jsonrpc.Set(jsonrpc.Notifications, rawjson.Edit(agreed, setTrue(toolsListChanged))))
}

func agreesToNothing(agreed json.RawMessage) bool {
	kinds, _ := rawjson.Fields(agreed)
	for _, kind := range kinds {
		if uris, _ := rawjson.Elements(kind.Value); isTrue(kind.Value) || len(uris) > 0 {
			return false
		}
	}
	return true
}

// keepOpen reports whether the subscription req outlives the server's response m,
// because the server has no part in it. The client then gets instead, if anything.
func keepOpen(req *PendingRequest, m *jsonrpc.Message) (instead []byte, kept bool) {
	if code, _ := m.ErrorCode(); code != jsonrpc.CodeMethodNotFound || !req.wantsChanges || req.Subscribed.Swap(true) {
		return nil, req.KeptOpen.Load()
	}
	req.KeptOpen.Store(true)
	agreed := jsonrpc.Set(jsonrpc.Notifications, rawjson.Object(setTrue(toolsListChanged)))
	return jsonrpc.Notification(wire.Acknowledged, rawjson.Object(agreed, subscriptionMeta(req.ID))), true
}

func subscriptionMeta(id jsonrpc.ID) rawjson.Field {
	return jsonrpc.Set(jsonrpc.Meta, rawjson.Object(rawjson.Field{Name: wire.MetaSubscription, Value: id.JSON()}))
}

// ListChangedNotice is for a subscription, or for a legacy client if there is none.
func ListChangedNotice(subscription jsonrpc.ID) []byte {
	if !subscription.Valid() {
		return jsonrpc.Notification(wire.ToolsChanged, nil)
	}
	return jsonrpc.Notification(wire.ToolsChanged, rawjson.Object(subscriptionMeta(subscription)))
}

// AnnounceChanges calls announce after each change of policy, from a goroutine
// that runs until stop is called. Changes that come meanwhile are announced once.
func (r *Relay) AnnounceChanges(announce func()) (stop func()) {
	changed, quit := make(chan struct{}, 1), make(chan struct{})
	unsubscribe := r.Guard.OnPolicyChange(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	var announcer sync.WaitGroup
	announcer.Go(func() {
		for {
			select {
			case <-changed:
				announce()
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
