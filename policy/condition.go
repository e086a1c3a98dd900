package policy

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// An entry is a compiled [Entry], or the when of a limit.
type entry struct {
	conditions []*condition // in the document's order, but those on history and facts last
	any        bool         // one true condition makes it true
	every      bool         // under [*] every element must satisfy a condition, not just one
	grants     bool         // it adds to a history that permits, so being true is in the call's favour
	pointer    string
	onDeny     string
}

// A condition is a compiled [Condition]. Equal ones may be shared by entries.
type condition struct {
	key      string // if the condition is on args.KEY, with no modifier or history; reading it directly saves 8% of a decision
	op       operator.Operator
	path     jsonpath.Path
	from     *jsonpath.Path // value_from
	find     *finder
	not      bool
	optional bool
	exists   bool            // the operator is exists
	strings  map[string]bool // see [stringsOfSchema]

	history     *history // if the path reads one
	fromHistory *history // if value_from does
	flips       []int64  // the counts at which the outcome changes; nil if they are not known

	index     int    // its place among the entry's conditions
	statement string // what it says when it is true
}

// A schemaCondition is a schema condition on the arguments, with its entry.
type schemaCondition struct {
	*condition
	entryPointer string
}

// check returns how an entry comes out for the call as it is written, and the
// condition that made it so.
func (c *judgement) check(en *entry) (outcome operator.Outcome, cause *condition) {
	outcome, cause = c.weigh(en)
	return c.asWritten(en, outcome, cause), cause
}

// asWritten returns an entry's outcome for the call as it is written. If that lets
// the call pass and another reading of it might not, the call is in doubt.
func (c *judgement) asWritten(en *entry, outcome operator.Outcome, cause *condition) operator.Outcome {
	if outcome == operator.Of(en.every).Doubted() {
		c.doubt(strings.TrimSuffix(en.pointer, "/when"), c.doubtReason(cause))
	}
	return outcome.AsWritten()
}

// decide is check for which an entry in doubt is undecidable.
func (c *judgement) decide(en *entry) (outcome operator.Outcome, cause *condition) {
	outcome, cause = c.weigh(en)
	return outcome.Certain(), cause
}

// weigh tests an entry's conditions until one settles it.
func (c *judgement) weigh(en *entry) (outcome operator.Outcome, cause *condition) {
	settled := operator.Of(en.any)
	outcome = settled.Not()
	reads := len(c.e.reads)
	asSent := c.e.kind != KindResource && c.args.place == nil && !c.args.unreadable
	for _, cond := range en.conditions {
		result, tested := operator.Undecidable, false
		if asSent && cond.key != "" {
			if argument := c.args.value.Member(cond.key); argument.Plain() {
				switch result, tested = cond.op.Test(argument, &c.e.scratch), true; {
				case c.trace != nil: // which has more to note
				case result == settled.Not():
					continue
				case result == settled:
					c.e.reads = c.e.reads[:reads]
					return settled, cond
				}
			}
		}
		if cond.op.Histories != nil {
			c.e.values.caller, c.e.values.against = c.number, operator.Of((en.every || en.grants) == cond.not)
		}
		if !tested {
			result = c.test(cond, en.every)
		}
		if c.missesFact {
			return operator.Undecidable, cond // and no other fact is asked for before its answer
		}
		c.trace.condition(en, cond, result)
		if joined := join(outcome, result, !en.any); joined != outcome {
			outcome, cause = joined, cond
		}
		if result == settled {
			c.e.reads = c.e.reads[:reads] // it alone settles the entry
		}
		if cond.history != nil {
			c.noteRead(cond.history, cond.flips)
		}
		if cond.fromHistory != nil {
			c.noteRead(cond.fromHistory, nil)
		}
		if result == settled {
			break
		}
	}
	c.trace.entry(en, outcome)
	return outcome, cause
}

// join returns "a and b" if both must hold, and else "a or b".
func join(a, b operator.Outcome, both bool) operator.Outcome {
	if both {
		return min(a, b)
	}
	return max(a, b)
}

func (c *judgement) test(cond *condition, every bool) operator.Outcome {
	operand, ok := c.operandOf(cond)
	if !ok {
		return operator.Undecidable
	}
	if cond.find != nil {
		return c.testFound(cond, operand, every)
	}
	outcome := operator.Of(every)
	settled := outcome.Not()
	c.eachSubject(cond, func(at cursor) bool {
		outcome = join(outcome, cond.test(at, operand, &c.e.scratch), every)
		return outcome != settled && !c.e.meter.Stopped()
	})
	if cond.path.Root == jsonpath.Args && outcome.Certain() != operator.Undecidable {
		if second := (rereading{c, cond, operand, every, outcome}); second.differs() {
			return outcome.Doubted()
		}
	}
	return outcome
}

// operandOf returns the value at value_from, and fails if that has none.
func (c *judgement) operandOf(cond *condition) (operand arguments.Value, ok bool) {
	if cond.from == nil {
		return operand, true
	}
	from := c.one(cond.from, &c.e.operand)
	if cond.from.Root == jsonpath.Args && len(cond.from.Steps) == 1 && from.value.MayHoldJSON() &&
		c.e.scratch.Read(from.value) && arguments.HeldKind(from.value.Text(&c.e.heldText)) == jsonkind.Null {
		return operand, false // a Python server takes it for missing
	}
	return from.value, from.present() && !from.orAbsent && !c.e.caller.lacks(cond.from)
}

// eachSubject calls yield with each value at a condition's path, and at least
// once, until it returns false.
func (c *judgement) eachSubject(cond *condition, yield func(cursor) bool) {
	start, steps := c.root(&cond.path, &c.e.subject)
	if cond.exists && c.e.caller.lacks(&cond.path) {
		start = cursor{}
	}
	start.each(steps, yield)
}

// test returns the outcome for one value.
func (cond *condition) test(at cursor, operand arguments.Value, scratch *operator.Scratch) (outcome operator.Outcome) {
	switch {
	case at.unreadable, !scratch.Read(at.value):
		return operator.Undecidable
	case !at.present():
		outcome = cond.ifAbsent()
	case cond.from != nil:
		outcome = cond.op.Compare(at.value, operand, scratch)
	default:
		outcome = cond.op.Test(at.value, scratch)
	}
	if at.orAbsent && outcome != cond.ifAbsent() {
		return operator.Undecidable
	}
	if cond.not {
		return outcome.Not()
	}
	return outcome
}

func (cond *condition) ifAbsent() operator.Outcome {
	switch {
	case cond.op.Negative && cond.find == nil && (cond.path.Root == jsonpath.Claims || cond.path.Root == jsonpath.Facts):
		// Otherwise "deny if dept is not finance" would let in whoever has no dept.
		return operator.Undecidable
	case cond.optional:
		return operator.True
	}
	return cond.op.Absent
}

func (en *entry) inDocumentOrder() []*condition {
	return slices.SortedFunc(slices.Values(en.conditions), func(a, b *condition) int { return a.index - b.index })
}
