package testenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// ReadFile returns what is in the file at the joined path.
func ReadFile(tb testing.TB, path ...string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(tb, err)
	return data
}

// WriteFile writes a private file, with the folders above it, and returns its path.
func WriteFile(tb testing.TB, path, text string) string {
	tb.Helper()
	require.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Sample returns a file of testdata/formats. Each was written by an earlier
// version, and must never be written again.
func Sample(tb testing.TB, name string) []byte {
	tb.Helper()
	return ReadFile(tb, Root(tb), "testdata", "formats", name)
}
