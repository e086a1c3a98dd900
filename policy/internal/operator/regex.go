package operator

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/work"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// A regex answers as its regexp does, but looks first for the words that every
// match must hold. Package regexp does so only for a prefix in exact case, and
// is some fifty times slower without one.
type regex struct {
	*regexp.Regexp
	words        [][]byte // folded; every match holds one of them. Nil if none are known
	stepsPerByte int
	decides      bool // the pattern is its one word, in any case
}

const maxWords = 16

func compileRegex(operand arguments.Value, o Options) (Operator, error) {
	if operand.Kind() != arguments.String {
		return Operator{}, errString
	}
	flags, pattern := "", string(constant(operand, false))
	if o.IgnoreCase {
		flags = "(?i)"
	}
	re, err := newRegex(flags + pattern)
	if err != nil {
		problem := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		return Operator{}, fmt.Errorf("is not an RE2 pattern: %s", problem)
	}
	op := onText("a string", false, re.test)
	op.Test = Options{IgnoreCase: !o.IgnoreCase && strings.Contains(pattern, "(?i")}.inEveryCasing(op.Test)
	return op, nil
}

func newRegex(pattern string) (*regex, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	re := &regex{Regexp: compiled}
	if _, plain := compiled.LiteralPrefix(); !plain {
		re.stepsPerByte = 1 + width(tree)/3
		re.words = requiredWords(tree)
		re.decides = tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase != 0
	}
	return re, nil
}

func (re *regex) test(text []byte, s *Scratch) Outcome {
	if re.words != nil {
		folded := s.value.fold(text)
		found := slices.ContainsFunc(re.words, func(word []byte) bool {
			return s.Meter.Spend(len(folded)/16) && bytes.Contains(folded, word)
		})
		if !found || re.decides {
			return Of(found)
		}
	}
	if steps := len(text) * re.stepsPerByte; steps <= work.QuickSteps {
		return Of(s.Meter.Spend(steps) && re.Match(text))
	}
	return Of(re.MatchReader(&meteredText{text, re.stepsPerByte, s.Meter}))
}

// A meteredText ends early if its meter stops, and so does a search of it.
type meteredText struct {
	rest         []byte
	stepsPerByte int
	meter        *work.Meter
}

func (t *meteredText) ReadRune() (r rune, size int, err error) {
	if len(t.rest) == 0 || !t.meter.Spend(t.stepsPerByte) {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRune(t.rest)
	t.rest = t.rest[size:]
	return r, size, nil
}

// width returns how many places a pattern has, once its repeats are written
// out. A search may be at all of them at once, and is seldom at many.
func width(tree *syntax.Regexp) int {
	places := 0
	for _, part := range tree.Sub {
		places += width(part)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpRepeat:
		return places * max(tree.Min, tree.Max, 1)
	default:
		return max(places, 1)
	}
}

// requiredWords returns folded words of which every match of tree holds at
// least one, or nil if it knows of none.
func requiredWords(tree *syntax.Regexp) [][]byte {
	switch tree.Op {
	case syntax.OpLiteral:
		if !slices.ContainsFunc(tree.Rune, func(r rune) bool { return !utf8.ValidRune(r) }) {
			return [][]byte{match.AppendFold(nil, []byte(string(tree.Rune)))}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return requiredWords(tree.Sub[0])
	case syntax.OpRepeat:
		if tree.Min > 0 {
			return requiredWords(tree.Sub[0])
		}
	case syntax.OpConcat:
		return rarestWords(tree.Sub)
	case syntax.OpAlternate:
		return allWords(tree.Sub)
	}
	return nil
}

// rarestWords picks, of parts that must all match, the one with the longest words.
func rarestWords(parts []*syntax.Regexp) (best [][]byte) {
	longest := 0
	for _, part := range parts {
		words := requiredWords(part)
		if words == nil {
			continue
		}
		shortest := slices.MinFunc(words, func(a, b []byte) int { return len(a) - len(b) })
		if len(shortest) > longest {
			best, longest = words, len(shortest)
		}
	}
	return best
}

func allWords(alternatives []*syntax.Regexp) (all [][]byte) {
	for _, alternative := range alternatives {
		words := requiredWords(alternative)
		if all = append(all, words...); words == nil || len(all) > maxWords {
			return nil
		}
	}
	return all
}
