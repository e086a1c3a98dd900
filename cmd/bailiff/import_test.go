package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const interceptPolicy = "version: '1'\ntools:\n  send_parcel:\n    rules:\n      - {name: parcels, rate_limit: 3/day}\n"

func TestImportGivesAPolicyThatPassesCheck(t *testing.T) {
	source := tempFile(t, "old.yaml", interceptPolicy)
	got := bailiff(t, "import", source)
	require.Equal(t, 0, got.status, got.stderr)
	assert.Contains(t, got.stderr, `"refund": "never"`)
	assert.Equal(t, 0, bailiff(t, "check", tempFile(t, "new.json", got.stdout)).status)

	var report importReport
	require.NoError(t, json.Unmarshal([]byte(bailiff(t, "import", "--json", source).stdout), &report))
	assert.Equal(t, "send_parcel", report.Policy.Tools[0].Name)
	assert.NotEmpty(t, report.Notes)
}

func TestImportOverwritesOnlyWhenAsked(t *testing.T) {
	source, out := tempFile(t, "old.yaml", interceptPolicy), tempFile(t, "new.json", "mine")
	got := bailiff(t, "import", source, "--out", out)
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "--force")
	kept, err := os.ReadFile(out)
	require.NoError(t, err)
	assert.Equal(t, "mine", string(kept))

	assert.Equal(t, 0, bailiff(t, "import", source, "--out", out, "--force").status)
	assert.Equal(t, 0, bailiff(t, "check", out).status)
}

func TestImportWritesNothingIfAPartCannotBeCarriedOver(t *testing.T) {
	source, out := tempFile(t, "old.yaml", interceptPolicy+"  send_*: {}\n"), filepath.Join(t.TempDir(), "new.json")
	got := bailiff(t, "import", source, "--out", out)
	assert.Equal(t, 1, got.status)
	assert.Empty(t, got.stdout)
	assert.Contains(t, got.stderr, source+`:6:3: "send_*" would be a pattern`)
	assert.NoFileExists(t, out)
	assert.Contains(t, bailiff(t, "import", "--json", source).stdout, `"faults"`)
}
