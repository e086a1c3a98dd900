package queuetest

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

type check struct {
	name string
	run  func(*fixture)
}

var checks = []check{
	{"starts empty", startsEmpty},
	{"keeps every byte", keepsEveryByte},
	{"shares no memory with its caller", sharesNoMemory},
	{"retries join", retriesJoin},
	{"the first verdict stands", firstVerdictStands},
	{"requests expire", requestsExpire},
	{"a verdict moves the expiry", verdictMovesExpiry},
	{"removes", removes},
	{"bounds requests", boundsRequests},
	{"bounds bytes", boundsBytes},
	{"tells grants apart", tellsGrantsApart},
	{"racing retries make one request", racingRetries},
	{"racing requests keep the bound", racingRequests},
	{"racing verdicts have one winner", racingVerdicts},
}

func startsEmpty(f *fixture) {
	f.wantLive()
	f.wantGone("a")
	f.wantGone("")
}

func keepsEveryByte(f *fixture) {
	const odd = "\x00'\"\\{}*:\r\n\u202e\U0001F600 \xff"
	r := f.request("a", odd)
	r.Server, r.Session, r.Tool, r.Digest, r.Rule, r.Reason = "1"+odd, "2"+odd, "3"+odd, "4"+odd, "5"+odd, "6"+odd
	r.Arguments = json.RawMessage(`{ "z":9007199254740993, "\u0061":[1.50,1e400,{}], "<":"` + strings.Repeat("é", 1<<17) + `"}`)
	bare := approval.Request{
		ID: "b", Digest: "b", Arguments: json.RawMessage("{}"), Created: r.Created, Expires: r.Expires, Status: approval.Pending,
	}
	f.wantSame("Add", f.add(r), r)
	f.add(bare)
	f.wantLive(r, bare)

	r.Status, r.Verdict = approval.Approved, approval.Verdict{Approved: true, By: "7" + odd, Note: "8" + odd}
	f.decide("a", r.Verdict, lifetime)
	f.wantLive(r, bare)
}

func sharesNoMemory(f *fixture) {
	given := f.request("a", "g")
	clear(f.add(given).Arguments)
	clear(given.Arguments)
	clear(f.add(f.request("a", "g")).Arguments)
	got, err := f.store.Get(f.Context(), f.now, "a")
	f.wantErr("Get", err, nil)
	clear(got.Arguments)
	list, err := f.store.List(f.Context(), f.now)
	f.wantErr("List", err, nil)
	for _, r := range list {
		clear(r.Arguments)
	}
	f.wantLive(f.request("a", "g"))
}

// retry returns the same call as r, made now.
func (f *fixture) retry(r approval.Request, id string) approval.Request {
	again := f.request(id, r.Grant)
	again.Digest = r.Digest
	return again
}

func retriesJoin(f *fixture) {
	first := f.add(f.request("a", "g"))
	f.now = f.now.Add(time.Minute)
	f.wantSame("retry while pending", f.add(f.retry(first, "b")), first)
	one := approval.Quota{Requests: 1, Bytes: first.Size()}
	f.wantAdd(f.retry(first, "c"), approval.Bounds{Grant: one, Total: one}, nil)
	denied := f.decide("a", no, lifetime)
	f.wantSame("retry once decided", f.add(f.retry(first, "d")), denied)
	f.wantLive(denied)
}

func firstVerdictStands(f *fixture) {
	a, b := f.add(f.request("a", "g")), f.add(f.request("b", "g"))
	a.Status, a.Verdict, a.Expires = approval.Approved, yes, f.now.Add(time.Minute)
	b.Status, b.Verdict, b.Expires = approval.Denied, no, f.now.Add(time.Minute)
	f.wantSame("Decide", f.decide("a", yes, time.Minute), a)
	f.wantSame("Decide", f.decide("b", no, time.Minute), b)
	for _, id := range []string{"a", "b"} {
		for _, v := range []approval.Verdict{yes, no} {
			_, err := f.store.Decide(f.Context(), f.now, id, v, f.now.Add(time.Minute))
			f.wantErr("second Decide", err, approval.ErrDecided)
		}
	}
	f.wantLive(a, b)
}

func requestsExpire(f *fixture) {
	first := f.add(f.request("a", "g"))
	f.now = first.Expires.Add(-time.Millisecond)
	f.wantLive(first)
	f.now = first.Expires
	f.wantGone("a")
	f.wantLive()

	again := f.retry(first, "b")
	f.wantSame("retry once expired", f.add(again), again)
	f.remove("a")
	f.wantSame("retry once its forerunner is removed", f.add(f.retry(first, "c")), again)

	// Add must see an expiry that no other method has met.
	f.now = again.Expires
	last, one := f.retry(first, "d"), approval.Quota{Requests: 1, Bytes: first.Size()}
	f.wantAdd(last, approval.Bounds{Grant: one, Total: one}, nil)
	f.wantLive(last)
}

func verdictMovesExpiry(f *fixture) {
	f.add(f.request("a", "g"))
	f.add(f.request("b", "g"))
	short, long := f.decide("a", yes, time.Minute), f.decide("b", no, 2*lifetime)
	f.now = short.Expires
	f.wantGone("a")
	f.now = long.Expires.Add(-time.Millisecond)
	f.wantLive(long)
	f.now = long.Expires
	f.wantLive()
}

func removes(f *fixture) {
	first, other := f.add(f.request("a", "g")), f.add(f.request("b", "g"))
	f.decide("a", yes, lifetime)
	f.remove("a")
	f.remove("a")
	f.wantGone("a")
	again := f.retry(first, "c")
	f.wantSame("retry once removed", f.add(again), again)
	f.wantLive(other, again)
}

func boundsRequests(f *fixture) {
	f.fill(approval.Bounds{
		Grant: approval.Quota{Requests: 2, Bytes: roomy.Bytes},
		Total: approval.Quota{Requests: 3, Bytes: roomy.Bytes},
	})
}

func boundsBytes(f *fixture) {
	r := f.request("a", "g")
	short := approval.Quota{Requests: roomy.Requests, Bytes: r.Size() - 1}
	f.wantAdd(r, approval.Bounds{Grant: short, Total: roomy}, approval.ErrFull)
	f.wantAdd(r, approval.Bounds{Grant: roomy, Total: short}, approval.ErrFull)
	f.fill(approval.Bounds{
		Grant: approval.Quota{Requests: roomy.Requests, Bytes: 2 * r.Size()},
		Total: approval.Quota{Requests: roomy.Requests, Bytes: 3 * r.Size()},
	})
}

// fill checks bounds that have room for two requests of a grant and three in all.
func (f *fixture) fill(bounds approval.Bounds) {
	f.wantAdd(f.request("a", "g"), bounds, nil)
	f.wantAdd(f.request("b", "g"), bounds, nil)
	f.wantAdd(f.request("c", "g"), bounds, approval.ErrFull)
	f.wantAdd(f.request("d", "h"), bounds, nil)
	f.wantAdd(f.request("e", "i"), bounds, approval.ErrFull)
	f.wantLive(f.request("a", "g"), f.request("b", "g"), f.request("d", "h"))

	denied := f.decide("a", no, time.Minute)
	f.wantAdd(f.request("c", "g"), bounds, approval.ErrFull)
	f.now = denied.Expires
	f.wantAdd(f.request("c", "g"), bounds, nil)
	f.wantAdd(f.request("f", "g"), bounds, approval.ErrFull)
	f.remove("b")
	f.remove("b")
	f.wantAdd(f.request("f", "g"), bounds, nil)
	f.wantAdd(f.request("e", "i"), bounds, approval.ErrFull)
}

func tellsGrantsApart(f *fixture) {
	bounds := approval.Bounds{Grant: approval.Quota{Requests: 1, Bytes: roomy.Bytes}, Total: roomy}
	owners := [][2]string{{"", ""}, {"a", "b"}, {"a", "B"}, {"c", "b"}, {"ab", ""}, {"", "ab"}, {"a:", "b"}, {"a", ":b"}, {"a\x00", "b"}, {"a", "\x00b"}}
	for i, owner := range owners {
		r := f.request(strconv.Itoa(i), owner[1])
		r.Server = owner[0]
		f.wantAdd(r, bounds, nil)
	}
}

// race runs do twelve times at once. It returns the ids of the runs that
// succeeded, and allows the others no error but lost.
func (f *fixture) race(lost error, do func(id string) error) (winners []string) {
	f.Helper()
	errs := make([]error, 12)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = do(strconv.Itoa(i)) })
	}
	wg.Wait()
	for i, err := range errs {
		if err == nil {
			winners = append(winners, strconv.Itoa(i))
		} else if !errors.Is(err, lost) {
			f.Fatalf("in a race: %v", err)
		}
	}
	return winners
}

func racingRetries(f *fixture) {
	call := f.request("a", "g")
	var ids sync.Map
	f.race(nil, func(id string) error {
		got, err := f.store.Add(f.Context(), f.retry(call, id), approval.Bounds{Grant: roomy, Total: roomy})
		ids.Store(got.ID, nil)
		return err
	})
	for id := range ids.Range {
		f.wantLive(f.retry(call, id.(string)))
	}
}

func racingRequests(f *fixture) {
	bounds := approval.Bounds{Grant: approval.Quota{Requests: 5, Bytes: roomy.Bytes}, Total: roomy}
	added := f.race(approval.ErrFull, func(id string) error {
		_, err := f.store.Add(f.Context(), f.request(id, "g"), bounds)
		return err
	})
	if len(added) != 5 {
		f.Fatalf("%d requests were added, want 5", len(added))
	}
}

func racingVerdicts(f *fixture) {
	r := f.add(f.request("a", "g"))
	winners := f.race(approval.ErrDecided, func(by string) error {
		_, err := f.store.Decide(f.Context(), f.now, "a", approval.Verdict{Approved: true, By: by}, r.Expires)
		return err
	})
	if len(winners) != 1 {
		f.Fatalf("%d verdicts were recorded, want 1", len(winners))
	}
	r.Status, r.Verdict = approval.Approved, approval.Verdict{Approved: true, By: winners[0]}
	f.wantLive(r)
}
