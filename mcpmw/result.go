package mcpmw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
	"github.com/toolbailiff/bailiff/policy"
)

// An awaitedResult is what a ticket keeps of a call whose result a rule reads.
type awaitedResult struct {
	policy   *policy.Policy
	call     policy.Call
	decision policy.Decision // that admitted the call
	facts    policy.Facts    // those that do not change

	ofAnyCall bool // the message may be any call's, so there is no decision

	// A task's result can be fetched again and again, and a client can make a fetch
	// fail. So one result is charged and remembered, whatever errors came before it.
	finishing                   sync.Mutex
	countedResult, countedError bool
	hostFacts                   map[policy.FactKey]any

	mu        sync.Mutex
	unaudited resultNotes
}

// resultNotes is what an audit record says of how a call's messages were treated.
type resultNotes struct {
	redacted   map[string]int
	failedOpen bool
}

// awaitResult returns what the ticket of an admitted call keeps for its result.
func (a *admission) awaitResult() *awaitedResult {
	r := &awaitedResult{policy: a.policy, call: a.call, decision: a.decision, facts: a.facts, hostFacts: a.facts.Host}
	r.call.Arguments = bytes.Clone(a.call.Arguments) // A task's result may come long after.
	r.facts.History, r.facts.Seen, r.facts.Host = nil, nil, nil
	return r
}

// A heldMessage is something from the server that is being judged.
type heldMessage struct {
	reply    policy.Response
	interim  bool // it is not the call's last word, and is only redacted
	awaited  *awaitedResult
	delivery policy.Delivery
}

func (a *admission) judgeHeld() {
	m := a.held
	switch r := m.awaited; {
	case r.ofAnyCall:
		m.delivery = r.policy.Redact(a.facts, m.reply.Result)
	case m.interim:
		m.delivery = r.decision.Redact(a.facts, m.reply.Result)
	default:
		m.delivery = r.decision.JudgeResult(a.call, a.facts, m.reply)
	}
	a.decision = m.delivery.Decision
}

// JudgesResult reports whether a rule reads the call's result, or an approver's
// note is to be added to it. If so, the result
// must pass through [Ticket.Finish] or [Ticket.FinishError], and whatever else the
// call sends through [Ticket.Redact]. If not, [Ticket.Done] is enough.
func (t *Ticket) JudgesResult() bool { return t.awaited != nil || t.note != "" }

// Finish settles the ticket on the call's result, as MCP writes it, and returns
// what may be sent: result itself if nothing has to change. The error is always a
// [*Violation], to be sent instead. Finish works even if ctx has ended, but a
// failure then earns no refund.
//
// A result that asks for input is redacted, and continued as by [Ticket.Continue].
// One that names a task is redacted too. Pass the task's own result to Finish when
// it comes: a ticket that is settled still judges, and charges only one result and one error.
func (t *Ticket) Finish(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	return t.finishRaw(ctx, policy.Response{Result: result}, "")
}

// FinishError is [Ticket.Finish] for a call that ended in a JSON-RPC error. It
// takes and returns the error object.
func (t *Ticket) FinishError(ctx context.Context, rpcError json.RawMessage) (json.RawMessage, error) {
	return t.finishRaw(ctx, policy.Response{Error: rpcError}, "")
}

// Redact returns what may be sent of the params of a notification or a request
// that the call sends the client while it runs. The error is always a
// [*Violation]; the message must then be dropped. It is safe for concurrent use.
func (t *Ticket) Redact(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
	params, refusal := t.redact(ctx, params)
	return params, refusal.orNil()
}

func (t *Ticket) redact(ctx context.Context, params json.RawMessage) (json.RawMessage, *Violation) {
	if t.awaited == nil || len(params) == 0 {
		return params, nil
	}
	out, refusal := t.judgeMessage(ctx, &heldMessage{reply: policy.Response{Result: params}, interim: true})
	if t.guard.shadow {
		return params, nil
	}
	return out, refusal
}

// finishRaw takes the outcome from the reply, unless it is given.
func (t *Ticket) finishRaw(ctx context.Context, reply policy.Response, outcome Outcome) (json.RawMessage, error) {
	response, err := jsonrpc.Parse(rawjson.Object(
		rawjson.Field{Name: "result", Value: reply.Result}, rawjson.Field{Name: "error", Value: reply.Error}))
	if err != nil || len(response.Result)+len(response.Error) != len(bytes.TrimSpace(reply.Result))+len(bytes.TrimSpace(reply.Error)) {
		if refusal := t.Withhold(ctx, errors.New("it is not one JSON value")); !t.guard.shadow {
			return nil, refusal
		}
		if reply.Error != nil {
			return reply.Error, nil
		}
		return reply.Result, nil
	}
	if outcome = cmp.Or(outcome, Outcome(relay.OutcomeOf(response))); outcome == Failed && ctx.Err() != nil {
		outcome = Unknown
	}
	out, refusal := t.finish(ctx, response, outcome)
	return out, refusal.orNil()
}

// Withhold settles the ticket of a call whose result the adapter cannot send, audits
// it as withheld, and returns the refusal to send instead. The cause is the error of
// [Ticket.Redact], or else says why the result cannot be read.
func (t *Ticket) Withhold(ctx context.Context, cause error) *Violation {
	refusal, judged := errors.AsType[*Violation](cause)
	if !judged || refusal.Code != policy.Withheld {
		refusal = t.withheld(t.guard.unavailable("It cannot be read.", fmt.Errorf("reading a result of %q: %w", t.tool, cause)))
	}
	t.settle(ctx, Unknown, 0, refusal)
	return refusal
}

// finish returns the result or the error object to send for a response.
func (t *Ticket) finish(ctx context.Context, response *jsonrpc.Message, outcome Outcome) (out json.RawMessage, refusal *Violation) {
	reply := policy.Response{Result: response.Result}
	if out = response.Result; response.Error != nil {
		reply, out = policy.Response{Error: response.Error}, response.Error
	}
	resultType := response.ResultType()
	asks := resultType == wire.ResultInputRequired && response.Error == nil
	interim := asks || response.Error == nil && (resultType == wire.ResultTask || !rawjson.IsNull(response.Get(jsonrpc.Task)))

	size := len(out)
	if t.awaited != nil {
		judged, withheld := t.judgeMessage(ctx, &heldMessage{reply: reply, interim: interim})
		if refusal = withheld; !t.guard.shadow {
			out = judged
		}
	}
	if asks && out != nil && !t.settled.Load() {
		toolState, _ := rawjson.String(response.Get(jsonrpc.RequestState))
		return rawjson.Edit(out, jsonrpc.Set(jsonrpc.RequestState, rawjson.Quote(t.Continue(ctx, toolState)))), nil
	}
	if t.note != "" && !interim {
		out = t.withNote(out, response.Error != nil)
	}
	if t.settle(ctx, outcome, size, refusal); t.guard.shadow {
		return out, nil
	}
	return out, refusal
}

// judgeMessage takes a message the way of a call: to the policy, for the facts
// that it lacks, and to the store.
func (t *Ticket) judgeMessage(ctx context.Context, held *heldMessage) (json.RawMessage, *Violation) {
	r := t.awaited
	held.awaited = r
	a := admission{guard: t.guard, policy: r.policy, call: r.call, facts: r.facts, held: held}
	var refusal *Violation
	if ctx = context.WithoutCancel(ctx); held.interim {
		refusal = a.judge(ctx)
	} else {
		refusal = r.judgeLastWord(ctx, &a)
	}
	if refusal != nil {
		return nil, t.withheld(refusal)
	}
	r.note(held.delivery.Redacted, a.failedOpen)
	return held.delivery.JSON, nil
}

// judgeLastWord judges one result or error at a time, so that copies are known as such.
func (r *awaitedResult) judgeLastWord(ctx context.Context, a *admission) *Violation {
	r.finishing.Lock()
	defer r.finishing.Unlock()
	counted := &r.countedResult
	if a.held.reply.Error != nil {
		counted = &r.countedError
	}
	a.recount, a.facts.Host = *counted, r.hostFacts
	refusal := a.judge(ctx)
	*counted, r.hostFacts = *counted || refusal == nil, a.facts.Host
	return refusal
}

// withheld turns any refusal of a result into one that says that the call did run.
func (t *Ticket) withheld(refusal *Violation) *Violation {
	if refusal.Code != policy.Withheld {
		refusal.Code, refusal.RetryAfter = policy.Withheld, 0
		refusal.Reason = "The call did run, but its result is withheld. " + refusal.Reason
	}
	return t.guard.address(refusal, t.kind, t.tool)
}

func (r *awaitedResult) note(redactions map[string]int, failedOpen bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	notes := &r.unaudited
	notes.failedOpen = notes.failedOpen || failedOpen
	for kind, n := range redactions {
		if notes.redacted == nil {
			notes.redacted = map[string]int{}
		}
		notes.redacted[kind] += n
	}
}

// takeNotes returns what no audit record has had yet.
func (r *awaitedResult) takeNotes() (notes resultNotes) {
	if r == nil {
		return notes
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	notes, r.unaudited = r.unaudited, resultNotes{}
	return notes
}
