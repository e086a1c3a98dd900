package operator

import (
	"bytes"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// fullCasing lists the letters that simple folding keeps apart from ASCII, with
// what the upper or lower casing of Python, JavaScript or Go turns them into.
var fullCasing = strings.NewReplacer(
	"ı", "i", "İ", "i", "ß", "ss", "ẞ", "ss", "ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬅ", "st", "ﬆ", "st")

// fullCasingStarts has how each of those letters starts in UTF-8.
var fullCasingStarts = [][]byte{[]byte("ı"), []byte("İ"), []byte("ß"), []byte("ẞ"), []byte("ﬀ")[:2]}

// inEveryCasing makes a test that ignores case doubt a mismatch which the
// server's own way of ignoring it would make a match.
func (o Options) inEveryCasing(test Test) Test {
	if !o.IgnoreCase {
		return test
	}
	return func(v arguments.Value, s *Scratch) Outcome {
		return s.recase(v, func(v arguments.Value) Outcome { return test(v, s) })
	}
}

func (o Options) comparedInEveryCasing(compare Comparison) Comparison {
	if !o.IgnoreCase {
		return compare
	}
	return func(v, operand arguments.Value, s *Scratch) Outcome {
		return s.recase(v, func(v arguments.Value) Outcome { return compare(v, operand, s) })
	}
}

func (s *Scratch) recase(v arguments.Value, test func(arguments.Value) Outcome) Outcome {
	outcome := test(v)
	if outcome != False || v.Kind() != jsonkind.String {
		return outcome
	}
	if match.IsASCII(v.Raw()) && !bytes.Contains(v.Raw(), []byte(`\u`)) {
		return False
	}
	text := s.value.text(v, false)
	if !slices.ContainsFunc(fullCasingStarts, func(start []byte) bool { return bytes.Contains(text, start) }) {
		return False
	}
	recased, err := s.recased.String(fullCasing.Replace(string(text)))
	if err != nil || !s.Meter.Spend(len(text)) || test(recased) != False {
		return FalseAsWritten
	}
	return False
}
