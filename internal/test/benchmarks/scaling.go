package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/toolbailiff/bailiff/policy"
)

// Each growth prepares a job for a size, and is measured at base and ten times that.
var growths = []struct {
	name    string
	base    int
	prepare func(size int) (job, error)
}{
	{"Loading a policy, by tools", 1000, loadPolicy},
	{"A call, by patterns in the policy", 100, callUnderPatterns},
	{"A call, by bytes of note", 64 << 10, callWith(withNote, refundPolicy(1, ""))},
	{"A call, by bytes of keys", 64 << 10, callWith(withKeys, refundPolicy(1, ""))},
	{"A call, by bytes of records that a rule reads", 32 << 10, callWith(withRecords, []byte(everyRecordPolicy))},
	{"Classifying and filtering a list, by tools", 100, filterNewList},
	{"A first call from each caller, by callers", 10_000, meetCallers},
}

const everyRecordPolicy = `{"version": "1", "default": "allow", "all_tools": {
	"require": [{"conditions": [{"path": "args.items[*].price", "op": "lte", "value": 20}]}]}}`

func measureScaling(w io.Writer, s schedule) error {
	s.rounds = (s.rounds + 4) / 5 // the largest jobs overrun their turns
	writeHeader(w, "Work", "Size", "Time", "At ten times", "Ratio", "Bytes allocated", "At ten times", "Ratio")
	for _, growth := range growths {
		var jobs []job
		for _, size := range []int{growth.base, 10 * growth.base} {
			j, err := growth.prepare(size)
			if err != nil {
				return fmt.Errorf("%s: %w", growth.name, err)
			}
			jobs = append(jobs, j)
		}
		costs, err := s.measure(jobs...)
		if err != nil {
			return fmt.Errorf("%s: %w", growth.name, err)
		}
		small, large := costs[0], costs[1]
		writeRow(w, growth.name, fmt.Sprint(growth.base),
			duration(small.nanoseconds), duration(large.nanoseconds), times(large.nanoseconds, small.nanoseconds),
			fmt.Sprintf("%.0f", small.bytes), fmt.Sprintf("%.0f", large.bytes), times(large.bytes, small.bytes))
	}
	return nil
}

func loadPolicy(tools int) (job, error) {
	document := refundPolicy(tools, "")
	return repeat(func() error {
		_, err := policy.Parse(document)
		return err
	}), nil
}

func callUnderPatterns(patterns int) (job, error) {
	return callWith(withNote, refundPolicy(patterns, "*"))(150)
}

func callWith(arguments func(size int) []byte, document []byte) func(size int) (job, error) {
	return func(size int) (job, error) {
		guard, err := newGuard(document)
		call := policy.Call{Tool: toolName(0), Arguments: arguments(size)}
		return repeat(func() error { return admit(guard, call) }), err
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
