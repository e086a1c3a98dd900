package queuetest

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

var decisionChecks = []check{
	{"decided requests leave room for their grant", decidedLeaveRoom},
	{"a decision outlasts its request", decisionOutlastsRequest},
	{"an outcome changes only from the one given", outcomeChanges},
	{"bounds decisions", boundsDecisions},
	{"racing outcomes have one winner", racingOutcomes},
}

const retention = 24 * time.Hour

// approve adds and approves a request, and returns its decision, not yet recorded.
func (f *fixture) approve(id string) approval.Decision {
	f.Helper()
	f.now = f.now.Add(time.Second)
	f.add(f.request(id, "g"))
	return approval.Decision{Request: f.decide(id, yes, lifetime), Decided: f.now, Outcome: approval.NotRun}
}

func (f *fixture) record(d approval.Decision, was approval.Outcome, keep int) (approval.Decision, error) {
	return f.store.(approval.DecisionStore).Record(f.Context(), f.now, d, was, d.Decided.Add(retention), keep)
}

func (f *fixture) wantRecord(d approval.Decision, was approval.Outcome, keep int, want approval.Decision) {
	f.Helper()
	got, err := f.record(d, was, keep)
	f.wantErr("Record", err, nil)
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("Record:\n got %+v\nwant %+v", got, want)
	}
}

// wantKept checks that Decisions finds these, given in order of ID, and no other.
func (f *fixture) wantKept(want ...approval.Decision) {
	f.Helper()
	got, err := f.store.(approval.DecisionStore).Decisions(f.Context(), f.now)
	f.wantErr("Decisions", err, nil)
	slices.SortFunc(got, func(a, b approval.Decision) int { return strings.Compare(a.ID, b.ID) })
	if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
		f.Fatalf("Decisions:\n got %+v\nwant %+v", got, want)
	}
}

func decidedLeaveRoom(f *fixture) {
	bounds := approval.Bounds{Grant: approval.Quota{Requests: 1, Bytes: f.request("a", "g").Size()}, Total: roomy}
	f.wantAdd(f.request("x", "h"), bounds, nil)
	f.decide("x", no, lifetime)
	f.wantAdd(f.request("a", "g"), bounds, nil)
	f.wantAdd(f.request("b", "g"), bounds, approval.ErrFull)
	f.decide("a", no, lifetime)
	f.wantAdd(f.request("b", "g"), bounds, nil)
	f.decide("b", yes, lifetime)
	f.wantAdd(f.request("c", "g"), bounds, nil)
	f.remove("a")
	f.wantAdd(f.request("d", "g"), bounds, approval.ErrFull)
}

func decisionOutlastsRequest(f *fixture) {
	a, b, late := f.approve("a"), f.approve("b"), f.approve("c")
	a.Arguments, b.Arguments = json.RawMessage(`{"n":9007199254740993}`), nil
	f.wantRecord(a, approval.NotRun, 10, a)
	f.wantRecord(b, approval.NotRun, 10, b)
	f.remove("a")
	f.remove("c")
	_, err := f.record(late, approval.NotRun, 10)
	f.wantErr("Record of a request that is gone", err, approval.ErrNotFound)

	f.now = a.Decided.Add(retention - time.Millisecond)
	f.wantKept(a, b)
	f.now = a.Decided.Add(retention)
	f.wantKept(b)
}

func outcomeChanges(f *fixture) {
	unused := f.approve("a")
	ran, withdrawn := unused, unused
	ran.Outcome, ran.Ended = approval.Ran, f.now.Add(time.Second)
	withdrawn.Outcome, withdrawn.Ended, withdrawn.WithdrawnBy = approval.Withdrawn, f.now.Add(time.Minute), "grace"

	f.wantRecord(unused, approval.NotRun, 10, unused)
	f.remove("a")
	misdated := ran
	misdated.Decided = f.now.Add(time.Minute)
	f.wantRecord(misdated, approval.NotRun, 10, ran)
	f.wantRecord(withdrawn, approval.NotRun, 10, ran)
	f.wantRecord(unused, approval.Ran, 10, unused)
	f.wantRecord(withdrawn, approval.NotRun, 10, withdrawn)
	f.wantRecord(ran, approval.NotRun, 10, withdrawn)
	f.wantKept(withdrawn)
}

func boundsDecisions(f *fixture) {
	var all []approval.Decision
	for _, id := range []string{"a", "b", "c", "d", "e"} {
		d := f.approve(id)
		f.wantRecord(d, approval.NotRun, 2, d)
		if all = append(all, d); id != "a" {
			f.remove(id)
		}
	}
	f.wantKept(all[0], all[3], all[4])
}

func racingOutcomes(f *fixture) {
	d, lost := f.approve("a"), errors.New("lost")
	winners := f.race(lost, func(by string) error {
		mine := d
		mine.Outcome, mine.WithdrawnBy = approval.Withdrawn, by
		got, err := f.record(mine, approval.NotRun, 10)
		if err == nil && got.WithdrawnBy != by {
			return lost
		}
		return err
	})
	if len(winners) != 1 {
		f.Fatalf("%d outcomes were recorded, want 1", len(winners))
	}
}
