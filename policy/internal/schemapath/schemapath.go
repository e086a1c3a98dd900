// Package schemapath follows a path through a tool's input schema, for the
// linter. It reads schemas that would not compile, and says only what is sure.
package schemapath

import (
	"net/url"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/jsonpath"
)

// A Finding is what a schema says of a path. The zero Finding also stands for
// a schema that does not say.
type Finding struct {
	Lacking    bool   // the schema describes the place, and has no such value there
	Hint       string // with Lacking, the near miss as match.Hint words it
	Optional   bool   // the value is declared, and can be absent or null
	HasDefault bool   // the value is declared with a default other than null
}

// Find follows steps from the root of schema, which may be nil.
func Find(schema *document.Node, steps []jsonpath.Step) Finding {
	var finding Finding
	here := alternatives(schema, []*document.Node{schema})
	for i, step := range steps {
		var next []*document.Node
		if step.Kind == jsonpath.Key {
			next = here.property(step.Key)
			finding.Optional = finding.Optional || !here.requires(step.Key)
		} else {
			next = here.elements()
		}
		if len(next) == 0 {
			return here.absence(step, i == 0)
		}
		here = alternatives(schema, next)
		finding.Optional = finding.Optional || slices.Contains(here.types(), "null")
	}
	finding.HasDefault = slices.ContainsFunc(here.collect("default"), func(n *document.Node) bool { return n.Kind != document.Null })
	return finding
}

// A place is every subschema that may describe one value.
type place []*document.Node

// alternatives follows $ref and the combining keywords, each subschema once.
func alternatives(root *document.Node, pending []*document.Node) place {
	var all place
	seen := make(map[*document.Node]bool)
	for i := 0; i < len(pending); i++ {
		schema := pending[i]
		if schema == nil || seen[schema] {
			continue
		}
		seen[schema] = true
		all = append(all, schema)
		pending = append(pending, target(root, schema.Get("$ref")), schema.Get("then"), schema.Get("else"))
		for _, list := range (place{schema}).collect("allOf", "anyOf", "oneOf") {
			pending = append(pending, list.Items...)
		}
	}
	return all
}

func target(root, ref *document.Node) *document.Node {
	if ref == nil || ref.Text != "#" && !strings.HasPrefix(ref.Text, "#/") {
		return nil
	}
	pointer, err := url.PathUnescape(ref.Text[1:])
	if err != nil {
		return nil
	}
	return root.At(pointer)
}

// collect returns the values that the subschemas give to the keywords.
func (p place) collect(keywords ...string) []*document.Node {
	var values []*document.Node
	for _, schema := range p {
		for _, keyword := range keywords {
			if value := schema.Get(keyword); value != nil {
				values = append(values, value)
			}
		}
	}
	return values
}

// words returns the strings that the subschemas give to a keyword, alone or in a list.
func (p place) words(keyword string) []string {
	var words []string
	for _, value := range p.collect(keyword) {
		for _, word := range append([]*document.Node{value}, value.Items...) {
			if word.Kind == document.String {
				words = append(words, word.Text)
			}
		}
	}
	return words
}

func (p place) types() []string { return p.words("type") }

func (p place) requires(name string) bool { return slices.Contains(p.words("required"), name) }

func (p place) property(name string) []*document.Node {
	return place(p.collect("properties")).collect(name)
}

func (p place) elements() []*document.Node {
	var elements []*document.Node
	for _, value := range p.collect("items", "prefixItems") {
		if value.Kind == document.Array {
			elements = append(elements, value.Items...)
		} else {
			elements = append(elements, value)
		}
	}
	return elements
}

// absence tells whether a step that no subschema declares is ruled out.
func (p place) absence(step jsonpath.Step, atRoot bool) Finding {
	types := p.types()
	if step.Kind != jsonpath.Key {
		return Finding{Lacking: len(types) > 0 && !slices.Contains(types, "array")}
	}
	if len(types) > 0 && !slices.Contains(types, "object") {
		return Finding{Lacking: true}
	}
	var names []string
	declared := p.collect("properties")
	for _, properties := range declared {
		for _, member := range properties.Members {
			names = append(names, member.Name)
		}
	}
	hint := match.Hint(step.Key, names)
	extras := p.collect("additionalProperties", "patternProperties")
	open := slices.ContainsFunc(extras, func(n *document.Node) bool { return n.Text != "false" })
	// Empty "properties" mean no arguments at the root, and a free-form object below it.
	described := len(names) > 0 || len(extras) > 0 || atRoot && len(declared) > 0
	return Finding{Lacking: hint != "" || described && !open, Hint: hint}
}
