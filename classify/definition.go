package classify

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy"
)

// Bounds on the text that is read.
const (
	maxDescriptionBytes = 4096
	contextWords        = 60 // of the description, that say what field the tool is in
	maxObjectWords      = 6
)

// A passage is a text, cut into words.
type passage struct {
	label string // "name", "description"...
	text  string
	words []lexicon.Token
}

func namePassage(label, text string) passage {
	text = clip(text, match.MaxNameBytes)
	return passage{label, text, lexicon.Name(text)}
}

func clip(text string, limit int) string { return text[:min(len(text), limit)] }

// says quotes the passage from one word to another, in whichever order they stand.
func (p passage) says(a, b lexicon.Token) string {
	if b.Text == "" {
		b = a
	}
	span := p.text[min(a.Start, b.Start):max(a.End(), b.End())]
	return "The " + p.label + " says " + quote(strings.Join(strings.Fields(span), " "))
}

// A definition is a tool, ready to be read.
type definition struct {
	name, title, description passage

	context   []lexicon.Token // the name and the start of the description
	params    []params.Param
	schemaErr error
}

// quotedExamples matches the sample inputs in `e.g. "how to delete a file"`, which
// say nothing of what the tool does.
var quotedExamples = match.Lazy(`([Ee]xamples?:|e\.g\.)(?:[\s,*-]*(?:or )?"[^"\n]* [^"\n]*")+`)

func readDefinition(tool Tool) *definition {
	text := quotedExamples().ReplaceAllString(clip(strings.TrimSpace(tool.Description), maxDescriptionBytes), "$1")
	d := &definition{
		name:        namePassage("name", tool.Name),
		title:       namePassage("title", tool.Title),
		description: passage{"description", text, lexicon.Prose(text)},
	}
	d.context = slices.Concat(head(d.name.words, contextWords), head(d.description.words, contextWords))
	d.params, d.schemaErr = params.Read(tool.InputSchema)
	return d
}

// act returns what a verb of the passage does to its object.
func (d *definition) act(p passage, verb lexicon.Token, object []lexicon.Token) sign {
	f := sign{category: verb.Category, verb: verb, because: p.says(verb, verb), soft: verb.Is(lexicon.Soft)}
	if category, word, ok := lexicon.Pair(verb, object, d.context); ok {
		f.category, f.paired, f.firm, f.soft = category, true, true, false
		if slices.ContainsFunc(object, func(t lexicon.Token) bool { return t.Start == word.Start && t.Text == word.Text }) {
			f.because = p.says(verb, word)
		} else if word.Text != "" && word.Text != verb.Text {
			f.because += " and the definition speaks of " + quote(word.Text)
		}
		return f
	}
	if bringsAbout(verb, object) {
		return sign{category: policy.Write, verb: verb, because: p.says(verb, object[len(object)-1]), paired: true, firm: true}
	}
	if verb.Is(lexicon.Homonym) && len(d.description.words) > 0 && !d.mentionsMoney(verb) {
		f.category = policy.Write
	}
	return f
}

// bringsAbout spots a verb that may read, with an object that did not exist before
// the call: "Obtain a new token", "Returns the created key", but not "Get new mail".
func bringsAbout(verb lexicon.Token, object []lexicon.Token) bool {
	mayRead := verb.Is(lexicon.Weak) || verb.Is(lexicon.Retrieval) && verb.Rank == lexicon.Verb || verb.Is(lexicon.Soft) && verb.Category == policy.Write
	if !mayRead || len(object) < 3 || object[len(object)-1].Is(lexicon.Information) {
		return false
	}
	return object[0].Base == "a" && object[1].Base == "new" ||
		verb.Base == "return" && object[0].Base == "the" && object[1].Is(lexicon.Changed) && !isPlural(object[len(object)-1])
}

func (d *definition) nameHas(word lexicon.Token) bool {
	return slices.ContainsFunc(d.name.words, func(t lexicon.Token) bool { return t.Base == word.Base })
}

// mentionsMoney reports whether a word other than verb speaks of money.
func (d *definition) mentionsMoney(verb lexicon.Token) bool {
	return slices.ContainsFunc(d.context, func(t lexicon.Token) bool {
		return t.Base != verb.Base && (t.Is(lexicon.Asset, lexicon.Finance, lexicon.Payment) || t.Category == policy.Financial)
	})
}

// objectAfter returns the noun phrase that follows words[i].
func objectAfter(words []lexicon.Token, i int) []lexicon.Token {
	rest := words[i+1:]
	if len(rest) > 0 && rest[0].Is(lexicon.Preposition) {
		rest = rest[1:] // "write to the terminal"
	}
	limit := maxObjectWords
	if i >= 0 && words[i].Dense {
		limit *= 2 // an unknown word is a token for each character
	}
	rest = head(rest, limit)
	for n, t := range rest {
		if t.Mark != lexicon.NoMark || t.Is(lexicon.Preposition, lexicon.Subordinator) || n > 1 && t.Is(lexicon.Conjunction) ||
			n > 1 && t.Form == lexicon.Ing && beforeDeterminer(rest, n) { // "a chart showing the trend"
			return rest[:n]
		}
	}
	return rest
}

func head[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// find returns the first word that is in one of the classes.
func find(words []lexicon.Token, classes ...lexicon.Class) (lexicon.Token, bool) {
	for _, t := range words {
		if t.Is(classes...) {
			return t, true
		}
	}
	return lexicon.Token{}, false
}

func has(words []lexicon.Token, classes ...lexicon.Class) bool {
	_, ok := find(words, classes...)
	return ok
}
