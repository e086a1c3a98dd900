package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/match"
)

// exitStatus is an error that ends the program with that status and prints
// nothing: the command has already said what there is to say.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

const (
	exitOK = 0
	// errFindings says that the command did its work and reported something wrong.
	errFindings = exitStatus(1)
	// exitMisuse is the status for every other error.
	exitMisuse = 2
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bailiff",
		Short: "Put a policy in front of MCP tool calls",
		Long: `Bailiff puts a policy in front of MCP tool calls.

Exit status: 0 when all is well, 1 when there are findings, 2 when the command
was misused or could not do its work.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageErrorf(cmd, "%w", err) })
	root.AddCommand(
		newCheckCommand(),
		newDiffCommand(),
		newImportCommand(),
		newScanCommand(),
		newStackCommand(),
		newEditCommand(),
		newExplainCommand(),
		newTestCommand(),
		newLearnCommand(),
		newReplayCommand(),
		newProxyCommand(),
		newGrantCommand(),
		newApprovalsCommand(),
		newUsageCommand(),
		newVersionCommand(),
	)
	return root
}

// refuseUnknownTopics makes misuse of cobra's own commands an error, as it is of ours.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		topic, rest, err := root.Find(args)
		if err == nil && len(rest) > 0 && topic.HasSubCommands() {
			return needSubcommand(topic, rest)
		}
		return err
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Args, completion.RunE = nil, needSubcommand
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	refuseUnknownTopics(root)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.DisableFlagParsing { // as it is while a shell asks for completions
			warnOfRepeatedFlags(cmd, args)
		}
		return refuseEmptyFlags(cmd)
	}

	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitOK
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	message := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\t", "\n  ") // cobra indents its suggestions
	fmt.Fprintln(stderr, "bailiff:", display.Block(message))
	return exitMisuse
}

// usageErrorf describes a wrong command line and points to the command's help.
func usageErrorf(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%w\nSee '%s --help'", fmt.Errorf(format, args...), cmd.CommandPath())
}

// needArgs accepts a command line with at least one argument, which it calls what.
func needArgs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usageErrorf(cmd, "give %s", what)
		}
		return nil
	}
}

// needOneArg accepts a command line with exactly one argument, which it calls what.
func needOneArg(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageErrorf(cmd, "give one argument: %s", what)
		}
		return nil
	}
}

// needSubcommand is the body of a command that only holds others. Left to
// itself, cobra answers a mistyped subcommand with the help text and success.
func needSubcommand(cmd *cobra.Command, args []string) error {
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	if len(args) > 0 {
		return usageErrorf(cmd, "unknown command %q%s", args[0], match.Hint(args[0], names))
	}
	return usageErrorf(cmd, "give a command: %s", strings.Join(names, ", "))
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "bailiff version", version())
		},
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
