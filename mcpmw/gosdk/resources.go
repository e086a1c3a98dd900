package gosdk

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

var (
	resourceResults = adapt.Results[mcp.ReadResourceResult]{
		Asking: func(r *mcp.ReadResourceResult) *string {
			return asking(r.NeedsInput(), r.InputRequests, &r.RequestState)
		},
		ErrorObject: errorObject,
	}
	promptResults = adapt.Results[mcp.GetPromptResult]{
		Asking:      func(r *mcp.GetPromptResult) *string { return asking(r.NeedsInput(), r.InputRequests, &r.RequestState) },
		ErrorObject: errorObject,
	}
	completionResults = adapt.Results[mcp.CompleteResult]{ErrorObject: errorObject}
)

func (p *protector) read(ctx context.Context, request *mcp.ReadResourceRequest, next mcp.MethodHandler) (mcp.Result, error) {
	params := *request.Params
	own := &mcp.ReadResourceRequest{Session: request.Session, Params: &params, Extra: request.Extra}
	ticket, err := p.sender(ctx, request).Admit(ctx, wire.ReadResource, params, mcpmw.RequestID(p.requestIDs.of(ctx)),
		asker(request.Session, params.Meta), progress(request.Session, params.Meta), adapt.Resume(params.RequestState, params.InputResponses))
	adapt.Resumed(ticket, &params.RequestState, &params.InputResponses)

	result, err := proceed(ctx, p, resourceResults, ticket, err, wire.ReadResource, own, next)
	if contents, ok := result.(*mcp.ReadResourceResult); ok && contents != nil && ticket != nil {
		private := *contents
		private.CacheScope = "private"
		return &private, err
	}
	return result, err
}

func (p *protector) getPrompt(ctx context.Context, request *mcp.GetPromptRequest, next mcp.MethodHandler) (mcp.Result, error) {
	params := *request.Params
	own := &mcp.GetPromptRequest{Session: request.Session, Params: &params, Extra: request.Extra}
	ticket, err := p.sender(ctx, request).Admit(ctx, wire.GetPrompt, params, mcpmw.RequestID(p.requestIDs.of(ctx)),
		asker(request.Session, params.Meta), progress(request.Session, params.Meta), adapt.Resume(params.RequestState, params.InputResponses))
	adapt.Resumed(ticket, &params.RequestState, &params.InputResponses)
	return proceed(ctx, p, promptResults, ticket, err, wire.GetPrompt, own, next)
}

func (p *protector) complete(ctx context.Context, request *mcp.CompleteRequest, next mcp.MethodHandler) (mcp.Result, error) {
	ticket, err := p.sender(ctx, request).Admit(ctx, wire.Complete, request.Params, mcpmw.RequestID(p.requestIDs.of(ctx)))
	return proceed(ctx, p, completionResults, ticket, err, wire.Complete, request, next)
}

// proceed acts on what [adapt.Sender.Admit] returned.
func proceed[R any, P resultPointer[R]](ctx context.Context, p *protector, results adapt.Results[R], ticket *mcpmw.Ticket, refused error,
	method string, request sessionRequest, next mcp.MethodHandler,
) (mcp.Result, error) {
	switch {
	case refused != nil:
		return refusal[R, P](request.ProtocolVersion(), adapt.Reply(refused))
	case ticket == nil:
		return next(ctx, method, request)
	}
	return run[R, P](ctx, p, results, ticket, method, request, next)
}

// subscribe serves both kinds of subscription, whose results hold nothing.
func (p *protector) subscribe(ctx context.Context, method string, request mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	sender := p.sender(ctx, request)
	ticket, err := sender.Admit(ctx, method, request.GetParams(), mcpmw.RequestID(p.requestIDs.of(ctx)))
	if err != nil {
		return nil, rpcError(err)
	}
	defer ticket.Done(ctx, mcpmw.Unknown)
	p.subscribers.add(request, sender)
	result, err := next(ctx, method, request)
	if err == nil || ticket == nil {
		return result, err
	}
	_, err = adapt.Results[struct{}]{ErrorObject: errorObject}.End(ctx, ticket, nil, err)
	return nil, forClient(err)
}
