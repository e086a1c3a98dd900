package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/user"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

func newApprovalsCommand() *cobra.Command {
	var where stateFlag
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List, approve and deny held calls",
		Long: `List, approve and deny the calls that proxies hold for a person.

An approval lets the same caller repeat the same call, with the same arguments,
once. Give the same --state as the proxy.`,
		RunE: needSubcommand,
	}
	where.addTo(cmd)
	cmd.AddCommand(
		newApprovalsListCommand(&where),
		newVerdictCommand(&where, "approve ID", "Let a held call run, once, when it is repeated", true),
		newVerdictCommand(&where, "deny ID", "Refuse a held call", false),
		newApprovalsServeCommand(&where),
	)
	return cmd
}

// withState makes the body of a command that works on a proxy's state.
func withState(where *stateFlag, body func(*cobra.Command, []string, *state.State) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		st, err := state.OpenExisting(where.location())
		if err != nil {
			return err
		}
		defer st.Close()
		return body(cmd, args, st)
	}
}

func newApprovalsListCommand(where *stateFlag) *cobra.Command {
	var (
		server      string
		all, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "Show the calls that wait for a decision",
		Args:  cobra.NoArgs,
		RunE: withState(where, func(cmd *cobra.Command, _ []string, st *state.State) error {
			requests, err := st.Queue.List(cmd.Context())
			if err != nil {
				return err
			}
			requests = slices.DeleteFunc(append([]approval.Request{}, requests...), func(r approval.Request) bool {
				return !all && r.Status != approval.Pending || server != "" && r.Server != server
			})
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), map[string][]approval.Request{"requests": requests})
			}
			if len(requests) == 0 {
				printLine(cmd.OutOrStdout(), "No call is waiting.")
			}
			for _, request := range requests {
				printRequest(cmd.OutOrStdout(), request)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also show those that are decided and not yet used")
	cmd.Flags().StringVar(&server, "server", "", "only those of the server with this `name`")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// printRequest shows the arguments whole: a part that is cut off could be the one that matters.
func printRequest(w io.Writer, r approval.Request) {
	status := string(r.Status)
	if r.Status != approval.Pending {
		status += " by " + r.Verdict.By
	}
	printLine(w, "%s  %s, expires in %s", r.ID, status, timeLeft(r.Expires))
	printLine(w, "  server     %s", r.Server)
	printLine(w, "  grant      %s", cmp.Or(r.Grant, "(anonymous)"))
	printLine(w, "  tool       %s", r.Tool)
	printLine(w, "  arguments  %s", r.Arguments)
	printLine(w, "  reason     %s", r.Reason)
}

func newVerdictCommand(where *stateFlag, use, short string, approved bool) *cobra.Command {
	verdict := approval.Verdict{Approved: approved}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Long:  short + ".\n\nThe exit status is 1 if there is no such request, or it is already decided.",
		Args:  needOneArg("the id of a request, from 'bailiff approvals list'"),
		RunE: withState(where, func(cmd *cobra.Command, args []string, st *state.State) error {
			if verdict.By == "" {
				account, err := user.Current()
				if err != nil {
					return fmt.Errorf("cannot tell who you are, so give --by: %w", err)
				}
				verdict.By = account.Username
			}
			request, err := st.Queue.Decide(cmd.Context(), args[0], verdict)
			switch {
			case errors.Is(err, approval.ErrNotFound), errors.Is(err, approval.ErrDecided):
				printLine(cmd.ErrOrStderr(), "bailiff: %s: %v", args[0], err)
				return errFindings
			case err != nil:
				return err
			case asJSON:
				return writeJSON(cmd.OutOrStdout(), request)
			}
			printRequest(cmd.OutOrStdout(), request)
			return nil
		}),
	}
	cmd.Flags().StringVar(&verdict.By, "by", "", "your `name` in the audit record (default your user name)")
	cmd.Flags().StringVar(&verdict.Note, "note", "", "a `comment`; the agent reads that of a denial")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func timeLeft(until time.Time) time.Duration { return max(time.Until(until), 0).Round(time.Second) }
