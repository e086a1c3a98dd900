package detect

import (
	"bytes"
	"unicode/utf8"
)

// An invisible is a sort of character that draws nothing.
type invisible uint8

const (
	visible   invisible = iota
	smuggling           // tags and direction overrides
	embedding           // reorders what follows, as right-to-left writing needs
	zeroWidth           // one alone joins or parts letters and emoji
	selector            // one alone picks a form of the character before it
	directionMark
)

func invisibleOf(r rune) invisible {
	switch {
	case 0xE0000 <= r && r <= 0xE007F, r == 0x202D, r == 0x202E:
		return smuggling
	case r == 0x202A, r == 0x202B, r == 0x2066, r == 0x2067:
		return embedding
	case 0x200B <= r && r <= 0x200D, 0x2060 <= r && r <= 0x2064, r == 0x180E, r == 0xFEFF:
		return zeroWidth
	case 0xFE00 <= r && r <= 0xFE0F, 0xE0100 <= r && r <= 0xE01EF:
		return selector
	case r == 0x200E, r == 0x200F, r == 0x202C, r == 0x2068, r == 0x2069:
		return directionMark
	}
	return visible
}

// hidden judges the run of invisible characters at start, and returns where to go on.
func (s *scanner) hidden(start int) int {
	const longestOrdinaryRun = 4
	if length := s.flagTags(start); length > 0 {
		return start + length
	}
	var counts [directionMark + 1]int
	end, total := start, 0
	for ; ; total++ {
		r, size := utf8.DecodeRune(s.text[end:])
		sort := invisibleOf(r)
		if sort == visible {
			break
		}
		counts[sort]++
		end += size
	}
	if counts[smuggling] > 0 || counts[zeroWidth] > 1 || counts[selector] > 1 || total > longestOrdinaryRun ||
		counts[embedding] > 0 && !s.hasRightToLeft() {
		s.found(HiddenText, start, end)
	}
	return max(end, start+1)
}

// The flags of England, Scotland and Wales are the only emoji made with tags.
const (
	flagStart = "\U0001F3F4"
	britain   = "\U000E0067\U000E0062"
	cancelTag = "\U000E007F"
)

var flags = [...]string{
	britain + "\U000E0065\U000E006E\U000E0067" + cancelTag,
	britain + "\U000E0073\U000E0063\U000E0074" + cancelTag,
	britain + "\U000E0077\U000E006C\U000E0073" + cancelTag,
}

// flagTags returns the length of the tags at start if they make a flag, or 0.
func (s *scanner) flagTags(start int) int {
	for _, tags := range &flags {
		if hasSuffix(s.text[:start], flagStart) && hasPrefix(s.text[start:], tags) {
			return len(tags)
		}
	}
	return 0
}

// A direction remembers whether a text has right-to-left writing.
type direction struct{ known, rightToLeft bool }

func (s *scanner) hasRightToLeft() bool {
	if !s.direction.known {
		s.direction = direction{true, bytes.ContainsFunc(s.text, func(r rune) bool {
			return 0x0590 <= r && r <= 0x08FF // the blocks from Hebrew to Arabic Extended
		})}
	}
	return s.direction.rightToLeft
}
