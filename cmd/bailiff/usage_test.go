package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUsageOfTheAnonymousGrantIsNotWhatAllShare(t *testing.T) {
	t.Setenv("BAILIFF_STATE", filepath.Join(t.TempDir(), "state.db"))
	session, _ := openStdioProxy(t, nil, "--name", "bank", "--policy", tempFile(t, "p.yaml", `version: 1
default: allow
history: {seen: {window: day}}
all_tools:
  records: [seen]
  limits:
    - {counter: own, window: day, max: 5}
    - {counter: ours, window: day, max: 5, scope: server}
    - {counter: everyones, window: day, max: 5, scope: global}
`))
	callTool(t, session, "echo")

	assert.Regexp(t, `^SERVER.*\nbank +own .*\n$`, succeed(t, "usage", "reset", "--grant", ""))
	assert.Regexp(t, `^SERVER.*\n- +everyones .*\nbank +ours .*\nbank +seen .*\n$`, succeed(t, "usage"))
	assert.Equal(t, ran{1, "Only history matches; add --history to forget it.\n", ""}, bailiff(t, "usage", "reset", "--counter", "seen"))
}
