package policy_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// These keys are stored: changing one resets every user's counters.
func TestCounterIdentities(t *testing.T) {
	p := policyOf(t, "deny", `"history": {"h": {"window": "30d", "scope": "session"}},
		"restrictions": [{"tools": ["t", "a*"], "categories": ["write", "read"], "rate_limit": {"max": 1, "window": "1m", "scope": "grant"}}],
		"tools": {"t": {"records": ["h"], "rate_limit": {"max": 1, "window": 60}, "limits": [
			{"counter": "c", "max": 1, "window": "minute"},
			{"counter": "c", "max": 1, "window": "month", "align": "calendar", "scope": "server"},
			{"counter": "c", "max": 1, "window": 6e1, "scope": "global", "per": "args[\"repo\"][\"a.b\"]"}]}}`)
	call := policy.Call{Tool: "t", Arguments: []byte(`{"repo": {"a.b": "X"}}`), Caller: policy.Caller{Grant: "g", Session: "s"}}
	var keys []ratelimit.Key
	for _, charge := range p.Evaluate(call, policy.Facts{Server: "srv", Categories: map[string]policy.Category{"t": policy.Read}}).Charges {
		keys = append(keys, charge.Key)
	}
	minute := ratelimit.Sliding(time.Minute)
	assert.Equal(t, []ratelimit.Key{
		{Namespace: "srv", Kind: "limit/grant", Name: "c", Subject: "g", Window: minute},
		{Namespace: "srv", Kind: "limit/server", Name: "c", Window: ratelimit.Calendar(ratelimit.Month)},
		{Kind: "limit/global", Name: "c", Partition: `args.repo["a.b"]=x`, Window: minute},
		{Namespace: "srv", Kind: "rate_limit/session", Name: "tools/t", Subject: "g", Session: "s", Window: minute},
		{Namespace: "srv", Kind: "rate_limit/grant", Name: `restrictions/["a*" "t"]["read" "write"]`, Subject: "g", Window: minute},
		{Namespace: "srv", Kind: "history/session", Name: "h", Subject: "g", Session: "s", Window: ratelimit.Sliding(30 * 24 * time.Hour)},
	}, keys)
}

func TestIncrementFrom(t *testing.T) {
	p := ruleForT(t, `"limits": [{"counter": "c", "max": 900000000000, "window": 1, "increment_from": "args.n[*]"}]`)
	for amounts, want := range map[string]ratelimit.Amount{
		`0, -0`: 0, `0.1, 0.2`: 3000, `1.00001`: 10_001, `1e-999999999999`: 1, `12e-1`: 12_000, `9e11`: ratelimit.MaxAmount,
		`9e11, 0.0001`: ratelimit.MaxAmount + 1, `1e999999999999999999999`: ratelimit.MaxAmount + 1,
		strings.Repeat("9e11,", 2000) + "1": ratelimit.MaxAmount + 1, "1." + strings.Repeat("0", 98): ratelimit.Unit,
	} {
		d := p.Evaluate(callOf("t", `{"n": [`+amounts+`]}`), policy.Facts{})
		require.Len(t, d.Charges, 1, amounts)
		assert.Equal(t, want, d.Charges[0].Amount, amounts)
	}
	for _, amounts := range []string{``, `5, -1`, `-1e-999`, `1, null`, `"1"`, `[1]`, "1." + strings.Repeat("0", 99)} {
		assertVerdicts(t, p, policy.Facts{}, map[string]string{`t {"n": [` + amounts + `]}`: "invalid_call /tools/t/limits/0"})
	}
}

func TestPerGivesOneCounterToValuesThatAToolMightConfuse(t *testing.T) {
	p := ruleForT(t, `"limits": [{"counter": "c", "max": 1, "window": 1, "per": "args.x"}]`)
	long := strings.Repeat("a", 10_000)
	seen := map[string]bool{}
	for _, alike := range [][]string{
		{`"task"`, `"TASK"`, `"ta\u017f\u212a"`}, {`1`, `1.0`, `10e-1`, `1.00000000000000000001`, `"1"`}, {`0`, `-0`, `-0.0`}, {`2`}, {`""`},
		{`"` + long + `b"`, `"` + long + `B"`}, {`"` + long + `c"`}, {`1e300`},
	} {
		partitions := map[string]bool{}
		for _, value := range alike {
			partition := p.Evaluate(callOf("t", `{"x": `+value+`}`), policy.Facts{}).Charges[0].Key.Partition
			assert.False(t, seen[partition], value)
			assert.Less(t, len(partition), 100)
			partitions[partition] = true
		}
		assert.Len(t, partitions, 1, alike)
		for partition := range partitions {
			seen[partition] = true
		}
	}
	for _, value := range []string{`null`, `true`, `["a"]`, `{}`, `1e999`} {
		assertVerdicts(t, p, policy.Facts{}, map[string]string{`t {"x": ` + value + `}`: "invalid_call /tools/t/limits/0"})
	}
}

func TestWhenDecidesWhetherALimitApplies(t *testing.T) {
	p := ruleForT(t, `"limits": [{"counter": "c", "max": 1, "window": 1, "increment_from": "args.n", "when": [{"path": "args.in[*]", "op": "eq", "value": "usd"}]}]`)
	assert.Len(t, p.Evaluate(callOf("t", `{"in": ["eur", "usd"], "n": 1}`), policy.Facts{}).Charges, 1)
	assert.Empty(t, p.Evaluate(callOf("t", `{"in": ["eur"], "n": 1}`), policy.Facts{}).Charges)
	assertVerdicts(t, p, policy.Facts{}, map[string]string{`t {"in": ["eur"]}`: "allow", `t {"in": [1], "n": 1}`: "invalid_call /tools/t/limits/0"})
}

func TestACounterIsChargedOnceAndMustFitEveryMax(t *testing.T) {
	p := ruleForT(t, `"limits": [
		{"counter": "a", "max": 10, "window": 60, "increment": 2, "refund": "on_error"},
		{"counter": "b", "max": 4, "window": 60, "refund": "on_error", "on_deny": "No more b."},
		{"counter": "a", "max": 5, "window": "minute", "increment": 3},
		{"counter": "a", "max": 7, "window": "1m", "refund": "on_error"}]`)
	d := p.Evaluate(callOf("t", ""), policy.Facts{})
	require.Len(t, d.Charges, 2)
	a, b := &d.Charges[0], &d.Charges[1]
	assert.Equal(t, "3 of 5, 0 back", fmt.Sprintf("%v of %v, %v back", a.Amount, a.Max, a.Refund))
	assert.Equal(t, "1 of 4, 1 back", fmt.Sprintf("%v of %v, %v back", b.Amount, b.Max, b.Refund))
	for _, row := range []struct {
		a, b ratelimit.Amount
		want string
	}{
		{8, 4, "0: The call would exceed the limit of 10 per 1m."},
		{3, 4, "1: No more b."},
		{5, 3, "2: The call would exceed the limit of 5 per minute."},
	} {
		a.Used, b.Used = row.a*ratelimit.Unit, row.b*ratelimit.Unit
		refusal := d.Exceeded()
		assert.Equal(t, "rate_limited /tools/t/limits/"+row.want, verdictOf(refusal)+": "+refusal.Reason)
		assert.Equal(t, "t", refusal.Tool)
	}
}

func TestManyChargesStayDistinct(t *testing.T) {
	var limits []string
	for i := range 600 {
		limits = append(limits, fmt.Sprintf(`{"counter": "c%d", "max": 9, "window": 1}`, i%300))
	}
	p := ruleForT(t, `"limits": [`+strings.Join(limits, ",")+`]`)
	for range 2 {
		assert.Len(t, p.Evaluate(callOf("t", ""), policy.Facts{}).Charges, 300)
	}
}

func TestLongTextIsStoredAsItsDigest(t *testing.T) {
	keyFor := func(text string) ratelimit.Key {
		p := ruleForT(t, `"limits": [{"counter": "`+text+`", "max": 1, "window": 60, "per": "args.a"}]`)
		return p.Evaluate(callOf("t", `{"a": "`+text+`"}`), policy.Facts{}).Charges[0].Key
	}
	longest := strings.Repeat("x", 128)
	assert.Equal(t, [2]string{longest, "args.a=" + longest}, [2]string{keyFor(longest).Name, keyFor(longest).Partition})
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(longest+"x")))
	assert.Equal(t, [2]string{digest, "args.a#" + digest}, [2]string{keyFor(longest + "x").Name, keyFor(longest + "x").Partition})
}
