package clientconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// maxEntries bounds the servers in one file.
const maxEntries = 1000

// A File is a configuration file as it was when it was read.
type File struct {
	Source
	Data    []byte
	Entries []*Entry

	text []byte // Data as UTF-8
}

// An Entry is one server in a file, with its variables unexpanded. It holds
// secrets: to show any of it, see [Entry.Shown].
type Entry struct {
	Source          // its Project may be narrower than the file's
	Name   string   // the client's name for the server
	Line   int      // where that stands
	Argv   []string // the command and its arguments, for a stdio server
	URL    string   // for a remote server

	Disabled bool
	Fault    error // why the entry cannot be used, if it cannot

	place        string // tells it from the file's other entries
	node         *node
	inputs       []*node // VS Code's
	env, headers map[string]string
}

// Read reads a configuration file. An entry that is wrong has a Fault, and does
// not spoil the others.
func Read(source Source) (*File, error) {
	data, err := readRegular(source.Path)
	if err != nil {
		return nil, err
	}
	return parseFile(source, data)
}

// readRegular does not wait for a pipe or a device that a project has put in a file's place.
func readRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	return document.ReadFile(path)
}

func parseFile(source Source, data []byte) (*File, error) {
	text, faults := document.Text(data)
	if faults != nil {
		return nil, fmt.Errorf("%s:%w", source.Path, faults[0])
	}
	root, err := parse(text, isTOML(source.Path))
	if _, located := errors.AsType[document.Fault](err); located {
		return nil, fmt.Errorf("%s:%w", source.Path, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Path, err)
	}
	if root.kind != jsonkind.Object {
		return nil, fmt.Errorf("%s: the file holds %s, not an object", source.Path, root.kind)
	}
	f := &File{Source: source, Data: data, text: text}
	err = errors.Join(
		f.addSection(root, source.Project, "mcpServers"),
		f.addSection(root, source.Project, "mcp_servers"),
		f.addSection(root, source.Project, "servers"),
		f.addSection(root, source.Project, "mcp", "servers"),
		f.addSection(root, source.Project, "mcp.servers"),
		f.addSection(root, source.Project, "settings", "mcp", "servers"),
	)
	for _, project := range root.get("projects").names() {
		err = cmp.Or(err, f.addSection(root, project, "projects", project, "mcpServers"))
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// addSection adds the servers of the object at a path, if there is one.
func (f *File) addSection(root *node, project string, path ...string) error {
	section, parent := root.get(path...), root.get(path[:len(path)-1]...)
	switch {
	case section == nil:
		return nil
	case section.kind != jsonkind.Object:
		return fmt.Errorf("%s:%d: %q is %s, not an object with a member for each server", f.Path, f.lineOf(section), path[len(path)-1], section.kind)
	case len(f.Entries)+len(section.members) > maxEntries:
		return fmt.Errorf("%s has more than %d servers", f.Path, maxEntries)
	}
	switchedOff := slices.Concat(parent.itemsAt("disabledMcpServers"), parent.itemsAt("mcp", "excluded"))
	for _, name := range section.names() {
		n := section.members[name]
		e := &Entry{
			Source: Source{f.Path, f.Client, project}, Name: name, Line: f.lineOf(n),
			place: fmt.Sprintf("%q %q", path, name), node: n, inputs: parent.itemsAt("inputs"),
		}
		e.Disabled = n.textAt("disabled") == "true" || n.textAt("enabled") == "false" ||
			slices.ContainsFunc(switchedOff, func(item *node) bool { return item.text == name })
		e.Fault = e.read()
		f.Entries = append(f.Entries, e)
	}
	return nil
}

func (f *File) lineOf(member *node) int {
	return 1 + bytes.Count(f.text[:member.nameStart], []byte("\n"))
}

func (e *Entry) read() (err error) {
	n := e.node
	if e.env, err = readStrings(n, "env"); err != nil {
		return err
	}
	if e.headers, err = readStrings(n, "headers", "http_headers"); err != nil {
		return err
	}
	address := cmp.Or(n.textAt("httpUrl"), n.textAt("serverUrl"), n.textAt("url"))
	command, args := n.get("command"), n.members["args"]
	switch {
	case address != "" && command != nil:
		return errors.New(`it has both a "command" and a URL, and clients differ on which counts: remove one`)
	case address != "":
		e.URL = address
		return nil
	case command == nil:
		return errors.New(`it has neither a "command" nor a "url"`)
	case command.kind != jsonkind.String || strings.TrimSpace(command.text) == "":
		return errors.New(`its "command" must be a string that names a program`)
	case args != nil && (args.kind != jsonkind.Array || slices.ContainsFunc(args.items, isNoText)):
		return errors.New(`its "args" must be a list of strings`)
	}
	e.Argv = []string{command.text}
	for _, arg := range n.itemsAt("args") {
		e.Argv = append(e.Argv, arg.text)
	}
	return nil
}

// readStrings merges the objects that are members of n under some names.
func readStrings(n *node, names ...string) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range names {
		object := n.get(name)
		if object != nil && object.kind != jsonkind.Object {
			return nil, fmt.Errorf("its %q must be an object", name)
		}
		for _, key := range object.names() {
			if value := object.get(key); value != nil && isNoText(value) {
				return nil, fmt.Errorf("its %q must hold only strings", name)
			} else if value != nil {
				values[key] = value.text
			}
		}
	}
	return values, nil
}

// isNoText lets a number or a bool pass for a string, as clients do.
func isNoText(n *node) bool {
	return n.kind == jsonkind.Null || n.kind == jsonkind.Array || n.kind == jsonkind.Object
}
