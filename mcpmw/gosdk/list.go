package gosdk

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

func (p *protector) listTools(ctx context.Context, request *mcp.ListToolsRequest, next mcp.MethodHandler) (mcp.Result, error) {
	result, err := page(ctx, request, next)
	if err != nil {
		return nil, err
	}
	tools := adapt.Page[*mcp.Tool]{Method: wire.ListTools, Catalogue: &p.catalogue, WithOutputSchema: func(tool *mcp.Tool, schema json.RawMessage) *mcp.Tool {
		relaxed := *tool
		relaxed.OutputSchema = schema
		return &relaxed
	}}
	if err := filter(ctx, p.sender(ctx, request), tools, &result.Tools, &result.Cacheable); err != nil {
		return nil, err
	}
	return result, nil
}

// list serves the lists of resources, templates and prompts.
func (p *protector) list(ctx context.Context, method string, request mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	result, err := next(ctx, method, request)
	if err != nil {
		return result, err
	}
	switch sender := p.sender(ctx, request); listed := result.(type) {
	case *mcp.ListResourcesResult:
		own := *listed
		result, err = &own, filter(ctx, sender, adapt.Page[*mcp.Resource]{Method: method}, &own.Resources, &own.Cacheable)
	case *mcp.ListResourceTemplatesResult:
		own := *listed
		result, err = &own, filter(ctx, sender, adapt.Page[*mcp.ResourceTemplate]{Method: method}, &own.ResourceTemplates, &own.Cacheable)
	case *mcp.ListPromptsResult:
		own := *listed
		result, err = &own, filter(ctx, sender, adapt.Page[*mcp.Prompt]{Method: method}, &own.Prompts, &own.Cacheable)
	default:
		if p.guard.Governs(ctx, sender.Caller, wire.Methods[method].Kind) {
			err = fmt.Errorf("a list of type %T cannot be filtered", result)
		}
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

func filter[Item any](ctx context.Context, sender adapt.Sender, page adapt.Page[Item], items *[]Item, cache *mcp.Cacheable) error {
	page.Items = *items
	shown, filtered, err := page.Filter(ctx, sender)
	if err != nil {
		return rpcError(err)
	}
	if *items = shown; filtered {
		cache.CacheScope, cache.TTLMs = "private", min(cache.TTLMs, wire.MaxListTTL)
	}
	return nil
}

// lister lists the server's tools as the sender of call would get them.
func lister(call *mcp.CallToolRequest, next mcp.MethodHandler) mcpmw.ListFunc {
	return func(ctx context.Context, cursor string) ([]json.RawMessage, string, error) {
		params := &mcp.ListToolsParams{Meta: maps.Clone(call.Params.Meta), Cursor: cursor}
		delete(params.Meta, "progressToken")
		result, err := page(ctx, &mcp.ListToolsRequest{Session: call.Session, Params: params, Extra: call.Extra}, next)
		if err != nil {
			return nil, "", err
		}
		tools, err := adapt.Encode(result.Tools)
		return tools, result.NextCursor, err
	}
}

// page returns a copy of one page of the server's own list.
func page(ctx context.Context, request *mcp.ListToolsRequest, next mcp.MethodHandler) (*mcp.ListToolsResult, error) {
	result, err := next(ctx, wire.ListTools, request)
	if err != nil {
		return nil, err
	}
	listed, _ := result.(*mcp.ListToolsResult)
	if listed == nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: fmt.Sprintf("a tool list of type %T cannot be filtered", result)}
	}
	own := *listed
	own.Tools = slices.DeleteFunc(slices.Clone(listed.Tools), func(tool *mcp.Tool) bool {
		return tool == nil || tool.Name == placeholder
	})
	return &own, nil
}
