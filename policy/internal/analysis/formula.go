// Package analysis answers questions about all the calls that there could be.
//
// A question is a [Formula] over the conditions of policies. It is put to two
// sets of outcomes for each path. The cases hold all that the conditions can
// come to, and perhaps more, so a formula that no case satisfies is impossible.
// The examples hold only what some value really gives, so a formula that they
// satisfy comes with a call. What lies between the two is not known.
package analysis

import (
	"encoding/json"
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// A Test is a condition, or another check of the value at a path. Those that
// always come out alike must be one Test.
type Test struct {
	ID   int // tells it from the others that a [Solver] meets
	Path jsonpath.Path
	From *jsonpath.Path // value_from
	Find string

	// Op is the operator's name. Without one nothing is assumed of the test, and
	// Value is a list of values that are worth a try.
	Op         string
	Value      json.RawMessage
	IgnoreCase bool
	Not        bool
	Every      bool     // under [*], it must hold for every element
	Always     []string // regexes for what seen_in finds though it was not kept

	OnURI    bool   // its value is read a second time, decoded
	Defaults bool   // it reads a schema's default in place of a missing argument
	View     string // tests with different views may find different values at one path
	Variant  string // tests with different variants may judge one value differently

	// One judges one value at the path, which may be a whole argument and so be
	// read a second time. Run judges a scene. Both are the engine's own.
	One func(value arguments.Value, wholeArgument bool) operator.Outcome
	Run func(Scene) operator.Outcome

	operand *operand
}

// A Formula says something of the outcomes of tests. The zero Formula is true.
type Formula struct {
	test    *Test
	least   operator.Outcome
	parts   []Formula // if there is no test, all must hold
	negated bool
}

// AtLeast holds if the test's outcome is least or a higher one.
func AtLeast(test *Test, least operator.Outcome) Formula { return Formula{test: test, least: least} }

// Of is true or false, whatever the call.
func Of(holds bool) Formula { return Formula{negated: !holds} }

// Not holds if f does not.
func Not(f Formula) Formula {
	f.negated = !f.negated
	return f
}

// All holds if every part does.
func All(parts ...Formula) Formula {
	if len(parts) == 1 {
		return parts[0]
	}
	return Formula{parts: parts}
}

// Any holds if some part does.
func Any(parts ...Formula) Formula {
	opposites := make([]Formula, len(parts))
	for i, part := range parts {
		opposites[i] = Not(part)
	}
	return Not(All(opposites...))
}

// appendConjuncts appends the smallest formulas that must all hold for f to.
func (f Formula) appendConjuncts(list []Formula) []Formula {
	if f.test != nil || f.negated {
		return append(list, f)
	}
	for _, part := range f.parts {
		list = part.appendConjuncts(list)
	}
	return list
}

func (f Formula) appendTests(list []*Test) []*Test {
	if f.test != nil {
		return append(list, f.test)
	}
	for _, part := range f.parts {
		list = part.appendTests(list)
	}
	return list
}

// testsOf returns the distinct tests of the formulas, by ID.
func testsOf(formulas []Formula) []*Test {
	tests := All(formulas...).appendTests(nil)
	slices.SortFunc(tests, func(a, b *Test) int { return a.ID - b.ID })
	return slices.Compact(tests)
}

// A row has the outcome of each test of a group, for one value.
type row string

func rowOf(tests []*Test, outcome func(i int, t *Test) operator.Outcome) row {
	outcomes := make([]byte, len(tests))
	for i, t := range tests {
		outcomes[i] = byte(outcome(i, t))
	}
	return row(outcomes)
}

func (r row) at(i int) operator.Outcome { return operator.Outcome(r[i]) }

// A rowSet keeps distinct rows in the order in which they came.
type rowSet struct {
	rows []row
	has  map[row]bool
}

func (s *rowSet) add(r row) (added bool) {
	if s.has[r] {
		return false
	}
	if s.has == nil {
		s.has = map[row]bool{}
	}
	s.rows, s.has[r] = append(s.rows, r), true
	return true
}
