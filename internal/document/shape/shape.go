// Package shape checks a document against the JSON Schema of one of our own
// formats, and words what is wrong for the person who wrote it.
package shape

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/schema"
)

// A Shape is the compiled schema of a format. It is safe for concurrent use.
type Shape struct {
	root       *schema.Part
	byLocation map[string]*schema.Part
}

// MustCompile compiles a schema that ships with the program, and panics if it
// is invalid. Where the schema has a "pattern", its "title" says in words what
// the pattern matches.
func MustCompile[Text string | []byte](text Text) *Shape {
	parts := schema.MustCompileOwn([]byte(text))
	s := &Shape{root: parts[0], byLocation: make(map[string]*schema.Part)}
	for _, part := range parts {
		s.byLocation[part.Location] = part
	}
	return s
}

// Check returns every way in which root departs from the shape, in document
// order. A missing field's pointer is the one that the field would have.
//
// Check first tidies root in place. A fixed word (a member of an "enum") gets
// its plain spelling, and a number that the schema would have to compute with
// at great cost is reported and becomes 0.
func (s *Shape) Check(root *document.Node) []document.Fault {
	var b document.Builder
	tidy(&b, root, s.root)
	faults, tidied := b.Faults, make(map[string]bool)
	for _, fault := range faults {
		tidied[fault.Pointer] = true
	}
	err := s.root.Validate(root.Value())
	if invalid, ok := errors.AsType[*schema.Failure](err); ok {
		for _, cause := range schema.Causes(invalid, "anyOf", "oneOf") {
			if !tidied[schema.Location(cause)] {
				faults = append(faults, s.explain(root, cause)...)
			}
		}
	}
	if err != nil && len(faults) == 0 {
		faults = append(faults, document.Fault{Position: root.Position, Message: err.Error()})
	}
	document.Sort(faults)
	return faults
}

func tidy(b *document.Builder, node *document.Node, part *schema.Part) {
	if part == nil {
		return
	}
	tidy(b, node, part.Ref)
	switch node.Kind {
	case jsonkind.String:
		node.Text = plainSpelling(node.Text, part)
	case jsonkind.Number:
		if !schema.SafeNumber(node.Text) {
			b.Faultf(node.Position, "%v", schema.ErrNumber)
			node.Text = "0"
		}
	case jsonkind.Array:
		for i, item := range node.Items {
			b.Enter(strconv.Itoa(i))
			tidy(b, item, schema.Items(part))
			b.Leave()
		}
	case jsonkind.Object:
		tidyMembers(b, node, part)
	}
}

func tidyMembers(b *document.Builder, node *document.Node, part *schema.Part) {
	if part.PropertyNames != nil {
		members := node.Members
		*node = document.Node{Kind: jsonkind.Object, Position: node.Position}
		for _, member := range members {
			member.Name = plainSpelling(member.Name, part.PropertyNames)
			b.Enter(member.Name)
			b.Add(node, member)
			b.Leave()
		}
	}
	for _, member := range node.Members {
		b.Enter(member.Name)
		tidy(b, member.Value, cmp.Or(part.Properties[member.Name], schema.Others(part)))
		b.Leave()
	}
}

// plainSpelling returns the fixed word of the schema that text spells, or text.
func plainSpelling(text string, part *schema.Part) string {
	if part.Ref != nil {
		text = plainSpelling(text, part.Ref)
	}
	if len(part.Enum) > 0 {
		if word := document.Fold(text); slices.Contains(part.Enum, any(word)) {
			return word
		}
	}
	return text
}
