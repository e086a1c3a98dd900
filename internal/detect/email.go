package detect

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// fileEndings are not top-level domains, and follow an @ in names such as logo@2x.png.
var fileEndings = strings.Fields("png jpg jpeg gif svg webp avif css js json html tgz patch service")

// email finds the address around the @ at sign.
func (s *scanner) email(sign int) {
	start, end := sign, sign+1
	for start > 0 {
		r, size := utf8.DecodeLastRune(s.text[:start])
		if !inAddress(r) && !strings.ContainsRune("_+%'", r) {
			break
		}
		start -= size
	}
	for end < len(s.text) {
		r, size := utf8.DecodeRune(s.text[end:])
		if !inAddress(r) {
			break
		}
		end += size
	}
	start, end = skip(s.text, start, dot|quote), skipBack(s.text, end, dot|dash)
	if start < sign && sign >= s.userInfoEnd && string(s.text[start:sign]) != "git" {
		if length := domainLength(s.text[sign+1 : end]); length > 0 {
			s.found(Email, start, sign+1+length)
		}
	}
}

// inAddress leaves out the scripts that put no space between words, where an
// address would take the whole sentence along.
func inAddress(r rune) bool {
	const firstUnspaced = 0x0E00
	if r < utf8.RuneSelf {
		return (alnum | dot | dash).has(byte(r))
	}
	return r < firstUnspaced && unicode.In(r, unicode.L, unicode.M)
}

// domainLength returns the length of the domain name that text starts with, or 0.
func domainLength(text []byte) int {
	if version := bytes.TrimPrefix(text, []byte("v")); bytes.Count(version[:skip(version, 0, digit|dot)], []byte(".")) >= 2 {
		return 0
	}
	for end := len(text); ; {
		lastDot := bytes.LastIndexByte(text[:end], '.')
		if lastDot <= 0 {
			return 0
		}
		top := text[lastDot+1 : end]
		if !hasPrefix(top, "xn--") {
			top = top[:len(top)-len(bytes.TrimLeftFunc(top, unicode.IsLetter))]
		}
		if slices.Contains(fileEndings, string(top)) {
			return 0
		}
		if len(top) >= 2 {
			return lastDot + 1 + len(top)
		}
		end = lastDot
	}
}
