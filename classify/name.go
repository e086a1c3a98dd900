package classify

import (
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

// readName returns what a name says, or any text that is built like one: a
// title, a value of an enum, a clause of Chinese.
func (d *definition) readName(p passage) sign {
	words := p.words
	if len(words) > 1 && words[0].Is(lexicon.Question) && (words[0].Is(lexicon.Opener) || words[1].Rank != lexicon.Verb) {
		return sign{category: policy.Read, firm: true, because: p.says(words[0], words[1])}
	}
	i := governingVerb(words)
	if i < 0 {
		return readNouns(p, words)
	}
	f := d.readNameVerb(p, i)
	if i+2 < len(words) && words[i+1].Is(lexicon.Conjunction) && !words[i+2].Known && !words[i+2].Dense && f.firm {
		f = worse(f, unknownAction(p.says(words[i], words[i+2]))) // check_and_mend
	}
	for j := i + 1; j < len(words); j++ {
		t := words[j]
		isVerb := t.Rank == lexicon.Verb || j == i+2 && t.Rank != lexicon.NoVerb ||
			j == len(words)-1 && t.Rank == lexicon.Either && t.Is(lexicon.Disturbs, lexicon.Ends)
		if isVerb && t.Form == lexicon.Plain && words[j-1].Is(lexicon.Conjunction) { // get_or_create, get_job_and_lock
			if also := d.readNameVerb(p, j); also.exceeds(f) {
				f, f.firm, f.rivals = also, true, nil
			}
		}
	}
	return f
}

// governingVerb returns the index of the first of the surest verbs, or -1.
func governingVerb(words []lexicon.Token) int {
	best := -1
	for i, t := range words {
		if best >= 0 && words[best].Rank >= lexicon.Either && t.Is(lexicon.Preposition) {
			break // "search_by_tag"
		}
		mayBeNoun := t.Rank == lexicon.MostlyNoun || t.Rank == lexicon.Either && t.Category == policy.Read && !t.Is(lexicon.Retrieval)
		if i > 1 && mayBeNoun && words[i-1].Is(lexicon.Preposition) && words[i-1].Base != "to" {
			continue // "vote_on_poll", "stats_by_tag"
		}
		if isNameVerb(t, i) && (best < 0 || outranks(t, words[best], i == len(words)-1)) {
			best = i
		}
	}
	return best
}

// isNameVerb reports whether the ith word of a name can be its verb.
func isNameVerb(t lexicon.Token, i int) bool {
	if t.Rank == lexicon.NoVerb || t.Rank == lexicon.MostlyNoun && t.Is(lexicon.Information) && i > 0 {
		return false
	}
	return t.Form == lexicon.Plain || t.Form == lexicon.S && i == 0 && t.Rank == lexicon.Verb
}

func outranks(later, earlier lexicon.Token, isLast bool) bool {
	// A word for reading may name a product or a thing: "translate_create_job", "search_index_sync".
	isPlainRead := earlier.Rank == lexicon.Verb && earlier.Is(lexicon.Retrieval)
	if earlier.Category == policy.Read && !isPlainRead && (isClearAction(later) || isLast && later.Is(lexicon.Ends)) {
		return true
	}
	if later.Rank == lexicon.MostlyNoun && earlier.Rank == lexicon.MostlyNoun {
		return danger(later.Category) > danger(earlier.Category)
	}
	// In "run_verify" the second verb is what is run.
	isObject := later.Category == policy.Read && !later.Is(lexicon.Retrieval) && earlier.Category != policy.Read && earlier.Rank == lexicon.Either
	return later.Rank > earlier.Rank && !isObject
}

func (d *definition) readNameVerb(p passage, i int) sign {
	words, verb := p.words, p.words[i]
	object := objectAfter(words, i)
	if len(object) == 0 {
		object = words[max(0, i-maxObjectWords):i] // "payment_create"
	}
	f := d.act(p, verb, object)

	if i > 0 && verb.Rank < lexicon.Verb {
		f.rivals = append(f.rivals, policy.Read) // "workflow_run" may be a noun
	}
	for _, earlier := range words[:i] {
		if earlier.Form == lexicon.Plain && (earlier.Rank == lexicon.Either || earlier.Rank == lexicon.Verb && earlier.Category == policy.Read) {
			f.rivals = append(f.rivals, earlier.Category) // "list_delete_markers"
		}
	}
	if f.paired {
		return f
	}

	last := lastNoun(words, i)
	f.answers = verb.Is(lexicon.Answers) && !d.goesOnToAct()
	f.records = verb.Rank < lexicon.Verb && verb.Category != policy.Read && !verb.Is(lexicon.Calls, lexicon.Broad) && namesRecords(last)
	switch {
	case verb.Rank == lexicon.Verb:
		f.firm = true
	case verb.Category == policy.Read:
		f.firm = verb.Rank == lexicon.Either
		return withLaterVerb(p, i, f)
	case verb.Base == "manage" && i == 0:
		f.rivals = append(f.rivals, policy.Write)
	case last.Is(lexicon.Report) || last.Category == policy.Read && last.Rank == lexicon.Either && verb.Rank == lexicon.MostlyNoun && !words[i+1].Is(lexicon.Preposition),
		last.Is(lexicon.Information) && verb.Rank == lexicon.MostlyNoun && i > 0,
		verb.Is(lexicon.Nominal) && (last.Is(lexicon.Information) || last.Form == lexicon.S):
		// "build_status" reports, unless the description says that it acts.
		if verb.Rank == lexicon.MostlyNoun || i > 0 || last.Form == lexicon.Plain && last.Is(lexicon.Progress) || verb.Category != policy.Write {
			return sign{category: policy.Read, because: p.says(verb, last)}
		}
		f.rivals = append(f.rivals, policy.Read) // "upload_results", "share_doc"
	case verb.Rank == lexicon.Either:
		f.firm = true
	default:
		f.rivals = append(f.rivals, policy.Read)
		f.commands = i == 0 && last.Text != "" && (!isPlural(last) || verb.Is(lexicon.Disturbs)) && !d.repeats(verb)
		if last.Text != "" || i > 0 {
			f.rivals = append(f.rivals, policy.Write)
		}
	}
	mayQualify := verb.Rank == lexicon.Verb && !isGraveVerb(verb) && (i > 0 || namesRecords(last)) // "login_history"
	if mayQualify && d.usesAsNoun(verb) ||
		verb.Rank == lexicon.Either && (len(words) == 1 || verb.Is(lexicon.Paperwork, lexicon.Payment) || d.usesAsNoun(verb)) {
		f.rivals = append(f.rivals, policy.Read)
	}
	return f
}

// usesAsNoun reports whether the description has a word of the name in the thing that
// it gets: "Get the test report", "List restore points", but not "Get a copy of the file".
func (d *definition) usesAsNoun(word lexicon.Token) bool {
	words := head(d.description.words, leadWords+2*maxObjectWords)
	lead := mainVerb(words)
	if lead < 0 || words[lead].Category != policy.Read {
		return false
	}
	for i := lead + 1; i < len(words) && words[i].Mark == lexicon.NoMark; i++ {
		if words[i].Base != word.Base || words[i].Form == lexicon.Ing || i+1 < len(words) && words[i+1].Base == "of" || beforeDeterminer(words, i) {
			continue
		}
		previous := words[i-1]
		if previous.Is(lexicon.Article) || words[lead].Is(lexicon.Retrieval) && (isContentWord(previous) || previous.Is(lexicon.Determiner, lexicon.Opener)) {
			return true
		}
	}
	return false
}

// goesOnToAct reports whether the description joins an action to what it opens
// with: "Checks the code and reformats it", "Scores it by running the model".
func (d *definition) goesOnToAct() bool {
	words := head(d.description.words, contextWords)
	for i := 1; i < len(words); i++ {
		if t := words[i]; t.Rank >= lexicon.Either && t.Category != policy.Read && (isSeparator(words[i-1]) || words[i-1].Base == "by") {
			return true
		}
	}
	return false
}

// repeats reports whether the description has a word of the name in the same
// form: "issue_timeline" and "the events of an issue".
func (d *definition) repeats(word lexicon.Token) bool {
	return slices.ContainsFunc(head(d.description.words, contextWords), func(t lexicon.Token) bool { return t.Base == word.Base && t.Form == word.Form })
}

// withLaterVerb handles "search_index_build", where the read verb may be a noun
// and the last word the verb. Only the description can tell.
func withLaterVerb(p passage, i int, f sign) sign {
	for _, t := range p.words[i+1:] {
		if t.Form == lexicon.Plain && (t.Rank == lexicon.Either && t.Category != policy.Read || t.Category == policy.Write && !t.Is(lexicon.Information)) {
			f.rivals = append(f.rivals, t.Category)
		}
	}
	return f
}

// lastNoun returns the head of the phrase after words[i], if there is one.
func lastNoun(words []lexicon.Token, i int) lexicon.Token {
	for _, t := range slices.Backward(objectAfter(words, i)) {
		if t.Known || !t.Dense {
			return t
		}
	}
	return lexicon.Token{}
}
