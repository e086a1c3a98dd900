package schema

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/schema/outline"
)

// Stored pins are hashes of what this file returns. It cannot change without a
// new version of pins.

// refToBranch finds a reference that may lead to a branch by its index.
var refToBranch = match.Lazy(`[rR]ef":"[^"]*(Of/|%)`)

// Normalize returns one spelling for schemas that differ only in the order of
// what has no order, or in saying what goes without saying. An output schema is
// first put in the envelope that earlier clients get. What cannot be read is
// returned as it is.
func Normalize(raw []byte, isOutput bool) []byte {
	root, faults := document.ParseMessage(bytes.ToValidUTF8(raw, []byte("\ufffd")))
	if len(faults) > 0 || root.Kind != jsonkind.Object {
		return raw
	}
	if isOutput && document.TextOf(root.Get("type")) != "object" {
		root = envelop(root)
	}
	var schemas []*document.Node
	outline.Walk(root, func(schema *document.Node, _ []string) bool {
		schemas = append(schemas, schema)
		return true
	})
	sortBranches := !refToBranch().Match(root.JSON())
	for _, schema := range slices.Backward(schemas) { // a branch is sorted once it is normal
		if schema.Kind == jsonkind.Object {
			normalize(schema, sortBranches)
		}
	}
	return root.JSON()
}

func normalize(schema *document.Node, sortBranches bool) {
	// Such keywords as enumNames give the values of an enum their names by position.
	named := slices.ContainsFunc(schema.Members, func(m document.Member) bool {
		return m.Name != "enum" && strings.Contains(strings.ToLower(m.Name), "enum")
	})
	members := schema.Members
	*schema = document.Node{Kind: jsonkind.Object}
	for _, member := range members {
		switch value := member.Value; member.Name {
		case "$schema":
			if value.Kind == jsonkind.String {
				value.Text = strings.Replace(strings.TrimSuffix(value.Text, "#"), "http://json-schema.org/", "https://json-schema.org/", 1)
			}
			if value.Text == "https://json-schema.org/draft/2020-12/schema" {
				continue
			}
		case "required":
			if SortSet(value); value.Kind == jsonkind.Array && len(value.Items) == 0 {
				continue
			}
		case "type":
			if SortSet(value); len(value.Items) == 1 {
				member.Value = value.Items[0]
			}
		case "enum":
			if !named {
				SortSet(value)
			}
		case "allOf", "anyOf", "oneOf":
			if sortBranches {
				sortItems(value)
			}
		case "dependencies", "dependentRequired":
			for _, dependency := range value.Members {
				SortSet(dependency.Value)
			}
		case "additionalProperties", "items":
			spellAsTrue(value)
		case "properties":
			for _, property := range value.Members {
				spellAsTrue(property.Value)
			}
			if value.Kind == jsonkind.Object && len(value.Members) == 0 {
				continue
			}
		}
		schema.Add(member)
	}
}

func spellAsTrue(schema *document.Node) {
	if schema.Kind == jsonkind.Object && len(schema.Members) == 0 {
		*schema = document.Node{Kind: jsonkind.Bool, Text: "true"}
	}
}

// SortSet sorts a list by its items' canonical JSON, and drops those that are repeated.
func SortSet(list *document.Node) {
	items := map[string]*document.Node{}
	for _, item := range list.Items {
		items[canonical(item)] = item
	}
	list.Items = list.Items[:0]
	for _, key := range slices.Sorted(maps.Keys(items)) {
		list.Items = append(list.Items, items[key])
	}
}

// sortItems keeps what is repeated, which matters to oneOf.
func sortItems(list *document.Node) {
	if len(list.Items) < 2 {
		return
	}
	keys := map[*document.Node]string{}
	for _, item := range list.Items {
		keys[item] = canonical(item)
	}
	slices.SortFunc(list.Items, func(a, b *document.Node) int { return strings.Compare(keys[a], keys[b]) })
}

func canonical(node *document.Node) string {
	raw, _ := rawjson.Canonical(node.JSON()) // it is well-formed
	return string(raw)
}

// envelop makes a schema that of an object's "result", as the TypeScript SDK does
// for protocol versions in which an output schema must be an object's.
func envelop(inner *document.Node) *document.Node {
	const result = "#/properties/result"
	recursive := strings.Contains(document.TextOf(inner.Get("$schema")), "2019-09") && document.TextOf(inner.Get("$recursiveAnchor")) != "true"
	outline.Walk(inner, func(schema *document.Node, _ []string) bool {
		if id := document.TextOf(schema.Get("$id")); id != "" && id[0] != '#' {
			return false // its references are relative to itself
		}
		for i, member := range schema.Members {
			switch ref := member.Value; {
			case ref.Text != "#" && !strings.HasPrefix(ref.Text, "#/"):
			case member.Name == "$ref", member.Name == "$dynamicRef":
				ref.Text = result + ref.Text[1:]
			case member.Name == "$recursiveRef" && recursive && schema.Get("$ref") == nil:
				schema.Members[i].Name, ref.Text = "$ref", result
			}
		}
		return true
	})
	envelope, _ := document.ParseMessage([]byte(`{"type": "object", "properties": {}, "required": ["result"]}`))
	envelope.Get("properties").Add(document.Member{Name: "result", Value: inner})
	if draft, ok := inner.Member("$schema"); ok {
		envelope.Add(draft)
	}
	return envelope
}
