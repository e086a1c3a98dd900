package e2e

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/policy"
)

type official struct {
	*Server
	sdk *mcp.Server
}

func newOfficial(s *Server) backend {
	options := &mcp.ServerOptions{
		PageSize:     s.config.PageSize,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	}
	if s.config.OfficialOptions != nil {
		s.config.OfficialOptions(options)
	}
	o := official{s, mcp.NewServer(&mcp.Implementation{Name: "e2e", Version: "1"}, options)}
	o.sdk.AddReceivingMiddleware(o.listByCaller)
	if s.config.Official != nil {
		s.config.Official(o.sdk)
	}
	s.tb.Cleanup(func() {
		for session := range o.sdk.Sessions() {
			_ = session.Close()
		}
	})
	return o
}

func (o official) listByCaller(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
			var header http.Header
			if extra := request.GetExtra(); extra != nil {
				header = extra.Header
			}
			caller := o.callerOf(ctx, header)
			list.Tools = slices.DeleteFunc(list.Tools, func(tool *mcp.Tool) bool { return !o.lists(tool.Name, caller) })
		}
		return result, err
	}
}

func (o official) add(tool Tool) {
	definition := &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.schema()}
	o.sdk.AddTool(definition, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		p := request.Params
		result, err := o.run(ctx, tool, Call{p.Arguments, p.RequestState, slices.Sorted(maps.Keys(p.InputResponses))})
		switch {
		case err != nil:
			return nil, err
		case result.Ask != "":
			form := &mcp.ElicitParams{Message: result.Ask, RequestedSchema: json.RawMessage(emptyForm)}
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{questionKey: form}, RequestState: result.State}, nil
		default:
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.Text}}, IsError: result.IsError}, nil
		}
	})
}

func (o official) remove(name string) { o.sdk.RemoveTools(name) }

func (o official) protect(guard *mcpmw.Guard) {
	if o.Transport == HTTP {
		gosdk.Protect(o.sdk, guard)
		return
	}
	gosdk.Protect(o.sdk, guard, gosdk.WithCaller(func(ctx context.Context, _ mcp.Request) (policy.Caller, error) {
		return o.callerOf(ctx, nil), nil
	}))
}

func (o official) handler() http.Handler {
	open := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return o.sdk }, &mcp.StreamableHTTPOptions{
		Stateless:                    o.Era == Modern,
		JSONResponse:                 o.config.JSONResponse,
		PropagateRequestCancellation: true,
	})
	verify := func(ctx context.Context, _ string, r *http.Request) (*auth.TokenInfo, error) {
		caller := o.callerOf(ctx, r.Header)
		return &auth.TokenInfo{UserID: caller.Grant, Scopes: caller.Scopes, Extra: caller.Claims}, nil
	}
	verified := auth.RequireBearerToken(verify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(open)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			open.ServeHTTP(w, r)
		} else {
			verified.ServeHTTP(w, r)
		}
	})
}

func (o official) serve(ctx context.Context, from io.ReadCloser, to io.WriteCloser) {
	_ = o.sdk.Run(ctx, &mcp.IOTransport{Reader: from, Writer: to})
}
