package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/toolbailiff/bailiff/internal/display"
)

// An Explanation is a decision together with how it came about, for a person.
// It holds no argument's value, apart from the names of forwarded tools.
type Explanation struct {
	Decision Decision `json:"decision"`

	// Calls holds the call that was made, and then each forwarded call that was
	// judged. The parts of a call are the rules in force, those of a rule are its
	// checks, and those of an entry or a limit are its conditions.
	Calls []Trace `json:"calls"`
}

// A Trace is one thing that a decision looked at.
type Trace struct {
	// Rule is a JSON Pointer into the policy. It is empty for a call.
	Rule string `json:"rule,omitempty"`

	// Text says what it is, where Rule does not.
	Text string `json:"text,omitempty"`

	// Result is "true", "false" or "undecidable" for an entry or a condition. For
	// other checks it is "passed", "refused", "applies" or "does not apply". It is
	// "not reached" if the outcome was known before, and empty for calls and rules.
	Result string `json:"result,omitempty"`

	Parts []Trace `json:"parts,omitempty"`
}

// Explain is [Policy.Evaluate] with a record of every rule in force and of how
// each of its checks came out.
func (p *Policy) Explain(call Call, facts Facts) Explanation {
	var t tracer
	explanation := Explanation{Calls: []Trace{}}
	p.evaluate(&call, &facts, &t, &explanation.Decision)
	for _, c := range t.calls {
		explanation.Calls = append(explanation.Calls, c.describe())
	}
	return explanation
}

// String returns the explanation as indented lines that are safe for a terminal.
func (e Explanation) String() string {
	var out strings.Builder
	if d := &e.Decision; d.Allowed() {
		out.WriteString("allowed\n")
	} else {
		heading := cmp.Or(string(d.Code), "refused")
		if d.Rule != "" {
			heading += " by " + d.Rule
		}
		fmt.Fprintln(&out, display.Line(heading+": "+d.Reason))
	}
	for _, call := range e.Calls {
		call.write(&out, "", "")
	}
	return out.String()
}

// write leaves out of each pointer what the line above it has said.
func (t Trace) write(out *strings.Builder, indent, within string) {
	line := t.Rule
	if within != "" {
		line = strings.TrimPrefix(line, within+"/")
	}
	if t.Text != "" && line != "" {
		line += ": "
	}
	if line += t.Text; t.Result != "" {
		line += " [" + t.Result + "]"
	}
	fmt.Fprintln(out, indent+display.Line(line))
	for _, part := range t.Parts {
		part.write(out, indent+"  ", t.Rule)
	}
}
