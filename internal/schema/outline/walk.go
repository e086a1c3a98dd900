package outline

import (
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

var (
	// dataKeywords hold values, in which nothing is a keyword.
	dataKeywords = []string{"const", "default", "enum", "examples"}

	// namingKeywords hold objects whose members have any names.
	namingKeywords = []string{"properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentRequired", "dependentSchemas"}
)

// Walk visits every object and boolean of root that can be a subschema, each
// before those inside it, which it skips if visit returns false. That includes
// what unknown keywords hold, since a $ref can lead there. The path is good for
// the one call.
func Walk(root *document.Node, visit func(schema *document.Node, path []string) bool) {
	walk(root, nil, visit)
}

func walk(node *document.Node, path []string, visit func(*document.Node, []string) bool) {
	for i, item := range node.Items {
		walk(item, append(path, strconv.Itoa(i)), visit)
	}
	if node.Kind != jsonkind.Object && node.Kind != jsonkind.Bool || !visit(node, path) {
		return
	}
	for _, keyword := range node.Members {
		switch {
		case slices.Contains(namingKeywords, keyword.Name):
			for _, member := range keyword.Value.Members {
				walk(member.Value, append(path, keyword.Name, member.Name), visit)
			}
		case !slices.Contains(dataKeywords, keyword.Name):
			walk(keyword.Value, append(path, keyword.Name), visit)
		}
	}
}
