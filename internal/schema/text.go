package schema

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonstring"
)

var errDepth = fmt.Errorf("it is nested more than %d deep", document.MaxDepth)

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

// readText finds the values of well-formed JSON.
func readText(raw []byte) (*text, error) {
	t := new(text)
	return t, t.read(raw, mostSpans(raw))
}

// read finds where each value starts and ends, given the [mostSpans] of raw. It
// fails on a number that is not safe. The caller has parsed raw, so its syntax is
// not checked again.
func (t *text) read(raw []byte, most int) error {
	if len(raw) > math.MaxInt32 {
		return ErrTooComplex
	}
	if cap(t.spans) < most {
		t.spans = make([]span, 0, most)
	}
	*t = text{raw: raw, spans: t.spans[:0]}
	var open [document.MaxDepth]int32
	for start, end, depth := 0, 0, 0; start < len(raw); start = end {
		switch end = start + 1; raw[start] {
		case ',', ':', ' ', '\t', '\r', '\n':
			continue
		case '}', ']':
			depth--
			closed := &t.spans[open[depth]]
			closed.end, closed.next = int32(end), int32(len(t.spans))
			continue
		case '{', '[':
			if depth == len(open) {
				return errDepth
			}
			open[depth], depth = int32(len(t.spans)), depth+1
		case '"':
			end = jsonstring.End(raw, start)
		case 't', 'n':
			end = start + len("true")
		case 'f':
			end = start + len("false")
		default:
			for end < len(raw) && raw[end] > ' ' && raw[end] != ',' && raw[end] != ']' && raw[end] != '}' {
				end++
			}
			if number := raw[start:end]; !isShort(number) {
				if t.mayRound = true; !SafeNumber(string(number)) {
					return ErrNumber
				}
			}
		}
		t.spans = append(t.spans, span{int32(start), int32(end), int32(len(t.spans)) + 1})
	}
	return nil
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

// A kind is a type of JSON Schema. Kinds are joined with |.
type kind uint8

const (
	kindNumber kind = 1 << iota
	kindString
	kindObject
	kindArray
	kindBoolean
	kindNull
	kindInteger // which no value has, but a schema can ask for
)

var (
	kindNames = []string{"number", "string", "object", "array", "boolean", "null", "integer"}

	kindByFirstByte = [256]kind{'"': kindString, '{': kindObject, '[': kindArray, 't': kindBoolean, 'f': kindBoolean, 'n': kindNull}
)

func kindsNamed(names []string) (kinds kind) {
	for _, name := range names {
		kinds |= 1 << slices.Index(kindNames, name) // the library has checked it
	}
	return kinds
}

func (k kind) String() string { return kindNames[bits.TrailingZeros8(uint8(k))] }

func (v value) kind() kind {
	return cmp.Or(kindByFirstByte[v.text.raw[v.text.spans[v.at].start]], kindNumber)
}

// size returns how many values and names are inside v, at any depth.
func (v value) size() int { return int(v.text.spans[v.at].next - v.at - 1) }

// children yields the elements of an array, or the values of an object's members.
func (v value) children() iter.Seq2[int, value] {
	return func(yield func(int, value) bool) {
		spans, name := v.text.spans, int32(0)
		if v.kind() == kindObject {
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
func (v value) unquote(buffer *[]byte) []byte { return jsonstring.Text(v.raw(), buffer) }

// pointer returns the JSON Pointer of a value, or of the member that it names.
func (v value) pointer() (pointer string) {
	for parent := (value{v.text, 0}); parent.at < v.at; {
		for i, child := range parent.children() {
			if v.at >= v.text.spans[child.at].next {
				continue
			}
			token := strconv.Itoa(i)
			if parent.kind() == kindObject {
				name := child.name().unquote(new([]byte))
				token = string(name[:min(len(name), maxQuoted)])
			}
			pointer, parent = document.Append(pointer, token), child
			break
		}
	}
	return pointer
}
