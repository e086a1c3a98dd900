package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy"
)

// drift is how a server's tools differ from those that a policy was written for.
type drift struct {
	Added    []string `json:"added"`    // tools that neither a name, a pattern nor their category covers
	Removed  []string `json:"removed"`  // names in the policy that the server no longer lists
	Changed  []string `json:"changed"`  // tools that no longer match their pin
	Unpinned []string `json:"unpinned"` // covered tools in which a change cannot be seen
}

func (d *drift) found() bool { return d != nil && len(d.Added)+len(d.Removed)+len(d.Changed) > 0 }

func findDrift(p *policy.Policy, definitions []*policy.Definition, tools []scannedTool) *drift {
	d := &drift{Added: []string{}, Removed: removedNames(p, definitions), Changed: []string{}, Unpinned: []string{}}
	for _, tool := range tools {
		covered, pins := coverageOf(p, tool)
		switch {
		case slices.ContainsFunc(pins, func(pin string) bool { return pin != tool.Pin && pin != tool.PinV2 }):
			d.Changed = append(d.Changed, tool.Name)
		case !covered:
			d.Added = append(d.Added, tool.Name)
		case len(pins) == 0:
			d.Unpinned = append(d.Unpinned, tool.Name)
		}
	}
	return d
}

// removedNames returns the exact names that the linter finds no tool for. It
// knows which may be for the tools behind a multiplexer.
func removedNames(p *policy.Policy, definitions []*policy.Definition) []string {
	unmatched := map[string]bool{}
	for _, warning := range classify.Lint(p, definitions) {
		if warning.Check == policy.CheckNoMatch {
			unmatched[warning.Pointer] = true
		}
	}
	removed := []string{}
	check := func(pointer, name string) {
		if (unmatched[pointer] || len(definitions) == 0) && !match.IsGlob(name) {
			removed = append(removed, name)
		}
	}
	doc := p.Document()
	for i, name := range doc.Hide {
		check(fmt.Sprintf("/hide/%d", i), name)
	}
	for _, tool := range doc.Tools {
		check(document.Append("/tools", tool.Name), tool.Name)
	}
	for i, restriction := range doc.Restrictions {
		for j, name := range restriction.Tools {
			check(fmt.Sprintf("/restrictions/%d/tools/%d", i, j), name)
		}
	}
	slices.Sort(removed)
	return slices.Compact(removed)
}

// coverageOf reports whether the policy provides for the tool, and the pins that it holds it to.
func coverageOf(p *policy.Policy, tool scannedTool) (covered bool, pins []string) {
	facts := policy.Facts{Categories: map[string]policy.Category{tool.Name: tool.Category}}
	for _, rule := range p.Explain(policy.Call{Tool: tool.Name}, facts).Calls[0].Parts {
		section, _, _ := strings.Cut(rule.Rule[1:], "/")
		covered = covered || section == "hide" || section == "tools" || section == "categories"
		for _, check := range rule.Parts {
			if check.Rule == rule.Rule+"/pin" {
				pins = append(pins, check.Text)
			}
		}
	}
	return covered, pins
}

func (d *drift) print(w io.Writer, tools []scannedTool) error {
	rows := [][]string{{"DRIFT", "TOOL", "CATEGORY", "DETAIL"}}
	for _, tool := range tools {
		if slices.Contains(d.Added, tool.Name) {
			rows = append(rows, []string{"added", shortName(tool.Name), string(tool.Category), tool.Evidence})
		} else if slices.Contains(d.Changed, tool.Name) {
			rows = append(rows, []string{"changed", shortName(tool.Name), string(tool.Category), "Its pin is now " + tool.PinV2})
		}
	}
	for _, name := range d.Removed {
		rows = append(rows, []string{"removed", shortName(name), "-", "The server no longer lists it."})
	}
	if !d.found() {
		rows = [][]string{{"No drift found."}}
	}
	err := writeTable(w, rows)
	if len(d.Unpinned) > 0 {
		printLine(w, "A change cannot be seen in a tool with no pin: %d of %d have none (see --pin).", len(d.Unpinned), len(tools))
	}
	return err
}
