package redact

import (
	"bytes"
	"errors"
	"slices"
	"sort"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
)

// A pathStep is a step of a path, with the rest of that path.
type pathStep struct {
	jsonpath.Step
	next *pathStep // nil at the end
}

// paths holds the steps that paths would take next from some value.
type paths []*pathStep

func compilePaths(all [][]jsonpath.Step) (first paths) {
	for _, steps := range all {
		var next *pathStep
		for _, step := range slices.Backward(steps) {
			next = &pathStep{step, next}
		}
		first = append(first, next)
	}
	return first
}

// into follows the paths to the child at an index, and reports whether one ends
// there. A key fits in any case, since it shows the agent just as much.
func (p paths) into(child value, index int) (_ paths, ends bool) {
	next := make(paths, 0, 8)
	for _, step := range p {
		var fits bool
		switch step.Kind {
		case jsonpath.Each:
			fits = !child.isMember()
		case jsonpath.Index:
			fits = !child.isMember() && index == step.Index
		case jsonpath.Key:
			fits = child.isMember() && child.isNamed(step.Key)
		case jsonpath.Descend:
			fits = child.isMember() && child.isNamed(step.Key)
			next = appendNew(next, step)
		}
		if fits && step.next == nil {
			return nil, true
		} else if fits {
			next = appendNew(next, step.next)
		}
	}
	if slices.Equal(next, p) { // as it mostly is below a descent
		return p, false
	}
	return append(paths(nil), next...), false
}

// shortestLiteral is how many characters a removed value needs to be sought elsewhere.
const shortestLiteral = 4

// appendLiterals appends the strings and numbers of a removed value.
func appendLiterals(texts [][]byte, removed value) [][]byte {
	for v := range removed.all() {
		if kind := v.kind(); (kind == '"' || kind == '0') && utf8.RuneCount(v.content()) >= shortestLiteral {
			texts = append(texts, v.content())
		}
	}
	return texts
}

// literals are the texts of removed values, to be found all at once.
type literals struct {
	sorted [][]byte
	starts map[[shortestLiteral]byte]bool
	bytes  [shortestLiteral][256]bool // those that starts have at each offset, as a quicker first test
	budget int                        // the bytes that may still be compared
}

func newLiterals(texts [][]byte, messageSize int) *literals {
	const comparedPerByte, atLeast = 2048, 1 << 24
	if len(texts) == 0 {
		return nil
	}
	slices.SortFunc(texts, bytes.Compare)
	l := &literals{
		sorted: slices.CompactFunc(texts, bytes.Equal),
		starts: map[[shortestLiteral]byte]bool{},
		budget: atLeast + min(messageSize, 1<<19)*comparedPerByte,
	}
	for _, text := range l.sorted {
		l.starts[[shortestLiteral]byte(text)] = true
		for i, b := range text[:shortestLiteral] {
			l.bytes[i][b] = true
		}
	}
	return l
}

var errRepetitive = errors.New("it repeats the removed values too often to find them all")

func (f *finder) findLiterals(matches []detect.Match, text []byte) []detect.Match {
	const comparedPerStep = 16
	l, before := f.literals, len(matches)
	f.spend(len(text) / parsedBytesPerStep)
	for at := 0; at+shortestLiteral <= len(text) && f.err == nil; at++ {
		start := [shortestLiteral]byte(text[at:])
		if !l.mayStartWith(start) || !f.spend(1) || !l.starts[start] {
			continue
		}
		length, compared := l.longestAt(text[at:])
		if l.budget -= compared; l.budget < 0 {
			f.fail(errRepetitive)
		}
		switch last := len(matches) - 1; {
		case !f.spend(compared/comparedPerStep) || length == 0:
		case last >= before && at < matches[last].End: // or a run of one letter would take a match for each byte
			matches[last].End = max(matches[last].End, at+length)
		default:
			matches = append(matches, detect.Match{Start: at, End: at + length, Kind: FieldKind})
		}
	}
	return matches
}

func (l *literals) mayStartWith(start [shortestLiteral]byte) bool {
	return l.bytes[0][start[0]] && l.bytes[1][start[1]] && l.bytes[2][start[2]] && l.bytes[3][start[3]]
}

// longestAt returns the length of the longest literal that text starts with, or 0.
func (l *literals) longestAt(text []byte) (length, compared int) {
	shared := func(literal []byte) (n int) {
		for n < len(literal) && n < len(text) && literal[n] == text[n] {
			n++
		}
		compared += n
		return n
	}
	for len(text) >= shortestLiteral {
		after := sort.Search(len(l.sorted), func(i int) bool {
			n := shared(l.sorted[i])
			return bytes.Compare(l.sorted[i][n:], text[n:]) > 0
		})
		if after == 0 {
			break
		}
		// Any literal that text starts with is a prefix of the last one that does not sort after it.
		n := shared(l.sorted[after-1])
		if n == len(l.sorted[after-1]) {
			return n, compared
		}
		text = text[:n]
	}
	return 0, compared
}
