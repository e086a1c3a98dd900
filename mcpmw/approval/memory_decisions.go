package approval

import (
	"context"
	"slices"
	"time"
)

type keptDecision struct {
	Decision
	until time.Time
}

// Record implements [DecisionStore].
func (m *Memory) Record(_ context.Context, now time.Time, d Decision, was Outcome, until time.Time, keep int) (Decision, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep(now)
	m.sweepDecisions(now)
	if i := slices.IndexFunc(m.decisions, func(k keptDecision) bool { return k.ID == d.ID }); i >= 0 {
		kept := &m.decisions[i]
		if kept.Outcome == was {
			kept.Outcome, kept.Ended, kept.WithdrawnBy = d.Outcome, d.Ended, d.WithdrawnBy
		}
		return cloneDecision(kept.Decision), nil
	}
	if _, live := m.requests[d.ID]; !live {
		return Decision{}, ErrNotFound
	}
	m.decisions = append(m.decisions, keptDecision{cloneDecision(d), until})
	slices.SortStableFunc(m.decisions, func(a, b keptDecision) int { return a.until.Compare(b.until) })
	surplus := len(m.decisions) - keep
	m.decisions = slices.DeleteFunc(m.decisions, func(k keptDecision) bool {
		_, live := m.requests[k.ID]
		surplus--
		return surplus >= 0 && !live
	})
	return d, nil
}

// Decisions implements [DecisionStore].
func (m *Memory) Decisions(_ context.Context, now time.Time) (list []Decision, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweepDecisions(now)
	for _, kept := range m.decisions {
		list = append(list, cloneDecision(kept.Decision))
	}
	return list, nil
}

func (m *Memory) sweepDecisions(now time.Time) {
	m.decisions = slices.DeleteFunc(m.decisions, func(k keptDecision) bool { return !k.until.After(now) })
}

func cloneDecision(d Decision) Decision {
	d.Request = clone(d.Request)
	return d
}
