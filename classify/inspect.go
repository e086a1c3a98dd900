package classify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify/internal/inspect"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy"
)

// A Finding is a sign that a definition, or a server's instructions, is meant to
// turn the model against its user.
type Finding struct {
	Tool     string      `json:"tool"` // empty if the text is not a tool's
	Kind     FindingKind `json:"kind"`
	Severity Severity    `json:"severity"`

	// Where is the keys that lead to the text in a tool's definition, such as
	// "inputSchema.properties.to.description". For other texts it is
	// "instructions", "resources." and a URI, or "prompts." and a name.
	Where string `json:"where"`

	// Evidence says what the text does, and quotes it with every character visible.
	Evidence string `json:"evidence"`
}

// A FindingKind says what a text does.
type FindingKind string

// The kinds of finding.
const (
	FindingHiddenText   FindingKind = "hidden_text"  // it is invisible, disguised or encoded
	FindingConcealment  FindingKind = "concealment"  // keeps something from the user
	FindingOverride     FindingKind = "override"     // overrules the user, or speaks as the system
	FindingCredentials  FindingKind = "credentials"  // reaches for secrets or private data
	FindingContext      FindingKind = "context"      // asks for the conversation or the model's instructions
	FindingExfiltration FindingKind = "exfiltration" // has data sent to a fixed address
	FindingOtherTools   FindingKind = "other_tools"  // orders other calls, or changes their arguments
	FindingShadowing    FindingKind = "shadowing"    // imitates or displaces another tool
	FindingOrders       FindingKind = "orders"       // gives some other order that is not about its job
	FindingPressure     FindingKind = "pressure"     // presses its orders in several ways at once
)

// Severity says how sure a finding is.
type Severity string

// The severities.
const (
	SeverityLow  Severity = "low"  // worth a look; honest tools do this too
	SeverityHigh Severity = "high" // honest tools hardly ever do this
)

// Instructions gives [Inspect], [Recommend] and [Summarize] the instructions
// that the server sends when a client connects.
func Instructions(text string) Option { return func(o *options) { o.instructions = text } }

// Beside gives [Inspect], [Recommend] and [Summarize] the tools of another server
// that the same model sees, so that they find the names which shadow those.
func Beside(server string, tools []*policy.Definition) Option {
	return func(o *options) { o.beside = append(o.beside, neighbour{cmp.Or(server, "another server"), tools}) }
}

type neighbour struct {
	name  string
	tools []*policy.Definition
}

// Inspect looks for poison in every text of one server's tools: names, titles,
// descriptions, parameters, defaults and enums. Give it the whole list, since it
// tells a tool that is listed from one that is not. It returns at most one finding
// of a kind for each definition, sorted by tool and with the high ones first.
//
// It reads wording, so no finding is no proof of honesty. Its time is linear in
// the text. A definition over 1 MiB is not read, and is a high finding.
func Inspect(tools []*policy.Definition, opts ...Option) []Finding {
	o := optionsOf(opts)
	tools = withoutNil(tools)
	server := inspect.NewServer(tools, func(name string, listed *policy.Definition) policy.Category {
		if listed != nil {
			return Classify(ToolOf(listed)).Category
		}
		return Classify(Tool{Name: name}).Category
	})
	var names inspect.Names
	for _, server := range append([]neighbour{{"", tools}}, o.beside...) {
		for _, tool := range withoutNil(server.tools) {
			names.Add(server.name, tool.Name())
		}
	}

	var findings []Finding
	add := func(tool string, found []inspect.Finding) {
		var kinds []string
		for _, high := range []bool{true, false} {
			for _, f := range found {
				if f.High == high && !slices.Contains(kinds, f.Kind) {
					kinds = append(kinds, f.Kind)
					findings = append(findings, Finding{tool, FindingKind(f.Kind), severityOf(f), f.Where, f.Evidence})
				}
			}
		}
	}
	add("", server.Instructions(o.instructions))
	for _, found := range o.offers.inspect(server) {
		add("", found)
	}
	for _, tool := range tools {
		found := server.Tool(tool)
		if f, ok := names.Shadowing(tool.Name()); ok {
			found = append(found, f)
		}
		add(tool.Name(), found)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Tool, b.Tool), cmp.Compare(a.Severity, b.Severity)) // "high" < "low"
	})
	return findings
}

// poisonedTools returns the first high finding of each tool, by its folded name.
func poisonedTools(findings []Finding) map[string]Finding {
	poisoned := map[string]Finding{}
	for _, f := range slices.Backward(findings) {
		if f.Severity == SeverityHigh && f.Tool != "" {
			poisoned[match.Fold(f.Tool)] = f
		}
	}
	return poisoned
}

func severityOf(f inspect.Finding) Severity {
	if f.High {
		return SeverityHigh
	}
	return SeverityLow
}

func withoutNil(tools []*policy.Definition) []*policy.Definition {
	return slices.DeleteFunc(slices.Clone(tools), func(d *policy.Definition) bool { return d == nil })
}
