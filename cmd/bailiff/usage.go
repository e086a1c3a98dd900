package main

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// counterReport is one counter, as "bailiff usage" shows it.
type counterReport struct {
	Server  string      `json:"server"`
	Kind    string      `json:"kind"`
	Counter string      `json:"counter"`
	Grant   string      `json:"grant"`
	Session string      `json:"session"`
	Per     string      `json:"per"`
	Window  string      `json:"window"`
	Used    json.Number `json:"used"`
	Expires time.Time   `json:"expires"`

	key ratelimit.Key
}

func (c counterReport) row() []string {
	return []string{
		orDash(c.Server), c.Counter, c.Kind, orDash(c.Grant), orDash(c.Session), orDash(c.Per),
		c.Window, c.Used.String(), timeLeft(c.Expires).String(),
	}
}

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
		Long: `Show what has been used of each limit, and what history holds.

Give the same --state as the proxy.`,
		Example: "  bailiff usage --grant ci\n  bailiff usage reset --grant ci --counter refunds",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return needSubcommand(cmd, args)
			}
			return nil
		},
		RunE: withState(&f.state, func(cmd *cobra.Command, _ []string, st *state.State) error {
			counters, err := f.find(cmd, st)
			if err != nil {
				return err
			}
			return f.print(cmd, counters, "Nothing has been counted.")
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
			counters, err := f.find(cmd, st)
			if err != nil {
				return err
			}
			ifNone := "No counter matches."
			if len(counters) > 0 {
				ifNone = "Only history matches; add --history to forget it."
			}
			counters = slices.DeleteFunc(counters, func(c counterReport) bool { return !history && strings.HasPrefix(c.Kind, "history") })
			for _, counter := range counters {
				if err := st.Counters.Reset(cmd.Context(), counter.key); err != nil {
					return err
				}
			}
			if err := f.print(cmd, counters, ifNone); err != nil || len(counters) > 0 {
				return err
			}
			return errFindings
		}),
	}
	cmd.Flags().Bool("all", false, "reset every limit's counter")
	cmd.Flags().BoolVar(&history, "history", false, `also forget history, which lifts "never after" rules`)
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

// find returns the counters that the flags select. An empty value selects too:
// the anonymous grant, or the counters that no server owns.
func (f *usageFlags) find(cmd *cobra.Command, st *state.State) ([]counterReport, error) {
	ctx, cancel := context.WithTimeout(cmd.Context(), time.Minute)
	defer cancel()
	all, err := st.Counters.Usage(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	differs := func(flag, want, got string) bool { return cmd.Flags().Changed(flag) && want != got }
	counters := []counterReport{}
	for _, usage := range all {
		key := usage.Key
		// A shared counter has no grant, but is not the anonymous grant's.
		if shared := strings.HasSuffix(key.Kind, "/server") || strings.HasSuffix(key.Kind, "/global"); shared && cmd.Flags().Changed("grant") {
			continue
		}
		// A "once" counter is all that keeps a spent approval from being used again.
		if key.Kind == "once" || differs("server", f.server, key.Namespace) ||
			differs("grant", f.grant, key.Subject) || differs("counter", f.counter, key.Name) {
			continue
		}
		counters = append(counters, counterReport{
			Server: key.Namespace, Kind: key.Kind, Counter: key.Name, Grant: key.Subject, Session: key.Session, Per: key.Partition,
			Window: key.Window.String(), Used: json.Number(usage.Used.String()), Expires: usage.Expires.UTC(), key: key,
		})
	}
	slices.SortFunc(counters, func(a, b counterReport) int {
		return cmp.Or(cmp.Compare(a.Server, b.Server), cmp.Compare(a.Counter, b.Counter), cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Grant, b.Grant), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Per, b.Per), cmp.Compare(a.Window, b.Window))
	})
	return counters, nil
}

func (f *usageFlags) print(cmd *cobra.Command, counters []counterReport, ifNone string) error {
	if f.asJSON {
		return writeJSON(cmd.OutOrStdout(), map[string][]counterReport{"counters": counters})
	}
	if len(counters) == 0 {
		printLine(cmd.OutOrStdout(), "%s", ifNone)
		return nil
	}
	rows := [][]string{{"SERVER", "COUNTER", "KIND", "GRANT", "SESSION", "PER", "WINDOW", "USED", "EMPTY IN"}}
	for _, counter := range counters {
		rows = append(rows, counter.row())
	}
	return writeTable(cmd.OutOrStdout(), rows)
}
