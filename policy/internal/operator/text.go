package operator

import (
	"bytes"
	"errors"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

var errString = errors.New("must be a string")

// onText makes an Operator of a test for strings.
func onText(needs string, ignoreCase bool, test func(text []byte, s *Scratch) Outcome) Operator {
	return Operator{Needs: needs, Kinds: []jsonkind.Kind{jsonkind.String}, Test: func(v arguments.Value, s *Scratch) Outcome {
		if v.Kind() != jsonkind.String {
			return Undecidable
		}
		return test(s.value.text(v, ignoreCase), s)
	}}
}

// search defines an operator that looks for one string in another.
func search(phrase string, has func(text, part []byte) bool) definition {
	compile := func(operand arguments.Value, o Options) (Operator, error) {
		if operand.Kind() != jsonkind.String {
			return Operator{}, errString
		}
		part := constant(operand, o.IgnoreCase)
		return onText("a string", o.IgnoreCase, func(text []byte, _ *Scratch) Outcome { return Of(has(text, part)) }), nil
	}
	compare := func(o Options) Operator {
		return Operator{Needs: "a string, like", Compare: func(v, operand arguments.Value, s *Scratch) Outcome {
			if v.Kind() != jsonkind.String || operand.Kind() != jsonkind.String || isEmptyString(operand) {
				return Undecidable
			}
			return Of(has(s.value.text(v, o.IgnoreCase), s.operand.text(operand, o.IgnoreCase)))
		}}
	}
	return definition{phrase: phrase, compile: compile, compare: compare}
}

// isEmptyString reports whether v is the string that every string holds.
func isEmptyString(v arguments.Value) bool { return string(v.Raw()) == `""` }

// substring is contains for a string.
func (o Options) substring() definition {
	if o.Words {
		return search("", hasWord)
	}
	return search("", bytes.Contains)
}

func compileContains(operand arguments.Value, o Options) (Operator, error) {
	equal, err := compileEqual(operand, o)
	if err != nil {
		return Operator{}, err
	}
	op := Operator{Needs: "an array in which each element is " + equal.Needs, Kinds: []jsonkind.Kind{jsonkind.Array}, Elements: true}
	inString, notString := o.substring().compile(operand, o)
	if notString == nil {
		op.Needs, op.Kinds = "a string, or an array of strings", append(op.Kinds, jsonkind.String)
	}
	isMember := o.inEveryCasing(equal.Test)
	op.Test = func(v arguments.Value, s *Scratch) Outcome {
		switch {
		case v.Kind() == jsonkind.Array:
			return anyElement(v, isMember, s)
		case notString == nil:
			return inString.Test(v, s)
		}
		return Undecidable
	}
	return op, nil
}

func compareContains(o Options) Operator {
	equals, inString := o.comparedInEveryCasing(compareEqual(o).Compare), o.substring().compare(o).Compare
	compare := func(v, operand arguments.Value, s *Scratch) Outcome {
		switch {
		case operand.Kind() >= jsonkind.Array || isEmptyString(operand):
			return Undecidable
		case v.Kind() != jsonkind.Array:
			return inString(v, operand, s)
		}
		return anyElement(v, func(element arguments.Value, s *Scratch) Outcome {
			if !s.Read(operand) {
				return Undecidable
			}
			return equals(element, operand, s)
		}, s)
	}
	return Operator{Compare: compare, Needs: "a string, or an array of values, like", Elements: true}
}

func anyElement(array arguments.Value, test Test, s *Scratch) Outcome {
	outcome := False
	for _, element := range array.Children() {
		if !s.Read(element) {
			return Undecidable
		}
		if element.Kind() == jsonkind.Null {
			continue
		}
		if outcome = max(outcome, test(element, s)); outcome == True {
			break
		}
	}
	return outcome
}

func hasWord(text, word []byte) bool {
	for len(text) > 0 {
		var first []byte
		if first, text, _ = bytes.Cut(text, []byte(" ")); len(first) > 0 && bytes.Equal(first, word) {
			return true
		}
	}
	return false
}
