package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

const smallPayments = `"pay":{"require":[{"conditions":[{"path":"args.amount","op":"lte","value":10}],"on_deny":"Ten at most."}]}`

var callScenarios = []scenario{
	{
		name:   "an allowed call arrives as it was sent",
		policy: `"default":"deny","tools":{"echo":{}}`,
		run: func(w *world) {
			const arguments = `{"b":9007199254740993,"a":[1.50,"é"]}`
			assert.Equal(w, arguments, w.allowed("echo", arguments).Text)
		},
	},
	{
		name:   "null arguments are dropped",
		policy: `"default":"allow"`,
		run: func(w *world) {
			assert.Empty(w, w.allowed("echo", `null`).Text)
		},
	},
	{
		name:   "a denied call gives its reason and the connection lives on",
		policy: `"default":"allow","tools":{"wipe":{"action":"deny","reason":"Ask an operator."}}`,
		run: func(w *world) {
			reply := w.refused("wipe", `{}`, policy.Denied, "/tools/wipe/action")
			assert.Contains(w, reply.Text, "Ask an operator.")
			assert.Equal(w, "wipe", reply.Tool)
			w.allowed("echo", `{}`)
		},
	},
	{
		name:   "a refusal has the resultType of its era, and HTTP 200",
		policy: `"default":"deny"`,
		run: func(w *world) {
			reply := w.Raw(policy.Caller{}).Call("wipe", `{}`)
			assert.Contains(w, reply.Last(), `"isError":true`)
			assert.Equal(w, w.Era == Modern, strings.Contains(reply.Last(), `"resultType":"complete"`), reply.Last())
			assert.Equal(w, map[Transport]int{HTTP: 200}[w.Transport], reply.Status)
		},
	},
	{
		name:   "hidden, unlisted and unknown tools get one answer",
		policy: `"default":"deny","hide":["wipe"],"tools":{"echo":{},"wipe":{}}`,
		run: func(w *world) {
			hidden := w.refused("wipe", `{}`, policy.NotListed, "/default")
			for _, name := range []string{"pay", "nonesuch", "ECHO"} {
				reply := w.refused(name, `{}`, policy.NotListed, "/default")
				assert.Equal(w, hidden.Text, strings.ReplaceAll(reply.Text, name, "wipe"))
			}
			assert.Equal(w, policy.Hidden, w.audit.Records()[0].Code)
		},
	},
	{
		name:   "an allowed name that the server lacks gets the server's error",
		policy: `"default":"allow"`,
		run: func(w *world) {
			assert.Equal(w, -32602, w.client.Call("nonesuch", `{}`).RPCCode)
			require.Len(w, w.audit.Records(), 1)
			assert.Equal(w, mcpmw.Failed, w.audit.Records()[0].Outcome)
		},
	},
	{
		name:   "conditions read the exact bytes",
		policy: `"default":"deny","tools":{` + smallPayments + `}`,
		run: func(w *world) {
			w.allowed("pay", `{"amount":10}`)
			assert.Contains(w, w.refused("pay", `{"amount":11}`, policy.ConditionFailed, "/tools/pay/require/0").Text, "Ten at most.")
			w.refused("pay", `{"\u0061mount":11}`, policy.ConditionFailed, "/tools/pay/require/0")
			w.refused("pay", `{"amount":"5"}`, policy.InvalidCall, "/tools/pay/require/0")
			for _, arguments := range []string{`{"amount":900,"amount":1}`, `{"amount":1,"AMOUNT":900}`, `[]`, `"{}"`} {
				assert.Equal(w, policy.InvalidCall, w.client.Call("pay", arguments).Code, arguments)
			}
			assert.Equal(w, 1, w.Runs("pay"))
		},
	},
	{
		name: "conditions read the verified caller",
		policy: `"default":"deny","tools":{"pay":{"require":[{"conditions":[
			{"path":"caller.scopes","op":"contains","value":"pay"},
			{"path":"args.tenant","op":"eq","value_from":"caller.claims.tenant"}]}]}}`,
		run: func(w *world) {
			w.refused("pay", `{"tenant":"acme"}`, policy.ConditionFailed, "/tools/pay/require/0")
			w.connect(ClientConfig{Caller: policy.Caller{Grant: "bob", Scopes: []string{"pay"}, Claims: map[string]any{"tenant": "acme"}}})
			w.allowed("pay", `{"tenant":"acme"}`)
			w.refused("pay", `{"tenant":"other"}`, policy.ConditionFailed, "/tools/pay/require/0")
		},
	},
	{
		name:   "with no approver a call waits for none",
		policy: `"default":"deny","tools":{"pay":{"action":"require_approval"}}`,
		run: func(w *world) {
			w.refused("pay", `{}`, policy.ApprovalRequired, "/tools/pay/action")
		},
	},
	{
		name:   "an approver says no",
		policy: `"default":"deny","tools":{"pay":{"action":"require_approval"}}`,
		options: []mcpmw.Option{mcpmw.WithApprover(func(context.Context, approval.Request) (approval.Verdict, error) {
			return approval.Verdict{By: "carol"}, nil
		})},
		run: func(w *world) {
			w.refused("pay", `{}`, policy.ApprovalDenied, "/tools/pay/action")
		},
	},
	{
		name:    "a store that is down refuses only what needs it",
		policy:  `"default":"allow","tools":{"pay":{"limits":[{"counter":"n","max":9,"window":"day"}]}}`,
		options: []mcpmw.Option{mcpmw.WithStore(worldBrokenStore{}), mcpmw.WithServerName("e2e"), mcpmw.WithErrorHandler(func(error) {})},
		run: func(w *world) {
			assert.NotContains(w, w.refused("pay", `{}`, policy.Unavailable, "").Text, "db.invalid")
			w.allowed("echo", `{}`)
		},
	},
	{
		name:   "a limit follows the grant over connections, and says when to retry",
		policy: `"default":"deny","tools":{"pay":{"limits":[{"counter":"spent","max":100,"window":"minute","increment_from":"args.amount"}]}}`,
		run: func(w *world) {
			w.allowed("pay", `{"amount":60}`)
			w.clock.Advance(20 * time.Second)
			assert.EqualValues(w, 40_000, w.refused("pay", `{"amount":41}`, policy.RateLimited, "/tools/pay/limits/0").RetryAfterMS)
			w.allowed("pay", `{"amount":40}`)
			w.as("bob")
			w.allowed("pay", `{"amount":100}`)
			w.as("alice")
			w.refused("pay", `{"amount":1}`, policy.RateLimited, "/tools/pay/limits/0")
			w.clock.Advance(41 * time.Second)
			w.allowed("pay", `{"amount":60}`)
		},
	},
	{
		name:   "anonymous callers share a grant",
		policy: `"default":"deny","tools":{"pay":{"limits":[{"counter":"n","max":1,"window":"day"}]}}`,
		run: func(w *world) {
			w.as("")
			w.allowed("pay", `{}`)
			w.as("")
			w.refused("pay", `{}`, policy.RateLimited, "/tools/pay/limits/0")
		},
	},
	{
		name:   "a session limit is the grant's where there is no session",
		policy: `"default":"deny","tools":{"pay":{"rate_limit":{"max":1,"window":60}}}`,
		run: func(w *world) {
			w.allowed("pay", `{}`)
			w.refused("pay", `{}`, policy.RateLimited, "/tools/pay/rate_limit")
			w.as("alice")
			if w.Transport == HTTP && w.Era == Legacy {
				w.allowed("pay", `{}`)
			}
			w.refused("pay", `{}`, policy.RateLimited, "/tools/pay/rate_limit")
		},
	},
	{
		name:   "a throttle counts refused attempts",
		policy: `"default":"deny","all_tools":{"throttle":{"per_second":1,"burst":2}},"tools":{"echo":{}}`,
		run: func(w *world) {
			w.refused("nonesuch", `{}`, policy.NotListed, "/default")
			w.allowed("echo", `{}`)
			w.refused("echo", `{}`, policy.RateLimited, "/all_tools/throttle")
			w.clock.Advance(time.Second)
			w.allowed("echo", `{}`)
		},
	},
	{
		name:   "errors are refunded on request",
		policy: `"default":"deny","tools":{"try":{"limits":[{"counter":"n","max":1,"window":"day","refund":"on_error"}]}}`,
		run: func(w *world) {
			w.failed("try", `{"end":"tool error"}`)
			w.failed("try", `{"end":"protocol error"}`)
			w.allowed("try", `{}`)
			w.refused("try", `{}`, policy.RateLimited, "/tools/try/limits/0")
		},
	},
	{
		name:   "errors stay charged by default",
		policy: `"default":"deny","tools":{"try":{"limits":[{"counter":"n","max":1,"window":"day"}]}}`,
		run: func(w *world) {
			w.failed("try", `{"end":"tool error"}`)
			w.refused("try", `{}`, policy.RateLimited, "/tools/try/limits/0")
		},
	},
	{
		name:   "a cancelled call blocks no other and is never refunded",
		policy: `"default":"allow","tools":{"try":{"limits":[{"counter":"n","max":1,"window":"day","refund":"on_error"}]}}`,
		run: func(w *world) {
			ctx, cancel := context.WithCancel(w.Context())
			defer cancel()
			ended := make(chan Reply, 1)
			go func() {
				ended <- w.client.Send(ctx, &mcp.CallToolParams{Name: "try", Arguments: json.RawMessage(`{"end":"never"}`)})
			}()
			w.eventually("the tool starts", func() bool { return w.Runs("try") == 1 })
			w.allowed("echo", `{}`)
			cancel()
			require.ErrorIs(w, (<-ended).Err, context.Canceled)
			w.eventually("the call is settled", func() bool { return len(w.audit.Records()) == 2 })
			assert.Equal(w, mcpmw.Unknown, w.audit.Records()[1].Outcome)
			w.as("alice") // mcp-go answers a modern cancellation over HTTP with 400, and this client hangs up.
			w.refused("try", `{}`, policy.RateLimited, "/tools/try/limits/0")
		},
	},
	{
		name:    "refusals can be JSON-RPC errors",
		policy:  `"default":"deny","tools":{` + smallPayments + `}`,
		options: []mcpmw.Option{mcpmw.WithRPCErrors(4030)},
		run: func(w *world) {
			for _, want := range []Violation{
				{Code: policy.ConditionFailed, Tool: "pay", Rule: "/tools/pay/require/0"},
				{Code: policy.NotListed, Tool: "nonesuch", Rule: "/default"},
			} {
				reply := w.client.Call(want.Tool, `{"amount":11}`)
				assert.Equal(w, 4030, reply.RPCCode)
				assert.Equal(w, want, reply.Violation)
				assert.Regexp(w, "^Policy violation: ", reply.Text)
			}
			assert.Zero(w, w.Runs("pay"))
			w.allowed("pay", `{"amount":1}`)
		},
	},
	{
		name:    "shadow mode audits and lets run",
		policy:  `"default":"allow","hide":["wipe"]`,
		options: []mcpmw.Option{mcpmw.WithShadow()},
		run: func(w *world) {
			w.allowed("wipe", `{}`)
			w.listed("echo", "pay", "try", "wipe")
			require.Len(w, w.audit.Records(), 1)
			record := w.audit.Records()[0]
			assert.Equal(w, []any{false, true, policy.Hidden, "/hide/0", mcpmw.Succeeded},
				[]any{record.Allowed, record.Shadow, record.Code, record.Rule, record.Outcome})
		},
	},
	{
		name:   "every call has one audit record, and nothing else has any",
		policy: `"default":"deny","tools":{"try":{"rate_limit":{"max":2,"window":60}},` + smallPayments + `}`,
		run: func(w *world) {
			w.allowed("try", `{"secret":"hunter2"}`)
			w.failed("try", `{"end":"tool error"}`)
			w.client.Call("try", `{}`)
			w.client.Call("pay", `{"amount":11}`)
			w.client.Call("wipe", `{}`)
			w.client.List()

			var lines []string
			for _, r := range w.audit.Records() {
				lines = append(lines, fmt.Sprintf("%s %s%v %t %s|%s|%s", r.Grant, r.Tool, r.ArgumentKeys, r.Allowed, r.Code, r.Rule, r.Outcome))
				assert.Equal(w, w.Guard.Policy().Digest(), r.PolicyDigest)
				assert.Equal(w, w.client.ID(), r.Session)
				assert.Empty(w, r.Arguments)
			}
			assert.Equal(w, []string{
				"alice try[secret] true ||succeeded",
				"alice try[end] true ||failed",
				"alice try[] false rate_limited|/tools/try/rate_limit|",
				"alice pay[amount] false condition|/tools/pay/require/0|",
				"alice wipe[] false not_listed|/default|",
			}, lines)
		},
	},
	{
		name:   "each grant can have its own policy",
		policy: `"default":"allow"`,
		options: []mcpmw.Option{mcpmw.WithPolicyFor(func(_ context.Context, caller policy.Caller, base *policy.Policy) (*policy.Policy, error) {
			return map[string]*policy.Policy{"alice": base}[caller.Grant], nil
		})},
		run: func(w *world) {
			w.allowed("echo", `{}`)
			w.as("bob")
			w.refused("echo", `{}`, policy.NotListed, "/default")
			w.listed()
		},
	},
	{
		name: "forwarded calls are judged and charged as the caller's own",
		policy: `"default":"deny","hide":["wipe"],"tools":{
			"echo":{"forwards":{"tool":"args.calls[*].tool","arguments":"args.calls[*].arguments"}},
			"pay":{"limits":[{"counter":"n","max":3,"window":"day"}]}}`,
		run: func(w *world) {
			const twoPayments = `{"calls":[{"tool":"pay"},{"tool":"pay"}]}`
			assert.Equal(w, "wipe", w.refused("echo", `{"calls":[{"tool":"pay"},{"tool":"wipe"}]}`, policy.NotListed, "/default").Tool)
			w.allowed("echo", twoPayments)
			assert.Equal(w, []string{"pay", "pay"}, w.audit.Records()[1].Inner)
			w.refused("echo", twoPayments, policy.RateLimited, "/tools/pay/limits/0")
			w.allowed("pay", `{}`)
			w.refused("pay", `{}`, policy.RateLimited, "/tools/pay/limits/0")
		},
	},
	{
		name: "of twenty parallel calls that each forbid the next, one runs",
		policy: `"default":"deny","history":{"paid":{"window":"hour"}},"tools":{
			"pay":{"records":["paid"],"deny_if":[{"conditions":[{"path":"history.paid","op":"gt","value":0}]}]}}`,
		run: func(w *world) {
			assert.Equal(w, map[policy.Code]int{"": 1, policy.ConditionFailed: 19}, w.atOnce(20, "pay", `{}`))
			assert.Equal(w, 1, w.Runs("pay"))
		},
	},
	{
		name: "a success is on record before the client hears of it",
		policy: `"default":"deny","history":{"checked":{"window":"hour","on":"success"}},"tools":{
			"try":{"records":["checked"]},
			"pay":{"require":[{"conditions":[{"path":"history.checked","op":"gt","value":0}]}]}}`,
		run: func(w *world) {
			w.failed("try", `{"end":"tool error"}`)
			w.refused("pay", `{}`, policy.ConditionFailed, "/tools/pay/require/0")
			w.allowed("try", `{}`)
			w.allowed("pay", `{}`)
		},
	},
}

type worldBrokenStore struct{ ratelimit.Store }

func (worldBrokenStore) Reserve(context.Context, ratelimit.Request) (bool, error) {
	return false, errors.New("no route to db.invalid")
}

// The four stacks chosen cover each adapter.
func TestThousandCallsAgainstALimitOfTen(t *testing.T) {
	Each(t, scenario{
		policy: `"default":"deny","tools":{"pay":{"limits":[{"counter":"n","max":10,"window":"day"}]}}`,
		run: func(w *world) {
			assert.Equal(w, map[policy.Code]int{"": 10, policy.RateLimited: 990}, w.atOnce(1000, "pay", `{}`))
			assert.Equal(w, 10, w.Runs("pay"))
			assert.Len(w, w.audit.Records(), 1000)
		},
	}.play, func(s Stack) bool {
		return s.SDK == Official && s.Transport == Stdio && s.Era == Modern || s.SDK == MCPGo && s.Transport == HTTP && s.Era == Legacy
	})
}
