// Package shape checks a document against the JSON Schema of one of our own
// formats, and words what is wrong for the person who wrote it.
package shape

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/schema"
)

// A Shape is the compiled schema of a format. It is safe for concurrent use.
type Shape struct {
	root       *jsonschema.Schema
	byLocation map[string]*jsonschema.Schema
}

// MustCompile compiles a schema that ships with the program, and panics if it
// is invalid. Where the schema has a "pattern", its "title" says in words what
// the pattern matches.
func MustCompile[Text string | []byte](schema Text) *Shape {
	const address = "bailiff://shape/root"
	compiler := jsonschema.NewCompiler()
	compiler.ExtractAnnotations = true
	if err := compiler.AddResource(address, strings.NewReader(string(schema))); err != nil {
		panic(err)
	}
	s := &Shape{root: compiler.MustCompile(address), byLocation: make(map[string]*jsonschema.Schema)}
	s.index(s.root)
	return s
}

func (s *Shape) index(schema *jsonschema.Schema) {
	if schema == nil || s.byLocation[schema.Location] != nil {
		return
	}
	s.byLocation[schema.Location] = schema
	for _, property := range schema.Properties {
		s.index(property)
	}
	parts := []*jsonschema.Schema{schema.Ref, items(schema), others(schema), schema.Then, schema.Else}
	for _, part := range slices.Concat(parts, schema.AllOf) {
		s.index(part)
	}
}

func items(schema *jsonschema.Schema) *jsonschema.Schema {
	if items, ok := schema.Items.(*jsonschema.Schema); ok {
		return items
	}
	return schema.Items2020
}

func others(schema *jsonschema.Schema) *jsonschema.Schema {
	others, _ := schema.AdditionalProperties.(*jsonschema.Schema)
	return others
}

// Check returns every way in which root departs from the shape, in document
// order. A missing field's pointer is the one that the field would have.
//
// Check first tidies root in place. A fixed word (a member of an "enum") gets
// its plain spelling, and a number that the schema would have to compute with
// at great cost is reported and becomes 0.
func (s *Shape) Check(root *document.Node) []document.Fault {
	var b document.Builder
	tidy(&b, root, s.root)
	faults, tidied := b.Faults, make(map[string]bool)
	for _, fault := range faults {
		tidied[fault.Pointer] = true
	}
	err := s.root.Validate(root.Value())
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		for _, cause := range schema.Causes(invalid, "anyOf", "oneOf") {
			if !tidied[schema.Location(cause)] {
				faults = append(faults, s.explain(root, cause)...)
			}
		}
	}
	if err != nil && len(faults) == 0 {
		faults = append(faults, document.Fault{Position: root.Position, Message: err.Error()})
	}
	document.Sort(faults)
	return faults
}

func tidy(b *document.Builder, node *document.Node, part *jsonschema.Schema) {
	if part == nil {
		return
	}
	tidy(b, node, part.Ref)
	switch node.Kind {
	case document.String:
		node.Text = plainSpelling(node.Text, part)
	case document.Number:
		if !schema.SafeNumber(node.Text) {
			b.Faultf(node.Position, "%v", schema.ErrNumber)
			node.Text = "0"
		}
	case document.Array:
		for i, item := range node.Items {
			b.Enter(strconv.Itoa(i))
			tidy(b, item, items(part))
			b.Leave()
		}
	case document.Object:
		tidyMembers(b, node, part)
	}
}

func tidyMembers(b *document.Builder, node *document.Node, schema *jsonschema.Schema) {
	if schema.PropertyNames != nil {
		members := node.Members
		*node = document.Node{Kind: document.Object, Position: node.Position}
		for _, member := range members {
			member.Name = plainSpelling(member.Name, schema.PropertyNames)
			b.Enter(member.Name)
			b.Add(node, member)
			b.Leave()
		}
	}
	for _, member := range node.Members {
		property, ok := schema.Properties[member.Name]
		if !ok {
			property = others(schema)
		}
		b.Enter(member.Name)
		tidy(b, member.Value, property)
		b.Leave()
	}
}

// plainSpelling returns the fixed word of the schema that text spells, or text.
func plainSpelling(text string, schema *jsonschema.Schema) string {
	if schema.Ref != nil {
		text = plainSpelling(text, schema.Ref)
	}
	if len(schema.Enum) > 0 {
		if word := document.Fold(text); slices.Contains(schema.Enum, any(word)) {
			return word
		}
	}
	return text
}
