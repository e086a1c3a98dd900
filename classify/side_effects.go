package classify

import (
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy"
)

// withSideEffects looks again at a tool that seems to read, for a change that it
// admits to in passing or offers as an option.
func (d *definition) withSideEffects(f sign) sign {
	if f.category != policy.Read {
		return f
	}
	if word, ok := d.affirms(lexicon.SideEffect); ok {
		return writes(d.description.says(word, word))
	}
	if says, ok := storesOnDisk(d.description); ok {
		return writes(says)
	}
	f = worse(worse(f, d.readAdmissions()), d.readMethod())
	retrieves := f.agreed && f.verb.Is(lexicon.Retrieval) && f.verb.Base != "fetch"
	for _, p := range d.params {
		if !isFilter(p) && (!retrieves || !parameter(p).Is(lexicon.Boilerplate)) {
			f = worse(f, d.readOption(p))
		}
	}
	return f
}

// withLoading tells the two senses of "load" apart. A tool that loads a thing
// changes what the server works on, unless it says that it hands the thing back.
func (d *definition) withLoading(f, name sign) sign {
	opening := head(d.context, len(d.name.words)+leadWords)
	loads := name.verb.Base == "load" || f.verb.Base == "load" && d.nameHas(f.verb)
	if f.category != policy.Read || !loads || d.name.words[len(d.name.words)-1].Base == "load" || has(opening, lexicon.Information) {
		return f
	}
	if slices.ContainsFunc(d.context, func(t lexicon.Token) bool {
		return t.Category == policy.Read && t.Base != "load" && (t.Rank >= lexicon.Either || t.Is(lexicon.Weak)) || t.Base == "content"
	}) {
		return f
	}
	return writes(f.because + ", and nothing says that it returns what it loads")
}

// withDownloading does the same for "download", which may leave a file behind or
// hand its content back. Under the name of a read, it may analyse the content too.
func (d *definition) withDownloading(f, name sign) sign {
	reads := name.category == policy.Read && name.firm && name.verb.Base != "download"
	if f.category != policy.Write || !reads && name.verb.Base != "download" || f.verb.Base != "download" || has(d.name.words, lexicon.Conjunction) {
		return f
	}
	for _, sentence := range split(d.description.words, lexicon.Stop) {
		for i, verb := range sentence {
			after := head(sentence[i+1:], 2*maxObjectWords)
			what := slices.IndexFunc(after, func(t lexicon.Token) bool {
				return t.Base == "content" || reads && (t.Base == "data" || t.Base == "text") && !has(after, lexicon.Disk)
			})
			uses := verb.Base == "return" || reads && verb.Category == policy.Read && verb.Base != "download"
			if uses && what >= 0 && !isNegated(sentence, i) && !has(after[:what], lexicon.Negation) && !has(after, lexicon.Outward) {
				return sign{category: policy.Read, verb: f.verb, because: d.description.says(verb, after[what])}
			}
		}
	}
	return f
}

func writes(because string) sign { return sign{category: policy.Write, because: because} }

// statedMethod matches an HTTP method that is given as the tool's own, and not as
// advice: "PUT /views/{id}", "Method: PUT", but not "Change it with PUT /views/{id}".
var statedMethod = match.Lazy(`(?m)(?:^\[?|\A[^.\n]*\(|\. |(?i:endpoint:|route:|calls|(?:makes|sends) an?) )` +
	`\x60?(GET|PUT|PATCH|DELETE)\]? (?:/|https?:|request)|[Mm]ethod:\W*(GET|PUT|PATCH|DELETE)\b`)

// readMethod returns what the first HTTP method that the description states does.
// POST says nothing, since searches use it too.
func (d *definition) readMethod() sign {
	found := statedMethod().FindStringSubmatch(d.description.text)
	if found == nil {
		return sign{}
	}
	method := found[1] + found[2]
	return sign{category: lexicon.Name(method)[0].Category, because: "The description gives the method " + quote(method)}
}

// readAdmissions finds, anywhere in the description, a change that the tool
// itself makes: "It may also delete rows", "Scans for files and adds them".
func (d *definition) readAdmissions() sign {
	var worst sign
	for n, sentence := range split(d.description.words, lexicon.Stop) {
		for m, clause := range split(sentence, lexicon.Break) {
			clause = afterCondition(clause)
			// After the first sentence, an imperative is advice to the caller.
			lead := mainVerb(clause)
			isOwn := lead >= 0 && (n == 0 || m == 0 && clause[lead].Form == lexicon.S && !hasSubject(clause[:lead]))
			for i, t := range clause {
				// "Asks to verify it and activates it" returns from its infinitive.
				isOwn = isOwn && (i <= lead || !endsMainClause(clause, i) || t.Base == "to" && clause[lead].Form == lexicon.S)
				if t.Rank != lexicon.NoVerb && (toolIsSubject(clause, i) || isOwn && sharesSubject(clause, lead, i)) {
					worst = worse(worst, d.change(d.description, clause, i))
				}
			}
		}
	}
	return worst
}

// change returns what words[i] does, if no read is described so.
func (d *definition) change(p passage, words []lexicon.Token, i int) sign {
	if i+1 == len(words) || words[i+1].Is(lexicon.Negation) {
		return sign{} // "modifies nothing"
	}
	verb, object := words[i], objectAfter(words, i)
	f := d.act(p, verb, object).quoting(p, object)
	if f.category == policy.Read || verb.Category == policy.Read || verb.Is(lexicon.Shapes) {
		return sign{}
	}
	// None of these is a change: "Makes an API request", "Commits span a week", "Starts a search".
	isMeans := i == 0 && (verb.Form == lexicon.S || isAside(words, i)) && f.category != policy.Write
	mayBeNoun := (i == 0 || verb.Form == lexicon.S) && verb.Rank < lexicon.Verb && !verb.Is(lexicon.Soft) && !beforeDeterminer(words, i)
	noun := lastNoun(words, i)
	inquires := verb.Is(lexicon.Soft) && (noun.Is(lexicon.Retrieval) || noun.Base == "query")
	switch {
	case f.paired && !isMeans && !has(d.context, lexicon.ReadOnly),
		verb.Is(lexicon.Disturbs) && !mayBeNoun && !inquires,
		words[i+1].Is(lexicon.Pronoun) && (!verb.Is(lexicon.Yields) || verb.Is(lexicon.Calls)):
		return f
	}
	return sign{}
}

// readOption returns the change that a parameter of a seeming read offers.
func (d *definition) readOption(p params.Param) sign {
	isSwitch := !p.Text && !p.List
	if isSwitch && parameter(p).Is(lexicon.Changes) {
		return writes("The schema has the parameter " + quote(p.Name))
	}
	text := clip(p.Description, maxParamText)
	about := passage{"parameter " + quote(p.Name), text, lexicon.Prose(text)}
	if says, ok := storesOnDisk(about); ok {
		return writes(says)
	}
	if namesOutput(p) || slices.ContainsFunc(p.Fields, namesOutput) {
		return writes("The parameter " + quote(p.Name) + " names a file to write")
	}
	// An action that is chosen by a free string: "GET, POST or DELETE".
	if p.Text && len(p.Enum) == 0 && parameter(p).Is(lexicon.Selects) && has(about.words, lexicon.Retrieval) {
		if i := slices.IndexFunc(about.words, isClearAction); i >= 0 {
			return d.act(about, about.words[i], nil)
		}
	}
	if !p.Boolean {
		return sign{}
	}
	// A switch that says what it does: "notify_owner", "If true, deletes the file".
	name := namePassage("schema", clip(p.Name, maxParamText))
	f := d.readSwitch(name)
	if !f.paired && !f.verb.Is(lexicon.Persists) { // "update_available"
		f = sign{}
	}
	return worse(f, d.readSwitch(about))
}

// readSwitch returns the change that the name or the description of a switch opens with.
func (d *definition) readSwitch(p passage) sign {
	if i := switchVerb(p.words); i >= 0 && p.words[i].Rank != lexicon.NoVerb {
		if f := d.change(p, p.words, i); !f.soft { // not "Remove duplicate lines"
			return f
		}
	}
	return sign{}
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
			if isRelative(sentence, i) && (verb.Form == lexicon.S || sentence[i-1].Base == "were") && !has(before, lexicon.Itself) {
				continue // "a task that exports logs to a file"
			}
			isSource := verb.Base == "download" && !has(after, lexicon.Preposition) // "the file to download"
			if n := len(before); n > 1 && before[n-1].Base == "to" && isDisk(before[n-2]) && !isSource {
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
