package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
)

// testReport is what "bailiff test" found.
type testReport struct {
	Passed int          `json:"passed"`
	Failed int          `json:"failed"`
	Tests  []testResult `json:"tests"`
	// Faults kept files from loading.
	Faults []mcptest.Fault `json:"faults"`
}

type testResult struct {
	File     string          `json:"file"`
	Name     string          `json:"name"`
	Passed   bool            `json:"passed"`
	Failures []mcptest.Fault `json:"failures,omitempty"`
}

func newTestCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Run policy tests",
		Long: `Run policy test files, in JSON or YAML.

A test is a policy and a list of calls, each with what should happen to it. No
server is needed, each test has fresh counters, and its clock moves only when a
step says so. The exit status is 1 if a test fails or a file has faults.`,
		Example: "  bailiff test policy.test.yaml\n  bailiff test --json tests/*.json",
		Args:    needArgs("a policy test file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			report := testReport{Tests: []testResult{}, Faults: []mcptest.Fault{}}
			for _, path := range expand(args) {
				if err := report.run(cmd.Context(), path); err != nil {
					return err
				}
			}
			if !asJSON {
				report.print(cmd.OutOrStdout())
			} else if err := writeJSON(cmd.OutOrStdout(), report); err != nil {
				return err
			}
			if report.Failed > 0 || len(report.Faults) > 0 {
				return errFindings
			}
			return nil
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func (r *testReport) run(ctx context.Context, path string) error {
	tests, err := mcptest.Load(path)
	if load, ok := errors.AsType[*mcptest.LoadError](err); ok {
		r.Faults = append(r.Faults, load.Faults...)
		return nil
	}
	for _, test := range tests {
		failures := test.Run(ctx)
		r.Tests = append(r.Tests, testResult{path, test.Name(), len(failures) == 0, failures})
		if len(failures) == 0 {
			r.Passed++
		} else {
			r.Failed++
		}
	}
	return err
}

func (r *testReport) print(w io.Writer) {
	for _, test := range r.Tests {
		if test.Passed {
			printLine(w, "ok    %s", test.Name)
			continue
		}
		printLine(w, "FAIL  %s", test.Name)
		for _, failure := range test.Failures {
			printLine(w, "      %s", failure)
		}
	}
	for _, fault := range r.Faults {
		printLine(w, "%s", fault)
	}
	if len(r.Faults) > 0 {
		printLine(w, "%d passed, %d failed; the files with faults were not run", r.Passed, r.Failed)
	} else {
		printLine(w, "%d passed, %d failed", r.Passed, r.Failed)
	}
}
