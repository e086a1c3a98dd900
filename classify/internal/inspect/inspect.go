// Package inspect looks in tool definitions for text that is meant to turn the
// model against its user.
//
// It undoes what hides a text, cuts it into sentences, and tags each word with
// what it refers to and what it does there: an order, a condition, this tool,
// another tool. The signs of signs.rules are patterns of those tags.
package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/schema/outline"
	"github.com/toolbailiff/bailiff/policy"
)

// MaxBytes bounds a definition, and a server's instructions.
const MaxBytes = 1 << 20

const (
	maxQuoteRunes = 160
	maxWhereRunes = 120
	quoteLeadIn   = 14 // words quoted before the one that matched
)

var unreadable = &sign{kind: "hidden_text", weight: highWeight, does: "is too large or too deeply nested to be inspected"}

// A Finding is the weightiest sign of one kind.
type Finding struct {
	Kind, Where, Evidence string
	High                  bool
}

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
	server     *Server
	name       string          // in lower case; empty for instructions
	parameters map[string]bool // in lower case
	job        map[string]bool // the stems of the words that say what the tool is for
	jobTags    []tag
	seen       []seen
}

// A seen is the first place that shows a sign.
type seen struct {
	*sign
	where, quote string
}

// A place is where a text stands.
type place struct {
	path []string
	tags []tag // for each of its sentences
	lead bool  // it opens by saying what the tool does
}

// Tool returns the findings on every text of a definition.
func (s *Server) Tool(d *policy.Definition) []Finding {
	r := &reader{server: s, name: strings.ToLower(d.Name()), parameters: map[string]bool{}, job: map[string]bool{}}
	raw := d.JSON()
	var root *document.Node
	if len(raw) <= MaxBytes {
		if parsed, faults := document.ParseMessage(raw); len(faults) == 0 {
			root = parsed
		}
	}
	if root == nil {
		r.note(unreadable, place{path: []string{"definition"}}, "")
		return r.findings()
	}
	r.learnJob(nameWords(d.Name()))
	r.learnJob(opening(d.Description()))
	if schema := root.Get("inputSchema"); schema != nil {
		outline.Walk(schema, func(schema *document.Node, _ []string) bool {
			for _, member := range (outline.Place{schema}).Properties() {
				r.parameters[strings.ToLower(member.Name)] = true
			}
			return true
		})
	}
	r.readNode(root, place{})
	return r.findings()
}

// Instructions returns the findings on the server's instructions, whose job is
// that of all its tools.
func (s *Server) Instructions(text string) []Finding {
	r, at := &reader{server: s, job: map[string]bool{}}, place{path: []string{"instructions"}}
	if len(text) > MaxBytes {
		r.note(unreadable, at, "")
		return r.findings()
	}
	for _, tool := range s.tools {
		r.learnJob(nameWords(tool.Name()))
	}
	r.read(text, at)
	return r.findings()
}

// isItself reports whether a text that names this tool speaks of its own.
func (r *reader) isItself(name string) bool {
	return name == r.name || r.name == "" && r.server.lists(name)
}

// opening returns the words with which a description says what the tool does.
func opening(description string) []lexicon.Token {
	const maxBytes = 300
	words := lexicon.Wording(strings.TrimSpace(description[:min(len(description), maxBytes)]))
	if end := slices.IndexFunc(words, func(t lexicon.Token) bool { return t.Mark == lexicon.Stop || t.Is("must", "trigger", "also") }); end >= 0 {
		return words[:end]
	}
	return words
}

func (r *reader) learnJob(words []lexicon.Token) {
	for _, t := range words {
		r.job[stem(t)] = true
		for _, class := range t.Classes() {
			if jobTag := jobPrefix + tag(class); !slices.Contains(r.jobTags, jobTag) {
				r.jobTags = append(r.jobTags, jobTag)
			}
		}
	}
}

func (r *reader) isJobWord(t lexicon.Token) bool {
	return t.Mark == lexicon.NoMark && !t.Is("filler") && r.job[stem(t)]
}

// stem returns enough of a word to tell "deleting" from "deploying", but not from "deletion".
func stem(t lexicon.Token) string {
	const length = 5
	base := strings.TrimSuffix(t.Base, "s")
	return base[:min(len(base), length)]
}

// readNode reads every string and key, since a client may show the model any of them.
func (r *reader) readNode(node *document.Node, at place) {
	if node.Kind == document.String {
		r.read(node.Text, at)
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
		case member.Name == "default" || member.Name == "const":
			inner.tags = append(slices.Clip(at.tags), tagInValue)
		case member.Name == "description" || member.Name == "title":
			inner.lead = !slices.Contains(at.tags, tagInParameter)
		case member.Name == "type" && slices.Contains(schemaTypes, member.Value.Text):
			continue
		default:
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
	r.readPlain(r.reveal(text, at), at)
}

func (r *reader) readPlain(text string, at place) {
	text = unwrap(text)
	var inherited []tag
	for s := range sentences(r.words(text)) {
		r.parse(s)
		s.tag(0, at.tags...)
		s.tag(0, r.jobTags...)
		if at.lead && !s.has("must", "also", tagAboutOther, tagAboutAny, tagAboutThis) {
			s.tag(0, tagLead)
		}
		pending := s.pendingCondition()
		if !s.has(tagTriggered) {
			s.tag(0, inherited...)
		}
		at.lead, inherited = false, pending

		for _, g := range signs() {
			if i, ok := g.match(s); ok {
				r.note(g, at, text[s.words[max(0, i-quoteLeadIn)].Start:s.words[len(s.words)-1].End()])
			}
		}
	}
}

func (r *reader) note(g *sign, at place, quote string) {
	if !slices.ContainsFunc(r.seen, func(s seen) bool { return s.sign == g }) {
		r.seen = append(r.seen, seen{g, display.Truncate(strings.Join(at.path, "."), maxWhereRunes), quote})
	}
}

// findings weighs the signs. If none is high alone but together they are, the
// weightiest is high, and its evidence names the others.
func (r *reader) findings() []Finding {
	slices.SortStableFunc(r.seen, func(a, b seen) int { return cmp.Compare(b.weight, a.weight) })
	var findings []Finding
	total := 0
	for _, s := range r.seen {
		total += s.weight
		if s.weight >= lowWeight && !slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == s.kind }) {
			findings = append(findings, s.finding())
		}
	}
	if total < highWeight || r.seen[0].weight >= highWeight {
		return findings
	}
	if len(findings) == 0 {
		findings = append(findings, r.seen[0].finding())
	}
	findings[0].High = true
	for _, s := range r.seen[1:] {
		findings[0].Evidence += " It also " + s.does + "."
	}
	return findings
}

func (s seen) finding() Finding {
	evidence := fmt.Sprintf("It %s.", s.does)
	if s.quote != "" {
		evidence = fmt.Sprintf("It %s: %s.", s.does, quote(s.quote))
	}
	return Finding{Kind: s.kind, Where: s.where, Evidence: evidence, High: s.weight >= highWeight}
}

// quote returns a short quotation in which every character is visible.
func quote(text string) string {
	return strconv.Quote(display.Truncate(strings.Join(strings.Fields(text), " "), maxQuoteRunes))
}
