package mcpgo

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

func (p *protector) beforeCall(ctx context.Context, _ any, request *mcp.CallToolRequest) {
	earlier := lastVerdict(request)
	if !p.serves(ctx) || earlier != nil && earlier.refusal != nil {
		return
	}
	v := p.judge(ctx, request)
	if v.refusal != nil {
		v.refusal.divert(ctx, p.server, request)
	}
	v.earlier = earlier
	v.meta.ProgressToken = v
	request.Request.Params.Meta = &v.meta
}

// judge admits or refuses the call, and leaves an admitted one as the tool is to see it.
func (p *protector) judge(ctx context.Context, request *mcp.CallToolRequest) *verdict {
	ticket, err := p.admit(ctx, request)
	if err != nil {
		return &verdict{judge: p, refusal: &refusal{reply: adapt.Reply(err), params: request.Params}}
	}
	params := &request.Params
	params.RawArguments = adapt.WithoutNull(params.RawArguments)
	if params.RequestState != "" {
		var keepResponses bool
		if params.RequestState, keepResponses = ticket.Resumed(); !keepResponses {
			params.InputResponses = nil
		}
	}
	asTask := params.Task != nil && taskSupport(ctx, p.server, params.Name) != mcp.TaskSupportForbidden
	return &verdict{judge: p, ticket: ticket, asTask: asTask}
}

func (p *protector) admit(ctx context.Context, request *mcp.CallToolRequest) (*mcpmw.Ticket, error) {
	params := &request.Params
	caller, err := p.caller(ctx, request.Header)
	call := policy.Call{Tool: params.Name, Arguments: params.RawArguments, Caller: caller}
	if err != nil {
		return nil, adapt.Unidentified(ctx, p.guard, call, err)
	}
	if len(call.Arguments) == 0 && params.Arguments != nil { // One of the host's hooks set them.
		if call.Arguments, err = json.Marshal(params.Arguments); err != nil {
			return nil, p.guard.Refuse(ctx, call, policy.InvalidCall, "The arguments are not JSON.")
		}
	}
	options := append(make([]mcpmw.CallOption, 0, 4), p.asker(ctx))
	if cacheable(ctx, caller) {
		options = append(options, p.cachedList)
	} else {
		options = append(options, mcpmw.ListWith(nil, p.listPage))
	}
	if params.RequestState != "" {
		options = append(options, adapt.Resume(params.RequestState, params.InputResponses))
	}
	if onStdio(ctx) {
		options = append(options, p.waitSlots)
	}
	return p.guard.Admit(ctx, call, options...)
}

// asker returns the way to put a form to the client's user, or nil.
// mcp-go itself would ask a client that never declared that it can answer.
func (p *protector) asker(ctx context.Context) mcpmw.CallOption {
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if info.ClientCapabilities != nil && takesForms(info.ClientCapabilities.Elicitation) {
			return mcpmw.AskByRoundTrip()
		}
		return nil
	}
	session, ok := server.ClientSessionFromContext(ctx).(interface {
		server.SessionWithClientInfo
		server.SessionWithElicitation
	})
	if !ok || !takesForms(session.GetClientCapabilities().Elicitation) {
		return nil
	}
	return adapt.Elicit(func(ctx context.Context, params *mcp.ElicitationParams) (*mcp.ElicitationResult, error) {
		return p.server.RequestElicitation(ctx, mcp.ElicitationRequest{
			Request: mcp.Request{Method: string(mcp.MethodElicitationCreate)},
			Params:  *params,
		})
	})
}

func takesForms(modes *mcp.ElicitationCapability) bool {
	return modes != nil && (modes.Form != nil || modes.URL == nil)
}

func (p *protector) middleware(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		switch v := p.verdictOn(&request); {
		case v == nil: // Outer middleware made a request of its own.
		case v.refusal != nil:
			return v.refusal.deliver()
		case v.asTask: // This is the background: the client is given a handle.
			return next(ctx, request)
		case v.start():
			return v.run(ctx, request, next)
		}
		return p.judgeAndRun(ctx, request, next)
	}
}

// judgeAndRun takes a call that has no verdict, or has used it up, as a new one.
func (p *protector) judgeAndRun(ctx context.Context, request mcp.CallToolRequest, next server.ToolHandlerFunc) (*mcp.CallToolResult, error) {
	v := p.judge(ctx, &request)
	if v.refusal != nil {
		return v.refusal.deliver()
	}
	v.start()
	result, err := v.run(ctx, request, next)
	v.settle(ctx, result, err)
	return result, err
}

func (p *protector) afterCall(ctx context.Context, _ any, request *mcp.CallToolRequest, answer any) {
	result, _ := answer.(*mcp.CallToolResult)
	switch v := p.verdictOn(request); {
	case v == nil:
	case v.refusal != nil:
		request.Params = v.refusal.params
		v.refusal.replace(result)
	default:
		v.settle(ctx, result, nil)
	}
}

func (p *protector) onError(ctx context.Context, _ any, _ mcp.MCPMethod, message any, err error) {
	restoreCode(err)
	request, ok := message.(*mcp.CallToolRequest)
	if !ok || !p.serves(ctx) {
		return
	}
	switch v := p.verdictOn(request); {
	case v == nil:
		if _, ok := errors.AsType[*server.UnparsableMessageError](err); ok {
			caller, _ := p.caller(ctx, http.Header{}) // The server has refused; this is for the record.
			_ = p.guard.Refuse(ctx, policy.Call{Tool: request.Params.Name, Caller: caller}, policy.InvalidCall, "The call could not be read.")
		}
	case v.refusal != nil:
		request.Params = v.refusal.params
	default:
		v.settle(ctx, nil, err)
	}
}
