package project

import (
	"crypto/sha256"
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

// releasedDigest is the SHA-256 of testdata/released-api.txt, which is api.txt as
// last released. Both change only with a release.
const releasedDigest = "55d9bdb83588ffe5e42924e631bdb96f9d31ed904ece8c9d7e2eee3c6073c379"

func TestTheAPIIsAsRecorded(t *testing.T) {
	api, path := currentAPI(t), filepath.Join(testenv.Root(t), "api.txt")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(api), 0o644))
	}
	recorded, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(recorded), api, "Record additions with: go test ./internal/test/project -update")
}

func TestTheAPIKeepsWhatWasReleased(t *testing.T) {
	released, err := os.ReadFile("testdata/released-api.txt")
	require.NoError(t, err)
	require.Equal(t, releasedDigest, fmt.Sprintf("%x", sha256.Sum256(released)), "the released API was edited")
	assert.Empty(t, breaks(string(released), currentAPI(t)))
}

func TestWhatBreaksAnAPI(t *testing.T) {
	const (
		store    = "a: type Store interface\na: func (Store).Get() int\n"
		function = "a: func New() Store\n"
		released = store + function
	)
	for added, want := range map[string][]string{
		"a: func Open() Store\n":                             nil,
		"a: type Store2 interface\na: func (Store2).Put()\n": nil,
		"b: type Store interface\nb: func (Store).Put()\n":   nil,
		"a: func (Store).Put()\n":                            {"added to an interface: a: func (Store).Put()"},
	} {
		assert.Equal(t, want, breaks(released, released+added))
	}
	assert.Equal(t, []string{"gone: a: func New() Store"}, breaks(released, store+"a: func New(int) Store\n"))
}

// breaks lists what keeps a program written against released from building
// against current.
func breaks(released, current string) (found []string) {
	before, after := strings.Split(released, "\n"), strings.Split(current, "\n")
	for _, line := range before {
		if !slices.Contains(after, line) {
			found = append(found, "gone: "+line)
		}
	}
	for _, line := range after {
		method := methodLine.FindStringSubmatch(line)
		if method != nil && !slices.Contains(before, line) && slices.Contains(before, method[1]+": type "+method[2]+" interface") {
			found = append(found, "added to an interface: "+line)
		}
	}
	return found
}

// currentAPI describes the public packages in the form of api.txt.
func currentAPI(t *testing.T) string {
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
	return api.String()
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
		if !slices.ContainsFunc(slices.Collect(underlying.Methods()), (*types.Func).Exported) {
			break // Only its own package can implement it.
		}
		// Whoever implements it needs every method, embedded and private ones too.
		for method := range underlying.Methods() {
			_, signature, _ := strings.Cut(describe(method, qualify), ").")
			lines = append(lines, fmt.Sprintf("func (%s).%s", name.Name(), signature))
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
	methodLine    = regexp.MustCompile(`^(\S+): func \((\w+)\)\.`)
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
