package editor

import (
	"slices"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/schema/outline"
	"github.com/toolbailiff/bailiff/policy"
)

// These bound what is offered from one schema. Any other path can be typed.
const (
	maxArguments     = 200
	maxArgumentDepth = 4
	maxChoices       = 50
	maxSchemaSteps   = 20_000
)

// Tools is what is known of a server's tools. It may be empty.
type Tools struct {
	Listed   []Tool // in the order in which to show them
	Findings []classify.Finding
}

// A Tool is a definition, and what the classifier makes of it.
type Tool struct {
	Definition *policy.Definition
	classify.Result
}

// A toolView is a tool as the script gets it. Label and Description are for showing.
type toolView struct {
	Name        string `json:"name"`
	Nameable    bool   `json:"nameable"` // whether a rule can name exactly this tool
	Label       string `json:"label"`
	Description string `json:"description"`
	classify.Result
	Findings  []classify.Finding `json:"findings"`
	Arguments []argument         `json:"arguments"`
}

// An argument is a place in a tool's arguments that a condition can test.
type argument struct {
	Path     string   `json:"path"`
	Name     string   `json:"name,omitempty"` // if it is not inside another
	Kind     string   `json:"kind,omitempty"` // a JSON type, if it has just one
	Required bool     `json:"required"`
	Values   []string `json:"values,omitempty"` // all that it can be, each as JSON
}

func (t Tools) opening(file File) opening {
	findings := map[string][]classify.Finding{}
	for _, found := range t.Findings {
		findings[found.Tool] = append(findings[found.Tool], found)
	}
	opened := opening{File: file, Tools: []toolView{}, Findings: orEmpty(findings[""])}
	for _, tool := range t.Listed {
		name := tool.Definition.Name()
		tool.Evidence = display.Line(tool.Evidence)
		opened.Tools = append(opened.Tools, toolView{
			Name: name, Nameable: match.Nameable(name), Label: display.Line(name),
			Description: paragraphs(tool.Definition.Description()), Result: tool.Result,
			Findings: orEmpty(findings[name]), Arguments: orEmpty(argumentsOf(tool.Definition)),
		})
	}
	return opened
}

func (t Tools) definitions() (definitions []*policy.Definition) {
	for _, tool := range t.Listed {
		definitions = append(definitions, tool.Definition)
	}
	return definitions
}

func (t Tools) compareOption() policy.CompareOption {
	var tools []policy.LintTool
	for _, tool := range t.Listed {
		tools = append(tools, policy.LintTool{Definition: tool.Definition, Category: tool.Category})
	}
	return policy.CompareTools(tools...)
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// paragraphs makes invisible characters visible, and keeps lines and indentation.
func paragraphs(text string) string {
	return display.Block(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(strings.TrimSpace(text)))
}

// argumentsOf lists the places in a tool's input schema, the outermost first.
func argumentsOf(tool *policy.Definition) (arguments []argument) {
	type pending struct {
		argument
		schemas []*document.Node
		depth   int
	}
	root, _ := document.ParseMessage(tool.InputSchema())
	queue := []pending{{argument{Path: "args", Required: true}, []*document.Node{root}, 0}}
	for i, spent := 0, 0; i < min(len(queue), maxArguments+1) && spent < maxSchemaSteps; i++ {
		next := queue[i]
		place, steps := outline.Of(root, next.schemas...)
		members, required := place.Properties(), place.Words("required")
		spent += steps + len(members) + len(required)
		if next.depth > 0 {
			next.Kind, next.Values = kindOf(place), valuesOf(place)
			arguments = append(arguments, next.argument)
		}
		if next.depth == maxArgumentDepth {
			continue
		}
		for _, member := range members[:min(len(members), maxArguments)] {
			inner := argument{Path: next.Path + stepTo(member.Name), Required: next.Required && slices.Contains(required, member.Name)}
			if next.depth == 0 {
				inner.Name = member.Name
			}
			if known := slices.IndexFunc(queue, func(p pending) bool { return p.Path == inner.Path }); known >= 0 {
				queue[known].schemas = append(queue[known].schemas, member.Value)
			} else if len(queue) <= maxArguments {
				queue = append(queue, pending{inner, []*document.Node{member.Value}, next.depth + 1})
			}
		}
		if elements := place.Elements(); len(elements) > 0 {
			queue = append(queue, pending{argument{Path: next.Path + "[*]", Required: next.Required}, elements, next.depth + 1})
		}
	}
	return arguments
}

func stepTo(name string) string {
	needsBrackets := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if name == "" || strings.ContainsFunc(name, needsBrackets) {
		return "[" + string(display.JSON(rawjson.Quote(name))) + "]"
	}
	return "." + name
}

// kindOf passes over null, which a policy takes for a missing argument.
func kindOf(place outline.Place) (kind string) {
	for _, word := range place.Words("type") {
		if word == "integer" {
			word = "number"
		}
		switch {
		case word == "null":
		case kind != "" && word != kind, !slices.Contains([]string{"string", "number", "boolean", "array", "object"}, word):
			return ""
		default:
			kind = word
		}
	}
	return kind
}

func valuesOf(place outline.Place) (values []string) {
	for _, enum := range place.Values("enum") {
		for _, value := range enum.Items {
			if value.Kind == jsonkind.String || value.Kind == jsonkind.Number {
				values = append(values, string(value.JSON()))
			}
			if len(values) > maxChoices {
				return nil
			}
		}
	}
	return values
}
