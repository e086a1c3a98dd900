package policy

import (
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/argschema"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// A cursor is what a path has led to so far. The zero cursor is an absent value.
type cursor struct {
	value arguments.Value
	place *argschema.Place // for defaults, under validate_args

	// unreadable is set if the path ran through a value of the wrong kind, or
	// one that cannot be known.
	unreadable bool

	// orAbsent is set if value is a default that stands in for an explicit null.
	// Some tools then use the default, and others the null.
	orAbsent bool
}

func (c cursor) present() bool { return c.value.Kind() != jsonkind.Null }

// is reports whether the cursor is at a value of this kind, beyond doubt.
func (c cursor) is(kind jsonkind.Kind) bool {
	return !c.unreadable && !c.orAbsent && c.value.Kind() == kind
}

// each calls yield with every value at steps, and at least once, until it
// returns false. An empty array under [*] is one absent value, and so is a
// ..key that finds nothing.
func (c cursor) each(steps []jsonpath.Step, yield func(cursor) bool) bool {
	for i := range steps {
		if steps[i].Kind == jsonpath.Descend {
			return c.eachNamed(steps[i].Key, steps[i+1:], yield)
		}
		if steps[i].Kind != jsonpath.Each {
			c = c.step(&steps[i])
			continue
		}
		if c.value.Kind() != jsonkind.Array {
			return yield(cursor{unreadable: c.unreadable || c.present()})
		}
		if c.value.Empty() {
			return yield(cursor{})
		}
		for index, element := range c.value.Children() {
			if at := (cursor{value: element, place: c.place.Element(index), orAbsent: c.orAbsent}); !at.each(steps[i+1:], yield) {
				return false
			}
		}
		return true
	}
	return yield(c)
}

// eachNamed is each for a ..key and the steps after it.
func (c cursor) eachNamed(key string, steps []jsonpath.Step, yield func(cursor) bool) bool {
	if c.value.Kind() < jsonkind.Array {
		return yield(cursor{unreadable: c.unreadable || c.present()})
	}
	found := false
	finished := c.search(key, func(member cursor) bool {
		found = true
		return member.each(steps, yield)
	})
	return finished && (found || yield(cursor{}))
}

// search calls yield with each member named key in an array or an object, at
// any depth, and with the default of each that is left out.
func (c cursor) search(key string, yield func(cursor) bool) bool {
	isObject := c.value.Kind() == jsonkind.Object
	if isObject {
		if member := c.member(c.value.Member(key), key); (member.value.Given() || member.unreadable) && !yield(member) {
			return false
		}
	}
	for index, child := range c.value.Children() {
		if !child.Visit() {
			yield(cursor{unreadable: true})
			return false
		}
		if child.Kind() < jsonkind.Array {
			continue
		}
		below := cursor{value: child, orAbsent: c.orAbsent}
		if !isObject {
			below.place = c.place.Element(index)
		} else if c.place != nil {
			below.place = c.place.Member(string(child.Name()))
		}
		if !below.search(key, yield) {
			return false
		}
	}
	return true
}

// at follows steps that lead to one value.
func (c cursor) at(steps []jsonpath.Step) cursor {
	for i := range steps {
		c = c.step(&steps[i])
	}
	return c
}

func (c cursor) step(step *jsonpath.Step) cursor {
	switch kind := c.value.Kind(); {
	case c.unreadable:
	case step.Kind == jsonpath.Key && kind == jsonkind.Object:
		return c.member(c.value.Member(step.Key), step.Key)
	case step.Kind == jsonpath.Key && kind == jsonkind.Null:
		c.orAbsent = c.orAbsent || c.value.Given()
		return c.member(arguments.Value{}, step.Key)
	case step.Kind == jsonpath.Index && kind == jsonkind.Array:
		if element := c.value.Element(step.Index); element.Given() {
			return cursor{value: element, place: c.place.Element(step.Index), orAbsent: c.orAbsent}
		}
		return cursor{}
	case kind == jsonkind.Null:
		return cursor{}
	}
	return cursor{unreadable: true}
}

// member moves to a member of an object, or to its default if it is absent.
func (c cursor) member(value arguments.Value, key string) cursor {
	next := cursor{value: value, place: c.place.Member(key), orAbsent: c.orAbsent}
	switch {
	case next.place == nil || next.present():
	case next.place.Ambiguous:
		return cursor{unreadable: true}
	case next.place.Default.Given():
		next.value, next.orAbsent = next.place.Default, c.orAbsent || value.Given()
	}
	return next
}

// absent reports whether nothing is there, beyond doubt.
func (c cursor) absent() bool { return !c.unreadable && !c.present() }

// root returns what a path starts from, and the steps that are left. A value of
// the caller's is good until encoder is used again.
func (c *judgement) root(path *jsonpath.Path, encoder *arguments.Encoder) (start cursor, steps []jsonpath.Step) {
	var err error
	switch steps = path.Steps; path.Root {
	case jsonpath.Args:
		return c.args, steps
	case jsonpath.Tool:
		start.value, err = encoder.String(c.tool)
	case jsonpath.Grant:
		start.value, err = encoder.String(c.e.caller.Grant)
	case jsonpath.Scopes:
		start.value, err = encoder.Strings(c.e.caller.Scopes)
	case jsonpath.Claims:
		var claim any
		claim, steps = descend(c.e.caller.Claims, steps)
		start.value, err = encoder.Any(claim)
	case jsonpath.History:
		start.value, err = encoder.Int(c.count(steps[0].Key))
		steps = nil
	case jsonpath.ResultText, jsonpath.ResultData, jsonpath.ResultIsError, jsonpath.ResultBytes:
		return c.e.result.at(path.Root, c.e.scratch.Meter), steps
	case jsonpath.Weekday, jsonpath.Hour, jsonpath.Minute, jsonpath.Date:
		start.value, err = c.e.timeAt(path.Root, encoder)
	case jsonpath.Facts:
		fact, known := c.fact(steps[0].Key)
		if !known {
			return cursor{unreadable: true}, nil
		}
		fact, steps = descend(fact, steps[1:])
		start.value, err = encoder.Any(fact)
	default:
		return cursor{unreadable: true}, nil
	}
	start.unreadable = err != nil
	return start, steps
}

// descend follows keys through plain maps, so that only the claim that is read
// has to be encoded.
func descend(claim any, steps []jsonpath.Step) (any, []jsonpath.Step) {
	for len(steps) > 0 && steps[0].Kind == jsonpath.Key {
		members, ok := claim.(map[string]any)
		if !ok {
			break
		}
		claim, steps = members[steps[0].Key], steps[1:]
	}
	return claim, steps
}

// one returns the value at a path that leads to one.
func (c *judgement) one(path *jsonpath.Path, encoder *arguments.Encoder) cursor {
	start, steps := c.root(path, encoder)
	return start.at(steps)
}

// lacks reports whether the path leads to the grant of an anonymous caller, or
// to an empty list of scopes.
func (c *Caller) lacks(path *jsonpath.Path) bool {
	return path.Root == jsonpath.Grant && c.Grant == "" || path.Root == jsonpath.Scopes && len(c.Scopes) == 0
}
