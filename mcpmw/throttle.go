package mcpmw

import (
	"slices"

	"github.com/toolbailiff/bailiff/policy"
)

// payThrottles takes a token from each throttle in force, however often the
// call is evaluated, and also from those behind one that refuses.
func (a *admission) payThrottles() (refusal *Violation) {
	due := a.decision.Throttles
	if len(due) == 0 || a.dryRun {
		return nil
	}
	if a.throttled == nil {
		a.throttled = slices.Clip(due)
	} else {
		due = unpaid(due, a.throttled)
		a.throttled = append(a.throttled, due...)
	}

	now := a.guard.now()
	for _, throttle := range due {
		wait, ok := a.guard.throttle.Allow(now, throttle.Name, a.call.Caller.Grant, throttle.Rate)
		if ok {
			continue
		}
		if refusal == nil {
			refusal = &Violation{Code: policy.RateLimited, Rule: throttle.Rule, Reason: "Calls are coming too fast."}
		}
		refusal.RetryAfter = max(refusal.RetryAfter, wait)
	}
	return refusal
}

// unpaid returns due less paid. Both may hold a throttle several times.
func unpaid(due, paid []policy.Bucket) (rest []policy.Bucket) {
	credit := make(map[string]int, len(paid))
	for _, throttle := range paid {
		credit[throttle.Name]++
	}
	for _, throttle := range due {
		if credit[throttle.Name]--; credit[throttle.Name] < 0 {
			rest = append(rest, throttle)
		}
	}
	return rest
}
