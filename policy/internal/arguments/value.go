package arguments

import (
	"iter"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonstring"
)

var kindByFirstByte = [256]jsonkind.Kind{
	't': jsonkind.Bool, 'f': jsonkind.Bool, '"': jsonkind.String, '[': jsonkind.Array, '{': jsonkind.Object, '-': jsonkind.Number,
	'0': jsonkind.Number, '1': jsonkind.Number, '2': jsonkind.Number, '3': jsonkind.Number, '4': jsonkind.Number,
	'5': jsonkind.Number, '6': jsonkind.Number, '7': jsonkind.Number, '8': jsonkind.Number, '9': jsonkind.Number,
}

// A Value is a well-formed JSON value in a [Tree], good until that tree next
// reads. The zero Value is a value that is not there.
type Value struct {
	tree *Tree
	at   int32
	kind jsonkind.Kind
}

func (t *Tree) value(at int32) Value { return Value{t, at, t.nodes[at].kind} }

// Given reports whether the value is there, be it only as null.
func (v Value) Given() bool { return v.tree != nil }

// Kind returns the type of the value, which is Null if the value is not there.
func (v Value) Kind() jsonkind.Kind { return v.kind }

// Raw returns the value as it was written. The value must be given.
func (v Value) Raw() []byte {
	n := &v.tree.nodes[v.at]
	return v.tree.data[n.value.start:n.value.end:n.value.end]
}

// True reports whether a boolean is true.
func (v Value) True() bool { return v.Raw()[0] == 't' }

// Text returns what a string holds. If it has escapes, the result is in *buffer.
func (v Value) Text(buffer *[]byte) []byte { return jsonstring.Text(v.Raw(), buffer) }

// Member returns an object's member. Only those that the tree was asked to read
// are there.
func (v Value) Member(name string) Value {
	t := v.tree
	for at, end := v.at+1, t.nodes[v.at].next; at < end; at = t.nodes[at].next {
		if n := t.nodes[at].name; int(n.size) == len(name) && string(t.name(n)) == name {
			return t.value(at)
		}
	}
	return Value{}
}

// Name returns the unescaped name of a value that is an object's member.
func (v Value) Name() []byte { return v.tree.name(v.tree.nodes[v.at].name) }

// Children yields the elements of an array, or the members of an object, that
// the tree was asked to read. Of an array it has either all or none.
func (v Value) Children() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		t := v.tree
		for i, at := 0, v.at+1; at < t.nodes[v.at].next; i, at = i+1, t.nodes[at].next {
			if !yield(i, t.value(at)) {
				return
			}
		}
	}
}

// Element returns an array's element, if it has that many.
func (v Value) Element(index int) Value {
	for i, element := range v.Children() {
		if i == index {
			return element
		}
	}
	return Value{}
}

// Empty reports whether [Value.Children] yields nothing.
func (v Value) Empty() bool { return v.tree.nodes[v.at].next == v.at+1 }

// Visit spends what it takes to pass a value in a search of its tree, and
// reports whether the search may go on. The value must be given.
func (v Value) Visit() bool { return v.tree.Meter.Spend(3) }
