package clientconfig

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// emptyHome points every folder in which clients keep files at a new one.
func emptyHome(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"} {
		t.Setenv(name, "")
	}
	return home
}

func entriesOf(t *testing.T, source Source, text string) []*Entry {
	t.Helper()
	f, err := parseFile(source, []byte(text))
	require.NoError(t, err)
	return f.Entries
}

func entryOf(t *testing.T, client Client, entry string) *Entry {
	t.Helper()
	return entriesOf(t, Source{Path: "mcp.json", Client: client}, `{"mcpServers": {"a": `+entry+`}}`)[0]
}

func TestFindKnowsEachClientsFiles(t *testing.T) {
	home, project := emptyHome(t), t.TempDir()
	assert.Empty(t, Find(project))

	settings, err := os.UserConfigDir()
	require.NoError(t, err)
	want := []Source{
		{filepath.Join(settings, "Claude/claude_desktop_config.json"), ClaudeDesktop, ""},
		{filepath.Join(home, "Packages/Claude_x1/LocalCache/Roaming/Claude/claude_desktop_config.json"), ClaudeDesktop, ""},
		{filepath.Join(home, ".claude.json"), ClaudeCode, ""},
		{filepath.Join(home, ".cursor/mcp.json"), Cursor, ""},
		{filepath.Join(settings, "Code/User/mcp.json"), VSCode, ""},
		{filepath.Join(settings, "Code - Insiders/User/profiles/1a/settings.json"), VSCode, ""},
		{filepath.Join(home, ".codeium/windsurf/mcp_config.json"), Windsurf, ""},
		{filepath.Join(home, ".gemini/settings.json"), GeminiCLI, ""},
		{filepath.Join(home, ".codex/config.toml"), Codex, ""},
		{filepath.Join(project, ".mcp.json"), ClaudeCode, project},
		{filepath.Join(project, ".vscode/mcp.json"), VSCode, project},
		{filepath.Join(project, ".codex/config.toml"), Codex, project},
	}
	for _, source := range want {
		assert.Equal(t, source, Identify(testenv.WriteFile(t, source.Path, "")))
	}
	assert.ElementsMatch(t, want, Find(project))

	t.Setenv("CODEX_HOME", project)
	moved := testenv.WriteFile(t, filepath.Join(project, "config.toml"), "")
	assert.Contains(t, Find(project), Source{Path: moved, Client: Codex})
	assert.Len(t, Find(project), len(want), "it takes the place of the one at home")
}

func TestEachClientsShape(t *testing.T) {
	const server = `{"a": {"command": "run", "args": ["--port", 80,],},}`
	for text, path := range map[string]string{
		`/* mine */ {"mcpServers": ` + server + `} // end`:                                                  "mcp.json",
		"{// mine\r" + `"servers": ` + server + "\n}":                                                       "mcp.json",
		`{"inputs": [], "servers": ` + server + `}`:                                                         "mcp.json",
		`{"editor.tabSize": 2, "mcp": {"servers": ` + server + `}}`:                                         "settings.json",
		`{"mcp.servers": ` + server + `}`:                                                                   "settings.json",
		`{"settings": {"mcp": {"servers": ` + server + `}}}`:                                                "my.code-workspace",
		`{"projects": {"/p": {"mcpServers": ` + server + `}}}`:                                              ".claude.json",
		`{"mcpServers": {"a": {}, "a": {"command": "run", "args": ["--port", "80"]}}}`:                      "mcp.json",
		"[mcp_servers.a]\ncommand = 'run' # mine\nargs = [\n'--port', 80,\n]":                               "config.toml",
		"[mcp_servers]\n\"a\" = {command = 'run', args = ['--port', '80']}":                                 "config.toml",
		"mcp_servers.a.command = 'run'\nmcp_servers.a.args = ['--port', '80']\n[[x]]\nk = 1\n[[x]]\nk = []": "config.toml",
	} {
		entries := entriesOf(t, Source{Path: path}, text)
		require.Len(t, entries, 1, text)
		assert.Equal(t, []string{"run", "--port", "80"}, entries[0].Argv, text)
	}
	for _, key := range []string{"url", "serverUrl", "httpUrl"} {
		assert.Equal(t, "https://example.com/mcp", entryOf(t, "", `{"`+key+`": "https://example.com/mcp"}`).URL)
	}
	for _, text := range []string{"", "\n", "// nothing yet\n", "{}", `{"mcpServers": null}`} {
		assert.Empty(t, entriesOf(t, Source{}, text))
	}
}

func TestDisabledEntries(t *testing.T) {
	for text, path := range map[string]string{
		`{"mcpServers": {"a": {"disabled": true}, "b": {"disabled": false}}}`:                   "mcp.json",
		`{"mcp": {"excluded": ["a"]}, "mcpServers": {"a": {}, "b": {}}}`:                        "settings.json",
		`{"projects": {"/p": {"disabledMcpServers": ["a"], "mcpServers": {"a": {}, "b": {}}}}}`: ".claude.json",
		"[mcp_servers.a]\nenabled = false\n[mcp_servers.b]\nenabled = true":                     "config.toml",
	} {
		entries := entriesOf(t, Source{Path: path}, text)
		assert.True(t, entries[0].Disabled, text)
		assert.False(t, entries[1].Disabled, text)
	}
}

func TestAWrongEntrySaysWhy(t *testing.T) {
	for entry, want := range map[string]string{
		`{}`:                                  "neither",
		`"npx"`:                               "neither",
		`{"command": ["npx"]}`:                "must be a string",
		`{"command": " "}`:                    "must be a string",
		`{"command": "x", "args": "-y"}`:      "list of strings",
		`{"command": "x", "args": [null]}`:    "list of strings",
		`{"command": "x", "env": ["A=b"]}`:    "must be an object",
		`{"command": "x", "env": {"A": {}}}`:  "only strings",
		`{"command": "x", "url": "http://x"}`: "both",
	} {
		_, err := entryOf(t, "", entry).Launch()
		assert.ErrorContains(t, err, want, entry)
	}
}

func TestAWrongFileSaysWhereAndQuotesNothing(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{"a.json", "{\n\"env\": {\"K\": \"hunter2\\x\"}}", "a.json:2:14: not valid JSON: a string needs"},
		{"a.json", "{\n\"env\": {\"K\": hunter2}}", "a.json:2:14: not valid JSON"},
		{"a.json", "{\n\"a\": 1\n\"hunter2\": 2}", "a.json:3:1: not valid JSON"},
		{"a.json", `["hunter2"]`, "holds an array"},
		{"a.json", `{"servers": ["hunter2"]}`, `a.json:1: "servers" is an array`},
		{"a.json", strings.Repeat("[", maxBrackets+1), "brackets"},
		{"a.toml", "\nk = hunter2", "a.toml:2:5: not valid TOML"},
		{"a.toml", "\nk = 99999999999999999999999", "a.toml:2:5: not valid TOML"},
		{"a.toml", "k = 'hunter2'\nk = 1", "a.toml: not valid TOML: key k is already defined"},
	} {
		_, err := parseFile(Source{Path: c.path}, []byte(c.text))
		require.ErrorContains(t, err, c.want)
		assert.NotRegexp(t, "hunter2|9999", err.Error())
	}
}

func TestVariablesAreExpandedAsEachClientDoes(t *testing.T) {
	home := emptyHome(t)
	t.Setenv("SET", "value")
	t.Setenv("BAILIFF_STATE_KEY", "the guard's own")
	testenv.WriteFile(t, filepath.Join(home, "token"), "from a file\n")
	for _, c := range []struct {
		client        Client
		written, want string
	}{
		{ClaudeDesktop, "${SET} $SET", "${SET} $SET"},
		{ClaudeCode, "${SET} $SET ${UNSET} ${UNSET:-else} ${SET:-else}", "value $SET ${UNSET} else value"},
		{ClaudeCode, "${BAILIFF_STATE_KEY} ${file:~/token}", "${BAILIFF_STATE_KEY} ${file:~/token}"},
		{GeminiCLI, "${SET} $SET $UNSET", "value value $UNSET"},
		{Cursor, "${env:SET}${env:UNSET} ${userHome}", "value " + home},
		{VSCode, "~/notes", home + "/notes"},
		{Windsurf, "${file:~/token}", "from a file"},
	} {
		launch, err := entryOf(t, c.client, `{"command": "run", "args": ["`+c.written+`"], "env": {"A": "`+c.written+`"}}`).Launch()
		require.NoError(t, err)
		assert.Equal(t, []string{"run", c.want}, launch.Argv)
		assert.Equal(t, []string{"A=" + c.want}, launch.Env)
	}
}

func TestVSCodesInputsFolderAndEnvFile(t *testing.T) {
	project := t.TempDir()
	testenv.WriteFile(t, filepath.Join(project, ".env"), "\ufeff# mine\r\nexport A=\"one\r\ntwo\"\r\nB=replaced\r\n")
	entry := entriesOf(t, Source{Client: VSCode, Project: project}, `{
		"inputs": [{"id": "api-key", "password": true}, {"id": "region", "default": "eu"}],
		"servers": {"a": {"command": "run", "args": ["${workspaceFolder}", "${input:region}"],
			"cwd": "sub", "envFile": "${workspaceFolder}/.env", "env": {"B": "${input:api-key}"}}}}`)[0]
	_, err := entry.Launch()
	require.ErrorContains(t, err, "put it in $BAILIFF_INPUT_API_KEY")

	t.Setenv("BAILIFF_INPUT_API_KEY", "typed")
	launch, err := entry.Launch()
	require.NoError(t, err)
	assert.Equal(t, []string{"run", project, "eu"}, launch.Argv)
	assert.Equal(t, []string{"A=one\ntwo", "B=typed"}, launch.Env)
	assert.Equal(t, filepath.Join(project, "sub"), launch.Dir)
	assert.Equal(t, "*** ***", launch.Secrets.Hide("typed one\ntwo"))

	testenv.WriteFile(t, filepath.Join(project, ".env"), "A='hunter2")
	_, err = entry.Launch()
	assert.EqualError(t, err, "its envFile has a line that is not NAME=value")
}

func TestCodexsHeaders(t *testing.T) {
	t.Setenv("TOKEN", "abcd")
	launch, err := entriesOf(t, Source{Path: "config.toml", Client: Codex}, `[mcp_servers.a]
		url = "https://example.com/mcp"
		bearer_token_env_var = "TOKEN"
		http_headers = { X-Plain = "${TOKEN}" }
		env_http_headers = { X-Named = "TOKEN", X-Absent = "UNSET" }`)[0].Launch()
	require.NoError(t, err)
	assert.Equal(t, http.Header{"Authorization": {"Bearer abcd"}, "X-Plain": {"${TOKEN}"}, "X-Named": {"abcd"}}, launch.Header)
	assert.Equal(t, []string{"$TOKEN", "$UNSET (not set)"}, launch.Reads)
}

func TestACommandThatHoldsItsArguments(t *testing.T) {
	entry := entryOf(t, Cursor, `{"command": "npx -y server"}`)
	launch, err := entry.Launch()
	require.NoError(t, err)
	assert.Equal(t, []string{"npx", "-y", "server"}, launch.Argv)
	assert.ErrorContains(t, entry.Protectable(), `move them to "args"`)
	assert.NoError(t, entryOf(t, Cursor, `{"command": "C:\\Program Files\\server.exe"}`).Protectable())
}

func TestShownLeavesOutSecrets(t *testing.T) {
	opaque := strings.Repeat("a1B2", 6)
	entry := entryOf(t, "", `{"command": "x", "env": {"PIN": "tulips"}}`)
	for line, want := range map[string]string{
		"npx|-y|@scope/server@1.2|/home/you/notes|--port=80":                                               "npx -y @scope/server@1.2 /home/you/notes --port=80",
		"x|--api-key|hunter2|--token=hunter2|--verbose":                                                    "x --api-key *** --token=*** --verbose",
		"x|--api-key|${env:KEY}|--no-auth|--safe":                                                          "x --api-key ${env:KEY} --no-auth --safe",
		"docker|run|-e|A=two words|--env=B=b|-e|C|image":                                                   "docker run -e A=*** --env=B=*** -e C image",
		"x|--header|X-Mine: hunter2|tulips|" + opaque:                                                      "x --header *** *** ***",
		"sh|-c|cd x; A=hunter2 run --password 'a b' --safe":                                                `sh -c "cd x; A=*** run --password *** --safe"`,
		"x|postgres://me:hun/ter2@db:5432/shop":                                                            "x postgres://***",
		"x|redis://me:hunter2@db:6379|https://example.net/@example.com":                                    "x redis://***@db:6379 https://example.net/***",
		"sh|-c|A=hunter2; run this":                                                                        `sh -c "A=***; run this"`,
		"x|https://example.com/v1/mcp|https://example.com/s/hunter2/mcp|https://example.com/sse?k=hunter2": "x https://example.com/v1/mcp https://example.com/*** https://example.com/sse?***",
		`x|--config|{"apiKey":"hunter2","user":"me"}`:                                                      `x --config "{\"apiKey\":\"***\",\"user\":\"***\"}"`,
	} {
		assert.Equal(t, want, entry.Show(strings.Split(line, "|")))
	}
}

func TestShownLeavesOutAVariablesValueAfterAnyFlag(t *testing.T) {
	entry := entryOf(t, "", `{"command": "x", "args": ["--db=made-up", "--port=80"], "env": {"DB": "made-up"}}`)
	assert.Equal(t, "x --db=*** --port=80", entry.Shown())
}

func TestHideFindsWhatAServerRepeats(t *testing.T) {
	launch, err := entryOf(t, "", `{"command": "x", "args": ["--token", "from-an-argument"],
		"env": {"LONG": "correct horse battery staple", "SHORT": "info", "TINY": "1", "ODD": "open\"se\\same"}, "headers": {"Authorization": "Bearer wxyz"}}`).Launch()
	require.NoError(t, err)
	for text, want := range map[string]string{
		"bad key correct horse battery staple.": "bad key ***.",
		"ttery staple is what a cut leaves":     "*** is what a cut leaves",
		"info info, but get_info and status 1":  "*** ***, but get_info and status 1",
		`it says "open\"se\\same"`:              `it says "***"`,
		"[from-an-argument] wxyz":               "[***] ***",
	} {
		assert.Equal(t, want, launch.Secrets.Hide(text))
	}
}
