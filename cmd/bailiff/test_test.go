package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

func TestTestCommand(t *testing.T) {
	sample := contentOf(t, "../../testdata/formats/policytest-v1.json")
	t.Chdir(t.TempDir())
	for _, text := range testenv.AsWindowsSaves(sample) {
		overwrite(t, "good.json", text)
		assert.Equal(t, "ok    refunds à la carte\n1 passed, 0 failed\n", succeed(t, "test", "go*.json"))
	}

	overwrite(t, "fails.yaml", "tests:\n- name: closed\n  policy: {version: 1, default: allow}\n  steps:\n  - {tool: a, expect: denied}\n")
	overwrite(t, "empty.yaml", "")
	assert.Equal(t, ran{status: 1, stdout: "FAIL  closed\n      fails.yaml:5:5: step 1: a: expected denied, but the call was allowed\n0 passed, 1 failed\n"},
		bailiff(t, "test", "fails.yaml"))
	assert.Equal(t, 1, bailiff(t, "test", "good.json", "empty.yaml").status)
	assert.Equal(t, 2, bailiff(t, "test", "good.json", "gone.json").status)
	assert.Equal(t, 2, bailiff(t, "test").status)

	var report testReport
	require.NoError(t, json.Unmarshal([]byte(bailiff(t, "test", "--json", "empty.yaml", "fails.yaml", "good.json").stdout), &report))
	assert.Equal(t, []int{1, 1}, []int{report.Passed, report.Failed})
	assert.Equal(t, 5, report.Tests[0].Failures[0].Line)
	assert.Equal(t, "empty.yaml", report.Faults[0].File)
}
