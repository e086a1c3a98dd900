package policy

import (
	"fmt"
	"strings"
	"unicode"
)

// A Fault is something wrong with a policy document: a reason why it does not
// load, or a warning from [Policy.Lint].
type Fault struct {
	// Line and Column count from 1, the column in characters. They are 0 in a
	// document that was built from Go values.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Pointer is the JSON Pointer of the place, and empty for the whole document.
	Pointer string `json:"pointer"`
	Message string `json:"message"`
	// Check names the linter's check that gave a warning. It is empty in a load fault.
	Check Check `json:"check,omitempty"`
}

// String gives the fault as "line:column: message (at pointer)".
func (f Fault) String() string {
	text := f.Message
	if f.Line > 0 {
		text = fmt.Sprintf("%d:%d: %s", f.Line, f.Column, text)
	}
	switch {
	case f.Pointer == "":
		return text
	case strings.ContainsFunc(f.Pointer, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Sprintf("%s (at %q)", text, f.Pointer) // a key must not break a line of a log
	default:
		return fmt.Sprintf("%s (at %s)", text, f.Pointer)
	}
}

// A LoadError holds every fault of a document that does not load, in document order.
type LoadError struct {
	Faults []Fault
}

// Error gives one fault on each line.
func (e *LoadError) Error() string {
	if len(e.Faults) == 1 {
		return "invalid policy: " + e.Faults[0].String()
	}
	var text strings.Builder
	fmt.Fprintf(&text, "invalid policy: %d faults", len(e.Faults))
	for _, fault := range e.Faults {
		text.WriteString("\n\t" + fault.String())
	}
	return text.String()
}
