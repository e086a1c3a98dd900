package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/replay"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

type replayFlags struct {
	logFlags
	policy, tools string
	asJSON        bool
}

func newReplayCommand() *cobra.Command {
	var f replayFlags
	cmd := &cobra.Command{
		Use:   "replay --policy FILE AUDIT...",
		Short: "Say what a policy would have done to recorded calls",
		Long: `Take the calls of audit logs, plain or gzipped, through a policy, on the logs' own
clock, and group those that would be newly refused, held or allowed. A call whose
rules need what the log lacks is reported, and never guessed at.

The exit status is 1 if a call that ran would be refused or newly held.`,
		Example: "  bailiff replay --policy next.json audit.jsonl audit-*.jsonl.gz",
		Args:    needArgs("an audit log"),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.policy, "policy", "", "the candidate policy `file`")
	cmd.Flags().StringVar(&f.tools, "tools", "", "a `file` with the server's tool list, for categories, pin and validate_args")
	f.addTo(cmd)
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) error {
	if f.policy == "" {
		return usageErrorf(cmd, "give --policy")
	}
	p, err := policyfile.Load(f.policy)
	if err != nil {
		return err
	}
	var tools []*policy.Definition
	if f.tools != "" {
		if tools, err = policyfile.LoadTools(f.tools); err != nil {
			return err
		}
	}
	report, err := replay.Run(cmd.Context(), f.open(cmd, args), p, tools)
	if f.sumUp(cmd); err != nil {
		return err
	} else if report.Calls == 0 {
		return errors.New("the log holds no audit record")
	}

	if f.asJSON {
		err = writeJSON(cmd.OutOrStdout(), struct {
			*replay.Report
			TornLines int `json:"torn_lines"`
		}{report, f.torn})
	} else {
		err = printReplay(cmd.OutOrStdout(), report)
	}
	if err == nil && report.Stopped > 0 {
		return errFindings
	}
	return err
}

func printReplay(w io.Writer, report *replay.Report) error {
	name := func(g *replay.Group) string { return strings.TrimSpace(string(g.Kind) + " " + shortName(g.Tool)) }
	changes, unjudged := [][]string{{"NEWLY", "CALLS", "TOOL", "WAS", "RULE", "FIRST"}}, [][]string{{"NOT JUDGED", "TOOL", "THE LOG LACKS"}}
	for _, g := range report.Changes {
		changes = append(changes, []string{string(g.Now), strconv.Itoa(g.Calls), name(g), string(g.Was), orDash(cmp.Or(g.Rule, string(g.Code))), g.First.Format(time.RFC3339)})
	}
	for _, g := range report.Unjudged {
		unjudged = append(unjudged, []string{strconv.Itoa(g.Calls), name(g), g.Lacks})
	}
	for _, table := range [][][]string{changes, unjudged} {
		if len(table) > 1 {
			if err := writeTable(w, table); err != nil {
				return err
			}
			fmt.Fprintln(w)
		}
	}
	printLine(w, "%d calls: %d would go as they did, and %d that ran would not.", report.Calls, report.Unchanged, report.Stopped)
	return nil
}
