package pattern

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A set is the characters that are in its spans, tables or parts, or all others.
// It refers to Unicode's tables, since copies would be a thousand times the size
// of the pattern.
type set struct {
	spans   []span // in order and apart, once the set is in a node
	tables  []*unicode.RangeTable
	parts   []*set
	negated bool

	ascii [2]uint64 // the answers for ASCII
	steps int       // what any other answer takes
}

type span struct{ first, last rune }

// between returns the characters from each first bound to each second.
func between(bounds ...rune) *set {
	s := &set{}
	for pair := range slices.Chunk(bounds, 2) {
		s.spans = append(s.spans, span{pair[0], pair[1]})
	}
	return s
}

func (s *set) inverse() *set {
	s.negated = !s.negated
	return s
}

func (s *set) add(others ...*set) {
	for _, other := range others {
		if other.negated {
			s.parts = append(s.parts, other)
		} else {
			s.spans, s.tables = append(s.spans, other.spans...), append(s.tables, other.tables...)
		}
	}
}

// node finishes the set, and returns what matches one of its characters.
func (s *set) node() *node {
	s.finish()
	return &node{op: opCharacter, set: s}
}

func (s *set) finish() {
	slices.SortFunc(s.spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	merged := s.spans[:0]
	for _, next := range s.spans {
		if last := len(merged) - 1; last >= 0 && next.first <= merged[last].last {
			merged[last].last = max(merged[last].last, next.last)
		} else {
			merged = append(merged, next)
		}
	}
	s.spans, s.steps = merged, 2+4*len(s.tables)
	for _, part := range s.parts {
		part.finish()
		s.steps += part.steps
	}
	for r := range rune(utf8.RuneSelf) {
		if s.search(r) {
			s.ascii[r/64] |= 1 << (r % 64)
		}
	}
}

func (s *set) search(r rune) bool {
	i, _ := slices.BinarySearchFunc(s.spans, r, func(s span, r rune) int { return cmp.Compare(s.last, r) })
	found := i < len(s.spans) && s.spans[i].first <= r || unicode.In(r, s.tables...) ||
		slices.ContainsFunc(s.parts, func(part *set) bool { return part.search(r) })
	return found != s.negated
}

// withProperty returns the characters of \p{name}, or nil.
func withProperty(name string) *set {
	var tables []*unicode.RangeTable
	switch key, value, _ := strings.Cut(name, "="); key {
	case "Any":
		return between(0, unicode.MaxRune)
	case "ASCII":
		return between(0, unicode.MaxASCII)
	case "Assigned":
		return withProperty("Cn").inverse()
	case "Script", "sc":
		tables = append(tables, unicode.Scripts[value])
	case "General_Category", "gc":
		tables = append(tables, category(value))
	case "Alphabetic", "Alpha":
		tables = append(tables, unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase)
	case "Lowercase", "Lower":
		tables = append(tables, unicode.Ll, unicode.Other_Lowercase)
	case "Uppercase", "Upper":
		tables = append(tables, unicode.Lu, unicode.Other_Uppercase)
	case "Math":
		tables = append(tables, unicode.Sm, unicode.Other_Math)
	default:
		// A script by its bare name is Rust's way, and so pydantic's.
		tables = append(tables, cmp.Or(category(name), unicode.Properties[name], emoji[name], unicode.Scripts[name]))
	}
	if tables[0] == nil {
		return nil
	}
	return &set{tables: tables}
}

func category(name string) *unicode.RangeTable {
	return unicode.Categories[cmp.Or(unicode.CategoryAliases[name], name)]
}
