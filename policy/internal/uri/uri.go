// Package uri reads the URI of a resource in the ways that a server might.
package uri

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Canonical returns what the spellings of a URI share: it is percent-decoded,
// and each run of slashes and backslashes is one slash.
func Canonical(uri string) string {
	text := []byte(strings.ReplaceAll(decoded(uri), `\`, "/"))
	return string(slices.CompactFunc(text, func(a, b byte) bool { return a == '/' && b == '/' }))
}

// Plain returns a URI without its fragment, and percent-decoded.
func Plain(uri string) string {
	uri, _, _ = strings.Cut(uri, "#")
	return decoded(uri)
}

// decoded percent-decodes a URI as often as it can be.
func decoded(uri string) string {
	text := make([]byte, 0, len(uri))
	for i := range len(uri) {
		text = append(text, uri[i])
		for n := len(text); n >= 3 && text[n-3] == '%'; n = len(text) {
			var b [1]byte
			if _, err := hex.Decode(b[:], text[n-2:]); err != nil {
				break
			}
			text = append(text[:n-3], b[0])
		}
	}
	return strings.TrimSpace(strings.ToValidUTF8(string(text), string(utf8.RuneError)))
}

// IsDirect reports whether a URI, however it is decoded, has no control
// character and no segment that stays put or climbs.
func IsDirect(uri string) bool {
	canonical := Canonical(uri + "/")
	for segment := range strings.FieldsFuncSeq(canonical, func(r rune) bool { return strings.ContainsRune("/?#;", r) }) {
		segment = strings.TrimSpace(segment)
		if segment == "." || segment[strings.LastIndexAny(segment, ":=")+1:] == ".." {
			return false
		}
	}
	return !strings.ContainsFunc(canonical, unicode.IsControl)
}
