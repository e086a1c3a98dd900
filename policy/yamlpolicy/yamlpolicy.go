// Package yamlpolicy loads a policy written in YAML. It is a package of its own
// so that programs that use only JSON do not compile a YAML library.
//
// The format and the checks are those of [policy.Parse]. Comments, anchors and
// aliases are allowed. What YAML readers disagree on is a fault: merge keys,
// tags, a second document, an unquoted yes, no, on or off as a value, and
// numbers that JSON would spell differently, such as 010 or 1_000.
package yamlpolicy

import (
	"cmp"
	"errors"
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/yamldoc"
	"github.com/toolbailiff/bailiff/policy"
)

// Parse loads a policy written in YAML. The error is a *[policy.LoadError]. Its
// faults, and the policy's lint warnings, have positions in the YAML text.
func Parse(data []byte) (*policy.Policy, error) {
	tree, found := yamldoc.Parse(data)
	if tree == nil {
		return nil, loadError(found, nil)
	}
	p, err := policy.ParseTranslated(tree.JSON(), func(pointer string) (line, column int) {
		at := tree.Locate(pointer)
		return at.Line, at.Column
	})
	if len(found) > 0 || err != nil {
		return nil, loadError(found, err)
	}
	return p, nil
}

// loadError joins the faults in the YAML with those in the policy that it
// spells, leaving out a second complaint about the same value.
func loadError(found []document.Fault, err error) *policy.LoadError {
	var faults []policy.Fault
	faulted := make(map[string]bool)
	for _, f := range found {
		faults = append(faults, policy.Fault{Line: f.Line, Column: f.Column, Pointer: f.Pointer, Message: f.Message})
		faulted[f.Pointer] = true
	}
	if invalid, ok := errors.AsType[*policy.LoadError](err); ok {
		faults = append(faults, slices.DeleteFunc(invalid.Faults, func(f policy.Fault) bool { return faulted[f.Pointer] })...)
	}
	slices.SortStableFunc(faults, func(a, b policy.Fault) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return &policy.LoadError{Faults: withoutEchoes(faults)}
}

// withoutEchoes keeps one of the faults that each alias of a faulty value repeats.
func withoutEchoes(faults []policy.Fault) []policy.Fault {
	seen := make(map[policy.Fault]bool)
	return slices.DeleteFunc(faults, func(f policy.Fault) bool {
		f.Pointer = ""
		echo := seen[f]
		seen[f] = true
		return echo
	})
}
