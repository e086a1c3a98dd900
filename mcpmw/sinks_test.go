package mcpmw_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
)

// sharedLog returns a way to open one audit file as another process would, and one to read its lines.
func sharedLog(t *testing.T) (open func() *os.File, lines func() []string) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	open = func() *os.File {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		require.NoError(t, err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	return open, func() []string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	}
}

func TestALineThatAnotherProcessToreDoesNotSpoilTheNext(t *testing.T) {
	open, lines := sharedLog(t)
	other, sink := open(), mcpmw.JSONLinesSink(open())
	for _, before := range []string{`{"to`, "", "{}\n", `{"to`} {
		_, err := other.WriteString(before)
		require.NoError(t, err)
		require.NoError(t, sink.Audit(t.Context(), mcpmw.Record{Tool: "ours"}))
	}
	got := lines()
	ours := got[1]
	assert.True(t, json.Valid([]byte(ours)))
	assert.Equal(t, []string{`{"to`, ours, ours, "{}", ours, `{"to`, ours}, got)
}

func TestWritersOfOneFileLeaveOnlyWholeLines(t *testing.T) {
	open, lines := sharedLog(t)
	var writers sync.WaitGroup
	for range 4 {
		sink := mcpmw.JSONLinesSink(open())
		writers.Go(func() {
			for range 100 {
				assert.NoError(t, sink.Audit(t.Context(), mcpmw.Record{Reason: strings.Repeat("x", 5000)}))
			}
		})
	}
	writers.Wait()
	require.Equal(t, 400, len(lines()))
	for _, line := range lines() {
		require.True(t, json.Valid([]byte(line)))
	}
}
