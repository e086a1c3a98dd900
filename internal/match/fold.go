package match

import (
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Fold maps text to a form in which letter case does not matter. Two texts fold
// to the same bytes exactly if [strings.EqualFold] holds for them. That is also
// how encoding/json matches keys to fields, and how regexp reads (?i).
func Fold(s string) string { return string(AppendFold(nil, []byte(s))) }

// AppendFold appends the folded form of text to dst. The two must not overlap.
func AppendFold(dst, text []byte) []byte {
	for len(text) > 0 {
		dst = slices.Grow(dst, len(text))
		n := lowerPrefix(dst[len(dst):len(dst)+len(text)], text)
		dst, text = dst[:len(dst)+n], text[n:]
		for len(text) > 0 && text[0] >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text)
			dst, text = utf8.AppendRune(dst, representative(r)), text[size:]
		}
	}
	return dst
}

// lowerPrefix copies the ASCII that text starts with in lower case, and returns
// its length.
func lowerPrefix(dst, text []byte) (n int) {
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n : n+8])
		if word&highBits != 0 {
			break
		}
		binary.LittleEndian.PutUint64(dst[n:n+8], lowerASCII(word))
	}
	if last := len(text) - 8; last >= 0 && n > last { // the last word may overlap the one before
		if word := binary.LittleEndian.Uint64(text[last:]); word&highBits == 0 {
			binary.LittleEndian.PutUint64(dst[last:], lowerASCII(word))
			return len(text)
		}
	}
	for ; n < len(text) && text[n] < utf8.RuneSelf; n++ {
		dst[n] = byte(lowerASCII(uint64(text[n])))
	}
	return n
}

// IsASCII reports whether text has no other characters.
func IsASCII(text []byte) bool {
	for ; len(text) >= 8; text = text[8:] {
		if binary.LittleEndian.Uint64(text)&highBits != 0 {
			return false
		}
	}
	return !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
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
