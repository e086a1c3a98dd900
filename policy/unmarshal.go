package policy

import (
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
)

// UnmarshalJSON reads a document as strictly as [Parse] does, so that a policy
// inside a host's own configuration cannot lose a misspelt field.
func (d *Document) UnmarshalJSON(data []byte) error {
	p, err := Parse(data)
	if err != nil {
		return err
	}
	*d = p.Document()
	return nil
}

// UnmarshalJSON reads a rule, and refuses a field that it does not know. What
// depends on the whole policy is checked by [Document.Compile].
func (r *Rule) UnmarshalJSON(data []byte) error {
	d, err := decodePart(`"tools": {"t": `, data, `}`, "/tools/t")
	if err == nil {
		*r = d.Tools[0].Rule
	}
	return err
}

// UnmarshalJSON is as strict as [Rule.UnmarshalJSON].
func (r *Restriction) UnmarshalJSON(data []byte) error {
	d, err := decodePart(`"restrictions": [`, data, `]`, "/restrictions/0")
	if err == nil {
		*r = d.Restrictions[0]
	}
	return err
}

// UnmarshalJSON reads an object of rules, each as [Rule.UnmarshalJSON] does.
func (t *Tools) UnmarshalJSON(data []byte) error {
	d, err := decodePart(`"tools": `, data, ``, "/tools")
	if err == nil {
		*t = d.Tools
	}
	return err
}

// decodePart checks a part of a policy against the format's schema, in a
// document that holds nothing else. The part is then at pointer.
func decodePart(before string, part []byte, after, pointer string) (*Document, error) {
	tree, found := document.Parse(part)
	if len(found) == 0 {
		tree, found = document.Parse(slices.Concat([]byte(`{"version": "1", "default": "deny", `+before), tree.JSON(), []byte(after+`}`)))
	}
	if len(found) == 0 {
		found = documentShape().Check(tree)
	}
	if len(found) == 0 {
		return decodeDocument(tree), nil
	}
	for i := range found {
		found[i].Pointer = strings.TrimPrefix(found[i].Pointer, pointer)
	}
	return nil, &LoadError{Faults: place(found, nowhere)}
}
