package rawjson

import (
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// IsNull reports whether a value is absent or null.
func IsNull(value []byte) bool { return value == nil || string(value) == "null" }

// IsObject reports whether a well-formed value is an object.
func IsObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

// String returns the text of a JSON string, and "" for any other value. With
// invalid UTF-8 or a lone surrogate, which decoders repair in different ways,
// the text has U+FFFD and ok is false too.
func String(value []byte) (text string, ok bool) {
	if len(value) == 0 || value[0] != '"' {
		return "", false
	}
	var small [64]byte
	unquoted, err := jsontext.AppendUnquote(small[:0], value)
	return string(unquoted), err == nil
}

// Quote returns s as a JSON string.
func Quote(s string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, s) // invalid UTF-8 has become U+FFFD
	return quoted
}

// Elements splits an array. It reports false for anything else.
func Elements(array []byte) ([]json.RawMessage, bool) {
	s := NewScanner(array)
	defer s.Release()
	if open, err := s.dec.ReadToken(); err != nil || open.Kind() != '[' {
		return nil, false
	}
	var elements []json.RawMessage
	for s.dec.PeekKind() != ']' {
		v, err := s.Value()
		if err != nil {
			return nil, false
		}
		elements = append(elements, v)
	}
	if _, err := s.dec.ReadToken(); err != nil {
		return nil, false
	}
	return elements, IsBlank(array[s.Offset():])
}

// Array joins values into an array.
func Array(elements []json.RawMessage) []byte {
	out := []byte{'['}
	for i, e := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, e...)
	}
	return append(out, ']')
}
