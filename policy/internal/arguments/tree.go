// Package arguments reads a call's arguments in one strict pass, and keeps the
// places of the values that rules will ask for.
//
// It refuses whatever two JSON parsers might read differently: repeated keys,
// invalid UTF-8, trailing data, deep nesting, and keys that differ only by
// letter case from one that is read.
package arguments

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonstring"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/work"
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
	// Meter is what a search of the tree spends from. It may be nil.
	Meter *work.Meter

	// SetsPrototype is true if an object that was read from has the key
	// __proto__. Copied in JavaScript, it gains the members under that key.
	SetsPrototype bool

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
	value span // in data
	name  namePlace
	next  int32 // the node after this one's descendants
	kind  jsonkind.Kind
}

type span struct{ start, end int32 }

// A namePlace is in data, or in names if start is complemented.
type namePlace struct{ start, size int32 }

func (t *Tree) name(p namePlace) []byte {
	if p.start < 0 {
		return t.names[^p.start:][:p.size]
	}
	return t.data[p.start:][:p.size]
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
		t.push(shape, 0)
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
	t.SetsPrototype = false
	t.data, t.nodes, t.names = data, t.nodes[:0], t.names[:0]
	t.input = *bytes.NewBuffer(data) // which the decoder reads in place
	t.decoder.Reset(&t.input)
	if err := t.keep(namePlace{}, 0, 0); err != nil {
		return Value{}, describe(err)
	}
	for _, c := range data[t.nodes[0].value.end:] {
		if c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return Value{}, errTrailing
		}
	}
	return t.value(0), nil
}

// peek returns the place and the first byte of what comes next, or 0 at the end.
// It is only a look ahead, and cheaper than the decoder's: whether the text is
// well-formed is for the read that follows to say.
func (t *Tree) peek() (at int32, first byte) {
	for i := int(t.decoder.InputOffset()); i < len(t.data); i++ {
		if c := t.data[i]; c > ' ' && c != ',' && c != ':' {
			return int32(i), c
		}
	}
	return 0, 0
}

func (t *Tree) offset() int32 { return int32(t.decoder.InputOffset()) }

// keep reads the next value into a node. Its shapes are t.shapes[top:], and
// depth counts the arrays and objects around it.
func (t *Tree) keep(name namePlace, top, depth int) error {
	start, first := t.peek()
	kind, at := kindByFirstByte[first], len(t.nodes)
	t.nodes = append(t.nodes, node{})
	var err error
	switch {
	case kind < jsonkind.Array:
		_, err = t.decoder.ReadToken()
	case t.readsInside(kind, top):
		err = t.enter(kind, top, depth+1)
	default:
		err = t.skipWhole(depth)
	}
	n := &t.nodes[at]
	n.value, n.name, n.next, n.kind = span{start, t.offset()}, name, int32(len(t.nodes)), kind
	return err
}

// readsInside reports whether anything is read of the next array or object.
func (t *Tree) readsInside(kind jsonkind.Kind, top int) bool {
	for _, shape := range t.shapes[top:] {
		if kind == jsonkind.Object && shape.readsMembers() || kind == jsonkind.Array && shape.readsElements() {
			return true
		}
	}
	return t.whole
}

// enter reads an array or an object piece by piece.
func (t *Tree) enter(kind jsonkind.Kind, top, depth int) error {
	if err := t.open(depth); err != nil {
		return err
	}
	if kind == jsonkind.Object {
		return t.members(t.shapes[top:], depth)
	}
	return t.elements(t.shapes[top:], depth)
}

// open reads an opening bracket.
func (t *Tree) open(depth int) error {
	_, err := t.decoder.ReadToken()
	if err == nil && depth > MaxDepth {
		return errDepth
	}
	return err
}

// members reads the rest of an object.
func (t *Tree) members(shapes []*Shape, depth int) error {
	for top := len(t.shapes); ; t.shapes = t.shapes[:top] {
		start, first := t.peek()
		_, err := t.decoder.ReadToken()
		if err != nil || first == '}' {
			return err
		}
		place := namePlace{start + 1, t.offset() - start - 2}
		name := t.name(place)
		folded, plain := name, isPlain(name)
		if !plain {
			name = jsonstring.Text(t.data[start:t.offset()], &t.unescaped)
			t.folded = match.AppendFold(t.folded[:0], name)
			folded = t.folded
		}
		if string(name) == "__proto__" {
			t.SetsPrototype = true
		}
		wanted := t.whole
		for _, shape := range shapes {
			if k := shape.find(folded); k != nil {
				if !plain || !k.plain {
					if other, differs := k.otherSpelling(name); differs {
						return &CaseError{other}
					}
				}
				wanted = true
				t.push(&k.shape, top)
			}
			if shape.everywhere {
				wanted = true
				t.push(shape, top)
			}
		}
		if !wanted {
			err = t.skip(depth)
		} else {
			if len(name) < int(place.size) { // it had an escape
				place, t.names = namePlace{^int32(len(t.names)), int32(len(name))}, append(t.names, name...)
			}
			err = t.keep(place, top, depth)
		}
		if err != nil {
			return err
		}
	}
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

// elements reads the rest of an array.
func (t *Tree) elements(shapes []*Shape, depth int) error {
	for index, top := 0, len(t.shapes); ; index, t.shapes = index+1, t.shapes[:top] {
		if _, first := t.peek(); first == ']' {
			_, err := t.decoder.ReadToken()
			return err
		}
		for _, shape := range shapes {
			t.push(shape.each, top)
			t.push(shape.elements[index], top)
			if shape.everywhere {
				t.push(shape, top)
			}
		}
		if err := t.keep(namePlace{}, top, depth); err != nil {
			return err
		}
	}
}

// push adds a shape for the next value, whose shapes start at top, if it reads
// anything inside it.
func (t *Tree) push(shape *Shape, top int) {
	for ; shape != nil; shape = shape.below {
		if (shape.readsMembers() || shape.readsElements()) && (!shape.everywhere || !slices.Contains(t.shapes[top:], shape)) {
			t.shapes = append(t.shapes, shape)
		}
	}
}

// describe says why a text was refused, in place of the decoder's error, which
// quotes it.
func describe(err error) error {
	switch _, miscased := errors.AsType[*CaseError](err); {
	case miscased, errors.Is(err, errDepth):
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return errRepeated
	}
	return errSyntax
}
