// Package intercept converts the YAML policies of PolicyLayer's Intercept proxy.
// What has no equivalent is a fault: nothing is dropped or approximated.
package intercept

import (
	"cmp"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/shape"
	"github.com/toolbailiff/bailiff/internal/document/yamldoc"
	"github.com/toolbailiff/bailiff/policy"
)

//go:embed intercept.schema.json
var schemaText string

var fileShape = sync.OnceValue(func() *shape.Shape { return shape.MustCompile(schemaText) })

// Where the converted policy behaves differently from the original.
const (
	noteDefault = `The original has no "default", so tools that it does not list are allowed. Consider "deny".`
	noteTypes   = `Intercept compares across types, so that "5" equals 5. Here an argument of the wrong type is refused.`
	noteNull    = `An argument that is null counts as absent here, so it passes "exists": false.`
	noteRefund  = `Intercept gives quota back after a JSON-RPC error. Here a call that reached the tool stays charged ("refund": "never"), because "on_error" would refund tool errors too.`
	noteCounts  = `Counters start at zero: Intercept's stored counts are not carried over.`
)

// Convert returns the equivalent of an Intercept policy, which compiles, and
// notes on how its behaviour differs. The error is a *[policy.LoadError] whose
// faults point into data.
func Convert(data []byte) (doc policy.Document, notes []string, err error) {
	root, faults := yamldoc.Parse(data)
	c := converter{root: root, faults: faults, origins: make(map[string]string), counters: make(map[string]bool)}
	if root != nil {
		c.faults = append(c.faults, fileShape().Check(root)...)
		c.unsound = holders(c.faults)
		doc = c.document()
		c.compile(doc)
	}
	if len(c.faults) == 0 {
		return doc, c.notes, nil
	}
	document.Sort(c.faults)
	invalid := &policy.LoadError{}
	for _, f := range c.faults {
		invalid.Faults = append(invalid.Faults, policy.Fault{Line: f.Line, Column: f.Column, Pointer: f.Pointer, Message: f.Message})
	}
	return policy.Document{}, nil, invalid
}

type converter struct {
	root     *document.Node
	faults   []document.Fault
	notes    []string
	unsound  map[string]bool   // the values that hold a fault of shape
	origins  map[string]string // a pointer into the result → the pointer that it came from
	counters map[string]bool   // those that a rule has claimed
}

// holders returns the pointers of the values that have a fault in or under them.
func holders(faults []document.Fault) map[string]bool {
	pointers := make(map[string]bool)
	for _, fault := range faults {
		for at := fault.Pointer; at != ""; at = parent(at) {
			pointers[at] = true
		}
	}
	return pointers
}

func parent(pointer string) string { return pointer[:strings.LastIndexByte(pointer, '/')] }

func item(list string, index int) string { return list + "/" + strconv.Itoa(index) }

func (c *converter) refuse(pointer, format string, args ...any) {
	c.faults = append(c.faults, document.Fault{Position: c.root.Locate(pointer), Pointer: pointer, Message: fmt.Sprintf(format, args...)})
}

func (c *converter) note(note string) {
	if !slices.Contains(c.notes, note) {
		c.notes = append(c.notes, note)
	}
}

func (c *converter) document() policy.Document {
	doc := policy.Document{
		Version:     policy.Version,
		Description: document.TextOf(c.root.Get("description")),
		Default:     policy.Action(cmp.Or(document.TextOf(c.root.Get("default")), "allow")),
	}
	if c.root.Get("default") == nil {
		c.note(noteDefault)
	}
	for i, name := range document.ItemsOf(c.root.Get("hide")) {
		c.checkName(name.Text, item("/hide", i))
		doc.Hide = append(doc.Hide, name.Text)
	}
	if tools := c.root.Get("tools"); tools != nil {
		for _, member := range tools.Members {
			from := document.Append("/tools", member.Name)
			c.checkName(member.Name, from)
			if member.Name == "*" {
				doc.AllTools = new(c.tool("_global", member.Value, from, "/all_tools"))
			} else {
				doc.Tools = append(doc.Tools, policy.ToolRule{Name: member.Name, Rule: c.tool(member.Name, member.Value, from, from)})
			}
		}
	}
	return doc
}

func (c *converter) checkName(name, pointer string) {
	if name != "*" && strings.Contains(name, "*") {
		c.refuse(pointer, "%s would be a pattern here, and cover tools that the original does not name", document.Quote(name))
	}
}

// compile reports what the policy's own checks find, at its place in the original.
func (c *converter) compile(doc policy.Document) {
	_, err := doc.Compile()
	invalid, ok := errors.AsType[*policy.LoadError](err)
	if !ok {
		return
	}
	for _, fault := range invalid.Faults {
		pointer := fault.Pointer
		for at := pointer; at != ""; at = parent(at) {
			if origin, ok := c.origins[at]; ok {
				pointer = origin
				break
			}
		}
		if !c.unsound[pointer] {
			c.refuse(pointer, "%s", fault.Message)
		}
	}
}
