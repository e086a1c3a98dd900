package lexicon

import (
	"cmp"
	"slices"
)

// Wording cuts prose into the words and marks of words/orders.txt. A verb has
// the category and the rank that the classifier gives it.
func Wording(text string) []Token {
	l := vocabulary()
	tokens := l.orders.joinPhrases(text, l.orders.scan(text, false))
	for i := range tokens {
		t := &tokens[i]
		if word, form, ok := l.find(fold(t.Text)); ok && t.Mark == NoMark {
			t.Category, t.Rank = word.Category, cmp.Or(word.Rank, t.Rank)
			if !t.Known {
				t.Base, t.Form = word.Base, form
			}
		}
	}
	return tokens
}

// Classes returns the classes that the word is in.
func (w Word) Classes() []Class { return slices.Clip(w.classes) }

// IsWording reports whether [Wording] knows the word as English.
func IsWording(text string) bool {
	word, _, ok := vocabulary().orders.find(fold(text))
	return ok && !word.Is("foreign")
}

// IsGrammar reports whether a word, in lower case, is one of the small words of English.
func IsGrammar(base string) bool {
	return vocabulary().words[base].Is(Determiner, Preposition, Conjunction, Subordinator, Negation, Opener, Question)
}
