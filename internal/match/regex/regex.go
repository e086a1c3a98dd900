// Package regex answers as package regexp does, in a fraction of the time.
//
// A search skips the text where no match can start (opening.go), and reads the
// rest with an automaton that takes one look in a table for each character
// (automaton.go). The automaton is built as texts need it, within a bound on
// memory. Past that bound, regexp does the work. So the time is linear in the
// text either way.
package regex

import (
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"sync"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/work"
)

// A Pool compiles patterns that share one bound on memory. The zero Pool is
// ready for one goroutine at a time. A nil Pool gives each pattern its own bound.
type Pool struct {
	compiled map[string]*Regexp
	memory   *allowance
}

// Compile accepts what [regexp.Compile] does, and returns its errors. A pattern
// that it has seen before costs nothing more.
func (p *Pool) Compile(pattern string) (*Regexp, error) {
	if p == nil {
		p = new(Pool)
	}
	if p.compiled == nil {
		p.compiled, p.memory = map[string]*Regexp{}, newAllowance(bytesPerPool)
	}
	if p.compiled[pattern] == nil {
		standard, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		p.compiled[pattern] = &Regexp{standard: standard, memory: p.memory}
	}
	return p.compiled[pattern], nil
}

// A Regexp is a compiled pattern. It is safe for concurrent use. If the meter of
// a search stops, what the search found is void.
type Regexp struct {
	standard *regexp.Regexp
	memory   *allowance

	prepared     sync.Once
	automaton    *automaton // nil if standard does all the work
	stepsPerByte int        // of standard
}

// String returns the pattern.
func (re *Regexp) String() string { return re.standard.String() }

// prepare waits for the first search, so that a pattern which is never used
// costs no more than in package regexp.
func (re *Regexp) prepare(meter *work.Meter) {
	re.prepared.Do(func() {
		// Package regexp took these same steps, and they did not fail.
		tree, _ := syntax.Parse(re.standard.String(), syntax.Perl)
		prog, _ := syntax.Compile(tree.Simplify())
		// A search may be at every instruction at once, and is seldom at many.
		re.stepsPerByte = 3 + len(prog.Inst)/3
		re.automaton = newAutomaton(prog, re.memory, meter)
	})
}

// Match reports whether text holds a match.
func (re *Regexp) Match(text []byte, meter *work.Meter) bool {
	re.prepare(meter)
	s := search{automaton: re.automaton, text: text, meter: meter, state: start}
	if found := s.toMatch(); found != unknown {
		return found == match
	}
	rest := text[s.from:]
	if steps := len(rest) * re.stepsPerByte; steps <= work.QuickSteps {
		return meter.Spend(steps) && re.standard.Match(rest)
	}
	return re.standard.MatchReader(&meteredText{rest, re.stepsPerByte, meter})
}

// All yields the start and the end of each match that [regexp.Regexp.FindAllIndex]
// finds, unless it is empty. The automaton only tells which stretches hold
// matches. It leaves to regexp where in them each starts and ends.
func (re *Regexp) All(text []byte, meter *work.Meter) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		re.prepare(meter)
		s := search{automaton: re.automaton, text: text, meter: meter, state: start}
		for s.from < len(text) {
			from, to := s.nextStretch()
			for _, m := range re.findAll(text[from:to], meter) {
				if m[0] < m[1] && !yield(from+m[0], from+m[1]) {
					return
				}
			}
		}
	}
}

// findAll asks for ever more matches. With some patterns each costs a pass over
// the text, and a search that is under way cannot be stopped.
func (re *Regexp) findAll(text []byte, meter *work.Meter) [][]int {
	for most := 64; len(text) > 0 && meter.Spend(len(text)*re.stepsPerByte); most *= 4 {
		if found := re.standard.FindAllIndex(text, most); len(found) < most {
			return found
		}
	}
	return nil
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
