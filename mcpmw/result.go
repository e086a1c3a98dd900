package mcpmw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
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
	facts    policy.Facts

	mu       sync.Mutex
	counted  bool           // a result has been charged and remembered
	redacted map[string]int // since the last audit record
}

// A heldMessage is something from the server that is being judged.
type heldMessage struct {
	reply    policy.Reply
	interim  bool // it is not the call's last word, and is only redacted
	decision *policy.Decision
	delivery policy.Delivery
}

func (m *heldMessage) judge(call policy.Call, facts policy.Facts) policy.Decision {
	if m.interim {
		m.delivery = m.decision.Redact(facts, m.reply.Result)
	} else {
		m.delivery = m.decision.JudgeResult(call, facts, m.reply)
	}
	return m.delivery.Decision
}

// JudgesResult reports whether a rule reads the call's result. If so, the result
// must pass through [Ticket.Finish] or [Ticket.FinishError], and whatever else the
// call sends through [Ticket.Redact]. If not, [Ticket.Done] is enough.
func (t *Ticket) JudgesResult() bool { return t.awaited != nil }

// Finish settles the ticket on the call's result, as MCP writes it, and returns
// what may be sent: result itself if nothing has to change. The error is always a
// [*Violation], to be sent instead. Finish works even if ctx has ended, but a
// failure then earns no refund.
//
// A result that asks for input is redacted, and continued as by [Ticket.Continue].
// One that names a task is redacted too. Pass the task's own result to Finish when
// it comes: a ticket that is settled still judges, and charges only one result.
func (t *Ticket) Finish(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	return t.finishRaw(ctx, policy.Reply{Result: result}, "")
}

// FinishError is [Ticket.Finish] for a call that ended in a JSON-RPC error. It
// takes and returns the error object.
func (t *Ticket) FinishError(ctx context.Context, rpcError json.RawMessage) (json.RawMessage, error) {
	return t.finishRaw(ctx, policy.Reply{Error: rpcError}, "")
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
	out, refusal := t.judgeMessage(ctx, &heldMessage{reply: policy.Reply{Result: params}, interim: true})
	if t.guard.shadow {
		return params, nil
	}
	return out, refusal
}

// finishRaw takes the outcome from the reply, unless it is given.
func (t *Ticket) finishRaw(ctx context.Context, reply policy.Reply, outcome Outcome) (json.RawMessage, error) {
	response, err := jsonrpc.Parse(rawjson.Object(
		rawjson.Field{Name: "result", Value: reply.Result}, rawjson.Field{Name: "error", Value: reply.Error}))
	if err != nil || len(response.Result)+len(response.Error) != len(bytes.TrimSpace(reply.Result))+len(bytes.TrimSpace(reply.Error)) {
		return nil, t.withholdUnread(ctx, errors.New("it is not one JSON value")).orNil()
	}
	if outcome = cmp.Or(outcome, Outcome(relay.OutcomeOf(response))); outcome == Failed && ctx.Err() != nil {
		outcome = Unknown
	}
	out, refusal := t.finish(ctx, response, outcome)
	return out, refusal.orNil()
}

// withholdUnread ends a call whose result cannot be handed to the policy.
func (t *Ticket) withholdUnread(ctx context.Context, cause error) *Violation {
	refusal := t.withheld(t.guard.unavailable("It cannot be read.", fmt.Errorf("reading a result of %q: %w", t.tool, cause)))
	t.settle(ctx, Unknown, 0, refusal)
	return refusal
}

// finish returns the result or the error object to send for a response.
func (t *Ticket) finish(ctx context.Context, response *jsonrpc.Message, outcome Outcome) (out json.RawMessage, refusal *Violation) {
	held := heldMessage{reply: policy.Reply{Result: response.Result}}
	if out = response.Result; response.Error != nil {
		held.reply, out = policy.Reply{Error: response.Error}, response.Error
	}
	resultType, _ := rawjson.String(response.Get(jsonrpc.ResultType))
	asks := resultType == wire.ResultInputRequired && response.Error == nil
	held.interim = asks || response.Error == nil && (resultType == wire.ResultTask || !rawjson.IsNull(response.Get(jsonrpc.Task)))

	size := len(out)
	if t.awaited != nil {
		judged, withheld := t.judgeMessage(ctx, &held)
		if refusal = withheld; !t.guard.shadow {
			out = judged
		}
	}
	if asks && out != nil && !t.settled.Load() {
		toolState, _ := rawjson.String(response.Get(jsonrpc.RequestState))
		return rawjson.Edit(out, jsonrpc.Set(jsonrpc.RequestState, rawjson.Quote(t.Continue(ctx, toolState)))), nil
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
	held.decision = &r.decision
	r.mu.Lock()
	a := admission{guard: t.guard, policy: r.policy, call: r.call, facts: r.facts, held: held, recount: r.counted}
	r.mu.Unlock()

	a.facts.History, a.facts.Seen = nil, nil // They have moved on since the call was admitted.
	a.facts.Values = maps.Clone(a.facts.Values)
	if refusal := a.judge(context.WithoutCancel(ctx)); refusal != nil {
		return nil, t.withheld(refusal)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counted = r.counted || !held.interim
	for kind, n := range held.delivery.Redactions {
		if r.redacted == nil {
			r.redacted = map[string]int{}
		}
		r.redacted[kind] += n
	}
	return held.delivery.JSON, nil
}

// withheld turns any refusal of a result into one that says that the call did run.
func (t *Ticket) withheld(refusal *Violation) *Violation {
	if refusal.Code != policy.Withheld {
		refusal.Code, refusal.RetryAfter = policy.Withheld, 0
		refusal.Reason = "The call did run, but its result is withheld. " + refusal.Reason
	}
	return t.guard.address(refusal, t.kind, t.tool)
}

// takeRedactions returns the counts that no audit record has had yet.
func (r *awaitedResult) takeRedactions() (counts map[string]int) {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	counts, r.redacted = r.redacted, nil
	return counts
}
