// Package glob matches patterns in which * stands for any run of characters and
// nothing else is special. Matching never backtracks.
package glob

import (
	"bytes"
	"strings"
)

// A Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	pieces [][]byte // the text between the stars
}

// IsPattern reports whether text has a star, and so matches more than itself.
func IsPattern(text string) bool { return strings.Contains(text, "*") }

// Compile compiles a pattern. Every string is one.
func Compile(pattern string) Pattern {
	return Pattern{bytes.Split([]byte(pattern), []byte("*"))}
}

// Match reports whether the pattern matches the whole of text.
func (p Pattern) Match(text string) bool { return p.MatchBytes([]byte(text)) }

// MatchBytes is [Pattern.Match] for a byte slice.
func (p Pattern) MatchBytes(text []byte) bool {
	last := len(p.pieces) - 1
	if last == 0 {
		return bytes.Equal(text, p.pieces[0])
	}
	text, ok := bytes.CutPrefix(text, p.pieces[0])
	if !ok {
		return false
	}
	if text, ok = bytes.CutSuffix(text, p.pieces[last]); !ok {
		return false
	}
	// The earliest place for each piece leaves the most room for the rest.
	for _, piece := range p.pieces[1:last] {
		if _, text, ok = bytes.Cut(text, piece); !ok {
			return false
		}
	}
	return true
}
