package policy

import (
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
)

// A linter knows which rules bear on which tools.
type linter struct {
	doc      *Document
	rules    []*placedRule
	tools    []*lintSubject
	warnings []Fault

	exact    map[string]*placedRule // the rules under "tools" that name one tool
	others   []*placedRule          // the rest, in the order in which they apply
	patterns map[string]func(name string) bool
	matched  map[string]bool                // the names and patterns that match one of tools
	reach    map[*placedRule][]*lintSubject // the tools, not refused, that each rule applies to
}

// A lintSubject is a tool and the rules in force for it. Without a tool list it
// stands for whatever a name, a pattern or a category will match.
type lintSubject struct {
	LintTool
	name    string
	rules   []*placedRule
	refused bool // whatever the arguments
	schema  *document.Node
}

func newLinter(doc *Document, tools []LintTool) *linter {
	l := &linter{
		doc:      doc,
		exact:    make(map[string]*placedRule),
		patterns: make(map[string]func(string) bool),
		matched:  make(map[string]bool),
		reach:    make(map[*placedRule][]*lintSubject),
	}
	for _, rule := range doc.placedRules() {
		l.rules = append(l.rules, &rule)
		if rule.covers && len(rule.tools) == 1 && !match.IsGlob(rule.tools[0].name) {
			l.exact[rule.tools[0].name] = &rule
		} else {
			l.others = append(l.others, &rule)
		}
	}
	for _, named := range doc.placedToolNames() {
		if match.IsGlob(named.name) {
			l.patterns[named.name] = match.CompileGlob(named.name).Match
		}
	}
	for _, tool := range tools {
		if tool.Definition != nil {
			l.addTool(tool)
		}
	}
	return l
}

func (l *linter) addTool(tool LintTool) {
	s := l.subject(tool.Definition.Name(), tool.Category)
	s.LintTool = tool
	s.schema, _ = document.ParseMessage(tool.Definition.rawInputSchema())
	l.tools = append(l.tools, s)

	l.matched[s.name] = true
	for pattern, matches := range l.patterns {
		l.matched[pattern] = l.matched[pattern] || matches(s.name)
	}
	if !s.refused {
		for _, rule := range s.rules {
			l.reach[rule] = append(l.reach[rule], s)
		}
	}
}

func (l *linter) subject(name string, category Category) *lintSubject {
	s := &lintSubject{name: name}
	exact := l.exact[name]
	if exact != nil {
		s.rules = append(s.rules, exact)
	}
	for _, rule := range l.others {
		named := slices.ContainsFunc(rule.tools, func(n placedName) bool { return l.matches(n.name, name) })
		inCategory := slices.Contains(rule.categories, category) && (exact == nil || !rule.covers)
		if named || inCategory || rule.pointer == "/all_tools" {
			s.rules = append(s.rules, rule)
		}
	}
	s.refused = slices.ContainsFunc(l.doc.Hide, func(hidden string) bool { return l.matches(hidden, name) }) ||
		l.doc.Default == Deny && !s.has(func(r *placedRule) bool { return r.covers }) ||
		s.has(refusesAlways)
	return s
}

// subjectsOf returns what a rule applies to: the server's tools if they are
// known, and otherwise the rule's own names, patterns and categories.
func (l *linter) subjectsOf(rule *placedRule) []*lintSubject {
	if len(l.tools) > 0 {
		return l.reach[rule]
	}
	var subjects []*lintSubject
	for _, named := range rule.tools {
		subjects = append(subjects, l.subject(named.name, ""))
	}
	for _, category := range rule.categories {
		subjects = append(subjects, l.subject("", category))
	}
	if subjects == nil {
		subjects = append(subjects, l.subject("", ""))
	}
	return slices.DeleteFunc(subjects, func(s *lintSubject) bool { return s.has(refusesAlways) })
}

func (l *linter) matches(pattern, name string) bool {
	if matches, ok := l.patterns[pattern]; ok {
		return matches(name)
	}
	return pattern == name
}

func refusesAlways(rule *placedRule) bool {
	return rule.Action == Deny || rule.Action == Hide || slices.ContainsFunc(rule.DenyIf, func(e Entry) bool { return len(e.Conditions) == 0 })
}

func (s *lintSubject) find(wanted func(*placedRule) bool) *placedRule {
	if i := slices.IndexFunc(s.rules, wanted); i >= 0 {
		return s.rules[i]
	}
	return nil
}

func (s *lintSubject) has(wanted func(*placedRule) bool) bool { return s.find(wanted) != nil }

// allowedBy returns the pointer of what lets the tool be called.
func (s *lintSubject) allowedBy() string {
	if rule := s.find(func(r *placedRule) bool { return r.covers }); rule != nil {
		return rule.pointer
	}
	return "/default"
}
