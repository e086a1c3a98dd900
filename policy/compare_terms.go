package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// The terms of a subject are all that one policy asks of its calls.
type terms struct {
	*edition
	*subject
	nameRuling
	defaults bool // its conditions may read defaults from the tool's schema

	checks    []clause // a call that fails one is refused
	approvals []clause // a call that fails one is held for approval
	withholds []clause // a call that fails one has its result withheld
	counts    []clause // a limit refuses a call that fails one, unless it is CheckOnly
	overMax   []clause // the same, for a call that costs more than the limit's max

	hints []analysis.Formula // what else a witness should satisfy
}

// A clause is one thing that a call must satisfy, to be spared something.
type clause struct {
	key           string // the same for clauses that the same calls satisfy
	pointer, text string
	satisfied     analysis.Formula
	minor         bool // it is only about values that cannot be judged
}

// A nameRuling is what a policy makes of a name, whatever the arguments.
type nameRuling struct {
	rulesInForce
	refusal verdict
}

func (e *edition) find(s *subject) (ruling nameRuling) {
	if !e.Governs(s.kind) {
		return ruling
	}
	ev := newEvaluation(e.Policy, &Caller{}, &Facts{Categories: map[string]Category{s.Name: s.category}}, nil)
	defer ev.release()
	ev.kind = s.kind
	c := ev.begin(0, s.Name)
	// What is wrong with one URI need not be wrong with the rest of its class.
	_ = c.checkName() && (!s.Exact || c.checkURI()) && c.checkHidden() && c.checkListed() && c.checkDenied()
	return nameRuling{rulesInForce{rules: slices.Clone(c.rules), miscased: c.miscased}, ev.refusal}
}

// treatment is the same for subjects whose calls the policy treats alike.
func (e *edition) treatment(s *subject) string {
	ruling := e.find(s)
	key := fmt.Append(nil, ruling.refusal.code, ruling.refusal.rule, ruling.miscased)
	for _, r := range ruling.rules {
		key = strconv.AppendInt(append(key, ' '), int64(r.rank), 10)
		if (r.pin != "" || r.validateArgs) && s.definition != nil || r.readsName(s) {
			key = strconv.AppendQuote(key, s.Name)
		}
	}
	return string(key)
}

func (r *rule) readsName(s *subject) bool {
	for _, en := range r.entries() {
		if slices.ContainsFunc(en.conditions, func(cond *condition) bool { return s.followsName(&cond.path) || s.followsName(cond.from) }) {
			return true
		}
	}
	return slices.ContainsFunc(r.limits, func(l *limit) bool { return s.followsName(l.per) || s.followsName(l.incrementFrom) })
}

// entries returns every entry of the rule, with each when.
func (r *rule) entries() []entry {
	entries := slices.Concat(r.require, r.denyIf, r.approvalIf, r.withholdIf())
	for _, l := range r.limits {
		if l.when != nil {
			entries = append(entries, *l.when)
		}
	}
	for _, item := range r.rememberItems() {
		if item.when != nil {
			entries = append(entries, *item.when)
		}
	}
	return entries
}

func (r *rule) withholdIf() []entry {
	if r.result == nil {
		return nil
	}
	return r.result.withholdIf
}

func (r *rule) rememberItems() []rememberItem {
	if r.result == nil {
		return r.remembers
	}
	return slices.Concat(r.remembers, r.result.remembers)
}

func (e *edition) termsFor(s *subject) *terms {
	t := &terms{edition: e, subject: s, nameRuling: e.find(s)}
	t.defaults = t.validator() != nil && (s.definition == nil || mayGiveDefaults(s.definition))
	if t.refusal.code == "" {
		for _, r := range t.rules {
			t.addRule(r)
		}
	}
	return t
}

func mayGiveDefaults(d *Definition) bool {
	return bytes.Contains(d.rawInputSchema(), []byte(`"default"`)) || bytes.Contains(d.rawInputSchema(), []byte(`\u00`))
}

func (t *terms) firstRule(has func(*rule) bool) *rule {
	if i := slices.IndexFunc(t.rules, has); i >= 0 {
		return t.rules[i]
	}
	return nil
}

func (t *terms) validator() *rule { return t.firstRule(func(r *rule) bool { return r.validateArgs }) }

func (t *terms) addRule(r *rule) {
	for i := range r.require {
		en := &r.require[i]
		p := t.predicate(en, false)
		text := "requires that" + strings.TrimPrefix(en.when(), " when")
		t.checks = append(t.checks, clause{"require " + p.key, en.pointer, text, p.atLeast(operator.True), false})
	}
	for i := range r.denyIf {
		en := &r.denyIf[i]
		p := t.predicate(en, false)
		t.checks = append(t.checks, clause{"deny " + p.key, en.pointer, "is refused" + en.when(), p.isFalse(), false})
	}
	if r.action == RequireApproval {
		t.approvals = append(t.approvals, clause{"", r.actionPointer, "needs approval", analysis.Of(false), false})
	}
	for i := range r.approvalIf {
		en := &r.approvalIf[i]
		p := t.predicate(en, false)
		t.approvals = append(t.approvals, clause{p.key, en.pointer, "needs approval" + en.when(), p.isFalse(), false})
		t.checks = append(t.checks, decidability(en, p))
	}
	if r.forwards != nil {
		t.addForwards(r)
	}
	for _, l := range r.limits {
		t.addLimit(l)
	}
	if r.result != nil {
		t.addResult(r)
	}
}

func decidability(en *entry, p predicate) clause {
	return clause{"decide " + p.key, en.pointer, "is refused if it is unclear whether" + strings.TrimPrefix(en.when(), " when"), p.decided(), true}
}

// addForwards takes the inner calls for one test. How the policy judges them is
// compared under their own names.
func (t *terms) addForwards(r *rule) {
	f := r.forwards
	key := fmt.Sprintf("forwards %q %s %s %v", f.prefix, f.toolPath, f.argumentsPath, t.defaults)
	text := "has the calls in " + f.toolPath + " judged"
	if f.argumentsPath != "" {
		text += ", with the arguments in " + f.argumentsPath
	}
	if f.prefix != "" {
		text += fmt.Sprintf(", under the prefix %q", f.prefix)
	}
	passes := func(c *judgement) bool { return c.forward(r) || c.e.missingTools != nil }
	test := t.check(key+t.digest, f.tool, passes, t.innerNames(f.prefix)...)
	t.checks = append(t.checks, clause{key, r.pointer + "/forwards", text, analysis.AtLeast(test, operator.True), false})
}

// innerNames returns a few names for a forwarded call.
func (e *edition) innerNames(prefix string) (names []json.RawMessage) {
	const most = 20
	for _, named := range e.doc.placedNames() {
		if name, fits := strings.CutPrefix(named.name, prefix); fits && named.kind == KindTool && len(names) < most {
			names = append(names, rawjson.Quote(strings.ReplaceAll(name, "*", "x")))
		}
	}
	return append(names, rawjson.Quote("x"))
}

func (t *terms) addLimit(l *limit) {
	when := t.predicate(l.when, false)
	if l.when != nil {
		t.counts = append(t.counts, decidability(l.when, when))
	}
	needs := func(list *[]clause, what string, path *jsonpath.Path, passes func(*judgement) bool) {
		test := t.check(what, path, passes, []byte("1"), []byte("0"), []byte(`"x"`), []byte("-1"), []byte("true"))
		satisfied := analysis.Any(when.isFalse(), analysis.AtLeast(test, operator.True))
		*list = append(*list, clause{fmt.Sprint("count ", when.key, " ", test.ID), l.pointer, fmt.Sprintf("needs %v to be %s", path, what), satisfied, true})
	}
	if l.per != nil && l.per.Root != jsonpath.Grant && l.per.Root != jsonpath.Tool {
		needs(&t.counts, "a string or a number", l.per, func(c *judgement) bool { _, _, ok := c.partition(l); return ok && c.e.doubt.code == "" })
	}
	if l.maxFrom != nil {
		needs(&t.counts, "missing, or a number from 0 up", l.maxFrom, func(c *judgement) bool { return c.readMax(&ceiling{limit: l}) })
	}
	hasCost := func(c *judgement) bool { _, ok := c.cost(l); return ok }
	switch {
	case l.waits():
		needs(&t.withholds, "a number from 0 up", l.incrementFrom, hasCost)
	case l.incrementFrom != nil:
		needs(&t.counts, "a number from 0 up", l.incrementFrom, hasCost)
		if l.maxFrom == nil {
			t.hints = append(t.hints, analysis.Any(when.isFalse(), analysis.AtLeast(t.bound(l.incrementFrom, l.max.String()), operator.True)))
		}
	case l.increment > l.max && l.maxFrom == nil:
		t.overMax, t.hints = append(t.overMax, clause{key: "over max", satisfied: when.isFalse()}), append(t.hints, when.isFalse())
	}
}

func (t *terms) addResult(r *rule) {
	if most := r.result.maxBytes; most > 0 {
		test := t.bound(&jsonpath.Path{Root: jsonpath.ResultBytes}, strconv.Itoa(most))
		text := fmt.Sprintf("has its result withheld over %d bytes", most)
		t.withholds = append(t.withholds, clause{text, r.pointer + "/result/max_bytes", text, analysis.AtLeast(test, operator.True), false})
	}
	for i := range r.result.withholdIf {
		en := &r.result.withholdIf[i]
		p := t.predicate(en, true)
		t.withholds = append(t.withholds, clause{p.key, en.pointer, "has its result withheld" + en.when(), p.isFalse(), false})
	}
}

func formulasOf(clauses []clause) []analysis.Formula {
	formulas := make([]analysis.Formula, len(clauses))
	for i := range clauses {
		formulas[i] = clauses[i].satisfied
	}
	return formulas
}

// admission returns what is known of every request that is not refused.
func (t *terms) admission() []clause {
	if t.kind != KindTool {
		return t.checks
	}
	return slices.Concat(t.checks, t.counts, t.overMax)
}
