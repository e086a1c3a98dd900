package policy

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
)

// lintNames warns of the names and patterns that match no tool. Behind a tool
// with forwards there may be any, so only a slip of letter case is sure there.
func (l *linter) lintNames() {
	const maxHints = 200 // each one costs a pass over the tools
	var known, prefixes []string
	folded := map[string]bool{}
	for _, tool := range l.tools {
		known, folded[match.Fold(tool.name)] = append(known, tool.name), true
		for _, rule := range tool.rules {
			if rule.Forwards != nil && !tool.refused && !slices.Contains(prefixes, rule.Forwards.Prefix) {
				prefixes = append(prefixes, rule.Forwards.Prefix)
			}
		}
	}
	hints := 0
	for _, named := range l.doc.placedNames() {
		if named.kind != KindTool || l.matched[named.name] || exceptsSome(named, known) {
			continue
		}
		if mayBeInner(named.name, prefixes) && !folded[match.Fold(named.name)] {
			continue
		}
		hint := ""
		if hints++; hints <= maxHints {
			hint = match.Hint(named.name, known)
		}
		l.warn(CheckNoMatch, named.pointer, "%s matches none of the server's tools%s", document.Quote(named.name), hint)
	}
}

// exceptsSome reports whether named is a pattern under except that matches one
// of names. No rule is attached to those, so finding rules does not tell.
func exceptsSome(named placedName, names []string) bool {
	return strings.HasSuffix(parentOf(named.pointer), "/except") && slices.ContainsFunc(names, match.CompileGlob(named.name).Match)
}

// mayBeInner reports whether a name or a pattern can match a name with one of the prefixes.
func mayBeInner(name string, prefixes []string) bool {
	start, _, isPattern := strings.Cut(name, "*")
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.HasPrefix(start, prefix) || isPattern && strings.HasPrefix(prefix, start)
	})
}
