package policy

import (
	"sync"

	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/internal/work"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// An evaluation is the working state of one request. It is pooled, so nothing
// that it keeps for reuse may end up in a Decision.
type evaluation struct {
	request
	ledger   ledger
	reads    []historyRead
	recorded []*history // the on: call records so far, one for each call that made it

	calls            [maxForwardDepth + 1]judgement // those under way, outermost first
	scratch          operator.Scratch
	subject, operand arguments.Encoder
	held             arguments.Tree // the JSON in a string
	found            foundText
	heldText         []byte
}

// request is the part of an evaluation that starts afresh every time.
type request struct {
	policy *Policy
	caller Caller
	facts  Facts
	tracer *tracer
	meter  work.Meter

	kind      Kind
	checkOnly bool
	pending   *pendingResult // what is left for the result
	result    *resultView    // once it has come

	refusal, approval verdict
	doubt             verdict // the refusal, if nothing else refuses
	missingTools      []string
	missingFacts      []MissingFact
	missesTime        bool
	inner             []string
	throttles         []Bucket
	onSuccess         []ratelimit.Charge
	values            usedValues
	deepest           int
	throttlesOnly     bool // only the throttles of the calls are wanted
}

type verdict struct {
	code               Code
	rule, reason, tool string
}

// A judgement is the state of one call in a request.
type judgement struct {
	e *evaluation
	rulesInForce
	judged
	depth  int // 0 for the client's own call
	number int // tells it from the other calls in the request
	sees   int // how many of e.recorded came before it

	tree   arguments.Tree
	shapes []*arguments.Shape
	text   []byte // a string of the arguments, unescaped
}

// judged is the part of a judgement that starts afresh for every request.
type judged struct {
	tool   string
	raw    rawArguments
	args   cursor
	schema *schema.Schema // that they have been found to fit
	trace  *callTrace

	missesFact bool // it has asked for one, and goes no further
}

var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

// maxPooledBytes keeps one huge call from holding memory ever after.
const maxPooledBytes = 4 << 20

func newEvaluation(p *Policy, caller *Caller, facts *Facts, trace *tracer) *evaluation {
	e := evaluations.Get().(*evaluation)
	e.policy, e.tracer = p, trace
	e.caller = *caller
	e.facts = *facts
	e.meter.Quick, e.meter.Done, e.scratch.Meter = facts.Quick, facts.Done, &e.meter
	e.scratch.Detectors, e.scratch.Memory = facts.Detectors, e
	return e
}

func (e *evaluation) release() {
	size := e.scratch.Size() + e.subject.Size() + e.operand.Size() + e.held.Size() + cap(e.heldText) + e.found.size()
	for i := range e.deepest + 1 {
		c := &e.calls[i]
		c.judged = judged{}
		size += c.tree.Size() + cap(c.text)
	}
	e.request = request{}
	e.scratch.Detectors = nil
	e.scratch.ResetChecker()
	e.reads, e.recorded = e.reads[:0], e.recorded[:0]
	if e.ledger.reset(); size <= maxPooledBytes {
		evaluations.Put(e)
	}
}

// begin starts on a call by finding its rules. Their throttles count it however
// it ends.
func (e *evaluation) begin(depth int, tool string) *judgement {
	c := &e.calls[depth]
	c.e, c.tool, c.depth, c.number, c.sees = e, tool, depth, len(e.inner), len(e.recorded)
	c.schema, c.missesFact, e.deepest = nil, false, max(e.deepest, depth)
	c.find(e.policy.index(e.kind), tool, e.facts.Categories[tool])
	for _, r := range c.rules {
		if e.throttles == nil {
			e.throttles = r.throttles // which is full, so that to append is to copy
		} else {
			e.throttles = append(e.throttles, r.throttles...)
		}
	}
	c.trace = e.tracer.begin(c)
	return c
}

// conclude fills in the decision.
func (e *evaluation) conclude(passed bool, d *Decision) {
	if passed && e.doubt.code != "" {
		passed, e.refusal = false, e.doubt
	}
	d.Inner, d.MissingTools, d.Throttles = e.inner, e.missingTools, e.throttles
	usesHistory, usesValues := len(e.reads)+len(e.recorded) > 0, len(e.values.sets)+len(e.values.onSuccess) > 0
	if usesHistory && !e.facts.Reserves {
		d.MissingHistory = e.missingHistory()
	}
	outcome := &e.approval
	switch {
	case d.MissingHistory != nil:
		d.Code, d.Reason, d.Tool = Unavailable, "The policy needs the history of earlier calls, which is not available.", e.calls[0].tool
		return
	case usesValues && !e.facts.Reserves:
		d.Code, d.Reason, d.Tool = Unavailable, "The policy needs remembered values, which are not available.", e.calls[0].tool
		return
	case e.missesTime:
		d.Code, d.Reason, d.Tool = Unavailable, "The policy needs the time of the call, which is not available.", e.calls[0].tool
		return
	case e.missingFacts != nil:
		d.Code, d.Reason, d.Tool = Unavailable, "The policy needs a fact from the host, which is not available.", e.missingFacts[0].Call.Tool
		d.MissingFacts, d.Rule = e.missingFacts, e.refusal.rule
		return
	case passed:
		d.allowed, d.OnSuccess, d.pending = e.approval.code == "", e.onSuccess, e.pending
	default:
		outcome = &e.refusal
		e.ledger.reset()
	}
	if !d.allowed {
		d.Code, d.Rule, d.Reason, d.Tool = outcome.code, outcome.rule, outcome.reason, outcome.tool
	}
	if usesValues {
		e.values.conclude(passed, d)
	}
	if usesHistory {
		e.chargeHistory(passed)
	}
	if len(e.ledger.charges) > 0 {
		d.Charges = e.ledger.charges
	}
}
