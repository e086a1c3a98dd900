package schema

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/match"
)

// This file follows the subschemas that may apply to a place in a value. It does
// not work out which branch the value takes, so it errs toward too many.

// expand appends to all the parts and those that may describe the same value, each
// once. With tried, it adds those of "if" and "not" too, which the value need not fit.
func (c *Checker) expand(all, parts []*subschema, tried bool) []*subschema {
	if len(parts) == 1 && parts[0].standsAlone() {
		return append(all, parts[0])
	}
	if c.round++; c.seen == nil {
		c.seen = map[*subschema]int{}
	}
	add := func(parts ...*subschema) {
		c.spend(stepsPerValue * len(parts))
		for _, s := range parts {
			if s != nil && c.seen[s] != c.round {
				all, c.seen[s] = append(all, s), c.round
			}
		}
	}
	first := len(all)
	add(parts...)
	for i := first; i < len(all) && c.err == nil; i++ {
		add(all[i].describing...)
		add(c.schema.anchored[all[i].anchor]...)
		if tried {
			add(all[i].condition, all[i].not)
		}
	}
	return all
}

// appendOfMember appends what s may apply to a member of this name.
func (c *Checker) appendOfMember(parts []*subschema, s *subschema, name []byte) []*subschema {
	c.spend(stepsPerLookup + len(s.patternProperties) + len(name)/bytesPerStep)
	property := s.properties[string(name)]
	parts, described := appendPresent(parts, property), property != nil
	for _, p := range s.patternProperties {
		if unknown := p.names.err != nil; unknown || c.matches(p.names, name) {
			parts, described = append(parts, p.schema), described || !unknown
		}
	}
	if described {
		return parts
	}
	return appendPresent(parts, s.additional, s.unevaluatedProperties)
}

// appendOfElement appends what s may apply to the element at index.
func (c *Checker) appendOfElement(parts []*subschema, s *subschema, index int) []*subschema {
	c.spend(stepsPerLookup)
	if index < len(s.prefix) {
		return append(parts, s.prefix[index])
	}
	return appendPresent(parts, s.items, s.unevaluatedItems)
}

// checkKeys checks the keys at and under v, to which the subschemas own may apply.
func (c *Checker) checkKeys(own []*subschema, v value) {
	if len(own) == 0 || v.size() == 0 {
		return
	}
	outer := len(c.parts)
	c.parts = c.expand(c.parts, own, true)
	parts, top, isObject := c.parts[outer:], len(c.parts), v.kind() == kindObject
	for i, child := range v.children() {
		if !c.spend(1) {
			break
		}
		var name []byte
		if isObject {
			name = c.nameOf(child)
			c.checkName(parts, name)
		}
		if child.size() == 0 {
			continue
		}
		for _, s := range parts {
			if isObject {
				c.parts = c.appendOfMember(c.parts, s, name)
			} else {
				c.parts = appendPresent(c.appendOfElement(c.parts, s, i), s.contains)
			}
		}
		c.checkKeys(c.parts[top:], child)
		c.parts = c.parts[:top]
	}
	c.parts = c.parts[:outer]
}

// checkName lets a subschema name two keys that differ by case, such as the
// flags -i and -I of a command: its tool must then tell them apart.
func (c *Checker) checkName(parts []*subschema, name []byte) {
	if !c.spend(len(parts) * (stepsPerLookup + len(name)/bytesPerStep)) {
		return
	}
	c.folded = c.folded[:0]
	for _, s := range parts {
		if len(s.namesByFold) == 0 || s.properties[string(name)] != nil {
			continue
		}
		if len(c.folded) == 0 && c.spend(len(name)) {
			c.folded = match.AppendFold(c.folded, name)
		}
		alike := s.namesByFold[string(c.folded)]
		if _, named := slices.BinarySearch(alike, string(name)); alike != nil && !named {
			c.giveUp(fmt.Errorf("a key differs from %q only by letter case", alike[0]))
		}
	}
}

// A Place is what a schema says of one place in a value.
type Place struct {
	checker *Checker
	schema  *Schema
	own     []*subschema // those that the place's parent has for it
	all     []*subschema // and those that they lead to
	unsure  bool         // the checker was stopped on the way here
}

// Root returns the place of the whole value. Its methods spend c's steps.
func (c *Checker) Root(s *Schema) *Place {
	c.check = check{schema: s}
	return c.place([]*subschema{s.root})
}

func (c *Checker) place(own []*subschema) *Place {
	const stepsForPlace, stepsPerKept = 100, 32 // mostly for their memory
	if c.spend(stepsForPlace) && len(own) == 0 {
		return nil
	}
	all := c.expand(nil, own, false)
	c.spend(stepsPerKept * len(all))
	return &Place{c, c.schema, own, all, c.err != nil}
}

// Member returns the place of an object's member, or nil if the schema says nothing of it.
func (p *Place) Member(name string) *Place {
	key := []byte(name)
	return p.below(func(own []*subschema, s *subschema) []*subschema { return p.checker.appendOfMember(own, s, key) })
}

// Element returns the place of an array's element, or nil if the schema says nothing of it.
func (p *Place) Element(index int) *Place {
	return p.below(func(own []*subschema, s *subschema) []*subschema { return p.checker.appendOfElement(own, s, index) })
}

func (p *Place) below(appendOf func([]*subschema, *subschema) []*subschema) *Place {
	p.checker.check = check{schema: p.schema}
	var own []*subschema
	for _, s := range p.all {
		own = appendOf(own, s)
	}
	return p.checker.place(own)
}

// Prefix returns the index from which all elements have the same place.
func (p *Place) Prefix() (length int) {
	for _, s := range p.all {
		length = max(length, len(s.prefix))
	}
	return length
}

// Default returns the place's default as JSON, or nil. It is unclear if the
// branches of the schema give different ones.
func (p *Place) Default() (raw []byte, unclear bool) {
	if p.unsure || !slices.ContainsFunc(p.all, func(s *subschema) bool { return s.fallback != nil }) {
		return nil, p.unsure
	}
	var pending []*subschema
	seen := map[*subschema]bool{}
	add := func(parts ...*subschema) {
		for _, s := range parts {
			if !seen[s] {
				pending, seen[s] = append(pending, s), true
			}
		}
	}
	for add(p.own...); len(pending) > 0; pending = pending[1:] {
		s := pending[0]
		if s.fallback != nil && string(s.fallback) != "null" {
			raw, unclear = s.fallback, unclear || raw != nil && !bytes.Equal(raw, s.fallback)
		}
		for _, part := range s.describing {
			// A default beside a reference replaces its target's. Some write the reference as an allOf of one.
			if s.fallback == nil || part != s.ref && (len(s.allOf) != 1 || part != s.allOf[0]) {
				add(part)
			}
		}
		add(p.schema.anchored[s.anchor]...)
	}
	return raw, unclear
}
