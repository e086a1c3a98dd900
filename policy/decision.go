package policy

import "github.com/toolbailiff/bailiff/ratelimit"

// A Code says why a call was refused.
type Code string

// The codes of refusals.
const (
	RateLimited       Code = "rate_limited"       // a limit or a throttle has no room
	InvalidCall       Code = "invalid_call"       // the call is malformed, or a rule cannot be decided for it
	Hidden            Code = "hidden"             // the tool is hidden
	NotListed         Code = "not_listed"         // the policy does not cover the tool
	Denied            Code = "denied"             // a rule's action is deny
	DefinitionChanged Code = "definition_changed" // the tool no longer matches its pin
	ConditionFailed   Code = "condition"          // a require entry is false, or a deny_if entry true
	ApprovalRequired  Code = "approval_required"  // the call waits for an approver
	ApprovalDenied    Code = "approval_denied"    // an approver said no
	Unavailable       Code = "unavailable"        // something that the decision needs cannot be had
	Withheld          Code = "withheld"           // the call ran, and the agent may not have its result
)

// A Decision is a policy's answer to a call. The zero Decision refuses.
//
// A policy keeps no counters, so an answer is conditional: it stands if the
// throttles have room and the charges fit. Package mcpmw sees to both.
type Decision struct {
	// Code says why the call is refused; ask [Decision.Allowed] whether it is.
	// [ApprovalRequired] means that every other check passed, for forwarded calls too.
	Code Code `json:"code,omitempty"`

	// Rule is a JSON Pointer to what refused the call. It is empty if no rule
	// did, as with malformed arguments.
	Rule string `json:"rule,omitempty"`

	// Reason is a sentence for the agent. It never holds an argument's value.
	Reason string `json:"reason,omitempty"`

	// Tool is the tool that was refused or needs approval, which may be one
	// that the call forwards to.
	Tool string `json:"tool,omitempty"`

	// MissingTools and MissingHistory name the facts that were needed and not
	// given; Code is then [Unavailable]. Supply them and evaluate again, which
	// may bring more to light if calls are forwarded.
	MissingTools   []string `json:"missing_tools,omitempty"`
	MissingHistory []string `json:"missing_history,omitempty"`

	// MissingFacts is the same for [Facts.Host]. It holds at most one for each
	// call, since the answer decides whether another is needed.
	MissingFacts []MissingFact `json:"missing_facts,omitempty"`

	// Unfinished is set if [Facts.Quick] or [Facts.Done] stopped the evaluation.
	// Code is then [Unavailable], and there are no charges. After Quick, Throttles
	// holds those of all forwarded calls too, to be paid before any costly work.
	Unfinished bool `json:"unfinished,omitempty"`

	// Throttles each lose a token, whatever the Code. One is repeated for every
	// forwarded call that it covers. The slice is shared: do not change it.
	Throttles []Bucket `json:"-"`

	// Charges have distinct keys and are reserved together. For a call that is
	// allowed or needs approval they are its limits, its history records and
	// the checks of the history that it read; for any other, only those checks.
	Charges []Charge `json:"-"`

	// OnSuccess is the history to record once the tool has succeeded.
	OnSuccess []ratelimit.Charge `json:"-"`

	// Values are the remembered values that the decision has looked up or that the
	// call keeps. Reserve them with the charges. If a lookup does not hold, put the
	// answers into [Facts.Seen] and evaluate again.
	Values []ratelimit.ValueSet `json:"-"`

	// ValuesOnSuccess are the values to keep once the tool has succeeded.
	ValuesOnSuccess []ratelimit.ValueSet `json:"-"`

	// Inner names the forwarded calls, as far as they were judged.
	Inner []string `json:"inner,omitempty"`

	allowed bool
	pending *pendingResult // nil unless a rule reads the result
}

// Allowed reports whether the call may run, given room for its throttles and
// charges.
func (d Decision) Allowed() bool { return d.allowed && d.Code == "" }

// MarshalJSON writes the decision for a reader, with "allowed" and without its
// charges. What is read back from it refuses.
func (d Decision) MarshalJSON() ([]byte, error) {
	type fields Decision
	return marshal(struct {
		Allowed bool `json:"allowed"`
		fields
	}{d.Allowed(), fields(d)})
}

// Exceeded returns the refusal for a call whose charges did not fit, once the
// store's answers have been copied into d.Charges. It names the first limit, in
// the order of the rules, that has no room.
func (d Decision) Exceeded() Decision {
	var first *ceiling
	for i := range d.Charges {
		if c := d.Charges[i].exceeded(); c != nil && (first == nil || c.order < first.order) {
			first = c
		}
	}
	refusal := Decision{
		Code: RateLimited, Reason: "A limit has been reached.", Tool: d.Tool,
		Throttles: d.Throttles, Charges: d.Charges, Inner: d.Inner,
	}
	if first != nil {
		refusal.Rule, refusal.Reason, refusal.Tool = first.limit.pointer, first.limit.reason(first.max), first.tool
	}
	return refusal
}

// A Bucket is the token bucket of a [Throttle]. Each grant has its own.
type Bucket struct {
	Name string // identifies the bucket, however the document is reordered
	Rule string // a JSON Pointer
	Rate ratelimit.Rate
}

// A Charge is what a call adds to one counter, or asks of it.
type Charge struct {
	ratelimit.Charge

	// Refund is the part of Amount that the call gets back if the tool fails.
	Refund ratelimit.Amount

	// History is the name of the history that the counter holds, if it is not a
	// limit's. The decision then stands for every stored count from Min to
	// Max-Amount. If the charge does not fit, put Used into [Facts.History], in
	// whole units, and evaluate again.
	History string

	// The limits that reach the counter: the first, and each later one with a
	// lower maximum than all before it. No other can be the first to refuse.
	first   ceiling
	tighter []ceiling
}

// A ceiling is a limit as one call met it.
type ceiling struct {
	limit *limit
	max   ratelimit.Amount // for this call
	tool  string
	order int
}

// admits returns the most that the counter may hold once a call is let in. A
// call of unknown cost needs some room, however little.
func (met *ceiling) admits() ratelimit.Amount {
	if met.limit.waits() {
		return met.max - 1
	}
	return met.max
}

// exceeded returns the first of the counter's limits that has no room.
func (c *Charge) exceeded() *ceiling {
	if c.first.limit == nil {
		return nil
	}
	over := func(met *ceiling) bool { return c.Amount > met.admits()-c.Used }
	if over(&c.first) {
		return &c.first
	}
	for i := range c.tighter {
		if over(&c.tighter[i]) {
			return &c.tighter[i]
		}
	}
	return nil
}
