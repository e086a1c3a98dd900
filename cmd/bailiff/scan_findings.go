package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
)

// A failOn is the least severity of a finding that makes a command exit with 1.
// It is empty if none does.
type failOn classify.Severity

func addFailOnFlag(cmd *cobra.Command, f *failOn) {
	cmd.Flags().Var(f, "fail-on", "exit with 1 on a finding of this `severity` or worse: high or low")
}

func (f *failOn) String() string { return string(*f) }
func (f *failOn) Type() string   { return "severity" }

func (f *failOn) Set(value string) error {
	if s := classify.Severity(value); s != classify.SeverityHigh && s != classify.SeverityLow {
		return errors.New("it takes high or low")
	}
	*f = failOn(value)
	return nil
}

func (f *failOn) met(findings []classify.Finding) bool {
	return *f != "" && slices.ContainsFunc(findings, func(found classify.Finding) bool {
		return isHigh(found) || found.Severity == classify.Severity(*f)
	})
}

func isHigh(f classify.Finding) bool { return f.Severity == classify.SeverityHigh }

func isOnInstructions(f classify.Finding) bool { return f.Tool == "" && f.Where == "instructions" }

func findingPlace(f classify.Finding) string {
	switch {
	case isOnInstructions(f):
		return "the server's instructions"
	case f.Tool == "":
		return shortName(f.Where)
	}
	return fmt.Sprintf("%s (%s)", shortName(f.Tool), f.Where)
}

// findingsByTool groups findings. Those on no tool are under "".
func findingsByTool(findings []classify.Finding) map[string][]classify.Finding {
	byTool := map[string][]classify.Finding{}
	for _, f := range findings {
		byTool[f.Tool] = append(byTool[f.Tool], f)
	}
	return byTool
}

// printFindings prints the high findings and then the low, each with a blank line after it.
func printFindings(w io.Writer, findings []classify.Finding) {
	for _, severity := range []classify.Severity{classify.SeverityHigh, classify.SeverityLow} {
		for _, f := range findings {
			if f.Severity != severity {
				continue
			}
			printLine(w, "Finding, %s: %s in %s", f.Severity, f.Kind, findingPlace(f))
			printLine(w, "  %s", f.Evidence)
			fmt.Fprintln(w)
		}
	}
}
