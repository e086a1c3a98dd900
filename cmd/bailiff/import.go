package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/intercept"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/policy"
)

type importOptions struct {
	out           string
	force, asJSON bool
}

// An importReport is what import prints with --json.
type importReport struct {
	Policy *policy.Document `json:"policy,omitempty"`
	Notes  []string         `json:"notes,omitempty"`
	Faults []policy.Fault   `json:"faults,omitempty"`
}

func newImportCommand() *cobra.Command {
	var options importOptions
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Convert a policy written for PolicyLayer's Intercept",
		Long: `Import converts a YAML policy written for PolicyLayer's Intercept proxy, and
prints it as JSON. Notes on where the result behaves differently go to standard
error.

  Intercept                  becomes
  no default                 "default": "allow"
  the tool "*"               all_tools
  a rule's name              part of the tool's description
  conditions on args         a require entry, which converts no types and takes
                             null for missing
  an action with on_deny     the same action, with a reason
  rate_limit: 5/hour         a calendar limit with server scope, never refunded
  state, under lte or lt N   such a limit with a max of N or N-1, on a counter
                             named after the tool

If any part cannot be carried over faithfully, import names every such part,
writes no policy, and exits with status 1. These cannot:

  - an unknown field or operator, or a window other than minute, hour and day
  - a tool name with * in it, or a path with brackets
  - require_approval with conditions (write approval_if yourself)
  - a condition on another rule's counter, or one that is not a cap
  - a counter that no condition caps, or that two rules add to
  - a not_in list of mixed types`,
		Example: "  bailiff import intercept.yaml --out policy.json",
		Args:    needOneArg("an Intercept policy file"),
		RunE:    func(cmd *cobra.Command, args []string) error { return options.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&options.out, "out", "", "write the policy to this `file`")
	cmd.Flags().BoolVar(&options.force, "force", false, "let --out replace a file that exists")
	addJSONFlag(cmd, &options.asJSON)
	return cmd
}

func (o *importOptions) run(cmd *cobra.Command, path string) error {
	data, err := document.ReadFile(path)
	if err != nil {
		return err
	}
	doc, notes, err := intercept.Convert(data)
	if invalid, ok := errors.AsType[*policy.LoadError](err); ok {
		return o.refuse(cmd, path, invalid.Faults)
	} else if err != nil {
		return err
	}
	if o.out != "" {
		if err := o.save(doc, path); err != nil {
			return err
		}
	}
	if o.asJSON {
		return writeJSON(cmd.OutOrStdout(), importReport{Policy: &doc, Notes: notes})
	}
	for _, note := range notes {
		printLine(cmd.ErrOrStderr(), "note: %s", note)
	}
	if o.out != "" {
		printLine(cmd.OutOrStdout(), "wrote %s", o.out)
		return nil
	}
	return writeJSON(cmd.OutOrStdout(), doc)
}

func (o *importOptions) refuse(cmd *cobra.Command, path string, faults []policy.Fault) error {
	if !o.asJSON {
		printFaults(cmd.ErrOrStderr(), path, faults)
		printLine(cmd.ErrOrStderr(), "%s was not converted", path)
	} else if err := writeJSON(cmd.OutOrStdout(), importReport{Faults: faults}); err != nil {
		return err
	}
	return errFindings
}

func (o *importOptions) save(doc policy.Document, source string) error {
	if err := checkOutput(o.out, o.force, source); err != nil {
		return err
	}
	text, err := doc.JSON()
	if err != nil {
		return err
	}
	return writeOutput(o.out, display.JSON(text), o.force)
}
