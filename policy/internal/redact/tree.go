package redact

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/jsonstring"
)

// A tree holds the place of every value in a JSON text. It keeps repeated keys
// and bad UTF-8, since some client would show them.
type tree struct {
	text  []byte
	nodes []node // in the order of the text; node 0 holds the outermost values
}

type node struct {
	name, value span  // with their quotes; the name is empty outside objects
	next        int32 // the node after this one's descendants
}

type span struct{ start, end int32 }

var errSyntax = errors.New("it is not well-formed JSON")

// parse reads any number of JSON values.
func parse(text []byte) (*tree, error) {
	if len(text) > math.MaxInt32 {
		return nil, errors.New("it is over 2 GiB")
	}
	t := &tree{text, make([]node, 1, 16)}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var open []int32
	var name, token span
	for {
		read, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			t.nodes[0].next = int32(len(t.nodes))
			return t, nil
		} else if err != nil {
			return nil, errSyntax
		}
		token = span{nextToken(text, token.end), int32(decoder.InputOffset())}
		switch around, count := decoder.StackIndex(decoder.StackDepth()); {
		case read.Kind() == '}' || read.Kind() == ']':
			n := &t.nodes[open[len(open)-1]]
			n.value.end, n.next, open = token.end, int32(len(t.nodes)), open[:len(open)-1]
		case around == '{' && count%2 == 1:
			name = token
		default:
			if read.Kind() == '{' || read.Kind() == '[' {
				open = append(open, int32(len(t.nodes)))
			}
			if len(t.nodes) == cap(t.nodes) {
				t.nodes = slices.Grow(t.nodes, len(t.nodes)) // append alone would copy each node four times
			}
			t.nodes, name = append(t.nodes, node{name, token, int32(len(t.nodes)) + 1}), span{}
		}
	}
}

// nextToken passes over the space and punctuation before a token that is known to follow.
func nextToken(text []byte, at int32) int32 {
	for text[at] <= ' ' || text[at] == ',' || text[at] == ':' {
		at++
	}
	return at
}

// pythonNumbers puts JSON numbers of the same length for the words that Python
// writes. No escape can go on with a minus sign, so strings stay as they were read.
var pythonNumbers = strings.NewReplacer("NaN", "-10", "-Infinity", "-10000000", "Infinity", "-1000000")

// parseEmbedded returns the tree of a text that is JSON: one string, or objects
// and arrays one after another, as in a log. For any other text it returns nil.
func parseEmbedded(text []byte) *tree {
	trimmed := bytes.TrimSpace(text)
	if len(trimmed) < 2 || !isEnclosed(trimmed[0], trimmed[len(trimmed)-1]) {
		return nil
	}
	t, err := parse(text)
	if err != nil && (bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity"))) {
		t, err = parse([]byte(pythonNumbers.Replace(string(text))))
	}
	if err != nil {
		return nil
	}
	t.text = text
	for v := range t.top().children() {
		if !v.isContainer() && !t.isSingle() {
			return nil
		}
	}
	return t
}

func isEnclosed(first, last byte) bool {
	return (first == '{' || first == '[') && (last == '}' || last == ']') || first == '"' && last == '"'
}

func (t *tree) top() value { return value{t, 0} }

// first returns the first outermost value, which must be there.
func (t *tree) first() value { return value{t, 1} }

func (t *tree) isSingle() bool { return len(t.nodes) > 1 && int(t.nodes[1].next) == len(t.nodes) }

// A value is a node of a tree.
type value struct {
	*tree
	at int32
}

func (v value) node() *node { return &v.nodes[v.at] }

func (v value) raw() []byte { return v.text[v.node().value.start:v.node().value.end] }

// kind is the first byte of the value, and '0' for any number.
func (v value) kind() byte {
	first := v.text[v.node().value.start]
	if first == '-' || '0' <= first && first <= '9' {
		return '0'
	}
	return first
}

func (v value) isContainer() bool { return v.kind() == '{' || v.kind() == '[' }

// content returns what a string holds, or any other value as it is written.
func (v value) content() []byte { return unquote(v.raw()) }

// name returns the name of a member, and nothing for any other value.
func (v value) name() []byte { return unquote(v.text[v.node().name.start:v.node().name.end]) }

func (v value) isMember() bool { return v.node().name.end > 0 }

// hasBrokenName reports whether a member's name has escapes and is not Unicode,
// which decoders repair in different ways.
func (v value) hasBrokenName() bool {
	quoted := v.text[v.node().name.start:v.node().name.end]
	return bytes.IndexByte(quoted, '\\') >= 0 && !jsontext.Value(quoted).IsValid()
}

// isNamed ignores case, as some clients do.
func (v value) isNamed(name string) bool { return bytes.EqualFold(v.name(), []byte(name)) }

// start returns where the value starts, with its name if it has one.
func (v value) start() int32 {
	if v.isMember() {
		return v.node().name.start
	}
	return v.node().value.start
}

func (v value) children() iter.Seq[value] {
	return func(yield func(value) bool) {
		for at := v.at + 1; at < v.node().next && yield(value{v.tree, at}); {
			at = v.nodes[at].next
		}
	}
}

// all yields the value and everything in it.
func (v value) all() iter.Seq[value] {
	return func(yield func(value) bool) {
		for at := v.at; at < v.node().next && yield(value{v.tree, at}); {
			at++
		}
	}
}

// member returns the member of a name, if there is one. It is not sure if clients
// could differ over it: the name is repeated, or written in another case.
func (v value) member(name string) (member value, found, sure bool) {
	for child := range v.children() {
		if child.isNamed(name) {
			if found || string(child.name()) != name {
				return value{}, false, false
			}
			member, found = child, true
		}
	}
	return member, found, true
}

// unquote returns what a string holds, and any other value as it is written.
func unquote(raw []byte) []byte {
	if len(raw) == 0 || raw[0] != '"' {
		return raw
	}
	return jsonstring.Text(raw, new([]byte))
}

func quote(text []byte) []byte {
	quoted, _ := jsontext.AppendQuote(nil, text) // likewise
	return quoted
}
