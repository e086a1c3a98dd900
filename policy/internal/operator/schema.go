package operator

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

func compileSchema(operand arguments.Value, o Options) (Operator, error) {
	switch {
	case operand.Kind() != arguments.Object && operand.Kind() != arguments.Bool:
		return Operator{}, errors.New("must be a JSON Schema")
	case o.IgnoreCase:
		return Operator{}, errors.New("cannot ignore case: write (?i) in its patterns")
	}
	compiled, err := schema.Compile(operand.Raw())
	if err != nil {
		return Operator{}, fmt.Errorf("is not a usable JSON Schema: %w", err)
	}
	test := func(v arguments.Value, _ *Scratch) Outcome {
		outcome := fits(compiled, v.Raw())
		if asFloats, differs := rounded(v.Raw()); differs && fits(compiled, asFloats) != outcome {
			return Undecidable
		}
		return outcome
	}
	return Operator{Test: test, Schema: compiled, Needs: "a value that the schema can be applied to"}, nil
}

func fits(compiled *schema.Schema, raw []byte) Outcome {
	err := compiled.Validate(raw)
	if _, mismatch := errors.AsType[*schema.Mismatch](err); err != nil && !mismatch {
		return Undecidable
	}
	return Of(err == nil)
}

// rounded returns a JSON value as a tool that reads numbers into float64 has it,
// and whether any number is then written differently.
func rounded(raw []byte) (asFloats []byte, differs bool) {
	// Neither can fail on a well-formed value, and nil would fit no schema.
	exact, _ := jsontext.AppendFormat(nil, raw)
	asFloats, _ = jsontext.AppendFormat(nil, raw, jsontext.CanonicalizeRawInts(true), jsontext.CanonicalizeRawFloats(true))
	return asFloats, !bytes.Equal(exact, asFloats)
}
