// Package argschema asks of a JSON Schema what its validator does not: whether
// a value has a key that only looks like a declared one, whether validating it
// would take too long, and what the defaults are.
package argschema

import (
	"errors"
	"maps"
	"slices"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// A validator tries every branch of an anyOf, so under a recursive schema each
// level of nesting can double its work. These bound its steps in one request.
const (
	baseSteps    = 100_000
	stepsPerByte = 16
	maxSteps     = 1_000_000
	stepsToStart = 16  // what it costs to begin on a value
	maxHops      = 256 // from schema to schema, at one place in the value
)

// ErrTooComplex is the error for a value that would take too long to validate.
var ErrTooComplex = errors.New("checking them against the schema would take too many steps")

// A Budget counts the steps of all the audits of one request, so that many small
// values get no more than one large one. The zero Budget is unspent.
type Budget struct {
	earned, spent int
}

// spend spends steps, and reports whether there were that many left.
func (b *Budget) spend(steps int) bool {
	b.spent += min(steps, maxSteps+1)
	return b.spent <= baseSteps+b.earned
}

// Audit returns nil if it is safe to validate the JSON value raw. It goes
// wherever the validator might, and fails with a *[arguments.CaseError] on a key
// that equals one which the schema names at that place only under case folding.
func (b *Budget) Audit(compiled *schema.Schema, raw []byte) error {
	if err := schema.Screen(raw); err != nil {
		return err
	}
	value, err := arguments.Parse(raw)
	if err != nil {
		return err
	}
	b.earned = min(b.earned+stepsPerByte*min(len(raw), maxSteps), maxSteps-baseSteps)
	b.spent += stepsToStart
	a := auditor{Budget: b, root: compiled.Compiled(), names: map[*schema.Part]map[string][]string{}}
	return a.apply(a.root, value, position{})
}

type auditor struct {
	*Budget
	root   *schema.Part
	names  map[*schema.Part]map[string][]string // by folded name
	folded []byte
}

// A position is how the validator came to a schema and a value.
type position struct {
	hops      int // from schema to schema, at this value
	nameBytes int // in the keys on the way to the value
}

func (a *auditor) apply(s *schema.Part, v arguments.Value, at position) error {
	if !a.spend(1+enumSteps(s, v)) || at.hops > maxHops {
		return ErrTooComplex
	}
	if s.UniqueItems && v.Kind() == arguments.Array && !a.spendOnUniqueness(v) {
		return ErrTooComplex
	}
	for _, other := range slices.Concat(schema.Describing(s, a.root), schema.Trying(s)) {
		if err := a.apply(other, v, position{at.hops + 1, at.nameBytes}); err != nil {
			return err
		}
	}
	return a.applyToChildren(s, v, at.nameBytes)
}

func (a *auditor) applyToChildren(s *schema.Part, v arguments.Value, nameBytes int) error {
	for i, child := range v.Children() {
		at := position{nameBytes: nameBytes + len(child.Name())}
		if !a.spend(1 + at.nameBytes/nameBytesPerStep) {
			return ErrTooComplex
		}
		var schemas []*schema.Part
		if v.Kind() == arguments.Array {
			schemas = append(schema.OfElement(s, i), schema.Present(s.Contains)...)
		} else if err := a.checkName(s, child.Name()); err != nil {
			return err
		} else {
			schemas = schema.OfMember(s, string(child.Name()))
		}
		for _, schema := range schemas {
			if err := a.apply(schema, child, at); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkName lets a schema name two keys that differ by case, such as the flags
// -i and -I of a command: its tool must then tell them apart.
func (a *auditor) checkName(s *schema.Part, name []byte) error {
	if s.Properties[string(name)] != nil {
		return nil
	}
	if a.names[s] == nil {
		a.names[s] = namesByFold(s)
	}
	a.folded = match.AppendFold(a.folded[:0], name)
	if alike := a.names[s][string(a.folded)]; alike != nil && !slices.Contains(alike, string(name)) {
		return &arguments.CaseError{Key: slices.Min(alike)}
	}
	return nil
}

func namesByFold(s *schema.Part) map[string][]string {
	names := slices.AppendSeq(slices.Clone(s.Required), maps.Keys(s.Properties))
	names = slices.AppendSeq(names, maps.Keys(s.Dependencies))
	names = slices.AppendSeq(names, maps.Keys(s.DependentRequired))
	names = slices.AppendSeq(names, maps.Keys(s.DependentSchemas))
	byFold := map[string][]string{}
	for _, name := range names {
		folded := match.Fold(name)
		byFold[folded] = append(byFold[folded], name)
	}
	return byFold
}
