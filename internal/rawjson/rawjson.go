// Package rawjson reads and edits untrusted JSON without decoding it into Go
// values.
//
// It has one rule for names: a member counts only if every decoder would find
// it. One that is repeated, or has a twin that [Match] takes for it, does not.
package rawjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Match finds the known name that a decoder might take name for. Some ignore
// case, and those that use C strings stop at a NUL.
func Match(name []byte, known []string) (index int, exact bool) {
	for i, k := range known {
		if string(name) == k {
			return i, true
		}
	}
	name, _, _ = bytes.Cut(name, []byte{0})
	wide := utf8.RuneCount(name) < len(name) // Such a letter may fold to a shorter one.
	for i, k := range known {
		if (len(name) == len(k) || len(name) > len(k) && wide) && bytes.EqualFold(name, []byte(k)) {
			return i, false
		}
	}
	return -1, false
}

// A Field is a member of an object, with its value as it is written.
type Field struct {
	Name  string
	Value []byte
}

// Member follows a path of names through nested objects. It returns nil if
// there is nothing there, or nothing that every decoder would agree on.
func Member(value []byte, path ...string) []byte {
	for _, name := range path {
		value, _ = find(value, name)
	}
	return value
}

// MayHave reports whether a value is an object in which some decoder would find name.
func MayHave(value []byte, name string) bool {
	member, ambiguous := find(value, name)
	return member != nil || ambiguous
}

func find(object []byte, name string) (value []byte, ambiguous bool) {
	if len(object) == 0 {
		return nil, false
	}
	err := each(object, func(found, v []byte) error {
		if i, exact := Match(found, []string{name}); i == 0 {
			ambiguous, value = ambiguous || !exact || value != nil, v
		}
		return nil
	})
	if err != nil || ambiguous {
		return nil, IsObject(object)
	}
	return value, false
}

func each(object []byte, visit func(name, value []byte) error) error {
	s := NewScanner(object)
	defer s.Release()
	return s.Members(func(name []byte) error {
		value, err := s.Value()
		if err != nil {
			return err
		}
		return visit(name, value)
	})
}

// Keys returns the first keys of an object, at most limit of them, as far as
// the object can be read.
func Keys(object []byte, limit int) (keys []string) {
	_ = each(object, func(name, _ []byte) error {
		if keys = append(keys, string(name)); len(keys) == limit {
			return io.EOF
		}
		return nil
	})
	return keys
}

// Fields returns all the members of one object. A repeated name at any depth is
// an error.
func Fields(object []byte) (fields []Field, err error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowInvalidUTF8(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](dec.SkipValue()); ok {
		return nil, fmt.Errorf("%w at %.100q", syntax.Err, syntax.JSONPointer)
	}
	if !IsBlank(object[dec.InputOffset():]) {
		return nil, errors.New("there is more text after the object")
	}
	err = each(object, func(name, value []byte) error {
		fields = append(fields, Field{string(name), value})
		return nil
	})
	return fields, err
}

// Canonical returns a value in the canonical form of RFC 8785.
func Canonical(value []byte) ([]byte, error) {
	canonical := jsontext.Value(bytes.Clone(value))
	err := canonical.Canonicalize(jsontext.AllowInvalidUTF8(true))
	return canonical, err
}
