package editor

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

const commented = `# The shop.
version: 1
default: deny # for now
description: a b
history:  { seen: { window: day } }   # spaced

tools:
  # Anyone may look.
  "list_*": {} # all of them

  cancel: &careful
    action: require_approval
    rate_limit: {max: 20.50, window: day}
  refund: *careful # the same

  # Never in bulk.
  send:
    records:
      - one # first
      - two # second
`

func TestYAMLKeepsWhatTheEditLeavesAlone(t *testing.T) {
	for name, edit := range map[string]struct {
		from, to, yamlFrom, yamlTo string
		lost                       []string
	}{
		"a value": {`"deny"`, `"allow"`, "deny #", "allow #", nil},
		"an empty rule": {
			`"list_*": {}`, `"list_*": {"reason": "no", "7": "010"}`,
			` {} # all of them`, "\n    # all of them\n    reason: \"no\"\n    \"7\": \"010\"", nil,
		},
		"spaces in a string": {`"a b"`, `"ab"`, "a b\nhistory:  { seen: { window: day } }   #", "ab\nhistory: {seen: {window: day}} #", nil},
		"an item":            {`"one",`, ``, "      - one # first\n", "", []string{"# first"}},
		"a rule that another is an alias of": {
			`"require_approval"`, `"deny"`,
			"require_approval\n    rate_limit: {max: 20.50, window: day}\n  refund: *careful # the same",
			"deny\n    rate_limit: {max: 20.50, window: day}\n  refund:\n    # the same\n    action: require_approval\n    rate_limit:\n      max: 20.50\n      window: day", nil,
		},
	} {
		for _, newline := range []string{"\n", "\r\n", "\r"} {
			file, err := NewFile("p.yaml", []byte(strings.ReplaceAll(commented, "\n", newline)))
			require.NoError(t, err)
			source, lost, err := file.rewritten(strings.Replace(file.Text, edit.from, edit.to, 1))
			require.NoError(t, err, name)
			assert.Equal(t, strings.ReplaceAll(strings.Replace(commented, edit.yamlFrom, edit.yamlTo, 1), "\n", newline), source, name)
			assert.Equal(t, edit.lost, lost, name)
		}
	}
}

func TestAnyTextCanBeWrittenAsYAML(t *testing.T) {
	file, err := Open(filepath.Join(testenv.Root(t), "testdata", "formats", "policy-v1.yaml"))
	require.NoError(t, err)
	for _, text := range []string{"", "on", "~", "1_000", "0x1F", "2030-01-07", "*", "a: b # c", " a\n\n b\n", "\t\u202e\x00", "<<", "é😀", "a\n# b\nc"} {
		quoted, err := json.Marshal(text)
		require.NoError(t, err)
		for _, old := range []string{`"Too many runs."`, `"A deployment needs approval."`, `"^[a-z <>]*$"`, `"Run the tests first."`, `"deploy"`} {
			require.Contains(t, file.Text, old)
			edited := strings.Replace(file.Text, old, string(quoted), 1)
			source, _, err := file.rewritten(edited)
			require.NoError(t, err, "%s for %s", quoted, old)
			again, err := NewFile(file.Name, []byte(source))
			require.NoError(t, err)
			assert.JSONEq(t, edited, again.Text)
		}
	}
}
