package document

import (
	"bytes"
	"maps"
	"slices"
	"unicode/utf8"
)

// mend reports the slips that people make most in JSON: comments, trailing
// commas and curly quotes. It returns the text without them and with the same
// offsets, so that the faults behind them can be reported in the same run.
func mend(original []byte) ([]byte, []Fault) {
	m := mender{text: bytes.Clone(original)}
	comma := -1 // the offset of a comma that only space and comments have followed
	for i := 0; i < len(m.text); {
		rest := m.text[i:]
		r, size := utf8.DecodeRune(rest)
		switch {
		case r == ' ', r == '\t', r == '\r', r == '\n':
			i++
			continue
		case r == '#', bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")):
			i += m.blank(i, commentLength(rest), `JSON has no comments; use a "description" field, or YAML`)
			continue
		case r == '\u00a0':
			i += m.blank(i, size, "a no-break space (U+00A0) stands where JSON needs a plain one")
			continue
		case (r == '}' || r == ']') && comma >= 0:
			m.blank(comma, 1, "a trailing comma is not allowed in JSON; remove it")
		case r == '"':
			size = stringLength(rest)
		case isCurlyQuote(r):
			size = m.straighten(i)
		}
		if comma = -1; r == ',' {
			comma = i
		}
		i += size
	}
	return m.text, m.faults(original)
}

type mender struct {
	text  []byte
	slips map[int]string // by offset
}

func (m *mender) blank(offset, length int, message string) int {
	if m.slips == nil {
		m.slips = make(map[int]string)
	}
	m.slips[offset] = message
	copy(m.text[offset:], bytes.Repeat([]byte(" "), length))
	return length
}

// straighten mends the string that a curly quote opens at offset, and returns its length.
func (m *mender) straighten(offset int) int {
	const width = len("“")
	m.blank(offset, width, `curly quotes are not JSON; use straight ones (")`)
	m.text[offset+width-1] = '"'
	rest := m.text[offset+width:]
	end := bytes.IndexFunc(rest, func(r rune) bool { return isCurlyQuote(r) || r == '"' || r == '\n' })
	switch {
	case end < 0:
		return width + len(rest)
	case rest[end] >= utf8.RuneSelf:
		copy(rest[end:], `"  `)
	}
	return width + end + 1
}

func (m *mender) faults(original []byte) []Fault {
	var faults []Fault
	cursor := newCursor(original)
	for _, offset := range slices.Sorted(maps.Keys(m.slips)) {
		faults = append(faults, Fault{Position: cursor.seek(offset), Message: m.slips[offset]})
	}
	return faults
}

func isCurlyQuote(r rune) bool {
	return r == '“' || r == '”' || r == '„' || r == '‘' || r == '’'
}

func commentLength(text []byte) int {
	if bytes.HasPrefix(text, []byte("/*")) {
		if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
			return end + len("/**/")
		}
	} else if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
		return end
	}
	return len(text)
}

// stringLength measures the string that text starts with, up to the end of the line at most.
func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"', '\n':
			return i + 1
		}
	}
	return len(text)
}
