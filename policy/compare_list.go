package policy

import (
	"cmp"
	"slices"

	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// compareListing looks for a name that is listed for a caller, and was not.
func (q *inquiry) compareListing() {
	if q.loose.isUnlisted() {
		return
	}
	tight, loose := q.tight, q.loose
	f := finding{pointer: cmp.Or(tight.refusal.rule, "/list"), tight: "is left out of the list", loose: "is listed"}
	if tight.refusal.code != Hidden && tight.listCallable && !loose.listCallable {
		f.pointer = "/list"
	}
	if r := tight.pinnedOnlyHere(loose); r != nil && !tight.isUnlisted() {
		repinned := loose.pinnedOnlyHere(tight) != nil
		q.found = append(q.found, finding{pointer: r.pointer + "/pin", unsure: repinned, tight: "is left out of the list unless it matches this pin"})
	}
	if tight.listCallable && tight.validator() != nil && (!loose.listCallable || loose.validator() == nil) && !tight.isUnlisted() {
		q.found = append(q.found, finding{pointer: "/list", tight: "is left out of the list if its schema cannot be used"})
	}
	was := tight.listingClauses()
	if tight.isUnlisted() {
		was = []clause{{satisfied: analysis.Of(false)}}
	}
	is := loose.listingClauses()
	for _, c := range without(was, is) {
		formulas := append([]analysis.Formula{analysis.Not(c.satisfied)}, formulasOf(is)...)
		if !q.Impossible(formulas...) {
			f.unsure = true
			for range q.Examples(formulas[0], formulas[1:]...) {
				f.unsure = false
				break
			}
			q.found = append(q.found, f)
		}
	}
}

func (t *terms) isUnlisted() bool {
	code := t.refusal.code
	return t.first(Hide) != nil || code != "" && (t.listCallable || t.kind != KindTool && code != Denied)
}

// listingClauses returns what a caller must satisfy to see the subject listed.
func (t *terms) listingClauses() (clauses []clause) {
	if !t.listCallable {
		return nil
	}
	for _, r := range t.rules {
		for _, en := range slices.Concat(r.require, r.denyIf) {
			fixed := en
			fixed.conditions = slices.DeleteFunc(slices.Clone(en.conditions), (*condition).varies)
			if en.any == en.every && len(fixed.conditions) < len(en.conditions) {
				continue // one that varies may settle it
			}
			if p := t.predicate(&fixed, false); en.every {
				clauses = append(clauses, clause{key: "require " + p.key, satisfied: p.atLeast(operator.True)})
			} else if !en.any || len(fixed.conditions) > 0 {
				clauses = append(clauses, clause{key: "deny " + p.key, satisfied: p.isFalse()})
			}
		}
	}
	return clauses
}
