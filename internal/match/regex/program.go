package regex

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A program is a pattern as package regexp runs it. A thread is the number of
// the instruction that a match under way has come to.
type program struct {
	*syntax.Prog
	assertions syntax.EmptyOp // those that it has, such as ^ and \b
}

const (
	edgeOfText    rune = -1 // what stands before the first character and after the last
	allAssertions      = ^syntax.EmptyOp(0)
)

func newProgram(prog *syntax.Prog) program {
	p := program{Prog: prog}
	p.Inst = slices.Clone(p.Inst) // without room to grow
	for _, inst := range prog.Inst {
		if inst.Op == syntax.InstEmptyWidth {
			p.assertions |= syntax.EmptyOp(inst.Arg)
		}
	}
	return p
}

// size returns the bytes that the program holds, rounded up.
func (p program) size() int {
	const bytesPerInstruction, bytesPerRune = 64, 4
	const bytesPerSet = 112 // it may keep its node of the syntax tree alive
	bytes, counted := len(p.Inst)*bytesPerInstruction, map[*rune]bool{}
	for _, inst := range p.Inst {
		// Instructions share arrays, each of which is known by its last element.
		if runes := inst.Rune[:cap(inst.Rune)]; len(runes) > 0 && !counted[&runes[len(runes)-1]] {
			counted[&runes[len(runes)-1]] = true
			bytes += bytesPerSet + len(runes)*bytesPerRune
		}
	}
	return bytes
}

// follow takes threads as far as they go without reading, at a place where these
// assertions hold. It returns the instructions that wait for a character there,
// and whether a match ends there. It overwrites threads.
func (p program) follow(threads []uint32, holding syntax.EmptyOp) (waiting []*syntax.Inst, matched bool) {
	seen := make([]bool, len(p.Inst))
	for len(threads) > 0 {
		thread := threads[len(threads)-1]
		if threads = threads[:len(threads)-1]; seen[thread] {
			continue
		}
		seen[thread] = true
		switch inst := &p.Inst[thread]; inst.Op {
		case syntax.InstFail:
		case syntax.InstMatch:
			matched = true
		case syntax.InstAlt, syntax.InstAltMatch:
			threads = append(threads, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			threads = append(threads, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holding == 0 {
				threads = append(threads, inst.Out)
			}
		default:
			waiting = append(waiting, inst)
		}
	}
	return waiting, matched
}

// isAnchored reports whether a match can start only where the text does.
func (p program) isAnchored() bool {
	waiting, matched := p.follow([]uint32{uint32(p.Start)}, allAssertions&^syntax.EmptyBeginText)
	return len(waiting) == 0 && !matched
}

// hasSurrogate reports whether the pattern spells out half of a UTF-16 pair. No
// text holds one, yet package regexp takes it for U+FFFD in some patterns.
func (p program) hasSurrogate() bool {
	return slices.ContainsFunc(p.Inst, func(inst syntax.Inst) bool { return len(inst.Rune) == 1 && !utf8.ValidRune(inst.Rune[0]) })
}

// standIn returns one character for all that the assertions cannot tell from r,
// when they look back at it.
func (p program) standIn(r rune) rune {
	switch {
	case r == edgeOfText && p.assertions&syntax.EmptyBeginText != 0:
		return edgeOfText
	case (r == edgeOfText || r == '\n') && p.assertions&syntax.EmptyBeginLine != 0:
		return '\n'
	case syntax.IsWordChar(r) && p.assertions&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0:
		return 'a'
	}
	return ' '
}

// rangesOf returns the first and the last character of each range that an
// instruction reads.
func rangesOf(inst *syntax.Inst) []rune {
	if len(inst.Rune) != 1 {
		return inst.Rune
	}
	r := inst.Rune[0]
	ranges := []rune{r, r}
	if syntax.Flags(inst.Arg)&syntax.FoldCase != 0 {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			ranges = append(ranges, other, other)
		}
	}
	return ranges
}
