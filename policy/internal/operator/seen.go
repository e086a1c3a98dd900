package operator

import (
	"errors"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// A Memory says whether a string or a number is among the values that any of
// the named histories keeps.
type Memory interface {
	Seen(histories []string, v arguments.Value) Outcome
}

func compileSeenIn(operand arguments.Value, o Options) (Operator, error) {
	histories, err := constants(operand, "the name of a history")
	if o.IgnoreCase {
		err = errors.New(`is compared as its history says: put "ignore_case" there`)
	}
	test := func(v arguments.Value, s *Scratch) Outcome {
		if s.Memory == nil {
			return False
		}
		return s.Memory.Seen(histories, v)
	}
	return Operator{
		Test: test, Histories: histories,
		Needs: "a string or a number", Kinds: []jsonkind.Kind{jsonkind.String, jsonkind.Number},
	}, err
}
