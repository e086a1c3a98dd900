package policy

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
	"github.com/toolbailiff/bailiff/policy/internal/redact"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A Detector finds a kind of text that is particular to the host. It returns the
// start and the end of each match, in bytes. It is called from many goroutines,
// with every string of a result. If it panics, the result is withheld.
type Detector = func(text string) [][2]int

// A Response is how a server answered a call, in the bytes that it sent. Exactly
// one of its fields is set.
type Response struct {
	Result json.RawMessage
	Error  json.RawMessage // the error object of JSON-RPC
}

// A Delivery says what the agent may have of a response or of another message.
// The zero Delivery withholds it.
type Delivery struct {
	// Decision allows, or has the Code [Withheld]. Like one from [Policy.Evaluate],
	// it may instead name missing facts, or be unfinished. If it allows, its
	// Charges and Values are what the result costs and records. The call has run
	// by then, so those charges are made even past a limit's max.
	Decision Decision

	// JSON is what to send instead of what was given, and the same slice if
	// nothing has changed. It is nil unless the decision allows.
	JSON json.RawMessage

	// IsError reports whether the call itself failed, whatever the decision.
	IsError bool

	// Redacted counts what was replaced or removed, by kind.
	Redacted map[string]int
}

// JudgesResults reports whether any rule reads a result. If so, a response that
// cannot be tied to its call must be withheld.
func (p *Policy) JudgesResults() bool { return p != nil && p.judgesResults }

// JudgesResult reports whether the call's response must pass through
// [Decision.JudgeResult], and its other messages through [Decision.Redact].
func (d Decision) JudgesResult() bool { return d.pending != nil }

// JudgeResult decides what the agent gets of the response to the call that d
// was made for. Like [Policy.Evaluate], it does no I/O and changes nothing.
func (d Decision) JudgeResult(call Call, facts Facts, response Response) Delivery {
	result := viewOf(response)
	return d.deliver(&call.Caller, &facts, result, func(c *judgement) bool {
		return c.checkSizes() && c.readResult() && c.checkWithholding(&call) && c.chargeResult() && c.rememberResult(&call) && c.redactResult()
	})
}

// Redact applies the call's redactions to what else it sends the client: the
// params of a notification or of a request, or a result that only asks for input
// or names a task.
func (d Decision) Redact(facts Facts, message json.RawMessage) Delivery {
	return d.deliver(&Caller{}, &facts, viewOf(Response{Result: message}), func(c *judgement) bool {
		return c.readResult() && c.checkInterim() && c.redactResult()
	})
}

// Redact is [Decision.Redact] for a message that may belong to any call. It
// applies the redactions of every rule.
func (p *Policy) Redact(facts Facts, message json.RawMessage) Delivery {
	var anyCall Decision
	if p != nil && !p.allRedactions.Empty() {
		anyCall.pending = &pendingResult{policy: p, redact: p.allRedactions}
	}
	return anyCall.Redact(facts, message)
}

func (d Decision) deliver(caller *Caller, facts *Facts, result *resultView, judge func(*judgement) bool) Delivery {
	var delivery Delivery
	if d.pending == nil {
		delivery.Decision.allowed, delivery.JSON, delivery.IsError = true, result.raw, result.isError()
		return delivery
	}
	e := newEvaluation(d.pending.policy, caller, facts, nil)
	defer e.release()
	e.kind, e.result, result.pendingResult = d.pending.kind, result, d.pending
	c := &e.calls[0]
	c.e, c.tool, c.depth, c.number, c.sees = e, d.pending.name, 0, 0, 0
	if passed := judge(c); e.meter.Stopped() {
		delivery.Decision = Decision{Code: Unavailable, Reason: withheldReason(e.kind, "It could not be checked in time."), Tool: d.pending.name, Unfinished: true}
	} else {
		e.conclude(passed, &delivery.Decision)
	}
	if delivery.IsError = result.isError(); delivery.Decision.Allowed() {
		delivery.JSON, delivery.Redacted = result.redacted, result.redactions
		delivery.Decision.Charges = append(delivery.Decision.Charges, result.charges...)
	}
	return delivery
}

func withheldReason(kind Kind, why string) string {
	if kind == KindTool {
		return "The tool did run, but its result is withheld. " + why
	}
	return fmt.Sprintf("The %s was fetched, but is withheld. %s", kind, why)
}

func (c *judgement) withhold(pointer, why string) bool {
	return c.refuse(Withheld, pointer, withheldReason(c.e.kind, why))
}

func (c *judgement) withholdUnread(err error) bool {
	return c.withhold("", fmt.Sprintf("It cannot be checked: %v.", err))
}

func (c *judgement) checkSizes() bool {
	for _, call := range c.e.result.calls {
		for _, r := range call.rules {
			if most := r.result.maxBytes; most > 0 && len(c.e.result.raw) > most {
				c.tool = call.tool
				return c.withhold(r.pointer+"/result/max_bytes", fmt.Sprintf("It is over %d bytes: ask for less.", most))
			}
		}
	}
	return true
}

func (c *judgement) readResult() bool {
	err := c.e.result.read(c.e.scratch.Meter)
	return err == nil || c.withholdUnread(err)
}

// checkInterim keeps a result from getting past the rules by calling itself
// something else, since not every client would take it at its word.
func (c *judgement) checkInterim() bool {
	return len(c.e.result.calls) == 0 || !c.e.result.holdsOutput() || c.withhold("", "It has content, but says that it is not final.")
}

func (c *judgement) checkWithholding(own *Call) bool {
	for i := range c.e.result.calls {
		if !c.resume(&c.e.result.calls[i], own) {
			return false
		}
		for _, r := range c.rules {
			for j := range r.result.withholdIf {
				if !c.checkWithholdIf(&r.result.withholdIf[j]) {
					return false
				}
			}
		}
	}
	c.tool = c.e.result.name
	return true
}

func (c *judgement) checkWithholdIf(en *entry) bool {
	switch outcome, cause := c.decide(en); {
	case outcome == operator.False:
		return true
	case outcome == operator.Undecidable:
		return c.withhold(en.pointer, c.undecidedReason(cause))
	case en.onDeny != "":
		return c.withhold(en.pointer, en.onDeny)
	default:
		return c.withhold(en.pointer, fmt.Sprintf("The policy withholds it%s.", en.when()))
	}
}

// chargeResult charges each counter once, since all the calls share one result.
func (c *judgement) chargeResult() bool {
	result := c.e.result
	for _, cost := range result.costs {
		amount, ok := c.cost(cost.limit)
		if failed := result.failed == operator.True; failed && (!ok || cost.limit.refund) {
			continue
		} else if !ok {
			return c.withhold(cost.limit.pointer, fmt.Sprintf("It cannot be counted: %v must be a number, and not negative.", cost.limit.incrementFrom))
		}
		amount = min(amount, ratelimit.MaxAmount)
		if i := slices.IndexFunc(result.charges, func(c Charge) bool { return c.Key == cost.key }); i >= 0 {
			result.charges[i].Amount = max(result.charges[i].Amount, amount)
		} else if amount > 0 {
			result.charges = append(result.charges, Charge{Charge: ratelimit.Charge{Key: cost.key, Amount: amount, Max: ratelimit.MaxAmount}})
		}
	}
	return true
}

func (c *judgement) redactResult() bool {
	result := c.e.result
	if result.redacted = result.raw; result.redact.Empty() {
		return true
	}
	var err error
	result.redacted, result.redactions, err = result.redact.Apply(result.message, redact.Env{Detectors: c.e.facts.Detectors, Meter: c.e.scratch.Meter})
	return err == nil || c.withholdUnread(err)
}

// RedactSecrets returns a JSON value, such as a call's arguments, with what the
// kind "secret" finds replaced, for a log. It returns nil if it cannot read the value.
func RedactSecrets(value json.RawMessage) json.RawMessage {
	message, err := redact.ReadData(value, nil, nil)
	if err != nil {
		return nil
	}
	rules := redact.Rules{Kinds: detect.Secret}
	redacted, _, _ := rules.Apply(message, redact.Env{}) // nil after an error
	return redacted
}

// ListedOutputSchema returns the outputSchema to list a tool with, given its own.
// Clients reject a result that breaks the schema, as a redacted one might. So if
// the tool's results may be redacted, only the structure and descriptions are kept.
func (p *Policy) ListedOutputSchema(tool string, own json.RawMessage, facts Facts) (listed json.RawMessage, changed bool) {
	if p == nil || !p.redactsTools || len(own) == 0 {
		return own, false
	}
	var found rulesInForce
	found.find(&p.tools, tool, facts.Categories[tool])
	redacts := func(r *rule) bool { return r.forwards != nil || r.result != nil && !r.result.redact.Empty() }
	if !found.uncategorized && !slices.ContainsFunc(found.rules, redacts) {
		return own, false
	}
	return schema.Relax(own), true
}
