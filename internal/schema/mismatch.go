package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxQuoted bounds the characters of a location or a pattern in a message.
const maxQuoted = 200

// A Mismatch says where a value first departs from a schema. It holds no part
// of the value but the names on the way, and is the same from run to run.
type Mismatch struct {
	Location string // a JSON Pointer into the value
	Expected string // what the schema asks for, in words
}

func (m *Mismatch) Error() string {
	if m.Location == "" {
		return m.Expected
	}
	return fmt.Sprintf("at %.*q: %s", maxQuoted, m.Location, m.Expected)
}

// A failure is a Mismatch that has not been put into words, as most never are.
type failure struct {
	subschema *subschema
	keyword   string
	value     value
}

// fail notes that v does not meet a keyword of s. It returns false.
func (c *Checker) fail(s *subschema, keyword string, v value) bool {
	c.failure = failure{s, keyword, v}
	return false
}

func (c *Checker) mismatch() *Mismatch {
	return &Mismatch{c.failure.value.pointer(), c.failure.expected()}
}

func (f failure) expected() string {
	s := f.subschema
	for _, b := range s.bounds {
		if b.keyword == f.keyword {
			return fmt.Sprintf("must be %s %v", b.relation, b.rounded)
		}
	}
	switch f.keyword {
	case "false":
		return "the schema allows nothing here"
	case "type":
		return fmt.Sprintf("expected %s, but got %s", strings.Join(s.Types, " or "), f.value.kind())
	case "const":
		return mustBe(s.Constant)
	case "enum":
		return mustBe(s.Enum)
	case "pattern":
		return "does not match pattern '" + s.pattern.source + "'"
	case "minLength":
		return fmt.Sprintf("length must be >= %d", s.MinLength)
	case "maxLength":
		return fmt.Sprintf("length must be <= %d", s.MaxLength)
	case "minItems":
		return fmt.Sprintf("minimum %d items required", s.MinItems)
	case "maxItems":
		return fmt.Sprintf("maximum %d items required", s.MaxItems)
	case "required":
		return "missing properties: '" + strings.Join(f.missing(), "', '") + "'"
	case "additionalProperties":
		return "it has a property that the schema does not allow"
	}
	return fmt.Sprintf("it does not meet the schema's %q", f.keyword)
}

func (f failure) missing() []string {
	missing := maps.Clone(f.subschema.required)
	var buffer []byte
	for _, member := range f.value.children() {
		delete(missing, string(member.name().unquote(&buffer)))
	}
	return slices.DeleteFunc(slices.Clone(f.subschema.Required), func(name string) bool { return !missing[name] })
}

func mustBe(values []any) string {
	words := make([]string, len(values))
	for i, value := range values {
		if text, ok := value.(string); ok {
			words[i] = fmt.Sprintf("%q", text)
		} else {
			raw, _ := json.Marshal(value) // it was decoded from JSON
			words[i] = string(raw)
		}
	}
	if len(words) == 1 {
		return "value must be " + words[0]
	}
	return "value must be one of " + strings.Join(words, ", ")
}
