package policy

import (
	"cmp"
	"slices"

	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// An inquiry looks for what one policy lets a subject do that another does not.
type inquiry struct {
	*analyst
	tight, loose *terms
	found        []finding
}

const (
	maxTries    = 12 // scenes that are evaluated for one question
	noteUnsure  = "it cannot be shown that this admits nothing new"
	noteNoWork  = "the policies are too intricate to finish"
	noteZones   = "the time zone has changed"
	noteDefault = "a default in the tool's schema may now satisfy it"
)

func (a *analyst) looser(tight, loose *terms) []finding {
	q := &inquiry{analyst: a, tight: tight, loose: loose}
	switch {
	case loose.refusal.code != "":
	case tight.refusal.code != "":
		q.compareRefusal()
	default:
		q.compareClauses(false)
		q.comparePins()
		q.compareValidation()
		q.compareLimits()
		q.compareThrottles()
		q.compareRecords()
		q.compareRedactions()
		// These come with most other changes, and are told only if nothing else is.
		q.asLastResort(func() { q.compareClauses(true) })
		q.asLastResort(q.askDefaults)
		q.asLastResort(q.compareKeys)
		q.asLastResort(q.compareReading)
	}
	q.asLastResort(q.compareListing)
	return q.found
}

// asLastResort keeps one finding of look's, if it says more than those so far.
func (q *inquiry) asLastResort(look func()) {
	known := len(q.found)
	if slices.ContainsFunc(q.found, isSure) {
		return
	}
	look()
	if i := slices.IndexFunc(q.found, isSure); i >= 0 {
		q.found = append(q.found[:known], q.found[i])
	} else {
		q.found = q.found[:max(known, min(len(q.found), 1))]
	}
}

// A question asks whether some call that the looser policy admits is as the goal says.
type question struct {
	goal  analysis.Formula
	given []clause // beyond admission

	withResult bool
	shows      func(*Witness) bool // whether a call is an answer; it may change the call
}

// ask adds f unless the answer is no.
func (q *inquiry) ask(f finding, question question) {
	known := slices.Concat(q.loose.admission(), question.given)
	if q.ruledOut(question.goal, known) {
		return
	}
	rest := slices.Concat(formulasOf(q.loose.checks), formulasOf(q.loose.counts), formulasOf(question.given), q.loose.hints)
	tries := 0
	for scene := range q.Examples(question.goal, rest...) {
		w := q.loose.witnessOf(scene)
		if question.withResult {
			w.Result = resultOf(scene)
		}
		for _, w := range q.completions(w) {
			if question.shows(w) {
				if w.Before != w.After {
					f.witness = w
				}
				q.found = append(q.found, f)
				return
			}
		}
		if tries++; tries == maxTries {
			break
		}
	}
	f.unsure, f.note = true, cmp.Or(f.note, q.whyUnsure())
	q.found = append(q.found, f)
}

// ruledOut tries first with the clauses that have changed, which are few.
func (q *inquiry) ruledOut(goal analysis.Formula, known []clause) bool {
	changed := without(known, slices.Concat(q.tight.checks, q.tight.counts, q.tight.approvals, q.tight.withholds))
	return len(changed) < len(known) && q.Impossible(append([]analysis.Formula{goal}, formulasOf(changed)...)...) ||
		q.Impossible(append([]analysis.Formula{goal}, formulasOf(known)...)...)
}

func (q *inquiry) whyUnsure() string {
	switch {
	case q.Exhausted():
		return noteNoWork
	case q.differsInZone():
		return noteZones
	case q.loose.defaults && !q.tight.defaults:
		return noteDefault
	}
	return noteUnsure
}

// without returns the clauses that are not among the others.
func without(clauses, others []clause) []clause {
	keys := make(map[string]bool, len(others))
	for i := range others {
		keys[others[i].key] = true
	}
	return slices.DeleteFunc(slices.Clone(clauses), func(c clause) bool { return keys[c.key] })
}

// compareRefusal is for a name that only the tighter policy refuses.
func (q *inquiry) compareRefusal() {
	refusal := q.tight.refusal
	f := finding{pointer: refusal.rule, tight: "is denied", loose: "is allowed"}
	switch {
	case refusal.code == Hidden:
		f.tight = "is hidden"
	case refusal.code == InvalidCall, q.tight.miscased:
		f.pointer, f.tight = q.tight.kind.pointer()+"/default", "is refused for its spelling"
	case refusal.code == NotListed:
		f.tight = "is denied by default"
		if r := q.loose.firstRule(func(r *rule) bool { return r.covers }); r != nil {
			f.pointer, f.inLoose = r.pointer, true
		}
	}
	if q.loose.first(RequireApproval) != nil {
		f.loose = "needs approval"
	} else if len(q.loose.checks)+len(q.loose.approvals) > 0 {
		f.loose = "is allowed on conditions"
	}
	q.ask(f, question{shows: q.isLooser})
}

// compareClauses asks, of each clause that only the tighter policy has, whether
// the looser one spares a call that fails it.
func (q *inquiry) compareClauses(minor bool) {
	tight, loose := q.tight, q.loose
	compare := func(clauses, others, given []clause, withResult bool) {
		added := without(others, clauses)
		for _, c := range without(clauses, others) {
			if c.minor != minor {
				continue
			}
			f := finding{pointer: c.pointer, tight: c.text, loose: successorOf(c, added)}
			if f.tight == f.loose && !q.differsInZone() && tight.defaults == loose.defaults {
				f.note = "what this reads has changed, such as what a history always has"
			}
			q.ask(f, question{goal: analysis.Not(c.satisfied), given: given, withResult: withResult, shows: q.isLooser})
		}
	}
	compare(tight.checks, loose.checks, nil, false)
	compare(tight.counts, loose.counts, loose.counts, false)
	compare(tight.approvals, loose.approvals, loose.approvals, false)
	compare(tight.withholds, loose.withholds, slices.Concat(loose.counts, loose.withholds), true)
}

// successorOf returns the text of the clause that has taken the place of c, if any.
func successorOf(c clause, added []clause) string {
	added = slices.DeleteFunc(slices.Clone(added), func(other clause) bool { return other.minor != c.minor })
	if i := slices.IndexFunc(added, func(other clause) bool { return other.pointer == c.pointer }); i >= 0 {
		return added[i].text
	}
	// A rule that always asks, and one that asks on a condition, are each other's.
	if len(added) == 1 && (c.key == "" || added[0].key == "") {
		return added[0].text
	}
	return ""
}

// askIfAdmitted adds f, which needs no witness, if an admitted call can be as the goal says.
func (q *inquiry) askIfAdmitted(f finding, goal analysis.Formula, given ...clause) {
	if !q.ruledOut(goal, slices.Concat(q.loose.admission(), given)) {
		q.found = append(q.found, f)
	}
}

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
