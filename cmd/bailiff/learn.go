package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/learn"
	"github.com/toolbailiff/bailiff/internal/display"
)

type learnFlags struct {
	logFlags
	out   string
	force bool
}

func newLearnCommand() *cobra.Command {
	var f learnFlags
	cmd := &cobra.Command{
		Use:   "learn --out FILE AUDIT...",
		Short: "Write a policy that admits the recorded calls, and little else",
		Long: `Write the tightest sensible policy that admits the calls that were allowed in
audit logs, plain or gzipped: the tools in use and their rates and, if the logs
have argument values, small sets of values, bounds, folders and hosts.

It learns nothing from a call that was refused, in shadow mode either.`,
		Example: "  bailiff learn --out learned.json audit.jsonl",
		Args:    needArgs("an audit log"),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.out, "out", "", "write the policy to this `file`")
	cmd.Flags().BoolVar(&f.force, "force", false, "overwrite the file if it exists")
	f.addTo(cmd)
	return cmd
}

func (f *learnFlags) run(cmd *cobra.Command, args []string) error {
	if f.out == "" {
		return usageErrorf(cmd, "give --out")
	}
	log := f.open(cmd, args)
	if err := checkOutput(f.out, f.force, log.Paths...); err != nil {
		return err
	}
	for _, path := range log.Paths {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a file, and learn reads each log twice", path)
		}
	}
	result, err := learn.Run(cmd.Context(), log)
	if f.sumUp(cmd); err != nil {
		return err
	}
	text, err := result.Document.JSON()
	if err == nil {
		err = writeOutput(f.out, display.JSON(text), f.force)
	}
	if err != nil {
		return err
	}
	for _, note := range result.Notes {
		printLine(cmd.OutOrStdout(), "Note: %s.", note)
	}
	printLine(cmd.OutOrStdout(), "Wrote rules for %d tools to %s, from %d calls that were allowed and none of the %d that were not.",
		len(result.Document.Tools), f.out, result.Calls, result.Refused)
	return nil
}
