package policy

import (
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
)

func (b *ruleBuilder) forwards(source *Forwards) *forwarding {
	if source == nil {
		return nil
	}
	pointer := b.rule.pointer + "/forwards"
	tool := b.argumentPath(pointer+"/tool", source.Tool)
	var arguments *jsonpath.Path
	if source.Arguments != "" {
		arguments = b.path(pointer+"/arguments", source.Arguments)
	}
	if tool == nil {
		return nil
	}
	if descends(tool) || descends(arguments) {
		b.report(pointer, "forwards must say where each call is, so its paths cannot hold ..")
	}
	if !match.ValidName(source.Prefix + "x") {
		b.report(pointer+"/prefix", "no name can start with this prefix: a name is "+match.NameRule)
	}
	f := &forwarding{prefix: source.Prefix, tool: tool, toolPath: tool.String()}
	f.groups, f.name = cutAfterLastEach(tool.Steps)
	if arguments == nil {
		return f
	}
	switch shared := len(f.groups); {
	case arguments.Root != jsonpath.Args:
		b.report(pointer+"/arguments", "arguments must be a path that starts with args")
	case len(arguments.Steps) < shared || !slices.Equal(arguments.Steps[:shared], f.groups):
		b.report(pointer+"/arguments", fmt.Sprintf("arguments must start with %v, so that each call is paired with its tool's name; "+
			"leave it out if they cannot be", jsonpath.Path{Root: jsonpath.Args, Steps: f.groups}))
	default:
		f.items, f.arguments = cutAfterLastEach(arguments.Steps[shared:])
	}
	f.argumentsPath = arguments.String()
	return f
}

// argumentPath is path for a field that must name an argument.
func (b *ruleBuilder) argumentPath(pointer, text string) *jsonpath.Path {
	path := b.path(pointer, text)
	if path != nil && (path.Root != jsonpath.Args || len(path.Steps) == 0) {
		b.report(pointer, fmt.Sprintf("%q must name an argument, as args.name does", text))
		return nil
	}
	return path
}

func descends(path *jsonpath.Path) bool {
	return path != nil && slices.ContainsFunc(path.Steps, func(s jsonpath.Step) bool { return s.Kind == jsonpath.Descend })
}

func cutAfterLastEach(steps []jsonpath.Step) (through, after []jsonpath.Step) {
	cut := len(steps)
	for cut > 0 && steps[cut-1].Kind != jsonpath.Each {
		cut--
	}
	return steps[:cut], steps[cut:]
}
