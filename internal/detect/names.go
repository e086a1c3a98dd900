package detect

import (
	"bytes"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/match"
)

// Secrecy is what a name says of the value that it is given.
type Secrecy uint8

// The degrees of secrecy.
const (
	NotSecret Secrecy = iota
	IfOpaque          // as for token, which a parser has too: only a value that is no word
	Always            // as for password: any value but a placeholder
)

type nameEnding struct {
	text    string
	secrecy Secrecy
}

// nameEndings are how names end, by their last letter. The first to fit counts.
var nameEndings = func() (byLastByte [256][]nameEnding) {
	add := func(secrecy Secrecy, stem string, qualifiers string) {
		for qualifier := range strings.SplitSeq(qualifiers, " ") {
			last := stem[len(stem)-1]
			byLastByte[last] = append(byLastByte[last], nameEnding{qualifier + stem, secrecy})
		}
	}
	add(NotSecret, "token", "page paging pagination next prev previous continuation continue cursor marker scroll "+
		"resume sync delta skip start starting change progress idempotency request cancel cancellation publickey")
	add(Always, "token", "access api auth bearer bot private refresh secret session")
	add(Always, "key", "access account api app auth encryption license master private secret shared signing subscription")
	add(Always, "pass", "admin db mail mysql redis root smtp user")
	add(NotSecret, "pass", "by com")
	add(NotSecret, "auth", "o")
	for stem := range strings.FieldsSeq("password passwd passphrase passcode pwd secret secretkeybase") {
		add(Always, stem, "")
	}
	for stem := range strings.FieldsSeq("token auth authorization credential credentials pass keydata") {
		add(IfOpaque, stem, "")
	}
	return byLastByte
}()

// nameTails may follow the part of a name that matters, as in API_KEY_PROD.
var nameTails = [...]string{"prod", "production", "staging", "dev", "live", "value", "confirmation"}

// SecrecyOf reads the name of a member, a variable or a header. It goes by the
// letters at its end.
func SecrecyOf(name []byte) Secrecy {
	var buffer [32]byte
	first := len(buffer)
	for i := len(name) - 1; i >= max(0, len(name)-len(buffer)); i-- {
		if letter.has(name[i]) {
			first--
			buffer[first] = name[i] | ' '
		}
	}
	letters := buffer[first:]
	for _, tail := range &nameTails {
		if hasSuffix(letters, tail) {
			letters = letters[:len(letters)-len(tail)]
		}
	}
	if len(letters) == 0 || string(letters) == "pass" { // as a test runner prints it
		return NotSecret
	}
	for _, ending := range nameEndings[letters[len(letters)-1]] {
		if hasSuffix(letters, ending.text) {
			return ending.secrecy
		}
	}
	if hasSuffix(name, "_KEY") && !containsAny(name, "PUB") { // as in an environment; a key in JSON is mostly an id
		return IfOpaque
	}
	return NotSecret
}

// judgedBytes is how much of a value decides whether it is a secret.
const judgedBytes = 96

// Append adds the secret in value, which is all that a name of this secrecy was
// given, to matches. A scheme before it, as in a header, stays.
func (s Secrecy) Append(matches []Match, value []byte) []Match {
	start := 0
	if scheme := skip(value, 0, letter); s == IfOpaque && hasPrefix(value[scheme:], " ") {
		start = scheme + 1
	}
	if s.holds(value[start:]) {
		return append(matches, Match{start, len(value), Secret.Name()})
	}
	return matches
}

// holds reports whether value, given literally to a name of this secrecy, is a secret.
func (s Secrecy) holds(value []byte) bool {
	const shortestPassword, shortestOpaque, longerThanWords = 4, 8, 24
	value = value[:min(len(value), judgedBytes)]
	switch {
	case s == NotSecret || len(value) < shortestPassword:
		return false
	case s == IfOpaque:
		opaque := digit.hasAny(value) && letter.hasAny(value) || looksRandom(value) || len(value) >= longerThanWords && alnum.hasAll(value)
		if len(value) < shortestOpaque || !opaque || space.hasAny(value) {
			return false
		}
	}
	return !isPlaceholder(value) && !isSentence(value) && !isLocation(value) && !isVersion(value)
}

// isPlaceholder reports whether value stands for a secret that is elsewhere.
func isPlaceholder(value []byte) bool {
	value = value[:min(len(value), judgedBytes)]
	if isSubstitution(value) || len(bytes.Trim(value, "xX*.#-_•…")) == 0 {
		return true
	}
	if (capital | underscore).hasAll(value) && underscore.hasAny(value) {
		return true // the name of a variable
	}
	folded := match.AppendFold(make([]byte, 0, judgedBytes), value)
	if containsAny(folded, "xxxxx", "****", "...", "…", "[redacted") || slices.Contains(standInWords, string(folded)) {
		return true
	}
	return !digit.hasAny(value) && containsAny(folded, "your", "example", "placeholder", "redacted", "changeme", "change-me", "change_me", "replace", "dummy")
}

var standInWords = strings.Fields("true false null none undefined empty string number boolean object required optional " +
	"hidden masked todo pass passwd password pwd secret token key apikey api_key api-key value")

// isSubstitution reports whether value is what a shell or a template fills in.
func isSubstitution(value []byte) bool {
	if len(value) < 2 {
		return false
	}
	first, rest, last := value[0], value[1:], value[len(value)-1]
	switch first {
	case '$':
		return rest[0] == '{' || rest[0] == '(' || (capital | digit | underscore).hasAll(rest) || (letter | underscore | dot).hasAll(rest)
	case '%':
		return rest[0] == '(' || last == '%' || len(rest) == 1
	case '#':
		return rest[0] == '{'
	case '<', '{', '[':
		return rest[0] == first || (letter | underscore | dash | dot | blank).hasAll(bytes.TrimRight(rest, ">}]"))
	}
	return false
}

// isSentence reports whether value is a label or a description, and not a passphrase.
func isSentence(value []byte) bool {
	last := value[len(value)-1]
	return blank.hasAny(value) && (capital.has(value[0]) && !digit.hasAny(value) || last == '.' || last == ':' || blank.has(last) ||
		containsAny(value, "password", "secret", "token", " key"))
}

// isLocation reports whether value says where a secret is kept.
func isLocation(value []byte) bool {
	scheme := skip(value, 0, small)
	if scheme > 0 && hasPrefix(value[scheme:], "://") || hasPrefix(value, "arn:") {
		return true
	}
	path := bytes.TrimLeft(value, ".~")
	return hasPrefix(path, "/") && (dotted | plusSlash).hasAll(path) && !looksRandom(path)
}

// isVersion reports whether value is a package's version, as in a lock file.
func isVersion(value []byte) bool {
	value = bytes.TrimLeft(bytes.TrimPrefix(value, []byte("npm:")), "^~<>=v ")
	end := skip(value, 0, digit|dot)
	return bytes.Count(value[:end], []byte(".")) == 2 && digit.has(value[0]) && (end == len(value) || !alnum.has(value[end])) ||
		hasPrefix(value, "workspace:")
}
