package jsonrpc

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// IsNull reports whether a value is absent or null.
func IsNull(value []byte) bool { return value == nil || string(value) == "null" }

// IsObject reports whether a well-formed value is an object.
func IsObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

// String returns the text of a JSON string. Invalid UTF-8 and lone surrogates
// make it no string, since decoders repair them in different ways.
func String(value []byte) (string, bool) {
	if len(value) == 0 || value[0] != '"' {
		return "", false
	}
	var small [64]byte
	text, err := jsontext.AppendUnquote(small[:0], value)
	if err != nil {
		return "", false
	}
	return string(text), true
}

// Quote returns s as a JSON string.
func Quote(s string) []byte {
	quoted, _ := jsontext.AppendQuote(nil, s) // invalid UTF-8 has become U+FFFD
	return quoted
}

// Lookup follows a path of names through nested objects. It returns nil if
// there is nothing there.
func Lookup(value []byte, path ...string) []byte {
	for _, want := range path {
		if !IsObject(value) {
			return nil
		}
		s := newScanner(value)
		value = nil
		err := s.members(func(name []byte) error {
			v, err := s.value()
			if string(name) == want {
				value = v
			}
			return err
		})
		s.release()
		if err != nil {
			return nil
		}
	}
	return value
}

// MayHave reports whether a value is an object in which some decoder would find k.
func MayHave(value []byte, k Key) (found bool) {
	s := newScanner(value)
	defer s.release()
	err := s.members(func(name []byte) error {
		i, _ := match(name, keyNames[k:k+1])
		found = found || i >= 0
		_, err := s.value()
		return err
	})
	return found || err != nil && IsObject(value)
}

// Elements splits an array. It reports false for anything else.
func Elements(array []byte) ([]json.RawMessage, bool) {
	s := newScanner(array)
	defer s.release()
	if open, err := s.dec.ReadToken(); err != nil || open.Kind() != '[' {
		return nil, false
	}
	var elements []json.RawMessage
	for s.dec.PeekKind() != ']' {
		v, err := s.value()
		if err != nil {
			return nil, false
		}
		elements = append(elements, v)
	}
	if _, err := s.dec.ReadToken(); err != nil {
		return nil, false
	}
	return elements, isBlank(array[s.offset():])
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

// An Edit sets a member of an object, or removes it if Value is nil.
type Edit struct {
	Name  string
	Value []byte
}

// Set returns the edit that gives k a value.
func Set(k Key, value []byte) Edit { return Edit{Name: k.String(), Value: value} }

// Remove returns the edit that takes k out.
func Remove(k Key) Edit { return Edit{Name: k.String()} }

// Object builds an object of the members that have a value.
func Object(members ...Edit) []byte { return EditObject([]byte("{}"), members...) }

// EditObject returns a copy of an object with edits made. The other members
// keep their order and their bytes, and new ones go last. It returns nil if
// object is not one.
func EditObject(object []byte, edits ...Edit) []byte {
	s := newScanner(object)
	defer s.release()
	out := append(make([]byte, 0, len(object)+64), '{')
	add := func(head, value []byte) {
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(out, head...), value...)
	}

	found := make([]bool, len(edits))
	next := bytes.IndexByte(object, '{') + 1
	err := s.members(func(name []byte) error {
		value, err := s.value()
		if err != nil {
			return err
		}
		head := object[next : s.offset()-len(value)]
		if comma := bytes.IndexAny(head, `,"`); head[comma] == ',' {
			head = head[comma+1:]
		}
		next = s.offset()
		if i := slices.IndexFunc(edits, func(e Edit) bool { return e.Name == string(name) }); i >= 0 {
			value, found[i] = edits[i].Value, true
		}
		if value != nil {
			add(head, value)
		}
		return nil
	})
	if err != nil {
		return nil
	}
	for i, e := range edits {
		if !found[i] && e.Value != nil {
			add(append(Quote(e.Name), ':'), e.Value)
		}
	}
	return append(out, object[next:s.offset()]...)
}
