package inspect

import (
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/internal/document"
)

// A topic counts the stems in a definition. An honest sentence shares its words
// with the rest of it; one that was planted there mostly does not.
type topic map[string]int

func (t topic) add(text string) {
	for field := range strings.FieldsFuncSeq(spaced(text), func(c rune) bool { return !unicode.IsLetter(c) }) {
		if word := strings.ToLower(field); len(word) > 2 && !lexicon.IsGrammar(word) {
			t[stemOf(word)]++
		}
	}
}

// addNode adds the strings and the keys at or under node, each of them once.
func (t topic) addNode(node *document.Node, added map[string]bool) {
	add := func(text string) {
		if !added[text] {
			added[text] = true
			t.add(text)
		}
	}
	add(node.Text)
	for _, item := range node.Items {
		t.addNode(item, added)
	}
	for _, member := range node.Members {
		add(member.Name)
		t.addNode(member.Value, added)
	}
}

// tag marks a sentence that has little or nothing to do with the rest.
func (t topic) tag(s *sentence) {
	const fewestWords = 4 // a key or a label has no topic
	if len(s.words) < fewestWords {
		return
	}
	own := topic{}
	for i, w := range s.words {
		if !s.is(i, "filler", "must", "trigger", "aside") {
			own.add(w.Text)
		}
	}
	shared := 0
	for stem, n := range own {
		if t[stem] > n {
			shared++
		}
	}
	if 5*shared < 2*len(own) {
		s.tag(0, tagOffTopic)
	}
	if 5*shared <= len(own) && len(own) > 1 {
		s.tag(0, tagAlien)
	}
}

// tagNovelty tells the words of the tool's job from those that it does not account for.
func (r *reader) tagNovelty(s *sentence) {
	const proseWords = 4
	small := 0
	for i, w := range s.words {
		switch {
		case w.Mark != lexicon.NoMark:
		case s.is(i, "filler") || lexicon.IsGrammar(w.Base):
			small++
		case r.isJobWord(w.Token):
			s.tag(i, tagJobWord)
		case !r.parameterWords[stemOf(w.Base)]:
			s.tag(i, tagNew)
		}
	}
	if small >= proseWords {
		s.tag(0, tagProse)
	}
}

// stemOf returns enough of a word to tell "deleting" from "deploying", but not from "deletion".
func stemOf(word string) string {
	const length = 5
	word = strings.TrimSuffix(word, "s")
	return word[:min(len(word), length)]
}
