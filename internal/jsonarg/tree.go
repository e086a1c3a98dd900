// Package jsonarg reads a call's arguments in one strict pass, and keeps the
// places of the values that rules will ask for.
//
// It refuses whatever two JSON parsers might read differently: repeated keys,
// invalid UTF-8, trailing data, deep nesting, and keys that differ only by
// letter case from one that is read.
package jsonarg

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/fold"
)

// MaxDepth is how deeply arrays and objects may nest, the outermost included.
const MaxDepth = 128

// The errors quote nothing from the text that was read.
var (
	errSyntax   = errors.New("they are not well-formed JSON in UTF-8")
	errRepeated = errors.New("an object has the same key twice")
	errTrailing = errors.New("more data follows them")
	errDepth    = fmt.Errorf("they are nested more than %d deep", MaxDepth)
	errSize     = errors.New("they are over 2 GiB")
)

// A CaseError reports a key that a case-blind decoder would take for Key.
type CaseError struct {
	Key string
}

func (e *CaseError) Error() string {
	return fmt.Sprintf("a key differs from %q only by letter case", e.Key)
}

// A Tree holds the places of values in one JSON text. The zero Tree is ready to
// read. One that is reused stops allocating; it must not be copied.
type Tree struct {
	data  []byte
	nodes []node // in the order of the text, so that a node's children follow it
	names []byte // those that had to be unescaped

	input     bytes.Buffer
	decoder   jsontext.Decoder
	whole     bool
	shapes    []*Shape // a stack, with the shapes of the value being read on top
	unescaped []byte
	folded    []byte
}

type node struct {
	value span  // in data
	name  span  // in data, or in names if it is negated
	next  int32 // the node after this one's descendants
	kind  Kind
}

type span struct{ start, end int32 }

func (t *Tree) name(s span) []byte {
	if s.end < 0 {
		return t.names[-s.start:-s.end]
	}
	return t.data[s.start:s.end]
}

// Parse reads all of data into a tree of its own. Its values are safe for
// concurrent use.
func Parse(data []byte) (Value, error) { return new(Tree).ReadAll(data) }

// ReadAll checks data and keeps every value in it.
func (t *Tree) ReadAll(data []byte) (Value, error) {
	t.whole, t.shapes = true, t.shapes[:0]
	return t.read(data)
}

// Read checks all of data and keeps the values that the shapes read. It neither
// changes nor copies data.
func (t *Tree) Read(data []byte, shapes []*Shape) (Value, error) {
	t.whole, t.shapes = false, t.shapes[:0]
	for _, shape := range shapes {
		t.push(shape)
	}
	return t.read(data)
}

// Size returns the bytes that the tree keeps alive, the last text included.
func (t *Tree) Size() int {
	const nodeSize = 24
	return len(t.data) + cap(t.nodes)*nodeSize + cap(t.names) + cap(t.unescaped) + cap(t.folded)
}

func (t *Tree) read(data []byte) (Value, error) {
	if len(data) > math.MaxInt32 {
		return Value{}, errSize
	}
	t.data, t.nodes, t.names = data, t.nodes[:0], t.names[:0]
	t.input = *bytes.NewBuffer(data) // which the decoder reads in place
	t.decoder.Reset(&t.input)
	if err := t.keep(span{}, 0, 0); err != nil {
		return Value{}, err
	}
	for _, c := range data[t.nodes[0].value.end:] {
		if c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return Value{}, errTrailing
		}
	}
	return t.value(0), nil
}

// keep reads the next value into a node. Its shapes are t.shapes[top:], and
// depth counts the arrays and objects around it.
func (t *Tree) keep(name span, top, depth int) error {
	if top < len(t.shapes) || t.whole {
		if kind := t.kindToEnter(top); kind != Null {
			return t.enter(kind, name, top, depth+1)
		}
	}
	raw, err := t.decoder.ReadValue()
	if err != nil || deeperThan(MaxDepth-depth, raw) {
		return describe(err)
	}
	t.nodes = append(t.nodes, node{t.lastRead(len(raw)), name, int32(len(t.nodes) + 1), kindByFirstByte[raw[0]]})
	return nil
}

// lastRead returns the place of the last size bytes that were read.
func (t *Tree) lastRead(size int) span {
	end := int32(t.decoder.InputOffset())
	return span{end - int32(size), end}
}

// kindToEnter returns the kind of the next value if something inside it is
// read, and otherwise Null.
func (t *Tree) kindToEnter(top int) Kind {
	objects, arrays := t.whole, t.whole
	for _, shape := range t.shapes[top:] {
		objects, arrays = objects || shape.readsMembers(), arrays || shape.readsElements()
	}
	if kind := kindByFirstByte[t.decoder.PeekKind()]; kind == Object && objects || kind == Array && arrays {
		return kind
	}
	return Null
}

// enter reads an array or an object piece by piece.
func (t *Tree) enter(kind Kind, name span, top, depth int) error {
	_, err := t.decoder.ReadToken()
	if err != nil || depth > MaxDepth {
		return describe(err)
	}
	at, opening, end := len(t.nodes), t.lastRead(1), len(t.shapes)
	t.nodes = append(t.nodes, node{})
	for i := 0; t.more(); i++ {
		if kind == Object {
			err = t.member(t.shapes[top:end], depth)
		} else {
			err = t.element(i, t.shapes[top:end], depth)
		}
		if err != nil {
			return err
		}
		t.shapes = t.shapes[:end]
	}
	if _, err := t.decoder.ReadToken(); err != nil {
		return describe(err)
	}
	t.nodes[at] = node{span{opening.start, t.lastRead(1).end}, name, int32(len(t.nodes)), kind}
	return nil
}

// more reports whether something other than a closing bracket is next. An error
// counts, and is reported by the read that follows.
func (t *Tree) more() bool {
	// Most often the next byte tells, which is cheaper than to peek.
	if next := t.data[t.decoder.InputOffset():]; len(next) > 0 && next[0] > ' ' {
		return next[0] != '}' && next[0] != ']'
	}
	kind := t.decoder.PeekKind()
	return kind != '}' && kind != ']'
}

func (t *Tree) member(shapes []*Shape, depth int) error {
	quoted, err := t.decoder.ReadValue()
	if err != nil {
		return describe(err)
	}
	name := quoted[1 : len(quoted)-1]
	folded, plain := name, isPlain(name)
	if !plain {
		name = unquote(quoted, &t.unescaped)
		t.folded = fold.Append(t.folded[:0], name)
		folded = t.folded
	}
	top, wanted := len(t.shapes), t.whole
	for _, shape := range shapes {
		if k := shape.find(folded); k != nil {
			if !plain || !k.plain {
				if other, differs := k.otherSpelling(name); differs {
					return &CaseError{other}
				}
			}
			wanted = true
			t.push(&k.shape)
		}
	}
	if wanted {
		place := t.lastRead(len(quoted))
		place = span{place.start + 1, place.end - 1}
		if len(name) != len(quoted)-2 { // every escape is longer than what it stands for
			t.names = append(t.names, name...)
			place = span{-int32(len(t.names) - len(name)), -int32(len(t.names))}
		}
		return t.keep(place, top, depth)
	}
	if len(t.data) > longText && t.decoder.PeekKind() == '[' {
		return t.skipElements(depth + 1)
	}
	return t.skip(depth)
}

// isPlain reports whether a key as written needs neither unescaping nor folding.
func isPlain(name []byte) bool {
	var found byte
	for _, c := range name {
		found |= notPlain[c]
	}
	return found == 0
}

var notPlain = func() (table [256]byte) {
	for c := range table {
		if c >= utf8.RuneSelf || 'A' <= c && c <= 'Z' || c == '\\' {
			table[c] = 1
		}
	}
	return table
}()

func (t *Tree) element(index int, shapes []*Shape, depth int) error {
	top := len(t.shapes)
	for _, shape := range shapes {
		t.push(shape.each)
		t.push(shape.elements[index])
	}
	return t.keep(span{}, top, depth)
}

// push adds a shape for the next value, if it reads anything inside it.
func (t *Tree) push(shape *Shape) {
	if shape != nil && (shape.readsMembers() || shape.readsElements()) {
		t.shapes = append(t.shapes, shape)
	}
}

// describe says why a value was refused, in place of the decoder's error, which
// quotes the text. If the decoder had none, the value was too deep.
func describe(err error) error {
	switch {
	case err == nil:
		return errDepth
	case errors.Is(err, jsontext.ErrDuplicateName):
		return errRepeated
	}
	return errSyntax
}
