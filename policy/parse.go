package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// source is what a Policy remembers of the document that it was compiled from.
type source struct {
	tree   *document.Node
	digest string
	locate Locator
}

// A Locator tells where in a file the value at a JSON Pointer was written.
type Locator func(pointer string) (line, column int)

// Parse loads a policy written in JSON, in UTF-8 or UTF-16, of at most 16 MiB.
// The error is a *[LoadError], which holds every fault.
func Parse(data []byte) (*Policy, error) {
	return load(data, nil)
}

// ParseTranslated is [Parse] for JSON that was made from another file: a policy
// in another syntax, or one that is part of a larger document. Load faults and
// lint warnings take their positions from locate, which the Policy keeps and
// may call from any goroutine.
func ParseTranslated(data []byte, locate Locator) (*Policy, error) {
	return load(data, locate)
}

// Compile checks the document as [Parse] does, and gives the same errors
// without line and column. The Policy shares no memory with d.
func (d Document) Compile() (*Policy, error) {
	data, err := marshal(d)
	if err != nil {
		return nil, &LoadError{Faults: []Fault{{Message: "the document cannot be written as JSON: " + err.Error()}}}
	}
	return load(data, nowhere)
}

func nowhere(string) (line, column int) { return 0, 0 }

// JSON returns the document as indented JSON that ends in a newline. It does
// not check the document: [Document.Compile] does.
func (d Document) JSON() ([]byte, error) {
	data, err := marshal(d)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	if err := json.Indent(&out, data, "", "  "); err != nil {
		return nil, err
	}
	return append(out.Bytes(), '\n'), nil
}

// Document returns a copy of the policy's document, with the fixed words in
// lower case. Change it and compile it to derive another policy.
func (p *Policy) Document() Document {
	if p == nil || p.tree == nil {
		return Document{}
	}
	return *decodeDocument(p.tree)
}

// Digest identifies the policy: "sha256:" and a hash of its document. Layout,
// encoding, the order of a rule's fields, the case of fixed words and the choice
// of JSON or YAML do not change it. The digest of a nil Policy is "".
//
// The order of "tools", descriptions and the spelling of a number do change it.
func (p *Policy) Digest() string {
	if p == nil {
		return ""
	}
	return p.digest
}

func load(data []byte, locate Locator) (*Policy, error) {
	tree, found := document.Parse(data)
	var p *Policy
	if tree != nil {
		found = append(found, documentShape().Check(tree)...)
		document := decodeDocument(tree)
		report := reportBeyond(&found, tree)
		checkText(document, report)
		p = compile(document, report)
		if len(found) == 0 {
			canonical, err := marshal(document)
			if err == nil {
				p.source = source{tree: tree, digest: digestOf(canonical), locate: locate}
				return p, nil
			}
			report("", err.Error())
		}
	}
	return nil, &LoadError{Faults: place(found, locate)}
}

// reportBeyond returns a function that adds a fault to found, unless it follows
// from one that is there already: one in the same value, around it or inside it.
func reportBeyond(found *[]document.Fault, tree *document.Node) func(pointer, message string) {
	faulted, holdsFault := make(map[string]bool), make(map[string]bool)
	for _, fault := range *found {
		if fault.Pointer != "" || tree.Kind != jsonkind.Object { // not a comment or a stray comma
			faulted[fault.Pointer] = true
			holdsFault[parentOf(fault.Pointer)] = true
		}
	}
	return func(pointer, message string) {
		for at := pointer; at != ""; at = parentOf(at) {
			if faulted[at] {
				return
			}
		}
		if !faulted[""] && !holdsFault[pointer] {
			*found = append(*found, document.Fault{Position: tree.Locate(pointer), Pointer: pointer, Message: message})
		}
	}
}

func parentOf(pointer string) string {
	return pointer[:max(strings.LastIndexByte(pointer, '/'), 0)]
}

// place gives faults their exported form, in the order of the user's file.
func place(found []document.Fault, locate Locator) []Fault {
	document.Sort(found)
	faults := make([]Fault, len(found))
	for i, fault := range found {
		faults[i] = Fault{Line: fault.Line, Column: fault.Column, Pointer: fault.Pointer, Message: fault.Message}
	}
	return relocate(faults, locate)
}

func relocate(faults []Fault, locate Locator) []Fault {
	if locate != nil {
		for i := range faults {
			faults[i].Line, faults[i].Column = locate(faults[i].Pointer)
		}
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return faults
}
