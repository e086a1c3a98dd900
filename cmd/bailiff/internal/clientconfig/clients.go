// Package clientconfig finds the MCP servers that clients are configured to
// use, and edits their commands without touching another byte of the file.
package clientconfig

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// A Client is a program that uses MCP servers. The zero value is an unknown one.
type Client string

// The clients whose files are known.
const (
	ClaudeDesktop Client = "Claude Desktop"
	ClaudeCode    Client = "Claude Code"
	Cursor        Client = "Cursor"
	VSCode        Client = "VS Code"
	Windsurf      Client = "Windsurf"
	GeminiCLI     Client = "Gemini CLI"
	Codex         Client = "Codex"
)

// A Source is a configuration file, which need not exist.
type Source struct {
	Path    string
	Client  Client
	Project string // the folder of the project that it is for, or "" if it is for all
}

// projectFiles are the files that clients read in a project's folder.
var projectFiles = []Source{
	{Path: ".mcp.json", Client: ClaudeCode},
	{Path: ".cursor/mcp.json", Client: Cursor},
	{Path: ".vscode/mcp.json", Client: VSCode},
	{Path: ".vscode/settings.json", Client: VSCode},
	{Path: ".gemini/settings.json", Client: GeminiCLI},
	{Path: ".codex/config.toml", Client: Codex},
}

// userFiles returns the files that clients read for every project.
func userFiles() (sources []Source) {
	add := func(client Client, folder string, path ...string) {
		if folder != "" {
			sources = append(sources, Source{Path: filepath.Join(folder, filepath.Join(path...)), Client: client})
		}
	}
	addEach := func(client Client, folder, pattern string) {
		if folder != "" {
			paths, _ := fs.Glob(os.DirFS(folder), pattern) // the patterns are well formed
			for _, path := range paths {
				add(client, folder, path)
			}
		}
	}
	// Where a folder is unknown, so are the files in it.
	home, _ := os.UserHomeDir()
	settings, _ := os.UserConfigDir()

	add(ClaudeDesktop, settings, "Claude", desktopFile)
	addEach(ClaudeDesktop, os.Getenv("LOCALAPPDATA"), "Packages/Claude_*/LocalCache/Roaming/Claude/"+desktopFile)
	add(ClaudeCode, cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
	add(Cursor, home, ".cursor", "mcp.json")
	for _, name := range []string{"mcp.json", "settings.json"} {
		for _, edition := range []string{"Code", "Code - Insiders"} {
			add(VSCode, settings, edition, "User", name)
			addEach(VSCode, settings, edition+"/User/profiles/*/"+name)
		}
	}
	add(VSCode, home, ".copilot", "mcp-config.json")
	add(Windsurf, home, ".codeium", "windsurf", "mcp_config.json")
	add(GeminiCLI, home, ".gemini", "settings.json")
	if folder := os.Getenv("CODEX_HOME"); folder != "" {
		add(Codex, folder, "config.toml")
	} else {
		add(Codex, home, ".codex", "config.toml")
	}
	return sources
}

const desktopFile = "claude_desktop_config.json"

// Find returns the user's configuration files, and those of the project in a folder.
func Find(project string) []Source {
	sources := userFiles()
	for _, file := range projectFiles {
		sources = append(sources, Source{filepath.Join(project, file.Path), file.Client, project})
	}
	return slices.DeleteFunc(sources, func(s Source) bool {
		_, err := os.Stat(s.Path)
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	})
}

// Identify tells from a file's absolute path whose it is.
func Identify(path string) Source {
	for _, source := range userFiles() {
		if source.Path == path {
			return source
		}
	}
	for _, file := range projectFiles {
		if project, ok := strings.CutSuffix(path, filepath.FromSlash("/"+file.Path)); ok {
			return Source{path, file.Client, project}
		}
	}
	if isTOML(path) {
		return Source{Path: path, Client: Codex}
	}
	byName := map[string]Client{desktopFile: ClaudeDesktop, ".claude.json": ClaudeCode}
	return Source{Path: path, Client: byName[filepath.Base(path)]}
}

func isTOML(path string) bool { return strings.EqualFold(filepath.Ext(path), ".toml") }
