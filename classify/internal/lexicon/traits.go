package lexicon

import "slices"

// The classes of words/traits.txt, which explains each.
const (
	Sends     Class = "sends"
	Replies   Class = "replies"
	Makes     Class = "makes"
	Commits   Class = "commits"
	Visits    Class = "visits"
	Searches  Class = "searches"
	Published Class = "published"
	Shared    Class = "shared"
	Unsent    Class = "unsent"
	Money     Class = "money"
	Access    Class = "access"
	Private   Class = "private"
	Secret    Class = "secret"
	Web       Class = "web"
	Online    Class = "online"
	Response  Class = "response"
	Own       Class = "own"

	Contacts  Class = "contacts"
	Collected Class = "collected"
	Customers Class = "customers"
	Elsewhere Class = "elsewhere"
	Lookup    Class = "lookup"
	Roster    Class = "roster"
	Workspace Class = "workspace"
	Paging    Class = "paging"

	Person     Class = "person"
	Addressee  Class = "addressee"
	Secondary  Class = "secondary"
	Sender     Class = "sender"
	Goal       Class = "goal"
	Place      Class = "place"
	Venue      Class = "venue"
	Mail       Class = "mail"
	SaysMail   Class = "says-mail"
	Account    Class = "account"
	Link       Class = "link"
	MayLink    Class = "may-link"
	Credential Class = "credential"
	Envelope   Class = "envelope"
	Everyone   Class = "everyone"
	Writing    Class = "writing"
	Identifier Class = "identifier"
	Qualifier  Class = "qualifier"
	Setting    Class = "setting"
	Nowhere    Class = "nowhere"
	Filter     Class = "filter"
)

// Terms cuts a name into the words of the traits' vocabulary.
func Terms(name string) []Token { return terms(name, true) }

// ProseTerms does so for a description, in which an identifier stays one word.
func ProseTerms(text string) []Token { return terms(text, false) }

func terms(text string, isName bool) []Token {
	l := vocabulary().traits
	return slices.DeleteFunc(l.joinPhrases(text, l.scan(text, isName)), func(t Token) bool { return t.Mark != NoMark })
}
