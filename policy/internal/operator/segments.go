package operator

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/match"
)

// segments are the parts of a glob between its slashes.
type segments []segment

type segment struct {
	match.Glob
	text    string
	spans   bool // it is **
	literal bool // it has no star

	accented, decomposed bool // it is not all ASCII; see [isDecomposed]
}

// mayBeComposedAs reports whether a name may be another Unicode form of one that
// the segment matches. On macOS, and to some servers, the two are the same file.
func (part *segment) mayBeComposedAs(name []byte) bool {
	return part.accented && (isDecomposed(name) || part.decomposed && isAccented(name))
}

func isAccented(name []byte) bool { return utf8.RuneCount(name) < len(name) }

// isDecomposed reports whether a name has a mark that can also be written as one
// character with the letter before it: an accent, or a part of a Hangul syllable or of a kana.
func isDecomposed(name []byte) bool {
	return bytes.ContainsFunc(name, func(r rune) bool {
		return 0x0300 <= r && r <= 0x036F || 0x1161 <= r && r <= 0x11C2 || r == 0x3099 || r == 0x309A
	})
}

func segmentsOf(glob string, ignoreCase bool) (parts segments) {
	if ignoreCase {
		glob = match.Fold(glob)
	}
	for name := range strings.SplitSeq(glob, "/") {
		if name != "" && name != "." {
			parts = append(parts, segment{match.CompileGlob(name), name, name == "**", !match.IsGlob(name), isAccented([]byte(name)), isDecomposed([]byte(name))})
		}
	}
	return parts
}

// ending returns a glob for the paths that end as the segments do from their last
// literal one on. A path need have no more of them: the rest may be in its base.
func (parts segments) ending() match.Glob {
	var pattern strings.Builder
	for _, part := range parts {
		if part.literal {
			pattern.Reset()
		}
		if part.spans {
			pattern.WriteString("*")
		} else {
			pattern.WriteString("/" + part.text)
		}
	}
	return match.CompileGlob("*" + pattern.String())
}

// A comparison says how much of a path is taken as it stands.
type comparison uint8

const (
	exactly  comparison = iota
	loosely             // a short name may be any name, and an accent may be written either way
	anyDepth            // and the segments may start at any name
)

// match reports whether the segments match a path as clean gives it. On a
// mismatch only the latest ** takes one more name, which is enough and keeps the
// work to the product of the two lengths.
func (parts segments) match(path []byte, how comparison, s *Scratch) bool {
	if !s.Meter.Spend(len(parts) * (1 + len(path)/4)) {
		return false
	}
	shortNames := how != exactly && bytes.IndexByte(path, '~') >= 0
	spanning, afterSpan, unspanned := how == anyDepth, parts, path
	for len(path) > 0 {
		name, rest := cutName(path)
		switch {
		case len(parts) > 0 && parts[0].spans:
			parts = parts[1:]
			spanning, afterSpan, unspanned = true, parts, path
		case len(parts) > 0 && (parts[0].MatchBytes(name) || shortNames && isShortName(name) || how != exactly && parts[0].mayBeComposedAs(name)):
			parts, path = parts[1:], rest
		case spanning:
			_, unspanned = cutName(unspanned)
			parts, path = afterSpan, unspanned
		default:
			return false
		}
	}
	return !slices.ContainsFunc(parts, func(part segment) bool { return !part.spans })
}

// matchEnd reports whether a path matches the segments from some place on, of
// those that from picks.
func (parts segments) matchEnd(path []byte, s *Scratch, from func(i int) bool) bool {
	for i := range parts {
		if from(i) && parts[i:].match(path, loosely, s) {
			return true
		}
	}
	return false
}

// cutName takes a slash and a name off a path.
func cutName(path []byte) (name, rest []byte) {
	end := nameEnd(path, 1)
	return path[1:end], path[end:]
}

// nameEnd returns where the name at start ends. Names are too short for bytes.IndexByte to pay.
func nameEnd(path []byte, start int) int {
	for start < len(path) && path[start] != '/' {
		start++
	}
	return start
}
