//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// A newcomer has the installed binary and an empty home, outside the checkout.
type newcomer struct {
	*testing.T
	home, binary, servers string
}

func newNewcomer(t *testing.T, binary string) newcomer {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return newcomer{t, home, binary, filepath.Join(testenv.NodeDir(t), "node_modules", ".bin")}
}

func (n newcomer) path(name string) string { return filepath.Join(n.home, name) }

func (n newcomer) atHome(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir, cmd.Env = n.home, []string{"HOME=" + n.home, "PATH=" + os.Getenv("PATH")}
	return cmd
}

// run runs the binary, which must exit with status.
func (n newcomer) run(status int, args ...string) string {
	n.Helper()
	cmd := n.atHome(exec.CommandContext(n.Context(), n.binary, args...))
	out, _ := cmd.CombinedOutput()
	require.Equal(n, status, cmd.ProcessState.ExitCode(), "%s", out)
	return string(out)
}

// An answer is what the TypeScript client makes of a call or of the tool list.
type answer struct {
	IsError bool
	Text    string
	Tools   []string
}

// startClient gives the TypeScript client a configuration, and returns a way to make its calls.
func (n newcomer) startClient(config, server string) func(tool string, arguments map[string]any) answer {
	overwrite(n.T, n.path("client.json"), config)
	return n.startClientOf("client.json", server)
}

func (n newcomer) startClientOf(configFile, server string) func(tool string, arguments map[string]any) answer {
	cmd := n.atHome(testenv.Node(n.T, "configured-client.mjs", configFile, server))
	log := &transcript{}
	cmd.Stderr, cmd.Cancel = log, nil
	calls, err := cmd.StdinPipe()
	require.NoError(n, err)
	out, err := cmd.StdoutPipe()
	require.NoError(n, err)
	require.NoError(n, cmd.Start())
	n.Cleanup(func() {
		calls.Close()
		assert.Equal(n, 0, exitOf(n.T, cmd), log)
	})

	answers := json.NewDecoder(out)
	return func(tool string, arguments map[string]any) (got answer) {
		require.NoError(n, json.NewEncoder(calls).Encode(map[string]any{"name": tool, "arguments": arguments}))
		require.NoError(n, answers.Decode(&got), log)
		return got
	}
}

// fromManual returns the first block of docs/walkthrough.md or docs/replay.md that
// holds a text, as it reads in this home.
func (n newcomer) fromManual(text string) string {
	docs := filepath.Join(testenv.Root(n.T), "docs")
	manual := contentOf(n.T, filepath.Join(docs, "walkthrough.md")) + contentOf(n.T, filepath.Join(docs, "replay.md"))
	for _, block := range regexp.MustCompile("(?s)```[a-z ]+\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		if strings.Contains(block[1], text) {
			return strings.NewReplacer(
				"/home/you/go/bin/bailiff", n.binary,
				"/home/you", n.home,
				`"npx", "-y", "@modelcontextprotocol/server-filesystem"`, `"`+n.servers+`/mcp-server-filesystem"`,
			).Replace(block[1])
		}
	}
	require.FailNow(n, "the manual has no block with "+text)
	return ""
}

// setRules replaces entries under "tools" in policy.json.
func (n newcomer) setRules(rules string) {
	var policy map[string]any
	require.NoError(n, json.Unmarshal([]byte(contentOf(n.T, n.path("policy.json"))), &policy))
	tools := policy["tools"].(map[string]any)
	require.NoError(n, json.Unmarshal([]byte(rules), &tools))
	text, err := json.MarshalIndent(policy, "", "  ")
	require.NoError(n, err)
	overwrite(n.T, n.path("policy.json"), string(text))
}

// install builds the command as a user does, and returns its path.
func install(t *testing.T) string {
	testenv.NodeDir(t)
	bin := t.TempDir()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "go"), "install", "-buildvcs=false", ".")
	cmd.Env = append(os.Environ(), "GOBIN="+bin)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(bin, "bailiff")
}

func TestWalkthrough(t *testing.T) {
	binary := install(t)
	t.Run("filesystem", func(t *testing.T) { guardFilesystem(newNewcomer(t, binary)) })
	t.Run("from traffic", func(t *testing.T) { learnFilesystem(newNewcomer(t, binary)) })
	t.Run("everything", func(t *testing.T) { guardEverything(newNewcomer(t, binary)) })
}

func guardFilesystem(n newcomer) {
	require.NoError(n, os.MkdirAll(n.path("notes/drafts"), 0o700))
	overwrite(n.T, n.path("notes/todo.md"), "keep me")

	report := n.run(0, "scan", "--out", "policy.json", "--save-tools", "tools.json", "--", n.servers+"/mcp-server-filesystem", n.path("notes"))
	assert.Regexp(n, `read_text_file +read`, report)
	n.run(0, "check", "policy.json")
	n.setRules(n.fromManual(`"path_within"`))
	n.run(0, "check", "--tools", "tools.json", "policy.json")
	assert.Contains(n, n.run(1, "explain", "--policy", "policy.json", "write_file", `{"path": "`+n.path("notes/todo.md")+`"}`), "condition by /tools/write_file/require/0")

	call := n.startClient(n.fromManual(`"mcpServers"`), "notes")
	tools := call("", nil).Tools
	assert.Contains(n, tools, "write_file")
	assert.Contains(n, n.run(1, "explain", "--policy", "policy.json", "move_file", "{}"), "approval_required")
	assert.Equal(n, answer{Text: "keep me"}, call("read_text_file", map[string]any{"path": n.path("notes/todo.md")}))

	refusal := call("write_file", map[string]any{"path": n.home + "/notes/drafts/../todo.md", "content": "gone"})
	assert.True(n, refusal.IsError)
	assert.Equal(n, strings.TrimSpace(n.fromManual("Policy violation")), refusal.Text)
	assert.Equal(n, "keep me", contentOf(n.T, n.path("notes/todo.md")))

	draft := map[string]any{"path": n.path("notes/drafts/plan.md"), "content": "Ship it."}
	held := call("write_file", draft)
	id := strings.Fields(n.run(0, "approvals", "list"))[0]
	assert.Contains(n, held.Text, id)
	assert.NoFileExists(n, n.path("notes/drafts/plan.md"))

	n.run(0, "approvals", "approve", id)
	assert.False(n, call("write_file", draft).IsError)
	assert.Equal(n, "Ship it.", contentOf(n.T, n.path("notes/drafts/plan.md")))
	assert.True(n, call("write_file", draft).IsError, "an approval is good for one call")

	assert.Regexp(n, `notes +.*write_file.* 24h +1 `, n.run(0, "usage"))
	assert.Equal(n, 5, strings.Count(contentOf(n.T, n.path("audit.jsonl")), "\n"))

	overwrite(n.T, n.path("policy.test.yaml"), n.fromManual("steps:"))
	n.run(0, "test", "policy.test.yaml")
	n.run(0, "scan", "--tools", "tools.json", "--policy", "policy.json")
}

func learnFilesystem(n newcomer) {
	require.NoError(n, os.MkdirAll(n.path("notes/drafts"), 0o700))
	overwrite(n.T, n.path("notes/todo.md"), "keep me")
	overwrite(n.T, n.path("open.json"), n.fromManual(`"default": "allow"`))
	proxyWith := func(file, flags string) string {
		return strings.Replace(n.fromManual(`"mcpServers"`), `policy.json",`, file+`",`+flags, 1)
	}
	read := func(name string) map[string]any { return map[string]any{"path": n.path("notes/" + name)} }

	call := n.startClient(proxyWith("open.json", `"--shadow", "--audit-redacted-values",`), "notes")
	for _, name := range strings.Fields("a b c d e f") {
		overwrite(n.T, n.path("notes/drafts/"+name), name)
		assert.Equal(n, answer{Text: name}, call("read_text_file", read("drafts/"+name)))
	}
	require.Eventually(n, func() bool { return strings.Count(contentOf(n.T, n.path("audit.jsonl")), "\n") == 6 }, patience, 5*time.Millisecond)

	n.run(0, "learn", "--out", "learned.json", "audit.jsonl")
	assert.Contains(n, n.run(0, "diff", "open.json", "learned.json"), "stricter")
	assert.Contains(n, n.run(1, "diff", "learned.json", "open.json"), "looser")
	n.run(0, "replay", "--policy", "learned.json", "audit.jsonl")

	call = n.startClient(proxyWith("learned.json", ""), "notes")
	assert.Equal(n, []string{"read_text_file"}, call("", nil).Tools)
	assert.Equal(n, answer{Text: "a"}, call("read_text_file", read("drafts/a")))
	assert.Contains(n, call("read_text_file", read("todo.md")).Text, refused)
	assert.Contains(n, call("write_file", map[string]any{"path": n.path("notes/todo.md"), "content": "gone"}).Text, refused)
	assert.Equal(n, "keep me", contentOf(n.T, n.path("notes/todo.md")))
}

func guardEverything(n newcomer) {
	server := n.servers + "/mcp-server-everything"
	n.run(0, "scan", "--out", "policy.json", "--", server, "stdio")
	n.setRules(`{"get-env": {"action": "hide"},
		"get-sum": {"approval_if": [{"conditions": [{"path": "args.a", "op": "gt", "value": 100}]}]}}`)
	config, err := json.Marshal(map[string]any{"mcpServers": map[string]any{"everything": map[string]any{
		"command": n.binary, "args": []string{"proxy", "--policy", "policy.json", "--", server, "stdio"},
	}}})
	require.NoError(n, err)

	call := n.startClient(string(config), "everything")
	tools := call("", nil).Tools
	assert.Contains(n, tools, "get-sum")
	assert.NotContains(n, tools, "get-env")
	assert.Contains(n, call("get-env", map[string]any{}).Text, refused)
	assert.Contains(n, call("get-sum", map[string]any{"a": 1, "b": 2}).Text, "is 3")

	large := map[string]any{"a": 1000, "b": 2}
	assert.Contains(n, call("get-sum", large).Text, refused)
	n.run(0, "approvals", "approve", strings.Fields(n.run(0, "approvals", "list"))[0])
	assert.Contains(n, call("get-sum", large).Text, "is 1002")
}
