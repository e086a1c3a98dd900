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
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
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
		"No line may go or change, and no interface may gain a method. Record additions with: go test ./internal/test/project -update")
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
			lines = append(lines, describe(object, qualify))
		}
	}
	return lines
}

func typeDeclarations(name *types.TypeName, qualify types.Qualifier) (lines []string) {
	switch underlying := name.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(lines, fmt.Sprintf("type %s struct", name.Name()))
		if types.Comparable(underlying) && slices.ContainsFunc(slices.Collect(underlying.Fields()), (*types.Var).Exported) {
			lines = append(lines, fmt.Sprintf("type %s is comparable", name.Name()))
		}
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				kind := map[bool]string{false: "field", true: "embedded field"}[field.Embedded()]
				line := fmt.Sprintf("%s %s.%s %s %s", kind, name.Name(), field.Name(), types.TypeString(field.Type(), qualify), underlying.Tag(i))
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	case *types.Interface:
		lines = append(lines, fmt.Sprintf("type %s interface", name.Name()))
		for method := range underlying.Methods() {
			if method.Exported() {
				lines = append(lines, describe(method, qualify))
			}
		}
	default:
		lines = append(lines, describe(name, qualify))
	}
	for method := range types.NewMethodSet(types.NewPointer(name.Type())).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, describe(method.Obj(), qualify))
		}
	}
	return lines
}

var (
	parameterName = regexp.MustCompile(`([(]|, )(?:[a-z]\w*|_) `)
	opaqueOption  = regexp.MustCompile(`^(type \w+)(\[.*\])? func.*`)
)

// describe leaves out what no caller can depend on: the names of parameters, and
// the private type that an option works on.
func describe(object types.Object, qualify types.Qualifier) string {
	text := parameterName.ReplaceAllString(types.ObjectString(object, qualify), "$1")
	if function, ok := object.Type().Underlying().(*types.Signature); ok && takesPrivateType(function) {
		return opaqueOption.ReplaceAllString(text, "$1$2 func(private)")
	}
	return text
}

func takesPrivateType(function *types.Signature) bool {
	for parameter := range function.Params().Variables() {
		t := parameter.Type()
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem()
		}
		if named, ok := t.(*types.Named); ok && named.Obj().Pkg() != nil && !named.Obj().Exported() {
			return true
		}
	}
	return false
}
