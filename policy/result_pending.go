package policy

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/redact"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A pendingResult is what a decision leaves to be done when the result comes.
// Once the decision is made, it does not change.
type pendingResult struct {
	policy *Policy
	kind   Kind
	name   string

	calls  []pendingCall
	costs  []pendingCost
	redact redact.Rules // of all the calls
}

// A pendingCall is a call, the client's own or a forwarded one, with rules that
// read the result.
type pendingCall struct {
	tool      string
	number    int
	rules     []*rule        // those with a result
	arguments *rawArguments  // nil for the client's own, which it gives again
	schema    *schema.Schema // for their defaults, under validate_args
}

// A pendingCost is a limit that the result says how much to charge.
type pendingCost struct {
	limit *limit
	key   ratelimit.Key
}

func (e *evaluation) pendingResult() *pendingResult {
	if e.pending == nil {
		e.pending = &pendingResult{policy: e.policy, kind: e.kind, name: e.calls[0].tool}
	}
	return e.pending
}

// checkDetectors refuses before the tool runs if a rule needs a kind that the
// host has not supplied.
func (c *judgement) checkDetectors() bool {
	for _, r := range c.rules {
		for _, kind := range r.detectors {
			if c.e.facts.Detectors[kind] == nil {
				return c.refuse(Unavailable, r.pointer, fmt.Sprintf("The policy needs the detector %q, which is not available.", kind))
			}
		}
	}
	return true
}

// awaitResult notes the rules that read the result. The answer to a request that
// is only checked is not the thing itself, and so is only redacted.
func (c *judgement) awaitResult(args rawArguments) bool {
	if !c.e.policy.judgesResults {
		return true
	}
	call := pendingCall{tool: c.tool, number: c.number, schema: c.schema}
	for _, r := range c.rules {
		if r.result == nil {
			continue
		}
		c.trace.note(r.pointer, "/result", resultApplies)
		if !r.result.redact.Empty() {
			c.e.pendingResult().redact.Add(&r.result.redact)
		}
		if !r.result.onlyRedacts && !c.e.checkOnly {
			call.rules = append(call.rules, r)
		}
	}
	if call.rules == nil {
		return true
	}
	if c.depth > 0 {
		call.arguments = &rawArguments{bytes.Clone(args.raw), args.unknown}
	}
	pending := c.e.pendingResult()
	pending.calls = append(pending.calls, call)
	return true
}

// resume returns to a call, with its arguments as they were read before.
func (c *judgement) resume(pending *pendingCall, own *Call) bool {
	c.tool, c.number, c.rules = pending.tool, pending.number, append(c.rules[:0], pending.rules...)
	args := argumentsOf(own)
	if pending.arguments != nil {
		args = *pending.arguments
	}
	if c.raw = args; !slices.ContainsFunc(c.rules, func(r *rule) bool { return r.shape != nil }) {
		args = rawArguments{unknown: true} // no rule reads them
	}
	ok := c.readArguments(args)
	if pending.schema != nil {
		c.showDefaults(pending.schema)
	}
	return ok
}
