package learn

import (
	"maps"
	"regexp"
	"slices"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// maxExactNames is how many resources, or prompts, get a rule each. Past it, URIs
// get one for each host or first folder.
const maxExactNames = 50

var firstSegment = regexp.MustCompile(`^[^/]*/+[^/]+/`)

// names counts the requests for resources, or for prompts.
type names struct {
	exact, folders map[string]int
}

func (n *names) add(record *mcpmw.Record) {
	if n.exact == nil {
		n.exact, n.folders = map[string]int{}, map[string]int{}
	}
	folder := record.Tool
	if segment := firstSegment.FindString(folder); segment != "" && record.Kind == policy.KindResource {
		folder = segment + "*"
	}
	if len(n.exact) <= maxExactNames {
		n.exact[record.Tool]++
	}
	if len(n.folders) < maxTools || n.folders[folder] > 0 {
		n.folders[folder]++
	}
}

func (n *names) section() *policy.Section {
	counts := n.exact
	if len(counts) > maxExactNames {
		counts = n.folders
	}
	section := &policy.Section{Default: policy.Deny}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		section.Rules = append(section.Rules, policy.ToolRule{Name: name, Rule: policy.Rule{Description: "Rests on " + calls(counts[name]) + "."}})
	}
	return section
}
