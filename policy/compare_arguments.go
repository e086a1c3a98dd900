package policy

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// These compare what a policy asks of a call besides its conditions. The witness
// for each starts as a call that is admitted, and is then made to break the check.

// askAltered asks whether, after one of the alterations, a call gets through only
// the looser policy.
func (q *inquiry) askAltered(f finding, alterations ...func(*Witness)) {
	q.ask(f, question{shows: func(w *Witness) bool {
		return slices.ContainsFunc(alterations, func(alter func(*Witness)) bool {
			altered := *w
			alter(&altered)
			shows := q.isLooser(&altered)
			if shows {
				*w = altered
			}
			return shows
		})
	}})
}

func withArgument(steps []jsonpath.Step, value string) func(*Witness) {
	return func(w *Witness) {
		root := jsonpath.Path{Root: jsonpath.Args}
		scene := analysis.Scene{{Path: root, Values: []string{string(w.Arguments)}}, {Path: jsonpath.Path{Root: root.Root, Steps: steps}, Values: []string{value}}}
		w.Arguments = jsonOf(scene.At(root.Root))
	}
}

// pinnedOnlyHere returns a rule with a pin that other lacks.
func (t *terms) pinnedOnlyHere(other *terms) *rule {
	return t.firstRule(func(r *rule) bool {
		return r.pin != "" && other.firstRule(func(o *rule) bool { return o.pin == r.pin }) == nil
	})
}

// comparePins takes no definition for granted, since a pin is for the day on which it changes.
func (q *inquiry) comparePins() {
	r := q.tight.pinnedOnlyHere(q.loose)
	if r == nil {
		return
	}
	f := finding{pointer: r.pointer + "/pin", tight: "is pinned to " + shortPin(r.pin)}
	if other := q.loose.pinnedOnlyHere(q.tight); other != nil {
		f.loose = "is pinned to " + shortPin(other.pin)
	}
	changed := func(w *Witness) { w.Definition = inventedDefinition(w.Tool, `{"type":"object"}`) }
	if q.tight.definition == nil {
		q.askAltered(f, changed)
	} else {
		q.askAltered(f, func(*Witness) {}, changed)
	}
}

func shortPin(pin string) string {
	return pin[:min(len(pin), strings.LastIndexByte(pin, ':')+9)] + "…"
}

func inventedDefinition(name, schema string) *Definition {
	raw := rawjson.Object(rawjson.Field{Name: "name", Value: rawjson.Quote(name)}, rawjson.Field{Name: "inputSchema", Value: []byte(schema)})
	d, _ := ParseDefinition(raw) // nil for a name that no tool can have
	return d
}

func (q *inquiry) compareValidation() {
	r := q.tight.validator()
	if r == nil || q.loose.validator() != nil {
		return
	}
	f := finding{pointer: r.pointer + "/validate_args", tight: "has its arguments checked against the tool's schema"}
	if q.tight.definition == nil {
		q.askAltered(f, func(w *Witness) { w.Definition = inventedDefinition(w.Tool, `{"type":"object","required":["id"]}`) })
		return
	}
	const mostProperties = 50
	alterations := []func(*Witness){func(*Witness) {}}
	for _, name := range append(rawjson.Keys(rawjson.Member(q.tight.definition.rawInputSchema(), "properties"), mostProperties), "other") {
		steps := []jsonpath.Step{{Key: name}}
		alterations = append(alterations, withArgument(steps, `"x"`), withArgument(steps, "0.5"))
	}
	q.askAltered(f, alterations...)
}

// compareKeys looks for a key that only the tighter policy reads, and so refuses
// in another letter case.
func (q *inquiry) compareKeys() {
	if q.tight.kind == KindResource {
		return // the arguments are made for it
	}
	for _, r := range q.tight.rules {
		for _, steps := range unreadBy(q.loose, r.shape, func(r *rule) *arguments.Shape { return r.shape }) {
			last := len(steps) - 1
			var alterations []func(*Witness)
			for _, key := range [...]string{strings.ToUpper(steps[last].Key), strings.ToLower(steps[last].Key), "__proto__"} {
				alterations = append(alterations, withArgument(append(slices.Clone(steps[:last]), jsonpath.Step{Key: key}), "1"))
			}
			path := jsonpath.Path{Root: jsonpath.Args, Steps: steps}
			q.askAltered(finding{pointer: r.pointer, tight: fmt.Sprintf("is refused for a key that a server may take for %v", path)}, alterations...)
		}
		for _, cond := range r.schemas {
			if q.loose.firstRule(func(other *rule) bool { return slices.ContainsFunc(other.schemas, q.isAuditOf(cond)) }) == nil {
				q.askIfAdmitted(finding{pointer: cond.entryPointer, unsure: true, tight: "is refused for a key that a server may take for one in this schema"}, analysis.Of(true))
			}
		}
	}
}

func (q *inquiry) isAuditOf(cond schemaCondition) func(schemaCondition) bool {
	schema := func(t *terms, c schemaCondition) json.RawMessage {
		source, isEntry := t.sources[itemPointer(c.entryPointer+"/conditions", c.index)]
		if !isEntry {
			source = t.sources[itemPointer(c.entryPointer+"/when", c.index)]
		}
		return jsonOf(source.Value)
	}
	return func(other schemaCondition) bool {
		return slices.Equal(cond.path.Steps, other.path.Steps) && q.tight.defaults == q.loose.defaults && slices.Equal(schema(q.tight, cond), schema(q.loose, other))
	}
}

// unreadBy returns the keys of a shape that none of t's rules reads.
func unreadBy(t *terms, shape *arguments.Shape, shapeOf func(*rule) *arguments.Shape) [][]jsonpath.Step {
	if slices.ContainsFunc(t.rules, func(r *rule) bool { return shapeOf(r) == shape }) || shape == nil {
		return nil
	}
	read := map[string]bool{}
	text := func(steps []jsonpath.Step) string { return jsonpath.Path{Steps: steps}.String() }
	for _, r := range t.rules {
		for _, steps := range shapeOf(r).Keys() {
			read[text(steps)] = true
		}
	}
	return slices.DeleteFunc(shape.Keys(), func(steps []jsonpath.Step) bool {
		anywhere := []jsonpath.Step{{Kind: jsonpath.Descend, Key: steps[len(steps)-1].Key}}
		inEach := slices.Clone(steps)
		for i := range inEach {
			if inEach[i].Kind == jsonpath.Index {
				inEach[i] = jsonpath.Step{Kind: jsonpath.Each}
			}
		}
		return read[text(steps)] || read[text(anywhere)] || read[text(inEach)]
	})
}

// compareReading looks for what only the tighter policy cannot read, and so
// refuses or withholds.
func (q *inquiry) compareReading() {
	tight, loose := q.tight, q.loose
	if !loose.Governs(loose.kind) && loose.kind == KindPrompt {
		f := finding{pointer: tight.kind.pointer(), tight: "is refused for malformed arguments"}
		q.askAltered(f, func(w *Witness) { w.Arguments = []byte("[]") })
	}
	judges := func(r *rule) bool { return r.result != nil && !r.result.onlyRedacts }
	for _, reads := range [...]func(*rule) bool{judges, func(r *rule) bool { return r.result != nil }} {
		if r := tight.firstRule(reads); r != nil && loose.firstRule(reads) == nil {
			f := finding{pointer: r.pointer + "/result", tight: "has a result withheld that cannot be checked"}
			q.askAltered(f, func(w *Witness) { w.Result = []byte("[]") })
		}
	}
	for _, r := range tight.rules {
		for _, steps := range unreadBy(loose, r.resultShape(), (*rule).resultShape) {
			path := jsonpath.Path{Root: jsonpath.ResultData, Steps: steps}
			f := finding{pointer: r.pointer, tight: fmt.Sprintf("doubts a result with a key that may be taken for %v", path)}
			miscased := slices.Clone(steps)
			miscased[len(steps)-1].Key = strings.ToUpper(steps[len(steps)-1].Key)
			q.askAltered(f, func(w *Witness) {
				w.Result = resultOf(analysis.Scene{{Path: jsonpath.Path{Root: path.Root, Steps: miscased}, Values: []string{"1"}}})
			})
		}
	}
}

func (r *rule) resultShape() *arguments.Shape {
	if r.result == nil {
		return nil
	}
	return r.result.shape
}

// completions returns the ways to make a whole call of a witness, the most lifelike first.
func (q *inquiry) completions(w *Witness) []*Witness {
	definition := q.loose.definition
	if definition == nil {
		if needs := func(r *rule) bool { return r.validateArgs || r.pin != "" }; q.tight.firstRule(needs) != nil || q.loose.firstRule(needs) != nil {
			w.Definition = inventedDefinition(w.Tool, `{"type":"object"}`)
		}
		return []*Witness{w}
	}
	given, _ := analysis.Decode(string(w.Arguments)).(map[string]any)
	required, isObject := analysis.Decode(string(analysis.Fitting(definition.rawInputSchema()))).(map[string]any)
	if !isObject {
		return []*Witness{w}
	}
	maps.Copy(required, given)
	filled := *w
	filled.Arguments = jsonOf(required)
	return []*Witness{&filled, w}
}

// askDefaults looks for a call that only a default in the tool's schema gets through.
func (q *inquiry) askDefaults() {
	r := q.loose.validator()
	if !q.loose.defaults || q.tight.defaults || q.loose.definition == nil || !slices.ContainsFunc(q.found, func(f finding) bool { return f.unsure }) {
		return
	}
	const mostProperties = 50
	var alterations []func(*Witness)
	for _, name := range rawjson.Keys(rawjson.Member(q.loose.definition.rawInputSchema(), "properties"), mostProperties) {
		alterations = append(alterations, func(w *Witness) { w.Arguments = rawjson.Edit(w.Arguments, rawjson.Field{Name: name}) })
	}
	q.askAltered(finding{pointer: r.pointer + "/validate_args", inLoose: true, loose: "has the schema's defaults read in place of missing arguments"}, alterations...)
}
