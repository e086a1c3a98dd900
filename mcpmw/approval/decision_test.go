package approval

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func approved(t *testing.T, q *Queue, r Request) Request {
	t.Helper()
	r, err := q.Decide(t.Context(), submit(t, q, r).ID, Verdict{Approved: true, By: "ada", Note: "Fine."})
	require.NoError(t, err)
	return r
}

func decisionsOf(t *testing.T, q *Queue) []Decision {
	t.Helper()
	list, err := q.Decisions(t.Context())
	require.NoError(t, err)
	return list
}

func TestACallAndAWithdrawalExcludeEachOther(t *testing.T) {
	q, ctx := NewQueue(), t.Context()
	r := approved(t, q, payment("ci", "1"))
	require.NoError(t, q.Use(ctx, r))
	require.NoError(t, q.Release(ctx, r))
	d, err := q.Withdraw(ctx, r.ID, "grace")
	require.NoError(t, err)
	assert.Equal(t, "grace", d.WithdrawnBy)
	require.ErrorIs(t, q.Use(ctx, r), ErrNotFound)

	r = approved(t, q, payment("ci", "1"))
	require.NoError(t, q.Use(ctx, r))
	_, err = q.Withdraw(ctx, r.ID, "grace")
	require.ErrorIs(t, err, ErrUsed)
	_, err = q.Decide(ctx, r.ID, Verdict{By: "grace"})
	require.ErrorIs(t, err, ErrNotFound)
	require.ErrorContains(t, err, "already approved by ada, and the call has run")

	_, err = q.Withdraw(ctx, submit(t, q, payment("ci", "2")).ID, "grace")
	require.ErrorIs(t, err, ErrNotApproved)
}

func TestADecisionKeepsArgumentsOnlyIfAsked(t *testing.T) {
	now, clock := stoppedClock()
	q := NewQueue(clock)
	r := approved(t, q, payment("ci", `"secret"`))
	require.NoError(t, q.Remove(t.Context(), r.ID))
	r.Arguments, r.Digest = nil, ""
	assert.Equal(t, []Decision{{Request: r, Decided: *now, Outcome: NotRun}}, decisionsOf(t, q))
	*now = r.Expires.AddDate(0, 0, 7)
	assert.Empty(t, decisionsOf(t, q))

	q = NewQueue(clock, WithRetention(Retention{Arguments: true}))
	approved(t, q, payment("ci", `"secret"`))
	*now = now.Add(time.Second)
	long := sized("g", "a", 2*maxKeptArguments)
	long.Session = strings.Repeat("s", 1<<16)
	approved(t, q, long)
	list := decisionsOf(t, q)
	assert.Less(t, list[0].Size(), 2*maxKeptText)
	assert.Equal(t, `"secret"`, string(list[1].Arguments))
}

func TestAStoreWithoutDecisionsStillWithdraws(t *testing.T) {
	q := NewQueue(WithStore(struct{ Store }{NewMemory()}))
	r := approved(t, q, payment("ci", "1"))
	assert.Len(t, decisionsOf(t, q), 1)
	_, err := q.Withdraw(t.Context(), r.ID, "grace")
	require.NoError(t, err)
	assert.Empty(t, decisionsOf(t, q))
	assert.Equal(t, Pending, submit(t, q, payment("ci", "1")).Status)
}

func TestTheHookHearsOfEachChangeOnce(t *testing.T) {
	var heard []string
	q := NewQueue(WithHook(func(_ context.Context, e Event) { heard = append(heard, string(e.Type)+" "+e.Request.Grant+" "+e.By) }))
	submit(t, q, payment("a", "1"))
	id := approved(t, q, payment("a", "1")).ID
	_, err := q.Decide(t.Context(), id, Verdict{By: "grace"})
	require.ErrorIs(t, err, ErrDecided)
	_, err = q.Withdraw(t.Context(), id, "grace")
	require.NoError(t, err)
	_, err = q.Decide(t.Context(), submit(t, q, payment("b", "1")).ID, Verdict{By: "grace"})
	require.NoError(t, err)
	assert.Equal(t, []string{"raised a ", "approved a ada", "withdrawn a grace", "raised b ", "denied b grace"}, heard)
}

func TestDecisionsOverHTTP(t *testing.T) {
	q := NewQueue()
	ours, theirs := approved(t, q, payment("ours", "1")), approved(t, q, payment("theirs", "2"))
	require.NoError(t, q.Remove(t.Context(), theirs.ID))
	h := handlerOf(t, q, func(*http.Request) (string, error) { return "grace", nil },
		WithAccess(func(_ string, r Request) bool { return r.Grant == "ours" }))
	post := func(id, answer string, status int) string {
		t.Helper()
		w := send(h, "POST", "/api/requests/"+id+"/"+answer, asJSON, "")
		assert.Equal(t, status, w.Code)
		return w.Body.String()
	}

	assert.Contains(t, post(ours.ID, "deny", http.StatusConflict), "already approved by ada")
	assert.Contains(t, post(ours.ID, "withdraw", http.StatusOK), `"outcome":"withdrawn"`)
	assert.Contains(t, post(ours.ID, "withdraw", http.StatusNotFound), "withdrawn by grace")
	assert.Equal(t, http.StatusSeeOther, send(h, "POST", "/", asForm, "answer=withdraw&id="+ours.ID).Code, "a double click")
	post(submit(t, q, payment("ours", "3")).ID, "withdraw", http.StatusConflict)

	var reply struct{ Decisions []Decision }
	require.NoError(t, json.Unmarshal(fetch(h, "/api/decisions").Body.Bytes(), &reply))
	require.Len(t, reply.Decisions, 1)
	assert.Equal(t, "Fine.", reply.Decisions[0].Verdict.Note)
	for _, text := range []string{
		post(theirs.ID, "deny", http.StatusNotFound), post(theirs.ID, "withdraw", http.StatusNotFound), fetch(h, "/?id="+theirs.ID).Body.String(),
	} {
		assert.NotContains(t, text, "ada")
	}
	assert.NotContains(t, fetch(h, "/?shown="+theirs.ID).Body.String(), "theirs")
}

func TestOnlyAValueIsShownAsLines(t *testing.T) {
	for arguments, want := range map[string]string{
		`["a\nb"]`:          "[\n  <\"a\nb\">\n]",
		`"a\\nb"`:           `"a\\nb"`,
		`{"a\nb":1}`:        "{\n  \"a\\nb\": 1\n}",
		`"a\r\nb"`:          "<\"a\\r\nb\">",
		`"a\n \n\n\n\nb\n"`: "<\"a\n \n\n\\n\\nb\n\">",
	} {
		var got strings.Builder
		for _, p := range layOut([]byte(arguments)) {
			marks := map[bool][2]string{true: {"<", ">"}}[p.Lines]
			got.WriteString(marks[0])
			for _, span := range p.Spans {
				got.WriteString(span.Text)
			}
			got.WriteString(marks[1])
		}
		assert.Equal(t, want, got.String())
	}
}
