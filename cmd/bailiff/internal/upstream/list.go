package upstream

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// list walks the pages of tools/list. It asks even a server that has declared
// no tools, since some list them all the same and clients would call them.
func (s *session) list(ctx context.Context) (tools []*policy.Definition, _ error) {
	pager, names := wire.NewPager(jsonrpc.Tools), map[string]bool{}
	for page := range maxPages {
		params := object{}
		if page > 0 {
			params["cursor"] = pager.Cursor()
		}
		reply, err := s.call(ctx, wire.ListTools, params)
		if refusal, ok := errors.AsType[rpcError](err); ok && (page > 0 || s.noTools) {
			reply = refusal.response
		} else if err != nil {
			return nil, err
		}
		if page == 0 && !rawjson.MayHave(reply.Result, "tools") {
			if s.noTools {
				return nil, nil
			}
			return nil, errors.New(`tools/list: the reply has no list of "tools"`)
		}
		if s.room -= len(reply.Get(jsonrpc.Tools)); s.room < 0 {
			return nil, errTooLarge
		}
		items, more, err := pager.Read(reply)
		if err != nil {
			return nil, fmt.Errorf("tools/list: %w", err)
		}
		for i, item := range items {
			tool, err := policy.ParseDefinition(item)
			if err != nil {
				return nil, fmt.Errorf("tools/list: tool %d: %w", i+1, err)
			}
			if names[tool.Name()] {
				return nil, fmt.Errorf("tools/list: the server lists %q twice", tool.Name())
			}
			names[tool.Name()], tools = true, append(tools, tool)
		}
		if !more {
			return tools, nil
		}
	}
	return nil, fmt.Errorf("tools/list: the list has more than %d pages", maxPages)
}
