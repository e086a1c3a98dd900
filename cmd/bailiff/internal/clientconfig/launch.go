package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/toolbailiff/bailiff/internal/document/textenc"
)

// A Launch is how a client would reach an entry's server. If the entry runs it
// behind a proxy, the Launch is of the server alone.
type Launch struct {
	Argv []string
	Env  []string // NAME=value, beside this process's own
	Dir  string

	URL    string
	Header http.Header

	// Reads names the variables and files whose content goes to the server.
	Reads []string

	// Secrets holds all that must not be shown, if the server should repeat it.
	Secrets Secrets
}

// Launch expands the entry's variables as its client does, and reads its
// envFile. It starts nothing.
func (e *Entry) Launch() (Launch, error) {
	if e.Fault != nil {
		return Launch{}, e.Fault
	}
	x := expander{entry: e}
	l := Launch{URL: x.expand(e.URL), Header: x.header(), Dir: e.Project}
	if cwd := e.node.textAt("cwd"); cwd != "" {
		l.Dir = x.path(cwd)
	}
	env := x.environment()
	for _, name := range slices.Sorted(maps.Keys(env)) {
		l.Env = append(l.Env, name+"="+env[name])
		x.secrets.add(env[name])
	}
	for _, arg := range e.serverArgv() {
		l.Argv = append(l.Argv, x.expand(arg))
	}
	if len(l.Argv) > 0 {
		l.Argv[0] = lookPath(l.Argv[0], env["PATH"])
	}
	x.secrets.addFromArguments(append([]string{l.URL}, l.Argv...))
	l.Reads, l.Secrets = slices.Compact(slices.Sorted(slices.Values(x.reads))), x.secrets
	return l, x.err
}

// Same reports whether two launches reach one server in one way.
func (l Launch) Same(other Launch) bool {
	return slices.Equal(l.Argv, other.Argv) && slices.Equal(l.Env, other.Env) && l.Dir == other.Dir &&
		l.URL == other.URL && maps.EqualFunc(l.Header, other.Header, slices.Equal)
}

// serverArgv returns the server's own command line, as written.
func (e *Entry) serverArgv() []string {
	if proxy, ok := e.Proxy(); ok {
		return proxy.Server
	}
	if e.isOneString() {
		return strings.Fields(e.Argv[0])
	}
	return e.Argv
}

// isOneString reports whether "command" holds the arguments too, which some
// clients split. A path may have spaces of its own.
func (e *Entry) isOneString() bool {
	if len(e.Argv) != 1 {
		return false
	}
	program, _, hasSpace := strings.Cut(e.Argv[0], " ")
	return hasSpace && !strings.ContainsAny(program, `/\$`)
}

// lookPath finds a program on the entry's own PATH, if it sets one.
func lookPath(program, path string) string {
	for _, dir := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) && filepath.Base(program) == program {
			return found
		}
	}
	return program
}

// An expander fills in the variables of one entry, and keeps the first error.
type expander struct {
	entry   *Entry
	reads   []string
	secrets Secrets
	err     error
}

var (
	variable        = regexp.MustCompile(`\$\{[^{}]+\}|\$[A-Za-z_]\w*`)
	notInIdentifier = regexp.MustCompile(`\W`)
)

func (x *expander) expand(text string) string {
	client := x.entry.Client
	if client == ClaudeDesktop || client == Codex {
		return text
	}
	if rest, ok := strings.CutPrefix(text, "~/"); ok && (client == VSCode || client == Cursor) {
		text = "${userHome}/" + rest
	}
	return variable.ReplaceAllStringFunc(text, func(written string) string {
		if written[1] != '{' && client != GeminiCLI {
			return written
		}
		name := strings.Trim(written, "${}")
		if folder, ok := x.folder(name); ok {
			return folder
		}
		value, ok := x.value(name)
		if !ok {
			return written
		}
		if !slices.Contains([]string{"HOME", "PWD", "USERPROFILE"}, strings.TrimPrefix(name, "env:")) {
			x.secrets.add(value)
		}
		return value
	})
}

// folder gives the variables that editors define.
func (x *expander) folder(name string) (string, bool) {
	switch name {
	case "workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR":
		workspace, err := filepath.Abs(x.entry.Project)
		x.fail(err)
		return workspace, true
	case "workspaceFolderBasename":
		workspace, _ := x.folder("workspaceFolder")
		return filepath.Base(workspace), true
	case "userHome":
		home, err := os.UserHomeDir()
		x.fail(err)
		return home, true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	return "", false
}

// value gives any other variable. It reports false for one that stays as written.
func (x *expander) value(name string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(name, ":-")
	switch kind, rest, hasKind := strings.Cut(name, ":"); {
	case !hasKind:
		value, set := x.getenv(name)
		return cmp.Or(value, fallback), set || hasFallback
	case kind == "env":
		value, _ := x.getenv(rest)
		return cmp.Or(value, fallback), true
	case kind == "input":
		return x.input(rest), true
	case kind == "file" && x.entry.Client == Windsurf:
		return strings.TrimSpace(x.readFile(rest)), true
	case kind == "config", kind == "command", kind == "workspaceFolder":
		x.fail(fmt.Errorf("only the client knows the value of ${%s}", name))
	}
	return "", false
}

func (x *expander) getenv(name string) (string, bool) {
	value, set := os.LookupEnv(name)
	switch {
	case strings.HasPrefix(strings.ToUpper(name), "BAILIFF_"): // the guard's own secrets
		return "", false
	case set:
		x.reads = append(x.reads, "$"+name)
	default:
		x.reads = append(x.reads, "$"+name+" (not set)")
	}
	return value, set
}

// input stands in for VS Code's question to the user.
func (x *expander) input(id string) string {
	name := "BAILIFF_INPUT_" + strings.ToUpper(notInIdentifier.ReplaceAllString(id, "_"))
	if value, set := os.LookupEnv(name); set {
		x.reads = append(x.reads, "$"+name)
		return value
	}
	for _, input := range x.entry.inputs {
		if input.textAt("id") == id && input.get("default") != nil {
			return input.textAt("default")
		}
	}
	x.fail(fmt.Errorf("the client asks you for the input %q: put it in $%s", id, name))
	return ""
}

// path expands the name of a file or a folder, which is relative to the project.
func (x *expander) path(written string) string {
	path := x.expand(written)
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := x.folder("userHome")
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(x.entry.Project, path)
}

func (x *expander) readFile(written string) string {
	x.reads = append(x.reads, written)
	data, err := readRegular(x.path(written))
	if err == nil {
		data, err = textenc.Decode(data)
	}
	if err != nil {
		x.fail(fmt.Errorf("cannot read %s: %s", written, x.secrets.Hide(err.Error())))
	}
	return string(data)
}

func (x *expander) environment() map[string]string {
	env := map[string]string{}
	if file := x.entry.node.textAt("envFile"); file != "" {
		values, err := godotenv.Unmarshal(x.readFile(file))
		if err != nil { // which quotes the file
			x.fail(errors.New("its envFile has a line that is not NAME=value"))
		}
		maps.Copy(env, values)
	}
	for _, name := range slices.Sorted(maps.Keys(x.entry.env)) {
		env[name] = x.expand(x.entry.env[name])
	}
	return env
}

func (x *expander) header() http.Header {
	header, n := http.Header{}, x.entry.node
	set := func(name, value string) {
		if value != "" {
			header.Set(name, value)
			x.secrets.add(value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(x.entry.headers)) {
		set(name, x.expand(x.entry.headers[name]))
	}
	// Codex names the variables instead.
	for _, name := range n.get("env_http_headers").names() {
		value, _ := x.getenv(n.textAt("env_http_headers", name))
		set(name, value)
	}
	if name := n.textAt("bearer_token_env_var"); name != "" {
		if token, _ := x.getenv(name); token != "" {
			set("Authorization", "Bearer "+token)
		}
	}
	return header
}

func (x *expander) fail(err error) { x.err = cmp.Or(x.err, err) }
