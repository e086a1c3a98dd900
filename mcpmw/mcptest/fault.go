package mcptest

import (
	"fmt"
	"strings"

	"github.com/toolbailiff/bailiff/internal/display"
)

// A Fault is something wrong at a place in a file: a reason why a test file
// does not load, or an expectation that was not met.
type Fault struct {
	File string `json:"file"`
	// Line and Column count from 1, the column in characters.
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// String gives the fault as "file:line:column: message", on one line.
func (f Fault) String() string {
	return display.Line(fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message))
}

// A LoadError holds every fault of a test file, and of the policies that it names.
type LoadError struct {
	Faults []Fault
}

// Error gives one fault on each line.
func (e *LoadError) Error() string {
	lines := make([]string, len(e.Faults))
	for i, fault := range e.Faults {
		lines[i] = fault.String()
	}
	return strings.Join(lines, "\n")
}
