package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/match"
)

// A parser takes the syntax of both modes of ECMA-262, since a schema does not
// say which flags its pattern had, and notes what it has met.
type parser struct {
	rest      string
	codeUnits bool
	low       rune // the second half of a character that was read as two code units
	depth     int

	groups, lowestReference int
	named, namedReference   bool
	emptyClass              bool

	withFlag    bool  // it has met what needs the u flag
	withoutFlag bool  // it has met what the u flag forbids, or cannot match
	foreign     bool  // it has met what another dialect gives a meaning
	unsupported error // it has met what it cannot run
	err         error
}

var (
	counts     = match.Lazy(`^\{(\d+)(,(\d*))?\}`)
	groupName  = match.Lazy(`^\?P?<[\pL_$][\pL\pN_$]*>`)
	flags      = match.Lazy(`^\?[imsxU]*-?[imsxU]+[:)]`)
	posixClass = match.Lazy(`^\[:\^?[a-z]+:\]`)
	property   = match.Lazy(`^[pP]\{([\w=]+)\}`)
	octal      = match.Lazy(`^(?:[0-3][0-7]{0,2}|[4-7][0-7]?)`)
	hex        = match.Lazy(`^(?:x([[:xdigit:]]{2})|u([[:xdigit:]]{4})|u\{([[:xdigit:]]+)\}|U([[:xdigit:]]{8}))`)
	lowHalf    = match.Lazy(`^\\u([dD][c-fC-F][[:xdigit:]]{2})`)
	control    = match.Lazy(`^c[A-Za-z]`)
	oddControl = match.Lazy(`^c[\d_]`)
	reference  = match.Lazy(`^[1-9]\d*`)
)

func parse(source string, codeUnits bool) (*node, *parser) {
	p := &parser{rest: source, codeUnits: codeUnits, lowestReference: maxLength}
	root := p.choice()
	if p.rest != "" {
		p.fail("a ) closes no group")
	}
	if p.lowestReference <= p.groups || p.namedReference && p.named {
		p.unsupported = errBackreference
	}
	return root, p
}

func (p *parser) fail(problem string) {
	if p.rest, p.low = "", 0; p.err == nil {
		p.err = errors.New(problem)
	}
}

func (p *parser) sees(prefix string) bool { return p.low == 0 && strings.HasPrefix(p.rest, prefix) }

func (p *parser) done() bool { return p.low == 0 && p.rest == "" }

func (p *parser) take(prefix string) bool {
	if !p.sees(prefix) {
		return false
	}
	p.rest = p.rest[len(prefix):]
	return true
}

// takeMatch takes what form matches, and returns it with its groups, or nil.
func (p *parser) takeMatch(form func() *regexp.Regexp) []string {
	const longest = 256 // so that one failure after another does not scan all the rest
	found := form().FindStringSubmatch(p.rest[:min(len(p.rest), longest)])
	if found == nil || !p.take(found[0]) {
		return nil
	}
	return found
}

func (p *parser) next() (r rune) {
	if p.low != 0 {
		r, p.low = p.low, 0
		return r
	}
	r, size := utf8.DecodeRuneInString(p.rest)
	if p.rest = p.rest[size:]; p.codeUnits && utf16.RuneLen(r) == 2 {
		r, p.low = utf16.EncodeRune(r)
	}
	return r
}

func (p *parser) choice() *node {
	choice := &node{op: opChoice}
	for more := true; more; more = p.take("|") {
		sequence := &node{op: opSequence}
		for !p.done() && !p.sees("|") && !p.sees(")") {
			sequence.parts = append(sequence.parts, p.term())
		}
		choice.parts = append(choice.parts, sequence)
	}
	if len(choice.parts) == 1 {
		return choice.parts[0]
	}
	return choice
}

func (p *parser) term() *node {
	if p.quantifier() != nil {
		p.fail("a quantifier has nothing to repeat")
	}
	atom, isAssertion := p.atom()
	repeat := p.quantifier()
	switch {
	case repeat == nil:
		return atom
	case isAssertion && (atom.op != opLook || atom.behind):
		p.fail("a quantifier has nothing to repeat")
	case isAssertion:
		p.withoutFlag = true
	}
	p.take("?") // lazy or greedy, the same texts match
	repeat.parts = []*node{atom}
	return repeat
}

func (p *parser) quantifier() *node {
	switch {
	case p.take("*"):
		return &node{op: opRepeat, max: unbounded}
	case p.take("+"):
		return &node{op: opRepeat, min: 1, max: unbounded}
	case p.take("?"):
		return &node{op: opRepeat, max: 1}
	}
	found := p.takeMatch(counts)
	if found == nil {
		return nil
	}
	n := &node{op: opRepeat, min: number(found[1], 10), max: number(found[3], 10)}
	switch {
	case found[2] == "":
		n.max = n.min
	case found[3] == "":
		n.max = unbounded
	case n.max < n.min:
		p.fail("the counts of a quantifier are out of order")
	}
	return n
}

// number reads digits. Too many give a number that is too large for any use.
func number(digits string, base int) int {
	n, _ := strconv.ParseInt(digits, base, 32)
	return int(n)
}

func (p *parser) atom() (n *node, isAssertion bool) {
	switch {
	case p.take("^"):
		return &node{op: opBegin}, true
	case p.take("$"):
		return &node{op: opEnd}, true
	case p.take(`\b`):
		return &node{op: opWordBoundary}, true
	case p.take(`\B`):
		return &node{op: opWordBoundary, negated: true}, true
	case p.take(`\A`): // these three are from Python and Rust: no JavaScript escapes a letter to mean it
		p.foreign = true
		return &node{op: opBegin}, true
	case p.take(`\Z`), p.take(`\z`):
		p.foreign = true
		return &node{op: opEnd}, true
	case p.take("("):
		return p.group()
	case p.take("["):
		return p.class().node(), false
	case p.take("."):
		return between('\n', '\n', '\r', '\r', '\u2028', '\u2029').inverse().node(), false
	case p.sees("{"), p.sees("}"), p.sees("]"):
		p.withoutFlag = true
		p.foreign = p.foreign || p.emptyClass && p.sees("]") // elsewhere, [^]] is all but a bracket
	}
	characters, _ := p.character(false)
	return characters.node(), false
}

func (p *parser) group() (n *node, isAssertion bool) {
	var look *node
	switch {
	case p.take("?:"):
	case p.take("?="):
		look = &node{op: opLook}
	case p.take("?!"):
		look = &node{op: opLook, negated: true}
	case p.take("?<="):
		look = &node{op: opLook, behind: true}
	case p.take("?<!"):
		look = &node{op: opLook, behind: true, negated: true}
	case !p.sees("?"):
		p.groups++
	case p.takeMatch(groupName) != nil:
		p.groups, p.named = p.groups+1, true
	default:
		p.unsupported = errors.New("it has flags, and is not in the syntax of RE2")
		if found := p.takeMatch(flags); found == nil {
			p.fail("a group is of an unknown kind")
		} else if strings.HasSuffix(found[0], ")") {
			return &node{op: opSequence}, true
		}
	}
	if p.depth++; p.depth > maxDepth {
		p.fail("its groups are nested too deeply")
	}
	n = p.choice()
	if p.depth--; !p.take(")") {
		p.fail("a group is not closed")
	}
	if look == nil {
		return n, false
	}
	look.parts = []*node{n}
	return look, true
}

func (p *parser) class() *set {
	class, negated := between(), p.take("^")
	p.emptyClass = p.emptyClass || p.sees("]")
	for !p.take("]") {
		if p.done() {
			p.fail("a [ is not closed")
			break
		}
		p.foreign = p.foreign || p.sees("[:") && posixClass().MatchString(p.rest[:min(len(p.rest), len("[:^xdigit:]"))])
		first, single := p.character(true)
		if p.sees("-]") || !p.take("-") {
			class.add(first)
			continue
		}
		switch last, alsoSingle := p.character(true); {
		case !single || !alsoSingle: // as in [\w-.], where the hyphen is itself
			p.withoutFlag = true
			class.add(first, between('-', '-'), last)
		case first.spans[0].first > last.spans[0].first:
			p.fail("a range is out of order")
		default:
			class.add(between(first.spans[0].first, last.spans[0].first))
		}
	}
	class.negated = negated
	return class
}

// character reads one character, or an escape that stands for any of several.
func (p *parser) character(inClass bool) (characters *set, single bool) {
	var r rune
	if !p.take(`\`) {
		r = p.next()
	} else if characters = p.classEscape(); characters != nil {
		return characters, false
	} else {
		r = p.escape(inClass)
	}
	return between(r, r), true
}

func (p *parser) classEscape() (characters *set) {
	negated := p.rest != "" && unicode.IsUpper(rune(p.rest[0]))
	switch {
	case p.take("d"), p.take("D"):
		characters = between('0', '9')
	case p.take("w"), p.take("W"):
		characters = between('0', '9', 'A', 'Z', '_', '_', 'a', 'z')
	case p.take("s"), p.take("S"):
		characters = between('\t', '\r', '\u2028', '\u2029', '\ufeff', '\ufeff')
		characters.tables = []*unicode.RangeTable{unicode.Zs}
	default:
		found := p.takeMatch(property)
		if found == nil {
			return nil
		}
		if p.withFlag, characters = true, withProperty(found[1]); characters == nil {
			characters, p.unsupported = between(), fmt.Errorf("the Unicode property %s is not known", found[1])
		}
	}
	if negated {
		return characters.inverse()
	}
	return characters
}

// escape reads what follows a backslash.
func (p *parser) escape(inClass bool) rune {
	if p.rest == "" {
		p.fail("it ends in a backslash")
		return 0
	}
	if i := strings.IndexByte("btnvfr", p.rest[0]); i >= 0 {
		p.next()
		return '\b' + rune(i)
	}
	if found := p.takeMatch(hex); found != nil {
		return p.hexEscape(found)
	}
	if found := p.takeMatch(control); found != nil {
		return rune(found[0][1] % 32)
	}
	if strings.IndexByte(`^$\.*+?()[]{}|/`, p.rest[0]) >= 0 || inClass && p.sees("-") {
		return p.next()
	}
	return p.legacyEscape(inClass)
}

func (p *parser) hexEscape(found []string) rune {
	r := rune(number(found[1]+found[2]+found[3]+found[4], 16))
	switch {
	case r > unicode.MaxRune:
		p.fail("a code point is out of range")
	case found[3] != "", found[4] != "": // the second is Python's
		p.withFlag = true
	case utf16.IsSurrogate(r) && !p.codeUnits:
		if r < 0xdc00 {
			if low := p.takeMatch(lowHalf); low != nil {
				return utf16.DecodeRune(r, rune(number(low[1], 16)))
			}
		}
		p.withoutFlag = true
	}
	return r
}

// legacyEscape reads \0, a backreference, or an escape of ECMA-262's Annex B.
func (p *parser) legacyEscape(inClass bool) rune {
	if !inClass {
		if digits := reference().FindString(p.rest[:min(len(p.rest), 10)]); digits != "" {
			p.lowestReference = min(p.lowestReference, number(digits, 10))
		}
	}
	if found := p.takeMatch(octal); found != nil {
		p.withoutFlag = p.withoutFlag || found[0] != "0" || p.sees("8") || p.sees("9")
		return rune(number(found[0], 8))
	}
	p.withoutFlag = true
	if inClass {
		if found := p.takeMatch(oddControl); found != nil {
			return rune(found[0][1] % 32)
		}
	}
	if p.sees("c") {
		return '\\'
	}
	r := p.next()
	p.namedReference = p.namedReference || r == 'k'
	p.foreign = p.foreign || strings.ContainsRune("apPQx", r)
	return r
}
