package operator

import (
	"bytes"
	"errors"

	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

var errString = errors.New("must be a string")

// onText makes a Test of a test for strings.
func onText(ignoreCase bool, test func(text []byte, s *Scratch) Outcome) Test {
	return func(v arguments.Value, s *Scratch) Outcome {
		if v.Kind() != arguments.String {
			return Undecidable
		}
		return test(s.value.text(v, ignoreCase), s)
	}
}

func compileStartsWith(operand arguments.Value, o Options) (Operator, error) {
	return compileSearch(operand, o, bytes.HasPrefix)
}

func compileEndsWith(operand arguments.Value, o Options) (Operator, error) {
	return compileSearch(operand, o, bytes.HasSuffix)
}

func compileSearch(operand arguments.Value, o Options, has func(text, part []byte) bool) (Operator, error) {
	if operand.Kind() != arguments.String {
		return Operator{}, errString
	}
	part := constant(operand, o.IgnoreCase)
	test := func(text []byte, _ *Scratch) Outcome { return Of(has(text, part)) }
	return Operator{Test: onText(o.IgnoreCase, test), Needs: "a string"}, nil
}

func compileContains(operand arguments.Value, o Options) (Operator, error) {
	equal, err := compileEqual(operand, o)
	if err != nil {
		return Operator{}, err
	}
	has := bytes.Contains
	if o.Words {
		has = hasWord
	}
	needs := "an array in which each element is " + equal.Needs
	search, notString := compileSearch(operand, o, has)
	if notString == nil {
		needs = "a string, or an array of strings"
	}
	test := func(v arguments.Value, s *Scratch) Outcome {
		switch {
		case v.Kind() == arguments.Array:
			return anyElement(v, equal.Test, s)
		case notString == nil:
			return search.Test(v, s)
		}
		return Undecidable
	}
	return Operator{Test: test, Needs: needs, Elements: true}, nil
}

func anyElement(array arguments.Value, test Test, s *Scratch) Outcome {
	outcome := False
	for _, element := range array.Children() {
		if !s.Read(element) {
			return Undecidable
		}
		if element.Kind() == arguments.Null {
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
