package classify

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/inspect"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy"
)

// Offering gives what the server lists besides tools: the descriptions of its
// resources and resource templates by URI, and those of its prompts by name.
//
// [Inspect] then reads them too. [Recommend] allows those that have no high
// finding, and no others. Without this option it allows them all.
func Offering(resources, prompts map[string]string) Option {
	return func(o *options) { o.offers = &offers{resources, prompts} }
}

type offers struct{ resources, prompts map[string]string }

// The starts of a finding's Where.
const (
	inResources = "resources."
	inPrompts   = "prompts."
)

// inspect returns the findings on each description, which it reads as it would a tool's.
func (o *offers) inspect(server *inspect.Server) (findings [][]inspect.Finding) {
	if o == nil {
		return nil
	}
	read := func(section string, descriptions map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(descriptions)) {
			found := server.Tool(describedAs(descriptions[name]))
			for i := range found {
				found[i].Where = section + name
			}
			findings = append(findings, found)
		}
	}
	read(inResources, o.resources)
	read(inPrompts, o.prompts)
	return findings
}

func describedAs(description string) *policy.Definition {
	text, _ := json.Marshal(map[string]string{"name": "offered", "description": description}) // Strings always encode,
	definition, _ := policy.ParseDefinition(text)                                             // and it has a name.
	return definition
}

// maxNamedResources is how many resources get a rule each. Past it they get one
// for each host or first folder.
const maxNamedResources = 50

var (
	templateVariables = regexp.MustCompile(`(\{[^{}]*\})+`)
	firstSegment      = regexp.MustCompile(`^[^/]*/+[^/]+/`)
)

// sections returns the recommendation for resources and for prompts.
func (o *offers) sections(findings []Finding) (resources, prompts *policy.Section) {
	if o == nil {
		return &policy.Section{Default: policy.Allow}, &policy.Section{Default: policy.Allow}
	}
	poisoned := map[string]Finding{}
	for _, f := range slices.Backward(findings) {
		if f.Tool == "" && f.Severity == SeverityHigh {
			poisoned[f.Where] = f
		}
	}
	resourceRules, promptRules := map[string]policy.Rule{}, map[string]policy.Rule{}
	add := func(rules map[string]policy.Rule, pattern, where string) {
		if f, ok := poisoned[where]; ok {
			rules[pattern] = hiddenFor(f)
		} else if _, ok := rules[pattern]; !ok {
			rules[pattern] = policy.Rule{}
		}
	}
	for _, uri := range slices.Sorted(maps.Keys(o.resources)) {
		if match.IsGlob(uri) || strings.HasPrefix(uri, "{") {
			continue // A rule for it would cover what the server has not listed.
		}
		pattern := uri
		_, isPoisoned := poisoned[inResources+uri]
		if folder := firstSegment.FindString(uri); folder != "" && len(o.resources) > maxNamedResources && !isPoisoned {
			pattern = folder + "*"
		}
		add(resourceRules, templateVariables.ReplaceAllString(pattern, "*"), inResources+uri)
	}
	for name := range o.prompts {
		if !match.IsGlob(name) {
			add(promptRules, name, inPrompts+name)
		}
	}
	return sectionOf(resourceRules), sectionOf(promptRules)
}

func sectionOf(rules map[string]policy.Rule) *policy.Section {
	section := &policy.Section{Default: policy.Deny}
	for _, name := range slices.Sorted(maps.Keys(rules)) {
		if match.ValidName(name) {
			section.Rules = append(section.Rules, policy.ToolRule{Name: name, Rule: rules[name]})
		}
	}
	return section
}
