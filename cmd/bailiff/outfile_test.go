package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestForceLosesNoInputAndLeavesNoPartOfTheOutput(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	inputs := map[string]string{"tools.json": shopTools, "policy.json": checkClean, "old.yaml": interceptPolicy}
	for name, text := range inputs {
		overwrite(t, name, text)
	}
	const scan = "scan --force --tools tools.json --policy policy.json "
	for args, want := range map[string]string{
		scan + "--out ./tools.json":       "is an input",
		scan + "--html tools.json":        "is an input",
		scan + "--html policy.json":       "is an input",
		scan + "--save-tools policy.json": "is an input",
		scan + "--out new.json --html ../" + filepath.Base(dir) + "/./new.json": "two outputs",
		scan + "--out new.json --html .":                                        "it is a folder",
		scan + "--out -":                                                        "a file's name",
		"import old.yaml --force --out ./old.yaml":                              "is an input",
		"import old.yaml --out -":                                               "a file's name",
	} {
		got := bailiff(t, strings.Fields(args)...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want, args)
	}
	for name, text := range inputs {
		assert.Equal(t, text, contentOf(t, name))
	}
	assert.NoFileExists(t, "new.json")
	assert.NoFileExists(t, "-")

	assert.Equal(t, 1, bailiff(t, strings.Fields(scan+"--out policy.json --save-tools tools.json")...).status)
	assert.Contains(t, succeed(t, strings.Fields(scan)...), "No drift")
}
