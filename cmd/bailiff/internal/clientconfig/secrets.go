package clientconfig

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/detect"
)

const (
	mask = "***"

	// A secret may be cut short or wrapped, so any piece of this length is hidden.
	pieceBytes = 8
	// A shorter one is hidden where it is a whole word, down to this length.
	minSecretBytes = 4
)

// Secrets are values to keep out of what is shown.
type Secrets struct {
	pieces map[string]bool
	short  []*regexp.Regexp
}

// add takes a value as it is, and as a finding or an error would quote it.
func (s *Secrets) add(value string) {
	s.addSpelling(value)
	if quoted := strconv.Quote(value); len(quoted) > len(value)+len(`""`) {
		s.addSpelling(quoted[1 : len(quoted)-1])
	}
}

func (s *Secrets) addSpelling(value string) {
	if s.pieces == nil {
		s.pieces = map[string]bool{}
	}
	for i := 0; i+pieceBytes <= len(value); i++ {
		s.pieces[value[i:i+pieceBytes]] = true
	}
	// The last word of "Bearer abcd" is a secret by itself.
	word := value[strings.LastIndexByte(value, ' ')+1:]
	for _, short := range slices.Compact([]string{value, word}) {
		if len(short) >= minSecretBytes && len(short) < pieceBytes && utf8.ValidString(short) {
			s.short = append(s.short, regexp.MustCompile(`(?:^|\W)(`+regexp.QuoteMeta(short)+`)(?:$|\W)`))
		}
	}
}

func (s *Secrets) addFromArguments(argv []string) {
	for i, arg := range argv {
		for _, m := range secretsInArgument(argv, i) {
			s.add(arg[m.Start:m.End])
		}
	}
}

// Hide returns text with the secrets masked, and whatever else looks like one.
func (s Secrets) Hide(text string) string {
	matches := detect.Secret.Append(nil, []byte(text), nil)
	for i := 0; i+pieceBytes <= len(text); i++ {
		if s.pieces[text[i:i+pieceBytes]] {
			matches = append(matches, detect.Match{Start: i, End: i + pieceBytes})
		}
	}
	for _, pattern := range s.short {
		for at := 0; ; { // one space may end a word and start the next
			found := pattern.FindStringSubmatchIndex(text[at:])
			if found == nil {
				break
			}
			matches = append(matches, detect.Match{Start: at + found[2], End: at + found[3]})
			at += found[3]
		}
	}
	return masked(text, matches)
}

func masked(text string, matches []detect.Match) string {
	slices.SortFunc(matches, func(a, b detect.Match) int { return a.Start - b.Start })
	var out strings.Builder
	done := 0
	for i, m := range matches {
		if i == 0 || m.Start > done {
			out.WriteString(text[done:m.Start] + mask)
		}
		done = max(done, m.End)
	}
	return strings.ToValidUTF8(out.String()+text[done:], "")
}
