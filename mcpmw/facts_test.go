package mcpmw_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

const ownersOnly = `"facts": ["owner"], "history": {"refunds": {"window": "day"}}, "tools": {
	"look": {},
	"batch": {"forwards": {"tool": "args.calls[*].name", "arguments": "args.calls[*].arguments"}},
	"refund": {"throttle": {"per_second": 0.001, "burst": 6}, "records": ["refunds"], "require": [{"conditions": [
		{"path": "facts.owner", "op": "eq", "value_from": "caller.grant"},
		{"path": "args.order", "op": "exists", "value": true},
		{"path": "history.refunds", "op": "neq", "value": 100}]}]}}`

func TestAFactIsAskedOnceForEachCallThatNeedsIt(t *testing.T) {
	var asked []string
	r := newRig(t, ownersOnly, mcpmw.WithFact("owner", func(_ context.Context, call policy.Call) (any, error) {
		var arguments struct{ Order string }
		err := json.Unmarshal(call.Arguments, &arguments)
		asked = append(asked, arguments.Order)
		return map[string]string{"a1": "alice", "a2": "alice", "b1": "bob"}[arguments.Order], err
	}))
	r.runs(aliceCalls("look", ""))
	r.refuses(policy.ConditionFailed, aliceCalls("refund", `{}`))
	r.runs(aliceCalls("refund", `{"order":"a1"}`))
	r.refuses(policy.ConditionFailed, aliceCalls("batch",
		`{"calls":[{"name":"refund","arguments":{"order":"a2"}},{"name":"refund","arguments":{"order":"b1"}}]}`))
	r.runs(aliceCalls("refund", `{"order":"a2"}`))
	r.runs(aliceCalls("refund", `{"order":"a1"}`))
	r.refuses(policy.RateLimited, aliceCalls("refund", `{"order":"throttled"}`))
	assert.Equal(t, []string{"a1", "a2", "b1", "a2", "a1"}, asked)
}

func TestAFactThatFailsRefusesAndOnlyTheHostHearsWhy(t *testing.T) {
	for cause, know := range map[string]func(context.Context, policy.Call) (any, error){
		"table is locked": func(context.Context, policy.Call) (any, error) { return "alice", errors.New("table is locked") },
		"panic: nil map":  func(context.Context, policy.Call) (any, error) { panic("nil map") },
		"deadline exceeded": func(context.Context, policy.Call) (any, error) {
			time.Sleep(time.Minute)
			return "alice", nil
		},
		"see WithFact":     nil,
		"unsupported type": func(context.Context, policy.Call) (any, error) { return make(chan int), nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			var options []mcpmw.Option
			if know != nil {
				options = append(options, mcpmw.WithFact("owner", know))
			}
			r, started := newRig(t, ownersOnly, options...), time.Now()
			refusal := r.refusal(policy.Unavailable, aliceCalls("refund", `{"order":"a1"}`))
			assert.LessOrEqual(t, time.Since(started), 2*time.Second)
			assert.NotContains(t, refusal.Reply().Text+r.lastRecord().Reason, cause)
			assert.ErrorContains(t, r.reports()[0], cause)
			time.Sleep(time.Minute)
		})
	}
}

func TestTheFactsOfARequestShareOneTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const refund = `{"name":"refund","arguments":{"order":"a1"}}`
		r := newRig(t, ownersOnly, mcpmw.WithFactTimeout(5*time.Second), mcpmw.WithFact("owner", func(context.Context, policy.Call) (any, error) {
			time.Sleep(3 * time.Second)
			return "alice", nil
		}))
		r.runs(aliceCalls("batch", `{"calls":[`+refund+`]}`))
		r.refuses(policy.Unavailable, aliceCalls("batch", `{"calls":[`+refund+`,`+refund+`]}`))
		time.Sleep(time.Minute)
	})
}
