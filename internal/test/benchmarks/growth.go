package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/policy"
)

// Each growth prepares a job for a size, and is measured at base and ten times that.
var growths = []struct {
	name    string
	base    int
	prepare func(size int) (job, error)
}{
	{"load/tools", 1000, loadPolicy},
	{"call/name-patterns", 100, callUnderPatterns},
	{"call/note-bytes", large, callWith(withNote, refund(1).policy(""))},
	{"call/key-bytes", large, callWith(withKeys, refund(1).policy(""))},
	{"call/record-bytes", large / 2, callWith(withRecords, []byte(everyRecordPolicy))},
	{"validate_args/record-bytes", large, decideOn(newValidating, withRecords, true)},
	{"result/prose-bytes", large, decideOn(newRedacting, func(size int) []byte { return filled(textResult, prose, size) }, true)},
	{"result/redacted-bytes", large, decideOn(newRedacting, withAddresses, false)},
	{"values/in-one-call", 100, func(size int) (job, error) { return lookUp(size, size) }},
	{"values/remembered", 1000, func(size int) (job, error) { return lookUp(1, size) }},
	{"compare/tools", 100, comparing(func(size int) string { return string(refund(size).policy("")) })},
	{"compare/name-patterns", 30, comparing(func(size int) string { return string(refund(size).policy("*")) })},
	{"compare/restrictions", 30, comparing(inPolicy(`"restrictions": [%s]`, `{"tools": ["tool#"], `+condition("require", "args.n", "lte", "1#")+`}`))},
	{"compare/entries", 10, comparing(inPolicy(`"all_tools": {"require": [%s]}`, `{"conditions": [{"path": "args.n#", "op": "lte", "value": 1#}]}`))},
	{"list/tools", 100, filterNewList},
	{"store/new-callers", 10_000, meetCallers},
}

const everyRecordPolicy = `{"version": "1", "default": "allow", "all_tools": {
	"require": [{"conditions": [{"path": "args.items[*].price", "op": "lte", "value": 20}]}]}}`

func measureGrowth(w io.Writer, o options) error {
	o.rounds = (o.rounds + 2) / 3 // the largest jobs overrun their turns
	writeHeader(w, "Row", "Size", "Time", "At ten times", "Ratio", "Bytes allocated", "At ten times", "Ratio")
	for _, growth := range growths {
		name := "growth/" + growth.name
		if !o.rows.MatchString(name) {
			continue
		}
		var jobs []job
		for _, size := range []int{growth.base, 10 * growth.base} {
			j, err := growth.prepare(size)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			jobs = append(jobs, j)
		}
		costs, err := o.measure(jobs...)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		one, ten := costs[0], costs[1]
		writeRow(w, name, fmt.Sprint(growth.base),
			duration(one.nanoseconds), duration(ten.nanoseconds), times(ten.nanoseconds, one.nanoseconds),
			fmt.Sprintf("%.0f", one.bytes), fmt.Sprintf("%.0f", ten.bytes), times(ten.bytes, one.bytes))
	}
	return nil
}

func loadPolicy(tools int) (job, error) {
	document := refund(tools).policy("")
	return repeat(func() error {
		_, err := policy.Parse(document)
		return err
	}), nil
}

func callUnderPatterns(patterns int) (job, error) {
	return callWith(withNote, refund(patterns).policy("*"))(small)
}

func callWith(arguments func(size int) []byte, document []byte) func(size int) (job, error) {
	return func(size int) (job, error) {
		guard, err := newGuard(document)
		call := policy.Call{Tool: toolName(0), Arguments: arguments(size)}
		return repeat(func() error { return admit(guard, call) }), err
	}
}

func decideOn(newDecider func() (decider, error), content func(size int) []byte, allowed bool) func(size int) (job, error) {
	return func(size int) (job, error) {
		decide, err := newDecider()
		return rule{}.job(decide, input{name: fmt.Sprint(size, " bytes"), json: content(size), refused: !allowed}), err
	}
}

// lookUp has a call look for some values, and remember them again, among those that a history keeps.
func lookUp(asked, kept int) (job, error) {
	guard, err := newGuard([]byte(`{"version": "1", "default": "allow", "history": {"known": {"window": "day"}}, "all_tools": {
		"remembers": [{"history": "known", "value": "args.to[*]"}], ` + condition("require", "args.to[*]", "seen_in", `"known"`) + `}}`))
	for values := range slices.Chunk(strings.Split(listed("user#", kept), ","), 1000) {
		if err == nil {
			err = guard.Remember(context.Background(), ci, "known", values...)
		}
	}
	call := policy.Call{Tool: "send", Caller: ci, Arguments: []byte(`{"to":[` + listed(`"user#"`, asked) + `]}`)}
	return repeat(func() error { return admit(guard, call) }), err
}

func inPolicy(form, item string) func(size int) string {
	return func(size int) string {
		return `{"version": "1", "default": "allow", ` + fmt.Sprintf(form, listed(item, size)) + "}"
	}
}

// comparing compares a policy with one in which every bound is looser.
func comparing(document func(size int) string) func(size int) (job, error) {
	return func(size int) (job, error) {
		strict, errStrict := policy.Parse([]byte(strings.ReplaceAll(document(size), `"lte"`, `"lt"`)))
		loose, errLoose := policy.Parse([]byte(document(size)))
		return repeat(func() error {
			if verdict := policy.Compare(strict, loose).Verdict; verdict != policy.Looser {
				return fmt.Errorf("the verdict at size %d is %s", size, verdict)
			}
			return nil
		}), errors.Join(errStrict, errLoose)
	}
}

// filterNewList uses a new guard every time, so that nothing is cached.
func filterNewList(size int) (job, error) {
	tools, want := make([]json.RawMessage, size), make([]bool, size)
	for i := range tools {
		verb := [...]string{"get", "delete"}[i%2]
		tools[i] = fmt.Appendf(nil, `{"name": "%s_order_%d", "description": "%[1]s an order.",
			"inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}}}`, verb, i)
		want[i] = verb == "get"
	}
	return repeat(func() error {
		guard, err := newGuard([]byte(`{"version": "1", "default": "deny", "list": "callable", "categories": {"read": {}}}`))
		if err != nil {
			return err
		}
		keep, err := guard.FilterList(context.Background(), policy.Caller{}, tools, nil)
		if err == nil && !slices.Equal(keep, want) {
			err = fmt.Errorf("the wrong tools of %d were kept", size)
		}
		return err
	}), nil
}

func meetCallers(size int) (job, error) {
	calls := make([]policy.Call, size)
	for i := range calls {
		calls[i] = policy.Call{Tool: "t", Caller: policy.Caller{Grant: callerName(i)}}
	}
	return repeat(func() error {
		guard, err := newGuard([]byte(`{"version": "1", "default": "allow", "all_tools": {"limits": [{"counter": "c", "max": 1, "window": "hour"}]}}`))
		for i := 0; i < size && err == nil; i++ {
			err = admit(guard, calls[i])
		}
		return err
	}), nil
}
