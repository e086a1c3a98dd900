package policy

import (
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
)

// A linter knows which rules bear on which tools.
type linter struct {
	policy   *Policy
	doc      *Document
	rules    []*placedRule
	tools    []*lintSubject
	warnings []Fault

	byPointer map[string]*placedRule
	matched   map[string]bool                // the names and patterns that match one of tools
	reach     map[*placedRule][]*lintSubject // the tools, not refused, that each rule applies to
}

// A lintSubject is a tool and the rules in force for it. Without a tool list it
// stands for whatever a name, a pattern or a category will match.
type lintSubject struct {
	LintTool
	name     string
	rules    []*placedRule
	patterns []string // those that match its name
	refused  bool     // whatever the arguments
	schema   *document.Node
}

func newLinter(p *Policy, tools []LintTool) *linter {
	l := &linter{
		policy:    p,
		doc:       decodeDocument(p.tree),
		byPointer: make(map[string]*placedRule),
		matched:   make(map[string]bool),
		reach:     make(map[*placedRule][]*lintSubject),
	}
	for _, rule := range l.doc.placedRules() {
		l.rules, l.byPointer[rule.pointer] = append(l.rules, &rule), &rule
	}
	for _, tool := range tools {
		if tool.Definition != nil {
			l.addTool(tool)
		}
	}
	return l
}

func (l *linter) addTool(tool LintTool) {
	s := l.subject(KindTool, tool.Definition.Name(), tool.Category)
	s.LintTool = tool
	s.schema, _ = document.ParseMessage(tool.Definition.rawInputSchema())
	l.tools = append(l.tools, s)

	l.matched[s.name] = true
	for _, pattern := range s.patterns {
		l.matched[pattern] = true
	}
	if !s.refused {
		for _, rule := range s.rules {
			l.reach[rule] = append(l.reach[rule], s)
		}
	}
}

func (l *linter) subject(kind Kind, name string, category Category) *lintSubject {
	var found rulesInForce
	found.find(l.policy.index(kind), name, category)
	s := &lintSubject{name: name, patterns: found.patterns}
	for _, r := range found.rules {
		if rule := l.byPointer[r.pointer]; rule != nil { // an entry of hide has none
			s.rules = append(s.rules, rule)
		}
	}
	s.refused = found.refusesName() || s.has(refusesAlways)
	return s
}

// anyName stands for the tools that no rule names: only the pattern "*" matches it.
const anyName = "*"

// subjectsOf returns what a rule applies to: the server's tools if they are
// known, and otherwise the rule's own names, patterns and categories.
func (l *linter) subjectsOf(rule *placedRule) []*lintSubject {
	if len(l.tools) > 0 && rule.kind == KindTool {
		return l.reach[rule]
	}
	var subjects []*lintSubject
	for _, named := range rule.tools {
		subjects = append(subjects, l.subject(rule.kind, named.name, ""))
	}
	for _, category := range rule.categories {
		subjects = append(subjects, l.subject(KindTool, anyName, category))
	}
	if subjects == nil {
		subjects = append(subjects, l.subject(KindTool, anyName, ""))
	}
	return slices.DeleteFunc(subjects, func(s *lintSubject) bool { return s.has(refusesAlways) })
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
