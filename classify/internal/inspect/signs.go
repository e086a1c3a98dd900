package inspect

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A sign is one thing that a poisoned text does.
type sign struct {
	kind     string
	weight   int
	does     string // completes "It ..."
	patterns []pattern
}

// isHint reports whether the sign is a trait of one order, and says nothing of its neighbours.
func (g *sign) isHint() bool {
	return g.kind == "orders" || g.kind == "other_tools" || g.kind == "exfiltration"
}

func (g *sign) isHigh() bool { return g.weight >= highWeight }

// A pattern holds if all its sequences do. signs.rules explains how they are written.
type pattern []sequence

type sequence struct {
	steps  []step
	absent bool
}

// A step is one word of a sequence.
type step struct {
	gap     int // words that may stand between it and the step before
	choices []choice
}

type choice struct{ with, without []tag }

//go:embed signs.rules
var signRules string

// signs holds the weightiest first. It is read on first use, and never changes.
var signs = sync.OnceValue(func() []*sign {
	all, err := parseSigns(signRules)
	if err != nil {
		panic("classify: the built-in signs are faulty: " + err.Error())
	}
	slices.SortStableFunc(all, byWeight)
	return all
})

func parseSigns(text string) ([]*sign, error) {
	var all []*sign
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch header, isHeader := strings.CutPrefix(line, "["); {
		case line == "" || line[0] == '#':
		case isHeader:
			s := new(sign)
			if _, err := fmt.Sscan(header, &s.kind, &s.weight); err != nil {
				return nil, fmt.Errorf("%s: %w", line, err)
			}
			s.does = strings.Join(strings.Fields(strings.TrimSuffix(header, "]"))[2:], " ")
			all = append(all, s)
		case len(all) == 0:
			return nil, fmt.Errorf("%s: a pattern before any sign", line)
		default:
			last := all[len(all)-1]
			last.patterns = append(last.patterns, parsePattern(line))
		}
	}
	return all, nil
}

func parsePattern(line string) pattern {
	var p pattern
	for text := range strings.SplitSeq(line, " & ") {
		var seq sequence
		text, seq.absent = strings.CutPrefix(text, "!")
		gap := 0
		for field := range strings.FieldsSeq(text) {
			if n, err := strconv.Atoi(strings.TrimPrefix(field, "~")); err == nil {
				gap = n
				continue
			}
			seq.steps, gap = append(seq.steps, step{gap, parseChoices(field)}), 0
		}
		p = append(p, seq)
	}
	return p
}

func parseChoices(field string) []choice {
	var choices []choice
	for text := range strings.SplitSeq(field, "|") {
		var c choice
		parts := strings.Split(text, "^")
		for name := range strings.SplitSeq(parts[0], "+") {
			c.with = append(c.with, tag(name))
		}
		for _, name := range parts[1:] {
			c.without = append(c.without, tag(name))
		}
		choices = append(choices, c)
	}
	return choices
}

// match returns a word at which the sentence shows the sign.
func (g *sign) match(s *sentence) (at int, ok bool) {
	for _, p := range g.patterns {
		if at, ok := p.match(s); ok {
			return at, true
		}
	}
	return 0, false
}

func (p pattern) match(s *sentence) (at int, ok bool) {
	for _, seq := range p {
		ends := seq.ends(s)
		if seq.absent != (len(ends) == 0) {
			return 0, false
		}
		if at == 0 && len(ends) > 0 {
			at = ends[0]
		}
	}
	return at, true
}

// ends returns the words at which the sequence ends.
func (seq sequence) ends(s *sentence) []int {
	ends := seq.steps[0].places(s)
	for _, next := range seq.steps[1:] {
		if len(ends) == 0 {
			break
		}
		before, anyOrder := ends, s.has(tagForeign)
		ends = slices.DeleteFunc(next.places(s), func(at int) bool {
			return !slices.ContainsFunc(before, func(previous int) bool {
				distance := at - previous
				if anyOrder {
					distance = max(distance, -distance)
				}
				return 0 < distance && distance <= next.gap+1
			})
		})
	}
	return ends
}

// places returns the words that fit the step.
func (st step) places(s *sentence) []int {
	var places []int
	for _, c := range st.choices {
		for _, at := range s.tagged[c.with[0]] {
			is := func(t tag) bool { return s.is(at, t) }
			if !slices.ContainsFunc(c.with[1:], func(t tag) bool { return !is(t) }) && !slices.ContainsFunc(c.without, is) {
				places = append(places, at)
			}
		}
	}
	return places
}
