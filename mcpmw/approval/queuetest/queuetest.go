// Package queuetest checks that an [approval.Store] keeps its contract.
package queuetest

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

// Run tests a store, one subtest for each promise. It calls open for a new,
// empty store in each. Time is passed to the store, so nothing sleeps. The
// promises of an [approval.DecisionStore] are skipped for a store that is none.
func Run(t *testing.T, open func(t *testing.T) approval.Store) {
	for i, c := range slices.Concat(checks, decisionChecks) {
		t.Run(c.name, func(t *testing.T) {
			store := open(t)
			if _, ok := store.(approval.DecisionStore); !ok && i >= len(checks) {
				t.Skip("the store keeps no decisions")
			}
			c.run(&fixture{T: t, store: store, now: time.Date(2030, 1, 7, 0, 0, 0, 123e6, time.UTC)})
		})
	}
}

const lifetime = time.Hour

var (
	roomy = approval.Quota{Requests: 1000, Bytes: 64 << 20}
	yes   = approval.Verdict{Approved: true, By: "ada", Note: "Expected."}
	no    = approval.Verdict{By: "grace"}
)

// A fixture is one store and the time that it is told.
type fixture struct {
	*testing.T
	store approval.Store
	now   time.Time
}

// request returns a pending request with a digest of its own.
func (f *fixture) request(id, grant string) approval.Request {
	return approval.Request{
		ID: id, Digest: "digest of " + id, Server: "shop", Grant: grant, Session: "s1",
		Tool: "pay", Arguments: json.RawMessage(`{"amount":5}`), Rule: "/tools/pay/action", Reason: "Money moves.",
		Created: f.now, Expires: f.now.Add(lifetime), Status: approval.Pending,
	}
}

func (f *fixture) add(r approval.Request) approval.Request {
	f.Helper()
	got, err := f.store.Add(f.Context(), r, approval.Bounds{Grant: roomy, Total: roomy})
	f.wantErr("Add", err, nil)
	return got
}

func (f *fixture) wantAdd(r approval.Request, bounds approval.Bounds, want error) {
	f.Helper()
	_, err := f.store.Add(f.Context(), r, bounds)
	f.wantErr("Add of "+r.ID, err, want)
}

func (f *fixture) decide(id string, v approval.Verdict, stands time.Duration) approval.Request {
	f.Helper()
	got, err := f.store.Decide(f.Context(), f.now, id, v, f.now.Add(stands))
	f.wantErr("Decide", err, nil)
	return got
}

func (f *fixture) remove(id string) {
	f.Helper()
	f.wantErr("Remove", f.store.Remove(f.Context(), id), nil)
}

func (f *fixture) wantErr(what string, got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Fatalf("%s: got error %v, want %v", what, got, want)
	}
}

func (f *fixture) wantSame(what string, got, want approval.Request) {
	f.Helper()
	got.Created, got.Expires = got.Created.UTC(), got.Expires.UTC()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("%s:\n got %.200s\nwant %.200s", what, printable(got), printable(want))
	}
}

func printable(r approval.Request) []string {
	text, err := json.Marshal(r)
	if err != nil {
		return []string{err.Error()}
	}
	return strings.Split(string(text), `,"`)
}

// wantLive checks that List and Get find these requests, given in order of ID, and no other.
func (f *fixture) wantLive(want ...approval.Request) {
	f.Helper()
	list, err := f.store.List(f.Context(), f.now)
	f.wantErr("List", err, nil)
	if len(list) != len(want) {
		f.Fatalf("List has %d requests, want %d", len(list), len(want))
	}
	slices.SortFunc(list, func(a, b approval.Request) int { return strings.Compare(a.ID, b.ID) })
	for i, r := range want {
		f.wantSame("List", list[i], r)
		got, err := f.store.Get(f.Context(), f.now, r.ID)
		f.wantErr("Get", err, nil)
		f.wantSame("Get", got, r)
	}
}

func (f *fixture) wantGone(id string) {
	f.Helper()
	_, err := f.store.Get(f.Context(), f.now, id)
	f.wantErr("Get", err, approval.ErrNotFound)
	_, err = f.store.Decide(f.Context(), f.now, id, yes, f.now.Add(lifetime))
	f.wantErr("Decide", err, approval.ErrNotFound)
}
