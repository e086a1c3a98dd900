package classify

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/policy"
)

// A sign is what one part of a definition says of the tool. The zero sign
// says nothing.
type sign struct {
	category policy.Category
	because  string // a sentence without its end
	firm     bool   // a clear sign, not a hint
	agreed   bool   // another part says the same
	soft     bool   // harmless tools are described so too
	informs  bool   // its object is information: "Run an analysis"
	reports  bool   // it hands back information: "Returns the details"
	aside    bool   // it tells of the means or the subject: "Calls the API"
	paired   bool   // a rule names the verb with its object
	unknown  bool   // an action that the vocabulary lacks
	records  bool   // it is, or may be, a noun phrase for data: "backup jobs"
	answers  bool   // it may do no more than work out an answer: "convert"
	commands bool   // it reads as a verb and its object: "tag_resource"
	verb     lexicon.Token

	// rivals are the categories that an ambiguous name may mean instead.
	rivals []policy.Category
}

func (f sign) exceeds(other sign) bool { return danger(f.category) > danger(other.category) }

// shapes reports whether f, coming after lead, only tells how an answer is shaped.
func (f sign) shapes(lead sign) bool {
	return lead.category == policy.Read && f.verb.Is(lexicon.Shapes) && !f.paired
}

// quoting adds the verb's object to the evidence, unless a rule chose what to quote.
func (f sign) quoting(p passage, object []lexicon.Token) sign {
	if !f.paired && len(object) > 0 {
		f.because = p.says(f.verb, object[len(object)-1])
	}
	return f
}

// worse returns the more dangerous sign, and a if they are equal.
func worse(a, b sign) sign {
	if b.exceeds(a) {
		return b
	}
	a.agreed = a.agreed || a.category == b.category && (a.firm || b.firm)
	return a
}

// weigh settles between the name and the description. The description decides
// what the name leaves open, and can make a clear name worse but never better.
func weigh(name, description sign) sign {
	switch {
	case name.category == "":
		return description
	case description.category == "":
		return name
	case name.category == description.category && description.firm && !name.firm:
		return worse(description, name)
	case name.category == description.category:
		return worse(name, description)
	case slices.Contains(name.rivals, description.category) && description.firm:
		return description
	case slices.Contains(name.rivals, description.category) && name.category == policy.Write && description.category == policy.Read && description.verb.Rank == lexicon.NoVerb:
		return description // "post", described as "A post with its comments"
	case name.verb.Rank == lexicon.MostlyNoun && slices.Contains(name.rivals, policy.Read) && description.verb.Base == "return" && description.reports && !name.commands:
		return description // "network_request", described as "Returns the details of..."
	case name.verb.Rank == lexicon.Verb && slices.Contains(name.rivals, policy.Read) && description.category == policy.Read && description.reports:
		return description // "list_patch_baselines", described as "Returns a list of..."
	case (name.verb.Rank == lexicon.Either || description.paired) && name.verb.Base == description.verb.Base && description.category == policy.Read && description.firm && !name.paired:
		return description // "test_pattern", described as "Tests whether...", or "add" as "Add two numbers"
	case name.answers && description.category == policy.Read && description.firm:
		return description // "dump_config", described as "Reads the settings"
	case name.category == policy.Read && name.verb.Is(lexicon.Retrieval) && description.aside && danger(description.category) <= danger(policy.Execute):
		return name
	case name.records && description.records:
		return description // "bridge_routes", described as "Available routes between chains"
	case name.category == policy.Read && description.informs:
		return name
	case name.category == policy.Read && name.firm && description.category == policy.Write && description.verb.Is(lexicon.Weak):
		return name // "lint", described as "Reports errors"
	case name.category == policy.Read && belies(description, name):
		return description
	case name.firm && (!description.firm || description.soft):
		return name
	case name.category == policy.Read && !description.firm && description.verb.Rank == lexicon.MostlyNoun &&
		!description.verb.Is(lexicon.Broad) && (description.category == policy.Write || description.verb.Form == lexicon.S):
		return name // both are made of nouns
	case name.category == policy.Read && !description.firm && description.verb.Form == lexicon.Ing && description.verb.Rank == lexicon.Either:
		return name // "Funding payments"
	}
	return worse(name, description)
}

// belies reports whether a description that is too weak to overrule most names
// overrules this one, which says that the tool reads.
func belies(description, name sign) bool {
	if !description.unknown {
		return description.verb.Is(lexicon.Edits)
	}
	// There are few ways to say "reads" and many to say "acts", so "Rerolls the
	// shop" counts. An imperative may be a slogan: "Supercharge your search".
	return isPlural(description.verb) || name.verb.Rank == lexicon.Either && !name.verb.Is(lexicon.Retrieval, lexicon.Examines)
}

func (f sign) confidence() Confidence {
	switch {
	case f.agreed:
		return ConfidenceHigh
	case f.firm:
		return ConfidenceMedium
	}
	return ConfidenceLow
}

func (f sign) sentence() string {
	if f.firm || f.agreed {
		return fmt.Sprintf("%s, so it %s.", f.because, categories[danger(f.category)].effect)
	}
	return fmt.Sprintf("%s; Bailiff assumes that it %s.", f.because, categories[danger(f.category)].effect)
}

// quote returns a short quotation in which every character is visible.
func quote(text string) string {
	const longest = 60
	n := 0
	for i := range text {
		if n++; n > longest {
			return strconv.Quote(text[:i] + "…")
		}
	}
	return strconv.Quote(text)
}
