package mcpgo

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

var (
	resourceResults = adapt.Results[mcp.ReadResourceResult]{
		Decode:      func(raw json.RawMessage) (*mcp.ReadResourceResult, error) { return mcp.ParseReadResourceResult(&raw) },
		ErrorObject: errorObject,
	}
	promptResults = adapt.Results[mcp.GetPromptResult]{
		Decode:      func(raw json.RawMessage) (*mcp.GetPromptResult, error) { return mcp.ParseGetPromptResult(&raw) },
		Asking:      func(r *mcp.GetPromptResult) *string { return asking(r.NeedsInput(), &r.RequestState) },
		ErrorObject: errorObject,
	}
	completionResults = adapt.Results[mcp.CompleteResult]{ErrorObject: errorObject}
)

// envelopeOf returns the part of a request that a verdict rides in, or nil.
func envelopeOf(message any) *mcp.Request {
	switch request := message.(type) {
	case *mcp.CallToolRequest:
		return &request.Request
	case *mcp.ReadResourceRequest:
		return &request.Request
	case *mcp.GetPromptRequest:
		return &request.Request
	case *mcp.CompleteRequest:
		return &request.Request
	case *mcp.SubscribeRequest:
		return &request.Request
	}
	return nil
}

// judgeOther judges a request for a resource or a prompt.
func (p *protector) judgeOther(ctx context.Context, id any, header http.Header, method string, params any, round *mcp.MultiRoundTripParams) *verdict {
	ticket, err := p.sender(ctx, header).Admit(ctx, method, params, p.asker(ctx), p.waitSlotsFor(ctx),
		mcpmw.RequestID(adapt.IDText(id)), adapt.Resume(round.RequestState, round.InputResponses))
	if err != nil {
		return &verdict{judge: p, refusal: &refusal{reply: adapt.Reply(err)}}
	}
	adapt.Resumed(ticket, &round.RequestState, &round.InputResponses)
	return &verdict{judge: p, ticket: ticket}
}

func (p *protector) judgeRead(ctx context.Context, id any, request *mcp.ReadResourceRequest) *verdict {
	return p.judgeOther(ctx, id, request.Header, wire.ReadResource, request.Params, &request.Params.MultiRoundTripParams)
}

func (p *protector) beforeRead(ctx context.Context, id any, request *mcp.ReadResourceRequest) {
	p.before(ctx, &request.Request, func() *verdict { return p.judgeRead(ctx, id, request) })
}

func (p *protector) readMiddleware(next server.ResourceHandlerFunc) server.ResourceHandlerFunc {
	return func(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		v := p.verdictOn(&request.Request)
		if v != nil && v.refusal != nil && v.refusal.reply.RequestState != "" {
			return nil, nil // Middleware cannot put a question, so afterRead does.
		}
		result, err := handle(ctx, resourceResults, v,
			func() *verdict { return p.judgeRead(ctx, nil, &request) },
			func(ctx context.Context) (*mcp.ReadResourceResult, error) {
				contents, err := next(ctx, request)
				return &mcp.ReadResourceResult{Contents: contents}, err
			})
		if err != nil {
			return nil, adapt.AsRPCError(err)
		}
		return result.Contents, nil
	}
}

func (p *protector) afterRead(ctx context.Context, _ any, request *mcp.ReadResourceRequest, result *mcp.ReadResourceResult) {
	v := p.verdictOn(&request.Request)
	after(ctx, resourceResults, v, result, func(reply mcpmw.Reply) *mcp.ReadResourceResult {
		refused := &mcp.ReadResourceResult{Contents: []mcp.ResourceContents{}}
		fillRefusal(reply, &refused.Result, &refused.MultiRoundTripResult)
		return refused
	})
	if ttl, set := result.TTL(); v != nil && v.ticket != nil && (set || server.IsModernRequest(ctx)) {
		result.SetCacheHints(ttl, mcp.CacheScopePrivate)
	}
}

// fillRefusal puts a refusal into a result, for a hook, which cannot fail.
func fillRefusal(reply mcpmw.Reply, result *mcp.Result, round *mcp.MultiRoundTripResult) {
	if questions := questionsOf(reply); questions != nil {
		result.ResultType, round.InputRequests, round.RequestState = mcp.ResultTypeInputRequired, questions, reply.RequestState
	} else {
		result.Meta = violationMeta(reply)
	}
}

func (p *protector) judgePrompt(ctx context.Context, id any, request *mcp.GetPromptRequest) *verdict {
	return p.judgeOther(ctx, id, request.Header, wire.GetPrompt, request.Params, &request.Params.MultiRoundTripParams)
}

func (p *protector) beforePrompt(ctx context.Context, id any, request *mcp.GetPromptRequest) {
	p.before(ctx, &request.Request, func() *verdict { return p.judgePrompt(ctx, id, request) })
}

func (p *protector) promptMiddleware(next server.PromptHandlerFunc) server.PromptHandlerFunc {
	return func(ctx context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		result, err := handle(ctx, promptResults, p.verdictOn(&request.Request),
			func() *verdict { return p.judgePrompt(ctx, nil, &request) },
			func(ctx context.Context) (*mcp.GetPromptResult, error) { return next(ctx, request) })
		if withheld, ok := errors.AsType[*adapt.Withheld](err); ok && withheld.Reply.RequestState != "" {
			return promptRefusal(withheld.Reply), nil
		}
		return result, adapt.AsRPCError(err)
	}
}

func (p *protector) afterPrompt(ctx context.Context, _ any, request *mcp.GetPromptRequest, result *mcp.GetPromptResult) {
	after(ctx, promptResults, p.verdictOn(&request.Request), result, promptRefusal)
}

func promptRefusal(reply mcpmw.Reply) *mcp.GetPromptResult {
	refused := &mcp.GetPromptResult{Messages: []mcp.PromptMessage{}}
	fillRefusal(reply, &refused.Result, &refused.MultiRoundTripResult)
	return refused
}

// check judges a request that passes no middleware. If it is refused, disarm must
// leave it one that the server does nothing for; onError then gives the reason.
func (p *protector) check(ctx context.Context, id any, request *mcp.Request, header http.Header, method string, params any, disarm func()) {
	p.before(ctx, request, func() *verdict {
		v := p.judgeOther(ctx, id, header, method, params, new(mcp.MultiRoundTripParams))
		if v.refusal != nil {
			disarm()
		} else if method != wire.Complete {
			v.ticket.Done(ctx, mcpmw.Unknown) // A subscription has no end to wait for.
		}
		return v
	})
}

func (p *protector) beforeComplete(ctx context.Context, id any, request *mcp.CompleteRequest) {
	p.check(ctx, id, &request.Request, request.Header, wire.Complete, request.Params, func() { request.Params.Ref = nil })
}

func (p *protector) afterComplete(ctx context.Context, _ any, request *mcp.CompleteRequest, result *mcp.CompleteResult) {
	after(ctx, completionResults, p.verdictOn(&request.Request), result, func(reply mcpmw.Reply) *mcp.CompleteResult {
		return &mcp.CompleteResult{Result: mcp.Result{Meta: violationMeta(reply)}, Completion: mcp.Completion{Values: []string{}}}
	})
}

func (p *protector) beforeSubscribe(ctx context.Context, id any, request *mcp.SubscribeRequest) {
	p.check(ctx, id, &request.Request, request.Header, wire.Subscribe, request.Params, func() { request.Params.URI = "" })
}

func (p *protector) beforeListen(ctx context.Context, id any, request *mcp.SubscriptionsListenRequest) {
	p.check(ctx, id, &request.Request, request.Header, wire.Listen, request.Params, func() { request.Params.Notifications = mcp.SubscriptionFilter{} })
}

// afterListen gives the reason why a subscription has ended at once, with nothing
// acknowledged. Nothing makes mcp-go answer that request with an error.
func (p *protector) afterListen(_ context.Context, _ any, request *mcp.SubscriptionsListenRequest, result *mcp.SubscriptionsListenResult) {
	if v := p.verdictOn(&request.Request); v != nil && v.refusal != nil {
		result.EnsureResultMeta().SetMetaField(mcpmw.MetaKey, v.refusal.reply.Details)
	}
}
