package argschema

import (
	"bytes"
	"encoding/json"

	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// A Place is what a schema says of one place in a value. Nil is a place that it
// says nothing of. A Place remembers the places below it, so it is for one
// goroutine only.
type Place struct {
	// Default is the place's default, if it has one.
	Default arguments.Value

	// Ambiguous is set if the schema's branches give different defaults.
	Ambiguous bool

	root     *schema.Part
	schemas  []*schema.Part
	prefix   int // elements from this index on are all alike
	members  map[string]*Place
	elements map[int]*Place
}

// Root returns the place of the whole value.
func Root(s *schema.Schema) *Place {
	return newPlace(s.Compiled(), schema.Present(s.Compiled()))
}

func newPlace(root *schema.Part, pending []*schema.Part) *Place {
	if len(pending) == 0 {
		return nil
	}
	p := &Place{root: root, members: map[string]*Place{}, elements: map[int]*Place{}}
	seen := map[*schema.Part]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if s := pending[0]; !seen[s] {
			seen[s] = true
			p.schemas, p.prefix = append(p.schemas, s), max(p.prefix, len(schema.PrefixOf(s)))
			p.addDefault(s)
			pending = append(pending, schema.Describing(s, root)...)
		}
	}
	return p
}

func (p *Place) addDefault(s *schema.Part) {
	if s.Default == nil {
		return
	}
	raw, err := json.Marshal(s.Default)
	switch {
	case err != nil:
		p.Ambiguous = true
	case p.Default.Given():
		p.Ambiguous = p.Ambiguous || !bytes.Equal(raw, p.Default.Raw())
	default:
		p.Default, err = arguments.Parse(raw)
		p.Ambiguous = p.Ambiguous || err != nil
	}
}

// Member returns the place of an object's member.
func (p *Place) Member(name string) *Place {
	if p == nil {
		return nil
	}
	return below(p, p.members, name, schema.OfMember)
}

// Element returns the place of an array's element.
func (p *Place) Element(index int) *Place {
	if p == nil {
		return nil
	}
	return below(p, p.elements, min(index, p.prefix), schema.OfElement)
}

func below[K comparable](p *Place, known map[K]*Place, key K, of func(*schema.Part, K) []*schema.Part) *Place {
	place, ok := known[key]
	if !ok {
		var schemas []*schema.Part
		for _, s := range p.schemas {
			schemas = append(schemas, of(s, key)...)
		}
		place = newPlace(p.root, schemas)
		known[key] = place
	}
	return place
}
