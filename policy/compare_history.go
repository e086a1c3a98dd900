package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// A record changes no decision but those of later calls. So less in a history is
// looser if a rule forbids on account of it, and more is if a rule permits.

// A historyUse is a way in which rules read a history: its count, or its values.
type historyUse struct {
	history string
	values  bool
}

// An effect is the set of things that more in a history can do.
type effect uint8

const (
	forbids effect = 1 << iota
	permits
	unclear // perhaps either

	either = forbids | permits
)

// permitsIf returns permits or forbids.
func permitsIf(yes bool) effect {
	if yes {
		return permits
	}
	return forbids
}

// opposite swaps forbids and permits.
func (e effect) opposite() effect {
	if e&either == 0 || e&either == either {
		return e
	}
	return e ^ either
}

// effectsOf returns what more in a history does under both policies, and what it
// may do. If one of them takes no notice, it can make neither looser than the other.
func effectsOf(h *history, count, values bool, a, b *edition) (sure, possible effect) {
	sure, possible = either, either
	for _, e := range [...]*edition{a, b} {
		known := e.effectOf(h.declared, count, values)
		if sure &= known; known&unclear == 0 {
			possible &= known
		}
	}
	if h.isShared() { // The policies of other servers may read it.
		possible |= permitsIf(h.onSuccess)
	}
	return sure, possible
}

func (e *edition) effectOf(history string, count, values bool) (all effect) {
	if e.uses == nil {
		e.uses = map[historyUse]effect{}
		for _, r := range e.allRules() {
			e.addHistoryUses(r)
		}
	}
	if count {
		all |= e.uses[historyUse{history, false}]
	}
	if values {
		all |= e.uses[historyUse{history, true}]
	}
	return all
}

// allRules returns the compiled rules, in the order of their ranks.
func (p *Policy) allRules() (rules []*rule) {
	for _, x := range append(slices.Collect(maps.Values(p.sections)), &p.tools) {
		rules = slices.AppendSeq(rules, maps.Values(x.categories))
		for _, list := range slices.AppendSeq(slices.Collect(maps.Values(x.byName)), maps.Values(x.byCategory)) {
			rules = append(rules, list...)
		}
		for _, pattern := range x.patterns {
			for _, spelling := range pattern.spellings {
				rules = append(rules, spelling.rule)
			}
		}
		if x.allTools != nil {
			rules = append(rules, x.allTools)
		}
	}
	slices.SortFunc(rules, func(a, b *rule) int { return a.rank - b.rank })
	return slices.Compact(rules)
}

func (e *edition) addHistoryUses(r *rule) {
	for _, en := range r.entries() {
		ifTrue := forbids
		switch is := func(other *entry) bool { return other != nil && other.pointer == en.pointer }; {
		case en.every:
			ifTrue = permits
		case slices.ContainsFunc(r.rememberItems(), func(item rememberItem) bool { return is(item.when) }):
			ifTrue = unclear
		case slices.ContainsFunc(r.approvalIf, func(other entry) bool { return is(&other) && en.any && len(en.conditions) > 1 }):
			ifTrue = forbids | unclear // being true spares a call the refusal for a condition that is undecidable
		}
		ifFalse := ifTrue.opposite()
		for _, cond := range en.conditions {
			rises, falls := cond.movesWithCount()
			ifSeen := ifTrue
			if cond.not {
				ifSeen = ifFalse
			}
			for _, name := range cond.op.Histories {
				e.uses[historyUse{name, true}] |= ifSeen
			}
			for _, h := range [...]*history{cond.history, cond.fromHistory} {
				if h == nil {
					continue
				}
				if rises {
					e.uses[historyUse{h.declared, false}] |= ifTrue
				}
				if falls {
					e.uses[historyUse{h.declared, false}] |= ifFalse
				}
				if cond.flips == nil {
					e.uses[historyUse{h.declared, false}] |= unclear
				}
			}
		}
	}
}

// movesWithCount reports whether a higher count can make a condition true, and false.
func (cond *condition) movesWithCount() (rises, falls bool) {
	for _, count := range cond.flips {
		value, _ := new(arguments.Encoder).Int(count) // which cannot fail
		holds := cond.test(cursor{value: value}, arguments.Value{}, new(operator.Scratch))
		rises, falls = rises || holds >= operator.Undecidable, falls || holds <= operator.Undecidable
	}
	return rises, falls
}

// A recording is a way in which a call adds to a history.
type recording struct {
	clause         // satisfied if it does
	target  string // what it adds
	history *history
	values  bool // it keeps some
	late    bool // it reads the result
}

func (t *terms) recordings() (all []recording) {
	recorded := map[*history]bool{}
	for _, r := range t.rules {
		for i, h := range r.records {
			if !recorded[h] {
				item := rememberItem{history: h, pointer: itemPointer(r.pointer+"/records", i)}
				recorded[h], all = true, append(all, t.recording(&item, false))
			}
		}
		for i, item := range r.rememberItems() {
			all = append(all, t.recording(&item, i >= len(r.remembers)))
		}
	}
	return all
}

func (t *terms) recording(item *rememberItem, late bool) recording {
	when := t.predicate(item.when, late)
	applies := when.atLeast(operator.FalseAsWritten)
	if item.history.onSuccess {
		applies = when.atLeast(operator.True)
	}
	target := fmt.Sprintf("%q %v %p %v %v", item.history.declared, item.value, item.find, late, t.keyFor(late, item.value))
	text := "is recorded in " + item.describe() + item.when.when()
	return recording{clause{target + when.key, item.pointer, text, applies, false}, target, item.history, item.value != nil, late}
}

// surplus returns the recordings that are left once each of the others has cancelled one.
func surplus(recordings, others []recording) []recording {
	recordings = slices.Clone(recordings)
	for _, other := range others {
		if i := slices.IndexFunc(recordings, func(r recording) bool { return r.key == other.key }); i >= 0 {
			recordings = slices.Delete(recordings, i, i+1)
		}
	}
	return recordings
}

func (q *inquiry) compareRecords() {
	was, is := q.tight.recordings(), q.loose.recordings()
	gone, added := surplus(was, is), surplus(is, was)
	for _, r := range gone {
		other, goal := r.counterpart(gone, added)
		q.askOfHistory(finding{pointer: r.pointer, tight: r.text, loose: other}, goal, r, forbids)
	}
	for _, r := range added {
		other, goal := r.counterpart(added, gone)
		q.askOfHistory(finding{pointer: r.pointer, inLoose: true, tight: other, loose: r.text}, goal, r, permits)
	}
	q.compareInnerRecords()
	q.compareResultRecords(was)
}

// compareResultRecords is for a result that only the looser policy cannot read,
// for a key in another letter case, and so keeps no values from.
func (q *inquiry) compareResultRecords(recordings []recording) {
	if !slices.ContainsFunc(q.loose.rules, func(r *rule) bool { return len(unreadBy(q.tight, r.resultShape(), (*rule).resultShape)) > 0 }) {
		return
	}
	for _, r := range recordings {
		if _, possible := effectsOf(r.history, true, r.values, q.tight.edition, q.loose.edition); r.late && possible != 0 {
			note := "the rules read more keys of the result, and one in another letter case makes it unreadable"
			q.askIfAdmitted(finding{pointer: r.pointer, unsure: true, tight: r.text, loose: r.text, note: note}, analysis.Of(true))
		}
	}
}

// counterpart returns the one recording among others that has taken r's place,
// if any, and when r applies and it does not.
func (r recording) counterpart(own, others []recording) (text string, goal analysis.Formula) {
	unlike := func(other recording) bool { return other.target != r.target }
	own, others = slices.DeleteFunc(slices.Clone(own), unlike), slices.DeleteFunc(slices.Clone(others), unlike)
	if len(own) != 1 || len(others) != 1 {
		return "", r.satisfied
	}
	return others[0].text, analysis.All(r.satisfied, analysis.Not(others[0].satisfied))
}

func (q *inquiry) askOfHistory(f finding, goal analysis.Formula, r recording, loosens effect) {
	switch sure, possible := effectsOf(r.history, true, r.values, q.tight.edition, q.loose.edition); {
	case sure&loosens != 0:
		q.ask(f, question{goal: goal, given: q.loose.counts, shows: q.isAdmitted})
	case possible&loosens != 0:
		f.unsure, f.note = true, r.history.whyUnclear()
		q.askIfAdmitted(f, goal, q.loose.counts...)
	}
}

func (h *history) isShared() bool { return h.scope == "caller" || h.scope == "global" }

func (h *history) whyUnclear() string {
	if h.isShared() {
		return "the policies of other servers may read that history"
	}
	return "it cannot be told what that does to the rules that read the history"
}

// compareInnerRecords is for inner calls that only the looser policy judges, and so records.
func (q *inquiry) compareInnerRecords() {
	for _, c := range without(q.loose.checks, q.tight.checks) {
		if q.loose.firstRule(func(r *rule) bool { return r.forwards != nil && c.pointer == r.pointer+"/forwards" }) == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(q.loose.histories)) {
			h := q.loose.histories[name]
			if _, possible := effectsOf(h, true, true, q.tight.edition, q.loose.edition); !h.onSuccess && possible&permits != 0 {
				note := fmt.Sprintf("they may add to the history %q, which may permit other calls", name)
				q.askIfAdmitted(finding{pointer: c.pointer, inLoose: true, unsure: true, loose: c.text, note: note}, analysis.Of(true))
			}
		}
	}
}

// looserHistories compares the declarations of the histories that both policies have.
func looserHistories(tight, loose *edition) (found []finding) {
	for _, name := range slices.Sorted(maps.Keys(tight.histories)) {
		was, is := tight.histories[name], loose.histories[name]
		if is == nil {
			continue
		}
		// The effects under which the change is looser, and those under which it may be.
		var loosens, mayLoosen effect
		switch {
		case was.scope != is.scope:
			mayLoosen = either
		case is.window.Length() < was.window.Length():
			loosens = forbids
		case is.window.Length() > was.window.Length():
			loosens, mayLoosen = permits, forbids // since it starts empty
		}
		if was.onSuccess != is.onSuccess {
			loosens |= permitsIf(!is.onSuccess)
		}
		sure, possible := effectsOf(was, true, true, tight, loose)
		_, alsoPossible := effectsOf(is, true, true, tight, loose)
		sure, possible = sure&loosens, (possible|alsoPossible)&(loosens|mayLoosen)
		if was.ignoreCase != is.ignoreCase {
			// Either way, what was kept with capitals is no longer found.
			loosens = permitsIf(is.ignoreCase)
			ofValues, possibleOfValues := effectsOf(was, false, true, tight, loose)
			sure, possible = sure|ofValues&loosens, possible|possibleOfValues&(loosens|forbids)
		}
		f := finding{pointer: document.Append("/history", name), tight: was.describe(), loose: is.describe()}
		if f.unsure = sure == 0; f.unsure && possible == forbids {
			f.note = "what was recorded before the change may be forgotten"
		} else if f.unsure {
			f.note = was.whyUnclear()
		}
		if possible != 0 {
			found = append(found, f)
		}
	}
	return found
}

func (h *history) describe() string {
	kept := "calls"
	if h.onSuccess {
		kept = "successes"
	}
	text := fmt.Sprintf("%q keeps %s for %v, by %s", h.declared, kept, h.window, h.scope)
	if h.ignoreCase {
		text += ", in any case"
	}
	return text
}
