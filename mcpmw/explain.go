package mcpmw

import (
	"context"

	"github.com/toolbailiff/bailiff/policy"
)

// Explain says how a call would be decided now, rule by rule, with the history
// and the usage of limits that the store holds. It charges, asks and audits
// nothing, and leaves throttles out.
func (g *Guard) Explain(ctx context.Context, call policy.Call, opts ...CallOption) policy.Explanation {
	a := admission{guard: g, call: call, adapter: adapterOf(opts), dryRun: true}
	refusal := a.judge(ctx)
	explanation := a.policy.Explain(call, a.facts)
	if refusal != nil {
		refusal = g.address(refusal, call.Kind, call.Tool)
		explanation.Decision = policy.Decision{
			Code: refusal.Code, Rule: refusal.Rule, Reason: refusal.Reason, Tool: refusal.Tool, Inner: a.decision.Inner,
		}
	}
	return explanation
}
