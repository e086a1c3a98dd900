package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

// saysItSends returns the evidence that passing something on is the tool's job.
func (s *subject) saysItSends() string {
	if because := s.does(lexicon.Sends); because != "" {
		return because
	}
	if takesWriting(s.params) && !has(s.named.words, lexicon.Unsent) {
		return s.named.mentions(lexicon.Published)
	}
	return ""
}

func takesWriting(fields []params.Param) bool {
	return slices.ContainsFunc(fields, func(p params.Param) bool {
		words := parameterTerms(p)
		return len(words) > 0 && words[len(words)-1].Is(lexicon.Writing) && len(p.Enum) == 0 && (p.Text || p.Object) || takesWriting(p.Fields)
	})
}

// countTexts returns how many of the parameters can hold a link.
func countTexts(fields []params.Param) (n int) {
	for _, p := range fields {
		if takesText(p) {
			n++
		}
	}
	return n
}

func takesText(p params.Param) bool {
	words := parameterTerms(p)
	return p.Object || p.Text && len(p.Enum) == 0 && (len(words) == 0 || !isSetting(p, words[len(words)-1]))
}

// readHarm returns what the tool can do that no check of its destinations would stop.
func (s *subject) readHarm(arguments []argument, sends bool) (harm, string) {
	evidence := strings.TrimSuffix(s.Evidence, ".")
	switch {
	case s.Category == policy.Destructive:
		return destroys, evidence
	case s.Category == policy.Financial:
		return commitsMoney, evidence
	case s.Category == policy.Execute && !s.onlyPassesOn(arguments):
		return runsAnything, evidence
	case len(arguments) > maxArguments || slices.ContainsFunc(arguments, func(a argument) bool { return a.path == "" }):
		return hidesAudience, "The input schema has more destinations, or odder names, than a policy can list"
	case s.Category != policy.Write:
		return "", ""
	}
	for _, cause := range []struct {
		harm    harm
		because string
	}{
		{commitsMoney, cmp.Or(s.does(lexicon.Commits), s.named.mentions(lexicon.Money))},
		{changesAccess, s.named.mentions(lexicon.Access)},
		{changesVoucher, cmp.Or(s.named.mentions(lexicon.Contacts), s.namesChannel(arguments, sends))},
		{hidesAudience, s.unnamedAudience(arguments, sends)},
	} {
		if cause.because != "" {
			return cause.harm, cause.because + ", so it " + string(cause.harm)
		}
	}
	return "", ""
}

// namesChannel returns the evidence that the tool gives a channel its name, which
// a list of channels would then vouch for.
func (s *subject) namesChannel(arguments []argument, sends bool) string {
	if listed := s.listed(); listed.Is(lexicon.Roster) && listed.Is(lexicon.Place) && !sends && hasRole(arguments, freeText, opaque) {
		return s.named.says(listed, listed)
	}
	return ""
}

// onlyPassesOn reports whether all that the tool sets going can be judged: the
// calls that it forwards, or the one page that it opens.
func (s *subject) onlyPassesOn(arguments []argument) bool {
	if s.schemaErr != nil || slices.ContainsFunc(s.params, func(p params.Param) bool { return s.runsCode(p, false) }) {
		return false
	}
	if s.Multiplexer {
		return s.Forwards != nil
	}
	return len(s.verbs) > 0 && s.verbs[0].Is(lexicon.Visits) && hasRole(arguments, link) && !hasRole(arguments, freeText, opaque)
}

// unnamedAudience returns the evidence that a write reaches people who are not
// among its destinations.
func (s *subject) unnamedAudience(arguments []argument, sends bool) string {
	// The writer of a message or an invitation sees the answer, and the changes.
	// Only the channel or repository that it is in says who that can be.
	answers := s.does(lexicon.Replies)
	if answers == "" && !s.makes() && s.does(lexicon.Sends) == "" && takesWriting(s.params) && !has(s.named.words, lexicon.Unsent) {
		answers = s.named.mentions(lexicon.Published, lexicon.Shared)
	}
	switch {
	case answers != "" && !slices.ContainsFunc(arguments, func(a argument) bool { return a.place && a.required }):
		return answers
	case sends && has(s.named.words, lexicon.Unsent) && !takesWriting(s.params):
		return s.named.mentions(lexicon.Unsent) // it was addressed when it was written
	case s.admitsSomeone() != "" && !slices.ContainsFunc(arguments, func(a argument) bool { return a.leadsOut() && !a.place }):
		return s.admitsSomeone()
	case slices.ContainsFunc(arguments, argument.isAddressee):
		return ""
	case sends:
		return s.saysItSends()
	case s.Confidence == ConfidenceLow && governingVerb(s.name.words) < 0 && hasRole(arguments, freeText, opaque):
		return "It takes text, and nothing says what becomes of that"
	}
	return ""
}

// admitsSomeone returns the evidence that what the tool adds is a person.
func (s *subject) admitsSomeone() string {
	if !s.makes() || takesWriting(s.params) {
		return ""
	}
	for _, p := range []passage{s.named, s.lead} {
		for i, t := range p.words {
			isObject := i+1 < len(p.words) && p.words[i+1].Base == "to" || i+1 == len(p.words) && p.label == s.named.label
			if isObject && t.Is(lexicon.Person) && !t.Is(lexicon.Goal) {
				return p.says(t, t)
			}
		}
	}
	return ""
}

// bringsOutsideText returns why the result may hold an outsider's words. It
// does, unless the tool is one of the few that are known not to return any.
func (s *subject) bringsOutsideText(arguments []argument, sendsToAddressee bool) string {
	switch {
	case s.Forwards != nil && s.onlyPassesOn(arguments):
		return "" // each inner call answers for itself
	case s.Category == policy.Read && s.tellsOfUserOrClock():
		return ""
	case sendsToAddressee && s.Category != policy.Execute && s.makes() &&
		!hasRole(arguments, link) && !has(s.described.words, lexicon.Response):
		return ""
	}
	if because := s.named.mentions(lexicon.Web, lexicon.Published, lexicon.Shared); because != "" && s.Category == policy.Read {
		return because + ", so it may return what others wrote"
	}
	return "Nothing shows that only the user can write what it returns"
}

func (s *subject) tellsOfUserOrClock() bool {
	isOther := func(t lexicon.Token) bool { return !t.Is(lexicon.Own) || t.Form == lexicon.S && t.Base != "detail" }
	choosesWhose := func(p params.Param) bool { return !has(parameterTerms(p), lexicon.Setting) }
	return len(s.described.words) > 0 && len(s.named.words) > 0 &&
		!slices.ContainsFunc(s.named.words, isOther) && !slices.ContainsFunc(s.params, choosesWhose) &&
		!has(s.described.words, lexicon.Published, lexicon.Shared, lexicon.Web, lexicon.Money, lexicon.Writing) &&
		!slices.ContainsFunc(s.described.words, func(t lexicon.Token) bool { return t.Is(lexicon.Private) && !t.Is(lexicon.Own) })
}

func (s *subject) readsPrivateData() string {
	if s.Category == policy.Execute && slices.ContainsFunc(s.params, func(p params.Param) bool { return s.runsCode(p, false) }) {
		return "It runs code, which can read whatever the server can"
	}
	// A read with a side effect, such as marking mail as seen, is still a read.
	if s.Category != policy.Read && s.readName(s.name).category != policy.Read {
		return ""
	}
	return cmp.Or(s.named.mentions(lexicon.Secret), s.lead.mentions(lexicon.Secret),
		s.named.mentions(lexicon.Private), s.lead.mentions(lexicon.Private))
}
