package analysis

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/internal/match"
)

// A Pattern is a name, or a pattern of names, in either of two policies.
type Pattern struct {
	Text   string
	Shared bool // both refuse the names that match it only in another letter case
	Final  bool // both refuse the names that match it
}

// A Class is the names that match the same patterns, as written and in another case.
type Class struct {
	Name     string   // one of them
	Patterns []string // those that they match as written
	Exact    bool     // it is among those, and so is the only name
}

// A position says how much of a pattern a name has matched.
type position struct {
	pattern, matched int32
	miscased         bool
}

// Classes returns every class of valid names, but perhaps not those that both
// policies refuse. It runs all the patterns side by side, on every character
// that can make a difference. That may be too much work to complete.
func Classes(patterns []Pattern) (classes []Class, complete bool) {
	m := matcher{patterns: patterns}
	var start []position
	steps := 2_000_000
	for i, p := range patterns {
		m.letters = append(m.letters, []rune(p.Text))
		start, steps = m.arrive(start, position{pattern: int32(i)}), steps+50*len(p.Text)
	}
	type state struct {
		name string
		at   []position
	}
	visited, found := map[string]bool{}, map[string]bool{}
	for queue := []state{{"", start}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, r := range m.alphabet(from.at) {
			if steps -= len(from.at) + 5; steps < 0 || len(from.name) > match.MaxNameBytes {
				return classes, false
			}
			name, at := from.name+string(r), m.step(from.at, r)
			key := keyOf(at)
			if unicode.IsSpace(r) {
				key += " " // no name ends here
			}
			if visited[key] || unicode.IsSpace(r) && from.name == "" || slices.ContainsFunc(at, m.refusesFromHere) {
				continue
			}
			visited[key], queue = true, append(queue, state{name, at})
			if ends := m.ends(at); !unicode.IsSpace(r) && !found[keyOf(ends)] {
				found[keyOf(ends)], classes = true, append(classes, m.classOf(name, at, ends))
			}
		}
	}
	return classes, true
}

type matcher struct {
	patterns []Pattern
	letters  [][]rune
}

// next returns what the pattern asks for at p, or -1 at its end.
func (m *matcher) next(p position) rune {
	if letters := m.letters[p.pattern]; int(p.matched) < len(letters) {
		return letters[p.matched]
	}
	return -1
}

// arrive adds a position, and those past the stars at it.
func (m *matcher) arrive(at []position, p position) []position {
	for at = append(at, p); m.next(p) == '*'; at = append(at, p) {
		p.matched++
	}
	return at
}

func (m *matcher) step(from []position, r rune) (at []position) {
	for _, p := range from {
		switch wanted := m.next(p); {
		case wanted == '*':
			at = m.arrive(at, p)
		case sameLetter(wanted, r):
			at = m.arrive(at, position{p.pattern, p.matched + 1, p.miscased || wanted != r})
		}
	}
	slices.SortFunc(at, func(a, b position) int { return int(a.order() - b.order()) })
	// What has matched as written need not be followed in another case too.
	return slices.CompactFunc(at, func(a, b position) bool { return a.pattern == b.pattern && a.matched == b.matched })
}

func (p position) order() int64 {
	order := int64(p.pattern)<<16 | int64(p.matched)<<1
	if p.miscased {
		order++
	}
	return order
}

func sameLetter(wanted, r rune) bool {
	for other := unicode.SimpleFold(wanted); other != wanted; other = unicode.SimpleFold(other) {
		if other == r {
			return true
		}
	}
	return wanted == r
}

// alphabet returns one character that no position asks for, and those that some
// do. Another case of a letter in a shared pattern could only get a name refused.
func (m *matcher) alphabet(at []position) []rune {
	var asked, cases []rune
	for _, p := range at {
		r := m.next(p)
		if r == '*' || r < 0 {
			continue
		}
		asked = append(asked, r)
		for other := nextCase(r); other != r && !m.patterns[p.pattern].Shared; other = nextCase(other) {
			cases = append(cases, other)
		}
	}
	slices.Sort(asked)
	slices.Sort(cases)
	asked = slices.Compact(asked)
	other := 'x'
	for !unicode.IsLetter(other) || slices.ContainsFunc(asked, func(r rune) bool { return sameLetter(r, other) }) {
		other++
	}
	return slices.Concat([]rune{other}, asked, slices.Compact(cases))
}

// refusesFromHere reports whether both policies refuse the name however it goes on.
func (m *matcher) refusesFromHere(p position) bool {
	return m.patterns[p.pattern].Final && !p.miscased && m.next(p) == '*' && int(p.matched) == len(m.letters[p.pattern])-1
}

func (m *matcher) ends(at []position) []position {
	return slices.DeleteFunc(slices.Clone(at), func(p position) bool { return m.next(p) >= 0 })
}

func (m *matcher) classOf(name string, at, ends []position) Class {
	class := Class{Name: name}
	for _, p := range ends {
		if text := m.patterns[p.pattern].Text; !p.miscased {
			class.Patterns, class.Exact = append(class.Patterns, text), class.Exact || !match.IsGlob(text)
		}
	}
	// get_x is a better example of get_* than get_ is.
	if !strings.HasSuffix(name, "x") && slices.Equal(m.ends(m.step(at, 'x')), ends) {
		class.Name += "x"
	}
	return class
}

func keyOf(at []position) string {
	key := make([]byte, 0, 8*len(at))
	for _, p := range at {
		key = binary.LittleEndian.AppendUint64(key, uint64(p.order()))
	}
	return string(key)
}
