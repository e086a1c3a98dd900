package policy

import (
	"cmp"
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/schemapath"
)

// lintPaths checks the arguments that a rule reads against the schemas of the tools that it applies to.
func (l *linter) lintPaths(rule *placedRule) {
	// A rule for a category or for all tools is expected to fit only some of them.
	named := len(rule.tools) > 0 && len(rule.categories) == 0
	for _, c := range rule.conditions() {
		ifGiven := c.Op == "exists" || c.Optional && c.field == "require"
		l.lintPath(rule, c.Path, c.pointer+"/path", named && !ifGiven)
		l.lintPath(rule, c.ValueFrom, c.pointer+"/value_from", true)
		if c.field == "deny_if" || c.field == "approval_if" {
			l.lintOptional(rule, c)
		}
	}
	for i, limit := range rule.Limits {
		pointer := itemPointer(rule.pointer+"/limits", i)
		l.lintPath(rule, limit.Per, pointer+"/per", len(limit.When) == 0)
		l.lintPath(rule, limit.IncrementFrom, pointer+"/increment_from", len(limit.When) == 0)
	}
	if rule.Forwards != nil {
		l.lintPath(rule, rule.Forwards.Tool, rule.pointer+"/forwards/tool", true)
		l.lintPath(rule, rule.Forwards.Arguments, rule.pointer+"/forwards/arguments", true)
	}
}

// lintPath warns if all the tools of a rule lack an argument or, where each needs it, if one does.
func (l *linter) lintPath(rule *placedRule, path, pointer string, eachNeedsIt bool) {
	steps := argumentSteps(path)
	var lacking []string
	hint := ""
	for _, tool := range l.reach[rule] {
		if found := schemapath.Find(tool.schema, steps); found.Lacking {
			lacking, hint = append(lacking, tool.name), cmp.Or(hint, found.Hint)
		}
	}
	switch {
	case len(lacking) == 0, len(lacking) < len(l.reach[rule]) && !eachNeedsIt:
	case len(lacking) == 1:
		l.warn(CheckUnknownPath, pointer, "the input schema of %s has no %s%s", document.Quote(lacking[0]), path, hint)
	default:
		l.warn(CheckUnknownPath, pointer, "the input schemas of %s and %d more have no %s%s", document.Quote(lacking[0]), len(lacking)-1, path, hint)
	}
}

// lintOptional warns of a condition that a caller gets past by leaving its argument out.
func (l *linter) lintOptional(rule *placedRule, c placedCondition) {
	if c.Op == "exists" || c.Optional || c.Find != "" || holdsWhenAbsent(c.Condition) {
		return
	}
	steps := argumentSteps(c.Path)
	for _, tool := range l.reach[rule] {
		found := schemapath.Find(tool.schema, steps)
		defaulted := found.HasDefault && tool.has(func(r *placedRule) bool { return r.ValidateArgs })
		if found.Optional && !defaulted && !tool.has(func(r *placedRule) bool { return handlesAbsence(r, c.Path) }) {
			l.warn(CheckOptionalArgument, c.pointer, `%s is optional for %s, and a call that leaves it out gets past this %s; add "optional": true, or require that it exists`, c.Path, document.Quote(tool.name), c.field)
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
		return (entry.Match != "any" || len(entry.Conditions) == 1) &&
			slices.ContainsFunc(entry.Conditions, func(c Condition) bool { return c.Path == path && !holdsWhenAbsent(c) })
	}
	catches := func(entry Entry) bool {
		return (entry.Match == "any" || len(entry.Conditions) == 1) &&
			slices.ContainsFunc(entry.Conditions, func(c Condition) bool { return c.Path == path && holdsWhenAbsent(c) })
	}
	counts := func(limit Limit) bool {
		return len(limit.When) == 0 && (limit.IncrementFrom == path || limit.Per == path)
	}
	return slices.ContainsFunc(rule.Require, demands) || slices.ContainsFunc(rule.DenyIf, catches) ||
		slices.ContainsFunc(rule.ApprovalIf, catches) || slices.ContainsFunc(rule.Limits, counts)
}

// argumentSteps returns the steps of a path into the arguments, and nil for any
// other path, or one that can be anywhere in them.
func argumentSteps(path string) []jsonpath.Step {
	parsed, err := jsonpath.Parse(path)
	if err != nil || parsed.Root != jsonpath.Args || descends(&parsed) {
		return nil
	}
	return parsed.Steps
}
