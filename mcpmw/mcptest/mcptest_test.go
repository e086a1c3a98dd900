package mcptest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
)

func TestFormatCases(t *testing.T) {
	mcptest.Run(t, "../../testdata/cases/*.json")
}

func TestFrozenSample(t *testing.T) {
	mcptest.Run(t, "../../testdata/formats/policytest-v1*.json")
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	return testenv.WriteFile(t, filepath.Join(dir, name), text)
}

// withSteps returns a test file whose steps start on line 2, one to a line.
func withSteps(steps ...string) string {
	const head = `{"tests": [{"name": "t", "tools": [{"name": "echo"}, {"name": "wipe"}], "policy": {"version": "1", "default": "deny", ` +
		`"hide": ["wipe"], "tools": {"echo": {"rate_limit": {"max": 2, "window": 60}}, "drop": {"action": "deny", "reason": "Ask first."}, ` +
		`"pay": {"action": "require_approval"}}}, "steps": [`
	return head + "\n" + strings.Join(steps, ",\n") + "]}]}"
}

func TestEveryExpectationCanFail(t *testing.T) {
	const useUp = `{"tool": "echo", "repeat": 2, "expect": "allow"}`
	for want, steps := range map[string][]string{
		`drop: expected allow, got denied from /tools/drop`:     {`{"tool": "drop", "expect": "allow"}`},
		`echo: expected denied, but the call was allowed`:       {`{"tool": "echo", "expect": "denied"}`},
		`wipe: expected not_listed, got hidden`:                 {`{"tool": "wipe", "expect": "not_listed"}`},
		`expected the rule "/hide/1", got "/hide/0"`:            {`{"tool": "wipe", "expect": "hidden", "rule": "/hide/1"}`},
		`expected the rule "", got "/hide/0"`:                   {`{"tool": "wipe", "expect": "hidden", "rule": ""}`},
		`expected a message with "Ask later", got "Policy`:      {`{"tool": "drop", "expect": "denied", "message": "Ask later"}`},
		`expected a retry after 59s, got 1m0s`:                  {useUp, `{"tool": "echo", "expect": "rate_limited", "retry_after": "59s"}`},
		`expected a retry after 0s, got 1m0s`:                   {useUp, `{"tool": "echo", "expect": "rate_limited", "retry_after": 0}`},
		`echo, call 3 of 5: expected allow, got rate_limited`:   {`{"tool": "echo", "repeat": 5, "expect": "allow"}`},
		`echo, call 1 of 3: expected rate_limited, but`:         {`{"tool": "echo", "repeat": 3, "expect": "rate_limited"}`},
		`pay: expected allow, got approval_denied`:              {`{"tool": "pay", "approve": false, "expect": "allow"}`},
		`pay: expected allow, got approval_required`:            {`{"tool": "pay", "approve": true, "expect": "allow"}`, `{"tool": "pay", "expect": "allow"}`},
		`the list lacks ["wipe"]`:                               {`{"expect_list": ["echo", "wipe"]}`},
		`the list also holds ["echo"]`:                          {`{"expect_list": []}`},
		`the list lacks ["wipe"] and also holds ["echo"]`:       {`{"expect_list": ["wipe"]}`},
		`echo: expected allow, got invalid_call: The arguments`: {`{"tool": "echo", "raw_arguments": "{", "expect": "allow"}`},
	} {
		path := write(t, t.TempDir(), "t.json", withSteps(steps...))
		tests, err := mcptest.Load(path)
		require.NoError(t, err)
		for range 2 { // each run has fresh counters
			failures := tests[0].Run(t.Context())
			require.Len(t, failures, 1, want)
			assert.Contains(t, failures[0].String(), fmt.Sprintf("%s:%d:1: step %d: ", path, len(steps)+1, len(steps)))
			assert.Contains(t, failures[0].Message, want)
		}
	}
}

func TestAMissingDefinitionPointsToTools(t *testing.T) {
	tests, err := mcptest.Load(write(t, t.TempDir(), "t.yaml",
		"tests: [{name: t, policy: {version: 1, default: deny, categories: {read: {}}}, steps: [{tool: get, expect: allow}]}]"))
	require.NoError(t, err)
	failures := tests[0].Run(t.Context())
	require.Len(t, failures, 1)
	assert.Contains(t, failures[0].Message, `list the tool in the test's "tools"`)
}

func TestRunFailsTheGoTest(t *testing.T) {
	const variable = "MCPTEST_PATHS"
	if paths, ok := os.LookupEnv(variable); ok {
		mcptest.Run(t, filepath.SplitList(paths)...)
		return
	}
	dir := t.TempDir()
	for path, want := range map[string]string{
		write(t, dir, "fails.json", withSteps(`{"tool": "drop", "expect": "allow"}`)): "--- FAIL: TestRunFailsTheGoTest/fails.json/t",
		write(t, dir, "faulty.json", withSteps(`{"tool": "drop"}`)):                   "expects nothing",
		filepath.Join(dir, "*.yaml"):                                                  "*.yaml",
		"":                                                                            "no policy test file",
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestRunFailsTheGoTest$")
		cmd.Env = append(os.Environ(), variable+"="+path)
		out, err := cmd.CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(out), want)
	}
}

func TestLoadFaults(t *testing.T) {
	const step = `"steps": [{"tool": "a", "expect": "allow"}]`
	const open = `"policy": {"version": "1", "default": "allow"}`
	test := func(fields ...string) string {
		return "{\"tests\": [{\"name\": \"t\",\n" + strings.Join(fields, ",\n") + "}]}"
	}
	for text, want := range map[string]string{
		``:              `:1:1: .*empty`,
		`[]`:            `:1:1: `,
		`{}`:            `:1:1: .*tests`,
		`{"tests": []}`: `:1:\d+: `,
		`{"version": "2", "tests": [{"name": "t", ` + open + `, ` + step + `}]}`: `:1:\d+: .*"2"`,

		test(open, `"steps": []`):             `:3:\d+: `,
		test(step):                            `:1:\d+: .*policy`,
		test(open, step, `"start": "Monday"`): `:4:10: "Monday" is not a time`,
		test(open, step, `"tools": [{"name": "a"}, {"name": "a"}]`):     `:4:10: cannot read the tools: the tool "a" is listed twice`,
		test(open, step, `"tools": "gone.json"`):                        `:4:10: cannot read the tools: .*gone.json`,
		test(`"policy": "gone.json"`, step):                             `:2:11: cannot read the policy: .*gone.json`,
		test(open, `"steps": [{"expect_list": []}]`):                    `:3:11: "expect_list" needs the test to have "tools"`,
		test(step, `"policy": {"version": "1"`, `"default": "alow"}`):   `:4:\d+: .*did you mean "allow"`,
		withSteps(`{"tool": "a"}`):                                      `:2:1: the step expects nothing`,
		withSteps(`{"expect": "allow"}`):                                `:2:1: the step has no "tool"`,
		withSteps(`7`):                                                  `:2:1: `,
		withSteps(`{"tool": "a", "expect": "deined"}`):                  `:2:\d+: .*did you mean "denied"`,
		withSteps(`{"tool": "a", "expect": "allow", "repaet": 2}`):      `:2:34: .*did you mean "repeat"`,
		withSteps(`{"tool": "a", "expect": "allow", "expect": "x"}`):    `:2:34: `,
		withSteps(`{"tool": "a", "expect": "allow", "repeat": 0}`):      `:2:\d+: `,
		withSteps(`{"tool": "a", "expect": "allow", "after": "1d"}`):    `:2:43: "1d" is not a length of time`,
		withSteps(`{"tool": "a", "expect": "allow", "after": -1}`):      `:2:43: "-1" is not a length of time`,
		withSteps(`{"tool": "a", "expect": "allow", "rule": "/x"}`):     `:2:34: "rule" has no meaning`,
		withSteps(`{"tool": "a", "expect": "denied", "message": ""}`):   `:2:\d+: `,
		withSteps(`{"expect_list": [], "expect": "allow"}`):             `:2:21: "expect" has no meaning`,
		withSteps(`{"expect_list": [], "caller": {"scope": ["read"]}}`): `:2:32: .*did you mean "scopes"`,

		withSteps(`{"tool": "a", "expect": "allow", "repeat": 1000001}`):                    `:2:\d+: `,
		withSteps(`{"tool": "a", "expect": "allow", "arguments": {}, "raw_arguments": ""}`): `:2:34: "arguments" has no meaning`,
	} {
		_, err := mcptest.Load(write(t, t.TempDir(), "t.json", text))
		var load *mcptest.LoadError
		if assert.ErrorAs(t, err, &load, text) {
			assert.Len(t, load.Faults, 1, text)
			assert.Regexp(t, `t\.json`+want, err.Error())
		}
	}

	_, err := mcptest.Load(write(t, t.TempDir(), "t.json", withSteps(`{"tool": "a", "expect": "allow", "repeat": 1000000}`)))
	assert.NoError(t, err)
}

func TestEveryFaultIsReportedWhereItIs(t *testing.T) {
	dir := t.TempDir()
	policy := write(t, dir, "policy.yml", "version: 1\ndefault: deny\nhdie: [a]\n")
	path := write(t, dir, "t.yaml", `tests:
  - name: one
    policy: policy.yml
    steps:
      - tool: a
  - name: two
    policy: policy.yml
    steps:
      - {tool: a, expect: allow, outcom: error}
`)
	_, err := mcptest.Load(path)
	var load *mcptest.LoadError
	require.ErrorAs(t, err, &load)
	var places []string
	for _, fault := range load.Faults {
		places = append(places, fmt.Sprintf("%s:%d:%d", fault.File, fault.Line, fault.Column))
	}
	assert.Equal(t, []string{path + ":5:9", path + ":9:34", policy + ":3:1"}, places)
}

// Through a float64 the second amount would be 500 and pass, and the third would be infinite.
func TestNumbersKeepTheirSpelling(t *testing.T) {
	const text = `{"tests": [{"name": "t", "policy": {"version": "1", "default": "deny", "tools": {
  "pay": {"require": [{"conditions": [{"path": "args.amount", "op": "lte", "value": 500}]}]}}}, "steps": [
  {"tool": "pay", "arguments": {"amount": 5.00e2}, "expect": "allow"},
  {"tool": "pay", "arguments": {"amount": 500.00000000000000001}, "expect": "invalid_call"},
  {"tool": "pay", "arguments": {"amount": 1e999}, "expect": "invalid_call"},
  {"tool": "pay", "arguments": {"amount": 1, "other": 1e999}, "expect": "allow"}]}]}`
	dir := t.TempDir()
	mcptest.Run(t, write(t, dir, "t.json", text), write(t, dir, "t.yaml", text))
}

func TestSpellingsOfTheStart(t *testing.T) {
	for _, start := range []string{"2030-01-07T23:00:00Z", "2030-01-07 23:00:00z", "2030-01-08T00:00:00+01:00", "2030-01-08T00:00:00+0100"} {
		mcptest.Run(t, write(t, t.TempDir(), "t.yaml", `tests:
  - name: an hour before midnight
    start: `+start+`
    policy: {version: 1, default: allow, all_tools: {limits: [{counter: c, max: 1, window: day, align: calendar}]}}
    steps: [{tool: a, expect: allow}, {tool: a, expect: rate_limited, retry_after: 1h}]
`))
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	const (
		policy = "version: 1\ndefault: deny\ncategories:\n  read: {}\ntools:\n  löschen:\n    action: deny\n"
		tools  = "{\"tools\": [\n{\"name\": \"list_files\"}, {\"name\": \"delete_file\"}]}\n"
		test   = `tests:
  - name: größe
    policy: ../policy.yaml
    tools: ../tools.json
    start: 2030-02-01T10:00:00+01:00
    steps:
      - {tool: löschen, expect: Denied}
      - {tool: list_files, expect: allow}
      - {tool: delete_file, expect: not_listed}
`
	)
	for name, text := range testenv.AsWindowsSaves(test) {
		dir := t.TempDir()
		write(t, dir, "policy.yaml", testenv.AsWindowsSaves(policy)[name])
		write(t, dir, "tools.json", testenv.AsWindowsSaves(tools)[name])
		mcptest.Run(t, write(t, dir, filepath.Join("tests", name+".YAML"), text))
	}
}
