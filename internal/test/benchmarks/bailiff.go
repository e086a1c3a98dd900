package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

var ci = policy.Caller{Grant: "ci"}

func newBailiff(r rule) (decider, error) {
	if r.custom != nil {
		return r.custom()
	}
	return admitting(newGuard(r.policy("")))
}

// policy returns the rule as a document. suffix ends each tool's name.
func (r rule) policy(suffix string) []byte {
	tools := make([]string, r.toolCount())
	for i := range tools {
		tools[i] = fmt.Sprintf(`%q: {%s}`, toolName(i)+suffix, forTool(i, r.bailiff))
	}
	return []byte(`{"version": "1", "default": "deny", "tools": {` + strings.Join(tools, ",") + `}}`)
}

func newGuard(document []byte, options ...mcpmw.Option) (*mcpmw.Guard, error) {
	p, err := policy.Parse(document)
	if err != nil {
		return nil, err
	}
	return mcpmw.New(p, options...)
}

func admitting(guard *mcpmw.Guard, err error) (decider, error) {
	return func(tool string, arguments []byte) bool {
		return admit(guard, policy.Call{Tool: tool, Arguments: arguments, Caller: ci}) == nil
	}, err
}

func admit(guard *mcpmw.Guard, call policy.Call) error {
	ctx := context.Background()
	ticket, err := guard.Admit(ctx, call)
	if err == nil {
		ticket.Done(ctx, mcpmw.Succeeded)
	}
	return err
}

// finish admits a call, and returns what may be sent of its result.
func finish(guard *mcpmw.Guard, tool string, arguments, result []byte) ([]byte, error) {
	ctx := context.Background()
	ticket, err := guard.Admit(ctx, policy.Call{Tool: tool, Arguments: arguments, Caller: ci}, mcpmw.CanJudgeResults())
	if err != nil {
		return nil, err
	}
	return ticket.Finish(ctx, result)
}

func newValidating() (decider, error) {
	tools, err := policy.ParseDefinitions(fmt.Appendf(nil, `[{"name": %q, "inputSchema": %s}]`, toolName(0), refundSchema))
	if err != nil {
		return nil, err
	}
	list := func(context.Context, policy.Caller) ([]*policy.Definition, error) { return tools, nil }
	return admitting(newGuard(rule{bailiff: `"validate_args": true`}.policy(""), mcpmw.WithDefinitions(list)))
}

func newRedacting() (decider, error) {
	guard, err := newGuard(rule{bailiff: `"result": {"redact": [{"detect": ["secret", "card", "email"]}]}`}.policy(""))
	return func(tool string, result []byte) bool {
		sent, err := finish(guard, tool, nil, result)
		return err == nil && bytes.Equal(sent, result)
	}, err
}

// newContaining sends mail for a caller who has read outside text.
func newContaining() (decider, error) {
	tools, err := policy.ParseDefinitions([]byte(`[
		{"name": "read_inbox", "description": "Returns the new mail.", "inputSchema": {"type": "object"}},
		{"name": "send_mail", "description": "Sends a mail.",
		 "inputSchema": {"type": "object", "required": ["to"], "properties": {"to": {"type": "string"}, "body": {"type": "string"}}}}]`))
	if err != nil {
		return nil, err
	}
	document := classify.Recommend(tools, classify.Contain())
	for _, tool := range document.Tools {
		for i := range tool.Rule.Limits {
			tool.Rule.Limits[i].Max = "9e11" // still charged, but never reached
		}
	}
	p, err := document.Compile()
	if err != nil {
		return nil, err
	}
	guard, err := mcpmw.New(p)
	if err != nil {
		return nil, err
	}
	result := fmt.Appendf(nil, textResult, "Done.")
	_, err = finish(guard, "read_inbox", nil, result)
	return func(_ string, arguments []byte) bool {
		_, err := finish(guard, "send_mail", arguments, result)
		return err == nil
	}, errors.Join(err, guard.Vouch(context.Background(), ci, "Send ann@example.com a link to https://example.com/orders please."))
}

// floor only checks that an input is well-formed JSON with no repeated key,
// which any safe engine must do.
func floor(in input) job {
	return repeat(func() error {
		if !jsontext.Value(in.json).IsValid() {
			return fmt.Errorf("%s is not JSON", in.name)
		}
		return nil
	})
}
