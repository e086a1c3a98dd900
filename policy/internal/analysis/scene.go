package analysis

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
)

// A Scene is a call and all around it, as the values at some paths.
type Scene []Setting

// A Setting puts values at a path. Under [*] or ..key there may be several.
type Setting struct {
	Path   jsonpath.Path
	Values []string // JSON
	SeenIn []string // the histories that keep them
}

const maxIndex = 1000

// At returns what the scene has at a root, as encoding/json would decode it with
// exact numbers. It is nil if nothing is set there.
func (s Scene) At(root jsonpath.Root) (value any) {
	settings := slices.DeleteFunc(slices.Clone(s), func(setting Setting) bool { return setting.Path.Root != root })
	// Longer lists come first, so that a shorter one can be drawn out to their length.
	slices.SortStableFunc(settings, func(a, b Setting) int { return len(b.Values) - len(a.Values) })
	for _, setting := range settings {
		if value == nil && root == jsonpath.Args {
			value = map[string]any{}
		}
		value = put(value, setting.Path.Steps, setting.Values)
	}
	return value
}

// Decode returns a JSON value with its numbers exact.
func Decode(text string) (value any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // what cannot be read is a missing value
	return value
}

func put(node any, steps []jsonpath.Step, values []string) any {
	members, isObject := node.(map[string]any)
	if len(steps) == 0 {
		value := Decode(values[0])
		if !isObject {
			return value
		}
		if more, alsoObject := value.(map[string]any); alsoObject {
			maps.Copy(members, more)
		} else {
			members["text"] = value // for a test that searches the whole object
		}
		return members
	}
	step, rest := steps[0], steps[1:]
	elements, _ := node.([]any)
	switch step.Kind {
	case jsonpath.Each:
		elements = append(elements, make([]any, max(len(values)-len(elements), 0))...)
		for i := range elements {
			elements[i] = put(elements[i], rest, values[min(i, len(values)-1):][:1])
		}
		return elements
	case jsonpath.Index:
		if step.Index > maxIndex {
			return node
		}
		elements = append(elements, make([]any, max(step.Index+1-len(elements), 0))...)
		elements[step.Index] = put(elements[step.Index], rest, values)
		return elements
	}
	if !isObject {
		members = map[string]any{}
	}
	if step.Kind == jsonpath.Descend && len(values) > 1 {
		members["nested"], values = put(members["nested"], steps, values[1:]), values[:1]
	}
	members[step.Key] = put(members[step.Key], rest, values)
	return members
}
