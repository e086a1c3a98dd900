package policy_test

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/ratelimit"
)

const fuzzedMembers = `"hide": ["x*"], "history": {"h": {"window": 1}}, "tools": {
	"mux": {"forwards": {"tool": "args.calls[*].tool", "arguments": "args.calls[*].args"}, "records": ["h"]},
	"t": {"validate_args": true,
		"require": [{"conditions": [
			{"path": "args.kind", "op": "in", "value": ["a", "b"], "optional": true},
			{"path": "args.files[*].path", "op": "path_within", "value": "/pub", "optional": true}]}],
		"deny_if": [
			{"conditions": [{"path": "args.sum", "op": "gt", "value": 100}]},
			{"conditions": [{"path": "args.opts.sudo", "op": "eq", "value": true}]},
			{"conditions": [{"path": "args.note", "op": "regex", "value": "(?i)drop"}]}],
		"approval_if": [{"conditions": [{"path": "history.h", "op": "gt", "value": 2}]}],
		"limits": [{"counter": "c", "max": 1000, "window": 1, "increment_from": "args.sum", "per": "args.kind"}]}}`

// FuzzEvaluate checks that whatever is allowed satisfies the policy as a tool
// would see it: decoded by encoding/json into a struct, which ignores case and
// lets the last of two keys win.
func FuzzEvaluate(f *testing.F) {
	for _, arguments := range []string{
		`{"sum": 99.5, "kind": "b", "note": "ok", "opts": {"sudo": false}, "files": [{"path": "/pub/a/../b"}]}`,
		`{"sum": 1, "ſum": 900, "\u212aind": "c"}`, `{"opts": {"sudo": true}, "opts": {}}`, `{"sum": 1e2, "note": "DR\u004fP"}`, `null`,
	} {
		f.Add("t", arguments)
		quoted, _ := json.Marshal(arguments)
		f.Add("mux", `{"calls": [{"tool": "t", "args": `+arguments+`}, {"tool": "mux", "args": {"calls": [{"tool": "t", "args": `+string(quoted)+`}]}}]}`)
	}
	p := policyOf(f, "deny", fuzzedMembers)
	facts := factsWithSchema(f, `{"properties": {"sum": {"default": 0}, "kind": {"default": "a"}, "more": {"anyOf": [{"$ref": "#"}, {"items": {"$ref": "#"}}]}}}`)
	facts.History = map[string]int64{"h": 0}

	f.Fuzz(func(t *testing.T, tool, arguments string) {
		call := callOf(tool, arguments)
		d := p.Evaluate(call, facts)
		require.Equal(t, arguments, string(call.Arguments))
		require.Equal(t, d, p.Explain(call, facts).Decision)
		if !d.Allowed() {
			require.NotEmpty(t, d.Code)
			require.NotEmpty(t, d.Reason)
			return
		}
		var charged ratelimit.Amount
		for _, charge := range d.Charges {
			if charge.History == "" {
				charged += charge.Amount
			}
		}
		require.GreaterOrEqual(t, float64(charged)/float64(ratelimit.Unit)+1e-9, runAsATool(t, tool, call.Arguments))
	})
}

// runAsATool checks what the tool receives, and returns the sum that it spends.
func runAsATool(t *testing.T, tool string, raw json.RawMessage) (spent float64) {
	if len(raw) == 0 {
		raw = []byte("{}")
	}
	if tool == "mux" {
		return runAsAMultiplexer(t, raw)
	}
	require.Equal(t, "t", tool)
	var args struct {
		Sum        float64
		Kind, Note string
		Opts       struct{ Sudo bool }
		Files      []struct{ Path *string }
	}
	require.NoError(t, json.Unmarshal(raw, &args))
	require.True(t, 0 <= args.Sum && args.Sum <= 100)
	require.Contains(t, []string{"", "a", "b"}, args.Kind)
	require.False(t, args.Opts.Sudo)
	require.NotContains(t, strings.ToLower(args.Note), "drop")
	for _, file := range args.Files {
		require.True(t, file.Path == nil || strings.HasPrefix(path.Clean(*file.Path)+"/", "/pub/"))
	}
	return args.Sum
}

func runAsAMultiplexer(t *testing.T, raw json.RawMessage) (spent float64) {
	var args struct {
		Calls []struct {
			Tool string
			Args json.RawMessage
		}
	}
	require.NoError(t, json.Unmarshal(raw, &args))
	for _, call := range args.Calls {
		var text string
		if json.Unmarshal(call.Args, &text) == nil {
			call.Args = []byte(text)
		}
		spent += runAsATool(t, call.Tool, call.Args)
	}
	return spent
}
