package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func score(t *testing.T, rows string) (string, error) {
	path := filepath.Join(t.TempDir(), "rows.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(rows), 0o600))
	var out strings.Builder
	err := run([]string{"-errors", path}, &out)
	return strings.Join(strings.Fields(out.String()), " "), err
}

func TestScore(t *testing.T) {
	require.True(t, row{Server: "beta"}.heldOut())
	require.False(t, row{Server: "git"}.heldOut())
	out, err := score(t, `
{"server": "git", "name": "get_a", "label": "read"}
{"server": "git", "name": "get_b", "label": "write"}
{"server": "git", "name": "c", "description": "Drops it", "label": "destructive"}
{"server": "git", "name": "get_d", "label": "other"}
{"server": "beta", "name": "pay", "label": "not_read"}
{"server": "beta", "name": "get_secret", "label": "not_read"}
`)
	require.NoError(t, err)
	assert.Contains(t, out, "tuning 66.7% (2/3) 50.0% (1/2) 33.3% (1/3) 50.0% (1/2)")
	assert.Contains(t, out, "held out 50.0% (1/2)")
	assert.Contains(t, out, "all 60.0% (3/5)")
	assert.Contains(t, out, "not_read 1 0 0 0 1")
	assert.Contains(t, out, `"get_b" is write, not read.`)
	assert.NotContains(t, out, "get_secret")
}

func TestBadRows(t *testing.T) {
	for rows, want := range map[string]string{"": "no labelled rows", "\n{": "rows.jsonl:2", `{"label":"raed"}`: `"raed"`} {
		_, err := score(t, rows)
		assert.ErrorContains(t, err, want)
	}
}
