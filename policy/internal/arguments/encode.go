package arguments

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

var errInexact = errors.New("a float64 this large may have been rounded")

// An Encoder turns Go values into Values, so that a claim is judged by the same
// code as an argument. Each result is good until the next. The zero Encoder is
// ready to use.
type Encoder struct {
	tree Tree
	text []byte
}

// String encodes s, which must be valid UTF-8.
func (e *Encoder) String(s string) (Value, error) {
	return e.finish(jsontext.AppendQuote(e.text[:0], s))
}

// Strings encodes a list, nil included, as an array.
func (e *Encoder) Strings(list []string) (Value, error) {
	return e.finish(appendArray(e.text[:0], list, jsontext.AppendQuote[string]))
}

// Int encodes n.
func (e *Encoder) Int(n int64) (Value, error) {
	return e.finish(strconv.AppendInt(e.text[:0], n, 10), nil)
}

// Any encodes v as encoding/json would. It refuses a float64 beyond 2^53, which
// is what an integer with other digits may have been decoded to.
func (e *Encoder) Any(v any) (Value, error) { return e.finish(appendAny(e.text[:0], v, 0)) }

// Size returns the bytes that the encoder keeps alive.
func (e *Encoder) Size() int { return e.tree.Size() }

func (e *Encoder) finish(text []byte, err error) (Value, error) {
	if err != nil {
		return Value{}, err
	}
	e.text = text
	if text[0] == '[' || text[0] == '{' {
		return e.tree.ReadAll(text)
	}
	e.tree.data, e.tree.nodes = text, append(e.tree.nodes[:0], node{value: span{0, int32(len(text))}, next: 1, kind: kindByFirstByte[text[0]]})
	return e.tree.value(0), nil
}

// appendAny writes what encoding/json decodes into an any by itself, without
// allocating, and leaves every other type to encoding/json.
func appendAny(text []byte, v any, depth int) ([]byte, error) {
	if depth > MaxDepth {
		return nil, errDepth
	}
	switch v := v.(type) {
	case string:
		return jsontext.AppendQuote(text, v)
	case bool:
		return strconv.AppendBool(text, v), nil
	case float64:
		if math.IsNaN(v) || math.Abs(v) >= 1<<53 {
			return nil, errInexact
		}
		return strconv.AppendFloat(text, v, 'g', -1, 64), nil
	}
	if v == nil || isNil(reflect.ValueOf(v)) {
		return append(text, "null"...), nil
	}
	switch v := v.(type) {
	case []string:
		return appendArray(text, v, jsontext.AppendQuote[string])
	case []any:
		return appendArray(text, v, func(text []byte, element any) ([]byte, error) {
			return appendAny(text, element, depth+1)
		})
	case map[string]any:
		return appendObject(text, v, depth)
	}
	encoded, err := json.Marshal(v)
	if err == nil && !jsontext.Value(encoded).IsValid() {
		err = errSyntax
	}
	return append(text, encoded...), err
}

func isNil(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.IsNil()
}

func appendArray[T any](text []byte, list []T, appendOne func([]byte, T) ([]byte, error)) (_ []byte, err error) {
	text = append(text, '[')
	for i, element := range list {
		if i > 0 {
			text = append(text, ',')
		}
		if text, err = appendOne(text, element); err != nil {
			return nil, err
		}
	}
	return append(text, ']'), nil
}

func appendObject(text []byte, object map[string]any, depth int) (_ []byte, err error) {
	text = append(text, '{')
	start := len(text)
	for name, member := range object {
		if len(text) > start {
			text = append(text, ',')
		}
		if text, err = jsontext.AppendQuote(text, name); err != nil {
			return nil, err
		}
		if text, err = appendAny(append(text, ':'), member, depth+1); err != nil {
			return nil, err
		}
	}
	return append(text, '}'), nil
}
