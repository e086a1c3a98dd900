package policy

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// A Policy is a compiled policy. It is immutable and safe for concurrent use.
// A nil Policy refuses every call and lists no tool.
type Policy struct {
	source

	allowByDefault   bool
	listCallable     bool
	needsDefinitions bool

	byName      map[string][]*rule // in rank order
	foldedNames map[string]bool
	patterns    []*pattern
	byCategory  map[Category][]*rule // restrictions only
	categories  map[Category]*rule
	allTools    *rule
}

// A rule is a compiled [Rule], or an entry of hide.
type rule struct {
	// What every call reads comes first, to share a cache line.
	parts  parts
	covers bool             // it takes its tools out of the policy's default
	exact  bool             // it is under a tool's exact name
	shape  *arguments.Shape // what it reads of the arguments

	require, denyIf, approvalIf []entry

	rank         int // orders the rules in force
	action       Action
	validateArgs bool
	pin          string
	schemas      []schemaCondition

	limits    []*limit
	records   []*history
	forwards  *forwarding
	throttles []Bucket // its own, followed by that of all_tools; nil if it has none

	pointer       string
	actionPointer string
	reason        string
}

// A pattern holds the rules of the patterns that differ at most by letter case.
type pattern struct {
	folded    match.Glob
	spellings []patternRule
}

type patternRule struct {
	match.Glob
	rule *rule
}

// NeedsDefinitions reports whether any rule depends on the definitions or the
// categories of tools.
func (p *Policy) NeedsDefinitions() bool { return p != nil && p.needsDefinitions }

// A standing is what a policy says of a tool, whatever its arguments.
type standing struct {
	rules         []*rule // in force, in order
	parts         parts   // of all of them
	validName     bool
	covered       bool // by tools, by categories or by default
	lookalike     bool // the policy names the tool only in another letter case
	uncategorized bool // rules by category may apply, and its category was not given

	name, folded []byte // working memory
}

// resolve finds the tool's standing. The cost does not depend on how many tools
// the policy names.
func (s *standing) resolve(p *Policy, tool string, categories map[string]Category) {
	s.rules, s.lookalike, s.uncategorized = append(s.rules[:0], p.byName[tool]...), false, false
	named := len(s.rules) > 0 // and so was found valid when the policy was loaded
	if s.validName = named || validName(tool); s.validName {
		if !named || len(p.patterns) > 0 {
			s.addByPattern(p, tool, named)
		}
		if p.needsDefinitions {
			s.addByCategory(p, tool, categories)
		}
	}
	if len(s.rules) > 1 {
		slices.SortFunc(s.rules, func(a, b *rule) int { return a.rank - b.rank })
		s.rules = slices.Compact(s.rules)
	}
	if p.allTools != nil {
		s.rules = append(s.rules, p.allTools)
	}
	s.covered, s.parts = p.allowByDefault, 0
	for _, r := range s.rules {
		s.covered, s.parts = s.covered || r.covers, s.parts|r.parts
	}
}

func (s *standing) addByPattern(p *Policy, tool string, named bool) {
	s.name = append(s.name[:0], tool...)
	s.folded = match.AppendFold(s.folded[:0], s.name)
	s.lookalike = !named && p.foldedNames[string(s.folded)]
	for _, pattern := range p.patterns {
		if !pattern.folded.MatchBytes(s.folded) {
			continue
		}
		before := len(s.rules)
		for _, spelling := range pattern.spellings {
			if spelling.MatchBytes(s.name) {
				s.rules = append(s.rules, spelling.rule)
			}
		}
		s.lookalike = s.lookalike || !named && len(s.rules) == before
	}
}

func (s *standing) addByCategory(p *Policy, tool string, categories map[string]Category) {
	if len(p.categories) == 0 && len(p.byCategory) == 0 {
		return
	}
	ruled := len(p.categories) > 0 && !slices.ContainsFunc(s.rules, func(r *rule) bool { return r.exact })
	category := categories[tool]
	if !slices.Contains(categoryOrder[:], category) {
		s.uncategorized = ruled || len(p.byCategory) > 0
		return
	}
	if r := p.categories[category]; ruled && r != nil {
		s.rules = append(s.rules, r)
	}
	s.rules = append(s.rules, p.byCategory[category]...)
}

var categoryOrder = [...]Category{Read, Write, Execute, Destructive, Financial}

// first returns the first rule in force with this action, or nil.
func (s *standing) first(action Action) *rule {
	for _, r := range s.rules {
		if r.action == action {
			return r
		}
	}
	return nil
}

const maxNameBytes = 1024

// validName reports whether name is a tool name that every server and every log
// will take for the same one.
func validName(name string) bool {
	if name == "" || len(name) > maxNameBytes {
		return false
	}
	for i := range len(name) {
		if name[i] <= ' ' || name[i] > '~' {
			return validUnusualName(name)
		}
	}
	return true
}

func validUnusualName(name string) bool {
	for _, r := range name {
		if unicode.IsControl(r) {
			return false
		}
	}
	first, _ := utf8.DecodeRuneInString(name)
	last, _ := utf8.DecodeLastRuneInString(name)
	return utf8.ValidString(name) && !unicode.IsSpace(first) && !unicode.IsSpace(last)
}
