package mcpmw

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// Remember keeps values in one of the histories of the caller's policy, where
// seen_in finds them, and adds one to its count. With no values it does nothing.
// It is an error if the history has no room for them all.
func (g *Guard) Remember(ctx context.Context, caller policy.Caller, history string, values ...string) error {
	p, refusal := g.policyOf(ctx, &caller)
	if refusal != nil {
		return fmt.Errorf("mcpmw: remembering values: %w", refusal.cause)
	}
	all, err := p.ValueSet(history, g.server, caller, values...)
	counts := []ratelimit.Charge{{Key: all.Key, Amount: ratelimit.Unit, Max: ratelimit.MaxAmount}}
	for part := range slices.Chunk(all.Keep, ratelimit.MaxValuesPerRequest) {
		sets := []ratelimit.ValueSet{{Key: all.Key, Keep: part, Source: "the host"}}
		if err = g.record(ctx, caller.Grant, counts, sets); err == nil && len(sets[0].Kept) < len(part) {
			err = fmt.Errorf("the history %q has no room for them all", history)
		}
		if counts = nil; err != nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("mcpmw: remembering values: %w", err)
	}
	return nil
}

// valuesToRecheck returns what a continued call asks of the remembered values.
// It has kept its own already, and is not part of its own past.
func (a *admission) valuesToRecheck() []ratelimit.ValueSet {
	var checks []ratelimit.ValueSet
	for _, set := range a.decision.Values {
		own := map[ratelimit.Hash]bool{}
		for _, value := range set.Keep {
			own[value] = true
		}
		lookups := slices.DeleteFunc(set.Lookups, func(l ratelimit.Lookup) bool { return own[l.Value] })
		checks = append(checks, ratelimit.ValueSet{Key: set.Key, Lookups: lookups})
	}
	return checks
}

// correctValues takes over the store's answers, and reports whether the decision
// rested on a wrong guess.
func (a *admission) correctValues(sets []ratelimit.ValueSet) (stale bool) {
	for _, set := range sets {
		if a.facts.Seen == nil {
			a.facts.Seen = map[ratelimit.Key]map[ratelimit.Hash]ratelimit.Presence{}
		}
		if a.facts.Seen[set.Key] == nil {
			a.facts.Seen[set.Key] = map[ratelimit.Hash]ratelimit.Presence{}
		}
		for _, lookup := range set.Lookups {
			a.facts.Seen[set.Key][lookup.Value] = lookup.Found
			stale = stale || !lookup.Holds()
		}
	}
	return stale
}

// reasonForApprover adds to the decision's reason which tool last added to each
// history that it rests on, and when. That is known of those that keep values.
func (a *admission) reasonForApprover(ctx context.Context) string {
	var names []string
	var sets []ratelimit.ValueSet
	for _, charge := range a.decision.Charges {
		if charge.History != "" && charge.Min > 0 {
			names, sets = append(names, charge.History), append(sets, ratelimit.ValueSet{Key: charge.Key})
		}
	}
	reason := a.decision.Reason
	if sets == nil {
		return reason
	}
	request := &ratelimit.Request{Now: a.guard.now(), Owner: a.call.Caller.Grant, DryRun: true, Values: sets}
	if _, err := a.guard.reserve(ctx, request, a.guard.storeTimeout); err != nil {
		return reason // The approver can decide without it.
	}
	for i, set := range sets {
		if set.LastSource != "" {
			reason = sentences(reason, fmt.Sprintf("The latest record in %q came from %s, at %s.", names[i], set.LastSource, set.LastKept.UTC().Format("2006-01-02 15:04:05 UTC")))
		}
	}
	return reason
}
