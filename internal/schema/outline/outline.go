// Package outline reads a JSON Schema as it is written, for the linter and the
// classifier, which must also make sense of schemas that do not compile.
package outline

import (
	"net/url"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// A Place is every subschema that may describe one value.
type Place []*document.Node

// Of returns the schemas, and those that they refer to or combine within root:
// each once, and a schema before its parts. It also returns the work that this
// took, since references can make a small schema stand for a huge one.
func Of(root *document.Node, schemas ...*document.Node) (place Place, steps int) {
	seen := make(map[*document.Node]bool)
	var add func(...*document.Node)
	add = func(schemas ...*document.Node) {
		for _, schema := range schemas {
			if schema == nil {
				continue
			}
			if steps++; seen[schema] {
				continue
			}
			seen[schema], place = true, append(place, schema)
			ref := document.TextOf(schema.Get("$ref"))
			steps += len(ref) / 16
			add(target(root, ref))
			for _, list := range (Place{schema}).Values("allOf", "anyOf", "oneOf") {
				add(list.Items...)
			}
			add(schema.Get("then"), schema.Get("else"))
		}
	}
	add(schemas...)
	return place, steps
}

func target(root *document.Node, ref string) *document.Node {
	pointer, err := url.PathUnescape(ref)
	if err != nil || ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil
	}
	return root.At(pointer[1:])
}

// Values returns the values that the subschemas give to the keywords.
func (p Place) Values(keywords ...string) (values []*document.Node) {
	for _, schema := range p {
		for _, keyword := range keywords {
			if value := schema.Get(keyword); value != nil {
				values = append(values, value)
			}
		}
	}
	return values
}

// Words returns the strings that the subschemas give to the keywords, alone or in a list.
func (p Place) Words(keywords ...string) (words []string) {
	for _, value := range p.flat(keywords...) {
		if value.Kind == jsonkind.String {
			words = append(words, value.Text)
		}
	}
	return words
}

// Elements returns the schemas of an array's elements.
func (p Place) Elements() []*document.Node { return p.flat("items", "prefixItems") }

// Properties returns the declared members of an object. A name may come more than once.
func (p Place) Properties() (members []document.Member) {
	for _, properties := range p.Values("properties") {
		members = append(members, properties.Members...)
	}
	return members
}

func (p Place) flat(keywords ...string) (values []*document.Node) {
	for _, value := range p.Values(keywords...) {
		if value.Kind == jsonkind.Array {
			values = append(values, value.Items...)
		} else {
			values = append(values, value)
		}
	}
	return values
}
