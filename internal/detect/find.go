package detect

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Links and Addresses find where a text can send someone, for rules about that.
// Unlike the kinds, they expect an author who wants to be missed. Where readers
// may disagree on the end of a host, they give the longer reading, which no list
// of hosts holds. Their time is linear in the text.

// Links yields each link in text, perhaps more than once. A link starts with
// http://, https:// or www. in any case, and ends before trailing punctuation.
// Browsers also follow http:/ and http:\ and, in Markdown or HTML, a target that
// starts with // or http: alone. One with no scheme gets https.
func Links(text []byte) iter.Seq[[]byte] { return alsoUnescaped(text, eachLink) }

// Addresses yields each mail address in text, perhaps more than once.
func Addresses(text []byte) iter.Seq[[]byte] { return alsoUnescaped(text, eachAddress) }

// mostLayers bounds how often escapes are resolved, as for Markdown in JSON in JSON.
const mostLayers = 4

// alsoUnescaped searches a text as it is, and as Markdown, HTML or JSON shows it.
func alsoUnescaped(text []byte, search func(text []byte, yield func([]byte) bool) bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for layer, text := 0, text; search(text, yield) && layer < mostLayers; layer++ {
			var changed bool
			if text, changed = unescaped(text); !changed {
				return
			}
		}
	}
}

var namedEscapes = [...]struct {
	text string
	is   rune
}{
	{`\n`, ' '}, {`\r`, ' '}, {`\t`, ' '},
	{"&colon;", ':'}, {"&sol;", '/'}, {"&bsol;", '\\'}, {"&period;", '.'}, {"&commat;", '@'}, {"&Tab;", '\t'}, {"&NewLine;", '\n'},
}

// unescaped resolves the escapes that can spell a part of a link or an address.
// An escaped tab or line break goes, as it does from a link in a browser.
func unescaped(text []byte) (shown []byte, changed bool) {
	if bytes.IndexByte(text, '\\') < 0 && bytes.IndexByte(text, '&') < 0 {
		return text, false
	}
	copied := 0
	for at := 0; at < len(text); at++ {
		if text[at] != '\\' && text[at] != '&' {
			continue
		}
		r, size := escapeAt(text[at:])
		if size == 0 {
			continue
		}
		if copied == 0 {
			shown = make([]byte, 0, len(text))
		}
		if shown = append(shown, text[copied:at]...); r != '\t' && r != '\n' && r != '\r' {
			shown = utf8.AppendRune(shown, r)
		}
		copied, at = at+size, at+size-1
	}
	if copied == 0 {
		return text, false
	}
	return append(shown, text[copied:]...), true
}

// escapeAt reads an escape from a text that starts with \ or &. Its size is 0 if there is none.
func escapeAt(text []byte) (r rune, size int) {
	switch {
	case len(text) == 1:
		return 0, 0
	case hasPrefix(text, `\u`) && len(text) >= 6 && hex.hasAll(text[2:6]):
		return character(text[2:6], 16), 6
	case hasPrefix(text, "&#"):
		return numberedAt(text)
	case text[0] == '\\' && text[1] > ' ' && text[1] <= '~' && !alnum.has(text[1]):
		return rune(text[1]), 2
	}
	for _, named := range &namedEscapes {
		if hasPrefix(text, named.text) {
			return named.is, len(named.text)
		}
	}
	return 0, 0
}

// numberedAt reads &#64; or &#x40;, which browsers take without the semicolon too.
func numberedAt(text []byte) (r rune, size int) {
	start, digits, base := len("&#"), digit, 10
	if startsFolded(text, "&#x") {
		start, digits, base = len("&#x"), hex, 16
	}
	if size = skip(text, start, digits); size == start {
		return 0, 0
	}
	if r = character(text[start:size], base); hasPrefix(text[size:], ";") {
		size++
	}
	return r, size
}

func character(digits []byte, base int) rune {
	code, _ := strconv.ParseInt(string(digits), base, 32) // too large a number is no character
	return rune(code)
}

func eachLink(text []byte, yield func([]byte) bool) bool {
	for at, sign := 0, -1; at < len(text); at++ {
		if at > sign {
			sign = nextSign(text, at)
			at = max(at, sign-len("https"))
		}
		host, scheme := linkAt(text, at)
		if host < 0 {
			continue
		}
		end, next := linkEnd(text, at, host)
		link := text[at:end]
		if scheme != "" {
			link = append([]byte(scheme), link...)
		}
		if end > host && !yield(link) {
			return false
		}
		at = max(at, next-1)
	}
	return true
}

// signs has the bytes of which every link has one within its first word or just
// after it: a colon, a slash, a dot, or the first byte of one of the [otherDots].
var signs = [256]bool{':': true, '/': true, '.': true, 0xe3: true, 0xef: true}

// nextSign returns the place of the first of the [signs] from at on, or the end of the text.
func nextSign(text []byte, at int) int {
	for i, c := range text[at:] {
		if signs[c] {
			return at + i
		}
	}
	return len(text)
}

// linkAt returns where the host starts if a link starts at at, and else -1, and
// what the link lacks of a scheme.
func linkAt(text []byte, at int) (host int, scheme string) {
	switch rest := text[at:]; rest[0] | 0x20 {
	case 'h':
		for _, name := range [...]string{"http:", "https:"} {
			if startsFolded(rest, name) {
				host = at + len(name)
				after := text[host:]
				if slashes := len(after) - len(bytes.TrimLeft(after, `/\`)); slashes > 0 && !hasPrefix(after, `\/`) || slashes == 0 && isTarget(text, at) {
					return host + slashes, ""
				}
			}
		}
	case 'w':
		if startsFolded(rest, "www.") && len(rest) > len("www.") && !(space | dot).has(rest[len("www.")]) && (at == 0 || !alnum.has(text[at-1])) {
			return at + len("www."), "https://"
		}
	case '/':
		if hasPrefix(rest, "//") && isTarget(text, at) {
			return at + len("//"), "https:"
		}
	}
	return -1, ""
}

func startsFolded(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix))
}

// isTarget reports whether what starts at at is the target of a link or an
// image in Markdown or HTML.
func isTarget(text []byte, at int) bool {
	before := bytes.TrimRight(text[:at], " \t\r\n\"'<")
	if name, assigned := bytes.CutSuffix(before, []byte("=")); assigned {
		name = bytes.TrimRight(name, " \t\r\n")
		name = name[skipBack(name, len(name), letter):]
		return bytes.EqualFold(name, []byte("src")) || bytes.EqualFold(name, []byte("href"))
	}
	return hasSuffix(before, "](") || hasSuffix(before, "]:")
}

const (
	closers  = "\"'`)]}|" // may end a link, or be a part of its host
	breakers = "<>"
	trailing = ".,:;!?'*_~"
)

// linkEnd returns where a link ends, and where to look for the next.
func linkEnd(text []byte, start, host int) (end, next int) {
	path, closed := hostEnd(text, start, host)
	end = path
	if !closed {
		end = pathEnd(text, path)
	}
	next = end
	// A link in the host of another is found too, by its scheme.
	for _, name := range [...]string{"http:", "https:"} {
		if at := path - len(name); at >= host && startsFolded(text[at:], name) {
			next = at
		}
	}
	link := bytes.TrimRightFunc(text[host:end], func(r rune) bool {
		return strings.ContainsRune(trailing, r) || r >= utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSpace(r))
	})
	return host + len(link), next
}

// longestHost bounds the search for the end of a host. One that is longer is
// given cut to this length, which is still more than any name has.
const longestHost = 300

// hostEnd returns where the host and the port of a link end, and whether the
// link ends there too.
func hostEnd(text []byte, start, host int) (end int, closed bool) {
	// Between the quotes of an HTML target, or the angles of a Markdown one, a space ends nothing.
	stops := "/?# \t\r\n"
	if opener := text[max(start-1, 0)]; strings.IndexByte(`"'<`, opener) >= 0 && isTarget(text, start) {
		stops = "/?#" + strings.ReplaceAll(string(opener), "<", ">")
	}
	end = min(len(text), host+longestHost)
	if length := bytes.IndexAny(text[host:end], stops); length >= 0 {
		end = host + length
	} else if end < len(text) {
		return end, true
	}
	from := host + bytes.LastIndexByte(text[host:end], '@') + 1 // all before it is the user's name
	if from < end && text[from] == '[' {
		from += bytes.IndexByte(text[from:end], ']') + 1
	}
	for at := from; at < end; at++ {
		if strings.IndexByte(closers+breakers, text[at]) < 0 {
			continue
		}
		after := end - len(bytes.TrimLeft(text[at:end], closers+".-_"))
		if after == end || !alnum.has(text[after]) || text[at] == '|' && start > 0 && text[start-1] == '<' {
			return at, true
		}
		at = after
	}
	return end, end == len(text) || strings.IndexByte("/?#", text[end]) < 0
}

// pathEnd returns where a path ends: at a space, a bracket that it did not open,
// or another link.
func pathEnd(text []byte, at int) int {
	for open := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c <= ' ' || strings.IndexByte("\"`|\\"+breakers, c) >= 0:
			return at
		case c == '(' || c == '[' || c == '{':
			open++
		case c == ')' || c == ']' || c == '}':
			if open--; open < 0 {
				return at
			}
		case c >= utf8.RuneSelf:
			if r, _ := utf8.DecodeRune(text[at:]); unicode.IsSpace(r) {
				return at
			}
		default:
			if host, scheme := linkAt(text, at); host >= 0 && (scheme == "" || text[at-1] != '/') {
				return at
			}
		}
	}
	return at
}

func eachAddress(text []byte, yield func([]byte) bool) bool {
	for sign := 0; sign < len(text); sign++ {
		skipped := bytes.IndexByte(text[sign:], '@')
		if skipped < 0 {
			break
		}
		sign += skipped
		start, end := mailboxStart(text[:sign]), sign+1+mailDomainLength(text[sign+1:])
		if start < sign && end > sign+1 && !yield(text[start:end]) {
			return false
		}
	}
	return true
}

// mailboxStart returns where the name starts that text ends with.
func mailboxStart(text []byte) int {
	if hasSuffix(text, `"`) || hasSuffix(text, ")") { // a quoted name, or a comment after one
		rest := text[bytes.LastIndexByte(text, '@')+1 : len(text)-1]
		return len(text) - 1 - len(rest) + max(bytes.LastIndexAny(rest, `"(`), 0)
	}
	start := len(bytes.TrimRightFunc(text, func(r rune) bool { return inName(r) || strings.ContainsRune("+%'=!#$^~*", r) }))
	// Markdown's marks are no part of a name, unless they are all of it.
	if name := bytes.TrimLeft(text[start:], ".'*_~"); len(name) > 0 {
		return len(text) - len(name)
	}
	return start
}

// inName reports whether r can be in a domain, or turn into or vanish from one.
func inName(r rune) bool {
	if r < utf8.RuneSelf {
		return (base64URL | dot).has(byte(r))
	}
	return unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.Cf) || strings.ContainsRune(otherDots, r)
}

const otherDots = "。．｡"

// mailDomainLength returns the length of the domain that text starts with. It is
// 0 for a word with no dot, and for a version as in name@1.2.3.
func mailDomainLength(text []byte) int {
	if hasPrefix(text, "[") {
		if end := skip(text, 1, alnum|dot); end > 1 {
			if end += len(text[end:]) - len(bytes.TrimLeft(text[end:], ":.0123456789abcdefABCDEF")); hasPrefix(text[end:], "]") {
				return end + 1
			}
		}
		return 0
	}
	domain := bytes.TrimRight(text[:len(text)-len(bytes.TrimLeftFunc(text, inName))], ".-_"+otherDots)
	lastDot := bytes.LastIndexAny(domain, "."+otherDots)
	if lastDot < 0 || digit.hasAll(domain[lastDot+1:]) && bytes.Count(domain, []byte(".")) != 3 {
		return 0
	}
	return len(domain)
}
