package policy

import (
	"slices"

	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// Lists reports whether a tool stays in this caller's tools/list. It is false
// if the tool's definition or category is needed and is not among the facts.
func (p *Policy) Lists(tool string, caller Caller, facts Facts) bool {
	if p == nil {
		return false
	}
	e := newEvaluation(p, &caller, &facts, nil)
	c := e.begin(0, tool)
	listed := c.first(Hide) == nil && !c.uncategorized && c.checkPins() && (!p.listCallable || c.callable()) && !e.meter.Stopped()
	e.release()
	return listed
}

// callable reports whether some call of the tool might pass.
func (c *judgement) callable() bool {
	if c.refusesName() {
		return false
	}
	for _, r := range c.rules {
		if r.validateArgs {
			if definition := c.e.facts.Definitions[c.tool]; definition == nil || definition.CheckSchema() != nil {
				return false
			}
		}
		if slices.ContainsFunc(r.require, c.neverTrue) || slices.ContainsFunc(r.denyIf, c.neverFalse) {
			return false
		}
	}
	return true
}

func (c *judgement) neverTrue(en entry) bool { return !c.mayBe(&en, operator.True) }

func (c *judgement) neverFalse(en entry) bool { return !c.mayBe(&en, operator.False) }

// mayBe reports whether an entry can come out as wanted for some call.
func (c *judgement) mayBe(en *entry, wanted operator.Outcome) bool {
	may := func(cond *condition) bool { return cond.varies() || c.test(cond, en.every) == wanted }
	if wanted == operator.Of(en.any) { // one condition settles it
		return slices.ContainsFunc(en.conditions, may)
	}
	return !slices.ContainsFunc(en.conditions, func(cond *condition) bool { return !may(cond) })
}

// varies reports whether the condition can differ between two calls that one
// caller makes of one tool.
func (cond *condition) varies() bool {
	return cond.op.Histories != nil || !cond.path.Root.Constant() || cond.from != nil && !cond.from.Root.Constant()
}
