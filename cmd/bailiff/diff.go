package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

type diffOptions struct {
	toolsPath          string
	asJSON, asMarkdown bool
}

func newDiffCommand() *cobra.Command {
	var options diffOptions
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Say whether a policy has become looser or stricter",
		Long: `Diff compares what two policies do, for every call, caller and result. The
verdict is same, stricter, looser or unknown. Each decision that is looser comes
with a call that shows it.

The exit status is 1 if the verdict is looser or unknown.`,
		Example: `  bailiff diff old.json new.json
  git show main:policy.yaml > old.yaml && bailiff diff --markdown old.yaml policy.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usageErrorf(cmd, "give two policy files: the old one, then the new")
			}
			return nil
		},
		RunE: options.run,
	}
	cmd.Flags().StringVar(&options.toolsPath, "tools", "", "take categories and schemas from this `file`: a saved tools/list reply, or an array of tools")
	cmd.Flags().BoolVar(&options.asMarkdown, "markdown", false, "report as Markdown, for a pull request")
	addJSONFlag(cmd, &options.asJSON)
	return cmd
}

func (o *diffOptions) run(cmd *cobra.Command, paths []string) error {
	if o.asJSON && o.asMarkdown {
		return usageErrorf(cmd, "give --json or --markdown, not both")
	}
	before, beforeErr := policyfile.Load(paths[0])
	after, afterErr := policyfile.Load(paths[1])
	tools, toolsErr := o.tools()
	if err := errors.Join(beforeErr, afterErr, toolsErr); err != nil {
		return err
	}
	comparison := policy.Compare(before, after, policy.CompareTools(tools...))
	switch out := cmd.OutOrStdout(); {
	case o.asJSON:
		if err := writeJSON(out, comparison); err != nil {
			return err
		}
	case o.asMarkdown:
		printDiffAsMarkdown(out, comparison)
	default:
		printDiff(out, comparison)
	}
	if comparison.Verdict == policy.Looser || comparison.Verdict == policy.Unknown {
		return errFindings
	}
	return nil
}

func (o *diffOptions) tools() (tools []policy.LintTool, err error) {
	if o.toolsPath == "" {
		return nil, nil
	}
	definitions, err := policyfile.LoadTools(o.toolsPath)
	for _, definition := range definitions {
		tools = append(tools, policy.LintTool{Definition: definition, Category: classify.Classify(classify.ToolOf(definition)).Category})
	}
	return tools, err
}
