package gosdk

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
)

// ownQuestionKey marks the context of a request for approval, which shows the
// arguments as they are.
type ownQuestionKey struct{}

func (p *protector) send(next mcp.MethodHandler) mcp.MethodHandler {
	p.sendOn = next
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == wire.ToolsChanged {
			p.catalogue.Invalidate()
		}
		if method == wire.ResourceUpdated && !p.mayHearOf(ctx, request) {
			return nil, nil
		}
		if tickets := p.running.of(request.GetSession()); tickets != nil && ctx.Value(ownQuestionKey{}) == nil {
			var err error
			if request, err = redact(ctx, tickets, request); err != nil {
				return nil, err
			}
		}
		return next(ctx, method, request)
	}
}

// redact applies the rules of every running call, since a handler need not send
// with the context that it was given.
func redact(ctx context.Context, tickets []*mcpmw.Ticket, request mcp.Request) (mcp.Request, error) {
	encoded, err := json.Marshal(request.GetParams())
	if err != nil || rawjson.IsNull(encoded) {
		return request, err
	}
	redacted := encoded
	for _, ticket := range tickets {
		if redacted, err = ticket.Redact(ctx, redacted); err != nil {
			return nil, err
		}
	}
	if bytes.Equal(redacted, encoded) {
		return request, nil
	}
	return redactedRequest{request, redactedParams{request.GetParams(), redacted}}, nil
}

type redactedRequest struct {
	mcp.Request
	params redactedParams
}

func (r redactedRequest) GetParams() mcp.Params { return r.params }

type redactedParams struct {
	mcp.Params
	encoded json.RawMessage
}

func (p redactedParams) MarshalJSON() ([]byte, error) { return p.encoded, nil }

// runningCalls holds, for each session, the calls whose results a rule reads.
type runningCalls struct {
	mu      sync.Mutex
	tickets map[mcp.Session][]*mcpmw.Ticket
}

func (r *runningCalls) of(session mcp.Session) []*mcpmw.Ticket {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.tickets[session])
}

func (r *runningCalls) add(session mcp.Session, ticket *mcpmw.Ticket) (remove func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tickets == nil {
		r.tickets = map[mcp.Session][]*mcpmw.Ticket{}
	}
	r.tickets[session] = append(r.tickets[session], ticket)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.tickets[session] = slices.DeleteFunc(r.tickets[session], func(other *mcpmw.Ticket) bool { return other == ticket })
		if len(r.tickets[session]) == 0 {
			delete(r.tickets, session)
		}
	}
}
