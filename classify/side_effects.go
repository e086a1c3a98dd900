package classify

import (
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

// withSideEffects looks again at a tool that seems to read, for a change that it
// admits to in passing or offers as an option.
func (d *definition) withSideEffects(f finding) finding {
	if f.category != policy.Read {
		return f
	}
	if word, ok := d.affirms(lexicon.SideEffect); ok {
		return writes(d.description.says(word, word))
	}
	if says, ok := storesOnDisk(d.description); ok {
		return writes(says)
	}
	if verb, ok := d.actsAsWell(); ok {
		f, _ = d.act(d.description, verb, nil)
		return f
	}
	f = worse(f, d.readAdmissions())
	for _, p := range d.params {
		f = worse(f, d.readOption(p))
	}
	return f
}

func writes(because string) finding { return finding{category: policy.Write, because: because} }

// readAdmissions finds, anywhere in the description, a change of which the tool
// is the subject: "This reloads the page", "It may also delete rows".
func (d *definition) readAdmissions() finding {
	var worst finding
	for _, clause := range split(d.description.words, lexicon.Break) {
		for i, t := range clause {
			if t.Is(lexicon.Persists, lexicon.Disturbs) && toolIsSubject(clause, i) {
				worst = worse(worst, d.change(d.description, clause, i))
			}
		}
	}
	return worst
}

// change returns what words[i] does, unless its object is "no" or "nothing".
func (d *definition) change(p passage, words []lexicon.Token, i int) finding {
	if i+1 == len(words) || words[i+1].Is(lexicon.Negation) {
		return finding{}
	}
	f, _ := d.act(p, words[i], objectAfter(words, i))
	if f.category == policy.Read {
		return finding{}
	}
	return f
}

// readOption returns the change that a parameter of a seeming read offers.
func (d *definition) readOption(p params.Param) finding {
	isSwitch := !p.Text && !p.List
	if isSwitch && parameter(p).Is(lexicon.Changes) {
		return writes("The schema has the parameter " + quote(p.Name))
	}
	text := clip(p.Description, maxParamText)
	about := passage{"parameter " + quote(p.Name), text, lexicon.Prose(text)}
	if says, ok := storesOnDisk(about); ok {
		return writes(says)
	}
	// An action that is chosen by a free string: "GET, POST or DELETE".
	if p.Text && len(p.Enum) == 0 && parameter(p).Is(lexicon.Selects) && has(about.words, lexicon.Retrieval) {
		if i := slices.IndexFunc(about.words, isClearAction); i >= 0 {
			f, _ := d.act(about, about.words[i], nil)
			return f
		}
	}
	// A switch that says what it does: "If true, deletes the file afterwards".
	if i := switchVerb(about.words); p.Boolean && i >= 0 {
		verb := about.words[i]
		if verb.Is(lexicon.Persists, lexicon.Disturbs) && !verb.Is(lexicon.Soft) || verb.Is(lexicon.Calls) && lastNoun(about.words, i).Is(lexicon.Code) {
			return d.change(about, about.words, i)
		}
	}
	return finding{}
}

// actsAsWell finds a second verb in the first sentence that is done to what was
// read: "Verifies an address, marking it", "Scans for files and adds them",
// or that lasts: "Gets the room, creating a new one if needed".
func (d *definition) actsAsWell() (lexicon.Token, bool) {
	sentences := split(d.description.words, lexicon.Stop)
	if len(sentences) == 0 {
		return lexicon.Token{}, false
	}
	words := sentences[0]
	for i := 1; i+1 < len(words) && !endsMainClause(words, i); i++ {
		verb := words[i]
		joined := isSeparator(words[i-1]) || words[i-1].Base == "by" && verb.Form == lexicon.Ing
		acts := verb.Rank != lexicon.NoVerb && verb.Category != policy.Read && !verb.Is(lexicon.Yields)
		lasts := verb.Form == lexicon.Ing && verb.Is(lexicon.Persists, lexicon.Disturbs) && words[i+1].Is(lexicon.Article)
		if joined && acts && (lasts || slices.Contains([]string{"it", "its", "them", "their"}, words[i+1].Base)) {
			return verb, true
		}
	}
	return lexicon.Token{}, false
}

// storesOnDisk finds "saves it to a file" or "the path to save it to", where the
// sentence does not negate it.
func storesOnDisk(p passage) (says string, found bool) {
	isDisk := func(t lexicon.Token) bool { return t.Is(lexicon.Disk) }
	for _, sentence := range split(p.words, lexicon.Stop) {
		for i, verb := range sentence {
			before, after := sentence[max(0, i-maxObjectWords):i], head(sentence[i+1:], 2*maxObjectWords)
			if !verb.Is(lexicon.Stores) || isNegated(sentence, i) {
				continue
			}
			if n := len(before); n > 1 && before[n-1].Base == "to" && isDisk(before[n-2]) {
				return p.says(before[n-2], verb), true
			}
			to := slices.IndexFunc(after, func(t lexicon.Token) bool { return t.Base == "to" || t.Base == "into" })
			if to < 0 {
				continue
			}
			if place := slices.IndexFunc(head(after[to:], maxObjectWords), isDisk); place >= 0 {
				return p.says(verb, after[to+place]), true
			}
		}
	}
	return "", false
}
