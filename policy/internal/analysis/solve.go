package analysis

import (
	"encoding/binary"
	"iter"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// The bounds on work. A step is about one look at one outcome.
const (
	stepsInAll       = 300_000_000
	stepsPerQuestion = 1_000_000
	stepsPerTrial    = 25 // for the engine to judge one value
	maxRows          = 4096
)

// A Solver answers questions within a bound on its work, which they all share.
// Past it, nothing is impossible and nothing has an example. The zero Solver is
// ready for one goroutine.
type Solver struct {
	spent, limit                   int
	cases, examples, plainExamples map[string]*domain
	tree                           arguments.Tree // of the sample being judged
}

// A domain is what a group of tests can come to.
type domain struct {
	rows   []row
	scenes []Scene // beside rows, for examples
}

// A variable is a group of tests while a search chooses a row for it.
type variable struct {
	*domain
	chosen int  // -1 until then
	inGoal bool // it is what an example is about
	group  *variable
}

func (s *Solver) begin() { s.limit = min(s.spent+stepsPerQuestion, stepsInAll) }

func (s *Solver) spend(steps int) bool {
	s.spent += steps
	return s.spent <= s.limit
}

// Exhausted reports whether the solver has done all the work that it may.
func (s *Solver) Exhausted() bool { return s.spent >= stepsInAll }

// Impossible reports whether it is proved that no call satisfies all the formulas.
func (s *Solver) Impossible(formulas ...Formula) bool {
	s.begin()
	q := s.newSearch()
	tests := testsOf(formulas)
	if !s.spend(stepsPerTrial * len(tests)) {
		return false
	}
	for _, group := range groupBy(tests, placeOf) {
		if d := remember(&s.cases, group, s.casesOf); d != nil {
			q.add(group, d)
			continue
		}
		for i := range group {
			q.add(group[i:i+1], anyOutcome())
		}
	}
	s.begin()
	return slices.ContainsFunc(q.independent(formulas), func(part []Formula) bool {
		return q.solve(part, func() bool { return false })
	})
}

// placeOf is the same for tests that are given the same values.
func placeOf(t *Test) string {
	switch place := t.Path.String() + "\n" + t.Find + "\n" + t.View; {
	case t.Op == "":
		return strconv.Itoa(t.ID)
	case t.From != nil:
		return place + "\n" + t.From.String() + strconv.FormatBool(t.Defaults)
	default:
		return place
	}
}

func anyOutcome() *domain {
	d := new(domain)
	for o := operator.False; o <= operator.True; o++ {
		d.rows = append(d.rows, row([]byte{byte(o)}))
	}
	return d
}

// Examples yields scenes that are meant to satisfy the goal and the rest, and
// differ in what the goal reads. The parts of a scene can spoil each other, so
// it is for the engine to say whether one does.
func (s *Solver) Examples(goal Formula, rest ...Formula) iter.Seq[Scene] {
	return func(yield func(Scene) bool) {
		s.begin()
		formulas := append([]Formula{goal}, rest...)
		q, tests, inGoal := s.newSearch(), testsOf(formulas), goal.appendTests(nil)
		if !s.spend(stepsPerTrial * len(tests)) {
			return
		}
		for _, group := range entangled(tests) {
			// A string that holds JSON can put a call in doubt, and helps none to pass.
			known, withJSON := &s.plainExamples, slices.ContainsFunc(group, func(t *Test) bool { return slices.Contains(inGoal, t) })
			if withJSON {
				known = &s.examples
			}
			q.add(group, remember(known, group, func(tests []*Test) *domain { return s.examplesOf(tests, withJSON) }))
		}
		for _, t := range inGoal {
			q.slots[t].inGoal = true
		}
		s.begin()
		var varied []Formula
		for _, part := range q.independent(formulas) {
			if slices.ContainsFunc(testsOf(part), func(t *Test) bool { return q.slots[t].inGoal }) {
				varied = append(varied, part...)
			} else if q.solve(part, func() bool { return false }) {
				return
			}
		}
		q.solve(varied, func() bool { return s.spend(0) && yield(q.scene()) })
	}
}

func groupBy(tests []*Test, key func(*Test) string) (groups [][]*Test) {
	places := map[string]int{}
	for _, t := range tests {
		k := key(t)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], t)
	}
	return groups
}

// remember works out the domain of a group once.
func remember(known *map[string]*domain, group []*Test, workOut func([]*Test) *domain) *domain {
	var key []byte
	for _, t := range group {
		key = binary.AppendUvarint(key, uint64(t.ID))
	}
	if *known == nil {
		*known = map[string]*domain{}
	}
	d, found := (*known)[string(key)]
	if !found {
		d = workOut(group)
		(*known)[string(key)] = d
	}
	return d
}

// A search looks for a row of each variable with which formulas hold.
type search struct {
	*Solver
	variables []*variable
	slots     map[*Test]slot
}

// A slot is where the outcome of a test is kept.
type slot struct {
	*variable
	column int
}

func (s *Solver) newSearch() *search { return &search{Solver: s, slots: map[*Test]slot{}} }

func (q *search) add(group []*Test, d *domain) {
	v := &variable{domain: d, chosen: -1}
	v.group, q.variables = v, append(q.variables, v)
	for i, t := range group {
		q.slots[t] = slot{v, i}
	}
}

func (v *variable) leader() *variable {
	for v.group != v {
		v, v.group = v.group, v.group.group
	}
	return v
}

// independent splits formulas into parts that have no variable in common.
func (q *search) independent(formulas []Formula) (parts [][]Formula) {
	conjuncts := All(formulas...).appendConjuncts(nil)
	firsts := make([]*variable, len(conjuncts))
	for i, f := range conjuncts {
		for _, t := range f.appendTests(nil) {
			if firsts[i] == nil {
				firsts[i] = q.slots[t].variable
			}
			q.slots[t].leader().group = firsts[i].leader()
		}
	}
	places := map[*variable]int{}
	for i, f := range conjuncts {
		leader := firsts[i]
		if leader != nil {
			leader = leader.leader()
		}
		if _, known := places[leader]; !known {
			places[leader], parts = len(parts), append(parts, nil)
		}
		parts[places[leader]] = append(parts[places[leader]], f)
	}
	return parts
}

// solve calls found for each way to satisfy the formulas, and reports whether it
// came to the end of them. If found returns false, the rows stay chosen.
func (q *search) solve(formulas []Formula, found func() bool) (finished bool) {
	var next *variable
	for _, f := range formulas {
		holds, waitsFor := q.value(f)
		if waitsFor == nil && !holds {
			return true
		} else if next == nil {
			next = waitsFor
		}
	}
	if next == nil {
		return found()
	}
	for i := range next.rows {
		// The last example leaves the value out, which suits all but the goal.
		if next.chosen = i; !next.inGoal {
			next.chosen = (i + len(next.rows) - 1) % len(next.rows)
		}
		if !q.spend(1) || !q.solve(formulas, found) {
			return false
		}
	}
	next.chosen = -1
	return true
}

// value returns whether f holds, or else a variable that must be chosen first.
func (q *search) value(f Formula) (holds bool, waitsFor *variable) {
	if q.spent++; f.test != nil {
		at := q.slots[f.test]
		if at.chosen < 0 {
			return false, at.variable
		}
		return at.rows[at.chosen].at(at.column) >= f.least != f.negated, nil
	}
	for _, part := range f.parts {
		holds, open := q.value(part)
		if open == nil && !holds {
			return f.negated, nil
		} else if waitsFor == nil {
			waitsFor = open
		}
	}
	return !f.negated, waitsFor
}

func (q *search) scene() (scene Scene) {
	for _, v := range q.variables {
		if v.chosen >= 0 {
			scene = append(scene, v.scenes[v.chosen]...)
		}
	}
	return scene
}
