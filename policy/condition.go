package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// An entry is a compiled [Entry], or the when of a limit.
type entry struct {
	conditions []*condition // in the document's order, but those on history last
	every      bool         // under [*] every element must satisfy a condition, not just one
	pointer    string
	onDeny     string
}

// A condition is a compiled [Condition]. Equal ones may be shared by entries.
type condition struct {
	key      string // if the condition is on args.KEY, with no modifier; reading it directly saves 8% of a decision
	op       operator.Operator
	path     jsonpath.Path
	from     *jsonpath.Path // value_from
	not      bool
	optional bool
	exists   bool // the operator is exists

	history *history // if the path reads one
	flips   []int64  // the counts at which the outcome changes; nil if they are not known

	index     int    // its place among the entry's conditions
	statement string // what it says when it is true
}

// A schemaCondition is a schema condition on the arguments, with its entry.
type schemaCondition struct {
	*condition
	entryPointer string
}

// decide returns how an entry comes out, and the condition that made it false
// or undecidable.
func (c *judgement) decide(en *entry) (outcome operator.Outcome, cause *condition) {
	outcome = operator.True
	reads := len(c.e.reads)
	for _, cond := range en.conditions {
		result := c.test(cond, en.every)
		c.trace.condition(en, cond, result)
		if result < outcome {
			outcome, cause = result, cond
		}
		if result == operator.False {
			c.e.reads = c.e.reads[:reads] // it alone settles the entry
		}
		if cond.history != nil {
			c.noteRead(cond)
		}
		if result == operator.False {
			break
		}
	}
	c.trace.entry(en, outcome)
	return outcome, cause
}

func (c *judgement) test(cond *condition, every bool) operator.Outcome {
	if cond.key != "" && c.args.place == nil && !c.args.unreadable {
		if value := c.args.value.Member(cond.key); value.Kind() != arguments.Null {
			if !c.e.scratch.Read(value) {
				return operator.Undecidable
			}
			return cond.op.Test(value, &c.e.scratch)
		}
	}
	var operand arguments.Value
	if cond.from != nil {
		from := c.one(cond.from, &c.e.operand)
		if !from.present() || c.e.caller.lacks(cond.from) {
			return operator.Undecidable
		}
		operand = from.value
	}
	start, steps := c.root(&cond.path, &c.e.subject)
	if cond.exists && c.e.caller.lacks(&cond.path) {
		start = cursor{}
	}
	outcome := operator.Of(every)
	settled := outcome.Not()
	start.each(steps, func(at cursor) bool {
		if result := cond.test(at, operand, &c.e.scratch); every {
			outcome = min(outcome, result)
		} else {
			outcome = max(outcome, result)
		}
		return outcome != settled && !c.e.meter.Stopped()
	})
	return outcome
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
	case cond.op.Negative && cond.path.Root == jsonpath.Claims:
		// Otherwise "deny if dept is not finance" would let in whoever has no dept.
		return operator.Undecidable
	case cond.optional:
		return operator.True
	}
	return cond.op.Absent
}

// undecidedReason says what the condition needs in order to be decided.
func (cond *condition) undecidedReason() string {
	if cond.from != nil {
		return fmt.Sprintf("The call cannot be checked: %v must be %s %v, which the caller must have.", cond.path, cond.op.Needs, cond.from)
	}
	return fmt.Sprintf("The call cannot be checked: %v must be %s.", cond.path, cond.op.Needs)
}

// refusalReason explains a require entry that cause made false or, with no
// cause, a deny_if entry that is true.
func (en *entry) refusalReason(cause *condition) string {
	switch {
	case en.onDeny != "":
		return en.onDeny
	case cause != nil:
		return fmt.Sprintf("The call is allowed only when %s.", cause.statement)
	}
	return fmt.Sprintf("The call is refused%s.", en.when())
}

// when returns " when" and the entry's conditions, or "" if there are none.
func (en *entry) when() string {
	if en == nil || len(en.conditions) == 0 {
		return ""
	}
	var statements []string
	for _, cond := range en.inDocumentOrder() {
		statements = append(statements, cond.statement)
	}
	return " when " + strings.Join(statements, " and ")
}

func (en *entry) inDocumentOrder() []*condition {
	return slices.SortedFunc(slices.Values(en.conditions), func(a, b *condition) int { return a.index - b.index })
}
