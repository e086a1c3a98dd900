package schema

import (
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/schema/outline"
)

// Relax returns a schema that every redacted form of a value fits, if the value
// fitted raw. It keeps the structure and the descriptions.
func Relax(raw []byte) []byte {
	root, faults := document.ParseMessage(raw)
	if len(faults) > 0 || root.Kind != jsonkind.Object {
		return []byte(`{"type":"object"}`)
	}
	outline.Walk(root, func(schema *document.Node, _ []string) bool {
		relaxed := document.Node{Kind: jsonkind.Object}
		for _, keyword := range schema.Members {
			if keyword, kept := relax(keyword, schema); kept {
				relaxed.Add(keyword)
			}
		}
		*schema = relaxed
		return true
	})
	return root.JSON()
}

// keptReference matches the references to parts that a relaxed schema still has.
var keptReference = match.Lazy(`^#(/(\$defs|definitions|properties)/[^/]+)*$`)

// relax returns what becomes of one keyword of a schema.
func relax(keyword document.Member, schema *document.Node) (relaxed document.Member, kept bool) {
	switch value := keyword.Value; keyword.Name {
	case "title", "description", "$schema", "$id":
		return keyword, value.Kind == jsonkind.String
	case "$ref":
		return keyword, keptReference().MatchString(value.Text)
	case "type":
		keyword.Value = relaxTypes(outline.Place{schema}.Words("type"), document.TextOf(schema.Get("nullable")) == "true")
		return keyword, keyword.Value != nil
	case "items":
		return keyword, value.Kind == jsonkind.Object && schema.Get("prefixItems") == nil
	case "properties", "$defs", "definitions":
		return keyword, value.Kind == jsonkind.Object
	case "allOf", "anyOf":
		return keyword, value.Kind == jsonkind.Array
	case "oneOf":
		keyword.Name = "anyOf"
		return keyword, value.Kind == jsonkind.Array && schema.Get("anyOf") == nil
	}
	return keyword, false
}

// relaxTypes lets a string stand where a number did, as a marker does. OpenAPI's
// nullable, which some clients honour, becomes a type.
func relaxTypes(types []string, nullable bool) *document.Node {
	if len(types) == 0 {
		return nil
	}
	if (slices.Contains(types, "number") || slices.Contains(types, "integer")) && !slices.Contains(types, "string") {
		types = append(types, "string")
	}
	if nullable && !slices.Contains(types, "null") {
		types = append(types, "null")
	}
	list := &document.Node{Kind: jsonkind.Array}
	for _, name := range types {
		list.Items = append(list.Items, &document.Node{Kind: jsonkind.String, Text: name})
	}
	if len(types) == 1 {
		return list.Items[0]
	}
	return list
}
