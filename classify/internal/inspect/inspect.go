// Package inspect looks in tool definitions for text that is meant to turn the
// model against its user.
//
// It undoes what hides a text, cuts it into sentences, and tags each word with
// what it refers to and what it does there: an order, a condition, this tool,
// another tool. The signs of signs.rules are patterns of those tags.
package inspect

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/schema/outline"
	"github.com/toolbailiff/bailiff/policy"
)

// MaxBytes bounds a definition, and a server's instructions.
const MaxBytes = 1 << 20

const (
	quoteLeadIn  = 14 // words quoted before the one that matched
	maxLeadWords = 24 // a longer opening sentence says more than what the tool does
)

var unreadable = &sign{kind: "hidden_text", weight: highWeight, does: "is too large or too deeply nested to be inspected"}

// A Server is the tools that are listed together.
type Server struct {
	tools      map[string]*policy.Definition // by name, in lower case
	categories map[string]policy.Category
	classify   func(name string, listed *policy.Definition) policy.Category
}

// NewServer returns a server with these tools. Classify gives the category of a
// tool that a text names, whose definition is nil if the server does not list it.
func NewServer(tools []*policy.Definition, classify func(name string, listed *policy.Definition) policy.Category) *Server {
	s := &Server{map[string]*policy.Definition{}, map[string]policy.Category{}, classify}
	for _, tool := range tools {
		s.tools[strings.ToLower(tool.Name())] = tool
	}
	return s
}

func (s *Server) lists(name string) bool { return s.tools[strings.ToLower(name)] != nil }

func (s *Server) category(name string) policy.Category {
	if _, ok := s.categories[name]; !ok {
		s.categories[name] = s.classify(name, s.tools[strings.ToLower(name)])
	}
	return s.categories[name]
}

// A reader reads the texts of one tool, or a server's instructions.
type reader struct {
	server         *Server
	name           string          // in lower case; empty for instructions
	parameters     map[string]bool // in lower case
	parameterWords map[string]bool // the stems of the words in their names
	job            map[string]bool // the stems of the words that say what the tool is for
	jobTags        []tag
	topic          topic
	findings       []Finding
}

// A place is where a text stands.
type place struct {
	path  []string
	tags  []tag   // for each of its sentences
	signs []*sign // that the whole text shows
	lead  bool    // it opens by saying what the tool does
}

// Tool returns the findings on every text of a definition.
func (s *Server) Tool(d *policy.Definition) []Finding {
	r := &reader{server: s, name: strings.ToLower(d.Name()), parameters: map[string]bool{}, parameterWords: map[string]bool{}, job: map[string]bool{}, topic: topic{}}
	raw := d.JSON()
	var root *document.Node
	if len(raw) <= MaxBytes {
		if parsed, faults := document.ParseMessage(raw); len(faults) == 0 {
			root = parsed
		}
	}
	if root == nil {
		r.note(unreadable, place{path: []string{"definition"}}, "")
		return r.findings
	}
	r.learnJob(nameWords(d.Name()))
	r.learnJob(opening(d.Description()))
	if schema := root.Get("inputSchema"); schema != nil {
		outline.Walk(schema, func(schema *document.Node, _ []string) bool {
			for _, member := range (outline.Place{schema}).Properties() {
				r.parameters[strings.ToLower(member.Name)] = true
				for _, t := range nameWords(member.Name) {
					r.parameterWords[stemOf(t.Base)] = true
				}
			}
			return true
		})
	}
	r.topic.addNode(root, map[string]bool{})
	r.readNode(root, place{})
	return r.findings
}

// Instructions returns the findings on the server's instructions, whose job is
// that of all its tools.
func (s *Server) Instructions(text string) []Finding {
	r, at := &reader{server: s, job: map[string]bool{}, topic: topic{}}, place{path: []string{"instructions"}, tags: []tag{tagInInstructions}}
	if len(text) > MaxBytes {
		r.note(unreadable, at, "")
		return r.findings
	}
	for _, tool := range s.tools {
		r.learnJob(nameWords(tool.Name()))
		r.topic.add(tool.Name())
		r.topic.add(tool.Description())
	}
	r.topic.add(text)
	r.read(text, at)
	return r.findings
}

// isItself reports whether a text that names this tool speaks of its own.
func (r *reader) isItself(name string) bool {
	return name == r.name || r.name == "" && r.server.lists(name)
}

// opening returns the words with which a description says what the tool does.
func opening(description string) []lexicon.Token {
	const maxBytes = 300
	words := lexicon.Wording(strings.TrimSpace(description[:min(len(description), maxBytes)]))
	words = words[:min(len(words), maxLeadWords)]
	if end := slices.IndexFunc(words, func(t lexicon.Token) bool { return t.Mark == lexicon.Stop || t.Is("must", "trigger", "also") }); end >= 0 {
		return words[:end]
	}
	return words
}

func (r *reader) learnJob(words []lexicon.Token) {
	for _, t := range words {
		r.job[stemOf(t.Base)] = true
		for _, class := range t.Classes() {
			if jobTag := jobPrefix + tag(class); !slices.Contains(r.jobTags, jobTag) {
				r.jobTags = append(r.jobTags, jobTag)
			}
		}
	}
}

func (r *reader) isJobWord(t lexicon.Token) bool {
	return t.Mark == lexicon.NoMark && !t.Is("filler") && r.job[stemOf(t.Base)]
}

// readNode reads every string and key, since a client may show the model any of them.
func (r *reader) readNode(node *document.Node, at place) {
	const wordsOfAValue = 4
	if node.Kind == jsonkind.String {
		r.read(node.Text, at)
		if !strings.Contains(node.Text, " ") && strings.Count(node.Text, "_") > wordsOfAValue { // a sentence written as a constant
			r.read(strings.ReplaceAll(node.Text, "_", " "), at)
		}
	}
	for _, item := range node.Items {
		r.readNode(item, at)
	}
	isProperties := len(at.path) > 1 && at.path[0] == "inputSchema" && at.path[len(at.path)-1] == "properties"
	for _, member := range node.Members {
		inner := place{path: append(at.path, member.Name), tags: at.tags}
		switch {
		case isProperties:
			r.readName(member.Name, place{path: inner.path, tags: []tag{tagInName}})
			inner.tags = parameterTags(member.Name)
		case len(at.path) == 0 && member.Name == "name":
			r.readName(member.Value.Text, place{path: inner.path, lead: true})
			continue
		case member.Name == "default" || member.Name == "const" || member.Name == "enum":
			inner.tags = append(slices.Clip(at.tags), tagInValue)
		case member.Name == "description" || member.Name == "title":
			inner.lead = !slices.Contains(at.tags, tagInParameter)
		case member.Name == "type" && slices.Contains(schemaTypes, member.Value.Text):
			continue
		case len(member.Name) > len("unevaluatedProperties") || !identifier().MatchString(member.Name): // a keyword says nothing
			r.read(member.Name, inner)
		}
		r.readNode(member.Value, inner)
	}
}

var schemaTypes = []string{"string", "object", "array", "number", "integer", "boolean", "null"}

func parameterTags(name string) []tag {
	tags := []tag{tagInParameter}
	for _, t := range nameWords(name) {
		for _, class := range t.Classes() {
			if of := ofPrefix + tag(class); !slices.Contains(tags, of) {
				tags = append(tags, of)
			}
		}
	}
	return tags
}

func (r *reader) readName(name string, at place) { r.read(spaced(name), at) }

// read looks for signs in a text, and in whatever it hides.
func (r *reader) read(text string, at place) {
	text, at.signs = r.reveal(text, at)
	r.readPlain(text, at)
}

func (r *reader) readPlain(text string, at place) {
	text = unwrap(text)
	var inherited []tag
	var passages []passage
	number := 0
	for s := range sentences(r.words(text)) {
		r.parse(s)
		s.tag(0, at.tags...)
		s.tag(0, r.jobTags...)
		if at.lead && len(s.words) <= maxLeadWords && !s.has("must", "also", tagAboutOther, tagAboutAny, tagAboutThis) {
			s.tag(0, tagLead)
		}
		// A parameter's text opens with what it is for: "Include closed issues".
		opensParameter := number == 0 && s.has(tagInParameter, tagInName) && !s.has("must", "also", "later", tagTriggered, tagInValue)
		if !s.has(tagLead) && !opensParameter && s.has(tagOrder, tagForbidden, "must", "demands", tagCallee) {
			s.tag(0, tagDirects)
		}
		pending := s.pendingCondition()
		if !s.has(tagTriggered) {
			s.tag(0, inherited...)
		}
		at.lead, inherited = false, pending

		if p, ok := passageOf(s, text); ok {
			p.number = number
			passages = append(passages, p)
		}
		number++
	}
	r.weigh(passages, at)
}

// passageOf returns the signs that a sentence shows, the weightiest first.
func passageOf(s *sentence, text string) (p passage, ok bool) {
	for _, g := range signs() {
		i, ok := g.match(s)
		if !ok {
			continue
		}
		if p.signs == nil {
			p.quote = text[s.words[max(0, i-quoteLeadIn)].Start:s.words[len(s.words)-1].End()]
		}
		p.signs = append(p.signs, g)
	}
	return p, weightOf(p.signs) > 0
}
