package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/schema"
)

var typeNames = map[string]string{
	"string": "a string", "number": "a number", "integer": "a whole number", "boolean": "true or false",
	"array": "a list", "object": "an object", "null": "null",
}

// A place is a value of the document and the part of the schema that it fails.
type place struct {
	root, node *document.Node
	pointer    string
	schema     *schema.Part
}

// explain turns one error of the validator into faults.
func (s *Shape) explain(root *document.Node, cause *schema.Failure) []document.Fault {
	keyword, pointer := schema.Keyword(cause), schema.Location(cause)
	p := place{root, root.At(pointer), pointer, s.byLocation[strings.TrimSuffix(cause.AbsoluteKeywordLocation, "/"+keyword)]}
	switch {
	case strings.Contains(cause.KeywordLocation, "/propertyNames/") && keyword == "enum":
		return nil // also reported as an unknown field
	case p.node == nil || p.schema == nil:
		keyword = ""
	case keyword == "additionalProperties":
		return p.unknownFields()
	case keyword == "required":
		return p.missingFields()
	}
	complaint := p.complaint(keyword)
	if complaint == "" {
		complaint = "is not valid: " + cause.Message
	}
	return []document.Fault{p.fault(pointer, "%s %s", subject(root, pointer), complaint)}
}

func (p place) fault(pointer, format string, args ...any) document.Fault {
	return document.Fault{Position: p.root.Locate(pointer), Pointer: pointer, Message: fmt.Sprintf(format, args...)}
}

// complaint finishes a sentence about the value, or returns "" for a keyword
// that it has no words for.
func (p place) complaint(keyword string) string {
	switch keyword {
	case "type":
		return p.wrongType()
	case "enum":
		words := wordsOf(p.schema)
		return fmt.Sprintf("must be %s, not %s%s", either(quoted(words)), describe(p.node), match.Hint(p.node.Text, words))
	case "pattern":
		if p.schema.Title != "" {
			return "must be " + p.schema.Title
		}
	case "minLength", "minItems", "minProperties":
		if p.node.Text == "" && len(p.node.Items)+len(p.node.Members) == 0 {
			return "must not be empty"
		}
	case "anyOf":
		var fields []string
		for _, branch := range p.schema.AnyOf {
			fields = append(fields, branch.Required...)
		}
		if len(fields) == len(p.schema.AnyOf) {
			return "needs " + either(quoted(fields))
		}
	}
	return ""
}

func (p place) wrongType() string {
	var names []string
	for _, name := range p.schema.Types {
		names = append(names, typeNames[name])
	}
	wants := func(name string) bool { return slices.Contains(p.schema.Types, name) }
	kind, advice := p.node.Kind, ""
	_, notNumber := strconv.ParseFloat(p.node.Text, 64)
	switch {
	case kind == jsonkind.Null && len(names) > 2:
		return "must not be null"
	case kind == jsonkind.String && (wants("number") || wants("integer")) && notNumber == nil,
		kind == jsonkind.String && wants("boolean") && (p.node.Text == "true" || p.node.Text == "false"):
		advice = "; remove the quotes"
	case (kind == jsonkind.Number || kind == jsonkind.Bool) && wants("string"):
		advice = "; put it in quotes"
	case (kind == jsonkind.String || kind == jsonkind.Object) && wants("array"):
		advice = "; put it in [ ]"
	case kind == jsonkind.Null && wants("object") && len(p.schema.Required)+len(p.schema.AnyOf) == 0:
		advice = "; write {} for an empty one"
	}
	return fmt.Sprintf("must be %s, not %s%s", either(names), describe(p.node), advice)
}

func (p place) unknownFields() []document.Fault {
	fields := slices.Sorted(maps.Keys(p.schema.Properties))
	var faults []document.Fault
	for _, member := range p.node.Members {
		if p.schema.Properties[member.Name] != nil {
			continue
		}
		advice := cmp.Or(match.Hint(member.Name, fields), "; the fields here are "+strings.Join(fields, ", "))
		faults = append(faults, p.fault(document.Append(p.pointer, member.Name), "unknown field %s%s", document.Quote(member.Name), advice))
	}
	return faults
}

func (p place) missingFields() []document.Fault {
	var faults []document.Fault
	for _, name := range p.schema.Required {
		if p.node.Get(name) != nil {
			continue
		}
		advice := ""
		if property := p.schema.Properties[name]; property != nil && len(property.Enum) > 0 {
			advice = "; it must be " + either(quoted(wordsOf(property)))
		}
		faults = append(faults, p.fault(document.Append(p.pointer, name), "%q is missing%s", name, advice))
	}
	return faults
}

// subject names the value at pointer: `"max"`, or `item 2 of "hide"`.
func subject(root *document.Node, pointer string) string {
	slash := strings.LastIndexByte(pointer, '/')
	if slash < 0 {
		return "the document"
	}
	parent, token := pointer[:slash], pointer[slash+1:]
	if list := root.At(parent); list != nil && list.Kind == jsonkind.Array {
		i, _ := strconv.Atoi(token)
		return fmt.Sprintf("item %d of %s", i+1, subject(root, parent))
	}
	return document.Quote(strings.NewReplacer("~1", "/", "~0", "~").Replace(token))
}

func describe(node *document.Node) string {
	switch node.Kind {
	case jsonkind.String:
		return document.Quote(node.Text)
	case jsonkind.Number, jsonkind.Bool:
		return node.Text
	case jsonkind.Array:
		return "a list"
	default:
		return node.Kind.String()
	}
}

func wordsOf(part *schema.Part) []string {
	var words []string
	for _, value := range part.Enum {
		if word, ok := value.(string); ok {
			words = append(words, word)
		}
	}
	return words
}

func quoted(words []string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = strconv.Quote(word)
	}
	return out
}

// either joins choices as "a, b or c".
func either(choices []string) string {
	if last := len(choices) - 1; last > 0 {
		return strings.Join(choices[:last], ", ") + " or " + choices[last]
	}
	return strings.Join(choices, "")
}
