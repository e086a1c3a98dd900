package clientconfig

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// A node is a value of a JSON or TOML file, with its place in the text.
type node struct {
	kind    jsonkind.Kind
	text    string // of a string, a number or a bool
	items   []*node
	members map[string]*node

	start, end int // of a string; of a list, only the start is known

	// For a member: where its key starts, where the last part of a dotted key
	// does, and whether it is in a TOML table, where no comma follows it.
	keyStart, nameStart int
	inTable             bool
}

func newObject() *node { return &node{kind: jsonkind.Object, members: map[string]*node{}} }

// get follows a path of members. It returns nil if one is missing, or null.
func (n *node) get(path ...string) *node {
	for _, name := range path {
		if n == nil {
			break
		}
		n = n.members[name]
	}
	if n == nil || n.kind == jsonkind.Null {
		return nil
	}
	return n
}

func (n *node) textAt(path ...string) string {
	if n = n.get(path...); n == nil {
		return ""
	}
	return n.text
}

func (n *node) itemsAt(path ...string) []*node {
	if n = n.get(path...); n == nil {
		return nil
	}
	return n.items
}

// names returns the names of an object's members, in the file's order.
func (n *node) names() []string {
	if n == nil {
		return nil
	}
	return slices.SortedFunc(maps.Keys(n.members), func(a, b string) int { return n.members[a].nameStart - n.members[b].nameStart })
}

// maxBrackets bounds the stack of the parsers, which recurse without a limit.
const maxBrackets = 250_000

var onlyComments = regexp.MustCompile(`^(\s*//.*)*\s*$`)

// parse reads a file's text. Its errors quote none of it, as any part may be a secret.
func parse(text []byte, asTOML bool) (*node, error) {
	switch {
	case bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets:
		return nil, fmt.Errorf("the file has more than %d brackets and braces", maxBrackets)
	case asTOML:
		return parseTOML(text)
	}
	// For clients, a comment also ends at a carriage return and at the end of the file. The offsets stay.
	text = []byte(strings.NewReplacer("\r\n", " \n", "\r", "\n").Replace(string(text)) + "\n")
	if onlyComments.Match(text) {
		return newObject(), nil
	}
	value, err := hujson.Parse(text)
	if err != nil {
		var at document.Position
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &at.Line, &at.Column)
		cause := errors.Unwrap(err).Error()
		if strings.HasPrefix(cause, "invalid literal") {
			cause = `a string needs straight double quotes, and each backslash in it doubled, as in "C:\\Users"`
		}
		return nil, document.Fault{Position: at, Message: "not valid JSON: " + cause}
	}
	return fromJSON(value), nil
}

func fromJSON(value hujson.Value) *node {
	n := &node{start: value.StartOffset, end: value.EndOffset}
	switch v := value.Value.(type) {
	case *hujson.Object:
		n = newObject()
		for _, member := range v.Members {
			child := fromJSON(member.Value)
			child.keyStart, child.nameStart = member.Name.StartOffset, member.Name.StartOffset
			n.members[fromJSON(member.Name).text] = child // of a repeated name, clients take the last
		}
	case *hujson.Array:
		n.kind = jsonkind.Array
		for _, element := range v.Elements {
			n.items = append(n.items, fromJSON(element))
		}
	case hujson.Literal:
		n.kind, n.text = jsonKinds[v.Kind()], v.String()
	}
	return n
}

var jsonKinds = map[hujson.Kind]jsonkind.Kind{'"': jsonkind.String, '0': jsonkind.Number, 't': jsonkind.Bool, 'f': jsonkind.Bool}

func parseTOML(text []byte) (*node, error) {
	// The decoder checks what the parser does not, such as that no key is set twice.
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), ":") // a value may follow
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := located.Position()
			return nil, document.Fault{Position: document.Position{Line: line, Column: column}, Message: "not valid TOML: " + cause}
		}
		return nil, errors.New("not valid TOML: " + cause)
	}
	var parser unstable.Parser
	parser.Reset(text)
	root := newObject()
	for table := root; parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			table.setTOML(expression, text).inTable = true
		} else {
			table, _ = root.reach(expression.Key())
		}
	}
	return root, parser.Error()
}

// reach returns the member that a dotted key names, making what is missing, and where the key ends.
func (n *node) reach(key unstable.Iterator) (_ *node, keyEnd int) {
	keyStart := -1
	for key.Next() {
		part := key.Node()
		name, start := string(part.Data), int(part.Raw.Offset)
		if keyStart < 0 {
			keyStart = start
		}
		if n.members[name] == nil {
			n.members[name] = newObject()
			n.members[name].keyStart, n.members[name].nameStart = keyStart, start
		}
		n, keyEnd = n.members[name], start+int(part.Raw.Length)
	}
	return n, keyEnd
}

// setTOML adds a key and its value to a table.
func (n *node) setTOML(keyValue *unstable.Node, text []byte) *node {
	member, keyEnd := n.reach(keyValue.Key())
	member.fillFromTOML(keyValue.Value(), text)
	member.start = len(text) - len(bytes.TrimLeft(text[keyEnd:], " \t=")) // the parser gives none for a list
	return member
}

func (n *node) fillFromTOML(value *unstable.Node, text []byte) {
	n.text, n.start, n.end = string(value.Data), int(value.Raw.Offset), int(value.Raw.Offset+value.Raw.Length)
	switch children := value.Children(); value.Kind {
	case unstable.InlineTable:
		for children.Next() {
			n.setTOML(children.Node(), text)
		}
	case unstable.Array:
		for n.kind = jsonkind.Array; children.Next(); {
			item := newObject()
			item.fillFromTOML(children.Node(), text)
			n.items = append(n.items, item)
		}
	case unstable.String:
		n.kind = jsonkind.String
	case unstable.Bool:
		n.kind = jsonkind.Bool
	default:
		n.kind = jsonkind.Number
	}
}
