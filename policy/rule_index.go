package policy

import (
	"slices"

	"github.com/toolbailiff/bailiff/internal/match"
)

// A ruleIndex says which rules apply to a name. Decisions, lists, explanations
// and the linter all ask it. The zero ruleIndex covers nothing.
type ruleIndex struct {
	allowByDefault bool
	hasExceptions  bool // some restriction has an except

	byName      map[string][]*rule // in rank order
	foldedNames map[string]bool
	patterns    []*pattern
	byFolded    map[string]*pattern
	categories  map[Category]*rule
	byCategory  map[Category][]*rule // restrictions only
	allTools    *rule
}

func newRuleIndex(byDefault Action) ruleIndex {
	return ruleIndex{
		allowByDefault: byDefault == Allow,
		byName:         map[string][]*rule{},
		foldedNames:    map[string]bool{},
		byFolded:       map[string]*pattern{},
		categories:     map[Category]*rule{},
		byCategory:     map[Category][]*rule{},
	}
}

// A pattern holds the rules of the patterns that differ at most by letter case.
type pattern struct {
	folded    match.Glob
	spellings []patternRule
}

type patternRule struct {
	match.Glob
	text string
	rule *rule
}

// attach puts a rule in force for a name or a pattern.
func (x *ruleIndex) attach(r *rule, name string) {
	folded := match.Fold(name)
	if !match.IsGlob(name) {
		x.byName[name] = append(x.byName[name], r)
		x.foldedNames[folded] = true
		return
	}
	p := x.byFolded[folded]
	if p == nil {
		p = &pattern{folded: match.CompileGlob(folded)}
		x.byFolded[folded], x.patterns = p, append(x.patterns, p)
	}
	p.spellings = append(p.spellings, patternRule{match.CompileGlob(name), name, r})
}

// rulesInForce are what a policy says of a name, whatever the arguments.
type rulesInForce struct {
	rules         []*rule  // in order
	patterns      []string // those that match the name
	validName     bool
	covered       bool // by a rule or by default
	miscased      bool // the policy gives the name only in another letter case
	uncategorized bool // rules by category may apply, and its category was not given

	name, folded []byte // working memory
}

// find replaces s with the rules for a name. The cost does not depend on how
// many exact names the index holds.
func (s *rulesInForce) find(x *ruleIndex, name string, category Category) {
	s.rules, s.patterns = append(s.rules[:0], x.byName[name]...), s.patterns[:0]
	s.miscased, s.uncategorized = false, false
	named := len(s.rules) > 0 // and so was found valid when the policy was loaded
	if s.validName = named || match.ValidName(name); s.validName {
		if !named || len(x.patterns) > 0 {
			s.addByPattern(x, name, named)
		}
		if len(x.categories)+len(x.byCategory) > 0 {
			s.addByCategory(x, category)
		}
	}
	if x.hasExceptions {
		s.rules = slices.DeleteFunc(s.rules, func(r *rule) bool {
			return slices.ContainsFunc(r.except, func(left match.Glob) bool { return left.Match(name) })
		})
	}
	if len(s.rules) > 1 {
		slices.SortFunc(s.rules, func(a, b *rule) int { return a.rank - b.rank })
		s.rules = slices.Compact(s.rules)
	}
	if x.allTools != nil {
		s.rules = append(s.rules, x.allTools)
	}
	s.covered = x.allowByDefault || slices.ContainsFunc(s.rules, func(r *rule) bool { return r.covers })
}

func (s *rulesInForce) addByPattern(x *ruleIndex, name string, named bool) {
	s.name = append(s.name[:0], name...)
	s.folded = match.AppendFold(s.folded[:0], s.name)
	s.miscased = !named && x.foldedNames[string(s.folded)]
	for _, pattern := range x.patterns {
		if !pattern.folded.MatchBytes(s.folded) {
			continue
		}
		before := len(s.rules)
		for _, spelling := range pattern.spellings {
			if spelling.MatchBytes(s.name) {
				s.rules, s.patterns = append(s.rules, spelling.rule), append(s.patterns, spelling.text)
			}
		}
		s.miscased = s.miscased || !named && len(s.rules) == before
	}
}

var categoryOrder = [...]Category{Read, Write, Execute, Destructive, Financial}

func (s *rulesInForce) addByCategory(x *ruleIndex, category Category) {
	ruled := len(x.categories) > 0 && !slices.ContainsFunc(s.rules, func(r *rule) bool { return r.exact })
	if !slices.Contains(categoryOrder[:], category) {
		s.uncategorized = ruled || len(x.byCategory) > 0
		return
	}
	if r := x.categories[category]; ruled && r != nil {
		s.rules = append(s.rules, r)
	}
	s.rules = append(s.rules, x.byCategory[category]...)
}

// first returns the first rule in force with this action, or nil.
func (s *rulesInForce) first(action Action) *rule {
	for _, r := range s.rules {
		if r.action == action {
			return r
		}
	}
	return nil
}

// refusesName reports whether every call is refused for its name alone.
func (s *rulesInForce) refusesName() bool {
	return !s.validName || s.miscased || !s.covered || s.first(Hide) != nil || s.first(Deny) != nil
}
