package policy

import (
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/analysis"
)

const noteFreshCounter = "it is a new counter, so a caller who has used up the old one starts afresh"

func (t *terms) limits() (limits []*limit) {
	for _, r := range t.rules {
		limits = append(limits, r.limits...)
	}
	return limits
}

// compareLimits wants each call that a limit counted to be charged as much, to
// the same counter, under a maximum no higher. Since that is asked of every
// name, it holds for counters that are shared too.
func (q *inquiry) compareLimits() {
	tight, loose := q.tight, q.loose
	for _, l := range tight.limits() {
		applies := tight.predicate(l.when, false)
		var covering []analysis.Formula
		var successor *limit
		same := false
		for _, other := range loose.limits() {
			if other.counter == l.counter && other.perText == l.perText && q.readAlike(l.per) && q.chargesNoLess(other, l) && other.max <= l.max {
				when := loose.predicate(other.when, false)
				covering, same = append(covering, when.holds()), same || when.key == applies.key
			}
			if other.pointer == l.pointer || successor == nil && other.counter == l.counter {
				successor = other
			}
		}
		if same {
			continue
		}
		f := finding{pointer: l.pointer, tight: l.effect()}
		if renewed := slices.IndexFunc(loose.limits(), func(other *limit) bool { return q.renews(other, l) }); renewed >= 0 {
			successor, f.unsure, f.note = loose.limits()[renewed], true, noteFreshCounter
		}
		if successor != nil {
			f.loose = successor.effect()
		}
		goal := analysis.All(applies.holds(), analysis.Not(analysis.Any(covering...)))
		if f.unsure || len(covering) == 0 && l.when == nil {
			q.askIfAdmitted(f, goal, loose.counts...)
		} else {
			q.ask(f, question{goal: goal, given: loose.counts, shows: q.isAdmitted})
		}
	}
}

// readAlike reports whether both policies find the same value at a path, if there is one.
func (q *inquiry) readAlike(path *jsonpath.Path) bool {
	return path == nil || q.tight.keyFor(false, path) == q.loose.keyFor(false, path)
}

func (q *inquiry) chargesNoLess(l, than *limit) bool {
	samePath := func(a, b *jsonpath.Path) bool {
		return a == b || a != nil && b != nil && a.String() == b.String() && q.readAlike(a)
	}
	return samePath(l.maxFrom, than.maxFrom) && samePath(l.incrementFrom, than.incrementFrom) &&
		l.increment >= than.increment && (!l.refund || than.refund)
}

// scopesAround lists, for each scope, those whose counters are shared at least as widely.
var scopesAround = map[string][]string{
	"session": {"session", "grant", "server", "caller", "global"},
	"grant":   {"grant", "server", "caller", "global"},
	"server":  {"server", "global"},
	"caller":  {"caller", "global"},
	"global":  {"global"},
}

// renews reports whether l is on another counter than old, and in the long run allows no more.
func (q *inquiry) renews(l, old *limit) bool {
	windows := float64((old.window.Length()-1)/l.window.Length() + 1) // of l's, to span one of old's
	if l.window.Period() != 0 && l.window != old.window {
		windows++ // one of old's can lie across the start of one of l's
	}
	isNew := !slices.ContainsFunc(q.tight.limits(), func(other *limit) bool { return other.counter == l.counter && other.perText == l.perText })
	return isNew && q.chargesNoLess(l, old) && windows*float64(l.max) <= float64(old.max) && (l.per == nil || l.perText == old.perText) &&
		slices.Contains(scopesAround[old.scope], l.scope) && (l.when == nil || l.when.when() == old.when.when())
}

// effect says what the limit does to a call, with all that two limits can differ in.
func (l *limit) effect() string {
	text := "is limited to " + l.rate(l.max)
	if l.maxFrom != nil {
		text += fmt.Sprintf(" (or %v)", l.maxFrom)
	}
	if l.incrementFrom == nil && l.increment.String() != "1" {
		text += fmt.Sprintf(" at %v a call", l.increment)
	}
	text += map[string]string{
		"grant": " for each caller", "session": " for each session", "server": " for all callers",
		"caller": " for each caller on all servers", "global": " for all callers on all servers",
	}[l.scope]
	if l.per != nil {
		text += fmt.Sprintf(" and each %v", l.per)
	}
	if l.kind == "limit/"+l.scope {
		text += fmt.Sprintf(", as %q", l.name)
	}
	if l.refund {
		text += ", refunded on errors"
	}
	return text + l.when.when()
}

func (q *inquiry) compareThrottles() {
	describe := func(b *Bucket) string {
		return fmt.Sprintf("is throttled to %v a second, in bursts of %d", b.Rate.PerSecond, b.Rate.Burst)
	}
	for _, r := range q.tight.rules {
		bucket := r.throttle
		if bucket == nil {
			continue
		}
		f, kept := finding{pointer: bucket.Rule, tight: describe(bucket)}, false
		for _, other := range q.loose.rules {
			if other.throttle == nil {
				continue
			}
			same := other.throttle.Name == bucket.Name
			noMore := other.throttle.Rate.PerSecond <= bucket.Rate.PerSecond && other.throttle.Rate.Burst <= bucket.Rate.Burst
			isNew := q.tight.firstRule(func(old *rule) bool { return old.throttle != nil && old.throttle.Name == other.throttle.Name }) == nil
			if kept = kept || same && noMore; same {
				f.loose = describe(other.throttle)
			} else if isNew && noMore {
				f.loose, f.unsure, f.note = describe(other.throttle), true, noteFreshCounter
			}
		}
		if !kept {
			q.askIfAdmitted(f, analysis.Of(true))
		}
	}
}

// redactions returns what the rules take out of results, each with its pointer:
// the kinds that detectors find, and the regexes and paths.
func (t *terms) redactions() (kinds, others []clause) {
	for _, r := range t.rules {
		if r.result == nil {
			continue
		}
		add := func(list *[]clause, text string) {
			*list = append(*list, clause{key: text, pointer: r.pointer + "/result/redact", text: "has " + text + " redacted"})
		}
		rules := &r.result.redact
		for kind := detect.Kinds(1); kind != 0; kind <<= 1 {
			if rules.Kinds&kind != 0 {
				add(&kinds, "the kind "+kind.Name())
			}
		}
		for _, kind := range rules.HostKinds {
			add(&kinds, "the kind "+kind)
		}
		for _, re := range rules.Regexes {
			add(&others, fmt.Sprintf("matches of %q", re))
		}
		for _, steps := range rules.Paths {
			add(&others, jsonpath.Path{Root: jsonpath.ResultData, Steps: steps}.String())
		}
	}
	return kinds, others
}

func (q *inquiry) compareRedactions() {
	wasKinds, was := q.tight.redactions()
	isKinds, is := q.loose.redactions()
	for _, gone := range without(wasKinds, isKinds) {
		q.askIfAdmitted(finding{pointer: gone.pointer, tight: gone.text}, analysis.Of(true))
	}
	// A new regex or path may take out all that one which is gone did.
	added := without(is, was)
	for _, gone := range without(was, is) {
		f := finding{pointer: gone.pointer, tight: gone.text}
		if len(added) > 0 {
			f.loose, f.unsure, f.note = added[0].text, true, "it cannot be shown that this takes out as much"
		}
		q.askIfAdmitted(f, analysis.Of(true))
	}
}
