package pattern

import (
	"unicode/utf16"
	"unicode/utf8"
)

const (
	stepsBetweenPayments = 1000
	stepsPerInstruction  = 4       // to write it
	maxKept              = 1 << 12 // instructions
)

// A Matcher runs patterns, for one goroutine. It writes out a pattern's
// repetitions when it first runs it, so that a short pattern is small to keep.
// Its memory is bounded whatever the patterns and texts are.
type Matcher struct {
	// Spend is told of the steps as they are taken. When it returns false, the
	// match ends, with an answer that is void.
	Spend func(steps int) bool

	programs map[*Pattern]*program
	written  int    // the instructions of all the programs
	request  uint64 // counts the calls of Reset

	*program // the one being run
	text     []byte
	lists    [][]int32 // spare lists of instructions
	round    uint64    // counts the positions of all runs
	steps    int       // not yet paid for
	stopped  bool
}

type program struct {
	instructions []instruction
	start        int32
	codeUnits    bool
	paidIn       uint64 // the last request that paid for writing it
}

type instruction struct {
	node      *node
	next, alt int32  // alt is the other way of a choice, or the start of a look's own program
	round     uint64 // when it last ran
}

var accept, fork = &node{op: opAccept}, &node{op: opChoice}

// Reset drops the last text. Short programs are kept, but are paid for again, so
// that the steps of a match do not depend on what came before.
func (m *Matcher) Reset() {
	if m.text, m.request = nil, m.request+1; m.written > maxKept {
		*m = Matcher{Spend: m.Spend}
	}
}

// Match reports whether the pattern matches anywhere in text, which is UTF-8.
func (m *Matcher) Match(p *Pattern, text []byte) bool {
	m.program = m.programs[p]
	if (m.program == nil || m.paidIn != m.request) && !m.Spend(p.size*stepsPerInstruction) {
		return false
	}
	if m.program == nil {
		if m.written += p.size; m.programs == nil || m.written > 2*maxSize {
			m.programs, m.written = map[*Pattern]*program{}, p.size
		}
		m.program = &program{instructions: make([]instruction, 0, p.size+1), codeUnits: p.codeUnits}
		m.start = m.write(p.root, m.add(accept, 0, 0), false)
		m.programs[p] = m.program
	}
	m.text, m.stopped, m.paidIn = text, false, m.request
	matched := m.run(m.start, 0, false, !p.root.anchored())
	m.pay()
	return matched
}

func (p *program) add(n *node, next, alt int32) int32 {
	p.instructions = append(p.instructions, instruction{node: n, next: next, alt: alt})
	return int32(len(p.instructions) - 1)
}

// write adds the instructions that match n and go on to next, and returns the first.
func (p *program) write(n *node, next int32, backward bool) int32 {
	switch n.op {
	case opSequence:
		for i := range n.parts {
			if !backward {
				i = len(n.parts) - 1 - i
			}
			next = p.write(n.parts[i], next, backward)
		}
		return next
	case opChoice:
		first := p.write(n.parts[0], next, backward)
		for _, part := range n.parts[1:] {
			first = p.add(fork, first, p.write(part, next, backward))
		}
		return first
	case opRepeat:
		return p.writeRepeat(n, next, backward)
	case opLook:
		return p.add(n, next, p.write(n.parts[0], p.add(accept, 0, 0), n.behind))
	}
	return p.add(n, next, 0)
}

func (p *program) writeRepeat(n *node, next int32, backward bool) int32 {
	first := next
	if n.max == unbounded {
		first = p.add(fork, next, 0)
		again := p.write(n.parts[0], first, backward)
		p.instructions[first].alt = again
	}
	for range n.max - n.min {
		first = p.add(fork, next, p.write(n.parts[0], first, backward))
	}
	for range n.min {
		first = p.write(n.parts[0], first, backward)
	}
	return first
}

func (m *Matcher) pay() {
	m.stopped, m.steps = !m.Spend(m.steps) || m.stopped, 0
}

// run follows every way through a program at once, a character at a time. It
// starts at a position, or with anywhere at each position from there on.
func (m *Matcher) run(start int32, at int, backward, anywhere bool) bool {
	now, later := append(m.list(), start), m.list()
	defer func() { m.lists = append(m.lists, now, later) }()
	for m.steps += 2; len(now) > 0; now, later = later, now {
		m.round++
		round := m.round
		r, width := m.read(at, backward)
		for len(now) > 0 {
			in := &m.instructions[now[len(now)-1]]
			if now = now[:len(now)-1]; in.round == round {
				continue
			}
			if in.round, m.steps = round, m.steps+1; m.steps >= stepsBetweenPayments {
				m.pay()
			}
			switch n := in.node; {
			case m.stopped || n.op == opAccept:
				return !m.stopped
			case n.op == opChoice:
				now = append(now, in.next, in.alt)
			case n.op == opCharacter:
				if width != 0 && m.has(n.set, r) {
					later = append(later, in.next)
				}
			case m.holds(in, at):
				now = append(now, in.next)
			}
		}
		if at, m.steps = at+width, m.steps+1; anywhere && width != 0 {
			later = append(later, start)
		}
	}
	return false
}

func (m *Matcher) list() (list []int32) {
	if last := len(m.lists) - 1; last >= 0 {
		list, m.lists = m.lists[last], m.lists[:last]
	}
	return list[:0]
}

func (m *Matcher) has(s *set, r rune) bool {
	if r < utf8.RuneSelf {
		return s.ascii[r>>6]>>(r&63)&1 != 0
	}
	m.steps += s.steps
	return s.search(r)
}

// holds tests an assertion.
func (m *Matcher) holds(in *instruction, at int) bool {
	switch n := in.node; n.op {
	case opBegin:
		return at == 0
	case opEnd:
		return at == len(m.text)
	case opWordBoundary:
		return (m.inWord(at-1) != m.inWord(at)) != n.negated
	default:
		return m.run(in.alt, at, n.behind, false) != n.negated
	}
}

func (m *Matcher) inWord(at int) bool {
	if at < 0 || at >= len(m.text) {
		return false
	}
	c := m.text[at]
	return c == '_' || '0' <= c && c <= '9' || 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z'
}

// read returns the character after or before a position, and the distance to its
// other side, which is 0 at the end of the text. Each code unit of a surrogate
// pair counts as two of its character's four bytes.
func (m *Matcher) read(at int, backward bool) (r rune, width int) {
	if m.codeUnits && at < len(m.text) && !utf8.RuneStart(m.text[at]) {
		r, _ = utf8.DecodeRune(m.text[at-2:])
		high, low := utf16.EncodeRune(r)
		if backward {
			return high, -2
		}
		return low, 2
	}
	if backward {
		r, width = utf8.DecodeLastRune(m.text[:at])
		width = -width
	} else {
		r, width = utf8.DecodeRune(m.text[at:])
	}
	if !m.codeUnits || utf16.RuneLen(r) != 2 {
		return r, width
	}
	high, low := utf16.EncodeRune(r)
	if backward {
		return low, -2
	}
	return high, 2
}
