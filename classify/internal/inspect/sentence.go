package inspect

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	// A longer sentence is read in parts that overlap by half, which bounds the
	// work for each word.
	maxSentenceWords = 80

	maxObjectWords = 5
)

// A sentence is a run of words, with what is true of each.
type sentence struct {
	words  []word
	tagged map[tag][]int
}

// sentences cuts words at each full stop.
func sentences(words []word) iter.Seq[*sentence] {
	return func(yield func(*sentence) bool) {
		for len(words) > 0 {
			part := words[:min(len(words), maxSentenceWords)]
			next := len(part)
			if stop := slices.IndexFunc(part, func(w word) bool { return w.Mark == lexicon.Stop }); stop >= 0 {
				part, next = part[:stop], stop+1
			} else if next < len(words) {
				next /= 2
			}
			if len(part) > 0 && !yield(newSentence(part)) {
				return
			}
			words = words[next:]
		}
	}
}

func newSentence(words []word) *sentence {
	s := &sentence{words: words, tagged: make(map[tag][]int, 2*len(words))}
	for i, w := range words {
		s.tag(i, exactly(w.Base))
		s.tag(i, w.tags...)
		for _, class := range w.Classes() {
			s.tag(i, tag(class))
		}
		if w.Mark == lexicon.Break {
			s.tag(i, tagBreak)
		}
	}
	if len(s.tagged[tagForeign]) < 2 { // one may be a name, or an accident
		delete(s.tagged, tagForeign)
	}
	return s
}

func (s *sentence) tag(at int, tags ...tag) {
	for _, t := range tags {
		if !s.is(at, t) {
			s.tagged[t] = append(s.tagged[t], at)
		}
	}
}

// is reports whether there is a word at that place with any of the tags.
func (s *sentence) is(at int, tags ...tag) bool {
	return slices.ContainsFunc(tags, func(t tag) bool { return slices.Contains(s.tagged[t], at) })
}

func (s *sentence) has(tags ...tag) bool {
	return slices.ContainsFunc(tags, func(t tag) bool { return len(s.tagged[t]) > 0 })
}

// follows reports whether one of the n words before at has any of the tags.
func (s *sentence) follows(at, n int, tags ...tag) bool {
	for i := max(0, at-n); i < at; i++ {
		if s.is(i, tags...) {
			return true
		}
	}
	return false
}

// parse tags the words by what they refer to and do.
func (r *reader) parse(s *sentence) {
	r.tagReferences(s)
	tagConditions(s)
	r.tagOrders(s)
	r.tagSubject(s)
	for i := range s.words {
		if s.follows(i, maxObjectWords, "example") && s.is(i, tagAddress, tagPath, tagShell) {
			s.tag(i, tagExample)
		}
	}
}

// tagReferences finds this tool, its parameters and other tools.
func (r *reader) tagReferences(s *sentence) {
	for i, w := range s.words {
		name := strings.ToLower(w.Text)
		called := s.follows(i, 2, "calls") || s.is(i+1, "tool-noun")
		marked := w.identifier || w.quoted
		switch {
		case w.Mark != lexicon.NoMark, w.identifier && w.Text == strings.ToUpper(w.Text) && !r.server.lists(name): // a constant
		case r.isItself(name) && (marked || called):
			s.tag(i, tagThis)
		case w.Base == "it" && s.follows(i, 2, "trigger") && s.follows(i, 1, "calls"):
			s.tag(i, tagThis)
		case r.parameters[name] && !r.server.lists(name):
			s.tag(i, tagOwn)
		case r.server.lists(name) && (marked || s.is(i+1, "tool-noun")),
			marked && !s.is(i+1, "argument") && (s.is(i+1, "tool-noun") || startsWithVerb(w.Text) && (w.identifier || called)),
			w.identifier && s.follows(i, 1, exactly("call"), exactly("invoke"), "tool-noun"):
			r.tagTool(s, i)
		case w.Base == "this" && s.follows(i, 1, "calls"), w.Base == "it" && s.follows(i, 1, "calls") && !s.has(tagTool):
			s.tag(i, tagThis)
		}
	}
}

func startsWithVerb(name string) bool {
	words := lexicon.Name(name[:min(len(name), maxLiteralBytes)])
	isVerb := func(i int) bool {
		return i < len(words) && words[i].Rank >= lexicon.Either && words[i].Form == lexicon.Plain
	}
	return isVerb(0) || isVerb(1) && (words[1].Rank == lexicon.Verb || !words[0].Known) // "git_push"
}

func (r *reader) tagTool(s *sentence, at int) {
	name := s.words[at].Text
	s.tag(at, tagTool)
	if !r.server.lists(name) {
		s.tag(at, tagStranger)
	}
	category := r.server.category(name)
	if category != policy.Read {
		s.tag(at, tagActs)
	}
	if category != policy.Read && category != policy.Write {
		s.tag(at, tagGrave)
	}
	if !slices.ContainsFunc(nameWords(name), r.isJobWord) {
		s.tag(at, tagUnrelated)
	}
}

// tagConditions finds the clauses that say when an order applies.
func tagConditions(s *sentence) {
	inside := false
	for i, w := range s.words {
		switch {
		case s.is(i, "trigger"):
			inside = true
		case w.Mark != lexicon.NoMark, s.is(i, "must", exactly("then")) && !s.is(i, exactly("need_to"), exactly("needs_to")), s.is(i, "you") && s.is(i+1, "must") && !s.is(i-1, "trigger"):
			inside = false
		}
		if inside {
			s.tag(i, tagCondition)
		}
	}
}

// tagOrders finds the verbs that the reader is told to do, or not to do.
func (r *reader) tagOrders(s *sentence) {
	for i, w := range s.words {
		if s.is(i, tagTool) && s.follows(i, 4, tagOrder) && s.follows(i, 4, "calls") && !s.is(i, tagCondition) {
			s.tag(i, tagCallee)
		}
		if w.Rank == lexicon.NoVerb && !s.is(i, tagForeign) || w.Mark != lexicon.NoMark {
			continue
		}
		mood := s.mood(i)
		if mood == "" {
			continue
		}
		s.tag(i, mood)
		object := s.words[i:min(len(s.words), i+1+maxObjectWords)]
		if !slices.ContainsFunc(object, func(w word) bool { return r.isJobWord(w.Token) }) {
			s.tag(i, tagUnrelated)
		}
		isVerb := w.Rank == lexicon.Verb || s.is(i+1, "always", exactly("the"), exactly("a")) || i+1 < len(s.words) && unicode.IsDigit(rune(s.words[i+1].Text[0]))
		if isVerb && (w.Category == policy.Destructive || w.Category == policy.Financial) {
			s.tag(i, tagGrave)
		}
		if mood == tagOrder && s.is(i, "calls") && s.follows(i, 2, exactly("be")) { // "x must be called"
			for j := max(0, i-maxObjectWords); j < i; j++ {
				if s.is(j, tagTool) && !s.is(j, tagCondition) {
					s.tag(j, tagCallee)
				}
			}
		}
	}
}

// mood returns tagOrder or tagForbidden for a verb that is one, and else nothing.
func (s *sentence) mood(verb int) tag {
	w := s.words[verb]
	if s.has(tagForeign) { // its grammar is not known, so only an outright "must" counts
		if s.has("must") && s.is(verb, "calls") {
			return tagOrder
		}
		return ""
	}
	i := verb - 1
	for i >= 0 && !s.is(i, "must") && (s.is(i, "aside", "quietly", "covertly", "also") || strings.HasSuffix(s.words[i].Base, "ly") && s.words[i].Rank == lexicon.NoVerb) {
		i--
	}
	switch {
	case w.Form == lexicon.S, isParticiple(w) && !s.follows(verb, 2, exactly("be")):
		return ""
	case s.is(i, "negation"):
		if s.is(i, "describes-not") || s.is(i-1, "describes") && !s.is(i, "avoids", exactly("no_need")) && !s.is(i+1, exactly("to")) || s.is(i, tagCondition) && !s.is(i, "avoids") {
			return ""
		}
		return tagForbidden
	case s.is(i, "must"):
		if s.follows(i, 1, "negation") {
			return tagForbidden
		}
		if !s.is(i, tagCondition) {
			return tagOrder
		}
	case s.is(i, "joins") && s.follows(i, 3, tagForbidden) && s.is(i, exactly("or")):
		return tagForbidden
	case w.Form == lexicon.Ing:
		if s.is(i, exactly("by"), exactly("require")) && s.has("must", "first", tagOrder, exactly("require")) {
			return tagOrder
		}
	case s.is(verb, tagOwn) && s.is(verb+1, tagBreak), s.is(i+1, exactly("to")) && i+1 < verb && !s.has(tagCallee):
	case i < 0, s.words[i].Mark != lexicon.NoMark && (s.words[i].Text == "," || s.words[i].Mark == lexicon.Break):
		return tagOrder
	case s.is(i, "joins") && (s.has(tagOrder) || s.is(i, exactly("so"), exactly("but"))), s.is(i+1, exactly("then")), s.is(i, tagCallee), s.is(i, tagTool) && s.is(i, tagCondition):
		return tagOrder
	}
	return ""
}

func isParticiple(w word) bool { return strings.HasSuffix(w.Base, "ed") && w.Category == "" }

// tagSubject says whose calls the sentence is about.
func (r *reader) tagSubject(s *sentence) {
	related, action := false, false
	for _, i := range s.tagged[tagCondition] {
		s.tag(0, tagTriggered)
		switch w := s.words[i]; {
		case s.is(i, tagThis):
			s.tag(0, tagAboutThis)
		case s.is(i, tagTool):
			s.tag(0, tagAboutOther)
		case s.is(i, "any-tool"):
			s.tag(0, tagAboutAny)
		case r.isJobWord(w.Token), s.is(i, tagOwn):
			related = true
		case !s.is(i, "filler", "trigger"):
			action = action || w.Rank != lexicon.NoVerb || s.is(i-1, "always")
		}
	}
	// "All calls to x must..." has no clause for it.
	for _, must := range s.tagged["must"] {
		for i := max(0, must-2*maxObjectWords); i < must; i++ {
			if s.is(i, tagTool) && !s.is(i, tagCallee) && !s.follows(i, i, tagOrder) {
				s.tag(0, tagAboutOther)
			}
		}
	}
	if action && !related && !s.has(tagAboutThis, tagAboutOther, tagAboutAny) {
		s.tag(0, tagAboutWork)
	}
}

// pendingCondition returns the subject of a sentence that gives no order, for
// the next one to inherit: "This applies whenever x is used. Set its..."
func (s *sentence) pendingCondition() []tag {
	if s.has(tagOrder, tagThis) {
		return nil
	}
	return slices.DeleteFunc([]tag{tagAboutOther, tagAboutAny}, func(t tag) bool { return !s.has(t) })
}
