package clientconfig

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

const testPolicy = PolicyFolder + "/p.json"

func protect(e *Entry) (Change, bool) { return e.Protect("bailiff", "n", testPolicy), true }

// edited returns a file's bytes after a change to each entry that has one.
func edited(t require.TestingT, path, data string, change func(*Entry) (Change, bool)) string {
	f, err := parseFile(Source{Path: path}, []byte(data))
	require.NoError(t, err, data)
	var changes []Change
	for _, e := range f.Entries {
		if c, ok := change(e); ok {
			changes = append(changes, c)
		}
	}
	result, err := f.with(changes)
	require.NoError(t, err, data)
	return string(result)
}

func TestProtectChangesOnlyTheCommand(t *testing.T) {
	spell := strings.NewReplacer(
		"PROXY", `"proxy", "--name", "n", "--policy", "`+testPolicy+`", "--"`,
		"ADDED", `"proxy", "--name=n", "--policy", "`+testPolicy+`", "--"`,
	)
	for _, c := range []struct{ path, before, after string }{
		{"a.json", `{"servers":{"a":{"args":["é😀"],"command":"\u0078"}}}`, `{"servers":{"a":{"args":[PROXY, "\u0078", "é😀"],"command":"bailiff"}}}`},
		{"a.json", `{"servers":{"a":{"command":"x","args":[ ]}}}`, `{"servers":{"a":{"command":"bailiff","args":[PROXY, "x" ]}}}`},
		{"a.json", `{"servers":{"a":{"command":"x"}}}`, `{"servers":{"a":{"command":"bailiff", "args": [ADDED, "x"]}}}`},
		{
			"a.json",
			"{\"servers\": {\"a\": {\n\t\"command\": \"x\", // mine\n}, \"b\": {\"command\": \"y\", \"args\": [\n  // first\n  \"-y\",\n]}}}",
			"{\"servers\": {\"a\": {\n\t\"command\": \"bailiff\",\n\t\"args\": [ADDED, \"x\"], // mine\n}, \"b\": {\"command\": \"bailiff\", \"args\": [\n  PROXY, \"y\",\n  // first\n  \"-y\",\n]}}}",
		},
		{"a.toml", "[mcp_servers.a]\ncommand = 'C:\\x' # mine\nargs=[true]\n", "[mcp_servers.a]\ncommand = \"bailiff\" # mine\nargs=[PROXY, 'C:\\x', true]\n"},
		{"a.toml", "[mcp_servers]\n a.command = 'x'\n", "[mcp_servers]\n a.command = \"bailiff\"\n a.args = [ADDED, 'x']\n"},
		{"a.toml", "[mcp_servers]\na = { command = 'x' }", "[mcp_servers]\na = { command = \"bailiff\", args = [ADDED, 'x'] }"},
	} {
		want := testenv.AsWindowsSaves(spell.Replace(c.after))
		for encoding, before := range testenv.AsWindowsSaves(c.before) {
			after := edited(t, c.path, before, protect)
			assert.Equal(t, want[encoding], after, encoding)
			assert.Equal(t, before, edited(t, c.path, after, (*Entry).Unprotect), encoding)
		}
	}
}

func TestUnprotectGivesBackAnyLayout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "piece") }
		gap := func() string { return pick("", " ", "\n\t", "\r\n  ", " /* a, ] */ ", " // \"b\" [\n") }
		members := []string{`"command"` + gap() + ":" + gap() + `"x"`, `"env": {}`}
		if items := pick("none", "", `"a"`, `1, "--",`); items != "none" {
			members = append(members, `"args"`+gap()+":"+gap()+"["+gap()+items+gap()+"]")
		}
		text := `{"servers": {"a": {`
		for i, member := range rapid.Permutation(members).Draw(t, "order") {
			text += strings.Repeat(",", min(i, 1)) + gap() + member + gap()
		}
		text += pick("", ",") + "}}}"
		assert.Equal(t, text, edited(t, "a.json", edited(t, "a.json", text, protect), (*Entry).Unprotect))
	})
}

func TestUnprotectKeepsWhatWasEditedSince(t *testing.T) {
	for protected, want := range map[string]string{
		`"args": ["proxy", "--name=n", "--audit", "-", "--policy", "P", "--", "x", "--new"]`: `"command": "x", "args": ["--new"]`,
		"\"args\": [\n\"proxy\",\n\"--name=n\",\n\"--policy\",\n\"P\",\n\"--\",\n\"x\",\n]":  `"command": "x"`,
		`/* mine */ "args": ["proxy", "--name=n", "--policy", "P", "--", "x"]`:               `"command": "x", /* mine */ "args": []`,
		`"args": ["proxy", "--name", "n", "--policy", "P", "--", "x" /* mine */, "--new"]`:   `"command": "x", "args": [ /* mine */"--new"]`,
		`"args": ["proxy", "--name", "n", "--policy", "by-hand.json", "--", "x"]`:            `"command": "bailiff", "args": ["proxy", "--name", "n", "--policy", "by-hand.json", "--", "x"]`,
	} {
		text := `{"servers": {"a": {"command": "bailiff", ` + strings.Replace(protected, "P", testPolicy, 1) + `}}}`
		assert.Equal(t, `{"servers": {"a": {`+want+`}}}`, edited(t, "a.json", text, (*Entry).Unprotect))
	}
}

func TestAConfigurationProtectedByAnEarlierRelease(t *testing.T) {
	data := testenv.Sample(t, "stack-v1.json")
	assert.JSONEq(t, `{"mcpServers": {"notes": {"command": "npx", "args": ["-y", "notes-server"]}, "clock": {"command": "clock-server"}}}`,
		edited(t, "a.json", string(data), (*Entry).Unprotect))
}

func TestAnotherProgramDoesNotPassForTheProxy(t *testing.T) {
	_, ok := entryOf(t, "", `{"command": "other", "args": ["proxy", "--policy", "`+testPolicy+`", "--", "x"]}`).Proxy()
	assert.False(t, ok)
}

func TestApply(t *testing.T) {
	const text = `{"servers": {"a": {"command": "x"}}, "count": 1}`
	dir := t.TempDir()
	target, link := testenv.WriteFile(t, filepath.Join(dir, "dotfiles", "mcp.json"), text), filepath.Join(dir, "mcp.json")
	require.NoError(t, os.Symlink(target, link))
	f, err := Read(Source{Path: link})
	require.NoError(t, err)
	change, _ := protect(f.Entries[0])
	apply := func(backUp func(*File) error) error { return Apply([]Change{change}, backUp) }
	content := func() string {
		data, err := os.ReadFile(target)
		require.NoError(t, err)
		return string(data)
	}

	require.ErrorContains(t, apply(func(*File) error { return errors.New("no room") }), "no room")
	require.ErrorContains(t, apply(func(*File) error { return os.WriteFile(target, []byte(text+" "), 0) }), "another program")
	require.NoError(t, os.Chmod(target, 0o444))
	require.ErrorContains(t, apply(nil), "read-only")
	assert.Equal(t, text+" ", content())

	require.NoError(t, os.Chmod(target, 0o640))
	testenv.WriteFile(t, target, strings.Replace(text, `"x"`, `"y"`, 1))
	require.ErrorContains(t, apply(nil), "edited since")

	later := strings.Replace(text, "1", "2", 1)
	testenv.WriteFile(t, target, later)
	require.NoError(t, apply(func(f *File) error {
		assert.Equal(t, later, string(f.Data))
		return nil
	}))
	assert.Equal(t, edited(t, link, later, protect), content())
	info, err := os.Stat(target)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode())
}
