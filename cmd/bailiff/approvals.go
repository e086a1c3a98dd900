package main

import (
	"cmp"
	"context"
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
once. Give the same --state as the proxy.

With --approval-webhook, an attempt to post an event has 10 seconds. After a
network error, 408, 429 or 5xx, it is made again in 1, 4 and 16 seconds, or after
a longer Retry-After of up to 30. Redirects are not followed. Events that still
wait when a command ends get 5 seconds.`,
		RunE: needSubcommand,
	}
	where.addTo(cmd)
	cmd.AddCommand(
		newApprovalsListCommand(&where),
		newVerdictCommand(&where, "approve ID", "Let a held call run, once, when it is repeated", true),
		newVerdictCommand(&where, "deny ID", "Refuse a held call", false),
		newAnswerCommand(&where, "withdraw ID", "Take back an approval before its call runs", "is not approved, or its call has run",
			printDecision, (*approval.Queue).Withdraw),
		newApprovalsRecentCommand(&where),
		newApprovalsServeCommand(&where),
	)
	return cmd
}

// withState makes the body of a command that works on a proxy's state.
func withState(where *stateFlag, body func(*cobra.Command, []string, *state.State) error, queue ...approval.Option) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		st, err := state.OpenExisting(where.location(), queue...)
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
	printCall(w, r)
}

func printCall(w io.Writer, r approval.Request) {
	printLine(w, "  server     %s", r.Server)
	printLine(w, "  grant      %s", cmp.Or(r.Grant, "(anonymous)"))
	printLine(w, "  tool       %s", r.Tool)
	if r.Arguments != nil {
		printLine(w, "  arguments  %s", r.Arguments)
	}
	printLine(w, "  reason     %s", r.Reason)
}

func newApprovalsRecentCommand(where *stateFlag) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "recent",
		Short: "Show recent decisions, and whether their calls ran",
		Args:  cobra.NoArgs,
		RunE: withState(where, func(cmd *cobra.Command, _ []string, st *state.State) error {
			decisions, err := st.Queue.Decisions(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return writeJSON(cmd.OutOrStdout(), map[string][]approval.Decision{"decisions": append([]approval.Decision{}, decisions...)})
			case len(decisions) == 0:
				printLine(cmd.OutOrStdout(), "Nothing has been decided lately.")
			}
			for _, decision := range decisions {
				printDecision(cmd.OutOrStdout(), decision)
			}
			return nil
		}),
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func printDecision(w io.Writer, d approval.Decision) {
	outcome := map[approval.Outcome]string{approval.NotRun: "not run", approval.Ran: "ran", approval.Withdrawn: "withdrawn by " + d.WithdrawnBy}
	printLine(w, "%s  %s by %s at %s, %s", d.ID, d.Status, d.Verdict.By, d.Decided.Format(time.RFC3339), outcome[d.Outcome])
	printCall(w, d.Request)
	if d.Verdict.Note != "" {
		printLine(w, "  note       %s", d.Verdict.Note)
	}
}

func newVerdictCommand(where *stateFlag, use, short string, approved bool) *cobra.Command {
	var note string
	cmd := newAnswerCommand(where, use, short, "is already decided", printRequest,
		func(queue *approval.Queue, ctx context.Context, id, by string) (approval.Request, error) {
			return queue.Decide(ctx, id, approval.Verdict{Approved: approved, By: by, Note: note})
		})
	cmd.Flags().StringVar(&note, "note", "", "a `comment`, which the agent reads")
	return cmd
}

// newAnswerCommand makes a command that changes one request in an approver's name.
func newAnswerCommand[T approval.Request | approval.Decision](where *stateFlag, use, short, failsIf string, show func(io.Writer, T),
	answer func(queue *approval.Queue, ctx context.Context, id, by string) (T, error),
) *cobra.Command {
	var (
		by     string
		asJSON bool
		hook   webhookFlags
	)
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Long:  short + ".\n\nThe exit status is 1 if there is no such request, or it " + failsIf + ".",
		Args:  needOneArg("the id of a request, from 'bailiff approvals list'"),
		RunE: withState(where, func(cmd *cobra.Command, args []string, st *state.State) error {
			if err := hook.check(cmd); err != nil {
				return err
			}
			if by == "" {
				account, err := user.Current()
				if err != nil {
					return fmt.Errorf("cannot tell who you are, so give --by: %w", err)
				}
				by = account.Username
			}
			hook.start(nil, newLogger(cmd.ErrOrStderr()))
			defer hook.stop()
			result, err := answer(st.Queue, cmd.Context(), args[0], by)
			switch {
			case errors.Is(err, approval.ErrNotFound), errors.Is(err, approval.ErrDecided),
				errors.Is(err, approval.ErrNotApproved), errors.Is(err, approval.ErrUsed):
				printLine(cmd.ErrOrStderr(), "bailiff: %s: %v", args[0], err)
				return errFindings
			case err != nil:
				return err
			case asJSON:
				return writeJSON(cmd.OutOrStdout(), result)
			}
			show(cmd.OutOrStdout(), result)
			return nil
		}, hook.hook()),
	}
	cmd.Flags().StringVar(&by, "by", "", "your `name` in the audit record (default your user name)")
	addJSONFlag(cmd, &asJSON)
	hook.addTo(cmd)
	return cmd
}

func timeLeft(until time.Time) time.Duration { return max(time.Until(until), 0).Round(time.Second) }
