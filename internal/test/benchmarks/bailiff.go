package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func newBailiff(tools int) (decider, error) {
	guard, err := newGuard(refundPolicy(tools, ""))
	if err != nil {
		return nil, err
	}
	return func(tool string, arguments []byte) bool {
		return admit(guard, policy.Call{Tool: tool, Arguments: arguments, Caller: policy.Caller{Grant: "ci"}}) == nil
	}, nil
}

// refundPolicy returns the workload's policy. suffix ends each tool's name.
func refundPolicy(tools int, suffix string) []byte {
	rules := make([]string, tools)
	for i := range rules {
		rules[i] = fmt.Sprintf(`%q: {
			"require": [{"conditions": [
				{"path": "args.amount", "op": "lte", "value": %d},
				{"path": "args.currency", "op": "in", "value": ["usd", "eur", "gbp"]}]}],
			"deny_if": [{"conditions": [{"path": "args.note", "op": "regex", "value": %q}]}]}`, toolName(i)+suffix, boundOf(i), notePattern)
	}
	return []byte(`{"version": "1", "default": "deny", "tools": {` + strings.Join(rules, ",") + `}}`)
}

func newGuard(document []byte, options ...mcpmw.Option) (*mcpmw.Guard, error) {
	p, err := policy.Parse(document)
	if err != nil {
		return nil, err
	}
	return mcpmw.New(p, options...)
}

func admit(guard *mcpmw.Guard, call policy.Call) error {
	ctx := context.Background()
	ticket, err := guard.Admit(ctx, call)
	if err == nil {
		ticket.Done(ctx, mcpmw.Succeeded)
	}
	return err
}

// floor only checks that the arguments are well-formed JSON with no repeated
// key, which any safe engine must do.
func floor(_ string, arguments []byte) bool { return jsontext.Value(arguments).IsValid() }
