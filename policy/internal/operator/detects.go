package operator

import (
	"fmt"

	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/redact"
)

// compileDetects makes a test that is true wherever redaction would change something.
func compileDetects(operand arguments.Value, o Options) (Operator, error) {
	kinds, err := constants(operand, "a kind")
	if err != nil {
		return Operator{}, err
	}
	var rules redact.Rules
	for _, kind := range kinds {
		if err := rules.AddKind(kind, o.Detectors); err != nil {
			return Operator{}, fmt.Errorf("must name kinds: %w", err)
		}
	}
	test := func(v arguments.Value, s *Scratch) Outcome {
		message, err := redact.ReadData(v.Raw(), v.Name(), s.Meter)
		if err != nil {
			return Undecidable
		}
		found, err := rules.Finds(message, redact.Env{Detectors: s.Detectors, Meter: s.Meter})
		if err != nil {
			return Undecidable
		}
		return Of(found)
	}
	return Operator{Test: test, Needs: "a value that the detectors can read", Detectors: rules.HostKinds}, nil
}
