package policy

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/work"
)

const (
	maxInnerCalls   = 256 // in a request, at all depths together
	maxForwardDepth = 4
	// An inner call can be a charge at the store too, so a request with more than
	// a few must wait its turn, or a flood of them starves the store.
	stepsPerCall = work.QuickSteps / 16
)

// A forwarding is a compiled [Forwards]. Its paths are cut at their last [*]:
// each group has one name, and each item of a group is one call.
type forwarding struct {
	groups    []jsonpath.Step // from the arguments
	name      []jsonpath.Step // from a group
	items     []jsonpath.Step // from a group
	arguments []jsonpath.Step // from an item

	tool          *jsonpath.Path
	prefix        string
	toolPath      string
	argumentsPath string // "" if the inner arguments are unknown
}

// judgeForwards judges the inner calls. Rules that give the same paths mean the
// same calls, which are judged and charged once.
func (c *judgement) judgeForwards() bool {
	for i, r := range c.rules {
		if r.forwards == nil {
			continue
		}
		repeated := slices.ContainsFunc(c.rules[:i], func(earlier *rule) bool {
			f := earlier.forwards
			return f != nil && f.prefix == r.forwards.prefix && f.toolPath == r.forwards.toolPath && f.argumentsPath == r.forwards.argumentsPath
		})
		if !repeated && !c.forward(r) {
			c.trace.note(r.pointer, "/forwards", resultRefused)
			return false
		}
		c.trace.note(r.pointer, "/forwards", resultPassed)
	}
	return true
}

func (c *judgement) forward(r *rule) bool {
	f := r.forwards
	if c.depth == maxForwardDepth {
		return c.refuseForwards(r, "they are nested more than %d deep", maxForwardDepth)
	}
	finished := c.args.each(f.groups, func(group cursor) bool {
		name := group.at(f.name)
		if !name.is(jsonkind.String) {
			if misfit := c.misfit(f.tool); misfit != "" {
				return c.refuseForwards(r, "%s", misfit)
			}
			return c.refuseForwards(r, "%s must name a tool for each call, and there must be at least one", f.toolPath)
		}
		text := name.value.Text(&c.text)
		tool := string(text[:min(len(text), match.MaxNameBytes+1)]) // as invalid, and no burden to a log
		if match.ValidName(tool) {
			tool = f.prefix + tool
		}
		return group.each(f.items, func(item cursor) bool { return c.forwardOne(r, tool, item) })
	})
	return finished && c.e.refusal.code == ""
}

// forwardOne judges one inner call, and reports whether to go on to the next. It
// does so after a missing definition or fact, so that all can be fetched at once.
func (c *judgement) forwardOne(r *rule, tool string, item cursor) bool {
	if !item.present() {
		return c.refuseForwards(r, "%s must lead to at least one call", r.forwards.argumentsPath)
	}
	if len(c.e.inner) == maxInnerCalls {
		return c.refuseForwards(r, "there are more than %d", maxInnerCalls)
	}
	args, ok := c.innerArguments(r.forwards, item)
	if !ok {
		return c.refuseForwards(r, "%s must be an object, or a string that holds one", r.forwards.argumentsPath)
	}
	if !c.e.meter.Spend(stepsPerCall + len(c.e.policy.tools.patterns)) {
		return false
	}
	c.e.inner = append(c.e.inner, tool)
	return c.e.begin(c.depth+1, tool).judge(args) || len(c.e.missingTools)+len(c.e.missingFacts) > 0
}

func (c *judgement) innerArguments(f *forwarding, item cursor) (args rawArguments, ok bool) {
	if f.argumentsPath == "" {
		return rawArguments{unknown: true}, true
	}
	switch at := item.at(f.arguments); {
	case at.absent():
		return rawArguments{}, true
	case at.value.Kind() == jsonkind.Object:
		return rawArguments{raw: at.value.Raw(), unknown: at.orAbsent && len(at.value.Raw()) > len(emptyObject)}, true
	case at.is(jsonkind.String):
		text := at.value.Text(&c.text)
		return rawArguments{raw: text}, bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
	}
	return rawArguments{}, false
}

func (c *judgement) refuseForwards(r *rule, format string, args ...any) bool {
	return c.refuse(InvalidCall, r.pointer+"/forwards", "The forwarded calls cannot be checked: "+fmt.Sprintf(format, args...)+".")
}
