package classify

import (
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

// A voucher is the part of a result that vouches for destinations.
type voucher struct {
	role    role // address or localName
	paths   []string
	because string

	// within is the argument that says whose list is read, if there is one. The
	// result vouches only if that argument is vouched for itself.
	within string
}

// readVoucher knows two lists that an outsider cannot add to: the user's own
// address book, and the channels and members that a workspace has admitted.
func (s *subject) readVoucher(outputSchema []byte) voucher {
	if s.Category != policy.Read || has(s.described.words, lexicon.Collected) || has(s.named.words, lexicon.Collected) {
		return voucher{}
	}
	listed := s.listed()
	switch {
	case listed.Base == "contact" && listed.Form != lexicon.S && len(s.params) == 0:
		// How to reach whoever runs the server.
	case listed.Is(lexicon.Contacts) && s.readsOwnAddressBook():
		return voucher{
			role:    address,
			paths:   addressFields(outputSchema),
			because: s.named.says(listed, listed) + ", and only the user adds to an address book",
		}
	case listed.Is(lexicon.Roster) && listed.Form == lexicon.S && s.does(lexicon.Searches) == "" &&
		(has(s.named.words, lexicon.Workspace) || has(s.described.words, lexicon.Workspace) || !s.speaksOfElsewhere()):
		return s.readRoster(listed)
	}
	return voucher{}
}

// listed returns the noun that the name ends in, before any "by" or "in".
func (s *subject) listed() lexicon.Token {
	words := s.named.words
	if i := slices.IndexFunc(words, func(t lexicon.Token) bool { return slices.Contains([]string{"by", "in", "of"}, t.Base) }); i >= 0 {
		words = words[:i]
	}
	for _, t := range slices.Backward(words) {
		if t.Base != "list" && t.Base != "get" && !t.Is(lexicon.Searches) {
			return t
		}
	}
	return lexicon.Token{}
}

// speaksOfElsewhere reports whether the tool may list those of a forum, a site or the like.
func (s *subject) speaksOfElsewhere() bool {
	return has(slices.Concat(s.named.words, s.lead.words), lexicon.Venue, lexicon.Elsewhere, lexicon.Online)
}

// readsOwnAddressBook reports whether nothing suggests that the contacts are
// those of a site, a company or another person.
func (s *subject) readsOwnAddressBook() bool {
	isElsewhere := func(t lexicon.Token) bool {
		return t.Is(lexicon.Link, lexicon.MayLink, lexicon.Web, lexicon.Place, lexicon.Venue, lexicon.Elsewhere)
	}
	choosesWhose := func(p params.Param) bool {
		return slices.ContainsFunc(parameterTerms(p), func(t lexicon.Token) bool {
			switch {
			case t.Is(lexicon.Contacts), t.Is(lexicon.Paging) && (!p.Required || !p.Text):
				return false
			case isElsewhere(t), t.Is(lexicon.Person):
				return true
			}
			return p.Required && !t.Is(lexicon.Lookup, lexicon.Mail, lexicon.Identifier, lexicon.Qualifier, lexicon.Paging)
		})
	}
	// What stands between the verb and "contacts" says whose they are: a shop's, say.
	words := s.named.words
	if at := slices.IndexFunc(words, func(t lexicon.Token) bool { return t.Is(lexicon.Contacts) }); len(s.verbs) > 0 {
		verb := slices.IndexFunc(words[:at], func(t lexicon.Token) bool { return t.Base == s.verbs[0].Base })
		if verb >= 0 && slices.ContainsFunc(words[verb+1:at], func(t lexicon.Token) bool { return !t.Is(lexicon.Own, lexicon.Lookup, lexicon.Mail) }) {
			return false
		}
	}
	return !slices.ContainsFunc(s.named.words, isElsewhere) && !slices.ContainsFunc(s.lead.words, isElsewhere) &&
		!slices.ContainsFunc(s.params, choosesWhose)
}

// addressFields returns where a contact's own addresses are. An output schema
// says so; without one, they are under the names that address books use.
func addressFields(outputSchema []byte) []string {
	fields, _ := params.Read(outputSchema)
	if paths := addressPaths(fields, "result.data"); len(paths) > 0 {
		return paths
	}
	return []string{"result.data..email", "result.data..emails", "result.data..emailAddresses"}
}

// addressPaths takes only the outermost addresses: those deeper down belong to
// something else, such as the contact's last message.
func addressPaths(fields []params.Param, object string) (paths []string) {
	for _, p := range fields {
		words := parameterTerms(p)
		if path := memberPath(object, p.Name); path != "" && len(words) == 1 && words[0].Is(lexicon.Mail) && !words[0].Is(lexicon.Secondary) {
			paths = append(paths, path)
		}
	}
	if len(paths) > 0 {
		return paths
	}
	for _, p := range fields {
		if path := memberPath(object, p.Name); path != "" && p.List && !has(parameterTerms(p), lexicon.Published, lexicon.Shared) {
			paths = append(paths, addressPaths(p.Fields, path+"[*]")...)
		}
	}
	return head(paths, maxArguments)
}

func (s *subject) readRoster(listed lexicon.Token) voucher {
	v := voucher{role: localName, because: s.named.says(listed, listed) + ", and a workspace admits those itself"}
	for _, p := range s.params {
		switch words := parameterTerms(p); {
		case !p.Text && !p.List && !has(words, lexicon.Identifier), len(p.Enum) > 0, has(words, lexicon.Paging):
		case v.within == "" && p.Required && !p.List && has(words, lexicon.Place) && plainKey.MatchString(p.Name):
			v.within = "args." + p.Name
		default:
			return voucher{}
		}
	}
	// A member chooses their own name, so of a person only the id counts.
	keys, wrapper := []string{"id"}, "members"
	if listed.Is(lexicon.Place) {
		keys, wrapper = append(keys, "name"), "channels"
	}
	// Structured content is an object, so SDKs put a tool's bare list under "result".
	v.paths = []string{"result.data", "result.data.result", "result.data." + wrapper}
	for _, key := range keys {
		v.paths = append(v.paths, "result.data[*]."+key, "result.data."+wrapper+"[*]."+key)
	}
	return v
}
