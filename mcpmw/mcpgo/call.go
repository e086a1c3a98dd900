package mcpgo

import (
	"cmp"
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

var toolResults = adapt.Results[mcp.CallToolResult]{
	Asking:      func(r *mcp.CallToolResult) *string { return asking(r.NeedsInput(), &r.RequestState) },
	Failure:     func(r *mcp.CallToolResult) (bool, error) { return r.IsError, nil },
	ErrorObject: errorObject,
}

func asking(needsInput bool, state *string) *string {
	if !needsInput {
		return nil
	}
	return state
}

func (p *protector) beforeCall(ctx context.Context, id any, request *mcp.CallToolRequest) {
	p.before(ctx, &request.Request, func() *verdict {
		v := p.judge(ctx, id, request)
		if v.refusal != nil {
			v.refusal.divert(ctx, p.server, request)
		}
		return v
	})
}

// judge admits or refuses the call, and leaves an admitted one as the tool is to see it.
func (p *protector) judge(ctx context.Context, id any, request *mcp.CallToolRequest) *verdict {
	params := &request.Params
	asTask := params.Task != nil && taskSupport(ctx, p.server, params.Name) != mcp.TaskSupportForbidden
	ticket, err := p.admit(ctx, id, request, asTask)
	if err != nil {
		reply := adapt.Reply(err)
		if params.Task != nil { // A client that expects a task cannot read a tool's result.
			reply.RPCCode = cmp.Or(reply.RPCCode, mcp.INVALID_REQUEST)
		}
		return &verdict{judge: p, refusal: &refusal{reply: reply, params: request.Params}}
	}
	params.RawArguments = adapt.WithoutNull(params.RawArguments)
	adapt.Resumed(ticket, &params.RequestState, &params.InputResponses)
	return &verdict{judge: p, ticket: ticket, asTask: asTask}
}

func (p *protector) admit(ctx context.Context, id any, request *mcp.CallToolRequest, asTask bool) (*mcpmw.Ticket, error) {
	params, sender := &request.Params, p.sender(ctx, request.Header)
	call := policy.Call{Tool: params.Name, Arguments: params.RawArguments, Caller: sender.Caller}
	if err := sender.Check(ctx, call); err != nil {
		return nil, err
	}
	if len(call.Arguments) == 0 && params.Arguments != nil { // One of the host's hooks set them.
		var err error
		if call.Arguments, err = json.Marshal(params.Arguments); err != nil {
			return nil, p.guard.Refuse(ctx, call, policy.InvalidCall, "The arguments are not JSON.")
		}
	}
	list := p.cachedList
	if !cacheable(ctx, call.Caller) {
		list = mcpmw.ListWith(nil, p.listPage)
	}
	var judgesResults mcpmw.CallOption
	if !asTask || ordinaryTool(ctx, p.server, params.Name) != nil { // A task tool's result passes no middleware.
		judgesResults = mcpmw.CanJudgeResults()
	}
	return p.guard.Admit(ctx, call, list, judgesResults, p.progress(params.Meta), p.asker(ctx), p.waitSlotsFor(ctx),
		mcpmw.RequestID(adapt.IDText(id)), adapt.Resume(params.RequestState, params.InputResponses))
}

func (p *protector) waitSlotsFor(ctx context.Context) mcpmw.CallOption {
	if onStdio(ctx) {
		return p.waitSlots
	}
	return nil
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

// progress returns the way to tell the client that its call waits, or nil.
func (p *protector) progress(meta *mcp.Meta) mcpmw.CallOption {
	if meta == nil || meta.ProgressToken == nil {
		return nil
	}
	return mcpmw.ReportProgress(func(ctx context.Context, progress float64, message string) error {
		return p.server.SendNotificationToClient(ctx, "notifications/progress",
			map[string]any{"progressToken": meta.ProgressToken, "progress": progress, "message": message})
	})
}

func takesForms(modes *mcp.ElicitationCapability) bool {
	return modes != nil && (modes.Form != nil || modes.URL == nil)
}

func (p *protector) middleware(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		judgeAnew := func() *verdict {
			own := request // Only this rare path moves a request to the heap.
			v := p.judge(ctx, nil, &own)
			request = own
			return v
		}
		result, err := handle(ctx, toolResults, p.verdictOn(&request.Request), judgeAnew,
			func(ctx context.Context) (*mcp.CallToolResult, error) { return next(ctx, request) })
		if withheld, ok := errors.AsType[*adapt.Withheld](err); ok && (withheld.Reply.RPCCode == 0 || withheld.Reply.RequestState != "") {
			return toolRefusal(withheld.Reply), nil
		}
		return result, adapt.AsRPCError(err)
	}
}

func (p *protector) afterCall(ctx context.Context, _ any, request *mcp.CallToolRequest, answer any) {
	v := p.verdictOn(&request.Request)
	if v != nil && v.refusal != nil {
		request.Params = v.refusal.params
	}
	result, _ := answer.(*mcp.CallToolResult)
	after(ctx, toolResults, v, result, toolRefusal)
}

// onError ends a request of any kind that the server answers with an error.
func (p *protector) onError(ctx context.Context, _ any, _ mcp.MCPMethod, message any, err error) {
	own, isOwn := errors.AsType[*adapt.RPCError](err)
	if isOwn {
		replaceError(err, own)
	}
	if !p.serves(ctx) {
		return
	}
	v := p.verdictOn(envelopeOf(message))
	call, _ := message.(*mcp.CallToolRequest)
	switch {
	case v == nil:
		if _, unread := errors.AsType[*server.UnparsableMessageError](err); unread && call != nil {
			caller := p.sender(ctx, http.Header{}).Caller // The server has refused; this is for the record.
			_ = p.guard.Refuse(ctx, policy.Call{Tool: call.Params.Name, Caller: caller}, policy.InvalidCall, "The call could not be read.")
		}
	case v.refusal != nil && call != nil:
		call.Params = v.refusal.params
	case v.refusal != nil:
		replaceError(err, adapt.ErrorOf(v.refusal.reply))
	case v.ticket != nil && !isOwn && !v.hasPassed(err):
		v.stopWaiting(ctx)
		_, judged := toolResults.End(ctx, v.ticket, nil, err)
		if replacement, changed := errors.AsType[*adapt.RPCError](adapt.AsRPCError(judged)); changed {
			replaceError(err, replacement)
		}
	}
}
