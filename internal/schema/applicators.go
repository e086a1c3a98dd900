package schema

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A Part is a compiled schema or subschema, to read and not to change.
type Part = jsonschema.Schema

// These functions return the subschemas that may apply. They do not work out
// which branch a value takes, so they err toward too many.

// Describing returns the schemas that may describe the same value as s.
func Describing(s, root *Part) []*Part {
	schemas := slices.Concat(Present(s.Ref, s.Then, s.Else), s.AllOf, s.AnyOf, s.OneOf)
	for _, target := range Present(s.RecursiveRef, s.DynamicRef) {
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
		schemas = append(schemas, Present(asSchema(dependency))...)
	}
	return schemas
}

// Trying returns the schemas that s tries on its value, which need not fit them.
func Trying(s *Part) []*Part { return Present(s.Not, s.If) }

// OfMember returns the schemas of an object's member.
func OfMember(s *Part, name string) []*Part {
	schemas := Present(s.Properties[name])
	for pattern, schema := range s.PatternProperties {
		if pattern.MatchString(name) {
			schemas = append(schemas, schema)
		}
	}
	if len(schemas) == 0 {
		return Present(asSchema(s.AdditionalProperties), s.UnevaluatedProperties)
	}
	return schemas
}

// OfElement returns the schemas of an array's element.
func OfElement(s *Part, index int) []*Part {
	if prefix := PrefixOf(s); index < len(prefix) {
		return Present(prefix[index])
	}
	return Present(asSchema(s.Items), asSchema(s.AdditionalItems), s.Items2020, s.UnevaluatedItems)
}

// PrefixOf returns the schemas of an array's first elements, in any draft.
func PrefixOf(s *Part) []*Part {
	if tuple, ok := s.Items.([]*Part); ok {
		return tuple
	}
	return s.PrefixItems
}

// Parts returns root and every schema that it leads to, each once.
func Parts(root *Part) []*Part {
	parts, seen := []*Part{root}, map[*Part]bool{root: true}
	for i := 0; i < len(parts); i++ {
		s := parts[i]
		below := Present(s.PropertyNames, asSchema(s.AdditionalProperties), s.UnevaluatedProperties, s.Contains, s.ContentSchema)
		below = slices.AppendSeq(slices.AppendSeq(below, maps.Values(s.Properties)), maps.Values(s.PatternProperties))
		for _, part := range slices.Concat(below, Describing(s, root), Trying(s), PrefixOf(s), OfElement(s, len(PrefixOf(s)))) {
			if !seen[part] {
				parts, seen[part] = append(parts, part), true
			}
		}
	}
	return parts
}

// asSchema reads a field that may hold a schema, a boolean or a list.
func asSchema(field any) *Part {
	schema, _ := field.(*Part)
	return schema
}

// Present returns the schemas that are not nil.
func Present(schemas ...*Part) (kept []*Part) {
	for _, schema := range schemas {
		if schema != nil {
			kept = append(kept, schema)
		}
	}
	return kept
}
