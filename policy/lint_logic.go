package policy

import (
	"slices"

	"github.com/toolbailiff/bailiff/policy/internal/analysis"
)

// lintLogic warns of what the analysis behind [Compare] proves to be impossible.
// Each rule is taken alone, and then with those that apply wherever it does.
func (l *linter) lintLogic() {
	a := newAnalyst()
	e, rules := a.edition(l.policy), l.policy.allRules()
	defaults := slices.ContainsFunc(rules, func(r *rule) bool { return r.validateArgs })
	impossible := func(clauses []clause, more ...analysis.Formula) bool {
		return a.Impossible(append(more, formulasOf(clauses)...)...)
	}
	for _, r := range rules {
		placed := l.byPointer[r.pointer]
		if placed == nil || refusesAlways(placed) || len(r.entries()) == 0 {
			continue
		}
		t := &terms{edition: e, subject: &subject{kind: placed.kind}, defaults: defaults}
		t.addRule(r)
		own := len(t.checks)
		if i := slices.IndexFunc(t.checks, func(c clause) bool { return impossible([]clause{c}) }); i >= 0 {
			l.warn(CheckUnsatisfiable, t.checks[i].pointer, "no call can get past this entry, so every call is refused")
			continue
		}
		if impossible(t.checks) {
			l.warn(CheckUnsatisfiable, r.pointer, "no call can get past all these entries together, so every call is refused")
			continue
		}
		for _, other := range l.companionsOf(placed, r) {
			alone := &terms{edition: e, subject: t.subject, defaults: defaults}
			if alone.addRule(other); !impossible(alone.checks) {
				t.checks = append(t.checks, alone.checks...)
			}
		}
		if own > 0 && own < len(t.checks) && impossible(t.checks) && !impossible(t.checks[own:]) {
			l.warn(CheckUnsatisfiable, r.pointer, "no call can get past both this rule and the others that apply with it, so every call is refused")
			continue
		}
		l.lintEntries(t, r)
	}
}

// companionsOf returns the other rules that apply to every call that r does.
func (l *linter) companionsOf(placed *placedRule, r *rule) []*rule {
	var found rulesInForce
	if r.exact {
		found.find(l.policy.index(placed.kind), placed.tools[0].name, "")
	} else if all := l.policy.tools.allTools; all != nil && placed.kind == KindTool {
		found.rules = []*rule{all}
	}
	return slices.DeleteFunc(found.rules, func(other *rule) bool { return other == r })
}

// lintEntries warns of the entries that are never true. The first of t's checks
// are r's own.
func (l *linter) lintEntries(t *terms, r *rule) {
	lint := func(en *entry, late bool, passed []clause) {
		if en == nil {
			return
		}
		switch fires := t.predicate(en, late).holds(); {
		case t.analyst.Impossible(fires):
			l.warn(CheckNeverFires, en.pointer, "these conditions are never true together")
		case !t.analyst.Impossible(formulasOf(passed)...) && t.analyst.Impossible(append(formulasOf(passed), fires)...):
			l.warn(CheckNeverFires, en.pointer, "every call for which this is true has already been refused")
		}
	}
	for i := range r.denyIf {
		// One that repeats another rule is a second line of defence, and is left alone.
		lint(&r.denyIf[i], false, t.checks[:len(r.require)])
	}
	for i := range r.approvalIf {
		lint(&r.approvalIf[i], false, t.checks)
	}
	for _, limit := range r.limits {
		lint(limit.when, false, t.checks)
	}
	for i := range r.withholdIf() {
		lint(&r.withholdIf()[i], true, t.checks)
	}
	for i, item := range r.rememberItems() {
		lint(item.when, i >= len(r.remembers), t.checks)
	}
}
