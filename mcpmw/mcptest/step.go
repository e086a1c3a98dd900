package mcptest

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/policy"
)

// A step is a call, or a look at the tool list, and what should come of it.
type step struct {
	at    document.Position
	after time.Duration
	call  policy.Call // for a list, only its Caller

	isList bool
	list   []string

	repeat  int
	result  json.RawMessage // nil if the call ends without one
	facts   map[string]any
	approve *bool
	expect  expectation
}

// An expectation is of a call. What is nil or empty is not checked.
type expectation struct {
	verdict    string // "allow" or a code
	rule       *string
	message    string
	retryAfter *time.Duration

	contains, lacks []string // in what the agent gets
}

const allow = "allow"

var (
	refusalFields = []string{"rule", "message", "retry_after"}
	callFields    = slices.Concat([]string{
		"tool", "resource", "prompt", "arguments", "raw_arguments", "repeat", "outcome", "result", "facts", "approve", "expect", "expect_result",
	}, refusalFields)
	resultsByOutcome = map[string]json.RawMessage{
		"": []byte(`{"content":[]}`), "success": []byte(`{"content":[]}`), "error": []byte(`{"content":[],"isError":true}`),
	}
)

func (l *loader) step(node *document.Node) step {
	s := step{
		at:     node.Position,
		after:  l.duration(node.Get("after")),
		call:   policy.Call{Tool: document.TextOf(node.Get("tool")), Arguments: node.Get("arguments").JSON(), Caller: callerOf(node.Get("caller"))},
		repeat: 1,
		result: resultsByOutcome[document.TextOf(node.Get("outcome"))],
	}
	if list := node.Get("expect_list"); list != nil {
		l.forbid(node, callFields, `"expect_list"`)
		s.isList, s.list = true, textsOf(list)
		return s
	}

	switch {
	case node.Get("expect") == nil:
		l.faultf(node.Position, `the step expects nothing: give it "expect" or "expect_list"`)
	case node.Get("resource") != nil:
		l.forbid(node, []string{"tool", "prompt", "arguments", "raw_arguments"}, `"resource"`)
		s.call.Kind, s.call.Tool = policy.KindResource, node.Get("resource").Text
	case node.Get("prompt") != nil:
		l.forbid(node, []string{"tool"}, `"prompt"`)
		s.call.Kind, s.call.Tool = policy.KindPrompt, node.Get("prompt").Text
	case node.Get("tool") == nil:
		l.faultf(node.Position, `the step has no "tool" to call, and no "resource" or "prompt"`)
	}
	if result := node.Get("result"); result != nil {
		l.forbid(node, []string{"outcome"}, `"result"`)
		s.result = result.JSON()
	} else if s.result == nil {
		l.forbid(node, []string{"expect_result"}, `"outcome": "unknown"`)
	}
	if raw := node.Get("raw_arguments"); raw != nil {
		l.forbid(node, []string{"arguments"}, `"raw_arguments"`)
		s.call.Arguments = []byte(raw.Text)
	}
	if repeat, err := strconv.ParseFloat(document.TextOf(node.Get("repeat")), 64); err == nil {
		s.repeat = max(int(repeat), 1)
	}
	if facts := node.Get("facts"); facts != nil {
		s.facts, _ = facts.Value().(map[string]any)
	}
	if approve := node.Get("approve"); approve != nil {
		s.approve = new(approve.Text == "true")
	}
	s.expect = l.expectation(node)
	return s
}

func (l *loader) expectation(node *document.Node) expectation {
	e := expectation{verdict: document.TextOf(node.Get("expect")), message: document.TextOf(node.Get("message"))}
	if e.verdict == allow {
		l.forbid(node, refusalFields, `"expect": "allow"`)
	}
	e.contains, e.lacks = textsOf(node.Get("expect_result").Get("contains")), textsOf(node.Get("expect_result").Get("lacks"))
	if rule := node.Get("rule"); rule != nil {
		e.rule = &rule.Text
	}
	if retryAfter := node.Get("retry_after"); retryAfter != nil {
		e.retryAfter = new(l.duration(retryAfter))
	}
	return e
}

// forbid reports fields that would be silently ignored.
func (l *loader) forbid(node *document.Node, fields []string, beside string) {
	for _, field := range fields {
		if member, ok := node.Member(field); ok {
			l.faultf(member.Position, "%q has no meaning beside %s", field, beside)
		}
	}
}

// duration reads a number of seconds, or a string such as "1h30m".
func (l *loader) duration(node *document.Node) time.Duration {
	if !is(node, jsonkind.String) && !is(node, jsonkind.Number) {
		return 0
	}
	text := strings.ToLower(strings.TrimSpace(node.Text))
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		l.faultf(node.Position, `%s is not a length of time such as "90s", "15m" or "24h"`, document.Quote(node.Text))
	}
	return d
}

func callerOf(node *document.Node) policy.Caller {
	caller := policy.Caller{
		Grant:   document.TextOf(node.Get("grant")),
		Session: document.TextOf(node.Get("session")),
		Scopes:  textsOf(node.Get("scopes")),
	}
	if claims := node.Get("claims"); claims != nil {
		caller.Claims, _ = claims.Value().(map[string]any)
	}
	return caller
}
