package schema

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// A Failure is the library's error for a value that does not fit.
type Failure = jsonschema.ValidationError

// A Mismatch says where a value departs from a schema. It holds no part of the
// value but the names on the way, and is the same from run to run.
type Mismatch struct {
	Location string // a JSON Pointer into the value
	Keyword  string // the schema's keyword that does not hold
	Expected string // what the schema asks for, in words
}

func (m *Mismatch) Error() string {
	if m.Location == "" {
		return m.Expected
	}
	return fmt.Sprintf("at %.200q: %s", m.Location, m.Expected)
}

func mismatchOf(invalid *Failure) *Mismatch {
	// One branch's complaint would mislead where another branch would do.
	cause := firstCause(invalid, []string{"anyOf", "oneOf", "minContains", "contentSchema"})
	m := &Mismatch{Location: Location(cause), Keyword: Keyword(cause)}
	switch m.Keyword {
	case "type", "required", "enum", "const", "pattern":
		m.Expected = cause.Message // made from the schema alone
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum":
		m.Expected, _, _ = strings.Cut(cause.Message, " but found")
	case "minLength", "maxLength", "minItems", "maxItems":
		m.Expected, _, _ = strings.Cut(cause.Message, ", but")
	case "additionalProperties":
		m.Expected = "it has a property that the schema does not allow"
	default:
		m.Expected = fmt.Sprintf("it does not meet the schema's %q", m.Keyword)
	}
	if cause.Message == "not allowed" { // the schema false, whose location ends in a name
		m.Keyword, m.Expected = "false", "the schema allows nothing here"
	}
	return m
}

func firstCause(invalid *Failure, whole []string) *Failure {
	return slices.MinFunc(Causes(invalid, whole...), func(a, b *Failure) int {
		return cmp.Or(cmp.Compare(a.InstanceLocation, b.InstanceLocation), cmp.Compare(a.KeywordLocation, b.KeywordLocation))
	})
}

// Causes returns the innermost errors of a failed validation, at least one. It
// does not look inside the keywords named in whole.
func Causes(invalid *Failure, whole ...string) []*Failure {
	if len(invalid.Causes) == 0 || invalid.Message != "" && slices.Contains(whole, Keyword(invalid)) {
		return []*Failure{invalid}
	}
	var causes []*Failure
	for _, cause := range invalid.Causes {
		causes = append(causes, Causes(cause, whole...)...)
	}
	return causes
}

// Keyword returns the keyword that gave an error.
func Keyword(cause *Failure) string {
	return cause.KeywordLocation[strings.LastIndexByte(cause.KeywordLocation, '/')+1:]
}

// Location returns the JSON Pointer of the value that gave an error.
func Location(cause *Failure) string {
	if pointer, err := url.PathUnescape(cause.InstanceLocation); err == nil {
		return pointer
	}
	return cause.InstanceLocation
}
