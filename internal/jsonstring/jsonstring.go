// Package jsonstring reads the strings of JSON that a decoder has already found
// well-formed. It checks nothing again.
package jsonstring

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// End returns the place after the string whose opening quote is raw[start].
func End(raw []byte, start int) int {
	for at := start + 1; ; {
		quote := at + bytes.IndexByte(raw[at:], '"')
		backslashes := 0
		for raw[quote-1-backslashes] == '\\' {
			backslashes++
		}
		if at = quote + 1; backslashes%2 == 0 {
			return at
		}
	}
}

// Text returns what a string holds. That is a part of quoted or, if there are
// escapes, is in *buffer, with U+FFFD for what is not Unicode.
func Text(quoted []byte, buffer *[]byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	*buffer, _ = jsontext.AppendUnquote(slices.Grow((*buffer)[:0], len(quoted)), quoted)
	return *buffer
}
