package main

import (
	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/auditlog"
)

// maxTornShown is how many torn lines are named, before they are only counted.
const maxTornShown = 10

// logFlags open audit logs for a command, and keep count of their torn lines.
type logFlags struct {
	server string
	torn   int
}

func (f *logFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.server, "name", "", "read only the records of the server with this `name`")
}

func (f *logFlags) open(cmd *cobra.Command, args []string) auditlog.Log {
	return auditlog.Log{
		Paths:    expand(args),
		Server:   f.server,
		Progress: func(records int) { printLine(cmd.ErrOrStderr(), "%d records...", records) },
		Torn: func(path string, line int, cause error) {
			if f.torn++; f.torn <= maxTornShown {
				printLine(cmd.ErrOrStderr(), "%s:%d: skipped: %v", path, line, cause)
			}
		},
	}
}

func (f *logFlags) sumUp(cmd *cobra.Command) {
	if f.torn > maxTornShown {
		printLine(cmd.ErrOrStderr(), "%d lines were skipped in all", f.torn)
	}
}
