// Package yamldoc reads YAML into the tree of package document. It takes the
// part of YAML that has one meaning and a JSON equivalent, and reports the rest.
package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// Parse reads one YAML document, as [document.Parse] reads JSON.
func Parse(data []byte) (*document.Node, []document.Fault) {
	text, faults := document.Text(data)
	if faults != nil {
		return nil, faults
	}
	// JSON is YAML, but the library refuses some: surrogate pairs and long keys.
	if json.Valid(text) {
		return document.Parse(text)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var first, next yaml.Node
	if err := decoder.Decode(&first); err != nil {
		return nil, []document.Fault{syntaxFault(err, text)}
	}
	var r reader
	if err := decoder.Decode(&next); err == nil {
		r.Faultf(positionOf(&next), "a second YAML document starts here; a file holds only one")
	} else if !errors.Is(err, io.EOF) {
		return nil, []document.Fault{syntaxFault(err, text)}
	}
	if fault := checkAliases(first.Content[0]); fault != nil {
		return nil, []document.Fault{*fault}
	}
	root := r.value(first.Content[0])
	document.Sort(r.Faults)
	// A fault under an anchor is met again at each alias.
	return root, slices.CompactFunc(r.Faults, func(a, b document.Fault) bool { return a.Position == b.Position && a.Message == b.Message })
}

var (
	errorLine     = regexp.MustCompile(`^line (\d+): `)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)'`)
)

// syntaxFault words the parser's error, which has a line at best.
func syntaxFault(err error, text []byte) document.Fault {
	at := document.Position{Line: 1, Column: 1}
	if errors.Is(err, io.EOF) {
		return document.Fault{Position: at, Message: "the document is empty"}
	}
	detail := strings.TrimPrefix(err.Error(), "yaml: ")
	if match := errorLine.FindStringSubmatch(detail); match != nil {
		at.Line, _ = strconv.Atoi(match[1])
		detail = detail[len(match[0]):]
	} else if match := unknownAnchor.FindStringSubmatch(detail); match != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+match[1]))
		at = document.After(before)
	}
	switch colon := bytes.Index(text, []byte(":\u00a0")); {
	case colon >= 0:
		detail += fmt.Sprintf("; line %d has a no-break space (U+00A0) after a colon", document.After(text[:colon]).Line)
	case strings.Contains(detail, "alphabetic or numeric"), strings.Contains(detail, "unknown anchor"):
		detail += "; text that starts with * or & needs quotes, and inside { } or [ ] a path with brackets needs quotes too"
	case strings.Contains(detail, "escape"), strings.Contains(detail, "hexdecimal"):
		detail += "; put text with backslashes in single quotes"
	case strings.Contains(detail, "tab character"), strings.Contains(detail, "cannot start any token") && bytes.Contains(text, []byte("\n\t")):
		detail += "; indent with spaces, not tabs"
	case strings.Contains(detail, "expected ','") && bytes.ContainsRune(text, '['):
		detail += "; inside { } or [ ], a path with brackets needs quotes"
	}
	return document.Fault{Position: at, Message: "not valid YAML: " + detail}
}

type reader struct{ document.Builder }

func positionOf(node *yaml.Node) document.Position {
	return document.Position{Line: node.Line, Column: node.Column}
}

// value converts one node, and returns nil if reading cannot go on.
func (r *reader) value(node *yaml.Node) *document.Node {
	at := positionOf(node)
	if node.Kind == yaml.AliasNode {
		return r.value(node.Alias)
	}
	if node.Style&yaml.TaggedStyle != 0 && (node.Tag != "!!str" || node.Kind != yaml.ScalarNode) {
		r.Faultf(at, "the YAML tag %s is not supported; if it is text, put it in quotes", document.Quote(node.Tag))
	}
	switch {
	case node.Kind == yaml.ScalarNode:
		return r.scalar(node)
	case !r.CanNest(at):
		return nil
	case node.Kind == yaml.SequenceNode:
		return r.sequence(node)
	default:
		return r.mapping(node)
	}
}

func (r *reader) sequence(node *yaml.Node) *document.Node {
	array := &document.Node{Kind: jsonkind.Array, Position: positionOf(node)}
	for i, child := range node.Content {
		r.Enter(strconv.Itoa(i))
		item := r.value(child)
		if item == nil {
			return nil
		}
		r.Leave()
		array.Items = append(array.Items, item)
	}
	return array
}

func (r *reader) mapping(node *yaml.Node) *document.Node {
	object := &document.Node{Kind: jsonkind.Object, Position: positionOf(node)}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		member := document.Member{Name: key.Value, Position: positionOf(key)}
		if !r.CanName(member.Name, member.Position) {
			return nil
		}
		if !r.isName(key) {
			continue
		}
		r.Enter(member.Name)
		if member.Value = r.value(node.Content[i+1]); member.Value == nil {
			return nil
		}
		r.Add(object, member)
		r.Leave()
	}
	return object
}

// isName reports whether a key can name a member, and records a fault if not.
// A key is text as it is written, so `on` and `404` are names like any other.
func (r *reader) isName(key *yaml.Node) bool {
	switch {
	case key.Kind != yaml.ScalarNode || key.Style&yaml.TaggedStyle != 0:
		r.Faultf(positionOf(key), "a key must be plain text; if it is, put it in quotes")
	case key.Tag == "!!merge":
		r.Faultf(positionOf(key), "merge keys (<<) are not supported, since an override would silently drop a check; alias the whole value")
	default:
		r.checkQuotes(key)
		return true
	}
	return false
}
