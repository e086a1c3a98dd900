package mcptest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// A Test is one test of a policy test file. [Load] makes them.
type Test struct {
	name, file string
	policyFile string // "" if the test holds its policy
	policy     *policy.Policy
	tools      []*policy.Definition
	start      time.Time
	steps      []step
}

// Name returns the test's name.
func (t *Test) Name() string { return t.name }

// Run takes the test's steps through a new guard, with fresh counters, and
// returns a fault for each step that did not go as expected.
func (t *Test) Run(ctx context.Context) []Fault { return t.RunWith(ctx) }

// RunWith is [Test.Run] with further options for the guard, such as the host's
// detectors or an empty store.
func (t *Test) RunWith(ctx context.Context, more ...mcpmw.Option) []Fault {
	return t.run(ctx, nil, more)
}

func (t *Test) run(ctx context.Context, coverage *policyCoverage, more []mcpmw.Option) []Fault {
	r := runner{coverage: coverage, tools: t.tools, clock: NewClock(t.start)}
	options := []mcpmw.Option{
		mcpmw.WithClock(r.clock.Now),
		mcpmw.WithErrorHandler(func(err error) { r.trouble = err }),
		mcpmw.WithDefinitions(func(context.Context, policy.Caller) ([]*policy.Definition, error) { return t.tools, nil }),
	}
	for _, name := range t.policy.FactNames() {
		options = append(options, mcpmw.WithFact(name, func(context.Context, policy.Call) (any, error) {
			if value, given := r.facts[name]; given {
				return value, nil
			}
			return nil, errors.New(`the step's "facts" lack it`)
		}))
	}
	// The runner answers as a client would, since only that way can differ from call to call.
	if slices.ContainsFunc(t.steps, func(s step) bool { return s.approve != nil }) {
		options = append(options, mcpmw.WithClientApproval())
	}
	var err error
	if r.guard, err = mcpmw.New(t.policy, append(options, more...)...); err != nil {
		return []Fault{{File: t.file, Line: 1, Column: 1, Message: err.Error()}}
	}

	var failures []Fault
	for i, s := range t.steps {
		if err := r.take(ctx, s); err != nil {
			failures = append(failures, Fault{t.file, s.at.Line, s.at.Column, fmt.Sprintf("step %d: %v", i+1, err)})
		}
	}
	return failures
}

type runner struct {
	guard    *mcpmw.Guard
	coverage *policyCoverage // nil unless it is wanted
	clock    *Clock
	tools    []*policy.Definition
	facts    map[string]any // of this step
	trouble  error          // what the guard reported during this step
}

func (r *runner) take(ctx context.Context, s step) error {
	r.clock.Advance(s.after)
	r.trouble, r.facts = nil, s.facts
	if s.isList {
		return r.list(ctx, s)
	}
	for i := range s.repeat {
		var explanation policy.Explanation
		if r.coverage != nil {
			explanation = r.guard.Explain(ctx, s.call)
		}
		result, refusal := r.call(ctx, s)
		if r.coverage != nil {
			r.coverage.note(explanation, refusal, s.result != nil)
		}
		err := cmp.Or(s.expect.check(refusal), s.expect.checkResult(result))
		if err == nil {
			continue
		}
		if r.trouble != nil {
			err = fmt.Errorf("%w (%w)", err, r.trouble)
		} else if refusal != nil && refusal.Code == policy.Unavailable {
			err = fmt.Errorf(`%w (list the tool in the test's "tools")`, err)
		}
		if s.repeat > 1 {
			return fmt.Errorf("%s, call %d of %d: %w", s.call.Tool, i+1, s.repeat, err)
		}
		return fmt.Errorf("%s: %w", s.call.Tool, err)
	}
	return nil
}

// call returns what the agent gets, and the refusal if that is one.
func (r *runner) call(ctx context.Context, s step) (json.RawMessage, *mcpmw.Violation) {
	options := []mcpmw.CallOption{mcpmw.CanJudgeResults()}
	if s.approve != nil {
		options = append(options, mcpmw.AskByElicitation(func(context.Context, json.RawMessage) (json.RawMessage, error) {
			return fmt.Appendf(nil, `{"action":"accept","content":{"approve":%t}}`, *s.approve), nil
		}))
	}
	ticket, err := r.guard.Admit(ctx, s.call, options...)
	defer ticket.Done(ctx, mcpmw.Unknown)
	var result json.RawMessage
	if err == nil && s.result != nil {
		result, err = ticket.Finish(ctx, s.result)
	}
	refusal, refused := errors.AsType[*mcpmw.Violation](err)
	if refused {
		reply := refusal.Reply()
		result = jsonrpc.ErrorObject(reply.RPCCode, reply.Text, reply.Details)
	}
	return result, refusal
}

// checkResult looks for each text as it is, and as a JSON string would hold it.
func (e expectation) checkResult(result json.RawMessage) error {
	holds := func(text string) bool {
		quoted := rawjson.Quote(text)
		return bytes.Contains(result, []byte(text)) || bytes.Contains(result, quoted[1:len(quoted)-1])
	}
	if i := slices.IndexFunc(e.lacks, holds); i >= 0 {
		return fmt.Errorf("expected a result without %q, got %s", e.lacks[i], display.Truncate(string(result), 500))
	}
	for _, text := range e.contains {
		if !holds(text) {
			return fmt.Errorf("expected a result with %q, got %s", text, display.Truncate(string(result), 500))
		}
	}
	return nil
}

func (e expectation) check(got *mcpmw.Violation) error {
	switch {
	case got == nil && e.verdict == allow:
		return nil
	case got == nil:
		return fmt.Errorf("expected %s, but the call was allowed", e.verdict)
	case string(got.Code) != e.verdict && got.Rule == "":
		return fmt.Errorf("expected %s, got %s: %s", e.verdict, got.Code, got.Reason)
	case string(got.Code) != e.verdict:
		return fmt.Errorf("expected %s, got %s from %s: %s", e.verdict, got.Code, got.Rule, got.Reason)
	case e.rule != nil && *e.rule != got.Rule:
		return fmt.Errorf("expected the rule %q, got %q", *e.rule, got.Rule)
	case !strings.Contains(got.Error(), e.message):
		return fmt.Errorf("expected a message with %q, got %q", e.message, got.Error())
	case e.retryAfter != nil && *e.retryAfter != got.RetryAfter:
		return fmt.Errorf("expected a retry after %v, got %v", *e.retryAfter, got.RetryAfter)
	}
	return nil
}

func (r *runner) list(ctx context.Context, s step) error {
	page := make([]json.RawMessage, len(r.tools))
	for i, tool := range r.tools {
		page[i] = tool.JSON()
	}
	keep, err := r.guard.FilterList(ctx, s.call.Caller, page, nil)
	if err != nil {
		return fmt.Errorf("the list was refused: %w", err)
	}

	missing := slices.Clone(s.list)
	var extra []string
	for i, tool := range r.tools {
		if !keep[i] {
			continue
		}
		if at := slices.Index(missing, tool.Name()); at >= 0 {
			missing = slices.Delete(missing, at, at+1)
		} else {
			extra = append(extra, tool.Name())
		}
	}
	switch {
	case len(missing) > 0 && len(extra) > 0:
		return fmt.Errorf("the list lacks %q and also holds %q", missing, extra)
	case len(missing) > 0:
		return fmt.Errorf("the list lacks %q", missing)
	case len(extra) > 0:
		return fmt.Errorf("the list also holds %q", extra)
	}
	return nil
}
