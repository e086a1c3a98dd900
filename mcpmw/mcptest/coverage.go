package mcptest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// A Coverage records which rules, entries and limits the steps of tests exercise.
// Tests with the same policy are counted together. The zero value is ready to use.
type Coverage struct {
	policies []*policyCoverage
}

// A Gap is an outcome of a rule, an entry or a limit that no step has reached.
type Gap struct {
	// Policy is the policy's file, or else the name of the first test that has it.
	Policy string `json:"policy"`
	// Rule is a JSON Pointer.
	Rule string `json:"rule"`
	// Never is "applied" for a rule, "true" or "false" for an entry, and
	// "exceeded" for a limit.
	Never string `json:"never"`
}

// Run is [Test.Run], and takes note of what the test's steps reach.
func (c *Coverage) Run(ctx context.Context, t *Test) []Fault {
	i := slices.IndexFunc(c.policies, func(p *policyCoverage) bool { return p.digest == t.policy.Digest() })
	if i < 0 {
		i, c.policies = len(c.policies), append(c.policies, newPolicyCoverage(t))
	}
	return t.run(ctx, c.policies[i], nil)
}

// Gaps returns the outcomes that no step has reached, and the percentage of all
// outcomes that have been reached.
func (c *Coverage) Gaps() (gaps []Gap, percent float64) {
	total := 0
	for _, p := range c.policies {
		total += len(p.goals)
		for _, goal := range p.goals {
			if !p.reached[goal] {
				gaps = append(gaps, Gap{p.name, goal.rule, goal.outcome})
			}
		}
	}
	if total == 0 {
		return nil, 100
	}
	return gaps, 100 * float64(total-len(gaps)) / float64(total)
}

type goal struct{ rule, outcome string }

type policyCoverage struct {
	name, digest string
	goals        []goal
	reached      map[goal]bool
	withholdIf   map[string][]string // the entries of each rule
}

func newPolicyCoverage(t *Test) *policyCoverage {
	p := &policyCoverage{name: cmp.Or(t.policyFile, t.name), digest: t.policy.Digest(), reached: map[goal]bool{}, withholdIf: map[string][]string{}}
	doc := t.policy.Document()
	hidden := map[string][]string{"": doc.Hide}
	for pointer, section := range map[string]*policy.Section{"/resources": doc.Resources, "/prompts": doc.Prompts} {
		if section != nil {
			hidden[pointer] = section.Hide
		}
	}
	for _, section := range slices.Sorted(maps.Keys(hidden)) {
		for i := range hidden[section] {
			p.want(fmt.Sprint(section, "/hide/", i), "applied")
		}
	}
	for pointer, rule := range doc.Rules() {
		p.addRule(pointer, rule)
	}
	return p
}

func (p *policyCoverage) want(rule string, outcomes ...string) {
	for _, outcome := range outcomes {
		p.goals = append(p.goals, goal{rule, outcome})
	}
}

func (p *policyCoverage) addRule(pointer string, rule policy.Rule) {
	entries := func(field string, entries []policy.Entry) (pointers []string) {
		for i, entry := range entries {
			pointers = append(pointers, fmt.Sprint(pointer, field, i))
			if p.want(pointers[i], "true"); len(entry.Conditions) > 0 {
				p.want(pointers[i], "false")
			}
		}
		return pointers
	}
	p.want(pointer, "applied")
	entries("/require/", rule.Require)
	entries("/deny_if/", rule.DenyIf)
	entries("/approval_if/", rule.ApprovalIf)
	if rule.Result != nil {
		p.withholdIf[pointer] = entries("/result/withhold_if/", rule.Result.WithholdIf)
	}
	for i := range rule.Limits {
		p.want(fmt.Sprint(pointer, "/limits/", i), "exceeded")
	}
	if rule.RateLimit != nil {
		p.want(pointer+"/rate_limit", "exceeded")
	}
}

// note takes in how a call was judged, and whether its result was.
func (p *policyCoverage) note(explanation policy.Explanation, refusal *mcpmw.Violation, hadResult bool) {
	for _, call := range explanation.Calls {
		for _, rule := range call.Parts {
			p.reached[goal{rule.Rule, "applied"}] = true
			for _, check := range rule.Parts {
				p.reached[goal{check.Rule, check.Result}] = true
			}
			for _, entry := range p.withholdIf[rule.Rule] {
				p.reached[goal{entry, "false"}] = p.reached[goal{entry, "false"}] || hadResult && refusal == nil
			}
		}
	}
	if refusal != nil {
		p.reached[goal{refusal.Rule, map[policy.Code]string{policy.RateLimited: "exceeded", policy.Withheld: "true"}[refusal.Code]}] = true
	}
}
