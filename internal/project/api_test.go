package project

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite api.txt")

func TestTheAPIIsAsRecorded(t *testing.T) {
	public := publicPackages(t)
	args := []string{"-export", "-deps"}
	for _, p := range public {
		args = append(args, p.ImportPath)
	}
	compiled := map[string]string{}
	for _, p := range goList(t, args...) {
		compiled[p.ImportPath] = p.Export
	}
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })

	var api strings.Builder
	for _, p := range public {
		pkg, err := loader.Import(p.ImportPath)
		require.NoError(t, err)
		qualify := func(other *types.Package) string {
			assert.False(t, isInternal(other.Path()) || strings.Contains(other.Path(), "go-json-experiment"),
				"the API of %s mentions %s", p.ImportPath, other.Path())
			if other == pkg {
				return ""
			}
			return other.Name()
		}
		for _, line := range declarations(pkg, qualify) {
			fmt.Fprintf(&api, "%s: %s\n", strings.TrimPrefix(p.ImportPath, module), line)
		}
	}

	path := filepath.Join(testenv.Root(t), "api.txt")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(api.String()), 0o644))
	}
	recorded, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(recorded), api.String(),
		"No line may go or change, and no interface may gain a method. Record additions with: go test ./internal/project -update")
}

// declarations describes each exported name, field and method in a line.
func declarations(pkg *types.Package, qualify types.Qualifier) (lines []string) {
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			lines = append(lines, fmt.Sprintf("%s = %s", types.ObjectString(object, qualify), object.Val().ExactString()))
		case *types.TypeName:
			lines = append(lines, typeDeclarations(object, qualify)...)
		default:
			lines = append(lines, types.ObjectString(object, qualify))
		}
	}
	return lines
}

func typeDeclarations(name *types.TypeName, qualify types.Qualifier) (lines []string) {
	switch underlying := name.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(lines, fmt.Sprintf("type %s struct", name.Name()))
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				line := fmt.Sprintf("field %s.%s %s %s", name.Name(), field.Name(), types.TypeString(field.Type(), qualify), underlying.Tag(i))
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	case *types.Interface:
		lines = append(lines, fmt.Sprintf("type %s interface", name.Name()))
		for method := range underlying.Methods() {
			if method.Exported() {
				lines = append(lines, types.ObjectString(method, qualify))
			}
		}
	default:
		lines = append(lines, types.ObjectString(name, qualify))
	}
	for method := range types.NewMethodSet(types.NewPointer(name.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, types.ObjectString(method.Obj(), qualify))
		}
	}
	return lines
}
