package policy

import (
	"fmt"

	"github.com/toolbailiff/bailiff/internal/jsondoc"
)

// ParseDefinitions reads a saved tool list: a tools/list reply, its result, or
// a bare array of definitions. It takes the encodings that [Parse] takes. A
// name that is listed twice is an error.
func ParseDefinitions(file []byte) ([]*Definition, error) {
	root, faults := jsondoc.ParseMessage(file)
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
			return nil, toolListError(item.Position, "the tool %s is listed twice; it is first listed on line %d", jsondoc.Quote(name), line)
		}
		lines[name] = item.Line
	}
	return definitions, nil
}

func toolListIn(root *jsondoc.Node) (*jsondoc.Node, error) {
	for _, list := range []*jsondoc.Node{root, root.Get("result").Get("tools"), root.Get("tools")} {
		if list != nil && list.Kind == jsondoc.Array {
			return list, nil
		}
	}
	if message := root.Get("error").Get("message"); message != nil {
		return nil, toolListError(message.Position, "this is the server's error, not its tools: %s", jsondoc.Quote(message.Text))
	}
	return nil, toolListError(root.Position, `expected a tools/list reply, an object with a list of "tools", or a list of tool definitions`)
}

func toolListError(at jsondoc.Position, format string, args ...any) error {
	return fmt.Errorf("line %d, column %d: %w", at.Line, at.Column, fmt.Errorf(format, args...))
}
