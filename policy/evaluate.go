package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/work"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// Evaluate decides a call. It does no I/O, reads no clock and changes nothing,
// so the same call and facts always get the same decision, unless [Facts.Done]
// stops it. It therefore enforces no limit or throttle: it names them, and
// mcpmw.Guard enforces them.
func (p *Policy) Evaluate(call Call, facts Facts) (d Decision) {
	p.evaluate(&call, &facts, nil, &d)
	return d
}

func (p *Policy) evaluate(call *Call, facts *Facts, trace *tracer, d *Decision) {
	if p == nil {
		d.Code, d.Reason, d.Tool = NotListed, "No policy applies to this caller.", call.Tool
		return
	}
	if call.Kind != KindTool && !p.Governs(call.Kind) {
		d.allowed = true
		return
	}
	e := newEvaluation(p, &call.Caller, facts, trace)
	e.kind, e.checkOnly = call.Kind, call.CheckOnly
	passed := e.begin(0, call.Tool).judge(argumentsOf(call))
	if e.meter.Stopped() {
		e.giveUp(call, d)
	} else {
		e.conclude(passed, d)
	}
	e.release()
}

// giveUp concludes an evaluation that was stopped, whatever it had found. A
// quick one still looks for the forwarded calls, which takes no more than
// reading the arguments: else a large batch would outrun their throttles.
func (e *evaluation) giveUp(call *Call, d *Decision) {
	if e.facts.Quick && e.policy.hasThrottles {
		e.meter, e.throttlesOnly = work.Meter{Done: e.facts.Done}, true
		e.throttles, e.inner, e.refusal, e.tracer = nil, nil, verdict{}, nil
		e.begin(0, call.Tool).judge(argumentsOf(call))
	}
	*d = Decision{
		Code: Unavailable, Reason: "The call could not be checked in time.", Tool: call.Tool,
		Unfinished: true, Throttles: e.throttles,
	}
}

// judge takes one call, the client's own or a forwarded one, through the checks
// in their order. The first to fail records why and ends it. A check that only
// adds to the decision, such as a charge or the need for approval, passes.
func (c *judgement) judge(args rawArguments) bool {
	if c.raw = args; c.e.throttlesOnly {
		forwards := slices.ContainsFunc(c.rules, func(r *rule) bool { return r.forwards != nil })
		return !forwards || c.refusesName() || c.readArguments(args) && c.judgeForwards()
	}
	if c.e.kind == KindTool && !slices.ContainsFunc(c.rules, func(r *rule) bool { return !r.simple }) {
		return c.checkName() && c.checkListed() && c.readArguments(args) && c.checkConditions() && c.chargeLimits()
	}
	return c.checkName() &&
		c.checkURI() &&
		c.checkHidden() &&
		c.checkListed() &&
		c.checkDenied() &&
		c.checkPins() &&
		c.checkDetectors() &&
		c.checkDefinition(args) &&
		c.readArguments(args) &&
		c.checkSchemas() &&
		c.checkConditions() &&
		c.awaitResult(args) &&
		(c.e.checkOnly || c.recordHistory() && c.rememberCall()) &&
		c.judgeForwards() &&
		c.chargeLimits() &&
		c.checkApproval()
}

func (c *judgement) checkName() bool {
	return c.validName || c.refuse(InvalidCall, "", "A "+c.e.kind.noun()+"'s name must be "+match.NameRule+".")
}

func (c *judgement) checkHidden() bool {
	r := c.first(Hide)
	return r == nil || c.refuse(Hidden, r.actionPointer, c.unlistedReason())
}

func (c *judgement) checkListed() bool {
	switch {
	case c.uncategorized && !c.miscased && (c.covered || len(c.e.policy.tools.categories) > 0):
		// Otherwise only restrictions depend on it, and they allow nothing.
		return c.missTool()
	case c.miscased || !c.covered:
		return c.refuse(NotListed, c.e.kind.pointer()+"/default", c.unlistedReason())
	}
	return true
}

// unlistedReason is given for hidden tools too, so that it tells nothing.
func (c *judgement) unlistedReason() string {
	return fmt.Sprintf("The policy does not allow the %s %q.", c.e.kind.noun(), c.tool)
}

func (c *judgement) checkDenied() bool {
	switch r := c.first(Deny); {
	case r == nil:
		return true
	case r.reason != "":
		return c.refuse(Denied, r.actionPointer, r.reason)
	default:
		return c.refuse(Denied, r.actionPointer, fmt.Sprintf("The policy denies the %s %q.", c.e.kind.noun(), c.tool))
	}
}

func (c *judgement) checkPins() bool {
	for _, r := range c.rules {
		if r.pin == "" {
			continue
		}
		switch definition := c.e.facts.Definitions[c.tool]; {
		case definition == nil:
			return c.missTool()
		case !definition.MatchesPin(r.pin):
			return c.refuse(DefinitionChanged, r.pointer+"/pin",
				fmt.Sprintf("The definition of the tool %q has changed since it was pinned.", c.tool))
		}
		c.trace.note(r.pointer, "/pin", resultPassed)
	}
	return true
}

// checkConditions checks every require entry, and then every deny_if entry.
func (c *judgement) checkConditions() bool {
	for _, r := range c.rules {
		for i := range r.require {
			if !c.expect(&r.require[i], operator.True) {
				return false
			}
		}
	}
	for _, r := range c.rules {
		for i := range r.denyIf {
			if !c.expect(&r.denyIf[i], operator.False) {
				return false
			}
		}
	}
	return true
}

// expect refuses the call unless the entry comes out as wanted.
func (c *judgement) expect(en *entry, wanted operator.Outcome) bool {
	outcome, cause := c.weigh(en)
	return outcome == wanted || c.asWritten(en, outcome, cause) == wanted || c.refuseEntry(en, outcome.AsWritten(), cause)
}

func (c *judgement) refuseEntry(en *entry, outcome operator.Outcome, cause *condition) bool {
	if outcome == operator.Undecidable {
		return c.refuse(InvalidCall, en.pointer, c.undecidedReason(cause))
	}
	return c.refuse(ConditionFailed, en.pointer, en.refusalReason(cause))
}

// checkApproval notes each need for approval. It goes on to the end, since
// an entry that cannot be decided refuses the call whatever an approver says.
func (c *judgement) checkApproval() bool {
	for _, r := range c.rules {
		if r.action == RequireApproval {
			c.askApproval(r, r.actionPointer, nil)
			c.trace.note(r.actionPointer, "", resultApplies)
		}
		for i := range r.approvalIf {
			switch outcome, cause := c.check(&r.approvalIf[i]); outcome {
			case operator.Undecidable:
				return c.refuseEntry(&r.approvalIf[i], outcome, cause)
			case operator.True:
				c.askApproval(r, r.approvalIf[i].pointer, &r.approvalIf[i])
			}
		}
	}
	return true
}

func (c *judgement) askApproval(r *rule, pointer string, because *entry) {
	reason := r.reason
	if because != nil && because.onDeny != "" {
		reason = because.onDeny
	} else if reason == "" {
		reason = fmt.Sprintf("The %s %q needs approval%s.", c.e.kind.noun(), c.tool, because.when())
	}
	// The approver hears every reason, or a harmless one could hide the rest.
	const mostReasonBytes = 4096
	switch first := &c.e.approval; {
	case first.code == "":
		*first = verdict{ApprovalRequired, pointer, reason, c.tool}
	case len(first.reason) < mostReasonBytes && !strings.Contains(first.reason, reason):
		first.reason += " " + reason
	}
}

// refuse records the refusal, unless one came before it, and returns false.
func (c *judgement) refuse(code Code, pointer, reason string) bool {
	if c.e.refusal.code == "" {
		c.e.refusal = verdict{code, pointer, reason, c.tool}
	}
	c.trace.refused(pointer)
	return false
}

// doubt notes that some server may read the call as one that is refused. It is
// then refused last of all, so that a plain breach of a rule is reported as one.
func (c *judgement) doubt(pointer, reason string) {
	if c.e.doubt.code == "" {
		c.e.doubt = verdict{InvalidCall, pointer, reason, c.tool}
	}
}

// missTool refuses for want of the tool's definition or category.
func (c *judgement) missTool() bool {
	if !slices.Contains(c.e.missingTools, c.tool) {
		c.e.missingTools = append(c.e.missingTools, c.tool)
	}
	return c.refuse(Unavailable, "", "The policy needs the definition of the tool "+strconv.Quote(c.tool)+", which is not available.")
}
