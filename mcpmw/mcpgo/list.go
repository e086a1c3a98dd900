package mcpgo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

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
	var err error
	if result.Tools, err = p.visible(ctx, request.Header, result.Tools); err != nil {
		result.Tools, result.NextCursor, result.Meta = []mcp.Tool{}, "", violationMeta(adapt.Reply(err))
	}
	if ttl, set := result.TTL(); set || server.IsModernRequest(ctx) {
		result.SetCacheHints(ttl, mcp.CacheScopePrivate)
	}
}

func (p *protector) visible(ctx context.Context, header http.Header, tools []mcp.Tool) ([]mcp.Tool, error) {
	caller, err := p.caller(ctx, header)
	if err != nil {
		return nil, adapt.Unidentified(ctx, p.guard, policy.Call{}, err)
	}
	if !cacheable(ctx, caller) {
		return adapt.Filter(ctx, p.guard, nil, caller, tools)
	}
	return adapt.Filter(ctx, p.guard, &p.catalogue, caller, tools)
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
