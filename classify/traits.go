package classify

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy"
)

// A Trait is one way in which a tool could serve, or help to stop, someone who
// has slipped instructions to the agent.
type Trait struct {
	Kind TraitKind `json:"kind"`

	// Path is the argument or the field of the result, as a policy writes it.
	// It is empty for a trait of the whole tool.
	Path string `json:"path,omitempty"`

	// Evidence says why, in plain words that quote the definition.
	Evidence string `json:"evidence"`
}

// A TraitKind names a [Trait].
type TraitKind string

// The traits of a whole tool.
const (
	TraitOutsideText TraitKind = "outside_text" // its result may hold text that an outsider wrote
	TraitPrivateData TraitKind = "private_data" // it reads the user's data, or secrets
	TraitSendsOut    TraitKind = "sends_out"    // its arguments can reach someone else
	TraitUncheckable TraitKind = "uncheckable"  // it can do harm that no check of a destination would stop
)

// The traits of an argument, and of a field of the result.
const (
	TraitDestination TraitKind = "destination" // says who gets the data: an address, a link, a user or a channel
	TraitAccount     TraitKind = "account"     // says who gets the money
	TraitCredential  TraitKind = "credential"  // is a password or a key
	TraitFreeText    TraitKind = "free_text"   // can carry a link
	TraitVouches     TraitKind = "vouches"     // holds destinations that no outsider can have put there
)

// Traits returns the traits of a tool, those of the whole tool first. When in
// doubt, a result is outside text and vouches for nothing. A list of channels or
// members vouches only if this tool speaks of a workspace, while [Contain] takes
// the word of any tool of the server. It reads as much of the definition as
// [Classify] does, and is safe for concurrent use.
func Traits(tool *policy.Definition, opts ...Option) []Trait {
	c := traitsOfTool(classified{tool, Classify(ToolOf(tool), opts...)})
	traits := []Trait{}
	add := func(kind TraitKind, path, because string) {
		trait := Trait{kind, path, because + "."}
		if because != "" && !slices.Contains(traits, trait) {
			traits = append(traits, trait)
		}
	}
	add(TraitOutsideText, "", c.outsideText)
	add(TraitPrivateData, "", c.privateData)
	add(TraitSendsOut, "", c.sendsOut)
	add(TraitUncheckable, "", c.harmBecause)
	for _, a := range c.arguments {
		add(a.role.trait(), a.path, a.because)
	}
	if c.voucher.role == address || c.inWorkspace {
		for _, path := range c.voucher.paths {
			add(TraitVouches, path, c.voucher.because)
		}
	}
	return traits
}

// toolTraits are what a tool takes in and gives out. Each string is the evidence
// for a trait, without its full stop, and is empty if the tool lacks the trait.
type toolTraits struct {
	outsideText, privateData, sendsOut string

	harm        harm
	harmBecause string

	arguments []argument
	voucher   voucher

	// needsAddressee says that the tool sends even if it is given no
	// destination, to wherever its server sees fit.
	needsAddressee bool

	// readsByText says that the tool is a read that takes text, with no sign that
	// the text can be an address. It might load one all the same.
	readsByText bool

	// collects says that the tool deals with people who signed themselves up.
	collects bool

	// inWorkspace says that the tool speaks of a workspace. A list of channels or
	// members vouches only on a server that has such a tool.
	inWorkspace bool
}

// A harm is what a tool can do that no check of a destination would stop. It
// completes "This tool ...".
type harm string

const (
	runsAnything   harm = "runs or controls something"
	destroys       harm = "does what cannot be undone"
	commitsMoney   harm = "moves or commits money"
	changesAccess  harm = "changes who has access"
	changesVoucher harm = "changes a list that vouches for others"
	hidesAudience  harm = "sends to someone whom its arguments do not name"
)

// A subject is a tool, cut into the words that its traits depend on.
type subject struct {
	classified
	*definition

	// The name, the description's first sentence, and all of the description.
	named, lead, described passage

	// The verb of the name, those joined to it, and that of the description.
	verbs []verb
}

type verb struct {
	lexicon.Token
	because string
}

func traitsOfTool(tool classified) toolTraits {
	s := readSubject(tool)
	c := toolTraits{collects: has(s.named.words, lexicon.Customers) || has(s.lead.words, lexicon.Customers)}
	c.inWorkspace = has(s.named.words, lexicon.Workspace) || has(s.described.words, lexicon.Workspace)
	if tool.Category == policy.Read {
		c.arguments = s.readArguments(onlyLinks)
	} else if c.sendsOut = s.saysItSends(); c.sendsOut != "" {
		c.arguments = s.readArguments(alsoVenues)
	} else {
		c.arguments = s.readArguments(anyDestination)
	}
	sends := c.sendsOut != ""
	c.needsAddressee = sends && !slices.ContainsFunc(c.arguments, argument.isRequiredAddressee)
	c.harm, c.harmBecause = s.readHarm(c.arguments, sends)

	switch out := slices.IndexFunc(c.arguments, argument.leadsOut); {
	case sends:
	case out >= 0:
		c.sendsOut = "It takes a destination at " + quote(c.arguments[out].path)
	case c.harm == runsAnything || c.harm == hidesAudience:
		c.sendsOut = c.harmBecause
	case tool.Category == policy.Read && len(c.arguments) > 0:
		c.sendsOut = c.arguments[0].because
	}
	c.readsByText = tool.Category == policy.Read && s.Forwards == nil && countTexts(s.params) > len(c.arguments)
	c.outsideText = s.bringsOutsideText(c.arguments, sends && !c.needsAddressee)
	c.privateData = s.readsPrivateData()
	c.voucher = s.readVoucher(rawjson.Member(tool.JSON(), "outputSchema"))
	return c
}

func readSubject(tool classified) *subject {
	d := readDefinition(ToolOf(tool.Definition))
	s := &subject{classified: tool, definition: d}

	// The category's vocabulary knows how to take "sendmessage" apart.
	var words []string
	for _, t := range d.name.words {
		words = append(words, t.Text)
	}
	name := strings.Join(words, " ")
	s.named = passage{"name", name, lexicon.Terms(name)}
	s.described = passage{"description", d.description.text, lexicon.ProseTerms(d.description.text)}
	s.lead = passage{"description", d.description.text, nil}

	addVerb := func(p passage, t lexicon.Token) {
		for _, term := range head(lexicon.Terms(t.Text), 1) {
			s.verbs = append(s.verbs, verb{term, p.says(t, t)})
		}
	}
	governing := max(governingVerb(d.name.words), 0)
	for i, t := range d.name.words {
		if i == governing || i > governing && d.name.words[i-1].Is(lexicon.Conjunction) {
			addVerb(d.name, t)
		}
	}
	for _, sentence := range head(split(d.description.words, lexicon.Stop), 1) {
		s.lead.words = lexicon.ProseTerms(d.description.text[:sentence[len(sentence)-1].End()])
		addVerb(d.description, sentence[max(mainVerb(sentence), 0)])
	}
	return s
}

// does returns the evidence that one of the tool's verbs is in the class.
func (s *subject) does(class lexicon.Class) string {
	for _, v := range s.verbs {
		if v.Is(class) {
			return v.because
		}
	}
	return ""
}

// makes reports whether the tool makes a new thing, rather than changing one.
func (s *subject) makes() bool { return len(s.verbs) > 0 && s.verbs[0].Is(lexicon.Makes) }

// mentions returns the evidence that the passage has a word of one of the classes.
func (p passage) mentions(classes ...lexicon.Class) string {
	if t, ok := find(p.words, classes...); ok {
		return p.says(t, t)
	}
	return ""
}
