// Package fold maps text to a form in which letter case does not matter.
//
// Two texts fold to the same bytes exactly if [strings.EqualFold] holds for
// them. That is also how encoding/json matches keys to fields, and how regexp
// reads (?i).
package fold

import (
	"encoding/binary"
	"unicode"
	"unicode/utf8"
)

// String returns the folded form of s.
func String(s string) string { return string(Append(nil, []byte(s))) }

// Append appends the folded form of text to dst. The two must not overlap.
func Append(dst, text []byte) []byte {
	for len(text) > 0 {
		for len(text) >= 8 {
			word := binary.LittleEndian.Uint64(text)
			if word&highBits != 0 {
				break
			}
			dst, text = binary.LittleEndian.AppendUint64(dst, lowerASCII(word)), text[8:]
		}
		for len(text) > 0 && text[0] < utf8.RuneSelf {
			dst, text = append(dst, byte(lowerASCII(uint64(text[0])))), text[1:]
		}
		for len(text) > 0 && text[0] >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text)
			dst, text = utf8.AppendRune(dst, representative(r)), text[size:]
		}
	}
	return dst
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// lowerASCII lowers eight ASCII characters at once. Each sum carries into a
// byte's high bit if the byte is at least the letter that it names.
func lowerASCII(word uint64) uint64 {
	fromA := word + (0x80-'A')*eachByte
	pastZ := word + (0x80-'Z'-1)*eachByte
	return word | (fromA&^pastZ&highBits)>>2
}

// representative picks one of the runes that equal r under folding: the ASCII
// lower-case letter if there is one, and otherwise the least.
func representative(r rune) rune {
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	if least < utf8.RuneSelf {
		return unicode.ToLower(least)
	}
	return least
}
