// Package schemapath follows a path through a tool's input schema, for the
// linter. It reads schemas that would not compile, and says only what is sure.
package schemapath

import (
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/schema/outline"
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
	here, _ := outline.Of(schema, schema)
	for i, step := range steps {
		var next []*document.Node
		if step.Kind == jsonpath.Key {
			next = outline.Place(here.Values("properties")).Values(step.Key)
			finding.Optional = finding.Optional || !slices.Contains(here.Words("required"), step.Key)
		} else {
			next = here.Elements()
		}
		if len(next) == 0 {
			return absence(here, step, i == 0)
		}
		here, _ = outline.Of(schema, next...)
		finding.Optional = finding.Optional || slices.Contains(here.Words("type"), "null")
	}
	finding.HasDefault = slices.ContainsFunc(here.Values("default"), func(n *document.Node) bool { return n.Kind != jsonkind.Null })
	return finding
}

// absence tells whether a step that no subschema declares is ruled out.
func absence(p outline.Place, step jsonpath.Step, atRoot bool) Finding {
	types := p.Words("type")
	if step.Kind != jsonpath.Key {
		return Finding{Lacking: len(types) > 0 && !slices.Contains(types, "array")}
	}
	if len(types) > 0 && !slices.Contains(types, "object") {
		return Finding{Lacking: true}
	}
	var names []string
	for _, member := range p.Properties() {
		names = append(names, member.Name)
	}
	hint := match.Hint(step.Key, names)
	extras := p.Values("additionalProperties", "patternProperties")
	open := slices.ContainsFunc(extras, func(n *document.Node) bool { return n.Text != "false" })
	// Empty "properties" mean no arguments at the root, and a free-form object below it.
	described := len(names) > 0 || len(extras) > 0 || atRoot && len(p.Values("properties")) > 0
	return Finding{Lacking: hint != "" || described && !open, Hint: hint}
}
