package main

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
)

// testReport is what "bailiff test" found.
type testReport struct {
	Passed int          `json:"passed"`
	Failed int          `json:"failed"`
	Tests  []testResult `json:"tests"`
	// Faults kept files from loading.
	Faults   []mcptest.Fault `json:"faults"`
	Coverage *coverageReport `json:"coverage,omitempty"`

	runTest func(context.Context, *mcptest.Test) []mcptest.Fault
}

type coverageReport struct {
	Percent   float64       `json:"percent"`
	Threshold float64       `json:"threshold"`
	Gaps      []mcptest.Gap `json:"gaps"`
}

type testResult struct {
	File     string          `json:"file"`
	Name     string          `json:"name"`
	Passed   bool            `json:"passed"`
	Failures []mcptest.Fault `json:"failures,omitempty"`
}

func newTestCommand() *cobra.Command {
	var asJSON, covered bool
	var threshold float64
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Run policy tests",
		Long: `Run policy test files, in JSON or YAML.

A test is a policy and a list of calls, each with what should happen to it. No
server is needed, each test has fresh counters, and its clock moves only when a
step says so. The exit status is 1 if a test fails or a file has faults.

With --coverage it also lists the rules that no step reached, the entries that no
step made true and false, and the limits that none exceeded.`,
		Example: "  bailiff test policy.test.yaml\n  bailiff test --json tests/*.json",
		Args:    needArgs("a policy test file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			report := testReport{Tests: []testResult{}, Faults: []mcptest.Fault{}}
			if !(threshold >= 0 && threshold <= 100) {
				return usageErrorf(cmd, "--min-coverage is a percentage, from 0 to 100")
			}
			var coverage mcptest.Coverage
			report.runTest = func(ctx context.Context, test *mcptest.Test) []mcptest.Fault { return test.Run(ctx) }
			if covered = covered || cmd.Flags().Changed("min-coverage"); covered {
				report.runTest = coverage.Run
			}
			for _, path := range expand(args) {
				if err := report.run(cmd.Context(), path); err != nil {
					return err
				}
			}
			gaps, percent := coverage.Gaps()
			if covered {
				report.Coverage = &coverageReport{percent, threshold, append([]mcptest.Gap{}, gaps...)}
			}
			if !asJSON {
				report.print(cmd.OutOrStdout())
			} else if err := writeJSON(cmd.OutOrStdout(), report); err != nil {
				return err
			}
			if report.Failed > 0 || len(report.Faults) > 0 || percent < threshold {
				return errFindings
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&covered, "coverage", false, "report what of each policy no step has tested")
	cmd.Flags().Float64Var(&threshold, "min-coverage", 0, "report coverage, and exit with 1 if it is below this `percentage`")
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
		failures := r.runTest(ctx, test)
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
	if c := r.Coverage; c != nil {
		for _, gap := range c.Gaps {
			printLine(w, "%s: %s: never %s", gap.Policy, gap.Rule, gap.Never)
		}
		if printLine(w, "coverage: %.1f%%", math.Floor(10*c.Percent)/10); c.Percent < c.Threshold {
			printLine(w, "FAIL  coverage is below %v%%", c.Threshold)
		}
	}
	if len(r.Faults) > 0 {
		printLine(w, "%d passed, %d failed; the files with faults were not run", r.Passed, r.Failed)
	} else {
		printLine(w, "%d passed, %d failed", r.Passed, r.Failed)
	}
}
