package detect

import (
	"bytes"

	"github.com/toolbailiff/bailiff/internal/match"
)

// An assignment gives a value to a name that is secret to some degree.
type assignment struct {
	secrecy            Secrecy
	nameStart, nameEnd int
	operator           []byte // with the spaces and quotes around it
	value              int
}

// assignment finds the secret in name=value, name: value and their like, or in
// <name>value</name>. The mark between them is at sign.
func (s *scanner) assignment(sign int) {
	if sign < s.valueEnd {
		return
	}
	a, ok := s.readAssignment(sign)
	if !ok {
		return
	}
	s.reread += judgedBytes
	var start, end int
	switch {
	case s.text[sign] == '>':
		start, end = s.elementValue(a)
	case quote.has(s.text[a.value]):
		start, end = s.quotedValue(a)
	case s.text[a.value] == '\\': // an escaped quote, which hides where the value ends
	default:
		start, end = s.bareValue(a)
	}
	if start < end {
		s.valueEnd = end
		s.found(Secret, start, end)
	}
}

func (s *scanner) readAssignment(sign int) (a assignment, ok bool) {
	const longestName = 48
	a.nameEnd = skipBack(s.text, sign, blank)
	for range 2 { // as in env["NAME"] and **Name**
		if c := s.at(a.nameEnd - 1); quote.has(c) || c == ']' || c == '*' {
			a.nameEnd--
		}
	}
	from := max(0, a.nameEnd-longestName)
	a.nameStart = from + skipBack(s.text[from:], a.nameEnd-from, dotted)
	if a.nameStart == a.nameEnd {
		return a, false
	}
	words, name := a.nameStart, s.text[a.nameStart:a.nameEnd]
	if s.at(words-1) == ' ' && words > from && (bytes.EqualFold(name, []byte("key")) || bytes.EqualFold(name, []byte("token"))) { // as in "API key"
		words = from + skipBack(s.text[from:], words-1-from, letter)
	}
	if a.secrecy = SecrecyOf(s.text[words:a.nameEnd]); a.secrecy == NotSecret {
		return a, false
	}
	a.value = sign + 1
	switch rest := s.text[sign:]; {
	case hasPrefix(rest, "=="), hasPrefix(rest, "::"):
		return a, false
	case hasPrefix(rest, ":="), hasPrefix(rest, "=>"):
		a.value++
	case hasPrefix(rest, ":** "):
		a.value += len("**")
	}
	a.value = skip(s.text, a.value, blank)
	a.operator = s.text[a.nameEnd:a.value]
	return a, a.value < len(s.text)
}

func (s *scanner) elementValue(a assignment) (start, end int) {
	if s.at(a.nameStart-1) != '<' {
		return 0, 0
	}
	value, rest, _ := bytes.Cut(s.text[a.value:], []byte("<"))
	if !hasPrefix(rest, "/") || newline.hasAny(value) || !a.secrecy.holds(value) {
		return 0, 0
	}
	return a.value, a.value + len(value)
}

func (s *scanner) quotedValue(a assignment) (start, end int) {
	start = a.value + 1
	for end = start; end < len(s.text) && s.text[end] != s.text[a.value] && !newline.has(s.text[end]); end++ {
		if s.text[end] == '\\' && end+1 < len(s.text) {
			end++
		}
	}
	value := s.text[start:end]
	// In print("password: " + x + "."), the quote closes a string.
	betweenStrings := hasPrefix(value, " ") || hasPrefix(value, ", ") || hasPrefix(value, "+") && hasSuffix(value, "+") ||
		hasPrefix(value, ")") && s.at(end) != s.text[a.value]
	if betweenStrings || !a.secrecy.holds(value) {
		return 0, 0
	}
	return start, end
}

// bareValue finds a value with no quotes, which in source code is an expression.
func (s *scanner) bareValue(a assignment) (start, end int) {
	start = a.value
	if hasSuffix(s.text[:a.nameEnd], "uthorization") { // a scheme may come first
		if scheme := skip(s.upTo(start+judgedBytes), start, letter); s.at(scheme) == ' ' {
			start = scheme + 1
		}
	}
	end = bareEnd(s.upTo(start+judgedBytes), start)
	if value := s.text[start:end]; len(value) == 0 || s.isExpression(a, value, end) || !a.secrecy.holds(value) {
		return 0, 0
	}
	return start, bareEnd(s.text, start)
}

// bareEnd returns where a value with no quotes ends: at a space, a closing quote
// or tag, or the next name=value of a list.
func bareEnd(text []byte, start int) int {
	end := start
	for ; end < len(text) && !space.has(text[end]); end++ {
		c, rest := text[end], text[end+1:]
		if quote.has(c) && (len(rest) == 0 || !alnum.has(rest[0])) || c == '<' && hasPrefix(rest, "/") {
			break
		}
		if c == '&' || c == ';' || c == ',' {
			if name := skip(rest, 0, letter|underscore|dash); name > 0 && hasPrefix(rest[name:], "=") {
				break
			}
		}
	}
	return start + len(bytes.TrimRight(text[start:end], ",;)}."))
}

// isExpression reports whether a value with no quotes, which ends at end, reads
// as code or prose and not as a setting.
func (s *scanner) isExpression(a assignment, value []byte, end int) bool {
	const shortestWord, longestNumber = 6, len("0x") + 16
	if containsAny(a.operator, ":=") {
		return true
	}
	name := s.text[a.nameStart:a.nameEnd]
	tight := string(a.operator) == "="
	variable := tight && !small.hasAny(name) // of the environment
	operand := bytes.TrimLeft(value, "&*!@:+-([]{")
	path := operand[:skipNames(operand)]
	switch rest := operand[len(path):]; {
	case len(operand) == 0, !variable && hasPrefix(operand, "0x") && len(operand) <= longestNumber:
		return true
	case len(path) == 0, looksRandom(path) && digit.hasAny(path):
		return !variable && len(value) < shortestWord
	case len(rest) > 0 && bytes.ContainsAny(rest[:1], "@#$%^~"), string(rest) == "!" && !dot.hasAny(path) && !isPlaceholder(path):
		return false
	case len(rest) > 0:
		opens := bytes.ContainsAny(rest[:1], "([{<") || hasPrefix(rest, "::") || hasPrefix(rest, "->") || hasPrefix(rest, "?.")
		if digit.hasAny(value) {
			return opens && !variable
		}
		return opens || !variable && !dash.has(rest[0])
	case variable:
		return dot.hasAny(path) && containsAny(path, "env.", "config.", "settings.")
	case dot.hasAny(path) || len(operand) < len(value) && !digit.hasAny(path) || len(value) < shortestWord:
		return true
	}
	if containsAny(match.AppendFold(make([]byte, 0, judgedBytes), path), "pass", "pwd", "secret", "token", "key") {
		// One variable is given to another, unless this is a poor password.
		return !digit.hasAny(path) || !s.endsSetting(end, tight)
	}
	return !digit.hasAny(path) && (!small.hasAll(path[1:]) || !s.endsSetting(end, tight) || !tight && !s.startsLine(a.nameStart))
}

// skipNames returns the length of the names, joined by dots, that text starts with.
func skipNames(text []byte) (end int) {
	for next := 0; next < len(text) && (letter | underscore).has(text[next]); next = end + 1 {
		if end = skip(text, next, wordChar); !hasPrefix(text[end:], ".") {
			break
		}
	}
	return end
}

// endsSetting reports whether what follows a value is what follows a setting.
func (s *scanner) endsSetting(end int, tight bool) bool {
	c := s.at(end)
	return c == 0 || newline.has(c) || tight && (c == ';' || c == '&' || (blank|quote).has(c))
}

func (s *scanner) startsLine(at int) bool {
	at = skipBack(s.text, at, blank|dash)
	return at == 0 || newline.has(s.text[at-1])
}
