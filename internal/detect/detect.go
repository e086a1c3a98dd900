// Package detect finds secrets, card and account numbers, mail addresses and
// hidden characters in text.
//
// One pass over the text serves all kinds. It stops at a few marks, and at words
// that start as something might, and asks the recognisers that could begin there.
// Each of those reads a bounded stretch or never reads the same stretch twice, so
// the time is linear in the text.
package detect

import (
	"math/bits"
	"slices"

	"github.com/toolbailiff/bailiff/internal/work"
)

// Kinds is a set of the things that can be found.
type Kinds uint8

// The kinds.
const (
	Secret Kinds = 1 << iota
	Card
	IBAN
	Email
	HiddenText

	All = HiddenText<<1 - 1
)

var kindNames = [...]string{"secret", "card", "iban", "email", "hidden_text"}

// Names returns the names that policies give the kinds.
func Names() []string { return slices.Clone(kindNames[:]) }

// Named returns the kind of that name, or the empty set.
func Named(name string) Kinds {
	if i := slices.Index(kindNames[:], name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Name returns the name of the first kind in a set, which must not be empty.
func (k Kinds) Name() string { return kindNames[bits.TrailingZeros8(uint8(k))] }

// A Match is a stretch of text, in bytes, with the name of what it holds.
type Match struct {
	Start, End int
	Kind       string
}

// Append adds what text holds of these kinds to matches. They come in no
// particular order, and may overlap. If the meter stops, some are missing.
func (k Kinds) Append(matches []Match, text []byte, meter *work.Meter) []Match {
	const stretch, bytesPerStep = 4096, 2
	s := scanner{text: text, kinds: k, matches: matches}
	for at := 0; k != 0 && at < len(text); {
		end := min(at+stretch, len(text))
		if !meter.Spend(1 + (end-at+s.reread)/bytesPerStep) {
			break
		}
		s.reread = 0
		at = s.scan(at, end)
	}
	return s.matches
}

type scanner struct {
	text    []byte
	kinds   Kinds
	matches []Match

	// How far the recognisers that can read a long way have read.
	tokenEnd, jwtEnd, valueEnd, userInfoEnd int

	reread    int // the bytes that recognisers have judged since the meter was told
	direction direction
}

// scan reads from at to end or a little further, and returns where it stopped.
func (s *scanner) scan(at, end int) int {
	for at = nextStop(s.text, at, end); at < end; {
		at = nextStop(s.text, s.look(at), end)
	}
	return at
}

// look judges the word or the mark at at, and returns where to go on.
func (s *scanner) look(at int) int {
	switch class := classes[s.text[at]]; {
	case class&alnum != 0:
		end := skip(s.text, at+1, alnum)
		s.word(at, end)
		return end
	case class&mark != 0:
		return s.mark(at)
	}
	return at + 1
}

// word looks at what starts with a run of letters and digits. Only the
// words that [stopBytes] knows of come here.
func (s *scanner) word(start, end int) {
	const shortest = 10 // nothing that starts with a word is shorter
	if len(s.text)-start < shortest {
		return
	}
	word := s.text[start:end]
	if digit.has(word[0]) {
		if s.wants(Card) {
			s.card(start)
		}
		if s.wants(Secret) {
			s.botToken(start, end)
		}
		return
	}
	if s.wants(Secret) {
		if formats := formatsAt(s.text[start:]); formats != nil {
			s.serviceToken(start, formats)
		}
		switch {
		case word[0] == 'e' && len(word) > 3 && word[2] == 'J':
			s.jwt(start)
		case lower(word[0]) == 'b' && (len(word) == len("basic") || len(word) == len("bearer")):
			s.credentials(start, end)
		}
	}
	if len(word) >= 4 && digit.has(word[2]) && s.wants(IBAN) {
		s.iban(start)
	}
}

// mark looks at what stands around a mark, and returns where to go on.
func (s *scanner) mark(at int) int {
	switch c := s.text[at]; {
	case c == '@':
		if s.wants(Email) {
			s.email(at)
		}
	case c > '~':
		if s.wants(HiddenText) {
			return s.hidden(at)
		}
	case c == ':' && hasPrefix(s.text[at:], "://"):
		s.userInfo(at + len("://"))
	case !s.wants(Secret):
	case c == '-':
		s.privateKey(at)
	default:
		s.assignment(at)
	}
	return at + 1
}

func (s *scanner) wants(kind Kinds) bool { return s.kinds&kind != 0 }

func (s *scanner) found(kind Kinds, start, end int) {
	s.matches = append(s.matches, Match{start, end, kind.Name()})
}

// at returns the byte at i, and 0 outside the text.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.text)) {
		return s.text[i]
	}
	return 0
}

// upTo returns the text up to end, or all of it.
func (s *scanner) upTo(end int) []byte { return s.text[:min(end, len(s.text))] }
