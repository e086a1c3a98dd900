package adapt

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// Encode returns each item as it goes on the wire.
func Encode[Item any](items []Item) ([]json.RawMessage, error) {
	encoded := make([]json.RawMessage, len(items))
	for i, item := range items {
		var err error
		if encoded[i], err = json.Marshal(item); err != nil {
			return nil, fmt.Errorf("encoding an item of a list: %w", err)
		}
	}
	return encoded, nil
}

// A Page is one page of a list, as a sender asked for it.
type Page[Item any] struct {
	Method    string
	Items     []Item
	Catalogue *mcpmw.Catalogue
	// WithOutputSchema returns a copy of a tool with another outputSchema.
	WithOutputSchema func(Item, json.RawMessage) Item
}

// Filter returns, in a new slice, the items that the sender may see. If the
// policy has no say in this kind of list, it returns Items, and filtered is false.
func (p Page[Item]) Filter(ctx context.Context, sender Sender) (shown []Item, filtered bool, err error) {
	call := policy.Call{Kind: wire.Methods[p.Method].Kind, Caller: sender.Caller}
	if call.Kind != policy.KindTool && !sender.Guard.Governs(ctx, sender.Caller, call.Kind) {
		return p.Items, false, nil
	}
	if err := sender.Check(ctx, call); err != nil {
		return nil, true, err
	}
	encoded, err := Encode(p.Items)
	if err != nil {
		return nil, true, sender.Guard.Refuse(ctx, call, policy.Unavailable, "The list could not be read: "+err.Error()+".")
	}
	listed, err := sender.Guard.FilterPage(ctx, sender.Caller, p.Method, encoded, p.Catalogue)
	shown = make([]Item, 0, len(listed))
	for i, item := range listed {
		if bytes.Equal(item, encoded[i]) {
			shown = append(shown, p.Items[i])
		} else if item != nil {
			shown = append(shown, p.WithOutputSchema(p.Items[i], rawjson.Member(item, "outputSchema")))
		}
	}
	return shown, true, err
}
