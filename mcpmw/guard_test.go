package mcpmw_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

const echoOnce = `"tools": {"echo": {"limits": [{"counter": "c", "window": "minute", "max": 1, "refund": "on_error"}]}}`

func TestNewRefusesWhatCannotWork(t *testing.T) {
	sharedQueue := approval.NewQueue(approval.WithStore(struct{ approval.Store }{approval.NewMemory()}))
	for want, option := range map[string]mcpmw.Option{
		"needs WithServerName":      mcpmw.WithStore(newRemoteStore()),
		"needs a shared store":      mcpmw.WithApprovalQueue(sharedQueue),
		"a negative field":          mcpmw.WithBudget(mcpmw.Budget{Checks: -1}),
		"has 31 bytes":              mcpmw.WithStateKey(make([]byte, 31)),
		"not -32000":                mcpmw.WithRPCErrors(-32000),
		"not -32768":                mcpmw.WithRPCErrors(-32768),
		"a sink is nil":             mcpmw.WithAudit(nil),
		"the clock is nil":          mcpmw.WithClock(nil),
		"WithStoreTimeout: 0s":      mcpmw.WithStoreTimeout(0),
		"between zero and a day":    mcpmw.WithApprovalTimeout(24*time.Hour + 1),
		"WithMaxArgumentBytes: -1 ": mcpmw.WithMaxArgumentBytes(-1),
	} {
		_, err := mcpmw.New(denyingPolicy(t, echoOnce), option)
		assert.ErrorContains(t, err, want)
	}
	_, err := mcpmw.New(nil)
	assert.ErrorContains(t, err, "no policy")
	_, err = mcpmw.New(denyingPolicy(t, echoOnce), mcpmw.WithApprovalTimeout(24*time.Hour))
	assert.NoError(t, err)
}

// An unset function must not pass for an option that was left out.
func TestNilIsNoWayToLeaveAnOptionOut(t *testing.T) {
	r := newRig(t, echoOnce)
	assert.PanicsWithValue(t, "mcpmw: WithHTTPCaller was given nil", func() { mcpmw.WithHTTPCaller(nil) })
	assert.PanicsWithValue(t, "mcpmw: Guard.HTTP was given nil", func() { r.HTTP(nil) })
	assert.PanicsWithValue(t, "mcpmw: RefuseWith was given nil", func() { mcpmw.RefuseWith[string](nil) })
	assert.PanicsWithValue(t, "mcpmw: FailedWhen was given nil", func() { mcpmw.FailedWhen[string](nil) })
	assert.PanicsWithValue(t, "approval: WithStore was given nil", func() { approval.WithStore(nil) })
	assert.ErrorContains(t, r.Watch(t.Context(), "policy.json", mcpmw.WatchParser(nil)), "the function is nil")
}

func TestSetPolicyKeepsCountersAndTellsListeners(t *testing.T) {
	r := newRig(t, echoOnce)
	changes := 0
	stop := r.OnPolicyChange(func() { changes++ })
	r.runs(aliceCalls("echo", ""))

	r.SetPolicy(denyingPolicy(t, `"tools": {"other": {"limits": [{"counter": "c", "window": 60, "max": 2}]}}`))
	r.refuses(policy.NotListed, aliceCalls("echo", ""))
	r.runs(aliceCalls("other", ""))
	r.refuses(policy.RateLimited, aliceCalls("other", ""))

	stop()
	r.SetPolicy(nil)
	r.refuses(policy.NotListed, aliceCalls("other", ""))
	assert.Equal(t, 1, changes)
}

func TestEachCallerCanHaveAPolicy(t *testing.T) {
	own := denyingPolicy(t, `"tools": {"admin": {}}`)
	r := newRig(t, echoOnce, mcpmw.WithPolicyFor(func(_ context.Context, caller policy.Caller, base *policy.Policy) (*policy.Policy, error) {
		switch caller.Grant {
		case "alice":
			return base, nil
		case "root":
			return own, nil
		case "error":
			return base, errors.New("directory at 10.0.0.1 is down")
		case "panic":
			panic("oops")
		}
		return nil, nil
	}))
	as := func(grant, tool string) policy.Call {
		return policy.Call{Tool: tool, Caller: policy.Caller{Grant: grant}}
	}

	r.runs(as("alice", "echo"))
	r.runs(as("root", "admin"))
	assert.Equal(t, own.Digest(), r.lastRecord().PolicyDigest)
	r.refuses(policy.NotListed, as("alice", "admin"))
	r.refuses(policy.NotListed, as("stranger", "echo"))
	assert.NotContains(t, r.refusal(policy.Unavailable, as("error", "echo")).Error(), "10.0.0.1")
	r.refuses(policy.Unavailable, as("panic", "echo"))
	assert.Len(t, r.reports(), 2)
}

func TestAHiddenToolReadsAsAnUnlistedOne(t *testing.T) {
	hidden := newRig(t, `"hide": ["wipe"]`).refusal(policy.Hidden, aliceCalls("wipe", ""))
	withReason := newRig(t, `"tools": {"wipe": {"action": "hide", "reason": "Too risky."}}`).refusal(policy.Hidden, aliceCalls("wipe", ""))
	unlisted := newRig(t, echoOnce).refusal(policy.NotListed, aliceCalls("wipe", ""))
	assert.Equal(t, "/hide/0", hidden.Rule)
	assert.Equal(t, unlisted.Reply(), hidden.Reply())
	assert.Equal(t, unlisted.Reply(), withReason.Reply())
}

func TestTheReplySaysWhenToRetry(t *testing.T) {
	r := newRig(t, `"tools": {"echo": {"rate_limit": {"max": 1, "window": 60, "on_deny": "Slow down"}}}`, mcpmw.WithRPCErrors(4290))
	r.runs(aliceCalls("echo", ""))
	r.clock.Advance(10*time.Second + 500*time.Millisecond)

	reply := r.refusal(policy.RateLimited, aliceCalls("echo", "")).Reply()
	assert.Equal(t, "Policy violation: Slow down. Retry in 50s.", reply.Text)
	assert.JSONEq(t, `{"code":"rate_limited","tool":"echo","rule":"/tools/echo/rate_limit","retry_after_ms":49500}`, string(reply.Details))
	assert.Equal(t, 4290, reply.RPCCode)
}

func TestNoRetryTimeWhereWaitingCannotHelp(t *testing.T) {
	r := newRig(t, `"tools": {"pay": {"limits": [
		{"counter": "calls", "window": "hour", "max": 1},
		{"counter": "spend", "window": "day", "max": 10, "increment_from": "args.n"}]}}`)
	r.runs(aliceCalls("pay", `{"n":10}`))
	assert.Equal(t, 24*time.Hour, r.refusal(policy.RateLimited, aliceCalls("pay", `{"n":1}`)).RetryAfter)
	assert.Zero(t, r.refusal(policy.RateLimited, aliceCalls("pay", `{"n":11}`)).RetryAfter)
}

func TestArgumentSizeLimit(t *testing.T) {
	sized := func(n int) policy.Call { return aliceCalls("echo", `{"a":"`+strings.Repeat("x", n-8)+`"}`) }
	for limit, opts := range map[int][]mcpmw.Option{4 << 20: nil, 5 << 20: {mcpmw.WithMaxArgumentBytes(5 << 20)}} {
		r := newRig(t, `"tools": {"echo": {}}`, opts...)
		r.runs(sized(limit))
		r.refuses(policy.InvalidCall, sized(limit+1))
	}
}

func TestAThrottleIsPaidOnceHoweverOftenACallIsEvaluated(t *testing.T) {
	r := newRig(t, `"history": {"h": {"window": "hour"}}, "all_tools": {"throttle": {"per_second": 1, "burst": 4}}, "tools": {
		"mux": {"forwards": {"tool": "args.calls[*].tool"}},
		"t": {"records": ["h"], "require": [{"conditions": [{"path": "history.h", "op": "lt", "value": 100}]}]}}`)
	r.runs(aliceCalls("t", ""))
	r.runs(aliceCalls("mux", `{"calls":[{"tool":"t"},{"tool":"t"}]}`))
	assert.Equal(t, time.Second, r.refusal(policy.RateLimited, aliceCalls("t", "")).RetryAfter)
}

func TestExplainChargesNothing(t *testing.T) {
	r := newRig(t, echoOnce)
	for range 2 {
		explanation := r.Explain(t.Context(), aliceCalls("echo", ""))
		assert.True(t, explanation.Decision.Allowed())
	}
	assert.Empty(t, r.audit.Records())

	r.runs(aliceCalls("echo", ""))
	assert.Contains(t, r.Explain(t.Context(), aliceCalls("echo", "")).String(), "rate_limited by /tools/echo/limits/0")
}

func TestWrap(t *testing.T) {
	r := newRig(t, echoOnce)
	ran := 0
	handler := mcpmw.Wrap(r.Guard,
		func(_ context.Context, request string) (policy.Call, error) {
			if request == "garbled" {
				return aliceCalls("echo", ""), errors.New("cannot decode")
			}
			return aliceCalls("echo", ""), nil
		},
		func(_ context.Context, request string) (string, error) {
			ran++
			switch request {
			case "error":
				return "", errors.New("broken")
			case "time out":
				return "", context.DeadlineExceeded
			case "panic":
				panic("oops")
			}
			return request, nil
		},
		mcpmw.FailedWhen(func(result string) bool { return result == "bad result" }),
		mcpmw.RefuseWith(func(v *mcpmw.Violation) (string, error) { return string(v.Code), nil }))

	for request, want := range map[string]mcpmw.Outcome{
		"fine": mcpmw.Succeeded, "error": mcpmw.Failed, "bad result": mcpmw.Failed, "time out": mcpmw.Unknown,
	} {
		_, _ = handler(t.Context(), request)
		assert.Equal(t, want, r.lastRecord().Outcome, request)
		r.clock.Advance(time.Minute)
	}
	assert.PanicsWithValue(t, "oops", func() { _, _ = handler(t.Context(), "panic") })
	assert.Equal(t, mcpmw.Unknown, r.lastRecord().Outcome)

	for request, want := range map[string]string{"fine": "rate_limited", "garbled": "invalid_call"} {
		result, err := handler(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, want, result)
	}
	assert.Equal(t, 5, ran)
}
