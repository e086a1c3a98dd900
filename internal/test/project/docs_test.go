package project

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/policy/yamlpolicy"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$")
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// pages returns the text of README.md and docs/, by path.
func pages(t *testing.T) map[string]string {
	root := testenv.Root(t)
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = string(text)
	}
	return texts
}

// A block's fence says how it is checked. Go must be quoted from a file that is
// compiled, where a line "// ..." skips ahead.
func TestSnippetsCompileOrLoad(t *testing.T) {
	sources := goSources(t)
	for path, text := range pages(t) {
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			t.Run(filepath.Base(path), func(t *testing.T) { checkSnippet(t, block[1], block[2], sources) })
		}
	}
}

func checkSnippet(t *testing.T, fence, snippet string, sources []string) {
	var err error
	switch fence {
	case "go":
		quoted := slices.ContainsFunc(sources, func(source string) bool { return quotes(source, snippet) })
		assert.True(t, quoted, "no Go file holds:\n%s", snippet)
	case "json":
		_, err = policy.Parse([]byte(snippet))
	case "json tools":
		_, err = policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": ` + snippet + `}`))
	case "yaml":
		_, err = yamlpolicy.Parse([]byte(snippet))
	case "json data":
		err = json.Unmarshal([]byte(snippet), new(json.RawMessage))
	case "json policytest", "yaml policytest":
		path := filepath.Join(t.TempDir(), "snippet."+strings.Fields(fence)[0])
		require.NoError(t, os.WriteFile(path, []byte(snippet), 0o600))
		mcptest.Run(t, path)
	default:
		assert.Contains(t, []string{"", "text", "sh", "console", "sql"}, fence, "nothing checks this kind of block")
	}
	assert.NoError(t, err, snippet)
}

// goSources returns the module's Go files, and those that CI builds in other modules.
func goSources(t *testing.T) (sources []string) {
	paths, err := filepath.Glob(filepath.Join(testenv.Root(t), "testdata", "hosts", "*", "*.go"))
	require.NoError(t, err)
	paths = append(paths, filepath.Join(testenv.Root(t), "internal", "test", "benchmarks", "engines_test.go"))
	for _, p := range goList(t, "./...") {
		for _, name := range slices.Concat(p.GoFiles, p.TestGoFiles, p.XTestGoFiles) {
			paths = append(paths, filepath.Join(p.Dir, name))
		}
	}
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		sources = append(sources, oneSpace(string(source)))
	}
	return sources
}

func quotes(source, snippet string) (found bool) {
	for part := range strings.SplitSeq(snippet, "// ...\n") {
		if _, source, found = strings.Cut(source, oneSpace(part)); !found {
			return false
		}
	}
	return true
}

func oneSpace(text string) string { return strings.Join(strings.Fields(text), " ") }

// The examples' own test runs the quickstart against these two files.
func TestReadmeShowsTheQuickstart(t *testing.T) {
	root := testenv.Root(t)
	readme := pages(t)[filepath.Join(root, "README.md")]
	assert.Contains(t, readme, "\ngo run ./examples/quickstart ")
	for _, name := range []string{"policy.json", "output.txt"} {
		text, err := os.ReadFile(filepath.Join(root, "examples", "quickstart", name))
		require.NoError(t, err)
		assert.Regexp(t, strings.ReplaceAll(regexp.QuoteMeta(string(text)), "…", `\w+`), readme)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	texts := pages(t)
	for path, text := range texts {
		for _, link := range localLink.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			assert.NoError(t, err, path)
			if link[2] != "" {
				assert.Contains(t, anchors(texts[target]), link[2], path)
			}
		}
	}
}

func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}
