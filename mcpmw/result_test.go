package mcpmw_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

const redactsAddresses = `"tools": {"get": {"result": {"redact": [{"detect": ["email"]}]}}}`

func textResult(text string) json.RawMessage {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%q}]}`, text)
}

func TestAnAdapterThatCannotHandOverResultsIsRefused(t *testing.T) {
	r := newRig(t, redactsAddresses)
	r.refuses(policy.Unavailable, aliceCalls("get", ""))
	require.Len(t, r.reports(), 1)
	assert.ErrorContains(t, r.reports()[0], "CanJudgeResults")
}

func TestFinishWithholdsWhatItCannotRead(t *testing.T) {
	r := newRig(t, redactsAddresses)
	for _, result := range []string{``, `{"content":`, `{},"error":{"message":"ann@example.com"}`, `{} {}`} {
		sent, err := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults()).Finish(t.Context(), []byte(result))
		assert.Nil(t, sent, result)
		assert.ErrorContains(t, err, "withheld", result)
		assert.True(t, r.lastRecord().Withheld)
	}
}

func TestAResultIsWithheldIfItsCostCannotBeStored(t *testing.T) {
	store := newRemoteStore()
	r := newRig(t, `"tools": {"get": {"limits": [{"counter": "c", "window": "day", "max": 9, "increment_from": "result.bytes"}]}}`, store.options()...)
	ticket := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults())
	store.goDown()
	_, err := ticket.Finish(t.Context(), textResult("a"))
	assert.ErrorIs(t, err, errStoreDown)
	assert.Equal(t, policy.Withheld, r.lastRecord().Code)
}

func TestATasksResultIsJudgedLaterAndChargedOnce(t *testing.T) {
	r := newRig(t, `"tools": {"get": {"result": {"redact": [{"detect": ["email"]}]},
		"limits": [{"counter": "c", "window": "day", "max": 10, "increment_from": "result.data.cost"}]}}`)
	call := aliceCalls("get", "")
	ticket := r.admits(call, mcpmw.CanJudgeResults())
	handle, err := ticket.Finish(t.Context(), []byte(`{"task":{"taskId":"1","statusMessage":"for ann@example.com"}}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"task":{"taskId":"1","statusMessage":"for [REDACTED:email]"}}`, string(handle))
	assert.Equal(t, mcpmw.Unknown, r.lastRecord().Outcome)

	for range 3 {
		sent, err := ticket.Finish(t.Context(), textResult(`{"cost":6,"to":"ann@example.com"}`))
		require.NoError(t, err)
		assert.NotContains(t, string(sent), "ann@")
		assert.True(t, r.lastRecord().Late)
	}
	_, err = r.admits(call, mcpmw.CanJudgeResults()).Finish(t.Context(), textResult(`{"cost":6}`))
	require.NoError(t, err)
	r.refuses(policy.RateLimited, call, mcpmw.CanJudgeResults())
}

func TestTheHostCanAddADetector(t *testing.T) {
	const members = `"detectors": ["badge"], "tools": {"get": {"result": {"redact": [{"detect": ["badge"]}]}}}`
	without := newRig(t, members)
	without.refuses(policy.Unavailable, aliceCalls("get", ""), mcpmw.CanJudgeResults())
	assert.ErrorContains(t, without.reports()[0], "badge")

	r := newRig(t, members, mcpmw.WithDetector("badge", func(text string) [][2]int {
		if i := strings.Index(text, "B-17"); i >= 0 {
			return [][2]int{{i, i + 4}}
		} else if text == "panic" {
			panic("broken")
		}
		return nil
	}))
	sent, err := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults()).Finish(t.Context(), textResult("badge B-17"))
	require.NoError(t, err)
	assert.Equal(t, textResult("badge [REDACTED:badge]"), sent)
	_, err = r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults()).Finish(t.Context(), textResult("panic"))
	assert.ErrorContains(t, err, "withheld")
}

func TestWrapJudgesResultsAndErrors(t *testing.T) {
	r, runs := newRig(t, redactsAddresses), 0
	describe := func(context.Context, string) (policy.Call, error) { return aliceCalls("get", ""), nil }
	echo := func(_ context.Context, text string) (string, error) {
		if runs++; strings.HasPrefix(text, "no ") {
			return text, fmt.Errorf("%w: %s", fs.ErrNotExist, text)
		}
		return text, nil
	}
	_, err := mcpmw.Wrap(r.Guard, describe, echo)(t.Context(), "a")
	assert.ErrorIs(t, err, mcpmw.ErrPolicyViolation)
	assert.Zero(t, runs)

	wrapped := mcpmw.Wrap(r.Guard, describe, echo, mcpmw.EncodeResult(
		func(text string) (json.RawMessage, error) { return textResult(text), nil },
		func(raw json.RawMessage) (string, error) {
			var result struct{ Content [1]struct{ Text string } }
			err := json.Unmarshal(raw, &result)
			return result.Content[0].Text, err
		}))
	for text, want := range map[string]string{"plain": "plain", "to ann@example.com": "to [REDACTED:email]"} {
		got, err := wrapped(t.Context(), text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	got, err := wrapped(t.Context(), "no ann@example.com")
	assert.Empty(t, got)
	assert.EqualError(t, err, "file does not exist: no [REDACTED:email]")
	_, err = wrapped(t.Context(), "no file")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestValuesCanBeAuditedWithSecretsRedacted(t *testing.T) {
	r := newRig(t, echoOnce, mcpmw.WithAuditValues(), mcpmw.WithAuditRedactedValues())
	arguments := `{"user":"ann","password":"p4` + rand.Text() + `"}`
	r.runs(aliceCalls("echo", arguments))
	assert.JSONEq(t, `{"user":"ann","password":"[REDACTED:secret]"}`, string(r.lastRecord().Arguments))
	r.refuses(policy.InvalidCall, aliceCalls("echo", arguments[:len(arguments)-1]))
	assert.Empty(t, r.lastRecord().Arguments)
}

func TestAFailedFetchOfATaskLeavesItsResultToBeCounted(t *testing.T) {
	r := newRig(t, `"history": {"addresses": {"window": "day"}}, "tools": {
		"get": {"remembers": [{"history": "addresses", "value": "result.text", "find": "emails"}],
			"limits": [{"counter": "c", "window": "day", "max": 5, "increment_from": "result.data.cost"}]},
		"send": {"deny_if": [{"conditions": [{"path": "history.addresses", "op": "gt", "value": 0}]}]}}`)
	ticket := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults())
	_, err := ticket.Finish(t.Context(), []byte(`{"task":{"taskId":"1"}}`))
	require.NoError(t, err)
	_, err = ticket.FinishError(t.Context(), []byte(`{"code":-32601,"message":"no such method"}`))
	require.NoError(t, err)
	_, err = ticket.Finish(t.Context(), textResult(`{"cost":6,"to":"ann@example.com"}`))
	require.NoError(t, err)
	r.refuses(policy.ConditionFailed, aliceCalls("send", ""))
	r.refuses(policy.RateLimited, aliceCalls("get", ""), mcpmw.CanJudgeResults())
}

func TestCopiesOfAResultThatComeAtOnceAreChargedAndAskedAboutOnce(t *testing.T) {
	var asked atomic.Int64
	r := newRig(t, `"facts": ["closed"], "tools": {"get": {
		"result": {"withhold_if": [{"conditions": [{"path": "facts.closed", "op": "eq", "value": true}]}]},
		"limits": [{"counter": "c", "window": "day", "max": 10, "increment_from": "result.data.cost"}]}}`,
		mcpmw.WithFact("closed", func(context.Context, policy.Call) (any, error) { return asked.Add(1) < 0, nil }))
	ticket := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults())
	var fetches sync.WaitGroup
	for range 20 {
		fetches.Go(func() {
			_, err := ticket.Finish(t.Context(), textResult(`{"cost":6}`))
			assert.NoError(t, err)
		})
	}
	fetches.Wait()
	assert.EqualValues(t, 1, asked.Load())
	r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults())
}

func TestAResultIsJudgedByThePolicyThatAdmittedItsCall(t *testing.T) {
	r := newRig(t, redactsAddresses)
	ticket := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults())
	r.SetPolicy(nil)
	sent, err := ticket.Finish(t.Context(), textResult("ann@example.com"))
	require.NoError(t, err)
	assert.Equal(t, textResult("[REDACTED:email]"), sent)
}

func TestACostThatFailsOpenIsAudited(t *testing.T) {
	store := newRemoteStore()
	r := newRig(t, `"tools": {"get": {"limits": [{"counter": "c", "window": "day", "max": 9, "increment_from": "result.bytes"}]}}`,
		store.options(mcpmw.WithLimitsFailOpen())...)
	ticket := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults())
	store.goDown()
	_, err := ticket.Finish(t.Context(), textResult("a"))
	require.NoError(t, err)
	assert.True(t, r.lastRecord().FailedOpen)
}

func TestShadowModeWithholdsNotEvenWhatItCannotRead(t *testing.T) {
	r := newRig(t, redactsAddresses, mcpmw.WithShadow())
	sent, err := r.admits(aliceCalls("get", ""), mcpmw.CanJudgeResults()).Finish(t.Context(), []byte(`{"content":`))
	require.NoError(t, err)
	assert.Equal(t, `{"content":`, string(sent))
	assert.True(t, r.lastRecord().Withheld && r.lastRecord().Shadow)
}
