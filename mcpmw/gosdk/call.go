package gosdk

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

func (p *protector) call(ctx context.Context, method string, request *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	ticket, err := p.admit(ctx, request, next)
	if err != nil {
		return refusal(request, adapt.Reply(err))
	}
	defer ticket.Done(ctx, mcpmw.Unknown) // Counts only if the tool panics.

	result, err := next(ctx, method, forTool(request, ticket))
	answer, _ := result.(*mcp.CallToolResult)
	switch {
	case err != nil:
		ticket.Done(ctx, mcpmw.OutcomeOf(ctx, err, false))
	case answer == nil:
		// Not a result that says how the call ended.
	case answer.NeedsInput() || answer.InputRequests != nil:
		continued := *answer
		continued.RequestState = ticket.Continue(ctx, answer.RequestState)
		return &continued, nil
	case answer.IsError:
		ticket.Done(ctx, mcpmw.OutcomeOf(ctx, answer.GetError(), true))
	default:
		ticket.Done(ctx, mcpmw.Succeeded)
	}
	return result, err
}

func (p *protector) admit(ctx context.Context, request *mcp.CallToolRequest, next mcp.MethodHandler) (*mcpmw.Ticket, error) {
	params := request.Params
	caller, err := p.caller(ctx, request, request.Session)
	call := policy.Call{Tool: params.Name, Arguments: params.Arguments, Caller: caller}
	if err != nil {
		return nil, adapt.Unidentified(ctx, p.guard, call, err)
	}
	options := make([]mcpmw.CallOption, 0, 3)
	options = append(options, mcpmw.ListWith(&p.catalogue, lister(request, next)), asker(request))
	if params.RequestState != "" {
		options = append(options, adapt.Resume(params.RequestState, params.InputResponses))
	}
	return p.guard.Admit(ctx, call, options...)
}

// asker returns the way to put a form to the client's user, or nil.
func asker(request *mcp.CallToolRequest) mcpmw.CallOption {
	// ClientCapabilities would encode and decode this part of _meta on every call.
	meta := request.Params.Meta
	if revision, _ := meta[mcp.MetaKeyProtocolVersion].(string); revision >= wire.FirstModernRevision {
		capabilities, _ := meta[mcp.MetaKeyClientCapabilities].(map[string]any)
		if modes, declared := capabilities["elicitation"].(map[string]any); declared && (modes["form"] != nil || modes["url"] == nil) {
			return mcpmw.AskByRoundTrip()
		}
		return nil
	}
	if request.Session == nil {
		return nil
	}
	opened := request.Session.InitializeParams()
	if opened == nil || opened.ProtocolVersion >= wire.FirstModernRevision || opened.Capabilities == nil {
		return nil
	}
	if modes := opened.Capabilities.Elicitation; modes == nil || modes.Form == nil && modes.URL != nil {
		return nil
	}
	return adapt.Elicit(request.Session.Elicit)
}

// forTool returns the request as the tool is to see it: without the guard's
// state and answers, and without null arguments, on which the SDK panics when
// the tool's schema has a default.
func forTool(request *mcp.CallToolRequest, ticket *mcpmw.Ticket) *mcp.CallToolRequest {
	arguments := adapt.WithoutNull(request.Params.Arguments)
	if len(arguments) == len(request.Params.Arguments) && request.Params.RequestState == "" {
		return request
	}
	params := *request.Params
	params.Arguments = arguments
	if params.RequestState != "" {
		var keepResponses bool
		if params.RequestState, keepResponses = ticket.Resumed(); !keepResponses {
			params.InputResponses = nil
		}
	}
	return &mcp.CallToolRequest{Session: request.Session, Params: &params, Extra: request.Extra}
}

// refusal builds the answer to a call that is not to run. The SDK sets the
// private resultType only on what a tool returns, so it is decoded into place.
func refusal(request *mcp.CallToolRequest, reply mcpmw.Reply) (mcp.Result, error) {
	var head struct {
		ResultType    string          `json:"resultType,omitempty"`
		InputRequests json.RawMessage `json:"inputRequests,omitempty"`
		RequestState  string          `json:"requestState,omitempty"`
	}
	switch {
	case reply.RequestState != "":
		head.ResultType, head.InputRequests, head.RequestState = wire.ResultInputRequired, reply.InputRequests, reply.RequestState
	case reply.RPCCode != 0:
		return nil, rpcError(reply)
	case request.ProtocolVersion() >= wire.FirstModernRevision:
		head.ResultType = wire.ResultComplete
	}
	result := new(mcp.CallToolResult)
	encoded, err := json.Marshal(head)
	if err == nil {
		err = result.UnmarshalJSON(encoded)
	}
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: fmt.Sprintf("%s (%v)", reply.Text, err)}
	}
	if reply.RequestState == "" {
		result.IsError = true
		result.Content = []mcp.Content{&mcp.TextContent{Text: reply.Text}}
		result.Meta = mcp.Meta{mcpmw.MetaKey: reply.Details}
	}
	return result, nil
}

// rpcError must be returned bare: the SDK drops the data of a wrapped one.
func rpcError(reply mcpmw.Reply) error {
	code := int64(reply.RPCCode)
	if code == 0 {
		code = jsonrpc.CodeInternalError
	}
	return &jsonrpc.Error{Code: code, Message: reply.Text, Data: reply.Details}
}
