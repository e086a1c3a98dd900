package policy

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

func (l *linter) lintConditions(rule *placedRule) {
	for i, entry := range rule.Require {
		if len(entry.Conditions) == 0 {
			l.warn(CheckNoEffect, itemPointer(rule.pointer+"/require", i), "an entry with no conditions is always true, so it requires nothing")
		}
	}
	for _, c := range rule.conditions() {
		if c.Op == "path_glob" && usesShellGlob(c.Value) {
			l.warn(CheckNoEffect, c.pointer+"/value", "only * and ** are special in a glob, so ?, [a-z] and {a,b} match just themselves; give a list of globs")
		}
		// A regex admits what it matches in require, and under "not" in the others.
		admits := c.field == "require" && !c.Not || (c.field == "deny_if" || c.field == "approval_if" || c.field == "withhold_if") && c.Not
		var pattern string
		if c.Op == "regex" && admits && json.Unmarshal(c.Value, &pattern) == nil && !isAnchored(pattern) {
			l.warn(CheckUnanchoredRegex, c.pointer+"/value", "%s accepts any string that holds a match; write ^(?:…)$, or use starts_with, ends_with or contains if that is meant", document.Quote(pattern))
		}
	}
}

// usesShellGlob reports whether a glob, or one in a list, has what only a shell would expand.
func usesShellGlob(value json.RawMessage) bool {
	return someText(value, func(glob string) bool { return strings.ContainsAny(glob, "?[{") })
}

// someText reports whether a value is a string, or a list with one, for which is holds.
func someText(value json.RawMessage, is func(string) bool) bool {
	node, _ := document.Parse(value)
	return node != nil && slices.ContainsFunc(append(node.Items, node), func(n *document.Node) bool { return is(n.Text) })
}

// isAnchored reports whether every match of a regex is the whole string.
func isAnchored(pattern string) bool {
	re, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil && hasAnchor(re, syntax.OpBeginText) && hasAnchor(re, syntax.OpEndText)
}

func hasAnchor(re *syntax.Regexp, anchor syntax.Op) bool {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return hasAnchor(part, anchor) })
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(branch *syntax.Regexp) bool { return !hasAnchor(branch, anchor) })
	default:
		return re.Op == anchor
	}
}

func (l *linter) lintLimits(rule *placedRule) {
	const advice = `; add a limit with "scope": "grant" and no "per"`
	exposed := func() bool {
		return slices.ContainsFunc(l.subjectsOf(rule), func(s *lintSubject) bool { return !s.has(hasFirmLimit) })
	}
	if rate := rule.RateLimit; rate != nil && isPerSession(rate) && exposed() {
		l.warn(CheckRenewableLimit, rule.pointer+"/rate_limit", `this counts each session apart, and a client can always open another; set "scope": "grant", or add a limit that has it`)
	}
	for i, limit := range rule.Limits {
		pointer := itemPointer(rule.pointer+"/limits", i)
		scope := cmp.Or(limit.Scope, "grant")
		switch {
		case scope == "session" && exposed():
			l.warn(CheckRenewableLimit, pointer, "this counts each session apart, and a client can always open another"+advice)
		case readsArguments(limit.Per) && exposed():
			l.warn(CheckRenewableLimit, pointer, "this counts each value of %s apart, and a client can always send another"+advice, limit.Per)
		}
		if jsonpath.RootOf(limit.Per) == jsonpath.Claims && (scope == "grant" || scope == "session" || scope == "caller") {
			l.warn(CheckPerClaim, pointer+"/per", `under %s scope each caller has a counter of its own, whatever its %s; use "scope": "server" to share one`, scope, limit.Per)
		}
	}
}

func isPerSession(rate *RateLimit) bool { return rate.Scope == "" || rate.Scope == "session" }

func readsArguments(path string) bool { return jsonpath.RootOf(path) == jsonpath.Args }

// hasFirmLimit reports whether a rule has a limit that nothing a client sends can renew or avoid.
func hasFirmLimit(rule *placedRule) bool {
	return rule.RateLimit != nil && !isPerSession(rule.RateLimit) || slices.ContainsFunc(rule.Limits, func(limit Limit) bool {
		return limit.Scope != "session" && !readsArguments(limit.Per) && len(limit.When) == 0
	})
}

func (l *linter) lintHistory() {
	recorded, keepsValues := map[string]bool{}, map[string]bool{}
	for name, history := range l.doc.History {
		recorded[name] = history.Scope == "caller" // Another server's policy may add to it.
		keepsValues[name] = recorded[name]
	}
	for _, rule := range l.rules {
		for _, name := range rule.Records {
			recorded[name] = true
		}
		for _, item := range rule.Remembers {
			recorded[item.History], keepsValues[item.History] = true, keepsValues[item.History] || item.Value != ""
		}
	}
	for _, rule := range l.rules {
		for _, c := range rule.conditions() {
			if c.Op != "seen_in" {
				continue
			}
			op, _ := operator.Compile(c.Op, c.Value, operator.Options{}) // The policy has loaded.
			for _, name := range op.Histories {
				if recorded[name] = true; !keepsValues[name] {
					l.warn(CheckNoEffect, c.pointer+"/value", `no rule of this policy remembers a "value" in %s, so only what the host remembers is ever seen there`, document.Quote(name))
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.doc.History)) {
		if !recorded[name] {
			l.warn(CheckNoEffect, document.Append("/history", name), `no rule of this policy has %s in its "records", so it stays at 0`, document.Quote(name))
		}
	}
}
