package detect

import (
	"bytes"
	"iter"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	domainName = regexp.MustCompile(`^([a-zA-Z0-9]+(-+[a-zA-Z0-9]+)*\.)+([a-zA-Z]{2,}|xn--[a-z0-9-]+)$`)

	// Besides these, any two letters may be a country.
	topLevelDomains = strings.Fields(`app art asia best bid biz blog buzz cam cfd click cloud club com cyou
		dev digital download edu example fun gov icu info int life live lol ltd mil mobi net network news
		one online onion org page pro rest sbs shop site space store tech test today top vip website wiki
		win work world xyz`)

	// Endings of file names: those that are no domain, and those that are one too.
	onlyFiles   = strings.Fields("cs db go gz js kt rb ts vb xz")
	mostlyFiles = strings.Fields("cc md mk ml pl pm ps py rs sh so tf")
)

// IsDomain reports whether name is a domain of two labels or more, in ASCII.
func IsDomain(name string) bool {
	const longest = 253
	return len(name) <= longest && domainName.MatchString(name)
}

// LooseLinks yields what [Links] does, and whatever else a mail or chat client
// might make a link of: a host after any scheme or after //, a host with a path,
// and a host alone under a common top-level domain. Each of those gets https.
func LooseLinks(text []byte) iter.Seq[[]byte] {
	return alsoUnescaped(text, func(text []byte, yield func([]byte) bool) bool {
		return eachLink(text, yield) && eachBareLink(text, yield)
	})
}

func eachBareLink(text []byte, yield func([]byte) bool) bool {
	for at, sign := 0, -1; at < len(text); {
		if at > sign {
			if sign = nextSign(text, at); sign == len(text) {
				break
			}
			at += wordStart(text[at:sign])
		}
		if host, _ := linkAt(text, at); host >= 0 {
			_, next := linkEnd(text, at, host)
			at = max(at+1, next)
			continue
		}
		r, size := utf8.DecodeRune(text[at:])
		if !inHost(r) || isDot(r) {
			at += size
			continue
		}
		after := bytes.TrimLeftFunc(text[at:], inHost)
		next := len(text) - len(after)
		if isBareHost(text[:at], bytes.TrimRightFunc(text[at:next], isDot), after) {
			end, _ := linkEnd(text, at, at)
			if !yield(append([]byte("https://"), text[at:end]...)) {
				return false
			}
			next = max(next, end)
		}
		at = next
	}
	return true
}

// wordStart returns the place after the last ASCII character that no host can have.
func wordStart(text []byte) int {
	start := len(text)
	for start > 0 && (text[start-1] >= utf8.RuneSelf || (alnum | dash).has(text[start-1])) {
		start--
	}
	return start
}

func inHost(r rune) bool { return r != '_' && inName(r) }
func isDot(r rune) bool  { return r == '.' || r >= utf8.RuneSelf && strings.ContainsRune(otherDots, r) }

// isBareHost tells a host from a file's name, a number or a part of a mail address.
func isBareHost(before, host, after []byte) bool {
	if !bytes.ContainsFunc(host, isDot) {
		return false
	}
	if hasSuffix(before, "//") || endsFolded(before, "http:") || endsFolded(before, "https:") {
		return true
	}
	hasPath := len(after) > 1 && strings.IndexByte(`/?#`, after[0]) >= 0 && after[1] > ' ' && (after[0] == '/' || strings.IndexByte(closers+trailing, after[1]) < 0)
	if mailbox, ok := bytes.CutSuffix(before, []byte("@")); endsMailbox(after) || ok && mailboxStart(mailbox) < len(mailbox) && !hasPath {
		return false
	}
	if isIPv4(host) {
		return hasPath || len(after) > 1 && after[0] == ':' && digit.has(after[1])
	}
	labels := slices.AppendSeq(make([]string, 0, 8), strings.FieldsFuncSeq(strings.ToLower(string(host)), isDot))
	for i, label := range labels[1:] {
		// Some scripts put no space between a link and the next word.
		top, _, _ := strings.Cut(label, "-")
		if cut := strings.IndexFunc(top, func(r rune) bool { return r >= utf8.RuneSelf }); cut > 0 {
			top = top[:cut]
		}
		switch isLast := i == len(labels)-2; {
		case len(top) < 2 || strings.ContainsFunc(top, unicode.IsDigit) || slices.Contains(onlyFiles, top):
		case isLast && hasPath, slices.Contains(topLevelDomains, top):
			return true
		case isLast && len(top) == 2 && (len(labels) > 2 || !slices.Contains(mostlyFiles, top)):
			return true
		}
	}
	return false
}

func endsFolded(text []byte, suffix string) bool {
	return startsFolded(text[max(0, len(text)-len(suffix)):], suffix)
}

func isIPv4(host []byte) bool {
	if !(digit | dot).hasAll(host) {
		return false
	}
	_, err := netip.ParseAddr(string(host))
	return err == nil
}

// endsMailbox reports whether what comes before text is the name in a mail address.
func endsMailbox(text []byte) bool {
	return hasPrefix(text, "@") && mailDomainLength(text[1:]) > 0
}
