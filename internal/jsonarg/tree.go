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
	names []byte

	input     bytes.Buffer
	decoder   jsontext.Decoder
	whole     bool
	shapes    []*Shape // a stack, with the shapes of the value being read on top
	unescaped []byte
	folded    []byte
}

type node struct {
	start, end         int32 // in data
	nameStart, nameEnd int32 // in names
	next               int32 // the node after this one's descendants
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
	t.whole, t.shapes = false, append(t.shapes[:0], shapes...)
	return t.read(data)
}

// Size returns the bytes that the tree keeps alive, the last text included.
func (t *Tree) Size() int {
	const nodeSize = 20
	return len(t.data) + cap(t.nodes)*nodeSize + cap(t.names) + cap(t.unescaped) + cap(t.folded)
}

func (t *Tree) read(data []byte) (Value, error) {
	if len(data) > math.MaxInt32 {
		return Value{}, errSize
	}
	t.data, t.nodes, t.names = data, t.nodes[:0], t.names[:0]
	t.input = *bytes.NewBuffer(data) // which the decoder reads in place
	t.decoder.Reset(&t.input)
	if err := t.keep(nil, 0, 0); err != nil {
		return Value{}, err
	}
	for _, c := range data[t.nodes[0].end:] {
		if c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return Value{}, errTrailing
		}
	}
	return Value{tree: t}, nil
}

// keep reads the next value into a node. Its shapes are t.shapes[top:], and
// depth counts the arrays and objects around it.
func (t *Tree) keep(name []byte, top, depth int) error {
	at, nameStart := len(t.nodes), len(t.names)
	t.nodes, t.names = append(t.nodes, node{}), append(t.names, name...)

	var size int
	var err error
	if kind := t.kindToEnter(top); kind != Null {
		size, err = t.enter(kind, top, depth+1)
	} else {
		size, err = t.skip(depth)
	}
	end := int(t.decoder.InputOffset())
	t.nodes[at] = node{int32(end - size), int32(end), int32(nameStart), int32(nameStart + len(name)), int32(len(t.nodes))}
	return err
}

// kindToEnter returns the kind of the next value if something inside it is
// read, and otherwise Null.
func (t *Tree) kindToEnter(top int) Kind {
	objects, arrays := t.whole, t.whole
	for _, shape := range t.shapes[top:] {
		objects, arrays = objects || shape.keys != nil, arrays || shape.each != nil || shape.elements != nil
	}
	if objects || arrays {
		if kind := kindByFirstByte[t.decoder.PeekKind()]; kind == Object && objects || kind == Array && arrays {
			return kind
		}
	}
	return Null
}

// enter reads an array or an object piece by piece, and returns its length.
func (t *Tree) enter(kind Kind, top, depth int) (size int, err error) {
	if depth > MaxDepth {
		return 0, errDepth
	}
	if _, err := t.decoder.ReadToken(); err != nil {
		return 0, describe(err)
	}
	start, end := t.decoder.InputOffset()-1, len(t.shapes)
	for i := 0; t.more(); i++ {
		if kind == Object {
			err = t.member(t.shapes[top:end], depth)
		} else {
			err = t.element(i, t.shapes[top:end], depth)
		}
		if err != nil {
			return 0, err
		}
		t.shapes = t.shapes[:end]
	}
	if _, err := t.decoder.ReadToken(); err != nil {
		return 0, describe(err)
	}
	return int(t.decoder.InputOffset() - start), nil
}

// more reports whether something other than a closing bracket is next. An error
// counts, and is reported by the read that follows.
func (t *Tree) more() bool {
	// Most often the next byte tells, which is cheaper than to peek.
	if next := t.data[t.decoder.InputOffset():]; len(next) > 0 && (next[0] == ',' || next[0] == '"') {
		return true
	}
	kind := t.decoder.PeekKind()
	return kind != '}' && kind != ']'
}

func (t *Tree) member(shapes []*Shape, depth int) error {
	quoted, err := t.decoder.ReadValue()
	if err != nil {
		return describe(err)
	}
	top := len(t.shapes)
	name, folded := t.spell(quoted)
	for _, shape := range shapes {
		k := shape.find(folded)
		if k == nil {
			continue
		}
		for _, spelling := range k.spellings {
			if spelling != string(name) {
				return &CaseError{spelling}
			}
		}
		t.shapes = append(t.shapes, &k.shape)
	}
	if len(t.shapes) == top && !t.whole {
		_, err := t.skip(depth)
		return err
	}
	return t.keep(name, top, depth)
}

// spell returns a key unescaped, and also folded. Most keys are both already.
func (t *Tree) spell(quoted []byte) (name, folded []byte) {
	name = quoted[1 : len(quoted)-1]
	for _, c := range name {
		if c >= utf8.RuneSelf || c-'A' <= '\\'-'A' { // the capitals, [ and \
			name = unquote(quoted, &t.unescaped)
			t.folded = fold.Append(t.folded[:0], name)
			return name, t.folded
		}
	}
	return name, name
}

func (t *Tree) element(index int, shapes []*Shape, depth int) error {
	top := len(t.shapes)
	for _, shape := range shapes {
		if shape.each != nil {
			t.shapes = append(t.shapes, shape.each)
		}
		if indexed := shape.elements[index]; indexed != nil {
			t.shapes = append(t.shapes, indexed)
		}
	}
	return t.keep(nil, top, depth)
}

// skip checks the next value as a whole, and returns its length.
func (t *Tree) skip(depth int) (size int, err error) {
	raw, err := t.decoder.ReadValue()
	if err != nil {
		return 0, describe(err)
	}
	if (raw[0] == '{' || raw[0] == '[') && deeperThan(MaxDepth-depth, raw) {
		return 0, errDepth
	}
	return len(raw), nil
}

// deeperThan reports whether the well-formed value raw nests more than limit
// deep. Most values are too short for that, or have too few brackets.
func deeperThan(limit int, raw []byte) bool {
	if len(raw) <= 2*limit || bytes.Count(raw, []byte("{"))+bytes.Count(raw, []byte("[")) <= limit {
		return false
	}
	for i := 0; i < len(raw); i++ {
		switch raw[i] {
		case '"':
			for i++; raw[i] != '"'; i++ {
				if raw[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if limit--; limit < 0 {
				return true
			}
		case '}', ']':
			limit++
		}
	}
	return false
}

// describe replaces the decoder's error, which quotes the text.
func describe(err error) error {
	if errors.Is(err, jsontext.ErrDuplicateName) {
		return errRepeated
	}
	return errSyntax
}
