package main

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

var lintChecks = namesOf(
	policy.CheckUnanchoredRegex, policy.CheckRenewableLimit, policy.CheckPerClaim, policy.CheckNoEffect, policy.CheckOpenSection,
	policy.CheckAllowsEverything, policy.CheckEveryElement, policy.CheckHostDenyList, policy.CheckOptionalRestriction, policy.CheckTildePath,
	policy.CheckUnsatisfiable, policy.CheckNeverFires,
	policy.CheckNoMatch, policy.CheckUnknownPath, policy.CheckOptionalArgument, policy.CheckDestructivePattern,
	policy.CheckLeftOpen, policy.CheckNoForwards, policy.CheckBadSchema, policy.CheckStalePin,
)

func namesOf(checks ...policy.Check) (names []string) {
	for _, check := range checks {
		names = append(names, string(check))
	}
	return names
}

type checkOptions struct {
	toolsPath string
	ignored   []string
	asJSON    bool
}

// A checkReport is what check found in one file.
type checkReport struct {
	File     string         `json:"file"`
	Error    string         `json:"error,omitempty"` // why the file could not be read
	Digest   string         `json:"digest,omitempty"`
	Faults   []policy.Fault `json:"faults"`
	Warnings []policy.Fault `json:"warnings"`
}

func newCheckCommand() *cobra.Command {
	var options checkOptions
	cmd := &cobra.Command{
		Use:   "check POLICY...",
		Short: "Report the faults and lint warnings of policy files",
		Long: `Check loads each policy (JSON, or YAML if its name ends in .yaml or .yml) and
prints its faults and lint warnings as file:line:column: message.

With --tools it also lints against a server's tools: names that match none,
arguments that a schema lacks, dangerous tools left open, stale pins.

The exit status is 1 if there is a fault, or a warning that is not ignored.
open-section is only advice, and leaves it at 0.`,
		Example: `  bailiff check policy.json
  bailiff check --tools tools.json --ignore renewable-limit policy.yaml`,
		Args: needArgs("a policy file"),
		RunE: options.run,
	}
	cmd.Flags().StringVar(&options.toolsPath, "tools", "", "lint against this `file`: a saved tools/list reply, or an array of tools")
	cmd.Flags().StringSliceVar(&options.ignored, "ignore", nil, "leave out the warnings of these `checks`, as named in [brackets]")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(lintChecks, cobra.ShellCompDirectiveNoFileComp)))
	addJSONFlag(cmd, &options.asJSON)
	return cmd
}

func (o *checkOptions) run(cmd *cobra.Command, paths []string) error {
	for _, name := range o.ignored {
		if !slices.Contains(lintChecks, name) {
			return usageErrorf(cmd, "there is no check %q%s; the checks are %s", name, match.Hint(name, lintChecks), strings.Join(lintChecks, ", "))
		}
	}
	tools, err := o.tools()
	if err != nil {
		return err
	}
	var reports []checkReport
	var unreadable, findings error
	for _, path := range expand(paths) {
		report, err := o.check(path, tools)
		reports, unreadable = append(reports, report), errors.Join(unreadable, err)
		if report.failed() {
			findings = errFindings
		}
		if !o.asJSON && err == nil {
			report.print(cmd.OutOrStdout())
		}
	}
	if o.asJSON {
		unreadable = errors.Join(unreadable, writeJSON(cmd.OutOrStdout(), reports))
	}
	if unreadable != nil {
		return unreadable
	}
	return findings
}

func (o *checkOptions) tools() ([]*policy.Definition, error) {
	if o.toolsPath == "" {
		return nil, nil
	}
	tools, err := policyfile.LoadTools(o.toolsPath)
	if err == nil && len(tools) == 0 {
		return nil, errors.New(o.toolsPath + " lists no tools, so there is nothing to lint against")
	}
	return tools, err
}

// check returns an error only if the file cannot be read.
func (o *checkOptions) check(path string, tools []*policy.Definition) (checkReport, error) {
	report := checkReport{File: path, Faults: []policy.Fault{}, Warnings: []policy.Fault{}}
	p, err := policyfile.Load(path)
	if invalid, ok := errors.AsType[*policy.LoadError](err); ok {
		report.Faults = invalid.Faults
		return report, nil
	}
	if err != nil {
		report.Error = err.Error()
		return report, err
	}
	report.Digest = p.Digest()
	for _, warning := range classify.Lint(p, tools) {
		if !slices.Contains(o.ignored, string(warning.Check)) {
			report.Warnings = append(report.Warnings, warning)
		}
	}
	return report, nil
}

// failed leaves out open-section, which every policy written before the
// sections existed would otherwise fail on.
func (r checkReport) failed() bool {
	return len(r.Faults) > 0 || slices.ContainsFunc(r.Warnings, func(w policy.Fault) bool { return w.Check != policy.CheckOpenSection })
}

func (r checkReport) print(w io.Writer) {
	printFaults(w, r.File, r.Faults)
	for _, warning := range r.Warnings {
		printLine(w, "%s:%d:%d: warning: %s [%s]", r.File, warning.Line, warning.Column, warning.Message, warning.Check)
	}
	if !r.failed() {
		printLine(w, "%s: ok", r.File)
	}
}

func printFaults(w io.Writer, path string, faults []policy.Fault) {
	for _, fault := range faults {
		printLine(w, "%s:%s", path, fault)
	}
}
