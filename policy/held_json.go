package policy

import (
	"encoding/json"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// A server on the Python SDK parses an argument that is a string, if it holds an
// array, an object or null in JSON and the parameter is not plain str. A policy
// cannot tell, so a condition must stand for both readings. This is the second.

// A rereading compares what a condition makes of the JSON in strings with what
// it made of the arguments as they are written.
type rereading struct {
	*judgement
	cond    *condition
	operand arguments.Value
	every   bool
	first   operator.Outcome // True or False
}

// differs reports whether the second reading puts the outcome in doubt.
func (r *rereading) differs() bool {
	switch steps := r.cond.path.Steps; {
	case r.e.kind == KindResource && r.differsForURI():
		return true
	case len(steps) == 0:
		return r.cond.op.Schema != nil && r.differsForAll()
	case len(steps) == 1 && r.differsForArgument(steps[0].Key):
		return true
	default:
		// A path that goes on from a string is undecidable as it is.
		return steps[0].Kind == jsonpath.Descend && r.differsWithin()
	}
}

// heldJSON returns the text of a string and what kind of JSON that is. For any
// other value, the kind is String.
func (r *rereading) heldJSON(v arguments.Value) (text []byte, kind jsonkind.Kind) {
	if !v.MayHoldJSON() || !r.e.meter.Spend(len(v.Raw())/4) {
		return nil, jsonkind.String
	}
	text = v.Text(&r.e.heldText)
	return text, arguments.HeldKind(text)
}

// parse fails for JSON that Python takes and others do not, as with a repeated key.
func (r *rereading) parse(text []byte) (v arguments.Value, ok bool) {
	if r.e.held.Meter = &r.e.meter; !r.e.meter.Spend(len(text) / bytesReadPerStep) {
		return v, false
	}
	v, err := r.e.held.ReadAll(text)
	return v, err == nil
}

// opposes reports whether the condition may come out the other way for a value.
// One that it cannot decide does not count: JSON is also the content of files.
func (r *rereading) opposes(at cursor) bool {
	outcome := r.cond.test(at, r.operand, &r.e.scratch)
	return outcome != r.first && outcome != operator.Undecidable
}

func (r *rereading) differsForArgument(name string) bool {
	op := &r.cond.op
	text, kind := r.heldJSON(r.args.value.Member(name))
	switch {
	case kind == jsonkind.Null:
		null, ok := r.parse(text)
		return !ok || r.cond.test(r.args.member(null, name), r.operand, &r.e.scratch) != r.first && r.oneCanTurn()
	case kind == jsonkind.String, r.cond.exists, r.cond.strings[""], !r.oneCanTurn():
		return false
	case kind == jsonkind.Object && op.Schema == nil:
		return false
	}
	held, ok := r.parse(text)
	if !ok || op.Schema != nil || op.Elements {
		return !ok || r.opposes(cursor{value: held})
	}
	// The parameter may take a string or a list of them, so a match in the list counts.
	if !r.matched() {
		for _, element := range held.Children() {
			if element.Kind() != jsonkind.Null && r.opposes(cursor{value: element}) {
				return true
			}
		}
	}
	return false
}

// matched reports whether the operator found what it looks for, as it was written.
func (r *rereading) matched() bool { return r.first == operator.Of(r.cond.op.Negative == r.cond.not) }

// oneCanTurn reports whether one value of the path can change the outcome.
func (r *rereading) oneCanTurn() bool {
	return !r.cond.path.Many() || r.first == operator.Of(r.every)
}

// differsWithin looks for the members that a leading ..key names in every argument.
func (r *rereading) differsWithin() bool {
	if !r.oneCanTurn() {
		return false
	}
	steps := r.cond.path.Steps
	agrees := func(at cursor) bool { return r.cond.test(at, r.operand, &r.e.scratch) == r.first }
	for _, argument := range r.args.value.Children() {
		if text, kind := r.heldJSON(argument); kind >= jsonkind.Array {
			held, ok := r.parse(text)
			if !ok || !(cursor{value: held}).search(steps[0].Key, func(member cursor) bool { return member.each(steps[1:], agrees) }) {
				return true
			}
		}
	}
	return false
}

// differsForAll gives a schema the arguments with all such strings parsed.
func (r *rereading) differsForAll() bool {
	all, ok := r.parse(r.args.value.Raw())
	if !ok {
		return true
	}
	members, changed := map[string]json.RawMessage{}, false
	for _, argument := range all.Children() {
		name := string(argument.Name())
		members[name] = argument.Raw()
		if text, kind := r.heldJSON(argument); kind == jsonkind.Null || kind != jsonkind.String && !r.cond.strings["."+name] {
			members[name], changed = append(json.RawMessage(nil), text...), true
		}
	}
	if !changed {
		return false
	}
	text, err := marshal(members)
	if err != nil {
		return true
	}
	all, ok = r.parse(text)
	return !ok || r.opposes(cursor{value: all})
}

// stringsOfSchema returns where a schema asks for a string and nothing else: ""
// for the value itself, and a dot and its name for a property. Such a parameter
// takes no array or object, so a string that holds one stays a string.
func stringsOfSchema(schema json.RawMessage) map[string]bool {
	root, err := arguments.Parse(schema)
	if err != nil || root.Kind() != jsonkind.Object {
		return nil
	}
	isString := func(v arguments.Value) bool {
		return v.Kind() == jsonkind.Object && v.Member("type").Given() && string(v.Member("type").Raw()) == `"string"`
	}
	places := map[string]bool{"": isString(root)}
	if properties := root.Member("properties"); properties.Kind() == jsonkind.Object {
		for _, property := range properties.Children() {
			places["."+string(property.Name())] = isString(property)
		}
	}
	return places
}
