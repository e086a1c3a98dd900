// Package params lists the parameters that a tool's input schema describes.
package params

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/schema/outline"
)

// Bounds on the work done for one schema.
const (
	MaxBytes = 1 << 20
	maxDepth = 3       // of objects within objects
	maxSteps = 200_000 // references can make a small schema stand for a huge one
)

// ErrTooLarge says that the schema exceeds a bound.
var ErrTooLarge = errors.New("too large")

// A Param is one property of an object.
type Param struct {
	Name        string
	Description string
	Required    bool
	Text        bool     // may be a string, or a list of them
	Boolean     bool     // may be true or false
	List        bool     // an array; Enum and Fields then describe its elements
	Enum        []string // the strings that it is limited to
	Fields      []Param  // by name
	Format      string   // as in JSON Schema: "email", "uri"...
	Number      bool     // may be a number, or a list of them
	Object      bool     // may be an object, or a list of them

	// OneOrMany says that it may be a list or a single value.
	OneOrMany bool
}

// Read returns the top-level parameters, sorted by name. It follows local
// references, and merges the alternatives of anyOf, oneOf, allOf, then and else.
func Read(schema []byte) ([]Param, error) {
	if len(schema) == 0 {
		return nil, nil
	}
	if len(schema) > MaxBytes {
		return nil, ErrTooLarge
	}
	root, faults := document.ParseMessage(schema)
	if len(faults) > 0 {
		return nil, errors.New("not valid JSON")
	}
	r := reader{root: root}
	fields := r.param("", []*document.Node{root}, 0).Fields
	if r.steps > maxSteps {
		return nil, ErrTooLarge
	}
	return fields, nil
}

// Hints are the annotations of a tool that bear on its category. Each is nil
// unless it is given as a boolean.
type Hints struct {
	ReadOnly, Destructive, Idempotent, OpenWorld *bool
}

// ReadHints reads a tool's annotations. What it cannot read is no hint.
func ReadHints(annotations []byte) Hints {
	var members map[string]any
	if len(annotations) > MaxBytes || json.Unmarshal(annotations, &members) != nil {
		return Hints{}
	}
	hint := func(name string) *bool {
		if value, ok := members[name].(bool); ok {
			return &value
		}
		return nil
	}
	return Hints{hint("readOnlyHint"), hint("destructiveHint"), hint("idempotentHint"), hint("openWorldHint")}
}

type reader struct {
	root  *document.Node
	steps int
}

// place returns all that describes one value, or nothing once the steps are spent.
func (r *reader) place(schemas []*document.Node) outline.Place {
	if r.steps > maxSteps {
		return nil
	}
	place, steps := outline.Of(r.root, schemas...)
	r.steps += steps
	for _, value := range place.Values("properties", "required", "description", "type", "enum", "const", "format") {
		r.steps += len(value.Items) + len(value.Members)
	}
	return place
}

// param merges the schemas that describe one place.
func (r *reader) param(name string, schemas []*document.Node, depth int) Param {
	place := r.place(schemas)
	items, outerTypes := place.Values("items"), place.Words("type")
	place = append(place, r.place(items)...)
	types := place.Words("type")
	p := Param{
		Name:        name,
		Description: cmp.Or(place.Words("description")...),
		Text:        len(types) == 0 || slices.Contains(types, "string"),
		Boolean:     slices.Contains(types, "boolean"),
		List:        len(items) > 0,
		Enum:        place.Words("enum", "const"),
		Format:      cmp.Or(place.Words("format")...),
		Number:      slices.Contains(types, "number") || slices.Contains(types, "integer"),
		Object:      slices.Contains(types, "object"),
	}
	// A schema that leaves the type open, or that of the elements, admits both.
	single := slices.ContainsFunc(outerTypes, func(t string) bool { return t != "array" && t != "null" })
	p.OneOrMany = len(types) == 0 || slices.Contains(outerTypes, "array") && (single || !p.List)
	if depth < maxDepth {
		p.Fields = r.fields(place, depth)
	}
	return p
}

func (r *reader) fields(place outline.Place, depth int) (fields []Param) {
	schemas, required := map[string][]*document.Node{}, map[string]bool{}
	for _, member := range place.Properties() {
		schemas[member.Name] = append(schemas[member.Name], member.Value)
	}
	for _, name := range place.Words("required") {
		required[name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		field := r.param(name, schemas[name], depth+1)
		field.Required = required[name]
		fields = append(fields, field)
	}
	return fields
}
