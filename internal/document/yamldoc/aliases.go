package yamldoc

import (
	"go.yaml.in/yaml/v3"

	"github.com/toolbailiff/bailiff/internal/document"
)

// These bound the values that aliases may add to a document. Tying them to what
// is written keeps the work for a short file small.
const (
	baseAliasNodes    = 10_000
	aliasNodesPerNode = 100
	maxAliasNodes     = 500_000
)

// checkAliases returns a fault if the aliases under root would expand to too
// much. It expands none of them, so it takes no longer than parsing did.
func checkAliases(root *yaml.Node) *document.Fault {
	m := measurer{anchors: map[*yaml.Node]size{}}
	return m.add(root)
}

type size struct{ nodes, textBytes int }

// A measurer adds up the size that a document has with its aliases expanded.
type measurer struct {
	total      size
	written    int // nodes in the text
	aliasNodes int
	anchors    map[*yaml.Node]size // those that have been read to their end
}

func (m *measurer) add(node *yaml.Node) *document.Fault {
	if m.written++; node.Kind == yaml.AliasNode {
		return m.addAlias(node)
	}
	before := m.total
	m.total = size{before.nodes + 1, before.textBytes + len(node.Value)}
	for _, child := range node.Content {
		if fault := m.add(child); fault != nil {
			return fault
		}
	}
	if node.Anchor != "" {
		m.anchors[node] = size{m.total.nodes - before.nodes, m.total.textBytes - before.textBytes}
	}
	return nil
}

func (m *measurer) addAlias(alias *yaml.Node) *document.Fault {
	added, ended := m.anchors[alias.Alias]
	if !ended {
		return &document.Fault{Position: positionOf(alias), Message: "this alias stands for a value that holds it"}
	}
	m.total = size{m.total.nodes + added.nodes, m.total.textBytes + added.textBytes}
	allowed := min(baseAliasNodes+aliasNodesPerNode*m.written, maxAliasNodes)
	if m.aliasNodes += added.nodes; m.aliasNodes > allowed || m.total.textBytes > document.MaxBytes {
		return &document.Fault{Position: positionOf(alias), Message: "the document's aliases expand to too much"}
	}
	return nil
}
