package main

import (
	"bytes"
	"compress/gzip"
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/replay"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

// A recording is an audit log that a real guard writes.
type recording struct {
	*testing.T
	guard *mcpmw.Guard
	clock *mcptest.Clock
	log   bytes.Buffer
}

func record(t *testing.T, members string, options ...mcpmw.Option) *recording {
	p, err := policy.Parse([]byte(`{"version": "1", ` + members + `}`))
	require.NoError(t, err)
	r := &recording{T: t, clock: mcptest.NewClock(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC))}
	r.guard, err = mcpmw.New(p, append(options, mcpmw.WithClock(r.clock.Now), mcpmw.WithAudit(mcpmw.JSONLinesSink(&r.log)),
		mcpmw.WithApprover(func(context.Context, approval.Request) (approval.Verdict, error) {
			return approval.Verdict{Approved: true}, nil
		}))...)
	require.NoError(t, err)
	return r
}

func (r *recording) send(after time.Duration, call policy.Call) {
	r.clock.Advance(after)
	ticket, _ := r.guard.Admit(r.Context(), call)
	ticket.Done(r.Context(), mcpmw.Succeeded)
}

func (r *recording) call(after time.Duration, tool, arguments string) {
	r.send(after, policy.Call{Tool: tool, Arguments: []byte(arguments), Caller: policy.Caller{Grant: "ci"}})
}

func (r *recording) file() string { return tempFile(r.T, "audit.jsonl", r.log.String()) }

// replayed returns the exit status and a line for each group.
func replayed(t *testing.T, members string, logs ...string) (status int, groups []string) {
	got := bailiff(t, append([]string{"replay", "--json", "--policy", tempFile(t, "p.json", `{"version": "1", `+members+`}`)}, logs...)...)
	var report replay.Report
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report), got.stderr)
	for _, g := range report.Changes {
		groups = append(groups, fmt.Sprint(g.Calls, " ", g.Tool, " ", g.Was, ">", g.Now, " ", g.Rule))
	}
	for _, g := range report.Unjudged {
		groups = append(groups, fmt.Sprint(g.Calls, " ", g.Tool, " lacks ", g.Lacks))
	}
	return got.status, groups
}

func TestReplayGroupsWhatWouldChangeOnTheLogsOwnClock(t *testing.T) {
	const before = `"default": "allow", "tools": {"wipe": {"action": "deny"}, "ship": {"action": "require_approval"}}`
	r := record(t, before, mcpmw.WithAuditValues())
	for _, gap := range []time.Duration{0, time.Second, time.Second, time.Hour} {
		r.call(gap, "get", `{}`)
	}
	r.call(0, "pay", `{"amount":5}`)
	r.call(0, "pay", `{"amount":500}`)
	r.call(0, "wipe", `{}`)
	r.call(0, "ship", `{}`)

	status, groups := replayed(t, before, r.file())
	assert.Zero(t, status)
	assert.Empty(t, groups)

	status, groups = replayed(t, `"default": "allow", "tools": {"get": {"rate_limit": {"max": 2, "window": "minute"}},
		"pay": {"approval_if": [{"conditions": [{"path": "args.amount", "op": "gt", "value": 100}]}]}}`, r.file())
	assert.Equal(t, 1, status)
	assert.Equal(t, []string{
		"1 get allowed>refused /tools/get/rate_limit", "1 pay allowed>held /tools/pay/approval_if/0",
		"1 ship held>allowed ", "1 wipe refused>allowed /tools/wipe/action",
	}, groups)
}

func TestReplayNeverGuesses(t *testing.T) {
	r := record(t, `"default": "allow"`)
	for _, tool := range []string{"pay", "pay", "gone", "admin", "team", "big", "read", "post", "get", "get", "pinned"} {
		r.call(time.Second, tool, `{"amount":5}`)
	}
	const small = `[{"conditions": [{"path": "args.amount", "op": "lt", "value": 9}]}]`
	status, groups := replayed(t, `"default": "allow", "history": {"private": {"window": "day"}}, "tools": {
		"pay": {"require": `+small+`, "limits": [{"counter": "c", "window": "day", "max": 3}]},
		"get": {"limits": [{"counter": "c", "window": "day", "max": 3}]},
		"gone": {"action": "deny", "require": `+small+`},
		"admin": {"require": [{"conditions": [{"path": "caller.scopes", "op": "contains", "value": "admin"}]}]},
		"team": {"deny_if": [{"conditions": [{"path": "caller[\"claims\"].team", "op": "eq", "value": "sales"}]}]},
		"big": {"result": {"max_bytes": 10}},
		"read": {"remembers": [{"history": "private", "when": [{"path": "result.data.private", "op": "eq", "value": true}]}]},
		"post": {"deny_if": [{"conditions": [{"path": "history.private", "op": "gt", "value": 0}]}]},
		"pinned": {"pin": "sha256:`+strings.Repeat("0", 64)+`"}}`, r.file())
	assert.Equal(t, 1, status)
	assert.ElementsMatch(t, []string{
		"1 gone allowed>refused /tools/gone/action",
		"2 pay lacks argument values",
		"1 admin lacks the caller's scopes and claims",
		"1 team lacks the caller's scopes and claims",
		"1 big lacks the result (the request was judged)",
		"1 read lacks the result (the request was judged)",
		"1 post lacks the effect of earlier calls that could not be judged",
		"1 get lacks the effect of earlier calls that could not be judged",
		"1 pinned lacks the tool's definition",
	}, groups)
}

func TestLogsAreMergedByTimeAndMayBeGzippedOrTorn(t *testing.T) {
	early, late := record(t, `"default": "allow"`), record(t, `"default": "allow"`)
	early.call(0, "test", `{}`)
	early.log.WriteString(`{"version":1,"time":"2030-01` + "\n")
	late.call(time.Minute, "deploy", `{}`)
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(late.log.Bytes())
	require.NoError(t, errors.Join(err, w.Close()))

	candidate := tempFile(t, "p.json", `{"version": "1", "default": "allow", "history": {"tested": {"window": "hour"}}, "tools": {"test": {"records": ["tested"]},
		"deploy": {"require": [{"conditions": [{"path": "history.tested", "op": "gt", "value": 0}]}]}}}`)
	got := bailiff(t, "replay", "--policy", candidate, tempFile(t, "late.gz", compressed.String()), early.file())
	assert.Zero(t, got.status)
	assert.Contains(t, got.stdout, "2 calls: 2 would go as they did")
	assert.Contains(t, got.stderr, "audit.jsonl:2: skipped")
	assert.Equal(t, 2, bailiff(t, "replay", "--policy", candidate, candidate).status)
}

func learned(t *testing.T, log string) (file string, p *policy.Policy) {
	file = filepath.Join(t.TempDir(), "learned.json")
	succeed(t, "learn", "--out", file, log)
	p, err := policyfile.Load(file)
	require.NoError(t, err)
	return file, p
}

func TestLearnFindsWhatIsUsualAndHoldsNoSecret(t *testing.T) {
	r := record(t, `"default": "allow", "resources": {"default": "allow"}, "tools": {"wipe": {"action": "deny"},
		"call": {"forwards": {"tool": "args.name", "arguments": "args.input"}}}`, mcpmw.WithAuditValues())
	secret := "k3" + cryptorand.Text()[:9]
	for i := range 12 {
		r.call(time.Minute, "save", fmt.Sprintf(`{"path":"/srv/notes/%d/a.md","mode":%q,"size":%d,"text":"line %d","api_key":%q,"links":["https://%s.example.com/%d"]}`,
			i, []string{"append", "create"}[i%2], 10*i, i, secret, []string{"a", "b"}[i%2], i))
		r.call(0, "wipe", `{}`)
	}
	r.call(0, "call", `{"name":"status","input":{}}`)
	r.send(0, policy.Call{Kind: policy.KindResource, Tool: "docs://guide"})
	file, p := learned(t, r.file())
	assert.NotContains(t, contentOf(t, file), secret)
	assert.Contains(t, contentOf(t, file), "Rests on 12 calls.")

	usual := `{"path":"/srv/notes/new.md","mode":"append","size":200,"text":"Anything at all.","links":["https://a.example.com/x"]}`
	allows := func(tool, arguments string) bool {
		return p.Evaluate(policy.Call{Tool: tool, Arguments: []byte(arguments)}, policy.Facts{}).Allowed()
	}
	assert.True(t, allows("save", usual))
	for from, to := range map[string]string{"/srv/notes": "/srv", "append": "replace", "200": "501", "a.example": "c.example"} {
		assert.False(t, allows("save", strings.Replace(usual, from, to, 1)), to)
	}
	assert.False(t, allows("wipe", `{}`))
	assert.True(t, allows("call", `{"name":"status"}`))
	assert.False(t, allows("call", `{"name":"wipe"}`))
	assert.Equal(t, "docs://guide", p.Document().Resources.Rules[0].Name)
}

func TestLearnHoldsNoSecretThatLooksLikeAWordAHostOrAName(t *testing.T) {
	r := record(t, `"default": "allow"`, mcpmw.WithAuditValues())
	random := strings.ToLower(cryptorand.Text() + cryptorand.Text())
	token := "ghp" + "_" + random[:36]
	for range 12 {
		r.call(time.Minute, "connect", fmt.Sprintf(`{"pwd":"plum","signingKey":"plum","cardPin":"plum","hook":"https://%s.example.com/",%q:"on","mode":"fast"}`, random[:36], token))
	}
	file, _ := learned(t, r.file())
	assert.Contains(t, contentOf(t, file), "fast")
	assert.NotContains(t, contentOf(t, file), "plum")
	assert.NotContains(t, contentOf(t, file), random[:36])
}

func TestALearnedPolicyLoadsLintsCleanAndReplaysItsOwnLog(t *testing.T) {
	pools := [][]string{
		{`"a"`, `"b"`, `"B"`}, {`1`, `2.5`, `-3`, `1e2`}, {`true`}, {`null`, `"null"`, `"a"`}, {`9007199254740993`, `0.1000000000000000000001`, `1`},
		{`"/srv/a/b"`, `"/srv/a/../c"`, `"/srv/~/%2e%2e/x"`}, {`"https://a.test/"`, `"HTTP://A.test:8/"`, `"https://u@a.test/"`, `"https://0x7f.1/"`},
		{`["x","y"]`, `[]`, `["x",null]`}, {`"[\"a\"]"`, `"a"`}, {`{"a":1}`, `"two words"`}, {`"7"`, `7`},
	}
	keys := []string{"a", "A", "amount", "path", "a b", "url"}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 17))
		options := []mcpmw.Option{mcpmw.WithAuditValues(), mcpmw.WithAuditRedactedValues(), mcpmw.WithServerName("s")}[seed%3:][:1]
		r := record(t, `"default": "allow", "prompts": {"default": "allow"}, "tools": {"t0": {"action": "require_approval"}, "t1": {"action": "deny"},
			"t2": {"approval_if": [{"conditions": [{"path": "args.url", "op": "exists", "value": true}]}]},
			"t3": {"forwards": {"tool": "args.calls[*].name", "arguments": "args.calls[*].input"}}}`, options...)
		poolOf := random.Perm(len(pools))
		for range 150 {
			var members []string
			for i, key := range keys {
				if pool := pools[poolOf[i]]; random.IntN(8) < 7-i {
					members = append(members, fmt.Sprintf("%q:%s", key, pool[min(random.IntN(len(pool)), random.IntN(len(pool)))]))
				}
			}
			call := policy.Call{Tool: fmt.Sprint("t", random.IntN(6)), Arguments: []byte("{" + strings.Join(members, ",") + "}"), Caller: policy.Caller{Grant: fmt.Sprint(random.IntN(2))}}
			if call.Tool == "t3" {
				call.Arguments = fmt.Appendf(nil, `{"calls":[{"name":"t4","input":%s},{"name":"inner"}]}`, call.Arguments)
			} else if random.IntN(20) == 0 {
				call.Kind = policy.KindPrompt
			}
			r.send(time.Duration(random.ExpFloat64()*float64(time.Second)), call)
		}
		log := r.file()
		file, p := learned(t, log)
		require.Empty(t, p.Lint(), "seed %d", seed)
		got := bailiff(t, "replay", "--policy", file, log)
		require.Zero(t, got.status, "seed %d: %s", seed, got.stdout)
	}
}

func TestCoverageNamesWhatNoStepReached(t *testing.T) {
	file := tempFile(t, "t.yaml", `tests:
  - name: pay
    policy:
      version: 1
      default: deny
      hide: [wipe]
      tools:
        pay:
          require: [{conditions: [{path: args.n, op: lt, value: 9}]}]
          deny_if: [{conditions: [{path: args.n, op: eq, value: 7}]}]
          rate_limit: {max: 2, window: day}
          result: {withhold_if: [{conditions: [{path: result.is_error, op: eq, value: true}]}]}
        get: {}
    steps:
      - {tool: pay, arguments: {n: 1}, expect: allow}
      - {tool: pay, arguments: {n: 1}, outcome: error, expect: withheld}
      - {tool: pay, arguments: {n: 1}, expect: rate_limited}
      - {tool: pay, arguments: {n: 9}, expect: condition}
      - {tool: wipe, expect: hidden}
`)
	assert.Equal(t, "ok    pay\npay: /tools/pay/deny_if/0: never true\npay: /tools/get: never applied\ncoverage: 80.0%\n1 passed, 0 failed\n",
		succeed(t, "test", "--coverage", file))
	succeed(t, "test", "--min-coverage", "80", file)
	assert.Equal(t, 1, bailiff(t, "test", "--min-coverage", "80.1", file).status)
}
