package detect

import (
	"bytes"
	"encoding/base64"
	"unicode"
	"unicode/utf8"
)

// jwt finds a signed or an encrypted JSON Web Token. A page cursor often starts
// the same way, but has one part.
func (s *scanner) jwt(start int) {
	const shortestHeader, shortest, mostParts = 10, 30, 5
	if start < s.jwtEnd || !hasPrefix(s.text[start:], "eyJ") {
		return
	}
	end := skip(s.text, start, base64URL|equals)
	if s.jwtEnd = end; end-start < shortestHeader {
		return
	}
	parts := 1
	for ; parts < mostParts && s.at(end) == '.'; parts++ {
		end = skip(s.text, end+1, base64URL|equals)
	}
	if parts >= 3 && end-start >= shortest {
		s.jwtEnd = end
		s.found(Secret, start, skipBack(s.text, end, dot))
	}
}

// credentials finds what follows the word Bearer or Basic.
func (s *scanner) credentials(schemeStart, schemeEnd int) {
	scheme := s.text[schemeStart:schemeEnd]
	bearer := bytes.EqualFold(scheme, []byte("bearer"))
	if s.at(schemeEnd) != ' ' || !bearer && !bytes.EqualFold(scheme, []byte("basic")) {
		return
	}
	start := skip(s.text, schemeEnd, blank)
	end := start
	for (dotted | base64Std).has(s.at(end)) || s.at(end) == '~' {
		end++
	}
	end = skipBack(s.text, end, dot)
	if value := s.text[start:end]; bearer && IfOpaque.holds(value) || !bearer && isUserAndPassword(value) {
		s.found(Secret, start, end)
	}
}

func isUserAndPassword(encoded []byte) bool {
	const shortest = 6
	if len(encoded) < shortest || small.hasAll(encoded[1:]) {
		return false
	}
	text, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(encoded, "="))
	return err == nil && bytes.Contains(text, []byte(":")) && utf8.Valid(text) && !bytes.ContainsFunc(text, unicode.IsControl)
}

// userInfo finds the password in a URL whose authority starts at start, or a
// token in place of the user.
func (s *scanner) userInfo(start int) {
	const shortestToken = 20
	colon, at := s.splitAuthority(start)
	if at < 0 {
		return
	}
	s.userInfoEnd = at + 1
	switch user := s.text[start:min(colon, at)]; {
	case !s.wants(Secret):
	case len(user) >= shortestToken && looksRandom(user):
		s.found(Secret, start, at)
	case colon+1 < at && !isPlaceholder(s.text[colon+1:at]):
		s.found(Secret, colon+1, at)
	}
}

// splitAuthority returns the first colon, or else the end of the text, and the
// last @, or else -1. People leave / ? and # unescaped in passwords, so those
// end the authority only where no password can be under way.
func (s *scanner) splitAuthority(start int) (colon, at int) {
	colon, at = len(s.text), -1
	for i := start; i < len(s.text); i++ {
		switch c := s.text[i]; {
		case space.has(c), c == '"', c == '`', c == ':' && hasPrefix(s.text[i:], "://"), c == '[' && i == start:
			return colon, at
		case c == ':':
			colon = min(colon, i)
		case c == '@':
			at = i
		case c == '/' || c == '?' || c == '#' || c == ',':
			if at >= 0 || colon > i || skipBack(s.text, i, digit) == colon+1 {
				return colon, at
			}
		}
	}
	return colon, at
}

const armour = "-----"

// privateKey finds a private key in PEM or OpenPGP armour, even if its end is
// cut off. Code that only names the armour is left alone.
func (s *scanner) privateKey(start int) {
	const longestLabel = 48
	if !hasPrefix(s.text[start:], armour+"BEGIN ") {
		return
	}
	label, _, closed := bytes.Cut(s.upTo(start + longestLabel)[start+len(armour):], []byte(armour))
	if !closed || !containsAny(label, "PRIVATE KEY") {
		return
	}
	bodyStart := start + len(label) + 2*len(armour)
	body, after, _ := bytes.Cut(s.text[bodyStart:], []byte(armour))
	length := encodedLength(body)
	footer := "END" + string(label[len("BEGIN"):]) + armour
	switch {
	case length == 0:
	case hasPrefix(after, footer):
		s.found(Secret, start, len(s.text)-len(after)+len(footer))
	default:
		s.found(Secret, start, bodyStart+length)
	}
}

// encodedLength returns how far the lines of base64 at the start of body reach.
// A little may come before and between them: headers, quotes, line numbers.
func encodedLength(body []byte) (length int) {
	const shortLine, fullLine, longestHeaders, longestGap = 16, 40, 200, 40
	gap, afterFullLine := longestHeaders, false
	for at := 0; at < len(body) && at-length <= gap; at++ {
		end := skip(body, at, base64Std)
		line := body[at:end]
		standsAlone := at > 0 && space.has(body[at-1]) && (end == len(body) || newline.has(body[end]))
		if len(line) >= fullLine || len(line) >= shortLine && (standsAlone || looksRandom(line)) || afterFullLine && standsAlone && len(line) > 0 {
			length, gap, afterFullLine = end, longestGap, len(line) >= fullLine
		}
		at = end
	}
	return length
}
