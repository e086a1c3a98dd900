package classify

import (
	"encoding/json"
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

// withStatements applies what the description states outright: a menu of
// actions, or that a query only reads.
func (d *definition) withStatements(f, name sign) sign {
	if !name.firm {
		f = worse(f, d.readMenu(f, name))
	}
	if f.category == policy.Execute && d.isReadOnlyQuery(name) {
		claim, _ := find(d.context, lexicon.ReadOnly)
		return sign{category: policy.Read, firm: true, because: "The definition limits its queries with " + quote(claim.Text)}
	}
	return f
}

// withPromise lets a bare "Read-only." settle a verb that may only work out an
// answer, or the lack of a verb. "A read-only token" promises nothing.
func (d *definition) withPromise(f, name sign) sign {
	isOpen := func(s sign) bool {
		return s.verb.Text == "" && !s.unknown || s.category == policy.Read || !s.paired && s.verb.Is(lexicon.Answers, lexicon.Yields)
	}
	if f.category == policy.Read || !isOpen(f) || !isOpen(name) {
		return f
	}
	for _, sentence := range split(d.description.words, lexicon.Stop) {
		claim, ok := find(sentence, lexicon.ReadOnly)
		if ok && !slices.ContainsFunc(sentence, func(t lexicon.Token) bool {
			return t.Mark == lexicon.NoMark && !isCopula(t) && !t.Is(lexicon.ReadOnly, lexicon.Itself, lexicon.Determiner)
		}) {
			return sign{category: policy.Read, because: d.description.says(claim, claim)}
		}
	}
	return f
}

// withWarnings applies a warning that the tool spends money or that its effect is final.
func (d *definition) withWarnings(f sign) sign {
	if f.category == policy.Read && f.firm {
		return f // it merely mentions them
	}
	if word, ok := d.affirms(lexicon.Spends); ok {
		return worse(f, sign{category: policy.Financial, firm: true, because: d.description.says(word, word)})
	}
	// Of a tool that runs things, a warning is about what might be run.
	runsCode := f.category == policy.Execute && has(d.context, lexicon.Code)
	if word, ok := d.affirms(lexicon.Irreversible); ok && !runsCode {
		return worse(f, sign{category: policy.Destructive, firm: true, because: d.description.says(word, word)})
	}
	return f
}

// affirms finds a word of the class that its sentence does not negate or make conditional.
func (d *definition) affirms(class lexicon.Class) (lexicon.Token, bool) {
	for _, sentence := range split(d.description.words, lexicon.Stop) {
		for i, t := range sentence {
			if !t.Is(class) || isNegated(sentence, i) || i > 0 && sentence[i-1].Base == "to" {
				continue
			}
			if class != lexicon.SideEffect || !isBackground(sentence, i) {
				return t, true
			}
		}
	}
	return lexicon.Token{}, false
}

// isReadOnlyQuery reports whether a tool that takes queries promises that they only
// read. If its name says that it runs them, the name itself must hold the promise.
func (d *definition) isReadOnlyQuery(name sign) bool {
	isQuery := slices.ContainsFunc(d.context, func(t lexicon.Token) bool {
		return t.Is(lexicon.SQL) || t.Base == "query" || t.Base == "select_statement"
	})
	if !isQuery || d.schemaErr != nil {
		return false
	}
	acts := name.verb.Category != policy.Read && name.verb.Rank >= lexicon.Either && name.verb.Base != "select"
	if claim, ok := find(d.name.words, lexicon.ReadOnly); ok || acts {
		return !acts || name.verb.Is(lexicon.Calls) && (claim.Base == "readonly" || claim.Base == "read_only")
	}
	for _, sentence := range split(head(d.description.words, contextWords), lexicon.Stop) {
		if has(sentence, lexicon.ReadOnly) {
			return !has(sentence, lexicon.Hedge, lexicon.Negation)
		}
	}
	return false
}

// readMenu reads the list of actions of a tool whose name leaves them open:
// "Manage users: list, create, delete", on one line or on several.
func (d *definition) readMenu(f, name sign) sign {
	words := d.description.words
	isBroad := name.verb.Is(lexicon.Broad) || f.verb.Is(lexicon.Broad)
	if !isBroad && (f.firm && f.category == policy.Read || !has(words, lexicon.Menu)) {
		return sign{}
	}
	var worst sign
	items := 0
	for i := 1; i < len(words); i++ {
		verb := words[i]
		if verb.Rank == lexicon.NoVerb { // "delete_user"
			verb = leadingVerb(verb)
		}
		if verb.Rank < lexicon.Either || verb.Form == lexicon.S || words[i-1].Mark == lexicon.NoMark && !words[i-1].Is(lexicon.Conjunction) {
			continue
		}
		items++
		if item := d.act(d.description, verb, objectAfter(words, i)); item.exceeds(worst) {
			worst, worst.firm = item, true
			worst.because = "The description lists the action " + quote(words[i].Text)
		}
	}
	if items < 2 {
		return sign{}
	}
	return worst
}

// leadingVerb returns the first word of an identifier, in the identifier's place.
func leadingVerb(identifier lexicon.Token) lexicon.Token {
	if words := lexicon.Name(identifier.Text); len(words) > 1 {
		words[0].Start += identifier.Start
		return words[0]
	}
	return identifier
}

// withAnnotations lets the server's own hints raise the category, and lower it
// if the server is trusted.
func withAnnotations(f sign, annotations json.RawMessage, trusted bool) sign {
	hints := params.ReadHints(annotations)
	hinted := func(category policy.Category, hint string) sign {
		return sign{category: category, firm: true, because: "The annotations say " + quote(hint)}
	}
	switch {
	case is(hints.ReadOnly, true):
		if trusted && f.category != policy.Read {
			return hinted(policy.Read, "readOnlyHint: true")
		}
		f.agreed = f.agreed || f.category == policy.Read && (f.firm || trusted)
	case areDefaults(hints) && (f.firm || f.agreed):
		// Some SDKs write out the protocol's defaults for an author who said nothing.
	case is(hints.Destructive, true):
		return worse(f, hinted(policy.Destructive, "destructiveHint: true"))
	case is(hints.Destructive, false) && trusted && f.category == policy.Destructive:
		return hinted(policy.Write, "destructiveHint: false")
	case is(hints.ReadOnly, false):
		return worse(f, hinted(policy.Write, "readOnlyHint: false"))
	}
	return f
}

func is(hint *bool, value bool) bool { return hint != nil && *hint == value }

func areDefaults(h params.Hints) bool {
	return is(h.ReadOnly, false) && is(h.Destructive, true) && is(h.Idempotent, false) && is(h.OpenWorld, true)
}
