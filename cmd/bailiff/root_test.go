package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// ran is how one command line ended.
type ran struct {
	status         int
	stdout, stderr string
}

// bailiff runs a command line in this process.
func bailiff(t *testing.T, args ...string) ran {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return ran{status, stdout.String(), stderr.String()}
}

// tempFile writes a file in a folder of its own and returns its path.
func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), name), content)
}

func TestMisuseExitsWithTwo(t *testing.T) {
	for args, want := range map[string]string{
		"verison":         "Did you mean this?\n  version\n",
		"help grant ad":   `did you mean "add"?`,
		"usage rest":      `did you mean "reset"?`,
		"help verison":    "Did you mean this?",
		"completion bsah": `did you mean "bash"?`,
		"version --loud":  "See 'bailiff version --help'",
		"version --\x1bc": `--\x1bc`,
	} {
		got := bailiff(t, strings.Fields(args)...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}

func TestAnEmptyFlagIsNotOneLeftOut(t *testing.T) {
	t.Chdir(t.TempDir())
	overwrite(t, "tools.json", shopTools)
	overwrite(t, "p.json", checkClean)
	for args, flag := range map[string]string{
		"scan --tools tools.json":      "--policy",
		"scan --tools=tools.json":      "--out",
		"check p.json":                 "--tools",
		"grant add ci":                 "--policy",
		"grant add dana":               "--grants",
		"usage reset --all":            "--state",
		"explain --policy p.json tool": "--name",
		"proxy --policy p.json":        "--tls-cert",
	} {
		got := bailiff(t, append(strings.Fields(args), flag, "")...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, flag+" is empty", args)
	}
	assert.NoFileExists(t, "grants.json")
}

func TestVersion(t *testing.T) {
	got := bailiff(t, "version")
	assert.Contains(t, got.stdout, "bailiff version ")
	assert.Equal(t, got, bailiff(t, "--version"))
}

func TestCompletion(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		got := bailiff(t, "completion", shell)
		assert.Equal(t, 0, got.status)
		assert.Contains(t, got.stdout, shell+" completion")
	}
}

func TestReportsAreSafeOnATerminal(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, writeTable(&out, [][]string{{"NAME", "NOTE"}, {"a\tb", "\x1b[2J"}}))
	printLine(&out, "%s", "c\nd")
	require.NoError(t, writeJSON(&out, "<\u009b>"))
	assert.Equal(t, "NAME  NOTE\na\\tb  \\x1b[2J\nc\\nd\n\"<\\u009b>\"\n", out.String())
}

func TestTheLastOfARepeatedFlagCountsWithAWarning(t *testing.T) {
	t.Chdir(t.TempDir())
	overwrite(t, "strict.json", `{"version": "1", "default": "deny"}`)
	overwrite(t, "open.json", `{"version": "1", "default": "allow"}`)
	got := bailiff(t, "explain", "--policy", "strict.json", "tool", "--policy=open.json", "--scope", "a", "--scope", "b", "--json", "--json")
	assert.Equal(t, 0, got.status)
	assert.Equal(t, "bailiff: warning: --policy takes one value, and the last counts: \"strict.json\" is ignored\n", got.stderr)

	for args, want := range map[string]string{
		"grant --grants a.json list --grants b.json":                          `"a.json"`,
		"proxy --shadow --shadow=false":                                       `"true"`,
		"proxy --grace 1s --grace 2s --grace 3s":                              `"2s"`,
		"usage --state a.db --state b.db":                                     `"a.db"`,
		"usage --state redis://:hunter2@cache:6379 --state b.db":              "the URL at cache:6379",
		"usage --state redis://hunter2:1/x@cache --state b.db":                "the earlier one",
		"usage --state :hunter2@cache:6379 --state b.db":                      "the earlier one",
		"proxy --upstream https://example.com/hunter2?k=hunter2 --upstream b": "the URL at example.com",
		"scan --url example.com/hunter2 --url b":                              "the earlier one",
		"explain --policy open.json --session hunter2 --session b tool":       "the earlier one",
	} {
		got := bailiff(t, strings.Fields(args)...)
		assert.Contains(t, got.stderr, ": "+want+" is ignored", args)
		assert.NotContains(t, got.stderr, "hunter2", args)
	}
	assert.NotContains(t, bailiff(t, "proxy", "--name", "a", "--", "server", "--name", "b").stderr, "ignored")
}
