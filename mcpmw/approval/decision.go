package approval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// What a decision keeps of a request is bounded, since the agent chose most of it.
const (
	maxKeptText      = 2 << 10
	maxKeptArguments = 16 << 10
)

// A Decision is a request that has been decided, and what came of it. Its Digest
// is empty, and so are its Arguments unless [Retention] keeps them.
type Decision struct {
	Request
	Decided time.Time `json:"decided"`

	Outcome Outcome `json:"outcome"`
	// Ended is when the call began to run, or the approval was withdrawn.
	Ended       time.Time `json:"ended,omitzero"`
	WithdrawnBy string    `json:"withdrawn_by,omitempty"`
}

// MarshalJSON leaves out the digest and the arguments if they are not kept.
func (d Decision) MarshalJSON() ([]byte, error) {
	type fields Decision
	return json.Marshal(struct {
		fields
		Arguments json.RawMessage `json:"arguments,omitempty"`
		Digest    string          `json:"digest,omitempty"`
	}{fields(d), d.Arguments, d.Digest})
}

// An Outcome is what came of a decision.
type Outcome string

// A denial stays NotRun. Ran means that the call was let through to its tool,
// whatever the tool then did.
const (
	NotRun    Outcome = "not_run"
	Ran       Outcome = "ran"
	Withdrawn Outcome = "withdrawn"
)

// Decisions returns the recent decisions, newest first. With a store that is no
// [DecisionStore], those are the ones whose requests are still live.
func (q *Queue) Decisions(ctx context.Context) ([]Decision, error) {
	live, err := q.List(ctx)
	if err != nil {
		return nil, err
	}
	return q.decisionsBeside(ctx, live)
}

// decisionsBeside returns the recorded decisions, and those in live that have no record.
func (q *Queue) decisionsBeside(ctx context.Context, live []Request) (list []Decision, err error) {
	if store, ok := q.store.(DecisionStore); ok {
		ctx, cancel := context.WithTimeout(ctx, q.timeout)
		defer cancel()
		if list, err = store.Decisions(ctx, q.now()); err != nil {
			return nil, err
		}
	}
	recorded := map[string]bool{}
	for _, d := range list {
		recorded[d.ID] = true
	}
	for _, r := range live {
		if r.Status != Pending && !recorded[r.ID] {
			list = append(list, q.decisionOn(r))
		}
	}
	slices.SortFunc(list, func(a, b Decision) int { return cmp.Or(b.Decided.Compare(a.Decided), cmp.Compare(a.ID, b.ID)) })
	return list, nil
}

// decision returns the recent decision with an id, or [ErrNotFound].
func (q *Queue) decision(ctx context.Context, id string) (Decision, error) {
	var live []Request
	if r, err := q.Get(ctx, id); err == nil {
		live = append(live, r)
	}
	list, err := q.decisionsBeside(ctx, live)
	if i := slices.IndexFunc(list, func(d Decision) bool { return d.ID == id }); i >= 0 {
		return list[i], nil
	}
	return Decision{}, cmp.Or(err, ErrNotFound)
}

// Withdraw takes back an approval, in the name of by. If it returns no error the
// call will not run, and a retry raises a new request. Otherwise the error is
// [ErrNotApproved], [ErrUsed], [ErrNotFound] or the store's. Only a
// [DecisionStore] can tell that a call has begun.
func (q *Queue) Withdraw(ctx context.Context, id, by string) (Decision, error) {
	if err := checkVerdict(Verdict{By: by}); err != nil {
		return Decision{}, err
	}
	r, err := q.Get(ctx, id)
	if err != nil {
		return Decision{}, q.explain(ctx, id, err)
	}
	if r.Status != Approved {
		return Decision{}, q.explain(ctx, id, ErrNotApproved)
	}
	d := q.decisionOn(r)
	d.Outcome, d.Ended, d.WithdrawnBy = Withdrawn, q.now(), by
	if d, err = q.record(ctx, d, NotRun); err != nil {
		return Decision{}, err
	}
	// Even if it is too late: a call that turns out not to have run would get its approval back.
	if err := q.Remove(ctx, id); err != nil {
		return Decision{}, err
	}
	if d.Outcome != Withdrawn {
		return Decision{}, tooLate{ErrUsed, d}
	}
	q.announce(ctx, Event{Type: EventWithdrawn, Time: d.Ended, By: d.WithdrawnBy, Request: r})
	return d, nil
}

// Use records that the call of an approved request is about to run, after which
// it cannot be withdrawn. If it has been, Use returns [ErrNotFound] and the call
// must not run. A guard calls it; it does not make the approval single-use.
func (q *Queue) Use(ctx context.Context, r Request) error {
	d := q.decisionOn(r)
	d.Outcome, d.Ended = Ran, q.now()
	d, err := q.record(ctx, d, NotRun)
	if err == nil && d.Outcome != Ran {
		return tooLate{ErrNotFound, d}
	}
	return err
}

// Release undoes [Queue.Use], for a call that never reached its tool.
func (q *Queue) Release(ctx context.Context, r Request) error {
	_, err := q.record(ctx, q.decisionOn(r), Ran)
	return err
}

// decisionOn returns what is kept of a request that has been decided.
func (q *Queue) decisionOn(r Request) Decision {
	r.Digest, r.Scopes, r.Claims = "", nil, nil
	if !q.retention.Arguments || len(r.Arguments) > maxKeptArguments {
		r.Arguments = nil
	}
	for _, text := range []*string{&r.Session, &r.Tool, &r.Reason} {
		if len(*text) > maxKeptText {
			*text = strings.ToValidUTF8((*text)[:maxKeptText], "") + "…"
		}
	}
	return Decision{Request: r, Decided: r.Expires.Add(-q.lifetimes.of(r.Status)), Outcome: NotRun}
}

func (q *Queue) record(ctx context.Context, d Decision, was Outcome) (Decision, error) {
	store, ok := q.store.(DecisionStore)
	if !ok {
		return d, nil
	}
	ctx, cancel := context.WithTimeout(ctx, q.timeout)
	defer cancel()
	until := d.Expires.Add(q.retention.For).Truncate(time.Millisecond)
	return store.Record(ctx, q.now(), d, was, until, q.retention.Decisions)
}

// tooLate is an error of the queue's, with the decision that caused it.
type tooLate struct {
	error
	decision Decision
}

func (e tooLate) Unwrap() error { return e.error }
func (e tooLate) Error() string { return "approval: the request was already " + e.decision.summary() }

// explain adds to err the decision that stands in the way, if one can be found.
func (q *Queue) explain(ctx context.Context, id string, err error) error {
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrDecided) || errors.Is(err, ErrNotApproved) {
		if d, unknown := q.decision(ctx, id); unknown == nil {
			return tooLate{err, d}
		}
	}
	return err
}

func (d Decision) summary() string {
	text := fmt.Sprintf("%s by %s", d.Status, d.Verdict.By)
	switch d.Outcome {
	case Ran:
		return text + ", and the call has run"
	case Withdrawn:
		return text + ", and withdrawn by " + d.WithdrawnBy
	default:
		return text
	}
}
