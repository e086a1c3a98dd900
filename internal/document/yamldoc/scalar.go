package yamldoc

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)
	// otherNumber matches what some version of YAML reads as a number, and JSON does not.
	otherNumber = regexp.MustCompile(`^[-+]?(0[xX][0-9a-fA-F_]+|0[oObB][0-9_]+|([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]+)?|\.(?i:inf|nan))$`)
)

// scalar gives a scalar its type. The text is read here and not by the YAML
// library, so that a number stays exact and a date stays a string.
func (r *reader) scalar(node *yaml.Node) *document.Node {
	out := &document.Node{Kind: jsonkind.String, Position: positionOf(node), Text: node.Value}
	if node.Style != 0 { // quoted, a block, or tagged
		return out
	}
	switch node.Value {
	case "", "~", "null", "Null", "NULL":
		out.Kind, out.Text = jsonkind.Null, ""
	case "true", "True", "TRUE", "false", "False", "FALSE":
		out.Kind, out.Text = jsonkind.Bool, strings.ToLower(node.Value)
	case "yes", "Yes", "YES", "no", "No", "NO", "on", "On", "ON", "off", "Off", "OFF":
		r.Faultf(out.Position, "%s is a boolean to some YAML readers and text to others; write true or false, or put it in quotes", node.Value)
	default:
		if jsonNumber.MatchString(node.Value) {
			out.Kind = jsonkind.Number
		} else if otherNumber.MatchString(node.Value) {
			r.Faultf(out.Position, "YAML readers disagree on %s; write it as a plain decimal number, or put it in quotes", document.Quote(node.Value))
		}
		r.checkQuotes(node)
	}
	return out
}

// checkQuotes reports curly quotes around a plain scalar. YAML would keep them
// as part of the text, and a name with them would match nothing.
func (r *reader) checkQuotes(node *yaml.Node) {
	if node.Style == 0 && strings.IndexAny(node.Value, "“”„‘’") == 0 {
		r.Faultf(positionOf(node), `curly quotes do not quote in YAML; use straight ones (")`)
	}
}
