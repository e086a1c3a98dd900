package regex

import (
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/work"
)

// A search is an automaton on its way through a text.
type search struct {
	*automaton
	text  []byte
	meter *work.Meter

	at    int
	state state
	// from is the last place where the state was start. No match runs across such
	// a place, and text[from:] alone has the same matches as it has within text.
	from int
}

// A finding is what a search knows of the text after from.
type finding uint8

const (
	noMatch finding = iota
	match
	unknown // the automaton cannot go on, so package regexp must
)

// How many bytes a search reads before it tries to skip again. The less that it
// gains by skipping, the longer it reads.
const shortestRead, longestRead = 16, 4096

// What a search gets for a step of its meter. A character beyond ASCII takes a
// step of its own.
const bytesReadPerStep, bytesSkippedPerStep = 3, 8

// toMatch goes on until a match has ended.
func (s *search) toMatch() finding {
	if s.automaton == nil {
		return unknown
	}
	for length, candidate := shortestRead, -1; s.state != dead; length = min(2*length, longestRead) {
		if s.from > candidate && !s.anchored {
			before := s.at
			if candidate = s.skip(); candidate < 0 {
				break
			} else if s.at-before > shortestRead {
				length = shortestRead
			}
		}
		end := min(s.at+length, len(s.text))
		if !s.meter.Spend(1 + (end-s.at)/bytesReadPerStep) {
			break
		}
		s.read(end)
		from := s.from
		if found := s.step(); found != noMatch {
			s.from = from // which the step may have moved past the match
			return found
		}
	}
	return noMatch
}

// skip returns the first place after from where a match may start, or -1. It
// moves as near to it as it can while the state is start.
func (s *search) skip() (candidate int) {
	distance := s.opening.index(s.text[s.from:])
	if distance < 0 {
		s.meter.Spend((len(s.text) - s.from) / bytesSkippedPerStep)
		return -1
	}
	s.meter.Spend(distance / bytesSkippedPerStep)
	candidate = s.from + distance
	for at := candidate; at > s.at; at-- {
		if utf8.RuneStart(s.text[at]) && s.standIn(rune(s.text[at-1])) == s.standIn(edgeOfText) {
			s.at, s.from, s.state = at, at, start
			break
		}
	}
	return candidate
}

// read makes the moves up to end, but stops before one that needs a second look:
// it is not built yet, or ends a match or the search.
func (s *search) read(end int) {
	table, ascii, text := *s.table.Load(), &s.ascii, s.text[:end]
	at, from, current, beyondASCII := s.at, s.from, s.state, 0
	for at < len(text) {
		var c class
		size := 1
		if b := text[at]; b < utf8.RuneSelf {
			c = ascii[b]
		} else {
			c, size = s.classAt(s.text[at:])
			beyondASCII++
		}
		next := table[current+state(c)].Load()
		if next < start {
			break
		}
		if at, current = at+size, next; current == start {
			from = at
		}
	}
	s.at, s.from, s.state = at, from, current
	s.meter.Spend(beyondASCII)
}

// step makes one move of any kind.
func (s *search) step() finding {
	c, size := s.classAt(s.text[s.at:])
	next := s.move(s.state, c, s.meter)
	if next == notBuilt {
		return unknown
	}
	if s.at, s.state = s.at+size, max(next, -next); s.state == start {
		s.from = s.at
	}
	if next < 0 {
		return match
	}
	return noMatch
}

// nextStretch returns the next part of the text that may hold matches, and moves
// from past it. The part has the same matches alone as within the text, but for
// empty ones.
func (s *search) nextStretch() (from, to int) {
	found := s.toMatch()
	if from = s.from; found == noMatch {
		from = len(s.text)
	}
	for found == match && s.state != start && s.state != dead {
		if s.step() == unknown || !s.meter.Spend(1) {
			found = unknown
		}
	}
	if to = len(s.text); found == match {
		to = s.at
	}
	s.from = to
	return from, to
}
