package state_test

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/state"
)

func TestDefaultIsAFileInTheStateFolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_STATE_HOME", dir)
	st, err := state.Open("")
	require.NoError(t, err)
	assert.True(t, st.Queue.Shared())
	require.NoError(t, st.Close())
	assert.FileExists(t, filepath.Join(dir, "bailiff", "state.db"))
}

func TestBadLocations(t *testing.T) {
	dir := t.TempDir()
	notes := filepath.Join(dir, "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("These are my notes, and no database."), 0o600))
	for location, want := range map[string]string{
		"memory":                             "private to its proxy",
		filepath.Join(dir, "typo.db"):        "no state file",
		notes:                                "notes.txt",
		"postgres://u:hunter2@localhost/db":  "redis://",
		"redis://u:hunter2@localhost:port/0": "malformed",
	} {
		_, err := state.OpenExisting(location)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.NoFileExists(t, filepath.Join(dir, "typo.db"))
}

func TestSlipsMakeNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for location, want := range map[string]string{"cache:6379": "redis://", "~/state.db": "full path"} {
		_, err := state.Open(location)
		assert.ErrorContains(t, err, want)
	}
	st, err := state.Open("Memory")
	require.NoError(t, err)
	assert.False(t, st.Queue.Shared())

	made, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Empty(t, made)
}

func TestNames(t *testing.T) {
	nameIn := func(dir string, argv ...string) string {
		t.Chdir(dir)
		return state.NameOfCommand(argv)
	}
	a, b := t.TempDir(), t.TempDir()
	for _, dir := range []string{a, b} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "server.js"), nil, 0o600))
	}

	files := []string{"npx", "-y", "@modelcontextprotocol/server-filesystem", "/notes"}
	assert.Regexp(t, `^server-filesystem-[0-9a-f]{8}$`, nameIn(a, files...))
	assert.Equal(t, nameIn(a, files...), nameIn(b, files...), "one server in two windows")
	assert.NotEqual(t, nameIn(a, files...), nameIn(a, append(files, "/work")...))
	assert.NotEqual(t, nameIn(a, "node", "server.js"), nameIn(b, "node", "server.js"))
	assert.NotEqual(t, nameIn(a, "./server.js"), nameIn(b, "./server.js"))
	assert.Regexp(t, `^db-server-[0-9a-f]{8}$`, nameIn(a, "db-server", "hunter2"))
	assert.Regexp(t, `^uvx-[0-9a-f]{8}$`, nameIn(a, "uvx", "--index", "https://u:hunter2@example.com", "server"))
	assert.Regexp(t, `^example.com-[0-9a-f]{8}$`, state.NameOfURL(&url.URL{Scheme: "https", Host: "example.com:8443", Path: "/hunter2"}))
}
