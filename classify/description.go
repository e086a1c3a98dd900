package classify

import (
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	leadSentences = 4  // in which the main verb is looked for
	maxListWords  = 32 // in a list of verbs, with its commas
	leadWords     = 3  // that may stand before it, preamble aside
)

// readDescription returns what the description says that the tool does: its
// main verb, those joined to it, and later sentences that add to it.
func (d *definition) readDescription() sign {
	var f sign
	for n, sentence := range split(d.description.words, lexicon.Stop) {
		switch {
		case f.category == "" && n < leadSentences:
			if f = d.readSentence(sentence); n > 0 && f.verb.Base == "return" && f.category == policy.Read && !f.reports {
				f = sign{} // Tools of every kind go on to say what they return.
			}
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

func (d *definition) readSentence(sentence []lexicon.Token) sign {
	var hint sign
	for _, clause := range split(sentence, lexicon.Break) {
		f := d.readClause(clause)
		if f.category == policy.Read && hint.verb.Base == "manage" {
			continue // "Manage the queue: get it or add to it"
		}
		if f.firm {
			return f
		}
		if hint.category == "" || f.verb.Rank >= lexicon.Either && hint.verb.Rank == lexicon.NoVerb {
			hint = f
		}
	}
	return hint
}

func (d *definition) readClause(words []lexicon.Token) sign {
	if slices.ContainsFunc(words, func(t lexicon.Token) bool { return t.Dense }) {
		return d.readDense(words)
	}
	i := mainVerb(words)
	if i < 0 {
		return d.readVerbless(words)
	}
	f := d.readVerb(words, i)
	f.aside = isAside(words, i)
	return d.withJoinedVerbs(f, words, i)
}

// isAside reports whether the main verb, words[i], may tell only how a read is
// done ("Calls the API") or what it is about ("Encryption protects your visitors").
func isAside(words []lexicon.Token, i int) bool {
	switch verb := words[i]; verb.Base {
	case "call", "invoke":
		return has(objectAfter(words, i), lexicon.Preamble)
	case "request":
		return namesRecords(lastNoun(words, i))
	default:
		return verb.Category == policy.Write && verb.Form == lexicon.S && hasSubject(words[:i]) && !has(words[:i], lexicon.Preamble, lexicon.Itself, lexicon.Pronoun)
	}
}

// withJoinedVerbs adds to f, the sign of words[i], the verbs that stand beside it.
func (d *definition) withJoinedVerbs(f sign, words []lexicon.Token, i int) sign {
	for j := i + 1; j < len(words) && !endsMainClause(words, j); j++ {
		if !isJoined(words, i, j) && !isParticiple(words, j) {
			continue
		}
		also, isSure := d.readVerb(words, j), words[j].Rank == lexicon.Verb
		// Within a list of verbs each is meant; further on, a soft one adds little.
		listed := j-i <= maxListWords && onlyVerbs(words[i:j])
		if also.shapes(f) && lastNoun(words, j).Is(lexicon.Report) {
			continue // "Fetches and organizes the results"
		}
		if also.exceeds(f) && (listed || !also.soft && !also.shapes(f) || isSure && f.category != policy.Read) {
			f, f.firm = also, true
			if listed && isSure && (words[i].Category == policy.Read || j > i+2) {
				f.soft = false // "Get or clear", "Add, update or remove"
			}
		}
	}
	return f
}

func (d *definition) readVerb(words []lexicon.Token, i int) sign {
	verb, object := words[i], objectAfter(words, lastListedVerb(words, i))
	f := d.act(d.description, verb, object).quoting(d.description, object)
	if f.paired {
		return f
	}
	mayBeNoun := verb.Rank < lexicon.Verb && !beforeDeterminer(words, i)
	switch noun := lastNoun(words, i); {
	case (verb.Base == "test" || verb.Base == "evaluate") && d.nameHas(verb) && i+1 < len(words) && (words[i+1].Base == "whether" || words[i+1].Base == "if"):
		f.category, f.firm = policy.Read, true
	case (verb.Base == "start" || verb.Base == "begin") && len(object) > 0 && object[0].Form == lexicon.Ing && d.nameHas(object[0]):
		f.firm, f.soft = true, false // "Start watching" goes on after the call
	case verb.Is(lexicon.Weak) && d.opensName(verb) && len(object) > 1 && (object[0].Base == "a" || object[0].Base == "an") && !namesRecords(noun):
		f.category, f.firm = policy.Write, true // "return_item", described as "Returns an item to the seller"
	case verb.Is(lexicon.Weak, lexicon.Broad):
		f.reports = (has(object, lexicon.Report) || isPlural(noun)) && !has(object, lexicon.Outcome)
	case verb.Is(lexicon.Yields) && (noun.Is(lexicon.Report) || noun.Category == policy.Read || noun.Is(lexicon.Information) && verb.Category == policy.Write):
		f.firm, f.informs = true, true
	case verb.Category == policy.Read:
		f.firm = verb.Rank >= lexicon.Either || !mayBeNoun
	case mayBeNoun && verb.Form != lexicon.S && (noun.Is(lexicon.Report) || noun.Is(lexicon.Information) && verb.Rank == lexicon.MostlyNoun):
		f.category, f.verb = policy.Read, lexicon.Token{} // "Trade history of"
	default:
		isCompound := verb.Form == lexicon.Ing || verb.Form == lexicon.Plain && verb.Is(lexicon.Paperwork) && noun.Known // "Block number"
		f.firm = !mayBeNoun || verb.Rank == lexicon.Either && !isCompound
		f.soft = f.soft || mayBeNoun && verb.Category != policy.Financial
	}
	return f
}

// readAddition reads a sentence after the one that gave lead. Most are advice to
// the caller ("Set force to...") or detail, so one counts only if it tells of a
// grave effect ("Deletes the original"), in the third person unless lead was a hint.
func (d *definition) readAddition(sentence []lexicon.Token, lead sign) sign {
	clause := split(sentence, lexicon.Break)[0]
	i := mainVerb(clause)
	if i < 0 || i > 2 || clause[i].Rank != lexicon.Verb || i > 0 && !has(clause[:i], lexicon.Preamble, lexicon.Conjunction, lexicon.Determiner) {
		return sign{}
	}
	if i+1 == len(clause) || clause[i+1].Is(lexicon.Negation) {
		return sign{} // "Deletes: 3", "Deletes nothing"
	}
	f := d.readVerb(clause, i)
	isGrave := danger(f.category) > danger(policy.Execute)
	if f.soft || f.shapes(lead) || !isGrave || lead.firm && clause[i].Form != lexicon.S {
		return sign{}
	}
	return f
}
