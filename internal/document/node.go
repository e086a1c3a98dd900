// Package document reads a document that a person wrote into a tree that
// remembers where each value stood, so that faults can be shown in place.
package document

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// A Position is a place in a text. Both parts count from 1, the column in characters.
type Position struct {
	Line, Column int
}

// A Node is one value of a document.
type Node struct {
	Kind jsonkind.Kind
	Position
	Text    string   // a string's value, a number as JSON spells it, "true" or "false"
	Items   []*Node  // of an array
	Members []Member // of an object, in order; add to it with Add

	index map[string]int // into Members, for a large object
}

// A Member is a name in an object, where the name stood, and its value.
type Member struct {
	Name string
	Position
	Value *Node
}

// indexFrom is the size at which an object gets an index.
const indexFrom = 16

// Add appends a member to an object. The caller sees to it that the name is new.
func (n *Node) Add(member Member) {
	n.Members = append(n.Members, member)
	if len(n.Members) < indexFrom {
		return
	}
	if n.index == nil {
		n.index = make(map[string]int)
	}
	for i := len(n.index); i < len(n.Members); i++ {
		n.index[n.Members[i].Name] = i
	}
}

// Member returns the member of that name. n may be nil, or not an object.
func (n *Node) Member(name string) (Member, bool) {
	if n == nil {
		return Member{}, false
	}
	if n.index != nil {
		i, ok := n.index[name]
		if !ok {
			return Member{}, false
		}
		return n.Members[i], true
	}
	for _, member := range n.Members {
		if member.Name == name {
			return member, true
		}
	}
	return Member{}, false
}

// Get returns the value of the member of that name, or nil. n may be nil.
func (n *Node) Get(name string) *Node {
	member, _ := n.Member(name)
	return member.Value
}

// TextOf returns the Text of a node, and "" for none.
func TextOf(n *Node) string {
	if n == nil {
		return ""
	}
	return n.Text
}

// ItemsOf returns the Items of a node, and nil for none.
func ItemsOf(n *Node) []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// At returns the value that a JSON Pointer names, or nil.
func (n *Node) At(pointer string) *Node {
	for token := range jsontext.Pointer(pointer).Tokens() {
		n, _ = n.child(token)
	}
	return n
}

// Locate returns the place that a JSON Pointer names: for a member, that of its
// name. Where the pointer leaves the document, it is the last place on the way.
func (n *Node) Locate(pointer string) Position {
	if n == nil {
		return Position{}
	}
	position := n.Position
	for token := range jsontext.Pointer(pointer).Tokens() {
		child, at := n.child(token)
		if child == nil {
			child, at = n.foldedChild(token)
		}
		if child == nil {
			break
		}
		n, position = child, at
	}
	return position
}

func (n *Node) child(token string) (*Node, Position) {
	if n != nil && n.Kind == jsonkind.Array {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(n.Items) {
			return n.Items[i], n.Items[i].Position
		}
	}
	member, _ := n.Member(token)
	return member.Value, member.Position
}

// foldedChild finds a member whose name is a fixed word in another spelling.
func (n *Node) foldedChild(word string) (*Node, Position) {
	for _, member := range n.Members[:min(len(n.Members), indexFrom)] {
		if Fold(member.Name) == word {
			return member.Value, member.Position
		}
	}
	return nil, Position{}
}

// Fold gives the plain spelling of a fixed word: lower case, no space around it.
func Fold(word string) string {
	return strings.ToLower(strings.TrimSpace(word))
}

// Append adds a token to a JSON Pointer.
func Append(pointer, token string) string {
	return string(jsontext.Pointer(pointer).AppendToken(token))
}

// JSON returns the value as compact JSON, and nil for a nil Node.
func (n *Node) JSON() []byte {
	if n == nil {
		return nil
	}
	return n.appendJSON(nil)
}

func (n *Node) appendJSON(out []byte) []byte {
	switch n.Kind {
	case jsonkind.Null:
		return append(out, "null"...)
	case jsonkind.String:
		return appendQuoted(out, n.Text)
	case jsonkind.Array:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out)
		}
		return append(out, ']')
	case jsonkind.Object:
		out = append(out, '{')
		for i, member := range n.Members {
			if i > 0 {
				out = append(out, ',')
			}
			out = member.Value.appendJSON(append(appendQuoted(out, member.Name), ':'))
		}
		return append(out, '}')
	default:
		return append(out, n.Text...)
	}
}

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // fails only on invalid UTF-8, which no reader lets in
	return out
}

// Value returns what encoding/json would decode, with numbers as [json.Number].
func (n *Node) Value() any {
	switch n.Kind {
	case jsonkind.Bool:
		return n.Text == "true"
	case jsonkind.Number:
		return json.Number(n.Text)
	case jsonkind.String:
		return n.Text
	case jsonkind.Array:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case jsonkind.Object:
		members := make(map[string]any, len(n.Members))
		for _, member := range n.Members {
			members[member.Name] = member.Value.Value()
		}
		return members
	default:
		return nil
	}
}
