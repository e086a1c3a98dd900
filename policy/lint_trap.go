package policy

import (
	"reflect"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/schemapath"
)

// lintTraps warns of conditions that read well and do something else.
func (l *linter) lintTraps(rule *placedRule) {
	for _, c := range rule.conditions() {
		path, _ := jsonpath.Parse(c.Path) // as it did when the policy was loaded
		required := c.field == "require"
		switch {
		case c.Op == "in" && required && !c.Not && path.Root.OfCaller() && path.Many():
			l.warn(CheckEveryElement, c.pointer, `every element of %s must be in the list, so a caller with one more is refused; `+
				`if any one will do, use "contains" for each, with "match": "any"`, c.Path)
		case c.Op == "host_in" && (required && c.Not || c.field == "deny_if" && !c.Not):
			l.warn(CheckHostDenyList, c.pointer, "another name for the same machine, or a redirect, gets past a list of forbidden hosts; "+
				"require the hosts that are allowed, or block the others in the network")
		case c.Op == "path_glob" && someText(c.Value, func(glob string) bool { return strings.HasPrefix(glob, "~") }):
			l.warn(CheckTildePath, c.pointer+"/value", "a policy does not know where ~ is, so it refuses each path that might lead there in another way; write the absolute path")
		}
		passesWithout := c.Optional && c.field != "when" && required != c.Not
		if passesWithout && !rule.covers && rule.pointer != "/all_tools" && path.Root == jsonpath.Args && c.Find == "" {
			l.lintOptionalRestriction(rule, c)
		}
	}
}

// lintOptionalRestriction warns of an optional condition on tools that may not
// all have its argument.
func (l *linter) lintOptionalRestriction(rule *placedRule, c placedCondition) {
	const advice = `; drop "optional", and put the tools that need no check under "except"`
	if len(l.tools) == 0 {
		if len(rule.categories) > 0 || slices.ContainsFunc(rule.tools, func(n placedName) bool { return match.IsGlob(n.name) }) {
			l.warn(CheckOptionalRestriction, c.pointer, "a tool that has no %s, or has it under another name, gets past this restriction"+advice, c.Path)
		}
		return
	}
	steps := argumentSteps(c.Path)
	for _, tool := range l.reach[rule] {
		if schemapath.Find(tool.schema, steps).Lacking {
			l.warn(CheckOptionalRestriction, c.pointer, "%s has no %s, so it always gets past this restriction"+advice, document.Quote(tool.name), c.Path)
			return
		}
	}
}

// lintOpenness warns of a policy that covers every tool and checks nothing.
func (l *linter) lintOpenness() {
	closes := func(kind Kind) bool {
		section := l.doc.section(kind)
		return section != nil && (section.Default == Deny || len(section.Hide) > 0)
	}
	coversAll := l.doc.Default == Allow || len(l.doc.Categories) == len(categoryOrder)
	if coversAll && len(l.doc.Hide) == 0 && !slices.ContainsFunc(sectionKinds[:], closes) && !slices.ContainsFunc(l.rules, checksSomething) {
		l.warn(CheckAllowsEverything, "/default", `this policy allows every call, with no condition or limit; start from "default": "deny", or from what bailiff scan recommends`)
	}
}

func checksSomething(placed *placedRule) bool {
	rule := *placed.Rule
	rule.Description, rule.Reason, rule.Records = "", "", nil
	if rule.Action == Allow {
		rule.Action = ""
	}
	return !reflect.ValueOf(rule).IsZero()
}

// lintFacts warns of a declaration that nothing reads.
func (l *linter) lintFacts() {
	for i, name := range l.doc.Facts {
		if !l.policy.readFacts[name] {
			l.warn(CheckNoEffect, itemPointer("/facts", i), "no rule of this policy reads the fact %s", document.Quote(name))
		}
	}
}
