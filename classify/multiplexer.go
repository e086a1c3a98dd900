package classify

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

// A multiplexer is a tool that calls other tools.
type multiplexer struct {
	because  string
	agreed   bool // its words and its schema both show it
	forwards *policy.Forwards
}

func (m multiplexer) apply(r Result) Result {
	const reach = "calls other tools, and its reach is that of everything behind it."
	r.Multiplexer, r.Forwards = true, m.forwards
	if danger(r.Category) > danger(policy.Execute) {
		r.Evidence += " It also " + reach
		return r
	}
	r.Category, r.Confidence, r.Evidence = policy.Execute, ConfidenceMedium, m.because+", so it "+reach
	if m.agreed {
		r.Confidence = ConfidenceHigh
	}
	return r
}

func (d *definition) multiplexer() (multiplexer, bool) {
	because, says := d.saysCallsTools()
	sites := callSites(d.params, "args", says)
	if !says {
		if len(sites) == 0 {
			return multiplexer{}, false
		}
		because = "The schema takes a tool's name at " + quote(sites[0].Tool)
	}
	m := multiplexer{because: because, agreed: says && len(sites) > 0}
	// One `forwards` covers one place. Naming one of two would hide the other.
	if len(sites) == 1 && !strings.Contains(sites[0].Tool+sites[0].Arguments, oddKey) {
		m.forwards = &sites[0]
	}
	return m, true
}

// saysCallsTools finds "call ... tools" as the main verb and its object, in the
// name or in the description's first sentence.
func (d *definition) saysCallsTools() (because string, ok bool) {
	words := d.name.words
	if i := governingVerb(words); i >= 0 {
		// In "run_nmap_tool" the last word is an ornament.
		tool, ok := calledTool(words, i, func(before []lexicon.Token, tool lexicon.Token) bool {
			return len(before) == 0 || tool.Form == lexicon.S || has(before, lexicon.Other)
		})
		if ok {
			return d.name.says(words[i], tool), true
		}
	}
	for _, sentence := range head(split(d.description.words, lexicon.Stop), 1) {
		for _, clause := range split(sentence, lexicon.Break) {
			i := mainVerb(clause)
			if i < 0 {
				continue
			}
			// "Run the lint tool" and "call this tool" speak of one tool, not of any.
			tool, ok := calledTool(clause, i, func(before []lexicon.Token, _ lexicon.Token) bool {
				return has(before, lexicon.Other) || len(before) < len(objectAfter(clause, i)) && !slices.ContainsFunc(before, isDefinite)
			})
			if ok {
				return d.description.says(clause[i], tool), true
			}
		}
	}
	return "", false
}

// calledTool returns the word "tool" if the verb words[i] calls it, and if the
// words between them show that any tool is meant.
func calledTool(words []lexicon.Token, i int, isAny func(before []lexicon.Token, tool lexicon.Token) bool) (lexicon.Token, bool) {
	if words[i].Base == "tool_call" || words[i].Base == "toolcall" {
		return words[i], true
	}
	if !words[i].Is(lexicon.Calls) {
		return lexicon.Token{}, false
	}
	rest := head(words[i+1:], maxObjectWords+leadWords)
	if len(rest) == 0 {
		rest = words[max(0, i-1):i] // "tool_invoke"
	}
	for n, t := range rest {
		if t.Base == "tool_call" || t.Base == "tool" && isAny(rest[:n], t) {
			return t, true
		}
	}
	return lexicon.Token{}, false
}

func isDefinite(t lexicon.Token) bool { return t.Base == "the" || t.Base == "this" }

// callSites returns each place under path at which a tool is named. A tool's
// name with arguments beside it speaks for itself. Anything less counts only if
// the definition says that it calls tools.
func callSites(fields []params.Param, path string, says bool) []policy.Forwards {
	names := withClass(fields, lexicon.NamesTool, true)
	arguments := argumentPaths(fields, path)
	var nested []policy.Forwards
	for _, p := range fields {
		if !parameter(p).Is(lexicon.HoldsArguments) || len(names) == 0 {
			nested = append(nested, callSites(p.Fields, pathTo(path, p), says)...)
		}
	}
	if len(names) == 0 && says && len(nested) == 0 && (len(arguments) > 0 || path == "args") {
		if names = withClass(fields, lexicon.MayNameTool, true); len(names) > 1 {
			return make([]policy.Forwards, len(names)) // one of them, but which?
		}
	}
	if len(arguments) == 0 && !says {
		return nested
	}
	for _, name := range names {
		site := policy.Forwards{Tool: pathTo(path, name)}
		if len(arguments) == 1 && !name.List {
			site.Arguments = arguments[0]
		}
		nested = append(nested, site)
	}
	return nested
}

// argumentPaths returns where the inner arguments may be: beside the tool's
// name, or in a list beside it, for one name and many calls.
func argumentPaths(fields []params.Param, path string) []string {
	var paths []string
	for _, p := range fields {
		if parameter(p).Is(lexicon.HoldsArguments) && (!p.List || !p.Text) {
			paths = append(paths, pathTo(path, p))
		} else if p.List && len(withClass(p.Fields, lexicon.NamesTool, true)) == 0 {
			for _, inner := range withClass(p.Fields, lexicon.HoldsArguments, false) {
				paths = append(paths, pathTo(pathTo(path, p), inner))
			}
		}
	}
	return paths
}

func withClass(fields []params.Param, class lexicon.Class, textOnly bool) []params.Param {
	var found []params.Param
	for _, p := range fields {
		if parameter(p).Is(class) && (!textOnly || p.Text && len(p.Fields) == 0) {
			found = append(found, p)
		}
	}
	return found
}

func pathTo(path string, p params.Param) string {
	key := p.Name
	if len(key) > maxParamText || !plainKey.MatchString(key) {
		key = oddKey
	}
	if p.List {
		return path + "." + key + "[*]"
	}
	return path + "." + key
}

// oddKey stands for a key that would need quoting. No path is derived through it.
const oddKey = "?"

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
