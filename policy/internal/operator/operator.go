// Package operator holds the operators of a policy's conditions.
//
// An operator never guesses. Where a tool might read a value in more than one
// way, and the ways give different answers, the outcome is [Undecidable].
package operator

import (
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/internal/work"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/redact"
)

// An Outcome is a truth value of three. They are ordered so that min is "and"
// and max is "or".
type Outcome int8

// The outcomes.
const (
	False Outcome = iota - 1
	Undecidable
	True
)

// Of returns True or False.
func Of(holds bool) Outcome {
	if holds {
		return True
	}
	return False
}

// Not swaps True and False.
func (o Outcome) Not() Outcome { return -o }

func (o Outcome) String() string { return [...]string{"false", "undecidable", "true"}[o-False] }

// A Test judges a value that is there and is not null.
type Test func(v arguments.Value, s *Scratch) Outcome

// A Comparison is a [Test] whose operand comes with the call.
type Comparison func(v, operand arguments.Value, s *Scratch) Outcome

// An Operator is a compiled operator with its operand. It is safe for
// concurrent use.
type Operator struct {
	Test    Test
	Compare Comparison // in place of Test, if there was no operand to compile

	Absent Outcome // the outcome for a value that is not there
	Phrase string  // what holds when it is true, before the operand: "at most"
	Needs  string  // what a value must be for it to be decidable: "a number"

	Negative bool           // it is neq or not_in
	Elements bool           // it reads the elements of an array
	Schema   *schema.Schema // the operand of schema

	Detectors []string // the host's that it needs
}

// Options change how an operator reads strings.
type Options struct {
	IgnoreCase bool
	Words      bool // contains looks for a whole space-separated word

	Detectors []string // the kinds that the host is to supply
}

type definition struct {
	phrase  string
	compile func(operand arguments.Value, o Options) (Operator, error)
	compare func(Options) Operator // if value_from is allowed
}

var definitions = map[string]definition{
	"eq":          {"equal to", compileEqual, compareEqual},
	"neq":         {"different from", negated(compileEqual), negatedComparison(compareEqual)},
	"in":          {"one of", compileIn, compareIn},
	"not_in":      {"none of", negated(compileIn), negatedComparison(compareIn)},
	"lt":          {"less than", compileOrder(func(order int) bool { return order < 0 }), nil},
	"lte":         {"at most", compileOrder(func(order int) bool { return order <= 0 }), nil},
	"gt":          {"greater than", compileOrder(func(order int) bool { return order > 0 }), nil},
	"gte":         {"at least", compileOrder(func(order int) bool { return order >= 0 }), nil},
	"regex":       {"a match for", compileRegex, nil},
	"contains":    {"one that contains", compileContains, nil},
	"exists":      {"", compileExists, nil},
	"starts_with": {"one that starts with", compileStartsWith, nil},
	"ends_with":   {"one that ends with", compileEndsWith, nil},
	"path_within": {"a path within", compileWithin, compareWithin},
	"path_glob":   {"a path that matches", compilePathGlob, nil},
	"host_in":     {"a URL on", compileHosts, nil},
	"schema":      {"a fit for the schema", compileSchema, nil},
	"detects":     {"one that holds any of", compileDetects, nil},
}

// Known reports whether there is an operator of this name.
func Known(name string) bool { return definitions[name].compile != nil }

// Compile compiles a known operator with the JSON value operand. Its errors are
// written for the author of a policy.
func Compile(name string, operand []byte, o Options) (Operator, error) {
	value, err := arguments.Parse(operand)
	if err != nil {
		return Operator{}, fmt.Errorf("the value of %s must be well-formed JSON, nested at most %d deep", name, arguments.MaxDepth)
	}
	op, err := definitions[name].compile(value, o)
	if err != nil {
		return Operator{}, fmt.Errorf("the value of %s %w", name, err)
	}
	if op.Phrase == "" { // all but exists
		op.Phrase, op.Absent = definitions[name].phrase, False
	}
	return op, nil
}

// CompileComparison compiles a known operator whose operand comes with the call.
func CompileComparison(name string, o Options) (Operator, error) {
	d := definitions[name]
	if d.compare == nil {
		return Operator{}, fmt.Errorf("value_from works with eq, neq, in, not_in and path_within, not with %s", name)
	}
	op := d.compare(o)
	op.Phrase, op.Absent = d.phrase, False
	return op, nil
}

func negated(compile func(arguments.Value, Options) (Operator, error)) func(arguments.Value, Options) (Operator, error) {
	return func(operand arguments.Value, o Options) (Operator, error) {
		op, err := compile(operand, o)
		test := op.Test
		op.Negative, op.Test = true, func(v arguments.Value, s *Scratch) Outcome { return test(v, s).Not() }
		return op, err
	}
}

func negatedComparison(compile func(Options) Operator) func(Options) Operator {
	return func(o Options) Operator {
		op := compile(o)
		compare := op.Compare
		op.Negative, op.Compare = true, func(v, operand arguments.Value, s *Scratch) Outcome { return compare(v, operand, s).Not() }
		return op
	}
}

func compileExists(operand arguments.Value, _ Options) (Operator, error) {
	if operand.Kind() != arguments.Bool {
		return Operator{}, errors.New("must be true or false")
	}
	present, phrase := Of(operand.True()), "given"
	if present == False {
		phrase = "left out"
	}
	test := func(arguments.Value, *Scratch) Outcome { return present }
	return Operator{Test: test, Absent: present.Not(), Phrase: phrase, Needs: "a JSON value"}, nil
}

// Scratch is the memory that tests work in, so that they need not allocate. The
// zero Scratch is ready for one goroutine at a time.
type Scratch struct {
	// Meter is what all work that grows with a value spends from. Once it has
	// stopped, outcomes mean nothing.
	Meter *work.Meter

	Detectors map[string]redact.Detector // the host's

	value, operand buffers
	checker        *schema.Checker
}

// Read spends what it takes to look at a value and to pass over its text a few
// times, and reports whether to go on. A test that does more spends the rest.
func (s *Scratch) Read(v arguments.Value) bool {
	const stepsPerValue, bytesPerStep = 6, 4
	if kind := v.Kind(); kind != arguments.String && kind != arguments.Number {
		return s.Meter.Spend(stepsPerValue)
	}
	return s.Meter.Spend(stepsPerValue + len(v.Raw())/bytesPerStep)
}

// Size returns the bytes that s holds on to.
func (s *Scratch) Size() int { return s.value.size() + s.operand.size() }

// buffers hold the forms that one string passes through.
type buffers struct {
	unescaped, folded, cleaned []byte
}

func (b *buffers) size() int { return cap(b.unescaped) + cap(b.folded) + cap(b.cleaned) }

// text returns what the string v holds, folded if case is to be ignored.
func (b *buffers) text(v arguments.Value, ignoreCase bool) []byte {
	text := v.Text(&b.unescaped)
	if ignoreCase {
		return b.fold(text)
	}
	return text
}

func (b *buffers) fold(text []byte) []byte {
	b.folded = match.AppendFold(b.folded[:0], text)
	return b.folded
}

// constant returns the text of a string operand, to keep.
func constant(operand arguments.Value, ignoreCase bool) []byte {
	return new(buffers).text(operand, ignoreCase)
}

// constants returns the texts of an operand that is a string or a list of them.
func constants(operand arguments.Value, what string) ([]string, error) {
	if operand.Kind() == arguments.String {
		return []string{string(constant(operand, false))}, nil
	}
	misfit := fmt.Errorf("must be %s, or a list of one or more", what)
	if operand.Kind() != arguments.Array || operand.Empty() {
		return nil, misfit
	}
	var texts []string
	for _, member := range operand.Children() {
		if member.Kind() != arguments.String {
			return nil, misfit
		}
		texts = append(texts, string(constant(member, false)))
	}
	return texts, nil
}
