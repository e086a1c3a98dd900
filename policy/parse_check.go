package policy

import (
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
)

// checkText reports the strings that would leave a rule without effect: a name
// that no call can have, and an empty value, which every string matches. Both
// are what a template gives when a variable is unset.
func checkText(d *Document, report func(pointer, message string)) {
	for _, rule := range d.placedRules() {
		checkSectionRule(rule, report)
		checkResultPaths(rule, report)
		for _, c := range rule.conditions() {
			if string(c.Value) == `""` && slices.Contains([]string{"regex", "contains", "starts_with", "ends_with"}, c.Op) {
				report(c.pointer+"/value", fmt.Sprintf(`"value" must not be empty: %s would match every string`, c.Op))
			}
		}
	}
	for _, tool := range d.placedNames() {
		if !match.ValidName(tool.name) {
			report(tool.pointer, fmt.Sprintf("no call can have the name %s: a name is %s", document.Quote(tool.name), match.NameRule))
		}
	}
}
