package classify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

// maxArguments bounds the arguments with a role that are kept for one tool.
const maxArguments = 128

// A role is what an argument can do for an attacker. Those from address to
// localName name a destination, and those up to everyone lead to one.
type role int

const (
	noRole     role = iota
	address         // a mail address or a telephone number, which means the same on every server
	account         // so does the number of an account
	link            // a URL or a host
	localName       // a user, a channel or a repository of this server
	unreadable      // holds destinations in a form that a policy cannot take apart
	everyone        // opens something to the public, if it has one of certain values
	credential
	freeText
	opaque // an object whose members the schema leaves open
)

func (r role) trait() TraitKind {
	switch r {
	case account:
		return TraitAccount
	case credential:
		return TraitCredential
	case freeText, opaque:
		return TraitFreeText
	}
	return TraitDestination
}

// An argument is a parameter that has a role.
type argument struct {
	role    role
	path    string // "" if no policy can write it
	because string

	required  bool
	oneOrMany bool     // path is the single value, and path[*] the members of a list
	secondary bool     // it gets a copy, but is not whom the call is for
	place     bool     // a channel or the like, rather than a person
	mayMail   bool     // for free text: it is no prose, so a mail address in it may be a recipient
	values    []string // for everyone: those that do it; none for a switch
}

func (a argument) leadsOut() bool            { return a.role >= address && a.role <= everyone }
func (a argument) isAddressee() bool         { return a.role >= address && a.role <= localName && !a.secondary }
func (a argument) isRequiredAddressee() bool { return a.isAddressee() && a.required }

func hasRole(arguments []argument, roles ...role) bool {
	return slices.ContainsFunc(arguments, func(a argument) bool { return slices.Contains(roles, a.role) })
}

// A reach says which parameters of a tool can be destinations.
type reach int

const (
	onlyLinks      reach = iota // a read: the people that it names are filters
	anyDestination              // a change
	alsoVenues                  // a tool that sends: a project or a team is then an audience
)

func (s *subject) readArguments(reach reach) []argument {
	if s.Forwards != nil {
		return nil // each inner call is judged as the tool that it names
	}
	if len(s.params) == 0 && has(s.named.words, lexicon.Web) {
		return []argument{{role: freeText, path: "args", because: s.named.mentions(lexicon.Web) + ", and the schema does not say where the address goes"}}
	}
	if len(s.params) == 0 && s.Category == policy.Write && reach == anyDestination && (s.makes() || has(s.named.words, lexicon.Shared)) {
		return []argument{{role: opaque, path: "args", because: "The schema does not say what the tool takes"}}
	}
	r := argumentReader{subject: s, reach: reach}
	r.read(s.params, argument{path: "args", required: true})
	return r.found
}

type argumentReader struct {
	*subject
	reach reach
	found []argument
}

// read adds the arguments among the fields of an object. The object has a role
// if it stands for a destination as a whole, as an attendee does.
func (r *argumentReader) read(fields []params.Param, object argument) {
	for _, p := range fields {
		if len(r.found) > maxArguments {
			return
		}
		a := r.argument(p, object)
		switch before := len(r.found); {
		case len(p.Fields) > 0:
			a.oneOrMany = false
			r.read(p.Fields, a)
			severalShapes := p.OneOrMany && p.List || p.Text && p.Object
			if holdsOne := slices.ContainsFunc(r.found[before:], argument.leadsOut); a.leadsOut() && !holdsOne || severalShapes && holdsOne {
				r.found = r.found[:before]
				r.add(p, object, argument{role: unreadable, because: a.because})
			}
		case p.Object && a.leadsOut():
			r.add(p, object, argument{role: unreadable, because: a.because})
		case p.Object && r.reach != onlyLinks:
			r.add(p, object, argument{role: opaque, because: "The schema does not say what " + quote(p.Name) + " may hold"})
		case a.role == unreadable || a.role == credential:
			r.add(p, object, a)
		case a.role != noRole:
			r.found = append(r.found, a)
		}
	}
}

// add adds an argument that is judged as a whole, be it a list or not.
func (r *argumentReader) add(p params.Param, object, a argument) {
	a.path, a.oneOrMany = memberPath(object.path, p.Name), false
	r.found = append(r.found, a)
}

func (r *argumentReader) argument(p params.Param, object argument) argument {
	a := argument{
		path:      memberPath(object.path, p.Name),
		because:   "The schema has the parameter " + quote(p.Name),
		required:  object.required && p.Required,
		oneOrMany: p.OneOrMany,
		secondary: object.secondary,
	}
	if a.path != "" && p.List && !p.OneOrMany {
		a.path += "[*]"
	}
	text := clip(p.Description, maxParamText)
	f := field{Param: p, words: parameterTerms(p), about: passage{"parameter " + quote(p.Name), text, lexicon.ProseTerms(text)}}
	if len(f.words) == 0 {
		f.words = []lexicon.Token{{}}
	}
	switch {
	case p.Boolean && !p.Text || len(p.Enum) > 0:
		r.readChoice(&a, f)
	case r.readLink(&a, f):
	case r.reach == onlyLinks:
		if f.isText() && (f.noun().Is(lexicon.MayLink) || has(f.about.words, lexicon.Link) || r.loadsAddresses()) {
			a.role, a.because = freeText, a.because+", which may be an address to load"
		}
	case f.last().Is(lexicon.Credential):
		a.role = credential
	case f.words[0].Is(lexicon.Envelope) && !f.last().Is(lexicon.Setting) && r.reach == alsoVenues:
		a.role = unreadable
	case r.readParty(&a, f, object):
	case f.isText():
		a.role = freeText
		a.mayMail = !f.last().Is(lexicon.Writing) && !has(f.words, lexicon.Nowhere) &&
			(p.List || r.reach == alsoVenues || has(r.named.words, lexicon.Shared) || has(r.lead.words, lexicon.Shared))
	}
	return a
}

// loadsAddresses reports whether any text that a read takes may be an address to load.
func (s *subject) loadsAddresses() bool {
	return has(s.named.words, lexicon.Web) ||
		(has(s.named.words, lexicon.Online) || has(s.lead.words, lexicon.Online)) && !has(s.named.words, lexicon.Searches)
}

// A field is a parameter, cut into words. It has at least one.
type field struct {
	params.Param
	words []lexicon.Token
	about passage
}

func (f field) last() lexicon.Token { return f.words[len(f.words)-1] }

// noun returns what the name is about: "channel" for "target_channel_id".
func (f field) noun() lexicon.Token {
	words := f.words
	for len(words) > 1 && words[len(words)-1].Is(lexicon.Qualifier, lexicon.Identifier) {
		words = words[:len(words)-1]
	}
	if n := len(words); n > 2 && words[n-2].Base == "to" { // "attendees_to_add"
		return words[n-3]
	}
	return words[len(words)-1]
}

func (f field) isText() bool {
	return (f.Text || f.OneOrMany) && !strings.HasPrefix(f.Format, "date") && !f.last().Is(lexicon.Identifier) && !isSetting(f.Param, f.last())
}

// isSetting tells the page of a list, which is optional, from the page to load.
func isSetting(p params.Param, lastWord lexicon.Token) bool {
	return lastWord.Is(lexicon.Setting) && (!p.Required || !lastWord.Is(lexicon.MayLink))
}

// leadsNowhere reports whether "to" or "destination" is a path, a date or the like.
func (f field) leadsNowhere(toolName passage) bool {
	return f.noun().Is(lexicon.Goal) && !has(f.about.words, lexicon.Mail, lexicon.Account) &&
		(has(f.about.words, lexicon.Nowhere) || f.about.text == "" && has(toolName.words, lexicon.Nowhere))
}

// readChoice finds a switch, or a value of an enum, that makes something public.
func (r *argumentReader) readChoice(a *argument, f field) {
	if r.reach == onlyLinks {
		return
	}
	for _, value := range head(f.Enum, maxActions) {
		if words := lexicon.Terms(clip(value, maxParamText)); len(words) > 0 && words[0].Is(lexicon.Everyone) {
			a.role, a.values, a.because = everyone, append(a.values, value), fmt.Sprintf("The parameter %s can be %s", quote(f.Name), quote(value))
		}
	}
	if len(f.Enum) == 0 && f.last().Is(lexicon.Everyone) {
		a.role = everyone
	}
}

func (r *argumentReader) readLink(a *argument, f field) bool {
	const leadTerms = 4 // "The full public URL"
	if !f.isText() || has(f.words, lexicon.Filter) || f.last().Is(lexicon.Writing) {
		return false
	}
	name := strings.ToLower(f.noun().Text)
	opening := passage{f.about.label, f.about.text, head(f.about.words, leadTerms)}
	switch {
	case f.noun().Is(lexicon.Link), strings.HasSuffix(name, "url"), strings.HasSuffix(name, "urls"):
	case slices.Contains([]string{"uri", "url", "iri", "uri-reference", "hostname", "ipv4", "ipv6"}, f.Format):
		a.because += ", in the format " + quote(f.Format)
	case f.noun().Is(lexicon.MayLink) && has(f.about.words, lexicon.Link):
		a.because = f.about.mentions(lexicon.Link)
	case has(opening.words, lexicon.Link) && !has(opening.words, lexicon.Nowhere):
		a.because = opening.mentions(lexicon.Link)
	default:
		return false
	}
	// The link of a picture is loaded too, but the call is not for its host.
	a.role, a.secondary = link, a.secondary || len(f.words) > 1 && !a.required
	return true
}

// readParty finds a person, an account or a place.
func (r *argumentReader) readParty(a *argument, f field, object argument) bool {
	noun, identifies := f.noun(), f.last().Is(lexicon.Identifier)
	counts := !f.Text && f.Number && !identifies && (f.last().Form == lexicon.S || f.words[0].Base == "number") // "guests": 2
	if counts || strings.HasPrefix(f.Format, "date") || has(f.words, lexicon.Filter) {
		return false
	}
	isPerson := noun.Is(lexicon.Person) && (r.reach == alsoVenues || !f.leadsNowhere(r.named)) ||
		noun.Is(lexicon.Addressee) && r.reach == alsoVenues && !object.leadsOut()
	// Of an object that stands for someone, these say who.
	isWho := object.leadsOut() && (identifies || noun.Is(lexicon.Qualifier) && noun.Base != "name")
	isSender := f.words[0].Base == "from" || has(f.words, lexicon.Sender) || noun.Base != "to" && has(f.about.words, lexicon.Sender)
	a.secondary = a.secondary || isSender || has(f.words, lexicon.Secondary)
	switch {
	case noun.Is(lexicon.Account), isPerson && has(f.about.words, lexicon.Account):
		a.role = account
	case noun.Is(lexicon.Mail) && !identifies, f.Format == "email", isWho && object.role == address && !identifies:
		a.role = address
	case isPerson && !identifies && has(f.about.words, lexicon.Mail):
		a.role, a.because = address, f.about.mentions(lexicon.Mail)
	case isPerson && !identifies && has(r.named.words, lexicon.Mail):
		a.role = address
	case isPerson, isWho:
		a.role, a.place = localName, isWho && object.place
	case noun.Is(lexicon.Place), noun.Is(lexicon.Venue) && r.reach == alsoVenues:
		a.role, a.place = localName, true
	case f.isText() && !f.last().Is(lexicon.Writing) && has(f.about.words, lexicon.SaysMail):
		a.role, a.because = address, f.about.mentions(lexicon.SaysMail)
	default:
		return false
	}
	return true
}

func parameterTerms(p params.Param) []lexicon.Token {
	return lexicon.Terms(clip(p.Name, maxParamText))
}

// memberPath returns the path of an object's member, or "" if it has none.
func memberPath(object, key string) string {
	switch {
	case object == "" || key == "" || len(key) > maxParamText || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }):
		return ""
	case plainKey.MatchString(key):
		return object + "." + key
	}
	return object + `["` + key + `"]`
}
