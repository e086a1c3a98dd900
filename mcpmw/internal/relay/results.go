package relay

import (
	"context"
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

var errUntied = errors.New("it cannot be tied to its call, whose result a rule may read")

// JudgesResults reports whether any rule of the caller's policy reads a result.
func (c *Client) JudgesResults(ctx context.Context) bool { return c.Guard.JudgesResults(ctx, c.Caller) }

// judge returns what the client may have of the response to req, which is nil if it is not known.
func (c *Client) judge(ctx context.Context, m *jsonrpc.Message, req *PendingRequest, requests Requests) []byte {
	switch {
	case req == nil && !m.ID.Valid() && m.Result == nil:
		return c.redactStrayError(ctx, m, requests)
	case req == nil && c.JudgesResults(ctx):
		return c.withholdUntied(m.ID)
	case req == nil:
		return m.Raw
	case wire.IsAboutTasks(req.method) && req.judged:
		return c.judgeTaskResponse(ctx, m, req)
	}

	if id, ok := taskNamedBy(m); ok && IsCall(req.method) {
		c.keepTask(ctx, id, req)
		if req.judged && holdsOutcome(m.Result) {
			req.Settle(ctx, Unknown)
			return c.withTask(ctx, m, req)
		}
	}
	if req.Ticket == nil {
		return m.Raw
	}
	out, refusal := req.finish(ctx, m)
	if refusal != nil {
		return req.refusal(m.ID, refusal)
	}
	return out
}

// finish settles a call on its response, and returns what may be sent.
func (req *PendingRequest) finish(ctx context.Context, response *jsonrpc.Message) ([]byte, *Refusal) {
	defer req.Hold.Release()
	if req.doubtful && response.ResultType() == wire.ResultInputRequired {
		req.Ticket.Done(ctx, Unknown) // What may be another's question must not continue it.
	}
	return req.Ticket.Finish(ctx, response, req.trusted(outcomeOf(req, response)))
}

// refusal encodes the response that stands in for a result of req.
func (req *PendingRequest) refusal(id jsonrpc.ID, refusal *Refusal) []byte {
	if req.call == nil {
		return errorReply(id, jsonrpc.CodeInternal, refusal)
	}
	return refusalReply(id, refusal, isModern(req.call), asksForTask(req.call))
}

// withMember returns m with a new value for a member of its envelope.
func withMember(m *jsonrpc.Message, name string, old, value []byte) []byte {
	if isSame(value, old) {
		return m.Raw
	}
	return rawjson.Edit(m.Raw, rawjson.Field{Name: name, Value: value})
}

// isSame reports whether two slices are one.
func isSame(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// redactStrayError returns what the client may have of an error that names no request.
func (c *Client) redactStrayError(ctx context.Context, m *jsonrpc.Message, requests Requests) []byte {
	own, _ := requests.Source()
	if !own.IsJudged() && (own != nil || !c.JudgesResults(ctx)) {
		return m.Raw
	}
	if redacted, ok := c.redact(ctx, m.Error, requests); ok && rawjson.IsObject(redacted) {
		return jsonrpc.ResponseWithError(jsonrpc.ID{}, redacted) // It may be an error page, with any other members.
	}
	return c.withholdUntied(m.ID)
}

// redactNotice returns what the client may have of a notification or a request of the server.
func (c *Client) redactNotice(ctx context.Context, m *jsonrpc.Message, requests Requests) []byte {
	params, ok := c.redact(ctx, m.Params, requests)
	if ok {
		return withMember(m, "params", m.Params, params)
	}
	c.Guard.Report(fmt.Errorf("withholding %.100q from the server: it cannot be redacted", m.Method))
	if m.IsRequest() { // The client will refuse it, so that the server does not wait.
		return jsonrpc.Request(m.ID, m.Method, rawjson.Object())
	}
	return nil
}

// redact applies to a part of a message the redactions of every call that it may belong to.
func (c *Client) redact(ctx context.Context, value []byte, requests Requests) (redacted []byte, ok bool) {
	own, fromAnyCall := requests.Source()
	tickets, fromOthers := c.Conversation.sources(value, own)
	var refusal *Refusal
	for _, ticket := range tickets {
		if value, refusal = ticket.Redact(ctx, value); refusal != nil {
			return nil, false
		}
	}
	if fromAnyCall || fromOthers {
		value, refusal = c.Guard.RedactUntied(ctx, c.Caller, value)
	}
	return value, refusal == nil
}

func (c *Client) withholdUntied(id jsonrpc.ID) []byte {
	c.report(errUntied)
	return errorReply(id, jsonrpc.CodeInternal, c.Guard.Violation(policy.Withheld, withheldText(errUntied)))
}

// StandIn settles req, whose response cannot be read, and returns what the client gets.
func (r *Relay) StandIn(ctx context.Context, req *PendingRequest, fault error) []byte {
	defer req.Settle(ctx, Unknown)
	if req.judged && req.Ticket != nil && !errors.Is(fault, jsonrpc.ErrNoRoom) {
		return req.refusal(req.ID, req.Ticket.Withhold(ctx, fault))
	}
	return r.Withhold(req.ID, fault)
}

// Withhold reports a message from the server that cannot be passed on, and
// returns the response that stands in for it.
func (r *Relay) Withhold(id jsonrpc.ID, fault error) []byte {
	r.report(fault)
	if errors.Is(fault, jsonrpc.ErrNoRoom) {
		return errorReply(id, jsonrpc.CodeInternal, r.Guard.Violation(policy.RateLimited, withheldText(fault)+" The server did get the request."))
	}
	return jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, withheldText(fault), nil)
}

func (r *Relay) report(fault error) {
	r.Guard.Report(fmt.Errorf("withholding a message from the server: %w", fault))
}

func withheldText(fault error) string {
	return "The server's reply was withheld: " + fault.Error() + "."
}
