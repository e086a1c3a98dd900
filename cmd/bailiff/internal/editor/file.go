package editor

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/atomicfile"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/textenc"
	"github.com/toolbailiff/bailiff/internal/document/yamldoc"
	"github.com/toolbailiff/bailiff/internal/policyfile"
)

// A File is a policy file as it was at one moment.
type File struct {
	Name    string `json:"name"`
	Source  string `json:"source"`  // what it holds, as UTF-8
	Text    string `json:"text"`    // the same as JSON; empty if it cannot be read so
	Version string `json:"version"` // changes with its bytes

	stored []byte
}

// Open reads a policy file. The policy may have faults, and JSON need not even
// parse, since the page is a place to mend them. YAML has to.
func Open(path string) (File, error) {
	stored, err := document.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	return NewFile(path, stored)
}

// NewFile is [Open] for bytes at hand. With an error it still returns their version.
func NewFile(path string, stored []byte) (File, error) {
	file := File{Name: filepath.Base(path), Version: fmt.Sprintf("%x", sha256.Sum256(stored)), stored: stored}
	text, faults := document.Text(stored)
	file.Source = string(text)
	if faults == nil && policyfile.IsYAML(path) {
		text, faults = jsonOfYAML(text)
	}
	if len(faults) > 0 {
		return file, fmt.Errorf("%s:%w", path, faults[0])
	}
	file.Text = string(text)
	return file, nil
}

func jsonOfYAML(source []byte) ([]byte, []document.Fault) {
	tree, faults := yamldoc.Parse(source)
	if len(faults) > 0 {
		return nil, faults
	}
	var text bytes.Buffer
	_ = json.Indent(&text, display.JSON(tree.JSON()), "", "  ") // a tree's JSON is valid
	return append(text.Bytes(), '\n'), nil
}

// reread returns whatever is at path now: a file that has since been removed or
// spoilt is one more version of it.
func reread(path string) (File, error) {
	stored, err := document.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return File{}, err
	}
	file, _ := NewFile(path, stored)
	return file, nil
}

// rewritten returns what the file would hold with text, a policy in JSON, saved
// in it, and the comments that it would no longer have.
func (f File) rewritten(text string) (source string, lostComments []string, err error) {
	switch {
	case text == f.Text:
		return f.Source, nil, nil
	case !policyfile.IsYAML(f.Name):
		return text, nil, nil
	}
	source, err = yamlLike(f.Source, text)
	return source, commentsMissing(f.Source, source), err
}

// replace puts source at path in one step, in the encoding that f had. A link
// stays a link, and a file that may not be written stays as it is.
func (f File) replace(path, source string) (File, error) {
	stored := textenc.EncodeLike(f.stored, []byte(source))
	if _, err := policyfile.Parser(path)(stored); err != nil {
		return File{}, err
	}
	target := path
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		writable, err := os.OpenFile(resolved, os.O_WRONLY, 0)
		if err != nil {
			return File{}, err
		}
		target, _ = resolved, writable.Close()
	}
	if err := atomicfile.Write(target, stored); err != nil {
		return File{}, err
	}
	return NewFile(path, stored)
}
