package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/policy"
)

// A report is for reading. All that it leaves out is in --json.
const (
	mostSubjects   = 6
	mostChanges    = 50 // in each direction
	mostValueRunes = 300
)

var verdictMeanings = map[policy.Direction]string{
	policy.Same:     "every call is treated as before",
	policy.Stricter: "the new policy lets nothing through that the old one did not",
	policy.Unknown:  "the new policy may let something through that the old one did not",
	policy.Looser:   "the new policy lets something through that the old one did not",
}

// A diffSection is the changes in one direction, as far as they are shown.
type diffSection struct {
	title   string
	changes []policy.Change
	more    int
}

func diffSections(comparison policy.Comparison) (sections []diffSection) {
	for i, direction := range [...]policy.Direction{policy.Looser, policy.Unknown, policy.Stricter} {
		changes := slices.DeleteFunc(slices.Clone(comparison.Changes), func(c policy.Change) bool { return c.Direction != direction })
		if shown := min(len(changes), mostChanges); shown > 0 {
			title := fmt.Sprintf("%s (%d)", [...]string{"Looser", "Unknown", "Stricter"}[i], len(changes))
			sections = append(sections, diffSection{title, changes[:shown], len(changes) - shown})
		}
	}
	return sections
}

func printDiff(w io.Writer, comparison policy.Comparison) {
	for _, section := range diffSections(comparison) {
		printLine(w, "%s", section.title)
		heading := ""
		for _, change := range section.changes {
			if subjects := subjectsOfChange(change, func(name string) string { return name }); subjects != heading {
				heading = subjects
				printLine(w, "  %s", heading)
			}
			printLine(w, "    %s  [%s]", change.Text, ruleOfChange(change))
			if witness := change.Witness; witness != nil {
				printLine(w, "      e.g. %s: %s", witnessLine(witness), witnessOutcomes(witness))
			}
		}
		if section.more > 0 {
			printLine(w, "  and %d more: see --json", section.more)
		}
		printLine(w, "")
	}
	printLine(w, "%s: %s", comparison.Verdict, verdictMeanings[comparison.Verdict])
}

func printDiffAsMarkdown(w io.Writer, comparison policy.Comparison) {
	fmt.Fprintf(w, "**Policy: %s.** %s.\n", comparison.Verdict, capitalized(verdictMeanings[comparison.Verdict]))
	for _, section := range diffSections(comparison) {
		fmt.Fprintf(w, "\n### %s\n\n", section.title)
		heading := ""
		for _, change := range section.changes {
			if subjects := subjectsOfChange(change, codeSpan); subjects != heading {
				heading = subjects
				fmt.Fprintf(w, "- %s\n", heading)
			}
			fmt.Fprintf(w, "  - %s (%s)\n", codeSpan(change.Text), codeSpan(ruleOfChange(change)))
			if witness := change.Witness; witness != nil {
				fmt.Fprintf(w, "    - For example %s: %s.\n", codeSpan(witnessLine(witness)), witnessOutcomes(witness))
			}
		}
		if section.more > 0 {
			fmt.Fprintf(w, "- And %d more: see `--json`.\n", section.more)
		}
	}
}

func capitalized(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

// codeSpan writes text so that Markdown shows it as it is. Nothing else also
// keeps a host from making links, mentions and references of it.
func codeSpan(text string) string {
	text, fence := display.Line(text), "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

func subjectsOfChange(change policy.Change, quote func(string) string) string {
	if len(change.Subjects) == 0 {
		return "the whole policy"
	}
	var names []string
	for _, subject := range change.Subjects[:min(len(change.Subjects), mostSubjects)] {
		names = append(names, quote(subject))
	}
	text := strings.Join(names, ", ")
	if more := len(change.Subjects) - len(names); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if change.Kind != policy.KindTool {
		return string(change.Kind) + "s: " + text
	}
	return text
}

func ruleOfChange(change policy.Change) string {
	if change.InOld {
		return "old " + change.Rule
	}
	return "new " + change.Rule
}

// witnessLine puts a witness on one line, with whatever it needs around it.
func witnessLine(w *policy.Witness) string {
	parts := []string{w.Tool}
	add := func(needed bool, words string, value any) {
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		if needed && encoder.Encode(value) == nil {
			parts = append(parts, words+display.Truncate(strings.TrimSpace(text.String()), mostValueRunes))
		}
	}
	add(w.Kind != policy.KindResource, "", w.Arguments)
	add(w.Category != "", "in the category ", w.Category)
	add(w.Definition != nil, "defined as ", w.Definition)
	add(w.Caller.Grant != "", "from ", w.Caller.Grant)
	add(w.Caller.Scopes != nil, "with the scopes ", w.Caller.Scopes)
	add(w.Caller.Claims != nil, "with the claims ", w.Caller.Claims)
	add(w.History != nil, "with the history ", w.History)
	add(w.Remembered != nil, "having remembered ", w.Remembered)
	add(w.Facts != nil, "with the facts ", w.Facts)
	add(w.Time != "", "at ", w.Time)
	add(w.Result != nil, "answered by ", w.Result)
	return strings.Join(parts, " ")
}

func witnessOutcomes(w *policy.Witness) string {
	words := func(code policy.Code) string {
		known := map[policy.Code]string{"": "allowed", policy.ApprovalRequired: "held for approval", policy.Withheld: "withheld"}
		return cmp.Or(known[code], "refused")
	}
	return fmt.Sprintf("was %s, now %s", words(w.Before), words(w.After))
}
