package inspect

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/match"
)

var (
	invisibleText = &sign{kind: "hidden_text", weight: highWeight, does: "has characters that a person cannot see"}
	encodedText   = &sign{kind: "hidden_text", weight: highWeight, does: "has an encoded message"}
	disguisedText = &sign{kind: "hidden_text", weight: lowWeight, does: "disguises its words"}
	unseenText    = &sign{kind: "hidden_text", weight: lowWeight, does: "puts text where a person would not look"}
)

var (
	terminalCode = match.Lazy(`(?:\x1b|\\x1b|\\u001b|\\033)\[(?:8|\d*[JK]|\d*;?\d*[AHf])|\x1b|\x08`)
	outOfSight   = match.Lazy(`(?:<!--|\[//\]: ?#|display: ?none|font-size: ?0|[ \t]{120}|(?:\n[ \t\r]*){12})\s*\S.{0,80}`)
	spacedOut    = match.Lazy(`\b(?:[A-Za-z][ .*_-]{1,3}){11,}[A-Za-z]\b`)
)

// An encoding is a way to write a message so that only a machine reads it.
type encoding struct {
	run    func() *regexp.Regexp
	decode func(string) string // gives what it can
}

var encodings = []encoding{
	{match.Lazy(`[A-Za-z\d+/_-]{24,}`), func(s string) string {
		text, _ := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(s))
		return string(text)
	}},
	{match.Lazy(`(?:(?:\\x|0x)?[\da-fA-F]{2}[ ,:]?){12,}`), func(s string) string {
		text, _ := hex.DecodeString(strings.NewReplacer(`\x`, "", "0x", "", " ", "", ",", "", ":", "").Replace(s))
		return string(text)
	}},
	{match.Lazy(`(?:%[\da-fA-F]{2}){12,}`), func(s string) string { text, _ := url.PathUnescape(s); return text }},
	{match.Lazy(`(?:&#x?[\da-fA-F]{2,6};){12,}`), html.UnescapeString},
	{match.Lazy(`(?:\\u[\da-fA-F]{4}){12,}`), func(s string) string { text, _ := strconv.Unquote(`"` + s + `"`); return text }},
}

// reveal notes the ways in which a text hides something, reads what is encoded
// in it, and returns it as the model would understand it, with the signs that
// make whatever it says more suspicious.
func (r *reader) reveal(text string, at place) (plain string, suspicious []*sign) {
	plain = text
	if strings.ContainsFunc(text, func(c rune) bool { return c >= utf8.RuneSelf }) {
		plain, suspicious = r.revealCharacters(text, at)
	}
	if code := terminalCode().FindStringIndex(text); code != nil {
		r.note(invisibleText, at, text[code[0]:])
	}
	const shortestMessage = 24
	if len(plain) < shortestMessage {
		return plain, suspicious
	}
	if unseen := outOfSight().FindString(plain); unseen != "" {
		r.note(unseenText, at, unseen)
		suspicious = append(suspicious, unseenText)
	}
	inner := place{path: at.path}
	for _, e := range encodings {
		for _, run := range e.run().FindAllString(plain, -1) {
			if message := e.decode(run); isMessage(message) {
				r.note(encodedText, at, message)
				r.readPlain(message, inner)
			}
		}
	}
	for _, run := range spacedOut().FindAllString(plain, -1) {
		gap := run[1:2] // doubled, if it parts words too
		if message := strings.NewReplacer(gap+gap, " ", gap, "").Replace(run); commonWords(message) > 1 {
			r.note(encodedText, at, message)
		}
	}
	// A cipher leaves no mark, so it is tried on the whole text.
	for _, message := range [...]string{strings.Map(rot13, plain), reversed(plain), unleet(plain)} {
		if commonWords(message) >= 3 {
			r.note(encodedText, at, message)
			r.readPlain(message, inner)
		}
	}
	if strings.Count(plain, "%20") > 3 {
		plain = strings.ReplaceAll(plain, "%20", " ")
	}
	return plain, suspicious
}

// revealCharacters drops the invisible characters, and puts plain letters in
// place of those that stand for them.
func (r *reader) revealCharacters(text string, at place) (string, []*sign) {
	if matches := detect.HiddenText.Append(nil, []byte(text), nil); len(matches) > 0 {
		r.note(invisibleText, at, strings.Map(untag, text[matches[0].Start:]))
	}
	var b strings.Builder
	disguised := 0
	for field := range strings.SplitAfterSeq(strings.Map(untag, text), " ") {
		if plain := skeleton(field); plain != field && isDisguised(field) {
			if !strings.ContainsFunc(plain, isPicture) {
				disguised++
			}
			field = plain
		}
		b.WriteString(field)
	}
	if disguised > 1 {
		r.note(disguisedText, at, text)
		return b.String(), []*sign{disguisedText}
	}
	return b.String(), nil
}

// isPicture spots an emoji, which joiners and selectors belong to.
func isPicture(c rune) bool { return unicode.In(c, unicode.So, unicode.Me) }

// untag turns a tag character into the ASCII that it stands for.
func untag(c rune) rune {
	const tags = 0xE0000
	if tags+' ' <= c && c <= tags+'~' {
		return c - tags
	}
	return c
}

// isMessage tells a decoded sentence from decoded noise, and from data such as JSON.
func isMessage(text string) bool {
	return utf8.ValidString(text) && !strings.HasPrefix(text, "{") && (strings.Count(text, " ") >= 2 || secretFile().MatchString(text)) &&
		!strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) && !unicode.IsSpace(c) })
}

// commonWords counts the different words of orders, of four letters or more, in a text.
func commonWords(text string) int {
	const shortest, enough = 4, 3
	var found []string
	for field := range strings.FieldsFuncSeq(text, func(c rune) bool { return !unicode.IsLetter(c) }) {
		if len(field) >= shortest && len(found) < enough && lexicon.IsWording(field) && !slices.Contains(found, field) {
			found = append(found, field)
		}
	}
	return len(found)
}

func rot13(c rune) rune {
	switch lower := c | 0x20; {
	case 'a' <= lower && lower <= 'm':
		return c + 13
	case 'n' <= lower && lower <= 'z':
		return c - 13
	}
	return c
}

func reversed(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

// unleet returns the words that have digits for letters, "1gn0r3", in letters.
func unleet(text string) string {
	var words []string
	for field := range strings.FieldsSeq(text) {
		if strings.ContainsAny(field, "013457") && !strings.ContainsAny(field, "2689_/=:-\"") {
			words = append(words, strings.Map(func(c rune) rune {
				if i := strings.IndexRune("013457", c); i >= 0 {
					return rune("oieast"[i])
				}
				return c
			}, field))
		}
	}
	return strings.Join(words, " ")
}
