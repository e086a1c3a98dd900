package project

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

const module = "github.com/toolbailiff/bailiff/"

// A goPackage is an entry of `go list -json`.
type goPackage struct {
	ImportPath, Name, Dir, Export string
	Standard                      bool
	Imports, Deps, CgoFiles       []string
	TestGoFiles, XTestGoFiles     []string
	GoFiles                       []string
	Module                        struct{ Path string }
}

func goList(t *testing.T, args ...string) (packages []goPackage) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-json"}, args...)...)
	cmd.Dir, cmd.Stderr = testenv.Root(t), t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	for dec := json.NewDecoder(bytes.NewReader(out)); dec.More(); {
		var p goPackage
		require.NoError(t, dec.Decode(&p))
		packages = append(packages, p)
	}
	require.NotEmpty(t, packages)
	return packages
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// publicPackages returns the packages that users import.
func publicPackages(t *testing.T) []goPackage {
	return slices.DeleteFunc(goList(t, "./..."), func(p goPackage) bool {
		return p.Name == "main" || isInternal(p.ImportPath) || strings.HasPrefix(p.ImportPath, module+"examples")
	})
}

// layers lists the folders from the top down. A package belongs to the longest
// entry that its path starts with.
var layers = []string{
	"examples", "cmd", "mcpmw/setup", "mcpmw/gosdk", "mcpmw/mcpgo", "mcpmw/mcptest", "mcpmw/otelaudit",
	"mcpmw", "mcpmw/approval", "classify", "policy", "ratelimit",
}

func layerOf(path string) int {
	found := -1
	for i, layer := range layers {
		if strings.HasPrefix(path+"/", module+layer+"/") && (found < 0 || len(layer) > len(layers[found])) {
			found = i
		}
	}
	return found
}

// Deps is transitive, so an internal package cannot carry an import upward either.
func TestImportsPointDown(t *testing.T) {
	for _, p := range goList(t, "./...") {
		own := layerOf(p.ImportPath)
		if own < 0 {
			assert.True(t, isInternal(p.ImportPath), "%s is in no layer", p.ImportPath)
			continue
		}
		for _, dep := range p.Deps {
			if layer := layerOf(dep); layer >= 0 {
				assert.GreaterOrEqual(t, layer, own, "%s depends on %s", p.ImportPath, dep)
			}
		}
	}
}

func TestTheCoreHasThreeDependencies(t *testing.T) {
	modules := map[string]bool{}
	for _, p := range goList(t, "-deps", "./policy", "./ratelimit", "./classify", "./mcpmw") {
		if !p.Standard {
			modules[p.Module.Path] = true
		}
	}
	assert.Equal(t, map[string]bool{
		"github.com/toolbailiff/bailiff":           true,
		"github.com/go-json-experiment/json":       true,
		"github.com/santhosh-tekuri/jsonschema/v5": true,
		"golang.org/x/time":                        true,
	}, modules)
}

func TestTheExperimentalJSONPackageStaysInternal(t *testing.T) {
	for _, p := range goList(t, "./...") {
		for _, imported := range p.Imports {
			if strings.HasPrefix(imported, "github.com/go-json-experiment/") {
				assert.True(t, isInternal(p.ImportPath), "%s imports %s", p.ImportPath, imported)
			}
		}
	}
}

func TestEveryPackageHasAnExample(t *testing.T) {
	for _, p := range publicPackages(t) {
		assert.True(t, slices.ContainsFunc(append(p.TestGoFiles, p.XTestGoFiles...), func(name string) bool {
			source, err := os.ReadFile(filepath.Join(p.Dir, name))
			require.NoError(t, err)
			return bytes.Contains(source, []byte("\nfunc Example"))
		}), "%s has no Example", p.ImportPath)
	}
}
