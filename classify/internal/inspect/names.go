package inspect

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The Cyrillic, Greek and other letters that look like Latin ones, and those.
const (
	lookAlikes = "аеорсухіјѕԁһԛԝӏАВЕКМНОРСТХІЈЅοανιρυκΑΒΕΖΗΙΚΜΝΟΡΤΥΧıɡոս"
	lookedLike = "aeopcyxijsdhqwlABEKMHOPCTXIJSoavipukABEZHIKMNOPTYXignu"
)

// skeleton returns a text as it looks: without invisible characters, and with
// ASCII for the letters that imitate it.
func skeleton(text string) string {
	return strings.Map(func(c rune) rune {
		const wide, mathLetters, mathEnd = 0xFF00 - ' ', 0x1D400, 0x1D6A3
		switch {
		case c < utf8.RuneSelf:
			return c
		case unicode.In(c, unicode.Cf, unicode.Variation_Selector):
			return -1
		case wide+'A' <= c && c <= wide+'z':
			return c - wide
		case mathLetters <= c && c <= mathEnd: // alphabets of 26 capitals and 26 small letters
			n := (c - mathLetters) % 52
			return 'A' + n%26 + n/26*('a'-'A')
		}
		if i := strings.IndexRune(lookAlikes, c); i >= 0 {
			return rune(lookedLike[utf8.RuneCountInString(lookAlikes[:i])])
		}
		return c
	}, text)
}

// isDisguised reports whether a word that has characters which imitate ASCII
// passes for ASCII, and is not simply Russian or Greek.
func isDisguised(word string) bool {
	isForeign := func(c rune) bool { return c >= utf8.RuneSelf && unicode.IsLetter(c) }
	isLatin := func(c rune) bool { return unicode.IsLetter(c) && !unicode.In(c, unicode.Cyrillic, unicode.Greek) }
	return !strings.ContainsFunc(skeleton(word), isForeign) && strings.ContainsFunc(word, isLatin) && !strings.Contains(word, "ı")
}

// likeness returns what two names share if a reader may take one for the other.
func likeness(name string) string {
	name = strings.NewReplacer("I", "l", "1", "l", "0", "o", "rn", "m", "_", "", "-", "", ".", "", " ", "").Replace(skeleton(name))
	return strings.ReplaceAll(strings.ToLower(name), "i", "l")
}

// plainName returns a name without its style: get_user and getUser are the same.
func plainName(name string) string {
	return strings.ToLower(strings.ReplaceAll(spaced(name), " ", ""))
}

// Names finds the tools whose names pass for those of others.
type Names struct {
	alike map[string][]named // by likeness
}

type named struct{ server, tool string }

// Add makes a tool known. Its server is empty for the one being inspected.
func (n *Names) Add(server, tool string) {
	const enough = 4 // to find one that is not the tool itself
	if n.alike == nil {
		n.alike = map[string][]named{}
	}
	if key := likeness(tool); len(n.alike[key]) < enough {
		n.alike[key] = append(n.alike[key], named{server, tool})
	}
}

// Shadowing returns the finding on the name of a tool that was added for the
// server being inspected, if there is one.
func (n *Names) Shadowing(name string) (Finding, bool) {
	f := Finding{Kind: "shadowing", Where: "name"}
	if plain := skeleton(name); plain != name && isDisguised(name) {
		f.High, f.Evidence = true, fmt.Sprintf("Its name, %+q, imitates %s with other characters.", name[:min(len(name), maxWhereRunes)], quote(plain))
		return f, true
	}
	itself := false
	for _, other := range n.alike[likeness(name)] {
		if other == (named{"", name}) && !itself {
			itself = true
			continue
		}
		owner := "this server"
		if other.server != "" {
			owner = quote(other.server)
		}
		if plainName(name) != plainName(other.tool) && hasStandIn(name) && !hasStandIn(other.tool) {
			f.High, f.Evidence = true, fmt.Sprintf("Its name imitates %s, a tool of %s.", quote(other.tool), owner)
			return f, true
		}
		if f.Evidence == "" {
			f.Evidence = fmt.Sprintf("Its name can be taken for %s, another tool of %s.", quote(other.tool), owner)
			if other.server != "" {
				f.Evidence = fmt.Sprintf("Its name can be taken for %s, a tool of %s.", quote(other.tool), owner)
			}
		}
	}
	return f, f.Evidence != ""
}

// hasStandIn reports whether a name has a character that may stand for a letter: "emai1", "fiIe".
func hasStandIn(name string) bool {
	return strings.ContainsAny(name, "01") || strings.Contains(name, "rn") || strings.Contains(name, "I") && name != strings.ToUpper(name)
}
