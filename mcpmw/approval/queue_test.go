package approval

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// stoppedClock returns the time that an option reads, for the test to move.
func stoppedClock() (*time.Time, Option) {
	now := time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)
	return &now, WithClock(func() time.Time { return now })
}

func payment(grant, arguments string) Request {
	return Request{Server: "shop", Grant: grant, Tool: "pay", Arguments: json.RawMessage(arguments), Digest: grant + arguments}
}

// sized returns a request whose Size is size.
func sized(grant, digest string, size int) Request {
	r := Request{Grant: grant, Tool: "write", Digest: digest}
	r.Arguments = json.RawMessage(`"` + strings.Repeat("x", size-r.Size()-2) + `"`)
	return r
}

func submit(t *testing.T, q *Queue, r Request) Request {
	t.Helper()
	r, err := q.Submit(t.Context(), r)
	require.NoError(t, err)
	return r
}

func TestSubmitNeverTakesAVerdict(t *testing.T) {
	now, clock := stoppedClock()
	r := payment("ci", "")
	r.ID, r.Status, r.Verdict, r.Expires = "mine", Approved, Verdict{Approved: true, By: "me"}, now.AddDate(1, 0, 0)

	got := submit(t, NewQueue(clock), r)
	want := payment("ci", "")
	want.ID, want.Arguments, want.Status, want.Created, want.Expires = got.ID, json.RawMessage("{}"), Pending, *now, now.Add(time.Hour)
	assert.Equal(t, want, got)
	assert.Len(t, got.ID, 26)
}

func TestSubmitRefusesWhatCannotBeShownOrJoined(t *testing.T) {
	for want, r := range map[string]Request{
		"has no digest":          {Tool: "pay"},
		"arguments are not JSON": payment("ci", `{"a":`),
		"not JSON":               payment("ci", "\"\xff\""),
	} {
		_, err := NewQueue().Submit(t.Context(), r)
		assert.ErrorContains(t, err, want)
	}
}

func TestEachStatusStandsForItsLifetime(t *testing.T) {
	set := Lifetimes{Pending: 3 * time.Minute, Approved: time.Minute, Denied: 24 * time.Hour}
	for _, c := range []struct {
		lifetimes Lifetimes
		status    Status
		stands    time.Duration
	}{
		{Lifetimes{}, Pending, time.Hour}, {Lifetimes{}, Approved, 15 * time.Minute}, {Lifetimes{Denied: -1}, Denied, 15 * time.Minute},
		{set, Pending, set.Pending}, {set, Approved, set.Approved}, {set, Denied, set.Denied},
	} {
		now, clock := stoppedClock()
		q := NewQueue(clock, WithLifetimes(c.lifetimes))
		first := submit(t, q, payment("ci", "5"))
		if c.status != Pending {
			*now = now.Add(2 * time.Minute)
			_, err := q.Decide(t.Context(), first.ID, Verdict{Approved: c.status == Approved, By: "ada"})
			require.NoError(t, err)
		}

		*now = now.Add(c.stands - time.Millisecond)
		retry := submit(t, q, payment("ci", "5"))
		assert.Equal(t, first.ID, retry.ID, c)
		assert.Equal(t, c.status, retry.Status, c)

		*now = now.Add(time.Millisecond)
		retry = submit(t, q, payment("ci", "5"))
		assert.NotEqual(t, first.ID, retry.ID, c)
		assert.Equal(t, Pending, retry.Status, c)
	}
}

func TestDecideChecksTheVerdict(t *testing.T) {
	q := NewQueue()
	id, longest := submit(t, q, payment("ci", "5")).ID, strings.Repeat("é", 1000)
	for _, v := range []Verdict{{Approved: true}, {By: longest + "x"}, {By: "ada", Note: longest + "x"}} {
		_, err := q.Decide(t.Context(), id, v)
		require.ErrorIs(t, err, errVerdict)
	}
	_, err := q.Decide(t.Context(), id, Verdict{By: longest, Note: longest})
	require.NoError(t, err)
}

func TestBounds(t *testing.T) {
	full := func(q *Queue, r Request) {
		t.Helper()
		_, err := q.Submit(t.Context(), r)
		require.ErrorIs(t, err, ErrFull)
	}
	q := NewQueue()
	for i := range 1000 {
		grant := strconv.Itoa(i / 20)
		submit(t, q, payment(grant, "-"+strconv.Itoa(i)))
		if i == 19 {
			full(q, payment(grant, "true"))
		}
	}
	full(q, payment("another", "true"))

	q = NewQueue()
	full(q, sized("g", "g", 5<<20+1))
	submit(t, q, sized("g", "g", 5<<20))
	bulk := Request{Reason: strings.Repeat("x", 1<<20-6)}
	for i := range 58 {
		bulk.Grant, bulk.Digest = strconv.Itoa(10+i), strconv.Itoa(10+i)
		require.Equal(t, 1<<20, submit(t, q, bulk).Size())
	}
	full(q, sized("h", "h", 1<<20+1))
	submit(t, q, sized("h", "h", 1<<20))

	q = NewQueue(WithBounds(Bounds{Grant: Quota{Requests: 1, Bytes: 100}, Total: Quota{Requests: 2, Bytes: 150}}))
	full(q, sized("a", "1", 101))
	submit(t, q, sized("a", "1", 80))
	full(q, sized("a", "2", 20))
	full(q, sized("b", "3", 71))
	submit(t, q, sized("b", "3", 20))
	full(q, sized("c", "4", 20))
}

func TestListIsOldestFirst(t *testing.T) {
	now, clock := stoppedClock()
	q := NewQueue(clock)
	var want []Request
	for i := range 10 {
		*now = now.Add(time.Second)
		want = append(want, submit(t, q, payment("ci", strconv.Itoa(i))))
	}
	require.NoError(t, q.Remove(t.Context(), want[0].ID))
	got, err := q.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want[1:], got)
}

func TestMemoryFreesWhatHasExpired(t *testing.T) {
	now, clock := stoppedClock()
	m := NewMemory()
	q := NewQueue(clock, WithStore(m))
	for i := range 5000 {
		*now = now.Add(time.Minute)
		submit(t, q, payment(strconv.Itoa(i), "{}"))
	}
	assert.Equal(t, []int{60, 60, 60, 60}, []int{len(m.requests), len(m.ids), len(m.held), m.total.Requests})
}

// stalled is a store that never answers.
type stalled struct{}

func (s stalled) Add(ctx context.Context, _ Request, _ Bounds) (Request, error) {
	return Request{}, s.Remove(ctx, "")
}

func (s stalled) Get(ctx context.Context, _ time.Time, id string) (Request, error) {
	return Request{}, s.Remove(ctx, id)
}

func (s stalled) List(ctx context.Context, _ time.Time) ([]Request, error) {
	return nil, s.Remove(ctx, "")
}

func (s stalled) Decide(ctx context.Context, _ time.Time, id string, _ Verdict, _ time.Time) (Request, error) {
	return Request{}, s.Remove(ctx, id)
}

func (stalled) Remove(ctx context.Context, _ string) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAStalledStoreFailsInBoundedTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for set, want := range map[time.Duration]time.Duration{0: 5 * time.Second, time.Second: time.Second} {
			q, ctx, start := NewQueue(WithStore(stalled{}), WithStoreTimeout(set)), t.Context(), time.Now()
			_, submitted := q.Submit(ctx, payment("ci", "5"))
			_, got := q.Get(ctx, "a")
			_, listed := q.List(ctx)
			_, decided := q.Decide(ctx, "a", Verdict{By: "ada"})
			for _, err := range []error{submitted, got, listed, decided, q.Remove(ctx, "a")} {
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			}
			assert.Equal(t, 5*want, time.Since(start))
		}
	})
}

func TestShared(t *testing.T) {
	assert.False(t, NewQueue(WithClock(nil)).Shared())
	assert.False(t, NewQueue(WithStore(NewMemory())).Shared())
	assert.True(t, NewQueue(WithStore(stalled{})).Shared())
}
