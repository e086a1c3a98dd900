package mcpmw_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

type sinkFunc func(mcpmw.Record) error

func (f sinkFunc) Audit(_ context.Context, record mcpmw.Record) error { return f(record) }

func TestARecordHoldsTheDecisionAndItsOutcome(t *testing.T) {
	r := newRig(t, `"tools": {"mux": {"forwards": {"tool": "args.tool"}}, "echo": {}}`, mcpmw.WithServerName("files"))
	start := r.clock.Now()
	ticket := r.admits(aliceCalls("mux", `{"tool":"echo","token":"secret"}`))
	assert.Empty(t, r.audit.Records())
	r.clock.Advance(time.Second)
	ticket.Done(t.Context(), mcpmw.Failed)

	assert.Equal(t, []mcpmw.Record{{
		Time: start, Duration: time.Second, Server: "files", Grant: "alice", Tool: "mux", Inner: []string{"echo"},
		ArgumentKeys: []string{"tool", "token"}, Allowed: true, PolicyDigest: r.Policy().Digest(), Outcome: mcpmw.Failed,
	}}, r.audit.Records())
}

func TestARecordStaysSmall(t *testing.T) {
	r := newRig(t, echoOnce)
	keys := []string{strings.Repeat("a", 128), strings.Repeat("b", 129)}
	for i := range 63 {
		keys = append(keys, fmt.Sprint(i))
	}
	r.refuses(policy.InvalidCall, aliceCalls(strings.Repeat("x", 1025), `{"`+strings.Join(keys, `":1,"`)+`":1}`))

	keys[1] = keys[1][:128] + "…"
	assert.Equal(t, keys[:64], r.lastRecord().ArgumentKeys)
	assert.Equal(t, strings.Repeat("x", 1024)+"…", r.lastRecord().Tool)
}

func TestAFailingSinkChangesNoDecision(t *testing.T) {
	heard := 0
	r := newRig(t, echoOnce, mcpmw.WithAudit(
		sinkFunc(func(mcpmw.Record) error { return errors.New("disk full") }),
		sinkFunc(func(mcpmw.Record) error { panic("oops") }),
		sinkFunc(func(mcpmw.Record) error { heard++; return nil })))
	r.runs(aliceCalls("echo", ""))
	r.refuses(policy.RateLimited, aliceCalls("echo", ""))
	assert.Equal(t, 2, heard)
	assert.Len(t, r.reports(), 4)
}

func TestShadowModeAuditsAndLetsRun(t *testing.T) {
	r := newRig(t, `"hide": ["wipe"], "tools": {"echo": {"rate_limit": {"max": 1, "window": 60}}, "pay": {"action": "require_approval"}}`,
		mcpmw.WithShadow(), mcpmw.WithApprover(approveAll))
	var got []string
	for _, tool := range []string{"echo", "echo", "wipe", "pay"} {
		r.runs(aliceCalls(tool, ""))
		record := r.lastRecord()
		got = append(got, fmt.Sprintf("%t %t %s %s", record.Allowed, record.Shadow, record.Outcome, record.Code))
	}
	assert.Equal(t, []string{
		"true false succeeded ", "false true succeeded rate_limited", "false true succeeded hidden", "false true succeeded approval_required",
	}, got)

	state := r.admits(aliceCalls("wipe", "")).Continue(t.Context(), "own")
	toolState, _ := r.admits(aliceCalls("wipe", ""), mcpmw.Resume(state, nil)).Resumed()
	assert.Equal(t, "own", toolState)

	keep, err := r.FilterList(t.Context(), policy.Caller{}, rawTools(`{"name":"wipe"}`), nil)
	require.NoError(t, err)
	assert.Equal(t, []bool{true}, keep)
}

func TestSinksKeepTextAsTextAndValuesOut(t *testing.T) {
	for name, sink := range map[string]func(*bytes.Buffer) mcpmw.Sink{
		"JSON Lines": func(b *bytes.Buffer) mcpmw.Sink { return mcpmw.JSONLinesSink(b) },
		"slog":       func(b *bytes.Buffer) mcpmw.Sink { return mcpmw.SlogSink(slog.New(slog.NewTextHandler(b, nil))) },
	} {
		t.Run(name, func(t *testing.T) {
			var log bytes.Buffer
			call := aliceCalls("a\n\x1b[2J\u009b\u202e", "{\"k\\ney\":\n\"secret\", \"cut")
			newRig(t, echoOnce, mcpmw.WithAudit(sink(&log))).refuses(policy.InvalidCall, call)
			assert.NotContains(t, log.String(), "secret")
			newRig(t, echoOnce, mcpmw.WithAudit(sink(&log)), mcpmw.WithAuditValues()).refuses(policy.InvalidCall, call)
			assert.Contains(t, log.String(), "secret")

			assert.Equal(t, 2, strings.Count(log.String(), "\n"))
			assert.Equal(t, 2, strings.Count(log.String(), "invalid_call"))
			assert.False(t, strings.ContainsAny(log.String(), "\x1b\u009b\u202e"))
		})
	}
}

// tornWriter writes only half of the first line.
type tornWriter struct{ bytes.Buffer }

func (w *tornWriter) Write(line []byte) (int, error) {
	if w.Len() > 0 {
		return w.Buffer.Write(line)
	}
	n, _ := w.Buffer.Write(line[:len(line)/2])
	return n, errors.New("disk full")
}

func TestATornLineDoesNotSpoilTheNext(t *testing.T) {
	var log tornWriter
	sink := mcpmw.JSONLinesSink(&log)
	require.Error(t, sink.Audit(t.Context(), mcpmw.Record{Tool: "first"}))
	require.NoError(t, sink.Audit(t.Context(), mcpmw.Record{Tool: "second"}))
	assert.True(t, json.Valid([]byte(strings.Split(log.String(), "\n")[1])))
}

func TestVersion1AuditLogsOpenWhole(t *testing.T) {
	sample := append(testenv.Sample(t, "audit-v1.jsonl"), testenv.Sample(t, "audit-v1-results.jsonl")...)
	var rewritten bytes.Buffer
	sink := mcpmw.JSONLinesSink(&rewritten)
	for line := range bytes.Lines(sample) {
		var record mcpmw.Record
		require.NoError(t, json.Unmarshal(line, &record))
		require.NoError(t, sink.Audit(t.Context(), record))
	}
	assert.Equal(t, string(sample), rewritten.String())
}

func TestShadowModeChargesACallThatNeedsApproval(t *testing.T) {
	r := newRig(t, `"history": {"paid": {"window": "day", "on": "success"}}, "tools": {
		"pay": {"action": "require_approval", "rate_limit": {"max": 1, "window": 60}, "records": ["paid"]},
		"ship": {"require": [{"conditions": [{"path": "history.paid", "op": "eq", "value": 1}]}]}}`, mcpmw.WithShadow())
	var codes []policy.Code
	for _, tool := range []string{"ship", "pay", "pay", "ship"} {
		r.runs(aliceCalls(tool, ""))
		codes = append(codes, r.lastRecord().Code)
	}
	assert.Equal(t, []policy.Code{policy.ConditionFailed, policy.ApprovalRequired, policy.RateLimited, ""}, codes)
}

func TestARequiredAuditStopsCallsAndLosesNoRecordOfOneThatRan(t *testing.T) {
	for name, options := range map[string][]mcpmw.Option{"enforcing": nil, "shadow": {mcpmw.WithShadow()}} {
		t.Run(name, func(t *testing.T) {
			var failure error
			var written []mcpmw.Outcome
			r := newRig(t, `"tools": {"echo": {}}`, append(options, mcpmw.WithRequiredAudit(), mcpmw.WithAudit(sinkFunc(func(record mcpmw.Record) error {
				if failure == nil {
					written = append(written, record.Outcome)
				}
				return failure
			})))...)
			first, second := r.admits(aliceCalls("echo", "")), r.admits(aliceCalls("echo", ""))

			failure = errors.New("disk full")
			first.Done(t.Context(), mcpmw.Succeeded)
			r.refuses(policy.Unavailable, aliceCalls("echo", ""))
			second.Done(t.Context(), mcpmw.Failed)
			require.ErrorIs(t, r.Ready(t.Context()), failure)

			failure = nil
			r.admits(aliceCalls("echo", ""))
			assert.Equal(t, []mcpmw.Outcome{mcpmw.Succeeded, mcpmw.Failed}, written)
			require.NoError(t, r.Ready(t.Context()))

			r.SetPolicy(nil)
			assert.EqualError(t, r.Ready(t.Context()), "there is no policy")
		})
	}
}

func TestARequiredAuditThatFailsElsewhereStopsACallThatWasWaiting(t *testing.T) {
	required := mcpmw.WithRequiredAudit()
	other := newRig(t, echoOnce, required, mcpmw.WithAudit(sinkFunc(func(mcpmw.Record) error { return errors.New("disk full") })))
	r := newRig(t, onePaymentADay, required, mcpmw.WithApprover(func(context.Context, approval.Request) (approval.Verdict, error) {
		other.runs(aliceCalls("echo", ""))
		return adaApproves, nil
	}))
	r.refuses(policy.Unavailable, aliceCalls("pay", `{}`))
}
