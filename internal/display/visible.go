package display

import (
	"unicode"
	"unicode/utf8"
)

// maxStack bounds the marks on one letter, since a tall stack paints over the
// lines around it. An accent that fits any letter counts twice: Tibetan and
// Burmese need more of their own marks than any language needs of those.
const maxStack = 6

// Cut splits s around its first character that a reader could not see for what
// it is: one that draws nothing, passes for a space or moves other text, or a
// byte that is not UTF-8. If there is none, seen is s.
func Cut(s string) (seen, unseen, rest string) {
	previous, stack := rune(0), 0
	for i, r := range s {
		if ' ' <= r && r <= '~' {
			previous, stack = r, 0
			continue
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		stack = stacked(stack, r)
		if size == 1 || stack > maxStack || blank(r) && !spelling(previous, r, s[i+size:]) {
			return s[:i], s[i : i+size], s[i+size:]
		}
		previous = r
	}
	return s, "", ""
}

func stacked(stack int, r rune) int {
	switch {
	case !unicode.In(r, unicode.Mn, unicode.Me):
		return 0
	case unicode.Is(unicode.Inherited, r):
		return stack + 2
	}
	return stack + 1
}

func blank(r rune) bool {
	const brailleBlank, nullNotehead, objectReplacement = 0x2800, 0x1D159, 0xFFFC
	return !unicode.IsPrint(r) || r == brailleBlank || r == nullNotehead || r == objectReplacement ||
		unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// spelling reports whether a blank character stands where ordinary writing needs
// it. That is never beside an ASCII letter, and never twice in a row.
func spelling(previous, r rune, after string) bool {
	const nonJoiner, joiner, ideographicSpace, emojiStyle = 0x200C, 0x200D, 0x3000, 0xFE0F
	next, _ := utf8.DecodeRuneInString(after)
	switch r {
	case nonJoiner, joiner:
		return joins(previous) && joins(next)
	case ideographicSpace:
		return wide(previous) && wide(next)
	case emojiStyle:
		return previous >= utf8.RuneSelf && unicode.IsSymbol(previous)
	}
	return false
}

// joins reports whether r is a letter or a mark of the Arabic or an Indic script.
func joins(r rune) bool {
	const firstIndic, lastIndic = 0x0900, 0x0DFF
	return (unicode.Is(unicode.Arabic, r) || firstIndic <= r && r <= lastIndic) && unicode.In(r, unicode.L, unicode.M)
}

func wide(r rune) bool {
	const firstPunctuation, lastKana = 0x3001, 0x30FF
	return firstPunctuation <= r && r <= lastKana || unicode.Is(unicode.Han, r)
}
