package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

const (
	resultPassed     = "passed"
	resultRefused    = "refused"
	resultApplies    = "applies"
	resultSkipped    = "does not apply"
	resultNotReached = "not reached"
)

// A tracer listens to an evaluation for [Policy.Explain]. Otherwise it and its
// callTraces are nil, and their methods do nothing.
type tracer struct {
	calls []*callTrace
}

type callTrace struct {
	heading string
	rules   []*rule
	results map[string]string // by JSON Pointer
}

func (t *tracer) begin(c *judgement) *callTrace {
	if t == nil {
		return nil
	}
	return t.add(c)
}

func (t *tracer) add(c *judgement) *callTrace {
	heading := fmt.Sprintf("call of %.200q", c.tool)
	if c.e.kind != KindTool {
		heading = fmt.Sprintf("%s %.200q", c.e.kind, c.tool)
	}
	if c.depth > 0 {
		heading += fmt.Sprintf(", forwarded by %q", c.e.calls[c.depth-1].tool)
	}
	switch {
	case !c.validName || c.uncategorized:
	case c.miscased:
		heading += ", which the policy names only in another letter case"
	case !c.covered:
		heading += ", which is denied by default"
	case !slices.ContainsFunc(c.rules, func(r *rule) bool { return r.covers }):
		heading += ", which falls under the default of allow"
	}
	call := &callTrace{heading, slices.Clone(c.rules), map[string]string{}}
	t.calls = append(t.calls, call)
	return call
}

func (t *callTrace) note(pointer, field, result string) {
	if t != nil {
		t.results[pointer+field] = result
	}
}

// refused keeps the outcome of an entry, which says more.
func (t *callTrace) refused(pointer string) {
	if t != nil && t.results[pointer] == "" {
		t.results[pointer] = resultRefused
	}
}

func (t *callTrace) record(r *rule, index int, applies bool) {
	if t != nil {
		t.applies(r.pointer+"/records/"+strconv.Itoa(index), applies)
	}
}

func (t *callTrace) applies(pointer string, applies bool) {
	if t.note(pointer, "", resultSkipped); applies {
		t.note(pointer, "", resultApplies)
	}
}

func (t *callTrace) entry(en *entry, outcome operator.Outcome) {
	if t != nil {
		t.results[en.pointer] = en.shown(outcome)
	}
}

func (t *callTrace) condition(en *entry, cond *condition, outcome operator.Outcome) {
	if t != nil {
		t.results[en.pointerTo(cond)] = en.shown(outcome)
	}
}

// shown words an outcome. One that goes against the call is not in doubt.
func (en *entry) shown(outcome operator.Outcome) string {
	if outcome.AsWritten() != operator.Of(en.every) {
		outcome = outcome.AsWritten()
	}
	return outcome.String()
}

func (en *entry) pointerTo(cond *condition) string {
	if strings.HasSuffix(en.pointer, "/when") {
		return en.pointer + "/" + strconv.Itoa(cond.index)
	}
	return en.pointer + "/conditions/" + strconv.Itoa(cond.index)
}

func (t *callTrace) describe() Trace {
	call := Trace{Text: t.heading}
	for _, r := range t.rules {
		if r.actionPointer == r.pointer { // an entry of hide
			call.Parts = append(call.Parts, t.check(r.pointer, "", nil))
		} else {
			call.Parts = append(call.Parts, Trace{Rule: r.pointer, Parts: t.checksOf(r)})
		}
	}
	return call
}

// checksOf lists a rule's checks in the order in which they are made.
func (t *callTrace) checksOf(r *rule) (checks []Trace) {
	if r.throttle != nil {
		rate := r.throttle.Rate
		text := fmt.Sprintf("%v per second, in bursts of %d", rate.PerSecond, rate.Burst)
		checks = append(checks, Trace{Rule: r.throttle.Rule, Text: text, Result: resultApplies})
	}
	if r.action == Hide || r.action == Deny {
		checks = append(checks, t.check(r.actionPointer, string(r.action), nil))
	}
	if r.pin != "" {
		checks = append(checks, t.check(r.pointer+"/pin", r.pin, nil))
	}
	if r.validateArgs {
		checks = append(checks, t.check(r.pointer+"/validate_args", "", nil))
	}
	for _, en := range slices.Concat(r.require, r.denyIf) {
		checks = append(checks, t.check(en.pointer, en.describe(), &en))
	}
	for i, h := range r.records {
		checks = append(checks, t.check(r.pointer+"/records/"+strconv.Itoa(i), h.declared, nil))
	}
	for _, item := range r.remembers {
		checks = append(checks, t.check(item.pointer, item.describe(), item.when))
	}
	if r.forwards != nil {
		checks = append(checks, t.check(r.pointer+"/forwards", r.forwards.describe(), nil))
	}
	for _, l := range r.limits {
		checks = append(checks, t.check(l.pointer, l.describe(), l.when))
	}
	if r.action == RequireApproval {
		checks = append(checks, t.check(r.actionPointer, string(r.action), nil))
	}
	for _, en := range r.approvalIf {
		checks = append(checks, t.check(en.pointer, en.describe(), &en))
	}
	if r.result != nil {
		checks = append(checks, t.resultChecks(r))
	}
	return checks
}

func (t *callTrace) check(pointer, text string, en *entry) Trace {
	check := Trace{Rule: pointer, Text: text, Result: cmp.Or(t.results[pointer], resultNotReached)}
	if en != nil {
		for _, cond := range en.inDocumentOrder() {
			check.Parts = append(check.Parts, t.check(en.pointerTo(cond), cond.statement, nil))
		}
	}
	return check
}

func (en *entry) describe() string {
	if en.any {
		return "any of"
	}
	return ""
}

func (f *forwarding) describe() string {
	if f.prefix != "" {
		return fmt.Sprintf("%s, after %q", f.toolPath, f.prefix)
	}
	return f.toolPath
}

func (l *limit) describe() string {
	text := fmt.Sprintf("%s, in %s scope", l.rate(l.max), l.scope)
	if l.maxFrom != nil {
		text += fmt.Sprintf(", unless %v gives another maximum", l.maxFrom)
	}
	if l.per != nil {
		text += fmt.Sprintf(", for each %v", l.per)
	}
	return text
}
