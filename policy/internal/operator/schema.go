package operator

import (
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

func compileSchema(operand arguments.Value, o Options) (Operator, error) {
	switch {
	case operand.Kind() != jsonkind.Object && operand.Kind() != jsonkind.Bool:
		return Operator{}, errors.New("must be a JSON Schema")
	case o.IgnoreCase:
		return Operator{}, errors.New("cannot ignore case: write (?i) in its patterns")
	}
	compiled, err := schema.Compile(operand.Raw(), schema.Condition)
	if err != nil {
		return Operator{}, fmt.Errorf("is not a usable JSON Schema: %w", err)
	}
	test := func(v arguments.Value, s *Scratch) Outcome {
		fits, err := s.Checker().Fits(compiled, v.Raw())
		if err != nil {
			return Undecidable
		}
		return Of(fits)
	}
	return Operator{Test: test, Schema: compiled, Needs: "a value that the schema can be applied to"}, nil
}

// Checker returns what checks values against schemas. All its checks share one
// bound on their work, until [Scratch.ResetChecker].
func (s *Scratch) Checker() *schema.Checker {
	s.checker.Meter = s.Meter
	return &s.checker
}

// ResetChecker ends a request, so that the next has a bound of its own.
func (s *Scratch) ResetChecker() { s.checker.Reset() }
