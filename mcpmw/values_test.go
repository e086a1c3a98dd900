package mcpmw_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

const contacts = `"history": {"known": {"window": "day", "ignore_case": true}, "banned": {"window": "day"}, "outside": {"window": "day"}}, "tools": {
	"add": {"remembers": [{"history": "known", "value": "args.to"}]},
	"ban": {"remembers": [{"history": "banned", "value": "args.to"}]},
	"read": {"remembers": [{"history": "outside", "value": "tool"}]},
	"send": {"require": [{"conditions": [{"path": "args.to[*]", "op": "seen_in", "value": ["banned", "known"]}]}]},
	"post": {"deny_if": [{"conditions": [{"path": "args.to[*]", "op": "seen_in", "value": "banned"}]}]},
	"once": {"remembers": [{"history": "banned", "value": "args.to"}], "deny_if": [{"conditions": [{"path": "args.to[*]", "op": "seen_in", "value": "banned"}]}]},
	"mail": {"approval_if": [
		{"conditions": [{"path": "history.outside", "op": "gt", "value": 0}], "on_deny": "Outside text was read."},
		{"conditions": [{"path": "args.to[*]", "op": "seen_in", "value": "known", "not": true}], "on_deny": "The address is new."}]},
	"batch": {"forwards": {"tool": "args.calls[*].name", "arguments": "args.calls[*].arguments"}}}`

func to(tool string, values ...string) policy.Call {
	return aliceCalls(tool, `{"to":[`+strings.Join(values, ",")+`]}`)
}

func numbers(n int) (values []string) {
	for i := range n {
		values = append(values, strconv.Itoa(i))
	}
	return values
}

func TestValuesAreComparedAsTheirHistorySays(t *testing.T) {
	r := newRig(t, contacts)
	r.runs(to("add", `"Kim@example.com"`, `7.0`, `9007199254740993`))
	r.runs(to("send", `"kIM@example.com"`, `7`, `"7"`, `0.7e1`, `"9007199254740993"`))
	for _, other := range []string{`"\u212aim@example.com"`, `"kim@example.com "`, `"7.0"`, `9007199254740992`} {
		r.refuses(policy.ConditionFailed, to("send", `7`, other))
	}
	for _, unclear := range []string{`7.00000000000000000001`, `true`, `["7"]`} {
		r.refuses(policy.InvalidCall, to("post", unclear))
	}
}

func TestManyValuesAreCheckedInFewTripsToTheStore(t *testing.T) {
	store := newRemoteStore()
	r := newRig(t, contacts, store.options()...)
	require.NoError(t, r.Remember(t.Context(), policy.Caller{Grant: "alice"}, "known", numbers(2500)...))
	store.trips.Store(0)
	r.runs(to("send", numbers(2500)...))
	assert.EqualValues(t, 2, store.trips.Load())
	r.refuses(policy.ConditionFailed, to("send", numbers(2501)...))
	r.refuses(policy.InvalidCall, to("post", numbers(ratelimit.MaxLookups+1)...))

	assert.ErrorContains(t, r.Remember(t.Context(), policy.Caller{}, "known", numbers(ratelimit.MaxValuesPerSet+1)...), "no room")
	assert.ErrorContains(t, r.Remember(t.Context(), policy.Caller{}, "knwon", "a"), `no history "knwon"`)
}

func TestADroppedValueGoesAgainstTheCallEitherWay(t *testing.T) {
	r := newRig(t, contacts)
	r.runs(to("ban", numbers(ratelimit.MaxValuesPerRequest)...))
	r.runs(to("post", `"other"`))
	r.runs(to("ban", numbers(ratelimit.MaxValuesPerRequest+1)...))
	r.refuses(policy.ConditionFailed, to("post", `"other"`))
	r.refuses(policy.ConditionFailed, to("send", `"other"`))
	r.runs(to("send", `5`))
}

func TestAForwardedCallSeesWhatThoseBeforeItRemember(t *testing.T) {
	const once = `{"name":"once","arguments":{"to":["a"]}}`
	r := newRig(t, contacts)
	r.refuses(policy.ConditionFailed, aliceCalls("batch", `{"calls":[`+once+`,`+once+`]}`))
	assert.Equal(t, 1, r.race(20, aliceCalls("batch", `{"calls":[`+once+`]}`)))
}

func TestACallIsNotPartOfItsOwnPastAndLeavesNoneIfItDidNotRun(t *testing.T) {
	r, call := newRig(t, contacts), to("once", `"a"`)
	r.admits(call).Done(t.Context(), mcpmw.NotRun)
	resume := mcpmw.Resume(r.admits(call).Continue(t.Context(), ""), nil)
	r.refuses(policy.ConditionFailed, call)
	assert.Equal(t, 1, r.race(2, call, resume))
}

func TestAStoreThatKeepsNoValuesServesAllElse(t *testing.T) {
	released := struct{ ratelimit.Store }{ratelimit.NewMemory()}
	options := []mcpmw.Option{mcpmw.WithStore(released), mcpmw.WithServerName("test"), mcpmw.WithLimitsFailOpen()}
	newRig(t, storeUsers, options...).runs(aliceCalls("many", ""))
	r := newRig(t, contacts, options...)
	assert.ErrorIs(t, r.refusal(policy.Unavailable, to("post", `"a"`)), ratelimit.ErrNoValues)
	r.refuses(policy.Unavailable, to("ban", `"a"`))

	assert.Equal(t, policy.Unavailable, r.Policy().Evaluate(to("send", `"a"`), policy.Facts{}).Code)
}

func TestAnApproverHearsEveryReasonAndWhatLedToIt(t *testing.T) {
	var reason string
	r := newRig(t, contacts, mcpmw.WithServerName("office"), mcpmw.WithApprover(func(_ context.Context, request approval.Request) (approval.Verdict, error) {
		reason = request.Reason
		return approval.Verdict{}, nil
	}))
	r.runs(aliceCalls("read", ""))
	r.clock.Advance(time.Hour)
	r.refuses(policy.ApprovalDenied, to("mail", `"a"`))
	assert.Equal(t, `Outside text was read. The address is new. The latest record in "outside" came from read on office, at 2030-01-07 00:00:00 UTC.`, reason)
}

func TestARuleOnAResultSeesWhatIsRememberedByThen(t *testing.T) {
	r := newRig(t, `"history": {"banned": {"window": "day"}}, "tools": {
		"get": {"result": {"withhold_if": [{"conditions": [{"path": "result.data.id", "op": "seen_in", "value": "banned"}]}]}},
		"ban": {"remembers": [{"history": "banned", "value": "result.text", "find": "emails"}]}}`)
	finish := func(ticket *mcpmw.Ticket, text string) error {
		_, err := ticket.Finish(t.Context(), textResult(text))
		return err
	}
	get, ban := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults()), r.admits(aliceCalls("ban", ""), mcpmw.CanJudgeResults())
	require.NoError(t, finish(ban, "Banned: eve@example.com."))
	assert.ErrorContains(t, finish(get, `{"id":"eve@example.com"}`), "withheld")
	assert.NoError(t, finish(r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults()), `{"id":"ann@example.com"}`))
}

func TestTheHostCanRememberAValueAgain(t *testing.T) {
	r, alice := newRig(t, contacts), policy.Caller{Grant: "alice"}
	for range 2 {
		require.NoError(t, r.Remember(t.Context(), alice, "known", "kim@example.com", "KIM@example.com"))
		require.NoError(t, r.Remember(t.Context(), alice, "known", "kim@example.com", "ann@example.com"))
		r.clock.Advance(20 * time.Hour)
	}
	r.runs(to("send", `"kim@example.com"`, `"ann@example.com"`))
}
