package redisqueue

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

//go:embed decisions.lua
var decisionsSource string

// decisionWidth is how many values of the script's reply make one decision.
const decisionWidth = 4

// Record implements [approval.DecisionStore].
func (s *Store) Record(ctx context.Context, now time.Time, d approval.Decision, was approval.Outcome, until time.Time, keep int) (approval.Decision, error) {
	encoded, err := json.Marshal(d)
	if err != nil {
		return approval.Decision{}, err
	}
	list, err := s.runDecisions(ctx, "record", now.UnixMilli(), d.ID, string(was), until.UnixMilli(), keep,
		encoded, string(d.Outcome), d.Ended.Format(time.RFC3339Nano), d.WithdrawnBy)
	if err != nil {
		return approval.Decision{}, err
	}
	if len(list) == 0 {
		return approval.Decision{}, approval.ErrNotFound
	}
	return list[0], nil
}

// Decisions implements [approval.DecisionStore].
func (s *Store) Decisions(ctx context.Context, now time.Time) ([]approval.Decision, error) {
	return s.runDecisions(ctx, "list", now.UnixMilli())
}

func (s *Store) runDecisions(ctx context.Context, args ...any) (list []approval.Decision, _ error) {
	reply, err := s.eval(ctx, s.decisions, []string{s.key("d1:ages"), s.key("d1:data"), s.key("a1:expiries")}, args)
	if err != nil {
		return nil, err
	}
	if len(reply)%decisionWidth != 0 {
		return nil, errReply
	}
	for v := range slices.Chunk(reply, decisionWidth) {
		var d approval.Decision
		if err := errors.Join(json.Unmarshal([]byte(v[0]), &d), d.Ended.UnmarshalText([]byte(v[2]))); err != nil {
			return nil, errors.Join(errReply, err)
		}
		d.Outcome, d.WithdrawnBy = approval.Outcome(v[1]), v[3]
		list = append(list, d)
	}
	return list, nil
}
