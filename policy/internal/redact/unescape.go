package redact

import (
	"bytes"
	"encoding/hex"
	"sort"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// escapes holds where each escape ends, in the decoded text and in the original.
type escapes []struct{ decoded, original int }

// original maps a place in the decoded text back.
func (e escapes) original(at int) int {
	after := sort.Search(len(e), func(i int) bool { return e[i].decoded > at })
	if after == 0 {
		return at
	}
	return e[after-1].original + at - e[after-1].decoded
}

// unescape decodes the escapes of JSON and of URLs wherever they stand in text,
// and leaves all else as it is. If there are none, it returns nothing.
func unescape(text []byte) (decoded []byte, found escapes) {
	copied, backslash, percent := 0, -1, -1
	for at := 0; ; {
		if backslash < at {
			backslash = indexFrom(text, at, '\\')
		}
		if percent < at {
			percent = indexFrom(text, at, '%')
		}
		if at = min(backslash, percent); at == len(text) {
			break
		}
		var buffer [utf8.UTFMax]byte
		meaning, size := decodeEscape(buffer[:0], text[at:])
		if size > 0 {
			decoded, copied = append(append(decoded, text[copied:at]...), meaning...), at+size
			found = append(found, escapes{{len(decoded), copied}}...)
		}
		at += max(size, 1)
	}
	if found == nil {
		return nil, nil
	}
	return append(decoded, text[copied:]...), found
}

// indexFrom returns the first place of b from at on, or the length of text.
func indexFrom(text []byte, at int, b byte) int {
	if i := bytes.IndexByte(text[at:], b); i >= 0 {
		return at + i
	}
	return len(text)
}

// decodeEscape appends the meaning of the escape that text starts with, and
// returns its size: 0 if it is none.
func decodeEscape(dst, text []byte) (meaning []byte, size int) {
	const letters, meanings, unit = `"'\/bfnrt`, "\"'\\/\b\f\n\r\t", len(`\u0000`)
	if b, ok := hexAfter("%", text, 1); ok {
		return append(dst, byte(b)), len("%00")
	}
	if r, ok := hexAfter(`\u`, text, 2); ok {
		if low, ok := hexAfter(`\u`, text[unit:], 2); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf8.AppendRune(dst, utf16.DecodeRune(r, low)), 2 * unit
		}
		return utf8.AppendRune(dst, r), unit
	}
	if len(text) > 1 && text[0] == '\\' {
		if i := strings.IndexByte(letters, text[1]); i >= 0 {
			return append(dst, meanings[i]), 2
		}
	}
	return nil, 0
}

// hexAfter reads the prefix and then a number of one or two bytes.
func hexAfter(prefix string, text []byte, size int) (r rune, ok bool) {
	digits, ok := bytes.CutPrefix(text, []byte(prefix))
	if !ok || len(digits) < 2*size {
		return 0, false
	}
	var number [2]byte
	_, err := hex.Decode(number[2-size:], digits[:2*size])
	return rune(number[0])<<8 | rune(number[1]), err == nil
}
