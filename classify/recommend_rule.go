package classify

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
	"github.com/toolbailiff/bailiff/classify/internal/params"
	"github.com/toolbailiff/bailiff/policy"
)

// A treatment is what is recommended for a tool, from the mildest to the strictest.
type treatment int

const (
	allow treatment = iota
	allowWithoutOutput
	limitAsWrite
	limitAsExecute
	askApproval
	hide
)

// An advice is a treatment, with what its rule says.
type advice struct {
	treatment
	evidence string
	reason   string   // for askApproval
	outputs  []string // for allowWithoutOutput
}

func advise(tool classified, o options) advice {
	a := advice{evidence: tool.Evidence}
	switch tool.Category {
	case policy.Read:
		return a
	case policy.Write:
		a.treatment = limitAsWrite
		d := readDefinition(ToolOf(tool.Definition))
		if d.params, a.outputs = withoutOutputs(d.params); len(a.outputs) > 0 {
			if r := d.classify(tool.Annotations(), o); r.Category == policy.Read {
				a.treatment, a.evidence = allowWithoutOutput, r.Evidence+" Given a file, it would write it, so that is refused."
				return a
			}
		}
	case policy.Execute:
		a.treatment = limitAsExecute
	case policy.Financial:
		a.treatment, a.reason = askApproval, "This tool can move or commit money."
	default:
		var reads bool
		if a, reads = adviseDestructive(tool); reads && o.readOnly {
			a.treatment = askApproval
			return a
		}
	}
	if o.readOnly {
		a.treatment = hide
	}
	return a
}

// adviseDestructive hides a tool, unless destructiveHint is the only sign and its
// words clearly say otherwise. Many servers give that hint to all that is no read.
func adviseDestructive(tool classified) (a advice, seemsToRead bool) {
	d := readDefinition(ToolOf(tool.Definition))
	words := d.readWords()
	if !words.firm && !words.agreed || words.category == policy.Destructive || has(d.description.words, lexicon.Irreversible) {
		return advice{treatment: hide, evidence: tool.Evidence}, false
	}
	a = advice{
		treatment: askApproval,
		evidence:  words.sentence() + ` Only the annotation "destructiveHint" says that it destroys.`,
		reason:    "The server says that this tool may destroy data.",
	}
	_, forwards := d.multiplexer()
	runsCode := has(head(d.context, len(d.name.words)+maxObjectWords), lexicon.Code) || slices.ContainsFunc(d.params, func(p params.Param) bool { return d.runsCode(p, false) })
	switch {
	case forwards || runsCode:
	case words.category == policy.Execute && has(d.context, lexicon.Screen, lexicon.Control):
		a.treatment = limitAsExecute
	case slices.ContainsFunc(d.context, func(t lexicon.Token) bool { return t.Category == policy.Destructive }):
	case words.category == policy.Write && words.verb.Is(lexicon.Adds), words.category == policy.Read:
		a.treatment = limitAsWrite
	}
	return a, words.category == policy.Read && !forwards
}

func (a advice) rule(name string, r Result) policy.Rule {
	rule := policy.Rule{Description: a.evidence, Forwards: r.Forwards}
	perMinute := func(calls json.Number) []policy.Limit {
		return []policy.Limit{{Counter: name + "_rate", Window: "minute", Max: calls, Scope: "grant"}}
	}
	switch a.treatment {
	case allow:
	case allowWithoutOutput:
		for _, output := range a.outputs {
			rule.DenyIf = append(rule.DenyIf, policy.Entry{
				Conditions: []policy.Condition{{Path: memberPath("args", output), Op: "exists", Value: json.RawMessage("true")}},
				OnDeny:     fmt.Sprintf("This tool may not write files. Call it without %s.", quote(output)),
			})
		}
	case limitAsWrite:
		rule.Limits = perMinute("30")
	case limitAsExecute:
		rule.Limits = perMinute("10")
	case askApproval:
		rule.Action, rule.Reason = policy.RequireApproval, a.reason
	case hide:
		rule.Action = policy.Hide
	}
	if r.Multiplexer && r.Forwards == nil {
		rule.Description += ` Add "forwards" by hand: until then the calls that it makes are not judged.`
	}
	return rule
}
