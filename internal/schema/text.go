package schema

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/document"
)

var (
	errSyntax = errors.New("it is not well-formed JSON")
	errDepth  = fmt.Errorf("it is nested more than %d deep", document.MaxDepth)
)

// A text is JSON with the places of its values. Nothing is decoded until a
// keyword asks for it.
type text struct {
	raw   []byte
	spans []span // of values and names, in the order of the text

	mayRound bool // it has a number that a float64 may not hold
}

type span struct {
	start, end int32 // in raw
	next       int32 // the span after those inside this one
}

// mostSpans returns how many values and names raw can have.
func mostSpans(raw []byte) int {
	most := 1
	for _, before := range []byte(",:[{") {
		most += bytes.Count(raw, []byte{before})
	}
	return min(most, len(raw)/2+1)
}

// readText reads one JSON value in which every number is safe.
func readText(raw []byte, options ...jsontext.Options) (*text, error) {
	if len(raw) > math.MaxInt32 {
		return nil, ErrTooComplex
	}
	t := &text{raw: raw, spans: make([]span, 0, mostSpans(raw))}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), options...)
	var open []int
	for len(open) > 0 || len(t.spans) == 0 {
		start := int32(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, errSyntax
		}
		for raw[start] <= ' ' || raw[start] == ',' || raw[start] == ':' {
			start++
		}
		end := int32(decoder.InputOffset())
		switch token.Kind() {
		case '}', ']':
			closed := &t.spans[open[len(open)-1]]
			closed.end, closed.next, open = end, int32(len(t.spans)), open[:len(open)-1]
			continue
		case '{', '[':
			if open = append(open, len(t.spans)); len(open) > document.MaxDepth {
				return nil, errDepth
			}
		case '0':
			if number := raw[start:end]; !isShort(number) {
				if t.mayRound = true; !SafeNumber(string(number)) {
					return nil, ErrNumber
				}
			}
		}
		t.spans = append(t.spans, span{start, end, int32(len(t.spans)) + 1})
	}
	if len(bytes.Trim(raw[decoder.InputOffset():], " \t\r\n")) > 0 {
		return nil, errSyntax
	}
	return t, nil
}

// A value is one of a text's.
type value struct {
	text *text
	at   int32 // in spans
}

func (v value) raw() []byte {
	s := v.text.spans[v.at]
	return v.text.raw[s.start:s.end]
}

// kind returns the value's type, in JSON Schema's word.
func (v value) kind() string {
	switch v.raw()[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

// size returns how many values and names are inside v, at any depth.
func (v value) size() int { return int(v.text.spans[v.at].next - v.at - 1) }

// children yields the elements of an array, or the values of an object's members.
func (v value) children() iter.Seq2[int, value] {
	return func(yield func(int, value) bool) {
		spans, name := v.text.spans, int32(0)
		if v.raw()[0] == '{' {
			name = 1
		}
		for i, at := 0, v.at+1; at < spans[v.at].next; i, at = i+1, spans[at+name].next {
			if !yield(i, value{v.text, at + name}) {
				return
			}
		}
	}
}

func (v value) count() (children int) {
	for range v.children() {
		children++
	}
	return children
}

// name returns the name of a member, as a string value.
func (v value) name() value { return value{v.text, v.at - 1} }

// unquote returns what a string holds. If it has escapes, the result is in *buffer.
func (v value) unquote(buffer *[]byte) []byte {
	quoted := v.raw()
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	*buffer, _ = jsontext.AppendUnquote((*buffer)[:0], quoted) // the decoder has read it
	return *buffer
}

// pointer returns the JSON Pointer of a value, or of the member that it names.
func (v value) pointer() (pointer string) {
	for parent := (value{v.text, 0}); parent.at < v.at; {
		for i, child := range parent.children() {
			if v.at >= v.text.spans[child.at].next {
				continue
			}
			token := strconv.Itoa(i)
			if parent.kind() == "object" {
				name := child.name().unquote(new([]byte))
				token = string(name[:min(len(name), maxQuoted)])
			}
			pointer, parent = document.Append(pointer, token), child
			break
		}
	}
	return pointer
}
