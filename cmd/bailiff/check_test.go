package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

const (
	checkClean  = `{"version": "1", "default": "deny", "tools": {"delete_user": {}, "get_usr": {}}, "resources": {"default": "deny"}, "prompts": {"default": "deny"}}`
	checkFaulty = "{\"version\": \"1\",\n \"default\": \"denny\", \"tools\": {\"\\u001b[2J\": {\"acton\": 1}}}"
	checkWarned = "version: 1\ndefault: deny\nall_tools:\n  rate_limit: {max: 5, window: hour}\n"
)

func TestCheckReportsEachFile(t *testing.T) {
	clean, faulty, warned := tempFile(t, "a.json", checkClean), tempFile(t, "b.json", checkFaulty), tempFile(t, "c.yml", checkWarned)
	assert.Equal(t, ran{0, clean + ": ok\n", ""}, bailiff(t, "check", clean))

	got := bailiff(t, "check", faulty, warned, clean)
	assert.Equal(t, 1, got.status)
	assert.Contains(t, got.stdout, faulty+`:2:2: "default" must be "allow" or "deny", not "denny" (did you mean "deny"?)`)
	assert.Contains(t, got.stdout, warned+":4:3: warning: this counts each session apart")
	assert.Contains(t, got.stdout, "[renewable-limit]\n"+clean+": ok\n")
	assert.NotContains(t, got.stdout, "\x1b")
}

func TestPatternsExpandUnlessTheyNameAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	overwrite(t, "a1.json", checkClean)
	overwrite(t, "a[1].json", checkClean)
	assert.Equal(t, "a1.json: ok\na[1].json: ok\n", succeed(t, "check", "a*.json"))
	assert.Equal(t, "a[1].json: ok\n", succeed(t, "check", "a[1].json"))
}

func TestCheckIgnoresWarningsByName(t *testing.T) {
	warned := tempFile(t, "p.yaml", checkWarned)
	assert.Equal(t, 1, bailiff(t, "check", warned).status)
	assert.Equal(t, 0, bailiff(t, "check", "--ignore", "renewable-limit", warned).status)
}

func TestAnOpenSectionDoesNotFailTheCheck(t *testing.T) {
	got := bailiff(t, "check", tempFile(t, "p.yaml", "version: 1\ndefault: deny\n"))
	assert.Equal(t, 0, got.status)
	assert.Contains(t, got.stdout, "[open-section]")
}

func TestCheckAgainstTools(t *testing.T) {
	tools := tempFile(t, "tools.json", `{"tools": [{"name": "get_user"}, {"name": "delete_user", "description": "Delete a user for good."}]}`)
	got := bailiff(t, "check", "--json", "--tools", tools, tempFile(t, "p.json", checkClean))
	assert.Equal(t, 1, got.status)
	var reports []checkReport
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &reports))
	require.Len(t, reports[0].Warnings, 2)
	assert.Equal(t, policy.CheckLeftOpen, reports[0].Warnings[0].Check)
	assert.Contains(t, reports[0].Warnings[1].Message, `did you mean "get_user"`)
}

func TestCheckMisuse(t *testing.T) {
	clean := tempFile(t, "p.json", checkClean)
	for want, args := range map[string][]string{
		"give a policy file":       {},
		"missing.json":             {"missing.json", clean},
		`did you mean "left-open"`: {"--ignore", "leftopen", clean},
		"lists no tools":           {"--tools", tempFile(t, "tools.json", "[]"), clean},
		"expected a tools/list":    {"--tools", clean, clean},
	} {
		got := bailiff(t, append([]string{"check"}, args...)...)
		assert.Equal(t, 2, got.status, want)
		assert.Contains(t, got.stderr, want)
	}
}
