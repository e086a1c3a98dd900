// Package replay takes recorded calls through a candidate policy, on the log's own
// clock, and says what would have gone differently.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/auditlog"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A Verdict is how a call went, or would.
type Verdict string

// The verdicts. A call that ran in shadow mode counts as allowed.
const (
	Allowed Verdict = "allowed"
	Held    Verdict = "held"
	Refused Verdict = "refused"
)

// A Report is what a replay found.
type Report struct {
	Calls     int `json:"calls"`
	Unchanged int `json:"unchanged"`
	// Stopped counts the calls that ran, and would be refused or newly held.
	Stopped  int      `json:"stopped"`
	Changes  []*Group `json:"changes"`
	Unjudged []*Group `json:"unjudged"`
}

// A Group is calls of one tool that went, and would go, the same way.
type Group struct {
	Key
	Calls int       `json:"calls"`
	First time.Time `json:"first"`
}

// A Key is what the calls of a group have in common. Lacks is set for those that
// could not be judged, and Was and Now for the others.
type Key struct {
	Kind  policy.Kind `json:"kind,omitempty"`
	Tool  string      `json:"tool"`
	Was   Verdict     `json:"was,omitempty"`
	Now   Verdict     `json:"now,omitempty"`
	Code  policy.Code `json:"code,omitempty"`
	Rule  string      `json:"rule,omitempty"`
	Lacks string      `json:"lacks,omitempty"`
}

// What a log can lack.
const (
	lacksValues  = "argument values"
	lacksResult  = "the result (the request was judged)"
	lacksRights  = "the caller's scopes and claims"
	lacksFacts   = "the host's facts or detectors"
	lacksTools   = "the tool's definition"
	lacksRequest = "a request that could be read"
	lacksEarlier = "the effect of earlier calls that could not be judged"
	maxGroups    = 10_000
	otherTools   = "(others)"
	notAnyObject = "?"
)

// Run replays a log. tools may be nil.
func Run(ctx context.Context, log auditlog.Log, p *policy.Policy, tools []*policy.Definition) (*Report, error) {
	r := &replayer{
		policy: p, tools: tools, rules: newRuleFacts(p), guards: map[string]*mcpmw.Guard{}, groups: map[Key]*Group{},
		store: &doubtingStore{Memory: ratelimit.NewMemory(), doubts: map[string]doubt{}},
	}
	var failure error
	err := log.Each(ctx, func(record *mcpmw.Record, now time.Time) {
		r.now = now
		failure = cmp.Or(failure, r.replay(ctx, record))
	})

	r.report.Changes, r.report.Unjudged = []*Group{}, []*Group{}
	for _, group := range slices.SortedFunc(maps.Values(r.groups), compareGroups) {
		if group.Lacks != "" {
			r.report.Unjudged = append(r.report.Unjudged, group)
		} else {
			r.report.Changes = append(r.report.Changes, group)
		}
	}
	return &r.report, cmp.Or(err, failure)
}

func compareGroups(a, b *Group) int {
	return cmp.Or(cmp.Compare(b.Now, a.Now), b.Calls-a.Calls, cmp.Compare(fmt.Sprint(a.Key), fmt.Sprint(b.Key)))
}

type replayer struct {
	policy *policy.Policy
	tools  []*policy.Definition
	rules  *ruleFacts
	store  *doubtingStore
	guards map[string]*mcpmw.Guard // by server

	now     time.Time
	approve bool   // what the approver answers
	asked   string // the rule that it was asked about

	report Report
	groups map[Key]*Group
}

func (r *replayer) guardOf(server string) (guard *mcpmw.Guard, err error) {
	if guard = r.guards[server]; guard == nil {
		guard, err = mcpmw.New(r.policy,
			mcpmw.WithClock(func() time.Time { return r.now }), mcpmw.WithServerName("replay of "+server), mcpmw.WithStore(r.store),
			mcpmw.WithErrorHandler(func(error) {}), mcpmw.WithMaxArgumentBytes(math.MaxInt32),
			mcpmw.WithBudget(mcpmw.Budget{CheckTime: time.Minute}),
			mcpmw.WithDefinitions(func(context.Context, policy.Caller) ([]*policy.Definition, error) { return r.tools, nil }),
			mcpmw.WithApprover(func(_ context.Context, request approval.Request) (approval.Verdict, error) {
				r.asked = request.Rule
				return approval.Verdict{Approved: r.approve}, nil
			}))
		r.guards[server] = guard
	}
	return guard, err
}

func verdictOf(record *mcpmw.Record) Verdict {
	switch {
	case record.ApprovedBy != "":
		return Held
	case record.Outcome != "":
		return Allowed
	case record.Code == policy.ApprovalRequired, record.Code == policy.ApprovalDenied:
		return Held
	}
	return Refused
}

func (r *replayer) replay(ctx context.Context, record *mcpmw.Record) error {
	guard, err := r.guardOf(record.Server)
	if err != nil {
		return err
	}
	r.report.Calls++
	key := Key{Kind: record.Kind, Tool: record.Tool}
	if !record.Allowed && record.Rule == "" && (record.Code == policy.InvalidCall || record.Code == policy.Denied) {
		r.count(Key{Kind: key.Kind, Tool: key.Tool, Lacks: lacksRequest})
		return nil
	}

	call, hasValues := auditlog.CallOf(record)
	if !hasValues {
		call.Arguments = nil
	}
	needs := r.rules.of(guard.Explain(ctx, call))
	if key.Lacks = needs.lacking(hasValues); key.Lacks != "" {
		call.Arguments = []byte(notAnyObject) // It gets as far as the checks of its name, and no further.
	}

	ran := record.Outcome != ""
	r.approve, r.asked = ran, ""
	r.store.begin(needs.pointers)
	ticket, err := guard.Admit(ctx, call, mcpmw.CanJudgeResults())
	ticket.Done(ctx, record.Outcome)
	refusal, refused := errors.AsType[*mcpmw.Violation](err)
	switch {
	case refused && refusal.Code == policy.Unavailable:
		key.Lacks = cmp.Or(key.Lacks, lacksTools)
	case refused && refusal.Code != policy.InvalidCall:
		key.Lacks = "" // If it was not judged whole, it was refused whatever it held.
	}
	if key.Lacks == "" && r.store.inDoubt {
		key.Lacks = lacksEarlier
	}
	if key.Lacks != "" {
		r.store.doubt(r.now, needs.effects)
		r.count(key)
		return nil
	}

	switch key.Was, key.Now = verdictOf(record), Allowed; {
	case r.asked != "":
		key.Now, key.Rule = Held, r.asked
	case refused:
		key.Now, key.Code, key.Rule = Refused, refusal.Code, refusal.Rule
	default:
		key.Rule = record.Rule // the one that no longer stops it
	}
	if !refused && needs.readsResult {
		r.store.doubt(r.now, needs.resultEffects)
		r.count(Key{Kind: key.Kind, Tool: key.Tool, Lacks: lacksResult})
	}
	if !refused && !ran { // Nobody knows how it would have ended.
		r.store.doubt(r.now, needs.successEffects)
	}

	if key.Was == key.Now {
		r.report.Unchanged++
		return nil
	}
	if r.count(key); ran && key.Now != Allowed {
		r.report.Stopped++
	}
	return nil
}

func (r *replayer) count(key Key) {
	if r.groups[key] == nil && len(r.groups) >= maxGroups {
		key.Tool = otherTools
	}
	if r.groups[key] == nil {
		r.groups[key] = &Group{Key: key, First: r.now}
	}
	r.groups[key].Calls++
}
