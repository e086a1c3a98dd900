package argschema

import (
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// These functions return the subschemas that may apply. They do not work out
// which branch a value takes, so they err toward too many.

// describing returns the schemas that may describe the same value as s.
func describing(s, root *jsonschema.Schema) []*jsonschema.Schema {
	schemas := slices.Concat(present(s.Ref, s.Then, s.Else), s.AllOf, s.AnyOf, s.OneOf)
	for _, target := range present(s.RecursiveRef, s.DynamicRef) {
		schemas = append(schemas, target)
		// A dynamic reference goes to the outermost schema with its anchor.
		if target != root && (root.RecursiveAnchor && target.RecursiveAnchor || root.DynamicAnchor != "" && root.DynamicAnchor == target.DynamicAnchor) {
			schemas = append(schemas, root)
		}
	}
	for _, dependent := range s.DependentSchemas {
		schemas = append(schemas, dependent)
	}
	for _, dependency := range s.Dependencies {
		schemas = append(schemas, present(asSchema(dependency))...)
	}
	return schemas
}

// trying returns the schemas that s tries on its value, which need not fit them.
func trying(s *jsonschema.Schema) []*jsonschema.Schema { return present(s.Not, s.If) }

func ofMember(s *jsonschema.Schema, name string) []*jsonschema.Schema {
	schemas := present(s.Properties[name])
	for pattern, schema := range s.PatternProperties {
		if pattern.MatchString(name) {
			schemas = append(schemas, schema)
		}
	}
	if len(schemas) == 0 {
		return present(asSchema(s.AdditionalProperties), s.UnevaluatedProperties)
	}
	return schemas
}

func ofElement(s *jsonschema.Schema, index int) []*jsonschema.Schema {
	if prefix := prefixOf(s); index < len(prefix) {
		return present(prefix[index])
	}
	return present(asSchema(s.Items), asSchema(s.AdditionalItems), s.Items2020, s.UnevaluatedItems)
}

// prefixOf returns the schemas of an array's first elements, in any draft.
func prefixOf(s *jsonschema.Schema) []*jsonschema.Schema {
	if tuple, ok := s.Items.([]*jsonschema.Schema); ok {
		return tuple
	}
	return s.PrefixItems
}

// asSchema reads a field that may hold a schema, a boolean or a list.
func asSchema(field any) *jsonschema.Schema {
	schema, _ := field.(*jsonschema.Schema)
	return schema
}

func present(schemas ...*jsonschema.Schema) (kept []*jsonschema.Schema) {
	for _, schema := range schemas {
		if schema != nil {
			kept = append(kept, schema)
		}
	}
	return kept
}
