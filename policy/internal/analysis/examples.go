package analysis

import (
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

const (
	maxScenes      = 600 // tried for one group of tests
	stepsPerScene  = 100
	maxCombination = 6 // prefixes, parts or suffixes that are put together
)

// entangled groups the tests that cannot be given their values one by one: those
// on a value and on a part of it, and those that value_from joins.
func entangled(tests []*Test) (groups [][]*Test) {
	for _, samePath := range groupBy(tests, func(t *Test) string { return t.Path.String() }) {
		joined, paths := samePath, pathsOf(samePath)
		groups = slices.DeleteFunc(groups, func(group []*Test) bool {
			overlaps := slices.ContainsFunc(group, func(t *Test) bool {
				return slices.ContainsFunc(paths, func(p jsonpath.Path) bool { return overlap(p, t.Path) || t.From != nil && overlap(p, *t.From) })
			})
			if overlaps {
				joined = append(slices.Clip(group), joined...)
			}
			return overlaps
		})
		groups = append(groups, joined)
	}
	return groups
}

func pathsOf(tests []*Test) (paths []jsonpath.Path) {
	for _, t := range tests {
		for _, path := range [...]*jsonpath.Path{t.From, &t.Path} {
			if path != nil && !slices.ContainsFunc(paths, func(p jsonpath.Path) bool { return samePath(p, *path) }) {
				paths = append(paths, *path)
			}
		}
	}
	return paths
}

func samePath(a, b jsonpath.Path) bool { return a.Root == b.Root && slices.Equal(a.Steps, b.Steps) }

// overlap reports whether a value at one path can be, or hold, a value at the other.
func overlap(a, b jsonpath.Path) bool {
	if a.Root != b.Root {
		return false
	}
	for i := range min(len(a.Steps), len(b.Steps)) {
		x, y := a.Steps[i], b.Steps[i]
		if x.Key != y.Key || x.Kind == jsonpath.Index && y.Kind == jsonpath.Index && x != y {
			return false
		}
	}
	return true
}

// examplesOf returns a scene for each outcome of the tests that it can bring
// about. The last one sets nothing.
func (s *Solver) examplesOf(tests []*Test, withJSON bool) *domain {
	s.begin()
	run := func(scene Scene) row {
		s.spend(stepsPerScene * len(tests))
		return rowOf(tests, func(_ int, t *Test) operator.Outcome { return t.Run(scene) })
	}
	var seen rowSet
	var scenes []Scene
	bases := []Scene{nil}
	for _, path := range pathsOf(tests) {
		choices, next := s.settingsFor(path, tests, withJSON), slices.Clone(bases)
		isSource := slices.ContainsFunc(tests, func(t *Test) bool { return t.From != nil && samePath(*t.From, path) })
		for n := range min(len(bases)*len(choices), maxScenes) {
			scene := append(slices.Clip(bases[n/len(choices)]), choices[n%len(choices)])
			isNew := s.spend(0) && seen.add(run(scene))
			if isNew {
				scenes = append(scenes, scene)
			}
			if isNew || isSource && n < len(choices) {
				next = append(next, scene)
			}
		}
		bases = next
	}
	return &domain{rows: append(seen.rows, run(nil)), scenes: append(scenes, nil)}
}

// settingsFor returns the ways to set a path that the tests may tell apart.
func (s *Solver) settingsFor(path jsonpath.Path, group []*Test, withJSON bool) (settings []Setting) {
	var direct []*Test
	var values, histories []string
	for _, t := range group {
		switch o := t.asks(); {
		case t.From != nil && (samePath(t.Path, path) || samePath(*t.From, path)):
			values = append(values, comparableValues(group)...)
		case !samePath(t.Path, path):
		case t.Op == "":
			elements, _ := rawjson.Elements(t.Value)
			for _, element := range elements {
				values = append(values, string(element))
			}
		case t.Op == "seen_in":
			values, histories = append(values, `"x"`, `"y"`, "true"), append(histories, o.texts...)
			for _, pattern := range t.Always {
				for _, text := range matchesOf(pattern) {
					values = append(values, quoted(text))
				}
			}
			if t.Find != "" {
				values = append(values, `"https://example.test/"`, `"x@example.test"`)
			}
		case t.Find == "emails":
			values = append(values, `"x@example.com"`)
			fallthrough
		default:
			direct = append(direct, t)
		}
	}
	for _, tests := range groupBy(direct, func(t *Test) string { return t.Find }) {
		values = append(s.samplerFor(tests).distinctValues(withJSON), values...)
	}
	values = distinct(values)
	for _, value := range values {
		settings = append(settings, Setting{Path: path, Values: []string{value}})
	}
	isSearched := slices.ContainsFunc(direct, func(t *Test) bool { return t.Find != "" })
	for i, first := range values[:min(len(values), 2*maxCombination)] {
		for _, second := range values[:i] {
			if path.Many() {
				settings = append(settings, Setting{Path: path, Values: []string{second, first}})
			} else if isSearched {
				settings = append(settings, Setting{Path: path, Values: []string{listOf(second, first)}})
			}
		}
	}
	for _, setting := range settings {
		for i := range histories {
			for _, setting.SeenIn = range [...][]string{histories[i : i+1], histories[i:]} {
				settings = append(settings, setting)
			}
		}
	}
	return settings
}

func distinct(values []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(values, func(value string) (repeated bool) {
		repeated, seen[value] = seen[value], true
		return repeated
	})
}

// comparableValues returns values for both ends of a value_from.
func comparableValues(tests []*Test) (values []string) {
	for _, t := range tests {
		o := t.asks()
		switch {
		case t.From == nil:
			values = append(values, o.numbers[:min(len(o.numbers), 2)]...)
			for _, text := range o.texts[:min(len(o.texts), 2)] {
				values = append(values, quoted(text))
			}
		case o.op == "path_within":
			values = append(values, `"/x"`, `"/x/y"`, `"/X"`)
		case o.orders():
			values = append(values, "1", "2")
		default:
			values = append(values, `"x"`, `"y"`, `"xy"`, `"X"`, `["x"]`, "1")
		}
	}
	return values
}

// distinctValues returns one value for each outcome that it finds one for.
func (s sampler) distinctValues(withJSON bool) (values []string) {
	samples, elements := s.values(s.likelyValues()...)
	if withJSON && s.isArgument() {
		samples = append(append(samples, s.arrays(elements, true)...), sample{`"null"`, heldNull})
	}
	var seen rowSet
	for _, v := range samples {
		// A missing value is no setting at all, unless it is one element among others.
		if (v.kind != missing || s.path.Many()) && s.spend(0) && seen.add(s.judge(v.json, s.isArgument())) {
			values = append(values, v.json)
		}
	}
	return values
}
