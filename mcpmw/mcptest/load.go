package mcptest

import (
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/shape"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed policytest.schema.json
var schemaJSON []byte

var fileShape = sync.OnceValue(func() *shape.Shape { return shape.MustCompile(schemaJSON) })

// Load reads a policy test file: YAML if its name ends in .yaml or .yml, and
// JSON otherwise. It is as strict as loading a policy, so that a typo cannot
// turn a check off. If the file can be read, any error is a [*LoadError].
func Load(path string) ([]*Test, error) {
	root, faults, err := policyfile.ReadChecked(path, fileShape())
	if err != nil {
		return nil, err
	}

	l := loader{path: path, policies: map[string]*policy.Policy{}, faults: faults}
	var tests []*Test
	for _, node := range document.ItemsOf(root.Get("tests")) {
		tests = append(tests, l.test(node))
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return tests, nil
}

// A loader checks what the schema cannot. It passes over a value of the wrong
// kind, which the schema has reported.
type loader struct {
	path      string
	policies  map[string]*policy.Policy // by path; nil if it does not load
	faults    []document.Fault
	elsewhere []Fault // in policy files
}

func (l *loader) faultf(at document.Position, format string, args ...any) {
	l.faults = append(l.faults, document.Fault{Position: at, Message: fmt.Sprintf(format, args...)})
}

func (l *loader) err() error {
	document.Sort(l.faults)
	var all []Fault
	for _, fault := range l.faults {
		all = append(all, Fault{l.path, fault.Line, fault.Column, fault.Message})
	}
	if all = slices.Concat(all, l.elsewhere); len(all) > 0 {
		return &LoadError{Faults: all}
	}
	return nil
}

func (l *loader) test(node *document.Node) *Test {
	test := &Test{
		name:   document.TextOf(node.Get("name")),
		file:   l.path,
		policy: l.policy(node.Get("policy")),
		tools:  l.tools(node.Get("tools")),
		start:  l.time(node.Get("start")),
	}
	if file := node.Get("policy"); is(file, jsonkind.String) {
		test.policyFile = l.resolve(file.Text)
	}
	for _, item := range document.ItemsOf(node.Get("steps")) {
		if !is(item, jsonkind.Object) {
			continue
		}
		step := l.step(item)
		if step.isList && node.Get("tools") == nil {
			l.faultf(step.at, `"expect_list" needs the test to have "tools"`)
		}
		test.steps = append(test.steps, step)
	}
	return test
}

// time reads RFC 3339, also with a space for the T or no colon in the offset.
func (l *loader) time(node *document.Node) time.Time {
	if !is(node, jsonkind.String) {
		return time.Time{}
	}
	text := strings.Replace(strings.ToUpper(strings.TrimSpace(node.Text)), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		if t, err := time.Parse(layout, text); err == nil && !t.IsZero() {
			return t
		}
	}
	l.faultf(node.Position, `%s is not a time such as "2030-01-07T09:30:00Z"`, document.Quote(node.Text))
	return time.Time{}
}

func (l *loader) policy(node *document.Node) *policy.Policy {
	switch {
	case is(node, jsonkind.String):
		return l.policyFile(node)
	case !is(node, jsonkind.Object):
		return nil
	}
	p, err := policy.Parse(node.JSON())
	if load, ok := errors.AsType[*policy.LoadError](err); ok {
		for _, fault := range load.Faults {
			l.faultf(node.Locate(fault.Pointer), "%s", fault.Message)
		}
	}
	return p
}

func (l *loader) policyFile(node *document.Node) *policy.Policy {
	path := l.resolve(node.Text)
	if p, seen := l.policies[path]; seen {
		return p
	}
	p, err := policyfile.Load(path)
	if load, ok := errors.AsType[*policy.LoadError](err); ok {
		for _, fault := range load.Faults {
			l.elsewhere = append(l.elsewhere, Fault{path, fault.Line, fault.Column, fault.Message})
		}
	} else if err != nil {
		l.faultf(node.Position, "cannot read the policy: %v", err)
	}
	l.policies[path] = p
	return p
}

func (l *loader) tools(node *document.Node) (tools []*policy.Definition) {
	var err error
	switch {
	case is(node, jsonkind.String):
		tools, err = policyfile.LoadTools(l.resolve(node.Text))
	case is(node, jsonkind.Array), is(node, jsonkind.Object):
		// The cause alone: its position is one in the copy.
		if tools, err = policy.ParseDefinitions(node.JSON()); errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
	}
	if err != nil {
		l.faultf(node.Position, "cannot read the tools: %v", err)
	}
	return tools
}

// resolve finds a file that the test file names.
func (l *loader) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(l.path), filepath.FromSlash(path))
}

func is(node *document.Node, kind jsonkind.Kind) bool { return node != nil && node.Kind == kind }

func textsOf(node *document.Node) []string {
	var texts []string
	for _, item := range document.ItemsOf(node) {
		texts = append(texts, item.Text)
	}
	return texts
}
