// Package display makes untrusted text safe to print on a terminal.
//
// Control characters can move the cursor or rewrite earlier output, and
// invisible ones can reorder or hide what a person reads. Both are written out
// as escapes, so that nothing is lost and nothing is obeyed.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Line returns s as one line of visible text.
func Line(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		seen, unseen, rest := Cut(s)
		quoted := strconv.QuoteToASCII(unseen)
		out.WriteString(seen)
		out.WriteString(quoted[1 : len(quoted)-1])
		s = rest
	}
	return out.String()
}

// Block is like [Line], but keeps line feeds.
func Block(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Truncate cuts s to at most limit characters, the last of which is then "…".
func Truncate(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:max(limit-1, 0)]) + "…"
}

// JSON returns valid JSON text with the same value, in which every character
// that is not visible is a \u escape. Invalid UTF-8 becomes U+FFFD.
func JSON(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for s := string(text); len(s) > 0; {
		seen, unseen, rest := Cut(s)
		out, s = append(out, seen...), rest
		for _, r := range unseen {
			if r < ' ' { // which valid JSON has only between its tokens
				out = append(out, unseen...)
				continue
			}
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return out
}
