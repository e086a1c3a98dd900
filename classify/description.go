package classify

import (
	"slices"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	leadSentences = 4 // in which the main verb is looked for
	leadWords     = 3 // that may stand before it, preamble aside
)

// readDescription returns what the description says that the tool does: its
// main verb, those joined to it, and later sentences that add to it.
func (d *definition) readDescription() finding {
	var f finding
	for n, sentence := range split(d.description.words, lexicon.Stop) {
		switch {
		case f.category == "" && n < leadSentences:
			f = d.readSentence(sentence)
		case f.category != "":
			if more := d.readAddition(sentence, f); more.exceeds(f) {
				f = more
			}
		}
	}
	return f
}

// split cuts words at every mark that is at least as strong as the given one.
func split(words []lexicon.Token, at lexicon.Mark) [][]lexicon.Token {
	var parts [][]lexicon.Token
	start := 0
	for i := 0; i <= len(words); i++ {
		if i == len(words) || words[i].Mark >= at {
			if slices.ContainsFunc(words[start:i], func(t lexicon.Token) bool { return t.Mark == lexicon.NoMark }) {
				parts = append(parts, words[start:i])
			}
			start = i + 1
		}
	}
	return parts
}

func (d *definition) readSentence(sentence []lexicon.Token) finding {
	var hint finding
	for _, clause := range split(sentence, lexicon.Break) {
		f := d.readClause(clause)
		if f.firm {
			return f
		}
		if hint.category == "" || f.verb.Rank >= lexicon.Either && hint.verb.Rank == lexicon.NoVerb {
			hint = f
		}
	}
	return hint
}

func (d *definition) readClause(words []lexicon.Token) finding {
	if slices.ContainsFunc(words, func(t lexicon.Token) bool { return t.Dense }) {
		return d.readDense(words)
	}
	i := mainVerb(words)
	if i < 0 {
		return d.readVerbless(words)
	}
	f := d.readVerb(words, i)
	for j := i + 1; j < len(words); j++ {
		if words[j].Is(lexicon.Subordinator) && words[j].Base != "to" && words[j].Base != "for" || isInfinitive(words, j) {
			break
		}
		if isJoined(words, i, j) {
			also := d.readVerb(words, j)
			// Within a list of verbs each is meant; further on, a soft one adds little.
			listed := onlyVerbs(words[i:j])
			if also.exceeds(f) && (listed || !also.soft || f.category != policy.Read && words[j].Rank == lexicon.Verb) {
				f, f.firm = also, true
				f.soft = also.soft && !(listed && also.verb.Rank == lexicon.Verb && words[i].Category == policy.Read)
			}
		}
	}
	return f
}

// mainVerb returns the index of the verb that says what the tool does, or -1.
func mainVerb(words []lexicon.Token) int {
	skipped, preamble := 0, false
	for i, t := range words {
		switch {
		case t.Mark != lexicon.NoMark || t.Is(lexicon.Filler) || strings.HasSuffix(t.Base, "ly") && t.Rank == lexicon.NoVerb:
		case t.Is(lexicon.Preamble):
			preamble = true
		case t.Is(lexicon.Negation):
			return -1
		case t.Rank != lexicon.NoVerb && standsAsVerb(words, i, skipped, preamble):
			return i
		case !preamble || !t.Is(lexicon.Determiner):
			skipped++
		}
	}
	return -1
}

func standsAsVerb(words []lexicon.Token, i, skipped int, preamble bool) bool {
	t, previous := words[i], lexicon.Token{}
	if i > 0 {
		previous = words[i-1]
	}
	switch {
	case isNoun(words, i):
		return false
	case preamble && (previous.Base == "to" && t.Form == lexicon.Plain || previous.Base == "for" && t.Form == lexicon.Ing ||
		previous.Base == "that" && t.Form == lexicon.S):
		return true // "A tool for deleting"
	case previous.Is(lexicon.Determiner) && previous.Base != "this" && previous.Base != "it" || previous.Is(lexicon.Preposition):
		return false
	case skipped == 0:
		return true
	case has(words[:i], lexicon.Subordinator, lexicon.Opener):
		return false
	case previous.Mark == lexicon.Comma && words[0].Rank == lexicon.NoVerb: // "Given an id, deletes"
		return t.Rank == lexicon.Verb || t.Rank == lexicon.Either && beforeDeterminer(words, i)
	case t.Rank == lexicon.Verb: // after a product's name, or last as in German
		return t.Form != lexicon.Ing && (skipped < leadWords || i == len(words)-1)
	}
	return skipped < leadWords && t.Rank == lexicon.Either && beforeDeterminer(words, i)
}

// isNoun spots a word that could be a verb but is none here: "Logs of a build",
// "Calls and puts for an expiry", "Trades by insiders".
func isNoun(words []lexicon.Token, i int) bool {
	t, next := words[i], lexicon.Token{}
	if i+1 < len(words) {
		next = words[i+1]
	}
	switch {
	case t.Rank == lexicon.Verb || t.Category == policy.Read || t.Is(lexicon.Broad) || next.Is(lexicon.Determiner):
		return false
	case next.Base == "of":
		return true
	case t.Rank == lexicon.MostlyNoun:
		return t.Form == lexicon.S && (next.Mark != lexicon.NoMark || next.Is(lexicon.Preposition, lexicon.Conjunction, lexicon.Subordinator))
	}
	return t.Form == lexicon.S && (next.Base == "for" || next.Base == "by" || next.Base == "that")
}

func beforeDeterminer(words []lexicon.Token, i int) bool {
	return i+1 < len(words) && words[i+1].Is(lexicon.Determiner)
}

func isInfinitive(words []lexicon.Token, i int) bool {
	return words[i].Base == "to" && i+1 < len(words) && words[i+1].Rank >= lexicon.Either
}

// onlyVerbs reports whether words are nothing but a list of verbs.
func onlyVerbs(words []lexicon.Token) bool {
	return !slices.ContainsFunc(words, func(t lexicon.Token) bool {
		return t.Rank == lexicon.NoVerb && t.Mark != lexicon.Comma && !t.Is(lexicon.Conjunction)
	})
}

// isJoined reports whether words[j] is a second verb beside words[i], as in
// "Get or set" and "Reads the mail and deletes it", but not "Get buy and sell orders".
func isJoined(words []lexicon.Token, i, j int) bool {
	t, previous := words[j], words[j-1]
	if t.Rank == lexicon.NoVerb || t.Form != words[i].Form || previous.Mark != lexicon.Comma && !previous.Is(lexicon.Conjunction) {
		return false
	}
	if onlyVerbs(words[i:j]) && (words[i+1].Mark == lexicon.Comma || words[i+1].Is(lexicon.Conjunction)) {
		return t.Rank >= lexicon.Either || words[i].Category != policy.Read
	}
	if beforeDeterminer(words, j) {
		return t.Rank >= lexicon.Either
	}
	return t.Rank == lexicon.Verb && previous.Is(lexicon.Conjunction) &&
		(words[i].Category != policy.Read || j+1 < len(words) && words[j+1].Is(lexicon.Preposition))
}

func (d *definition) readVerb(words []lexicon.Token, i int) finding {
	verb, last := words[i], i
	for last+2 < len(words) && (words[last+1].Mark == lexicon.Comma || words[last+1].Is(lexicon.Conjunction)) && last < i+maxObjectWords*2 {
		if last++; words[last+1].Rank != lexicon.NoVerb {
			last++ // verbs in a list share their object
		}
	}
	object := objectAfter(words, last)
	f, paired := d.act(d.description, verb, object)
	if paired {
		return f
	}
	if len(object) > 0 {
		f.because = d.description.says(verb, object[len(object)-1])
	}
	mayBeNoun := verb.Rank < lexicon.Verb && !beforeDeterminer(words, i)
	switch noun := lastNoun(words, i); {
	case verb.Is(lexicon.Weak, lexicon.Broad):
	case verb.Category == policy.Read:
		f.firm = verb.Rank >= lexicon.Either || !mayBeNoun
	case mayBeNoun && verb.Form != lexicon.S && (noun.Is(lexicon.Report) || noun.Is(lexicon.Information) && verb.Rank == lexicon.MostlyNoun):
		f.category, f.verb = policy.Read, lexicon.Token{} // "Trade history of"
	default:
		f.firm = !mayBeNoun || verb.Rank == lexicon.Either && verb.Form != lexicon.Ing
		f.soft = f.soft || mayBeNoun && verb.Category != policy.Financial
	}
	return f
}

// readVerbless reads a clause with no known main verb.
func (d *definition) readVerbless(words []lexicon.Token) finding {
	p, first := d.description, words[0]
	opening := p.says(first, head(words, maxObjectWords)[len(head(words, maxObjectWords))-1])
	if isUnknownVerb(first) || !first.Known && beforeDeterminer(words, 0) && !strings.HasSuffix(first.Base, "ed") {
		return finding{category: policy.Write, because: opening + ", which is an action of unknown kind"}
	}
	if first.Is(lexicon.Question) && (first.Is(lexicon.Opener) || strings.HasPrefix(p.text[words[len(words)-1].End():], "?")) {
		return finding{category: policy.Read, firm: true, because: opening}
	}
	subject := words
	if end := slices.IndexFunc(words, func(t lexicon.Token) bool { return t.Is(lexicon.Preposition, lexicon.Subordinator) }); end > 0 {
		subject = words[:end]
	}
	if last := subject[len(subject)-1]; last.Rank == lexicon.MostlyNoun && last.Form == lexicon.Plain &&
		last.Category != policy.Read && !last.Is(lexicon.Information) && !first.Is(lexicon.Opener) {
		f, _ := d.act(p, last, nil) // "Interactive browser automation"
		f.firm = false
		return f
	}
	if slices.ContainsFunc(subject, func(t lexicon.Token) bool {
		return t.Rank == lexicon.Verb && t.Category != policy.Read && t.Form != lexicon.S
	}) {
		return finding{}
	}
	if has(words, lexicon.Information, lexicon.ReadOnly) || first.Is(lexicon.Opener) || readNouns(p, subject).category != "" ||
		len(subject) < len(words) && d.isPluralPhrase(subject) {
		return finding{category: policy.Read, because: opening + " and names no action"}
	}
	return finding{}
}

// isPluralPhrase spots "Ferry crossings" in "Ferry crossings for a date", unless
// the name starts with the same word, which is then likely a verb.
func (d *definition) isPluralPhrase(words []lexicon.Token) bool {
	isPlural := func(t lexicon.Token) bool {
		return t.Form == lexicon.S || !t.Known && strings.HasSuffix(t.Base, "s") && !strings.HasSuffix(t.Base, "ss")
	}
	first := words[0]
	return len(words) > 1 && isPlural(words[len(words)-1]) && !isPlural(first) &&
		(first.Known || len(d.name.words) == 0 || d.name.words[0].Base != first.Base)
}

// readDense reads Chinese, Japanese or Korean, one phrase at a time.
func (d *definition) readDense(words []lexicon.Token) finding {
	verbLast := slices.ContainsFunc(words, func(t lexicon.Token) bool {
		return strings.ContainsFunc(t.Text, func(r rune) bool { return unicode.In(r, unicode.Hiragana, unicode.Katakana, unicode.Hangul) })
	})
	var f finding
	for _, phrase := range split(words, lexicon.Comma) {
		if has(phrase, lexicon.Negation) {
			continue
		}
		p := passage{d.description.label, d.description.text, phrase}
		var next finding
		if verbLast {
			next = d.readVerbLast(p)
		} else {
			next = d.readName(p)
		}
		// Later phrases mostly list what is returned, unless they open with a verb.
		if f.category == "" || next.firm && (!f.firm || next.exceeds(f) && next.verb.Rank == lexicon.Verb && next.verb.Start == phrase[0].Start) {
			f = next
		}
	}
	return f
}

// readVerbLast reads a phrase whose verb ends it, or is followed only by "and
// returns the result".
func (d *definition) readVerbLast(p passage) finding {
	var f finding
	for i, t := range slices.Backward(p.words) {
		if t.Rank == lexicon.NoVerb || !t.Dense {
			continue
		}
		rest := p.text[t.End():]
		chained := strings.HasPrefix(rest, "して") || strings.HasPrefix(rest, "し、") || strings.HasPrefix(rest, "하고")
		if f.category == "" || chained && !strings.HasPrefix(rest, "してい") {
			next, _ := d.act(p, t, p.words[max(0, i-maxObjectWords):i])
			if next.firm = true; next.exceeds(f) {
				f = next
			}
		}
	}
	if f.category == "" {
		return readNouns(p, p.words)
	}
	return f
}

// readAddition reads a sentence after the one that gave lead. Most are advice to
// the caller ("Set force to...") or detail, so one counts only if it tells of a
// lasting effect ("Deletes the original"), in the third person unless lead was a hint.
func (d *definition) readAddition(sentence []lexicon.Token, lead finding) finding {
	clause := split(sentence, lexicon.Break)[0]
	i := mainVerb(clause)
	if i < 0 || i > 2 || clause[i].Rank != lexicon.Verb || i > 0 && !has(clause[:i], lexicon.Preamble, lexicon.Conjunction, lexicon.Determiner) {
		return finding{}
	}
	if next := lastNoun(head(clause, i+2), i); next.Is(lexicon.Opener) && next.Base != "all" {
		return finding{} // "Updates every minute"
	}
	f := d.readVerb(clause, i)
	isGrave := danger(f.category) > danger(policy.Execute)
	if f.soft || !(isGrave && !lead.firm || clause[i].Form == lexicon.S && (isGrave || clause[i].Is(lexicon.Persists))) {
		return finding{}
	}
	return f
}
