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

If any part cannot be carried over faithfully, import names every such part,
writes no policy, and exits with status 1.`,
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
