package operator

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/decimal"
)

var (
	errScalar = errors.New("must be a string, a number or a boolean")
	errRange  = errors.New("must be within the range of a float64")
)

// A number is a JSON number in both of the ways that a tool may read it.
type number struct {
	exact decimal.Number
	float float64
}

func numberOf(v arguments.Value) (n number, ok bool) {
	if v.Kind() != jsonkind.Number {
		return number{}, false
	}
	raw := v.Raw()
	n.float, ok = decimal.Float(raw)
	n.exact = decimal.Parse(raw)
	return n, ok
}

// agreed returns the answer that both readings of a number give.
func agreed(exactly, asFloat bool) Outcome {
	if exactly != asFloat {
		return Undecidable
	}
	return Of(exactly)
}

// ordering defines an operator that holds for some orders of two numbers.
func ordering(phrase string, holds func(order int) bool) definition {
	against := func(v arguments.Value, bound *number) Outcome {
		n, ok := numberOf(v)
		if !ok {
			return Undecidable
		}
		return agreed(holds(n.exact.Compare(bound.exact)), holds(cmp.Compare(n.float, bound.float)))
	}
	numbers := []jsonkind.Kind{jsonkind.Number}
	compile := func(operand arguments.Value, _ Options) (Operator, error) {
		if operand.Kind() != jsonkind.Number {
			return Operator{}, errors.New("must be a number")
		}
		bound, ok := numberOf(operand)
		if !ok {
			return Operator{}, errRange
		}
		smallBound, isSmall := decimal.SmallInteger(operand.Raw())
		test := func(v arguments.Value, _ *Scratch) Outcome {
			if whole, small := decimal.SmallInteger(v.Raw()); small && isSmall {
				return Of(holds(cmp.Compare(whole, smallBound)))
			}
			return against(v, &bound)
		}
		return Operator{Test: test, Needs: "a number", Kinds: numbers}, nil
	}
	compare := func(v, operand arguments.Value, _ *Scratch) Outcome {
		bound, ok := numberOf(operand)
		if !ok {
			return Undecidable
		}
		return against(v, &bound)
	}
	return definition{phrase: phrase, compile: compile, compare: func(Options) Operator {
		return Operator{Compare: compare, Needs: "a number, like", Kinds: numbers}
	}}
}

// A set is the operand of eq or in.
type set struct {
	ignoreCase bool
	texts      map[string]bool
	exact      []decimal.Number // sorted
	floats     []float64        // sorted
	bools      []bool
}

func compileEqual(operand arguments.Value, o Options) (Operator, error) {
	members := &set{ignoreCase: o.IgnoreCase, texts: map[string]bool{}}
	err := members.add(operand)
	return members.operator(), err
}

func compileIn(operand arguments.Value, o Options) (Operator, error) {
	misfit := errors.New("must be a list of one or more strings, numbers or booleans")
	if operand.Kind() != jsonkind.Array || operand.Empty() {
		return Operator{}, misfit
	}
	members := &set{ignoreCase: o.IgnoreCase, texts: map[string]bool{}}
	for _, member := range operand.Children() {
		if err := members.add(member); errors.Is(err, errScalar) {
			return Operator{}, misfit
		} else if err != nil {
			return Operator{}, err
		}
	}
	slices.Sort(members.floats)
	slices.SortFunc(members.exact, decimal.Number.Compare)
	return members.operator(), nil
}

func (m *set) add(member arguments.Value) error {
	switch member.Kind() {
	case jsonkind.String:
		m.texts[string(constant(member, m.ignoreCase))] = true
	case jsonkind.Bool:
		m.bools = append(m.bools, member.True())
	case jsonkind.Number:
		n, ok := numberOf(member)
		if !ok {
			return errRange
		}
		m.exact, m.floats = append(m.exact, n.exact), append(m.floats, n.float)
	default:
		return errScalar
	}
	return nil
}

func (m *set) operator() Operator {
	op := Operator{Test: m.has}
	var types []string
	admit := func(kind jsonkind.Kind, members int) {
		if members > 0 {
			op.Kinds, types = append(op.Kinds, kind), append(types, kind.String())
		}
	}
	admit(jsonkind.String, len(m.texts))
	admit(jsonkind.Bool, len(m.bools))
	admit(jsonkind.Number, len(m.exact))
	op.Needs = strings.Join(types, " or ")
	return op
}

func (m *set) has(v arguments.Value, s *Scratch) Outcome {
	switch kind := v.Kind(); {
	case kind == jsonkind.String && len(m.texts) > 0:
		return Of(m.texts[string(s.value.text(v, m.ignoreCase))])
	case kind == jsonkind.Bool && m.bools != nil:
		return Of(slices.Contains(m.bools, v.True()))
	}
	n, ok := numberOf(v)
	if !ok || m.exact == nil {
		return Undecidable
	}
	_, exactly := slices.BinarySearchFunc(m.exact, n.exact, decimal.Number.Compare)
	_, asFloat := slices.BinarySearch(m.floats, n.float)
	return agreed(exactly, asFloat)
}

func compareEqual(o Options) Operator {
	compare := func(v, operand arguments.Value, s *Scratch) Outcome {
		p := probeFor(v, o, s)
		return p.equals(operand, s)
	}
	return Operator{Compare: compare, Needs: "a string, a number or a boolean, like"}
}

func compareIn(o Options) Operator {
	compare := func(v, operand arguments.Value, s *Scratch) Outcome {
		if operand.Kind() != jsonkind.Array {
			return Undecidable
		}
		p, outcome, alike := probeFor(v, o, s), False, false
		for _, member := range operand.Children() {
			if !s.Read(member) {
				return Undecidable
			}
			if member.Kind() == p.value.Kind() {
				outcome, alike = max(outcome, p.equals(member, s)), true
			}
		}
		if !alike {
			return Undecidable
		}
		return outcome
	}
	return Operator{Compare: compare, Needs: "of the same type as a member of the array", Members: true}
}

// A probe is a value that has been read once, to be compared with many.
type probe struct {
	value      arguments.Value
	ignoreCase bool
	text       []byte
	number     number
	isNumber   bool
}

func probeFor(v arguments.Value, o Options, s *Scratch) probe {
	p := probe{value: v, ignoreCase: o.IgnoreCase}
	if v.Kind() == jsonkind.String {
		p.text = s.value.text(v, o.IgnoreCase)
	}
	p.number, p.isNumber = numberOf(v)
	return p
}

func (p *probe) equals(other arguments.Value, s *Scratch) Outcome {
	switch kind := other.Kind(); {
	case kind != p.value.Kind():
		return Undecidable
	case kind == jsonkind.String:
		return Of(bytes.Equal(p.text, s.operand.text(other, p.ignoreCase)))
	case kind == jsonkind.Bool:
		return Of(p.value.True() == other.True())
	}
	n, ok := numberOf(other)
	if !ok || !p.isNumber {
		return Undecidable
	}
	return agreed(p.number.exact.Compare(n.exact) == 0, p.number.float == n.float)
}
