// Package policyfile reads policies, and the files that go with them, with errors
// that name the file.
package policyfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/shape"
	"github.com/toolbailiff/bailiff/internal/document/yamldoc"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/policy/yamlpolicy"
)

// IsYAML reports whether a file's name says that it is YAML. Any other is read as JSON.
func IsYAML(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	return ext == ".yaml" || ext == ".yml"
}

// ReadChecked reads a JSON or YAML file that is not a policy, and checks it against
// its format. The root is nil if the text cannot be parsed. The error is for a
// file that cannot be read.
func ReadChecked(path string, format *shape.Shape) (root *document.Node, faults []document.Fault, err error) {
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	parse := document.Parse
	if IsYAML(path) {
		parse = yamldoc.Parse
	}
	if root, faults = parse(data); root != nil {
		faults = append(faults, format.Check(root)...)
	}
	return root, faults, nil
}

// Parser returns the parser for the policy file at path. Its errors wrap a
// [*policy.LoadError], and give each fault as "path:line:column: message".
func Parser(path string) func([]byte) (*policy.Policy, error) {
	parse := policy.Parse
	if IsYAML(path) {
		parse = yamlpolicy.Parse
	}
	return func(data []byte) (*policy.Policy, error) {
		p, err := parse(data)
		if faults, ok := errors.AsType[*policy.LoadError](err); ok {
			return nil, loadError{path, faults}
		}
		return p, err
	}
}

// Load reads a policy file.
func Load(path string) (*policy.Policy, error) {
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parser(path)(data)
}

// CheckNoFacts returns an error for a policy that the command cannot enforce,
// since it needs facts that only a host program can supply.
func CheckNoFacts(p *policy.Policy) error {
	if p != nil && len(p.FactNames()) > 0 {
		return fmt.Errorf("the policy needs the facts %q, which only a Go program can supply, with mcpmw.WithFact", p.FactNames())
	}
	return nil
}

// LoadTools reads a saved tool list.
func LoadTools(path string) ([]*policy.Definition, error) {
	data, err := document.ReadFile(path)
	if err != nil {
		return nil, err
	}
	tools, err := policy.ParseDefinitions(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return tools, nil
}

type loadError struct {
	path  string
	cause *policy.LoadError
}

func (e loadError) Unwrap() error { return e.cause }

func (e loadError) Error() string {
	lines := []string{"the policy has faults:"}
	for _, fault := range e.cause.Faults {
		lines = append(lines, e.path+":"+fault.String())
	}
	return strings.Join(lines, "\n")
}
