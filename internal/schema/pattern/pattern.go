// Package pattern runs the regular expressions of JSON Schema, which are those
// of ECMA-262. Unlike Go's, they can look ahead and behind. It never backtracks,
// and counts its steps. The price is that it cannot run a backreference.
package pattern

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
)

const (
	maxLength = 1 << 16 // bytes of a pattern
	maxDepth  = 200     // of groups
	maxSize   = 1 << 18 // instructions, with each repetition written out
)

var errBackreference = errors.New("it has a backreference")

// A Pattern is a parsed regular expression, safe for concurrent use.
type Pattern struct {
	root      *node
	size      int
	codeUnits bool // it reads UTF-16, as JavaScript does without the u flag
}

type op uint8

const (
	opCharacter op = iota // one of set
	opSequence
	opChoice
	opRepeat // parts[0], from min to max times
	opLook   // parts[0] comes next, or before if behind
	opBegin
	opEnd
	opWordBoundary
	opAccept // ends a program
)

// unbounded is the max of * and +.
const unbounded = -1

type node struct {
	op              op
	negated, behind bool
	min, max        int
	set             *set
	parts           []*node
}

// Compile parses a pattern as JavaScript does with the u flag, or without it if
// the pattern only makes sense so. One that is in the syntax of Go or Rust, such
// as (?i)a or a\z, means what it does there.
func Compile(source string) (*Pattern, error) {
	if len(source) > maxLength {
		return nil, fmt.Errorf("it is over %d bytes long", maxLength)
	}
	root, p := parse(source, false)
	if (p.err != nil || p.unsupported != nil || p.foreign) && !errors.Is(p.unsupported, errBackreference) {
		if other, err := CompileRE2(source); err == nil {
			return other, nil
		}
	}
	if p.withoutFlag && !p.withFlag {
		if inUnits, again := parse(source, true); again.err == nil {
			root, p = inUnits, again
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	if p.unsupported != nil {
		return nil, p.unsupported
	}
	return newPattern(root, p.codeUnits)
}

// WellFormed reports whether source is a regular expression, be it one that
// cannot be run. It takes time and memory in proportion to the source.
func WellFormed(source string) bool {
	_, p := parse(source, false)
	return p.err == nil
}

// CompileRE2 parses a pattern as Go's regexp does.
func CompileRE2(source string) (*Pattern, error) {
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return newPattern(fromRE2(parsed), false)
}

func newPattern(root *node, codeUnits bool) (*Pattern, error) {
	size := root.size()
	if size > maxSize {
		return nil, errors.New("its repetitions are too long")
	}
	return &Pattern{root, int(size), codeUnits}, nil
}

// size returns no less than the instructions of n, or a number over maxSize.
func (n *node) size() int64 {
	var size int64
	for _, part := range n.parts {
		size += part.size()
	}
	switch n.op {
	case opRepeat:
		size = size*int64(n.min) + (size+1)*int64(max(n.max-n.min, 1))
	case opChoice, opLook:
		size += int64(len(n.parts)) + 1
	}
	return min(max(size, 1), maxSize+1)
}

// anchored reports whether n can match only at the start of a text.
func (n *node) anchored() bool {
	switch n.op {
	case opSequence:
		return len(n.parts) > 0 && n.parts[0].anchored()
	case opChoice:
		return !slices.ContainsFunc(n.parts, func(part *node) bool { return !part.anchored() })
	}
	return n.op == opBegin
}

func fromRE2(re *syntax.Regexp) *node {
	n := &node{op: opSequence}
	for _, sub := range re.Sub {
		n.parts = append(n.parts, fromRE2(sub))
	}
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			cases := between(r, r)
			for other := unicode.SimpleFold(r); other != r && re.Flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
				cases.add(between(other, other))
			}
			n.parts = append(n.parts, cases.node())
		}
	case syntax.OpCharClass, syntax.OpNoMatch:
		return between(re.Rune...).node()
	case syntax.OpAnyChar:
		return between().inverse().node()
	case syntax.OpAnyCharNotNL:
		return between('\n', '\n').inverse().node()
	case syntax.OpBeginLine, syntax.OpEndLine:
		inLine := between('\n', '\n').inverse().node()
		return &node{op: opLook, negated: true, behind: re.Op == syntax.OpBeginLine, parts: []*node{inLine}}
	case syntax.OpBeginText:
		n.op = opBegin
	case syntax.OpEndText:
		n.op = opEnd
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		n.op, n.negated = opWordBoundary, re.Op == syntax.OpNoWordBoundary
	case syntax.OpStar:
		n.op, n.max = opRepeat, unbounded
	case syntax.OpPlus:
		n.op, n.min, n.max = opRepeat, 1, unbounded
	case syntax.OpQuest:
		n.op, n.max = opRepeat, 1
	case syntax.OpRepeat:
		n.op, n.min, n.max = opRepeat, re.Min, re.Max
	case syntax.OpAlternate:
		n.op = opChoice
	}
	return n
}
