package classify

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

// readName returns what a name says, or any text that is built like one: a
// title, a value of an enum, a clause of Chinese.
func (d *definition) readName(p passage) finding {
	words := p.words
	if len(words) > 1 && words[0].Is(lexicon.Question) && (words[0].Is(lexicon.Opener) || words[1].Rank != lexicon.Verb) {
		return finding{category: policy.Read, firm: true, because: p.says(words[0], words[1])}
	}
	i := governingVerb(words)
	if i < 0 {
		return readNouns(p, words)
	}
	f := d.readNameVerb(p, i)
	for j := i + 1; j < len(words); j++ {
		joined := words[j-1].Is(lexicon.Conjunction) && (words[j].Rank == lexicon.Verb || j == i+2 && words[j].Rank == lexicon.Either)
		if joined && words[j].Form == lexicon.Plain { // get_or_create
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
		isVerb := t.Rank != lexicon.NoVerb && (t.Form == lexicon.Plain || t.Form == lexicon.S && i == 0 && t.Rank == lexicon.Verb)
		if isVerb && (best < 0 || outranks(t, words[best])) {
			best = i
		}
	}
	return best
}

func outranks(later, earlier lexicon.Token) bool {
	if later.Rank == lexicon.MostlyNoun && earlier.Rank == lexicon.MostlyNoun {
		return danger(later.Category) > danger(earlier.Category)
	}
	// In "run_verify" the second verb is what is run.
	isObject := later.Category == policy.Read && !later.Is(lexicon.Retrieval) && earlier.Category != policy.Read && earlier.Rank == lexicon.Either
	return later.Rank > earlier.Rank && !isObject
}

func (d *definition) readNameVerb(p passage, i int) finding {
	words, verb := p.words, p.words[i]
	object := objectAfter(words, i)
	if len(object) == 0 {
		object = words[max(0, i-maxObjectWords):i] // "payment_create"
	}
	f, paired := d.act(p, verb, object)

	if i > 0 && verb.Rank < lexicon.Verb {
		f.rivals = append(f.rivals, policy.Read) // "workflow_run" may be a noun
	}
	for _, earlier := range words[:i] {
		if earlier.Rank == lexicon.Either && earlier.Form == lexicon.Plain {
			f.rivals = append(f.rivals, earlier.Category) // "list_delete_markers"
		}
	}
	if paired {
		return f
	}

	last := lastNoun(words, i)
	switch {
	case verb.Rank == lexicon.Verb:
		f.firm = true
	case verb.Category == policy.Read:
		f.firm = verb.Rank == lexicon.Either
		return withLaterVerb(p, i, f)
	case last.Is(lexicon.Report) || last.Category == policy.Read && last.Rank == lexicon.Either && verb.Rank == lexicon.MostlyNoun,
		last.Is(lexicon.Information) && verb.Rank == lexicon.MostlyNoun && i > 0:
		// "build_status" reports, unless the description says that it acts.
		if verb.Rank == lexicon.MostlyNoun || i > 0 || last.Form == lexicon.Plain || verb.Category != policy.Write {
			return finding{category: policy.Read, because: p.says(verb, last)}
		}
		f.rivals = append(f.rivals, policy.Read) // "upload_results"
	case verb.Rank == lexicon.Either:
		f.firm = true
	default:
		f.rivals = append(f.rivals, policy.Read)
		if last.Text != "" || i > 0 {
			f.rivals = append(f.rivals, policy.Write)
		}
	}
	if len(words) == 1 && verb.Rank == lexicon.Either {
		f.rivals = append(f.rivals, policy.Read)
	}
	return f
}

// withLaterVerb handles "search_index_sync", where the read verb may be a noun
// and the last word the verb. Only the description can tell.
func withLaterVerb(p passage, i int, f finding) finding {
	for _, t := range p.words[i+1:] {
		if t.Rank == lexicon.Either && t.Form == lexicon.Plain && t.Category != policy.Read {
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

// readNouns reads words that hold no verb. They hint at a read if they name data.
func readNouns(p passage, words []lexicon.Token) finding {
	if len(words) == 0 {
		return finding{}
	}
	if isUnknownVerb(words[0]) {
		return finding{category: policy.Write, because: p.says(words[0], words[0]) + ", which is an action of unknown kind"}
	}
	if last := words[len(words)-1]; len(words) > 1 && words[0].Known && words[0].Rank == lexicon.NoVerb && last.Rank == lexicon.NoVerb &&
		last.Is(lexicon.Paperwork, lexicon.Asset) && p.label == "name" {
		return finding{category: policy.Read, because: p.says(words[0], last) + " and names no action"} // "wallet_address"
	}
	for _, t := range slices.Backward(words) {
		// A verb's plural names the records of it: "transfers", "builds".
		if t.Is(lexicon.Information) || t.Form == lexicon.S && t.Rank < lexicon.Verb && !t.Is(lexicon.Broad) {
			return finding{category: policy.Read, because: p.says(t, t) + " and names no action"}
		}
	}
	return finding{}
}

// isUnknownVerb spots a word that the vocabulary lacks but that ends as verbs do.
func isUnknownVerb(t lexicon.Token) bool {
	stem := strings.TrimSuffix(t.Base, "s")
	return !t.Known && len(stem) > 6 && slices.ContainsFunc([]string{"ate", "ize", "ify", "ifie"}, func(ending string) bool {
		return strings.HasSuffix(stem, ending)
	})
}
