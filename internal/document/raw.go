package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A RawMember is a member of an object, with its value as it was written.
type RawMember struct {
	Name  string
	Value []byte
}

// Split returns the members of one JSON object, whose values share memory with
// raw. A repeated name at any depth is an error. Invalid Unicode is not: it
// reads as U+FFFD, as it does for the programs on either side.
func Split(raw []byte) ([]RawMember, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true))
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	var members []RawMember
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, plain(err)
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, plain(err)
		}
		end := int(decoder.InputOffset())
		members = append(members, RawMember{name, raw[end-len(value) : end : end]})
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more text after the object")
	}
	return members, nil
}

// plain drops the library's name from a syntax error.
func plain(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w at %s", syntax.Err, Quote(string(syntax.JSONPointer)))
	}
	return err
}

// Unquote returns the value of a JSON string, and "" for any other JSON. With
// invalid Unicode, which it replaces with U+FFFD, valid is false too.
func Unquote(raw []byte) (text string, valid bool) {
	if jsontext.Value(raw).Kind() != '"' {
		return "", false
	}
	unquoted, err := jsontext.AppendUnquote(nil, raw)
	return string(unquoted), err == nil
}

// Canonical returns the object made of members, which come from [Split], in the
// canonical form of RFC 8785.
func Canonical(members []RawMember) ([]byte, error) {
	object := jsontext.Value{'{'}
	for i, member := range members {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(appendQuoted(object, member.Name), ':'), member.Value...)
	}
	object = append(object, '}')
	err := object.Canonicalize(jsontext.AllowInvalidUTF8(true))
	return object, err
}
