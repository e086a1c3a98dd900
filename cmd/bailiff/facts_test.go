package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExplainTakesFactsAndTheProxyRefusesToStartWithoutThem(t *testing.T) {
	t.Chdir(t.TempDir())
	overwrite(t, "p.json", `{"version": "1", "default": "allow", "facts": ["order"],
		"all_tools": {"require": [{"conditions": [{"path": "facts.order.owner", "op": "eq", "value": "ann"}]}]}}`)
	for args, want := range map[string]struct {
		status int
		text   string
	}{
		`explain --fact order:={"owner":"ann"} refund`: {0, "allowed"},
		`explain --fact order:={"owner":"bob"} refund`: {1, "facts.order.owner"},
		`explain refund`:                 {2, "give it with --fact order"},
		`explain --fact ordre=1 refund`:  {2, `did you mean "order"`},
		`proxy --state memory -- server`: {2, "only a Go program can supply"},
	} {
		words := strings.Fields(args)
		got := bailiff(t, slices.Insert(words, 1, "--policy", "p.json")...)
		assert.Equal(t, want.status, got.status, args)
		assert.Contains(t, strings.ToLower(got.stdout+got.stderr), strings.ToLower(want.text), args)
	}
}
