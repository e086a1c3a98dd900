// Package argschema gives conditions the defaults of a tool's input schema.
package argschema

import (
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// maxRemembered bounds the places of a call that are kept, since a caller can
// choose the keys that lead to them.
const maxRemembered = 1024

// A Place is what a schema says of one place in a value. Nil is a place that it
// says nothing of. A Place remembers the places below it, so it is for one
// goroutine only.
type Place struct {
	// Default is the place's default, if it has one.
	Default arguments.Value

	// Ambiguous is set if the default cannot be told, as when the schema's
	// branches give different ones.
	Ambiguous bool

	schema *schema.Place
	prefix int // elements from this index on are all alike
	*memory
}

// memory is shared by the places of one call.
type memory struct {
	places   map[step]*Place
	defaults map[*byte]arguments.Value // by where the schema keeps their JSON
}

// A step leads from a place to a member, or with an index of 0 or more to an element.
type step struct {
	from  *Place
	name  string
	index int
}

// Root returns the place of the whole value.
func Root(root *schema.Place) *Place { return new(memory).newPlace(root) }

func (m *memory) newPlace(in *schema.Place) *Place {
	if in == nil {
		return nil
	}
	raw, unclear := in.Default()
	p := &Place{Ambiguous: unclear, schema: in, prefix: in.Prefix(), memory: m}
	if raw == nil {
		return p
	}
	if p.Default = m.defaults[&raw[0]]; !p.Default.Given() {
		var err error
		if p.Default, err = arguments.Parse(raw); err != nil {
			p.Ambiguous = true
		}
		if m.defaults == nil {
			m.defaults = map[*byte]arguments.Value{}
		}
		m.defaults[&raw[0]] = p.Default
	}
	return p
}

// Member returns the place of an object's member.
func (p *Place) Member(name string) *Place {
	if p == nil {
		return nil
	}
	return p.take(step{p, name, -1})
}

// Element returns the place of an array's element.
func (p *Place) Element(index int) *Place {
	if p == nil {
		return nil
	}
	return p.take(step{p, "", min(index, p.prefix)})
}

func (p *Place) take(s step) *Place {
	next, known := p.places[s]
	switch {
	case known:
		return next
	case s.index < 0:
		next = p.newPlace(p.schema.Member(s.name))
	default:
		next = p.newPlace(p.schema.Element(s.index))
	}
	if p.places == nil || len(p.places) == maxRemembered {
		p.places = map[step]*Place{}
	}
	p.places[s] = next
	return next
}
