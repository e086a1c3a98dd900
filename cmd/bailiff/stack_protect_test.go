package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProtectSaysWhatItCannotGuard(t *testing.T) {
	home := emptyHome(t)
	remote, contacted := mockRegistry(t, "{}", "")
	path := configure(t, home, "a.json", `{"servers": {
		"mail": {"command": SELF, "args": ["as-mailer", "--api-key=tulips-too"], ENV},
		"remote": {"url": "`+remote+`"},
		"crashes": {"command": SELF, "args": ["as-mailer", "crash"], ENV},
		"asks": {"command": SELF, "args": ["${input:key}"]},
		"joined": {"command": "no-such-mcp-server -y"},
		"trial": {"command": "bailiff", "args": ["proxy", "--shadow", "--policy", "mine.json", "--", SELF, "as-server"]},
		"by hand": {"command": "bailiff", "args": ["proxy", "--policy", "mine.json", "--", SELF, "as-server"]}
	}}`)
	before := contentOf(t, path)

	plan := stackJSON[editPlan](t, 1, "stack", "protect", path, "--state", "shared.db", "--ask-client", "--trust", "example.com")
	require.Len(t, plan.Changes, 1)
	assert.Contains(t, plan.Changes[0].After, filepath.Join(home, "shared.db")+" --ask-client -- ")
	assert.Contains(t, plan.Changes[0].Notes, "Hidden: add")
	assert.Contains(t, contentOf(t, plan.Changes[0].Policy), "example")
	assert.NotContains(t, contentOf(t, plan.Changes[0].Policy), "tulips")
	succeed(t, "check", plan.Changes[0].Policy)
	reasons := map[string]string{}
	for _, u := range plan.Unchanged {
		reasons[u.Name] = u.Reason
	}
	for name, want := range map[string]string{
		"remote": "--upstream URL", "crashes": "cannot log in with ***", "asks": "$BAILIFF_INPUT_KEY", "joined": `to "args"`,
		"by hand": "already protected", "trial": "refuses nothing",
	} {
		assert.Contains(t, reasons[name], want)
	}
	assert.Empty(t, contacted.String())
	assert.Equal(t, before, contentOf(t, plan.Written[1].Backup))

	assert.Contains(t, succeed(t, "stack", "unprotect", path), "put in by hand")
	assert.Equal(t, before, contentOf(t, path))
}

func TestProtectNeverAcceptsChangedToolsByItself(t *testing.T) {
	home := emptyHome(t)
	path := configure(t, home, ".cursor/mcp.json", mailerConfig)
	other := configure(t, home, ".gemini/settings.json", mailerConfig)
	before := contentOf(t, path)
	plan := stackJSON[editPlan](t, 0, "stack", "protect")
	policy, protected := plan.Changes[0].Policy, contentOf(t, path)
	assert.Equal(t, protected, contentOf(t, other), "the two clients share a policy and counters")
	pinned := contentOf(t, policy)

	t.Setenv("UPDATE", " Now faster.")
	assert.Empty(t, stackJSON[editPlan](t, 0, "stack", "protect").Written)
	assert.Equal(t, "start\n", contentOf(t, "diary"))
	assert.Contains(t, succeed(t, "stack", "--yes"), "its tools have changed")

	succeed(t, "stack", "unprotect")
	assert.Contains(t, succeed(t, "stack", "protect", "--yes"), "Its tools have changed")
	assert.Equal(t, pinned, contentOf(t, policy))

	require.NoError(t, os.Remove(policy))
	succeed(t, "stack", "protect", "--yes")
	assert.NotEqual(t, pinned, contentOf(t, policy))
	assert.Equal(t, protected, contentOf(t, path))

	addOwn := strings.NewReplacer(`{"mcpServers": {`, "// mine\n"+`{"mcpServers": {"new": {"command": "x"}, `)
	overwrite(t, path, addOwn.Replace(protected))
	succeed(t, "stack", "unprotect")
	assert.Equal(t, addOwn.Replace(before), contentOf(t, path))
	assert.Contains(t, succeed(t, "stack", "unprotect"), "nothing to change")
}

func TestServersThatDifferOnlyInTheirSettingsGetAPolicyEach(t *testing.T) {
	home := emptyHome(t)
	for client, update := range map[string]string{".cursor/mcp.json": "a", ".gemini/settings.json": "b"} {
		configure(t, home, client, `{"mcpServers": {"../Mail": {"command": SELF, "args": ["as-mailer"], "env": {"UPDATE": "`+update+`"}}}}`)
	}
	changes := stackJSON[editPlan](t, 0, "stack", "protect").Changes
	assert.Regexp(t, `stack-policies.mail-\w{8}\.json$`, changes[0].Policy)
	assert.NotEqual(t, contentOf(t, changes[0].Policy), contentOf(t, changes[1].Policy))
}
