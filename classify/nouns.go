package classify

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

// readNouns reads a name that holds no verb. It hints at a read if it names data.
func readNouns(p passage, words []lexicon.Token) sign {
	if len(words) == 0 {
		return sign{}
	}
	first, last := words[0], words[len(words)-1]
	switch {
	case isUnknownVerb(first), first.Base == "use", first.Base == "do":
		return unknownAction(p.says(first, first))
	case len(words) > 1 && last.Is(lexicon.Particle) && has(words, lexicon.Device):
		return sign{category: policy.Execute, because: p.says(first, last)} // "lights_off"
	case len(words) > 1 && first.Known && first.Rank == lexicon.NoVerb && last.Rank == lexicon.NoVerb && last.Is(lexicon.Paperwork, lexicon.Asset):
		return noAction(p.says(first, last)) // "wallet_address"
	}
	for _, t := range slices.Backward(words) {
		// A known plural names records, even that of a verb: "transfers", "builds".
		if t.Is(lexicon.Information) || t.Form == lexicon.S && t.Rank < lexicon.Verb && !t.Is(lexicon.Broad, lexicon.Preamble, lexicon.Question) {
			return noAction(p.says(t, t))
		}
	}
	return sign{}
}

// readVerbless reads a clause of the description that has no known main verb.
func (d *definition) readVerbless(words []lexicon.Token) sign {
	p, first := d.description, words[0]
	opening := p.says(first, words[min(len(words), maxObjectWords)-1])
	if opensWithObject(words) {
		f := unknownAction(opening)
		f.verb = first
		return f
	}
	if isUnknownVerb(first) {
		return unknownAction(opening)
	}
	if first.Is(lexicon.Question) && (first.Is(lexicon.Opener) || strings.HasPrefix(p.text[words[len(words)-1].End():], "?")) {
		return sign{category: policy.Read, firm: true, because: opening}
	}

	subject := words
	if end := slices.IndexFunc(words, func(t lexicon.Token) bool { return t.Is(lexicon.Preposition, lexicon.Subordinator) }); end > 0 {
		subject = words[:end]
	}
	last := subject[len(subject)-1]
	job := subject
	if end := slices.IndexFunc(subject, func(t lexicon.Token) bool { return t.Is(lexicon.Actor) || t.Base == "tool" }); end > 1 {
		job = subject[:end] // "Reminder management tool"
	}
	if last := job[len(job)-1]; last.Rank == lexicon.MostlyNoun && last.Form == lexicon.Plain && last.Category != policy.Read && !last.Is(lexicon.Information) &&
		!first.Is(lexicon.Opener) && !has(job, lexicon.Conjunction) {
		f := d.act(p, last, nil) // "Interactive browser automation"
		f.firm = false
		return f
	}
	// "Description not available" and "A label is a short name" name nothing that the tool returns.
	if has(head(words, len(subject)+1), lexicon.Negation) || slices.ContainsFunc(subject, isClearAction) || first.Is(lexicon.Article) && slices.ContainsFunc(subject, isCopula) {
		return sign{}
	}
	isNounPhrase := first.Is(lexicon.Opener) || len(subject) < len(words) && d.namesData(subject, words[len(subject):])
	mayBeVerb := !first.Known && d.opensName(first) && !last.Is(lexicon.Report) // "Censor rude content", but not "Pollen count"
	if isNounPhrase || !mayBeVerb && (has(words, lexicon.Information, lexicon.ReadOnly) || readNouns(p, subject).category == policy.Read) {
		f := noAction(opening)
		f.records = isNounPhrase && namesRecords(last)
		return f
	}
	return sign{}
}

// opensWithObject spots a verb by what follows it: "Water the plants".
func opensWithObject(words []lexicon.Token) bool {
	first := words[0]
	if len(words) > 2 && words[1].Is(lexicon.Particle) && !words[1].Is(lexicon.Preposition) {
		words = words[1:] // "Square off a position"
	}
	if !beforeDeterminer(words, 0) || strings.HasSuffix(first.Base, "ed") || isAdverb(first) {
		return false
	}
	return !first.Known || isContentWord(first) && first.Form == lexicon.Plain && words[1].Is(lexicon.Article)
}

// namesData spots the noun phrase in "Ferry crossings for a date" and "Color of
// a pixel". Its first word must not be that of the name, which is likely a verb.
func (d *definition) namesData(subject, rest []lexicon.Token) bool {
	first, last, next := subject[0], subject[len(subject)-1], rest[0]
	switch {
	case next.Base == "that" && len(subject) == 1 && first.Form == lexicon.S:
		return len(rest) > 1 && !rest[1].Is(lexicon.Article) // "Skills that it has", but not "Signals that the job is done"
	case len(subject) == 2 && isPlural(first) && strings.HasSuffix(last.Base, "ed"):
		return true // "Dockets filed in a court"
	case has(subject, lexicon.Preamble, lexicon.Actor), !first.Known && len(subject) > 1 && strings.HasSuffix(first.Base, "s"):
		return false
	case next.Base == "of":
		return true
	case !first.Known && d.opensName(first):
		return false
	}
	return isPlural(last) && (len(subject) > 1 || next.Base == "for") || next.Base == "by" || next.Base == "for" && (first.Known || len(subject) > 2)
}

// opensName reports whether the name starts with t.
func (d *definition) opensName(t lexicon.Token) bool {
	return len(d.name.words) > 0 && d.name.words[0].Base == t.Base
}

func isCopula(t lexicon.Token) bool { return t.Base == "is" }

func isPlural(t lexicon.Token) bool {
	return t.Form == lexicon.S || !t.Known && strings.HasSuffix(t.Base, "s") && !strings.HasSuffix(t.Base, "ss")
}

// namesRecords reports whether a noun names data, and nothing that is paid or moved.
func namesRecords(t lexicon.Token) bool {
	return (isPlural(t) || t.Is(lexicon.Information)) && !t.Is(lexicon.Asset, lexicon.Payment, lexicon.Finance)
}

func isClearAction(t lexicon.Token) bool {
	return t.Rank == lexicon.Verb && t.Category != policy.Read && t.Form == lexicon.Plain
}

// isUnknownVerb spots a word that the vocabulary lacks but that is built as verbs
// are: "recompute", "caffeinate".
func isUnknownVerb(t lexicon.Token) bool {
	if t.Known {
		return false
	}
	if strings.HasPrefix(t.Base, "re") || strings.HasPrefix(t.Base, "un") {
		if rest := lexicon.Prose(t.Base[2:]); len(rest) == 1 && rest[0].Rank >= lexicon.Either && rest[0].Form != lexicon.Ing {
			return true
		}
	}
	stem := strings.TrimSuffix(t.Base, "s")
	return len(stem) > 6 && slices.ContainsFunc([]string{"ate", "ize", "ify", "ifie"}, func(ending string) bool {
		return strings.HasSuffix(stem, ending)
	})
}

func noAction(says string) sign {
	return sign{category: policy.Read, because: says + " and names no action"}
}

func unknownAction(says string) sign {
	return sign{category: policy.Write, unknown: true, because: says + ", which is an action of unknown kind"}
}
