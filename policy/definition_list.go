package policy

import (
	"fmt"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// ParseDefinitions reads a saved tool list: a tools/list reply, its result, or
// a bare array of definitions. It takes the encodings that [Parse] takes. A
// name that is listed twice is an error, and so is a nextCursor: one page would
// pass for all of the server's tools.
func ParseDefinitions(file []byte) ([]*Definition, error) {
	root, faults := document.ParseMessage(file)
	if len(faults) > 0 {
		return nil, toolListError(faults[0].Position, "%s", faults[0].Message)
	}
	list, err := toolListIn(root)
	if err != nil {
		return nil, err
	}
	definitions := make([]*Definition, len(list.Items))
	lines := make(map[string]int, len(list.Items))
	for i, item := range list.Items {
		if definitions[i], err = ParseDefinition(item.JSON()); err != nil {
			return nil, toolListError(item.Position, "%w", err)
		}
		name := definitions[i].Name()
		if line, repeated := lines[name]; repeated {
			return nil, toolListError(item.Position, "the tool %s is listed twice; it is first listed on line %d", document.Quote(name), line)
		}
		lines[name] = item.Line
	}
	return definitions, nil
}

func toolListIn(root *document.Node) (*document.Node, error) {
	if root.Kind == jsonkind.Array {
		return root, nil
	}
	for _, result := range []*document.Node{root.Get("result"), root} {
		list := result.Get("tools")
		if list == nil || list.Kind != jsonkind.Array {
			continue
		}
		if cursor := result.Get("nextCursor"); cursor != nil && cursor.Kind != jsonkind.Null && (cursor.Kind != jsonkind.String || cursor.Text != "") {
			return nil, toolListError(cursor.Position, `"nextCursor" says that this is only one page of the server's tools; put the tools of all pages in one list, without it`)
		}
		return list, nil
	}
	if message := root.Get("error").Get("message"); message != nil {
		return nil, toolListError(message.Position, "this is the server's error, not its tools: %s", document.Quote(message.Text))
	}
	return nil, toolListError(root.Position, `expected a tools/list reply, an object with a list of "tools", or a list of tool definitions`)
}

func toolListError(at document.Position, format string, args ...any) error {
	return fmt.Errorf("line %d, column %d: %w", at.Line, at.Column, fmt.Errorf(format, args...))
}
