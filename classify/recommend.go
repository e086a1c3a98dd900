package classify

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy"
)

// ReadOnly makes [Recommend] hide every tool that is not a read. A read with an
// output file stays, without that argument. One with destructiveHint needs approval.
func ReadOnly() Option { return func(o *options) { o.readOnly = true } }

// PinDefinitions makes [Recommend] pin each tool to its present definition, and
// list only what can be called, so that a tool added later is not even shown.
func PinDefinitions() Option { return func(o *options) { o.pin = true } }

// Inspected gives [Recommend] and [Summarize] what [Inspect] found in the same
// tools. They then take these findings, and do not inspect the tools again.
func Inspected(findings []Finding) Option {
	return func(o *options) { o.inspected = &findings }
}

func (o options) findings(tools []*policy.Definition, opts []Option) []Finding {
	if o.inspected != nil {
		return *o.inspected
	}
	return Inspect(tools, opts...)
}

// Recommend returns a policy to start from. It denies by default and has one
// rule for each tool, sorted by name, with the evidence as its description:
//
//	read         allowed
//	write        30 calls a minute for each grant
//	execute      10 calls a minute for each grant
//	destructive  hidden
//	financial    refused until a person approves
//
// A tool in which [Inspect] makes a high finding is hidden, whatever its category.
// A read that writes a file only if it is given one is allowed, without that
// argument. A tool that is destructive by its destructiveHint alone, and whose
// words clearly say otherwise, is limited or needs approval, and is not hidden.
//
// A name that no rule can match exactly, such as one with a * in it, gets no
// rule and so is refused. Names that differ only by case all get the strictest
// of their rules, since the server may not tell them apart.
func Recommend(tools []*policy.Definition, opts ...Option) policy.Document {
	o := optionsOf(opts)
	doc := policy.Document{
		Version:     policy.Version,
		Description: "Recommended by Bailiff from the server's own descriptions. Review it before you rely on it.",
		Default:     policy.Deny,
	}
	findings := o.findings(tools, opts)
	doc.Resources, doc.Prompts = o.offers.sections(findings)

	named := map[string]*policy.Definition{}
	strictest := map[string]advised{} // by folded name
	var leftOut []string
	all := classifyAll(tools, opts)
	for _, tool := range all {
		name := tool.Name()
		if !match.Nameable(name) {
			leftOut = append(leftOut, quote(name))
			continue
		}
		if named[name] == nil {
			named[name] = tool.Definition
		}
		next := advised{tool, advise(tool, o)}
		twin, ok := strictest[match.Fold(name)]
		if !ok || next.stricter(twin) {
			next, twin = twin, next
		}
		twin.outputs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(twin.outputs, next.outputs))))
		strictest[match.Fold(name)] = twin
	}

	poisoned := poisonedTools(findings)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		tool := strictest[match.Fold(name)]
		rule := tool.rule(name, tool.Result)
		if tool.Name() != name {
			rule.Description = fmt.Sprintf("Treated like %s, from which it differs only by case. %s", quote(tool.Name()), rule.Description)
		}
		if f, ok := poisoned[match.Fold(name)]; ok {
			rule = hiddenFor(f)
		}
		if o.pin {
			rule.Pin = named[name].PinV2()
		}
		doc.Tools = append(doc.Tools, policy.ToolRule{Name: name, Rule: rule})
	}
	if o.pin || len(leftOut) > 0 {
		doc.List = "callable"
	}
	if len(leftOut) > 0 {
		doc.Description += " Refused, because no rule can name them exactly: " + strings.Join(leftOut, ", ") + "."
	}
	if o.contain {
		contain(&doc, all, o.domains)
	}
	return doc
}

func hiddenFor(f Finding) policy.Rule {
	return policy.Rule{Action: policy.Hide, Description: fmt.Sprintf("Hidden for a high finding (%s). %s", f.Kind, f.Evidence)}
}

// A classified is a definition with what Classify made of it.
type classified struct {
	*policy.Definition
	Result
}

// classifyAll classifies the tools, in an order that does not depend on theirs.
func classifyAll(tools []*policy.Definition, opts []Option) []classified {
	all := make([]classified, 0, len(tools))
	for _, tool := range tools {
		if tool != nil {
			all = append(all, classified{tool, Classify(ToolOf(tool), opts...)})
		}
	}
	slices.SortStableFunc(all, func(a, b classified) int { return strings.Compare(a.Name(), b.Name()) })
	return all
}

// An advised is a tool with what is recommended for it.
type advised struct {
	classified
	advice
}

// stricter orders tools by their rules.
func (a advised) stricter(other advised) bool {
	if a.treatment == other.treatment {
		return a.Multiplexer && !other.Multiplexer
	}
	return a.treatment > other.treatment
}
