package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/policy/internal/uri"
)

// A subject is one name, or a class of names that meet the same rules.
type subject struct {
	analysis.Class
	kind       Kind
	category   Category
	definition *Definition // if the tool is known
}

// A subjectGroup is the subjects that both policies treat as they do its first.
type subjectGroup struct {
	*subject
	labels []string
}

// groups sorts every name of a kind, in every category that it may have.
func (c *comparer) groups(kind Kind, before, after *edition) (groups []*subjectGroup, complete bool) {
	classes, complete := c.classes(kind, before, after)
	byCategory := kind == KindTool && (before.usesCategories() || after.usesCategories())
	places := map[string]*subjectGroup{}
	for _, class := range classes {
		categories := []Category{""}
		tool, known := c.tools[class.Name]
		if known = known && class.Exact && kind == KindTool; !known {
			tool = LintTool{}
		}
		if slices.Contains(categoryOrder[:], tool.Category) {
			categories[0] = tool.Category
		} else if byCategory {
			categories = categoryOrder[:]
		}
		subjects, keys := make([]*subject, len(categories)), make([]string, len(categories))
		for i, category := range categories {
			subjects[i] = &subject{class, kind, category, tool.Definition}
			keys[i] = before.treatment(subjects[i]) + "\n" + after.treatment(subjects[i])
		}
		for i, s := range subjects {
			if places[keys[i]] == nil {
				places[keys[i]] = &subjectGroup{subject: s}
				groups = append(groups, places[keys[i]])
			}
			label := s.label(before, after)
			if slices.ContainsFunc(keys, func(key string) bool { return key != keys[0] }) {
				label += " (if " + string(s.category) + ")"
			}
			if labels := &places[keys[i]].labels; i == 0 || len(*labels) == 0 || (*labels)[len(*labels)-1] != label {
				*labels = append(*labels, label)
			}
		}
	}
	return groups, complete
}

func (s *subject) label(before, after *edition) string {
	switch {
	case s.Exact:
		return s.Name
	case before.find(s).miscased || after.find(s).miscased:
		return "names in another letter case"
	case len(s.Patterns) == 0:
		return "any other " + s.kind.noun()
	}
	// The others that its names match follow from these, as get_* does from get_user_*.
	narrowest := slices.DeleteFunc(slices.Clone(s.Patterns), func(wide string) bool {
		return slices.ContainsFunc(s.Patterns, func(other string) bool { return subsumes(wide, other) && !subsumes(other, wide) })
	})
	return strings.Join(narrowest, " & ")
}

// subsumes reports whether every name that matches narrow matches wide.
func subsumes(wide, narrow string) bool { return match.CompileGlob(wide).Match(narrow) }

// classes returns the known tools, the names that the policies give, and then
// the classes of all other names.
func (c *comparer) classes(kind Kind, before, after *edition) (classes []analysis.Class, complete bool) {
	var texts []string
	if kind == KindTool {
		texts = slices.DeleteFunc(slices.Sorted(maps.Keys(c.tools)), match.IsGlob)
	}
	for _, named := range append(after.doc.placedNames(), before.doc.placedNames()...) {
		if named.kind == kind {
			texts = append(texts, named.name)
		}
	}
	listsAlike := slices.Equal(before.listingRules(), after.listingRules())
	var patterns []analysis.Pattern
	var oddities []analysis.Class
	seen := map[string]bool{}
	for _, text := range texts {
		if seen[text] {
			continue
		}
		was, is := before.index(kind).under(text), after.index(kind).under(text)
		both := func(actions ...Action) bool {
			does := func(r *rule) bool { return r.except == nil && slices.Contains(actions, r.action) }
			return slices.ContainsFunc(was, does) && slices.ContainsFunc(is, does)
		}
		shared := (was == nil) == (is == nil)
		seen[text], patterns = true, append(patterns, analysis.Pattern{
			Text: text, Shared: shared && before.listCallable == after.listCallable, Final: both(Hide) || listsAlike && both(Deny),
		})
		if !match.IsGlob(text) {
			classes = append(classes, analysis.Class{Name: text, Exact: true})
		}
		if kind == KindResource && !shared {
			oddities = append(oddities, analysis.Class{Name: respelled(text), Exact: true})
		}
	}
	if before.Governs(kind) != after.Governs(kind) {
		oddities = append(oddities, analysis.Class{Name: "x ", Exact: true}) // which only a section refuses
	}
	others, complete := analysis.Classes(patterns)
	others = slices.DeleteFunc(others, func(class analysis.Class) bool { return class.Exact })
	return slices.Concat(classes, others, oddities), complete
}

// under returns the rules that are attached to a name or a pattern, as it is spelt.
func (x *ruleIndex) under(text string) []*rule {
	p := x.byFolded[match.Fold(text)]
	if p == nil {
		return x.byName[text]
	}
	var rules []*rule
	for _, spelling := range p.spellings {
		if spelling.text == text {
			rules = append(rules, spelling.rule)
		}
	}
	return rules
}

func (e *edition) usesCategories() bool { return len(e.tools.categories)+len(e.tools.byCategory) > 0 }

// listingRules sums up all that can keep a denied name off a list.
func (e *edition) listingRules() []string {
	summary := []string{e.doc.List}
	for _, named := range e.doc.placedNames() {
		if strings.Contains(named.pointer, "/hide/") {
			summary = append(summary, named.pointer+" "+named.name)
		}
	}
	for _, r := range e.doc.placedRules() {
		if r.Action == Hide || r.Pin != "" {
			summary = append(summary, fmt.Sprint(r.pointer, r.Action, r.Pin, r.tools, r.except, r.categories))
		}
	}
	return summary
}

// respelled returns a URI that matches a pattern only once it is decoded.
func respelled(pattern string) string {
	text := strings.TrimRight(pattern, "*/")
	_, size := utf8.DecodeLastRuneInString(text)
	var encoded strings.Builder
	for _, b := range []byte(text[len(text)-size:]) {
		fmt.Fprintf(&encoded, "%%%02X", b)
	}
	return strings.ReplaceAll(text[:len(text)-size]+encoded.String()+pattern[len(text):], "*", "x")
}

// looserSpellings looks for a name or a pattern of resources that is gone, and
// with it the refusal of its other spellings, which the classes do not cover.
func looserSpellings(tight, loose *edition) (found []finding) {
	if !tight.Governs(KindResource) || !loose.Governs(KindResource) {
		return nil
	}
	index := loose.index(KindResource)
	for _, named := range tight.doc.placedNames() {
		if named.kind != KindResource || index.under(named.name) != nil {
			continue
		}
		admitted, refused := index.allowByDefault, false
		for _, p := range index.patterns {
			for _, other := range p.spellings {
				if other.rule.action == Deny || other.rule.action == Hide {
					refused = refused || startsAllOf(other.text, named.name)
				} else {
					admitted = admitted || !startsAllOf(named.name, other.text) && mayShareURIs(named.name, other.text)
				}
			}
		}
		if admitted && !refused {
			found = append(found, finding{pointer: named.pointer, unsure: true, tight: fmt.Sprintf("refuses other spellings of %q", named.name)})
		}
	}
	return found
}

// startsAllOf reports whether wide is a plain start and a star, and so matches
// all that narrow does in every spelling.
func startsAllOf(wide, narrow string) bool {
	start, open := strings.CutSuffix(wide, "*")
	return open && !strings.ContainsAny(start, "*%# ") && strings.HasPrefix(narrow, start)
}

func mayShareURIs(a, b string) bool {
	start := func(pattern string) string {
		return match.Fold(uri.Canonical(pattern[:strings.IndexAny(pattern+"*", "*%#")]))
	}
	return strings.HasPrefix(start(a), start(b)) || strings.HasPrefix(start(b), start(a))
}
