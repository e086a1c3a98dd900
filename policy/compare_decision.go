package policy

import (
	"cmp"
	"slices"

	"github.com/toolbailiff/bailiff/policy/internal/analysis"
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
	w, ruledOut := q.answer(question)
	switch {
	case ruledOut:
		return
	case w == nil:
		f.unsure, f.note = true, cmp.Or(f.note, q.whyUnsure())
	case w.Before != w.After:
		f.witness = w
	}
	q.found = append(q.found, f)
}

// askIfAdmitted adds f as it is, unless no admitted call is as the goal says.
func (q *inquiry) askIfAdmitted(f finding, goal analysis.Formula, given ...clause) {
	if _, ruledOut := q.answer(question{goal: goal, given: given, shows: q.isAdmitted}); !ruledOut {
		q.found = append(q.found, f)
	}
}

// answer returns a call that is an answer, or else whether there can be none. Most
// proofs need only the clauses that have changed, so those are tried first.
func (q *inquiry) answer(question question) (w *Witness, ruledOut bool) {
	impossible := func(clauses []clause) bool {
		return q.Impossible(append([]analysis.Formula{question.goal}, formulasOf(clauses)...)...)
	}
	known := slices.Concat(q.loose.admission(), question.given)
	changed := without(known, slices.Concat(q.tight.checks, q.tight.counts, q.tight.approvals, q.tight.withholds))
	if impossible(changed) {
		return nil, true
	}
	if w = q.example(question); w != nil {
		return w, false
	}
	return nil, len(changed) < len(known) && impossible(known)
}

func (q *inquiry) example(question question) *Witness {
	rest := slices.Concat(formulasOf(q.loose.checks), formulasOf(q.loose.counts), formulasOf(question.given), q.loose.hints)
	tries := 0
	for scene := range q.Examples(question.goal, rest...) {
		w := q.loose.witnessOf(scene)
		if question.withResult {
			w.Result = resultOf(scene)
		}
		calls := q.completions(w)
		if i := slices.IndexFunc(calls, question.shows); i >= 0 {
			return calls[i]
		}
		if tries++; tries == maxTries {
			break
		}
	}
	return nil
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
