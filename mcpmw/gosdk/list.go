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
	"github.com/toolbailiff/bailiff/policy"
)

// placeholder names the tool that announceListChange adds and removes.
const placeholder = "bailiff.policy-changed"

// announceListChange has the SDK send list_changed, which it does only when its
// set of tools changes. For the moment that the placeholder exists, page keeps
// it out of lists and it answers as an unknown tool does.
func announceListChange(server *mcp.Server) {
	tool := &mcp.Tool{Name: placeholder, InputSchema: json.RawMessage(`{"type":"object"}`)}
	server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", placeholder)}
	})
	server.RemoveTools(placeholder)
}

func (p *protector) list(ctx context.Context, request *mcp.ListToolsRequest, next mcp.MethodHandler) (mcp.Result, error) {
	caller, err := p.caller(ctx, request, request.Session)
	if err != nil {
		return nil, rpcError(adapt.Reply(adapt.Unidentified(ctx, p.guard, policy.Call{}, err)))
	}
	result, err := page(ctx, request, next)
	if err != nil {
		return nil, err
	}
	if result.Tools, err = adapt.Filter(ctx, p.guard, &p.catalogue, caller, result.Tools); err != nil {
		return nil, rpcError(adapt.Reply(err))
	}
	result.CacheScope = "private"
	return result, nil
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
