package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/ratelimit"
)

type usageFlags struct {
	state                  stateFlag
	server, grant, counter string
	asJSON                 bool
}

func newUsageCommand() *cobra.Command {
	var f usageFlags
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show and reset the counters behind limits",
		Long: `Show what has been used of each limit, and what history holds. Of remembered
values it shows how many there are and until when, and never a value.

Give the same --state as the proxy.`,
		Example: "  bailiff usage --grant ci\n  bailiff usage reset --grant ci --counter refunds",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return needSubcommand(cmd, args)
			}
			return nil
		},
		RunE: withState(&f.state, func(cmd *cobra.Command, _ []string, st *state.State) error {
			report, err := f.find(cmd, st)
			if err != nil {
				return err
			}
			return f.print(cmd, report, "Nothing has been counted.")
		}),
	}
	f.state.addTo(cmd)
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.server, "server", "", "only counters of the server with this `name`")
	flags.StringVar(&f.grant, "grant", "", "only counters of the grant with this `label`")
	flags.StringVar(&f.counter, "counter", "", "only counters with this `name`")
	addJSONFlag(cmd, &f.asJSON)
	cmd.AddCommand(newUsageResetCommand(&f))
	return cmd
}

func newUsageResetCommand(f *usageFlags) *cobra.Command {
	var history bool
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Empty counters, and show what they held",
		Long: `Empty the counters that the flags select, and show what they held.

The exit status is 1 if they select none.`,
		Args: cobra.NoArgs,
		RunE: withState(&f.state, func(cmd *cobra.Command, _ []string, st *state.State) error {
			if all, _ := cmd.Flags().GetBool("all"); !all && !slices.ContainsFunc([]string{"server", "grant", "counter"}, cmd.Flags().Changed) {
				return usageErrorf(cmd, "say which counters to reset, with --server, --grant, --counter or --all")
			}
			report, err := f.find(cmd, st)
			if err != nil {
				return err
			}
			ifNone := "No counter matches."
			if !report.empty() {
				ifNone = "Only history matches; add --history to forget it."
			}
			if !history {
				report.Remembered = nil
				report.Counters = slices.DeleteFunc(report.Counters, func(c counterReport) bool { return strings.HasPrefix(c.Kind, "history") })
			}
			for _, key := range report.keys() {
				if err := st.Counters.Reset(cmd.Context(), key); err != nil {
					return err
				}
			}
			if err := f.print(cmd, report, ifNone); err != nil || !report.empty() {
				return err
			}
			return errFindings
		}),
	}
	cmd.Flags().Bool("all", false, "reset every limit's counter")
	cmd.Flags().BoolVar(&history, "history", false, `also forget history and remembered values, which lifts "never after" rules`)
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

// find returns what the flags select.
func (f *usageFlags) find(cmd *cobra.Command, st *state.State) (usageReport, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
	defer cancel()
	counters, err := st.Counters.Usage(ctx, time.Now())
	if err != nil {
		return usageReport{}, err
	}
	sets, err := st.Counters.ValueUsage(ctx, time.Now())
	if err != nil {
		return usageReport{}, err
	}
	return newUsageReport(
		slices.DeleteFunc(counters, func(u ratelimit.Usage) bool { return !f.selects(cmd, u.Key) }),
		slices.DeleteFunc(sets, func(u ratelimit.ValueUsage) bool { return !f.selects(cmd, u.Key) })), nil
}

// selects reports whether the flags select a key. An empty value selects too:
// the anonymous grant, or the counters that no server owns.
func (f *usageFlags) selects(cmd *cobra.Command, key ratelimit.Key) bool {
	// A shared counter has no grant, but is not the anonymous grant's.
	if shared := strings.HasSuffix(key.Kind, "/server") || strings.HasSuffix(key.Kind, "/global"); shared && cmd.Flags().Changed("grant") {
		return false
	}
	matches := func(flag, want, got string) bool { return !cmd.Flags().Changed(flag) || want == got }
	// A "once" counter is all that keeps a spent approval from being used again.
	return key.Kind != "once" && matches("server", f.server, key.Namespace) &&
		matches("grant", f.grant, key.Subject) && matches("counter", f.counter, key.Name)
}

func (f *usageFlags) print(cmd *cobra.Command, report usageReport, ifNone string) error {
	switch {
	case f.asJSON:
		return writeJSON(cmd.OutOrStdout(), report)
	case report.empty():
		printLine(cmd.OutOrStdout(), "%s", ifNone)
		return nil
	default:
		return report.writeTables(cmd.OutOrStdout())
	}
}
