package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/policy"
)

// list adds all that the server offers to a listing.
func (s *session) list(ctx context.Context, listing *Listing) error {
	// Some servers declare no tools and list them all the same, and clients would call them.
	items, err := s.walk(ctx, wire.ListTools, s.noTools)
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for i, item := range items {
		tool, err := policy.ParseDefinition(item)
		if err != nil {
			return fmt.Errorf("tools/list: tool %d: %w", i+1, err)
		}
		if names[tool.Name()] {
			return fmt.Errorf("tools/list: the server lists %q twice", tool.Name())
		}
		names[tool.Name()], listing.Tools = true, append(listing.Tools, tool)
	}

	for _, other := range []struct {
		method string
		texts  *map[string]string
	}{{wire.ListResources, &listing.Resources}, {wire.ListTemplates, &listing.Templates}, {wire.ListPrompts, &listing.Prompts}} {
		list := wire.Methods[other.method]
		if !slices.Contains(s.offers, list.Kind) {
			continue
		}
		items, err := s.walk(ctx, other.method, true)
		if err != nil {
			listing.Unlisted = append(listing.Unlisted, err) // The tools are worth reporting without it.
		}
		texts := map[string][]string{}
		for _, item := range items {
			name := textAt(item, list.ItemName)
			texts[name] = append(texts[name], descriptionsIn(item)...)
		}
		*other.texts = map[string]string{}
		for name, parts := range texts {
			(*other.texts)[name] = strings.TrimSpace(strings.Join(parts, "\n"))
		}
	}
	if errors.Is(context.Cause(ctx), context.Canceled) {
		return context.Canceled
	}
	return nil
}

// descriptionsIn returns what a resource or a prompt says of itself and of its arguments.
func descriptionsIn(item []byte) (texts []string) {
	var arguments []json.RawMessage
	_ = json.Unmarshal(rawjson.Member(item, "arguments"), &arguments) // Most have none.
	for _, part := range append([]json.RawMessage{item}, arguments...) {
		texts = append(texts, textAt(part, "description"), textAt(part, "title"), textAt(part, "name"))
	}
	return texts
}

// walk returns the items of all the pages of a list. If it is optional, a server
// that does not answer with one has none.
func (s *session) walk(ctx context.Context, method string, optional bool) (all []json.RawMessage, _ error) {
	member := wire.Methods[method].Member
	pager := wire.NewPager(member)
	for page := range maxPages {
		params := object{}
		if page > 0 {
			params["cursor"] = pager.Cursor()
		}
		reply, err := s.call(ctx, method, params)
		if refusal, ok := errors.AsType[rpcError](err); ok && (page > 0 || optional) {
			reply = refusal.response
		} else if err != nil {
			return nil, err
		}
		if page == 0 && !rawjson.MayHave(reply.Result, member.String()) {
			if optional {
				return nil, nil
			}
			return nil, fmt.Errorf("%s: the reply has no list of %q", method, member)
		}
		if s.room -= len(reply.Get(member)); s.room < 0 {
			return nil, errTooLarge
		}
		items, more, err := pager.Read(reply)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", method, err)
		}
		if all = append(all, items...); !more {
			return all, nil
		}
	}
	return nil, fmt.Errorf("%s: the list has more than %d pages", method, maxPages)
}
