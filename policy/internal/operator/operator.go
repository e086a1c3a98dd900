// Package operator holds the operators of a policy's conditions.
//
// An operator never guesses. Where a tool might read a value in more than one
// way, and the ways give different answers, the outcome is [Undecidable].
package operator

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/match/regex"
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/internal/work"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/redact"
)

// A Test judges a value that is there and is not null.
type Test func(v arguments.Value, s *Scratch) Outcome

// A Comparison is a [Test] whose operand comes with the call.
type Comparison func(v, operand arguments.Value, s *Scratch) Outcome

// An Operator is a compiled operator with its operand. It is safe for
// concurrent use.
type Operator struct {
	Test    Test
	Compare Comparison // in place of Test, if there was no operand to compile

	Absent Outcome         // the outcome for a value that is not there
	Phrase string          // what holds when it is true, before the operand: "at most"
	Needs  string          // what a value must be for it to be decidable: "a number"
	Kinds  []jsonkind.Kind // the types that it can decide; nil if that is not known beforehand

	Negative bool           // it is neq or not_in
	Elements bool           // it reads the elements of an array
	Members  bool           // it reads the members of the array that value_from gives
	Schema   *schema.Schema // the operand of schema

	Detectors []string // the host's that it needs
	Histories []string // those that seen_in looks in
}

// Options change how an operator reads strings.
type Options struct {
	IgnoreCase bool
	Words      bool // contains looks for a whole space-separated word

	Detectors []string    // the kinds that the host is to supply
	Regexes   *regex.Pool // the policy's
}

type definition struct {
	phrase   string
	compile  func(operand arguments.Value, o Options) (Operator, error)
	compare  func(Options) Operator // if value_from is allowed
	negative bool                   // its outcome is the opposite of theirs
}

var definitions = map[string]definition{
	"eq":          {phrase: "equal to", compile: compileEqual, compare: compareEqual},
	"neq":         {phrase: "different from", compile: compileEqual, compare: compareEqual, negative: true},
	"in":          {phrase: "one of", compile: compileIn, compare: compareIn},
	"not_in":      {phrase: "none of", compile: compileIn, compare: compareIn, negative: true},
	"lt":          ordering("less than", func(order int) bool { return order < 0 }),
	"lte":         ordering("at most", func(order int) bool { return order <= 0 }),
	"gt":          ordering("greater than", func(order int) bool { return order > 0 }),
	"gte":         ordering("at least", func(order int) bool { return order >= 0 }),
	"regex":       {phrase: "a match for", compile: compileRegex},
	"contains":    {phrase: "one that contains", compile: compileContains, compare: compareContains},
	"exists":      {compile: compileExists},
	"starts_with": search("one that starts with", bytes.HasPrefix),
	"ends_with":   search("one that ends with", bytes.HasSuffix),
	"path_within": {phrase: "a path within", compile: compileWithin, compare: compareWithin},
	"path_glob":   {phrase: "a path that matches", compile: compilePathGlob},
	"host_in":     {phrase: "a URL on", compile: compileHosts},
	"schema":      {phrase: "a fit for the schema", compile: compileSchema},
	"detects":     {phrase: "one that holds any of", compile: compileDetects},
	"seen_in":     {phrase: "among the values remembered in", compile: compileSeenIn},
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
	d := definitions[name]
	op, err := d.compile(value, o)
	if err != nil {
		return Operator{}, fmt.Errorf("the value of %s %w", name, err)
	}
	if op.Phrase == "" { // all but exists
		op.Phrase, op.Absent = d.phrase, False
	}
	op.Test = o.inEveryCasing(op.Test)
	if test := op.Test; d.negative {
		op.Negative, op.Test = true, func(v arguments.Value, s *Scratch) Outcome { return test(v, s).Not() }
	}
	return op, nil
}

// CompileComparison compiles a known operator whose operand comes with the call.
func CompileComparison(name string, o Options) (Operator, error) {
	d := definitions[name]
	if d.compare == nil {
		return Operator{}, fmt.Errorf(`%s takes a "value", and not "value_from"`, name)
	}
	op := d.compare(o)
	compare := o.comparedInEveryCasing(op.Compare)
	op.Phrase, op.Absent, op.Negative = d.phrase, False, d.negative
	op.Compare = func(v, operand arguments.Value, s *Scratch) Outcome {
		switch {
		case !s.Read(operand):
			return Undecidable
		case d.negative:
			return compare(v, operand, s).Not()
		}
		return compare(v, operand, s)
	}
	return op, nil
}

func compileExists(operand arguments.Value, _ Options) (Operator, error) {
	if operand.Kind() != jsonkind.Bool {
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
	Memory    Memory

	value, operand buffers
	checker        schema.Checker
	recased        arguments.Encoder
}

// Read spends what it takes to look at a value and to pass over its text a few
// times, and reports whether to go on. A test that does more spends the rest.
func (s *Scratch) Read(v arguments.Value) bool {
	const stepsPerValue, bytesPerStep = 6, 4
	if kind := v.Kind(); kind != jsonkind.String && kind != jsonkind.Number {
		return s.Meter.Spend(stepsPerValue)
	}
	return s.Meter.Spend(stepsPerValue + len(v.Raw())/bytesPerStep)
}

// Size returns the bytes that s holds on to.
func (s *Scratch) Size() int {
	return s.value.size() + s.operand.size() + s.recased.Size() + s.checker.Size()
}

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
	if operand.Kind() == jsonkind.String {
		return []string{string(constant(operand, false))}, nil
	}
	misfit := fmt.Errorf("must be %s, or a list of one or more", what)
	if operand.Kind() != jsonkind.Array || operand.Empty() {
		return nil, misfit
	}
	var texts []string
	for _, member := range operand.Children() {
		if member.Kind() != jsonkind.String {
			return nil, misfit
		}
		texts = append(texts, string(constant(member, false)))
	}
	return texts, nil
}
