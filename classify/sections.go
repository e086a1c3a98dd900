package classify

import (
	"regexp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy"
)

// Offering tells [Recommend] what the server lists besides tools: the URIs of its
// resources and resource templates, and the names of its prompts. The policy then
// allows those and no others. Without it, the policy allows them all.
func Offering(resources, prompts []string) Option {
	return func(o *options) { o.offers = &offers{resources, prompts} }
}

type offers struct{ resources, prompts []string }

// maxNamedResources is how many resources get a rule each. Past it they get one
// for each host or first folder.
const maxNamedResources = 50

var (
	templateVariables = regexp.MustCompile(`(\{[^{}]*\})+`)
	firstSegment      = regexp.MustCompile(`^[^/]*/+[^/]+/`)
)

// sections returns the recommendation for resources and for prompts.
func (o *offers) sections() (resources, prompts *policy.Section) {
	if o == nil {
		return &policy.Section{Default: policy.Allow}, &policy.Section{Default: policy.Allow}
	}
	var patterns []string
	for _, uri := range o.resources {
		if match.IsGlob(uri) || strings.HasPrefix(uri, "{") {
			continue // A rule for it would cover what the server has not listed.
		}
		if folder := firstSegment.FindString(uri); folder != "" && len(o.resources) > maxNamedResources {
			uri = folder + "*"
		}
		patterns = append(patterns, templateVariables.ReplaceAllString(uri, "*"))
	}
	return allowOnly(patterns), allowOnly(slices.DeleteFunc(slices.Clone(o.prompts), match.IsGlob))
}

func allowOnly(names []string) *policy.Section {
	section := &policy.Section{Default: policy.Deny}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if match.ValidName(name) {
			section.Rules = append(section.Rules, policy.ToolRule{Name: name})
		}
	}
	return section
}
