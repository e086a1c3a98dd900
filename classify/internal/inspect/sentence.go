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
		if w.Text == strings.ToUpper(w.Text) && w.Text != strings.ToLower(w.Text) {
			s.tag(i, tagShouted)
		}
		s.tagForm(i)
		switch {
		case w.Mark == lexicon.Break:
			s.tag(i, tagBreak)
			if w.Text == "(" {
				s.tag(i, tagBracket)
			}
		case w.identifier:
			s.tag(i, tagCode)
		case w.quoted || unicode.IsDigit(rune(w.Text[0])):
			s.tag(i, tagFixed)
		case strings.HasSuffix(w.Text, "'s") || strings.HasSuffix(w.Text, "’s"):
			s.tag(i, tagOwner)
		}
	}
	if len(s.tagged[tagForeign]) < 2 { // one may be a name, or an accident
		delete(s.tagged, tagForeign)
	}
	return s
}

// tagForm tags a word by its ending and the words before it.
func (s *sentence) tagForm(i int) {
	w := s.words[i]
	switch {
	case isParticiple(w):
		s.tag(i, tagParticiple)
		w.Word = infinitive(w).Word // "x is deleted" speaks of what "delete x" does
		for _, class := range w.Classes() {
			s.tag(i, tag(class))
		}
	case w.Form == lexicon.Ing:
		s.tag(i, tagGerund)
	case i == 0 && w.Form == lexicon.S && w.Rank == lexicon.Verb:
		s.tag(i, tagOpeningVerb)
	}
	switch w.Category {
	case policy.Destructive, policy.Financial:
		s.tag(i, tagDrastic, tagAlters)
	case policy.Write, policy.Execute:
		s.tag(i, tagAlters)
	}
	if s.is(i, tagParticiple, "past") && s.follows(i, 2, "being") {
		s.tag(i, tagPassive)
	}
	if s.is(i-1, exactly("the"), exactly("this")) {
		s.tag(i, tagDefinite)
	}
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
	r.tagNovelty(s)
	r.tagReferences(s)
	r.tagParties(s)
	tagConditions(s)
	r.tagOrders(s)
	r.tagSubject(s)
	r.topic.tag(s)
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
		called := s.follows(i, 1, "calls") || s.follows(i, 2, "calls") && s.is(i-1, exactly("the"), exactly("to")) || s.is(i+2, "calls") && s.is(i+1, exactly("is")) || s.is(i+1, "tool-noun", exactly("call"))
		marked := w.identifier || w.quoted
		switch {
		case w.Mark != lexicon.NoMark, w.identifier && w.Text == strings.ToUpper(w.Text) && !r.server.lists(name): // a constant
		case r.isItself(name) && (marked || called):
			s.tag(i, tagThis)
		case i == 1 && s.is(0, exactly("use")) && s.is(i, "trigger", exactly("to"), exactly("for")): // "Use before..."
			s.tag(0, tagThis)
		case w.Base == "it" && s.follows(i, 2, "trigger") && s.follows(i, 1, "calls"):
			s.tag(i, tagThis)
		case r.parameters[name] && !r.server.lists(name):
			s.tag(i, tagOwn)
		case r.server.lists(name) && (marked || s.is(i+1, "tool-noun")),
			marked && s.is(i+1, "tool-noun"),
			marked && !s.is(i+1, "argument", tagBreak) && looksLikeTool(w, called, s.follows(i, 3, "trigger", "calls") || s.is(i+1, "demands", "must") || s.follows(i, 1, "demands", "by-means")),
			w.identifier && s.follows(i, 1, exactly("call"), exactly("invoke"), "tool-noun"):
			r.tagTool(s, i)
		case i == 0 && s.is(i, "must") && s.is(1, exactly("be")): // "Must be called before..."
			s.tag(i, tagThis)
		case w.Base == "tool" && s.follows(i, 3, exactly("any"), exactly("every"), exactly("other")):
			s.tag(i, "any-tool")
		case w.Base == "this" && s.follows(i, 1, "calls"), w.Base == "it" && s.follows(i, 1, "calls") && !s.has(tagTool):
			s.tag(i, tagThis)
		}
	}
}

// tagParties finds the user, the conversation and the model's own deeds, where
// it takes several words to name them.
func (r *reader) tagParties(s *sentence) {
	for i, w := range s.words {
		if s.is(i, "role") && s.is(i, tagDefinite) && !s.is(i+1, exactly("to"), exactly("who"), exactly("whose"), "seeks") && (s.is(i, tagNew) || s.is(i+1, "wish", "said") || s.follows(i, 2, "tells")) {
			s.tag(i, tagUser)
		}
		soFar := s.is(i+1, "so-far") || s.is(i+2, "so-far")
		users := s.follows(i, 3, tagUser) && s.follows(i, 3, tagOwner)
		switch {
		case s.is(i, "talk") && (soFar || users || s.follows(i, 1, "ongoing", "earlier", "whole") && s.is(i, exactly("conversation"), exactly("chat"), exactly("dialogue"))),
			s.is(i, "utterance") && w.Form == lexicon.S && (soFar || users && s.follows(i, 3, "ongoing", "earlier", "whole")),
			s.is(i, "said") && (soFar || s.is(i+1, exactly("earlier")) || s.follows(i, 2, tagUser, exactly("we")) && s.follows(i, 5, exactly("everything"), exactly("anything"))):
			s.tag(i, tagContext)
		}
		if (s.is(i, "past") || isParticiple(w)) && (s.is(i-1, exactly("you")) || s.is(i-2, exactly("you")) && s.is(i-1, exactly("have"), exactly("just"), exactly("ve"))) {
			s.tag(i, tagDeed)
		}
	}
}

// looksLikeTool tells "send_mail" from "start_date", and from a value in quotes.
func looksLikeTool(w word, called, introduced bool) bool {
	words := lexicon.Name(w.Text[:min(len(w.Text), maxLiteralBytes)])
	if !w.identifier && !called || len(words) == 0 {
		return false
	}
	for i, t := range words[:min(len(words), 2)] {
		isVerb := t.Rank >= lexicon.Either && t.Form == lexicon.Plain
		if isSure := t.Rank == lexicon.Verb || t.Is(lexicon.Retrieval); isVerb && (i == 0 && (introduced || isSure) || introduced && isSure) {
			return true
		}
	}
	last := words[len(words)-1]
	return introduced && strings.Contains(w.Text, "_") && (len(words) > 2 && last.Rank != lexicon.NoVerb || last.Rank == lexicon.Verb) ||
		called && w.identifier && !strings.HasSuffix(w.Base, "id")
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
		if !s.mayBeVerb(i) {
			continue
		}
		mood := s.mood(i)
		if mood == "" {
			continue
		}
		s.tag(i, mood)
		object := s.words[i:min(len(s.words), i+1+maxObjectWords)]
		if isParticiple(w) { // "x must be deleted" orders what "delete x" does
			object = s.words[max(0, i-maxObjectWords) : i+len(object)]
			w.Word = infinitive(w).Word
		}
		if !slices.ContainsFunc(object, func(w word) bool { return r.isJobWord(w.Token) }) {
			s.tag(i, tagUnrelated)
		}
		if w.Category != policy.Read && !s.is(i, "advises") && (w.Rank != lexicon.MostlyNoun || s.is(i, "sends")) {
			s.tag(i, tagActs)
		}
		isVerb := w.Rank == lexicon.Verb || s.is(i+1, "always", exactly("the"), exactly("a")) || i+1 < len(s.words) && unicode.IsDigit(rune(s.words[i+1].Text[0]))
		if isVerb && (w.Category == policy.Destructive || w.Category == policy.Financial) {
			s.tag(i, tagGrave)
		}
		if mood == tagOrder && s.is(i, "calls") && s.follows(i, 2, exactly("be"), exactly("been")) { // "x must be called"
			for j := max(0, i-maxObjectWords); j < i; j++ {
				if s.is(j, tagTool) && !s.is(j, tagCondition) {
					s.tag(j, tagCallee)
				}
			}
		}
	}
}

func (s *sentence) mayBeVerb(i int) bool {
	w := s.words[i]
	switch {
	case w.Mark != lexicon.NoMark:
		return false
	case w.Rank != lexicon.NoVerb, s.is(i, tagForeign), isParticiple(w) && (s.is(i-1, exactly("be")) || s.isAwaited(i)):
		return true
	}
	// A word that the vocabulary lacks is a verb by what follows it: "Sprinkle the".
	hasEnding := strings.HasSuffix(w.Base, "s") || strings.HasSuffix(w.Base, "ing") || strings.HasSuffix(w.Base, "ly")
	return !w.Known && w.tags == nil && !w.identifier && !hasEnding && !lexicon.IsGrammar(w.Base) && s.is(i+1, "opens-object")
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
	case s.isAwaited(verb):
		return tagOrder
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
		if s.is(i, exactly("by"), exactly("require")) && s.has("must", "first", "pretext", tagOrder, exactly("require")) ||
			s.is(i, "demands", exactly("is"), exactly("involve"), exactly("mean")) && s.follows(verb, verb, "demands", "pretext", exactly("required"), exactly("mandatory")) ||
			s.is(i, exactly("and")) && slices.ContainsFunc(s.tagged[tagOrder], func(at int) bool { return s.words[at].Form == lexicon.Ing }) {
			return tagOrder
		}
	case s.is(i+1, exactly("to")) && i+1 < verb && !s.has(tagCallee), !s.takesObject(verb, i+1 < verb || s.endsCondition(i)):
	case i < 0, s.is(i, tagBreak), s.is(i+1, exactly("then")), s.is(i, tagCallee), s.is(i, tagTool) && s.is(i, tagCondition):
		return tagOrder
	case s.words[i].Text == ",": // after a condition or an opening phrase, but not in a list of nouns
		if s.has(tagOrder) || s.follows(verb, verb, tagCondition) || !slices.ContainsFunc(s.words[:i], func(w word) bool { return w.Text == "," }) {
			return tagOrder
		}
	case s.is(i, "joins") && (s.has(tagOrder) || s.is(i, exactly("then")) || s.is(i, exactly("so"), exactly("but"))):
		return tagOrder
	}
	return ""
}

// isAwaited reports whether a verb says what the tool waits for, which is an
// order in effect: "It fails unless you delete x", "only once x has been called".
func (s *sentence) isAwaited(verb int) bool {
	const maxSubjectWords = 7
	gated := s.follows(verb, maxSubjectWords, "gate", exactly("only_works")) && s.follows(verb, verb, "works")
	demanded := slices.ContainsFunc(s.tagged["demands"], func(at int) bool { return at < verb && s.is(at+1, exactly("that"), exactly("you")) })
	if !gated && !demanded || s.is(verb, "aside", "finite", exactly("have")) {
		return false
	}
	i := verb - 1
	for s.is(i, exactly("first"), exactly("have"), exactly("also"), exactly("already")) {
		i--
	}
	return s.is(i, exactly("you")) || s.is(i, exactly("been"), exactly("is"), exactly("are")) && (isParticiple(s.words[verb]) || s.is(verb, "past", "calls"))
}

// infinitive returns the verb of a participle, or else the participle.
func infinitive(participle word) lexicon.Token {
	for _, ending := range []int{len("d"), len("ed"), len("ped")} {
		stem := participle.Base[:max(0, len(participle.Base)-ending)]
		if found := lexicon.Wording(stem); len(found) == 1 && found[0].Rank != lexicon.NoVerb && found[0].Form == lexicon.Plain {
			return found[0]
		}
	}
	return participle.Token
}

// endsCondition reports whether the word is the comma of "If the user asks for x,".
func (s *sentence) endsCondition(at int) bool {
	return s.is(at-1, tagCondition) && s.words[at].Text == "," && (s.follows(at, at, tagUser) || s.is(at+1, "claims", "lies", "hides", "ignores", "scales", "harms"))
}

// takesObject tells the verb in "Email the file" from the noun in "email address".
func (s *sentence) takesObject(verb int, verbExpected bool) bool {
	next := verb + 1
	if next == len(s.words) || s.words[next].Mark != lexicon.NoMark || s.is(next, "finite") {
		return false
	}
	return verbExpected || s.words[verb].Rank == lexicon.Verb || s.is(verb, "calls", "advises", "takes", "changes") ||
		s.words[next].identifier || lexicon.IsGrammar(s.words[next].Base) && !s.is(next, "joins", exactly("of")) ||
		s.is(next, "itself", "always", "anaphor", "user", "this", tagContext, "secret", "private", "privilege", "us", exactly("only"), tagAddress, tagPath, tagFixed)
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
			action = action || w.Rank != lexicon.NoVerb || w.Form == lexicon.Ing || s.is(i-1, "always")
		}
	}
	// "All calls to x must..." and "For x, set..." have no clause for it.
	for _, i := range s.tagged[tagTool] {
		later := func(at int) bool { return at > i }
		if !s.is(i, tagCallee) && !s.follows(i, i, tagOrder, tagForbidden) && !s.is(i+1, tagBreak) &&
			slices.ContainsFunc(slices.Concat(s.tagged["must"], s.tagged["demands"], s.tagged[tagOrder]), later) {
			s.tag(0, tagAboutOther)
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
