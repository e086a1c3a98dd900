package policy

import (
	"cmp"
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsondoc"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/schemapath"
)

// lintPaths checks the arguments that a rule reads against the schemas of the tools that it applies to.
func (l *linter) lintPaths(rule *placedRule) {
	for _, c := range rule.conditions() {
		if l.lintPath(rule, c.Path, c.pointer+"/path") && (c.field == "deny_if" || c.field == "approval_if") {
			l.lintOptional(rule, c)
		}
	}
	for i, limit := range rule.Limits {
		pointer := itemPointer(rule.pointer+"/limits", i)
		l.lintPath(rule, limit.Per, pointer+"/per")
		l.lintPath(rule, limit.IncrementFrom, pointer+"/increment_from")
	}
	if rule.Forwards != nil {
		l.lintPath(rule, rule.Forwards.Tool, rule.pointer+"/forwards/tool")
		l.lintPath(rule, rule.Forwards.Arguments, rule.pointer+"/forwards/arguments")
	}
}

// lintPath warns if no tool of the rule has the argument, and reports whether one may.
func (l *linter) lintPath(rule *placedRule, path, pointer string) bool {
	tools, steps := l.reach[rule], argumentSteps(path)
	if len(tools) == 0 || len(steps) == 0 {
		return false
	}
	hint := ""
	for _, tool := range tools {
		found := schemapath.Find(tool.schema, steps)
		if !found.Lacking {
			return true
		}
		hint = cmp.Or(hint, found.Hint)
	}
	if len(tools) == 1 {
		l.warn(CheckUnknownPath, pointer, "the input schema of %s has no %s%s", jsondoc.Quote(tools[0].name), path, hint)
	} else {
		l.warn(CheckUnknownPath, pointer, "none of the %d tools that this rule applies to has %s%s", len(tools), path, hint)
	}
	return false
}

// lintOptional warns of a condition that a caller gets past by leaving its argument out.
func (l *linter) lintOptional(rule *placedRule, c placedCondition) {
	if c.Op == "exists" || holdsWhenAbsent(c.Condition) {
		return
	}
	steps := argumentSteps(c.Path)
	for _, tool := range l.reach[rule] {
		found := schemapath.Find(tool.schema, steps)
		defaulted := found.HasDefault && tool.has(func(r *placedRule) bool { return r.ValidateArgs })
		if found.Optional && !defaulted && !tool.has(func(r *placedRule) bool { return handlesAbsence(r, c.Path) }) {
			l.warn(CheckOptionalArgument, c.pointer, `%s is optional for %s, and a call that leaves it out gets past this %s; add "optional": true, or require that it exists`, c.Path, jsondoc.Quote(tool.name), c.field)
			return
		}
	}
}

// holdsWhenAbsent reports whether a condition is true when its argument is absent.
func holdsWhenAbsent(c Condition) bool {
	return (c.Optional || c.Op == "exists" && string(c.Value) == "false") != c.Not
}

// handlesAbsence reports whether a rule stops a call that leaves out the argument at path.
func handlesAbsence(rule *placedRule, path string) bool {
	demands := func(entry Entry) bool {
		return slices.ContainsFunc(entry.Conditions, func(c Condition) bool { return c.Path == path && !holdsWhenAbsent(c) })
	}
	catches := func(entry Entry) bool {
		return len(entry.Conditions) == 1 && entry.Conditions[0].Path == path && holdsWhenAbsent(entry.Conditions[0])
	}
	counts := func(limit Limit) bool {
		return len(limit.When) == 0 && (limit.IncrementFrom == path || limit.Per == path)
	}
	return slices.ContainsFunc(rule.Require, demands) || slices.ContainsFunc(rule.DenyIf, catches) ||
		slices.ContainsFunc(rule.ApprovalIf, catches) || slices.ContainsFunc(rule.Limits, counts)
}

// argumentSteps returns the steps of a path into the arguments, and nil for any other path.
func argumentSteps(path string) []jsonpath.Step {
	parsed, err := jsonpath.Parse(path)
	if err != nil || !readsArguments(path) {
		return nil
	}
	return parsed.Steps
}
