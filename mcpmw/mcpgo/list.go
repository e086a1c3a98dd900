package mcpgo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

// ownListKey marks the context of a list that this protector itself asked for.
type ownListKey struct{ *protector }

// filter runs on every list, before paging, and on every call, with the one tool
// called. It is the only check that task tools pass and that WithHooks cannot remove.
func (p *protector) filter(ctx context.Context, tools []mcp.Tool) []mcp.Tool {
	if !p.hooked() {
		_ = p.guard.Refuse(ctx, policy.Call{}, policy.Unavailable,
			"The server's hooks were replaced after mcpgo.Protect; add hooks to GetHooks() instead.")
		return nil
	}
	if len(tools) == 1 { // Perhaps a diverted call. If it is a list, afterList sees to it.
		return tools
	}
	return withoutCarrier(tools)
}

func withoutCarrier(tools []mcp.Tool) []mcp.Tool {
	i := slices.IndexFunc(tools, func(tool mcp.Tool) bool { return tool.Name == carrier })
	if i < 0 {
		return tools
	}
	return slices.Concat(tools[:i], tools[i+1:])
}

// afterList filters one page. A hook cannot fail, so a list that is refused goes
// out empty, with the violation in its _meta.
func (p *protector) afterList(ctx context.Context, _ any, request *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	if !p.serves(ctx) {
		return
	}
	result.Tools = withoutCarrier(result.Tools)
	if ctx.Value(ownListKey{p}) != nil {
		return
	}
	sender := p.sender(ctx, request.Header)
	page := adapt.Page[mcp.Tool]{Method: wire.ListTools, WithOutputSchema: func(tool mcp.Tool, schema json.RawMessage) mcp.Tool {
		tool.OutputSchema, tool.RawOutputSchema = mcp.ToolOutputSchema{}, schema
		return tool
	}}
	if cacheable(ctx, sender.Caller) {
		page.Catalogue = &p.catalogue
	}
	filterPage(ctx, sender, page, &result.Tools, &result.PaginatedResult)
}

func (p *protector) afterListResources(ctx context.Context, _ any, request *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
	if p.serves(ctx) {
		filterPage(ctx, p.sender(ctx, request.Header), adapt.Page[mcp.Resource]{Method: wire.ListResources}, &result.Resources, &result.PaginatedResult)
	}
}

func (p *protector) afterListTemplates(ctx context.Context, _ any, request *mcp.ListResourceTemplatesRequest, result *mcp.ListResourceTemplatesResult) {
	if p.serves(ctx) {
		filterPage(ctx, p.sender(ctx, request.Header), adapt.Page[mcp.ResourceTemplate]{Method: wire.ListTemplates}, &result.ResourceTemplates, &result.PaginatedResult)
	}
}

func (p *protector) afterListPrompts(ctx context.Context, _ any, request *mcp.ListPromptsRequest, result *mcp.ListPromptsResult) {
	if p.serves(ctx) {
		filterPage(ctx, p.sender(ctx, request.Header), adapt.Page[mcp.Prompt]{Method: wire.ListPrompts}, &result.Prompts, &result.PaginatedResult)
	}
}

func filterPage[Item any](ctx context.Context, sender adapt.Sender, page adapt.Page[Item], items *[]Item, result *mcp.PaginatedResult) {
	page.Items = *items
	shown, filtered, err := page.Filter(ctx, sender)
	if *items = shown; err != nil {
		*items, result.NextCursor, result.Meta = []Item{}, "", violationMeta(adapt.Reply(err))
	}
	if ttl, set := result.TTL(); filtered && (set || server.IsModernRequest(ctx)) {
		result.SetCacheHints(min(ttl, wire.MaxListTTL), mcp.CacheScopePrivate)
	}
}

// cacheable reports whether the caller, by which the catalogue is kept, decides
// which tools there are. It does not if they belong to a session that it does not name.
func cacheable(ctx context.Context, caller policy.Caller) bool {
	session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithTools)
	return !ok || caller.Session != "" && caller.Session == session.SessionID() || len(session.GetSessionTools()) == 0
}

// listPage lists the server's tools as the caller in ctx would get them. No getter
// covers task tools, a session's tools and the host's filters, so it sends a
// request: an earlier revision's, which need not agree with the call's HTTP headers.
func (p *protector) listPage(ctx context.Context, cursor string) ([]json.RawMessage, string, error) {
	request, err := json.Marshal(mcp.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION,
		ID:      mcp.NewRequestId("bailiff-" + rand.Text()),
		Request: mcp.Request{Method: string(mcp.MethodToolsList)},
		Params:  mcp.PaginatedParams{Cursor: mcp.Cursor(cursor)},
	})
	if err != nil {
		return nil, "", err
	}
	switch reply := p.server.HandleMessage(context.WithValue(ctx, ownListKey{p}, true), request).(type) {
	case mcp.JSONRPCError:
		return nil, "", fmt.Errorf("listing tools: %s", reply.Error.Message)
	case mcp.JSONRPCResponse:
		if result, ok := reply.Result.(mcp.ListToolsResult); ok {
			tools, err := adapt.Encode(result.Tools)
			return tools, string(result.NextCursor), err
		}
	}
	return nil, "", errors.New("listing tools: the server's reply is not a tool list")
}
