// Package params lists the parameters that a tool's input schema describes.
package params

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Bounds on the work done for one schema.
const (
	MaxBytes = 1 << 20
	maxDepth = 3       // of objects within objects
	maxHops  = 6       // of references and alternatives, at one place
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
}

// Read returns the top-level parameters, sorted by name. It follows local
// references, and merges the alternatives of anyOf, oneOf and allOf.
func Read(schema []byte) ([]Param, error) {
	if len(schema) == 0 {
		return nil, nil
	}
	if len(schema) > MaxBytes {
		return nil, ErrTooLarge
	}
	var root any
	if err := json.Unmarshal(schema, &root); err != nil {
		return nil, errors.New("not valid JSON")
	}
	r := reader{root: root}
	fields := r.param("", []any{root}, 0).Fields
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

type object = map[string]any

type reader struct {
	root  any
	steps int
}

// spend counts n steps of work, and reports whether there is room for them.
func (r *reader) spend(n int) bool {
	r.steps += n
	return r.steps <= maxSteps
}

// param merges the schemas that describe one place.
func (r *reader) param(name string, schemas []any, depth int) Param {
	p := Param{Name: name}
	nodes := r.flatten(nil, schemas, 0)
	for _, node := range nodes {
		if items, ok := node["items"]; ok {
			p.List = true
			nodes = r.flatten(nodes, []any{items}, 0)
		}
	}
	typed := false
	for _, node := range nodes {
		if p.Description == "" {
			p.Description, _ = node["description"].(string)
		}
		types := r.strings(node["type"])
		typed = typed || len(types) > 0
		p.Text = p.Text || slices.Contains(types, "string")
		p.Boolean = p.Boolean || slices.Contains(types, "boolean")
		p.Enum = append(append(p.Enum, r.strings(node["enum"])...), r.strings(node["const"])...)
	}
	p.Text = p.Text || !typed
	if depth < maxDepth {
		p.Fields = r.fields(nodes, depth)
	}
	return p
}

func (r *reader) fields(nodes []object, depth int) []Param {
	schemas, required := map[string][]any{}, map[string]bool{}
	for _, node := range nodes {
		properties, _ := node["properties"].(object)
		if !r.spend(len(properties)) {
			return nil
		}
		for name, schema := range properties {
			schemas[name] = append(schemas[name], schema)
		}
		for _, name := range r.strings(node["required"]) {
			required[name] = true
		}
	}
	var fields []Param
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		field := r.param(name, schemas[name], depth+1)
		field.Required = required[name]
		fields = append(fields, field)
	}
	return fields
}

// flatten appends the schemas, and those that they refer to or combine.
func (r *reader) flatten(nodes []object, schemas []any, hops int) []object {
	if hops > maxHops || !r.spend(len(schemas)) {
		return nodes
	}
	for _, schema := range schemas {
		node, ok := schema.(object)
		if !ok {
			continue
		}
		nodes = append(nodes, node)
		if ref, ok := node["$ref"].(string); ok && r.spend(len(ref)/16) {
			nodes = r.flatten(nodes, []any{r.resolve(ref)}, hops+1)
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			alternatives, _ := node[keyword].([]any)
			nodes = r.flatten(nodes, alternatives, hops+1)
		}
	}
	return nodes
}

func (r *reader) resolve(ref string) any {
	path, ok := strings.CutPrefix(ref, "#/")
	if !ok {
		return nil
	}
	at := r.root
	for key := range strings.SplitSeq(path, "/") {
		node, _ := at.(object)
		at = node[strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")]
	}
	return at
}

// strings returns a string, or the strings in a list.
func (r *reader) strings(value any) []string {
	if s, ok := value.(string); ok {
		return []string{s}
	}
	list, _ := value.([]any)
	if !r.spend(len(list)) {
		return nil
	}
	var found []string
	for _, member := range list {
		if s, ok := member.(string); ok {
			found = append(found, s)
		}
	}
	return found
}
