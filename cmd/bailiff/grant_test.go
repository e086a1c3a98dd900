package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGrantCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("etc", 0o700))
	policy, file := filepath.Join("etc", "p.json"), "--grants="+filepath.Join("etc", "grants.json")
	overwrite(t, policy, payPolicy)

	assert.Regexp(t, `^bailiff_\w{26}\n$`, succeed(t, "grant", "add", "ci", file))
	assert.Contains(t, succeed(t, "grant", "add", "dana", file, "--json", "--policy", policy,
		"--scope", "a,b", "--claim", "org=007", "--claim", "seats:=7"), `"token": "bailiff_`)
	assert.JSONEq(t, `{"grants": [{"label": "ci"},
		{"label": "dana", "policy": "p.json", "scopes": ["a,b"], "claims": {"org": "007", "seats": 7}}]}`,
		succeed(t, "grant", "list", file, "--json"))

	for want, args := range map[string][]string{
		"already has a grant":    {"add", "ci"},
		"gone.json":              {"add", "x", "--policy", "gone.json"},
		"name=text":              {"add", "x", "--claim", "org"},
		`--claim "org"`:          {"add", "x", "--claim", "org:=acme"},
		"twice":                  {"add", "x", "--claim", "org=a", "--claim", "org=b"},
		`no grant "x"`:           {"revoke", "x"},
		"give one argument":      {"revoke", "ci", "dana"},
		`did you mean "revoke"?`: {"revoek", "ci"},
		"add, list, revoke":      {},
	} {
		got := bailiff(t, append([]string{"grant", file}, args...)...)
		assert.Equal(t, 2, got.status, args)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}

	succeed(t, "grant", "revoke", "ci", file)
	assert.Equal(t, "LABEL  POLICY  SCOPES\ndana   p.json  a,b\n", succeed(t, "grant", "list", file))
}

func TestGrantsThatAreLimited(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, "grant", "add", "ci")
	succeed(t, "grant", "add", "dana", "--upstream", "a", "--upstream", "b", "--expires", "2200-01-01T01:00:00+01:00")
	assert.Regexp(t, `UPSTREAMS +EXPIRES\nci .* \(all\) +never\ndana .* a b +2200-01-01T00:00:00Z\n`, succeed(t, "grant", "list"))
	for _, flag := range []string{"--expires=", "--expires=-1h", "--expires=0d", "--expires=1.5d", "--expires=2200-01-01", "--upstream="} {
		assert.Equal(t, 2, bailiff(t, "grant", "add", "x", flag).status, flag)
	}

	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, text := range []string{"2d", "48h", "2030-01-03T00:00:00Z", "2030-01-03 01:00:00+01:00"} {
		at, err := parseExpiry(text, now)
		require.NoError(t, err)
		assert.Equal(t, now.Add(48*time.Hour), at)
	}
}
