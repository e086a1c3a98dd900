package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// What the agent is told about conditions. It may hold paths and types, and
// never a value of the call.

// refusalReason explains a require entry that cause made false, or another that is true.
func (en *entry) refusalReason(cause *condition) string {
	switch {
	case en.onDeny != "":
		return en.onDeny
	case en.every && en.any:
		return "The call is allowed only" + en.when() + "."
	case en.every:
		return "The call is allowed only when " + cause.statement + "."
	}
	return "The call is refused" + en.when() + "."
}

// when returns " when" and the entry's conditions, or "" if there are none.
func (en *entry) when() string {
	if en == nil || len(en.conditions) == 0 {
		return ""
	}
	if len(en.conditions) == 1 {
		return " when " + en.conditions[0].statement
	}
	var statements []string
	for _, cond := range en.inDocumentOrder() {
		statements = append(statements, cond.statement)
	}
	if en.any {
		return " when " + strings.Join(statements, " or ")
	}
	return " when " + strings.Join(statements, " and ")
}

func (c *judgement) doubtReason(cond *condition) string {
	advice := "without JSON inside a string"
	switch {
	case c.e.kind == KindResource:
		advice = "with no fragment and no needless escape"
	case strings.Contains(cond.op.Needs, "path"):
		advice = "as a path from the same start as the rule's, with no ~, escape or other spelling of a name"
	case strings.Contains(cond.op.Needs, "URL"):
		advice = "with the host's usual name or address"
	}
	return fmt.Sprintf("The call cannot be checked: servers may read %v in different ways. Write it plainly, %s.", cond.path, advice)
}

// undecidedReason says what a condition needs in order to be decided.
func (c *judgement) undecidedReason(cond *condition) string {
	return "The call cannot be checked: " + c.needOf(cond) + "."
}

func (c *judgement) needOf(cond *condition) string {
	if misfit := c.misfit(&cond.path); misfit != "" {
		return misfit
	}
	need := fmt.Sprintf("%v must be %s", cond.subject(), cond.op.Needs)
	switch {
	case cond.from != nil && cond.from.Root.OfCaller():
		return fmt.Sprintf("%s %v, which the caller must have", need, cond.from)
	case cond.from != nil:
		return fmt.Sprintf("%s %v, which must be given", need, cond.from)
	case cond.op.Kinds == nil || cond.find != nil:
		return need
	}
	c.eachSubject(cond, func(at cursor) bool {
		kind := at.value.Kind()
		switch {
		case !at.is(kind) || !at.present() || cond.test(at, arguments.Value{}, &c.e.scratch) != operator.Undecidable:
			return true
		case !slices.Contains(cond.op.Kinds, kind):
			need += ", not " + kind.String()
		case kind == jsonkind.Number:
			need = fmt.Sprintf("%v must be a number that reads the same as a float64", cond.path)
		}
		return false
	})
	return need
}

// subject says what a condition is about.
func (cond *condition) subject() string {
	if cond.find != nil {
		return fmt.Sprintf("%s in %v", cond.find.noun, cond.path)
	}
	return cond.path.String()
}

// misfit says where a path runs into a value of the wrong type, if it does.
func (c *judgement) misfit(path *jsonpath.Path) (problem string) {
	first := 0
	if path.Root == jsonpath.History || path.Root == jsonpath.Facts {
		first = 1 // past the name
	}
	for i := first; i < len(path.Steps) && problem == ""; i++ {
		before := jsonpath.Path{Root: path.Root, Steps: path.Steps[:i]}
		start, steps := c.root(&before, &c.e.subject)
		start.each(steps, func(at cursor) bool {
			switch kind, step := at.value.Kind(), path.Steps[i].Kind; {
			case !at.present():
			case step == jsonpath.Key && kind != jsonkind.Object:
				problem = fmt.Sprintf("%v must be an object, not %v", before, kind)
			case step == jsonpath.Descend && kind < jsonkind.Array:
				problem = fmt.Sprintf("%v must be an object or an array, not %v", before, kind)
			case (step == jsonpath.Index || step == jsonpath.Each) && kind != jsonkind.Array:
				problem = fmt.Sprintf("%v must be an array, not %v", before, kind)
			}
			return problem == "" && c.e.meter.Spend(1)
		})
	}
	return problem
}

// uncountedReason says why the argument at increment_from is no cost.
func (c *judgement) uncountedReason(path *jsonpath.Path) string {
	need := fmt.Sprintf("%v must be a number, and not negative", path)
	start, steps := c.root(path, &c.e.subject)
	start.each(steps, func(at cursor) bool {
		if at.present() && at.value.Kind() != jsonkind.Number {
			need = fmt.Sprintf("%v must be a number, not %v", path, at.value.Kind())
			return false
		}
		return true
	})
	return "The call cannot be counted: " + cmp.Or(c.misfit(path), need) + "."
}
