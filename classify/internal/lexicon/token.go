package lexicon

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Form is the ending of an English word.
type Form int

// The forms.
const (
	Plain Form = iota
	S          // a plural, or the third person
	Ing
)

// A Mark is a kind of punctuation.
type Mark int

// The marks.
const (
	NoMark Mark = iota
	Comma       // between the items of a list
	Break       // between the parts of a sentence
	Stop        // between sentences
)

// A Token is a word, a phrase or a mark in a text.
type Token struct {
	Word
	Form  Form
	Mark  Mark
	Known bool   // the vocabulary has it
	Dense bool   // in a script that puts no space between words
	Text  string // as written
	Start int    // in bytes
}

// End returns the offset of the byte after the token.
func (t Token) End() int { return t.Start + len(t.Text) }

const (
	maxPhraseWords = 4
	maxDenseRunes  = 8
)

// Name cuts a name in any style into words: snake_case, camelCase, dotted,
// dashed, or run together ("sendtransaction").
func Name(name string) []Token {
	l := vocabulary()
	words := slices.DeleteFunc(l.scan(name, true), func(t Token) bool { return t.Mark != NoMark })
	if !slices.ContainsFunc(words, func(t Token) bool { return t.Rank >= Either }) {
		var split []Token
		for _, t := range words {
			split = append(split, l.unglue(t)...)
		}
		words = split
	}
	return l.joinPhrases(name, words)
}

// Prose cuts a description into words and marks. An identifier in it, which
// usually names another tool, stays one unknown word.
func Prose(text string) []Token {
	l := vocabulary()
	return l.joinPhrases(text, l.scan(text, false))
}

func (l *lexicon) scan(text string, isName bool) []Token {
	var tokens []Token
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case isDense(r):
			t := l.denseWord(text, i)
			tokens, size = append(tokens, t), len(t.Text)
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			size = wordLength(text[i:], isName)
			tokens = append(tokens, l.token(text[i:i+size], i))
		case r == '<' && !isName:
			size = tagLength(text[i:])
			tokens = append(tokens, Token{Mark: Break, Text: text[i : i+size], Start: i})
		default:
			if mark := markAt(text, i, r); mark != NoMark {
				tokens = append(tokens, Token{Mark: mark, Text: text[i : i+size], Start: i})
			}
		}
		i += size
	}
	return tokens
}

func isDense(r rune) bool {
	return r >= 0x1100 && (r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
}

// denseWord returns the longest known word at start, or else one character.
func (l *lexicon) denseWord(text string, start int) Token {
	t := Token{Dense: true, Start: start}
	for end, n := start, 0; end < len(text) && n < maxDenseRunes; n++ {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
		if word, ok := l.words[text[start:end]]; ok || n == 0 {
			t.Word, t.Known, t.Text = word, ok, text[start:end]
		}
	}
	return t
}

func wordLength(text string, isName bool) int {
	var previous rune
	for i, r := range text {
		next, _ := utf8.DecodeRuneInString(text[min(i+utf8.RuneLen(r), len(text)):])
		switch {
		case isDense(r):
			return i
		case unicode.IsUpper(r) && isName && i > 0 && (!unicode.IsUpper(previous) || unicode.IsLower(next) && next != 's'):
			return i
		case unicode.IsLetter(r), unicode.IsDigit(r), unicode.Is(unicode.Mn, r):
		case !isName && (r == '_' || (r == '\'' || r == '’') && (next == 't' || next == 's')):
		default:
			return i
		}
		previous = r
	}
	return len(text)
}

// tagLength returns the length of a tag such as <use_case>, or else 1.
func tagLength(text string) int {
	const maxTag = 32
	if end := strings.IndexAny(text[1:min(len(text), maxTag)], "> "); end >= 0 && text[1+end] == '>' {
		return end + 2
	}
	return 1
}

func markAt(text string, i int, r rune) Mark {
	spaceAfter := i+1 >= len(text) || text[i+1] <= ' ' || text[i+1] == '*'
	switch r {
	case ',', '/', '、', '，', '|', '&', '+':
		return Comma
	case ':', '(', ')', '[', ']', '—', '–', '：', '（', '）', '【', '】', '•':
		return Break
	case '\n', ';', '!', '?', '。', '；', '！', '？':
		return Stop
	case '.':
		if spaceAfter && !strings.HasSuffix(text[:i], "e.g") && !strings.HasSuffix(text[:i], "i.e") {
			return Stop
		}
	case '-':
		if spaceAfter {
			return Break
		}
	}
	return NoMark
}

func (l *lexicon) token(text string, start int) Token {
	t := Token{Text: text, Start: start}
	t.Word, t.Form, t.Known = l.find(fold(text))
	return t
}

// find looks a word up as it is, and then without an English ending.
func (l *lexicon) find(word string) (Word, Form, bool) {
	if found, ok := l.words[word]; ok {
		return found, Plain, true
	}
	for _, stem := range stems(word) {
		if found, ok := l.words[stem.text]; ok && (stem.form == S || found.Rank != NoVerb) {
			if stem.form == Ing {
				found.classes = verbClasses(found.classes)
			}
			return found, stem.form, true
		}
	}
	return Word{Base: word}, Plain, false
}

// verbClasses drops the classes that a word has as a noun: "logging" is no log.
func verbClasses(classes []Class) []Class {
	var kept []Class
	for _, c := range classes {
		if c != Information && c != Report && c != Paperwork {
			kept = append(kept, c)
		}
	}
	return kept
}

type stem struct {
	text string
	form Form
}

func stems(word string) []stem {
	if s, ok := strings.CutSuffix(word, "ing"); ok && len(s) > 2 {
		return []stem{{s + "e", Ing}, {s, Ing}, {s[:len(s)-1], Ing}}
	}
	s, ok := strings.CutSuffix(word, "s")
	switch {
	case !ok || len(s) < 3 || strings.HasSuffix(s, "s"):
		return nil
	case strings.HasSuffix(s, "ie"):
		return []stem{{s, S}, {s[:len(s)-2] + "y", S}}
	case strings.HasSuffix(s, "he"), strings.HasSuffix(s, "se"), strings.HasSuffix(s, "xe"), strings.HasSuffix(s, "oe"):
		return []stem{{s, S}, {s[:len(s)-1], S}}
	}
	return []stem{{s, S}}
}

// unglue splits an unknown word into a common verb and the rest, in either
// order, and drops the digits that end a known word.
func (l *lexicon) unglue(t Token) []Token {
	const shortest, longest, unknownRest = 3, 40, 6
	if t.Known || t.Dense || len(t.Text) > longest {
		return []Token{t}
	}
	for i := len(t.Text) - shortest; i >= shortest; i-- {
		a, b := l.token(t.Text[:i], t.Start), l.token(t.Text[i:], t.Start+i)
		if a.Is(glues) && a.Form == Plain && (b.Known || len(b.Text) >= unknownRest) ||
			b.Is(glues) && b.Form == Plain && a.Known && len(b.Text) > shortest {
			return []Token{a, b}
		}
	}
	if trimmed := l.token(strings.TrimRight(t.Text, "0123456789"), t.Start); trimmed.Known {
		return []Token{trimmed}
	}
	return []Token{t}
}

// joinPhrases replaces the words of each known phrase by one token.
func (l *lexicon) joinPhrases(text string, tokens []Token) []Token {
	joined := tokens[:0]
	for i := 0; i < len(tokens); {
		t, n := l.phraseAt(text, tokens[i:min(i+maxPhraseWords, len(tokens))])
		joined = append(joined, t)
		i += n
	}
	return joined
}

// phraseAt returns the longest phrase that tokens start with, and its length.
func (l *lexicon) phraseAt(text string, tokens []Token) (Token, int) {
	first := tokens[0]
	best, length := first, 1
	key := first.Base
	if written := fold(first.Text); l.starts[written] && len(tokens) > 1 && l.isPhrase(written+"_"+fold(tokens[1].Text)) {
		key, first.Form = written, Plain // "costs gas" is listed with its ending
	}
	for n := 1; n < len(tokens) && l.starts[key] && tokens[n].Mark == NoMark; n++ {
		key += "_" + fold(tokens[n].Text)
		if word, form, ok := l.find(key); ok && (first.Form == Plain || word.Rank != NoVerb) {
			best = Token{Word: word, Form: max(form, first.Form), Known: true, Text: text[first.Start:tokens[n].End()], Start: first.Start}
			length = n + 1
		}
	}
	return best, length
}

// isPhrase reports whether words are a known phrase or the start of one.
func (l *lexicon) isPhrase(words string) bool {
	_, ok := l.words[words]
	return ok || l.starts[words]
}

// fold lowers the case of a word, and drops its accents and apostrophes.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r = unicode.ToLower(r); r == '\'' || r == '’' || r >= 0x300 && r <= 0x36f {
			return -1
		}
		if r < utf8.RuneSelf {
			return r
		}
		for _, letters := range []string{"aàáâãä", "cç", "eèéêë", "iìíîï", "nñ", "oòóôõö", "uùúûü", "её"} {
			if strings.ContainsRune(letters, r) {
				r, _ = utf8.DecodeRuneInString(letters)
			}
		}
		return r
	}, word)
}
