package arguments

import (
	"maps"
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
)

// Keys returns the way to each member that is read, in each of its spellings.
// A nil Shape has none.
func (s *Shape) Keys() [][]jsonpath.Step { return s.appendKeys(nil, nil) }

func (s *Shape) appendKeys(keys [][]jsonpath.Step, way []jsonpath.Step) [][]jsonpath.Step {
	if s == nil {
		return keys
	}
	then := func(step jsonpath.Step) []jsonpath.Step { return append(slices.Clip(way), step) }
	kind := jsonpath.Key
	if s.everywhere {
		kind = jsonpath.Descend
	}
	for _, k := range s.keys {
		for _, spelling := range k.spellings {
			keys = append(keys, then(jsonpath.Step{Kind: kind, Key: spelling}))
		}
		// A key that is read in two spellings can be given in neither.
		keys = k.shape.appendKeys(keys, then(jsonpath.Step{Kind: kind, Key: k.spellings[0]}))
	}
	for _, index := range slices.Sorted(maps.Keys(s.elements)) {
		keys = s.elements[index].appendKeys(keys, then(jsonpath.Step{Kind: jsonpath.Index, Index: index}))
	}
	return s.below.appendKeys(s.each.appendKeys(keys, then(jsonpath.Step{Kind: jsonpath.Each})), way)
}
