package match

import (
	"bytes"
	"strings"
)

// A Glob is a compiled pattern in which * stands for any run of characters and
// nothing else is special. It never backtracks, and is safe for concurrent use.
type Glob struct {
	pieces [][]byte // the text between the stars
}

// IsGlob reports whether text has a star, and so matches more than itself.
func IsGlob(text string) bool { return strings.Contains(text, "*") }

// CompileGlob compiles a pattern. Every string is one.
func CompileGlob(pattern string) Glob {
	return Glob{bytes.Split([]byte(pattern), []byte("*"))}
}

// Match reports whether the pattern matches the whole of text.
func (p Glob) Match(text string) bool { return p.MatchBytes([]byte(text)) }

// MatchBytes is [Glob.Match] for a byte slice.
func (p Glob) MatchBytes(text []byte) bool {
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
