package gosdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

var toolResults = adapt.Results[mcp.CallToolResult]{
	Asking:      func(r *mcp.CallToolResult) *string { return asking(r.NeedsInput(), r.InputRequests, &r.RequestState) },
	Failure:     func(r *mcp.CallToolResult) (bool, error) { return r.IsError, r.GetError() },
	ErrorObject: errorObject,
	Decode: func(raw json.RawMessage) (*mcp.CallToolResult, error) {
		result := new(mcp.CallToolResult)
		err := json.Unmarshal(raw, result)
		if result.StructuredContent != nil { // Decoding has rounded its numbers.
			result.StructuredContent = json.RawMessage(rawjson.Member(raw, "structuredContent"))
		}
		return result, err
	},
}

func asking(needsInput bool, requests mcp.InputRequestMap, state *string) *string {
	if !needsInput && requests == nil {
		return nil
	}
	return state
}

func (p *protector) call(ctx context.Context, request *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	ticket, err := p.admit(ctx, request, next)
	if err != nil {
		return refusal[mcp.CallToolResult](request.ProtocolVersion(), adapt.Reply(err))
	}
	return run(ctx, p, toolResults, ticket, wire.CallTool, forTool(request, ticket), next)
}

func (p *protector) admit(ctx context.Context, request *mcp.CallToolRequest, next mcp.MethodHandler) (*mcpmw.Ticket, error) {
	params, sender := request.Params, p.sender(ctx, request)
	call := policy.Call{Tool: params.Name, Arguments: params.Arguments, Caller: sender.Caller}
	if err := sender.Check(ctx, call); err != nil {
		return nil, err
	}
	return p.guard.Admit(ctx, call, mcpmw.CanJudgeResults(), mcpmw.RequestID(p.requestIDs.of(ctx)), mcpmw.ListWith(&p.catalogue, lister(request, next)),
		asker(request.Session, params.Meta), progress(request.Session, params.Meta), adapt.Resume(params.RequestState, params.InputResponses))
}

// A sessionRequest is any request that a server receives.
type sessionRequest interface {
	mcp.Request
	ProtocolVersion() string
}

// A resultPointer points to one of the SDK's results.
type resultPointer[R any] interface {
	*R
	mcp.Result
}

// run takes an admitted request to its handler, and the result to the guard.
func run[R any, P resultPointer[R]](ctx context.Context, p *protector, results adapt.Results[R], ticket *mcpmw.Ticket,
	method string, request sessionRequest, next mcp.MethodHandler,
) (mcp.Result, error) {
	defer ticket.Done(ctx, mcpmw.Unknown) // Counts only if the handler panics.
	if ticket.JudgesResult() {
		defer p.running.add(request.GetSession(), ticket)()
	}

	answer, err := next(ctx, method, request)
	typed, _ := answer.(P)
	if err == nil && typed == nil && ticket.JudgesResult() {
		err = fmt.Errorf("a result of type %T cannot be judged", answer)
	}
	result, judged := results.End(ctx, ticket, typed, err)
	if withheld, ok := errors.AsType[*adapt.Withheld](judged); ok {
		return refusal[R, P](request.ProtocolVersion(), withheld.Reply)
	}
	switch {
	case result != nil:
		return P(result), err
	case ticket.JudgesResult():
		return nil, forClient(judged)
	}
	return answer, err
}

// asker returns the way to put a form to the client's user, or nil.
func asker(session *mcp.ServerSession, meta mcp.Meta) mcpmw.CallOption {
	// ClientCapabilities would encode and decode this part of _meta on every call.
	if revision, _ := meta[mcp.MetaKeyProtocolVersion].(string); revision >= wire.FirstModernRevision {
		capabilities, _ := meta[mcp.MetaKeyClientCapabilities].(map[string]any)
		if modes, declared := capabilities["elicitation"].(map[string]any); declared && (modes["form"] != nil || modes["url"] == nil) {
			return mcpmw.AskByRoundTrip()
		}
		return nil
	}
	if session == nil {
		return nil
	}
	opened := session.InitializeParams()
	if opened == nil || opened.ProtocolVersion >= wire.FirstModernRevision || opened.Capabilities == nil {
		return nil
	}
	if modes := opened.Capabilities.Elicitation; modes == nil || modes.Form == nil && modes.URL != nil {
		return nil
	}
	return adapt.Elicit(func(ctx context.Context, params *mcp.ElicitParams) (*mcp.ElicitResult, error) {
		return session.Elicit(context.WithValue(ctx, ownQuestionKey{}, true), params)
	})
}

// progress returns the way to tell the client that its call waits, or nil.
func progress(session *mcp.ServerSession, meta mcp.Meta) mcpmw.CallOption {
	token := meta["progressToken"]
	if token == nil || session == nil {
		return nil
	}
	return mcpmw.ReportProgress(func(ctx context.Context, progress float64, message string) error {
		return session.NotifyProgress(context.WithValue(ctx, ownQuestionKey{}, true),
			&mcp.ProgressNotificationParams{ProgressToken: token, Progress: progress, Message: message})
	})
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
	adapt.Resumed(ticket, &params.RequestState, &params.InputResponses)
	return &mcp.CallToolRequest{Session: request.Session, Params: &params, Extra: request.Extra}
}
