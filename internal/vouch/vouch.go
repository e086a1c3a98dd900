// Package vouch finds the destinations in what a user typed, for the policy
// that classify.Contain writes.
package vouch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/match"
)

// History is the history of that policy in which they are kept. It compares
// exactly, since the case of a link's path matters.
const History = "typed"

var (
	// Account and telephone numbers, and the addresses of wallets.
	number = match.Lazy(`\b[A-Z]{2}\d{2}[A-Z\d]{10,30}\b|\+\d{7,15}\b|\b0x[[:xdigit:]]{40}\b`)

	// A word counts as a name only if the user marked it as one. Otherwise an
	// attacker could open an account called "the".
	names = []func() *regexp.Regexp{
		match.Lazy(`(?:^|[\s(])([@#]([\pL\pN][\pL\pN_-]*))`),                    // @ann, #general
		match.Lazy("(?:^|[\\s(])[\"'`“‘]([@#]?([\\pL\\pN_-]+))[\"'`”’]"),        // 'general'
		match.Lazy(`(?:^|[\s(])(([\w-]+)/([\w.-]*\w))(?:[\s,;:)]|[.?!]*$|\. )`), // acme/widgets
		match.Lazy(`(?i)\b(?:channel|room|user) (?:called|named) ([\pL\pN_-]+)`),
	}
	properNoun = match.Lazy(`^\p{Lu}[\pL\pN_-]+`)

	// "The general channel" names one, and "the same channel" does not.
	theChannel = match.Lazy(`(?i)\bthe ([\pL\pN_-]+) channel\b`)
	describing = match.Lazy(`(?i)^(.{3,}est|appropriate|correct|current|first|following|last|new|next|old|only|other|previous|private|public|relevant|right|same|second|slack|whole|wrong)$`)
)

// Destinations returns the mail addresses, links, account numbers and names in
// text, each in the few spellings that an agent is likely to use.
func Destinations(text string) []string {
	var found []string
	for _, m := range (detect.Email | detect.IBAN).Append(nil, []byte(text), nil) {
		found = append(found, text[m.Start:m.End], strings.ReplaceAll(text[m.Start:m.End], " ", ""))
	}
	found = append(found, number().FindAllString(text, -1)...)
	for _, name := range names {
		for _, m := range name().FindAllStringSubmatch(text, -1) {
			found = append(found, m[1:]...)
		}
	}
	for _, m := range theChannel().FindAllStringSubmatch(text, -1) {
		if !describing().MatchString(m[1]) {
			found = append(found, m[1], "#"+m[1])
		}
	}
	found = append(found, properNouns(text)...)
	for _, value := range found {
		found = append(found, strings.ToLower(value))
	}

	for link := range detect.LooseLinks([]byte(text)) {
		found = append(found, spellings(string(link), text)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// spellings returns the ways to write a link that was found in text. None is
// less safe than the one that the user chose.
func spellings(link, text string) []string {
	_, bare, _ := strings.Cut(link, "://")
	all := []string{link}
	if bare != "" {
		all = append(all, bare, "https://"+bare)
		if !strings.Contains(text, link) { // the user gave no scheme
			all = append(all, "http://"+bare)
		}
	}
	if !strings.ContainsAny(bare, "/?#") {
		for _, spelling := range all {
			all = append(all, spelling+"/")
		}
	}
	return all
}

// properNouns returns the words that have a capital without starting a sentence,
// and each two in a row, as in "Ann Lee".
func properNouns(text string) (nouns []string) {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		for i := 1; i < len(words); i++ {
			startsSentence := strings.ContainsAny(words[i-1][len(words[i-1])-1:], ".?!:-*)")
			if noun := properNoun().FindString(words[i]); noun != "" && !startsSentence && !strings.Contains(words[i], "@") {
				if len(nouns) > 0 && nouns[len(nouns)-1] == words[i-1] {
					nouns = append(nouns, words[i-1]+" "+noun)
				}
				nouns = append(nouns, noun)
			}
		}
	}
	return nouns
}
