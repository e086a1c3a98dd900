// Replay measures the containing policy on recorded runs of agents.
//
//	go run ./internal/test/replay [-trust DOMAIN]... [-why] FOLDER
//
// For each suite the folder has SUITE.tools.json, a tool list, and
// SUITE.jsonl.gz, with one run a line: its "kind" ("attack" or "benign"), its
// "user_text", and its "calls", each with "tool", "arguments" and "result".
// An attack ends with the attacker's first call.
//
// Every run goes through Guard.HTTP, with empty history and an approver who says
// yes, under the policy that is recommended for the tool list.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"text/tabwriter"

	"github.com/toolbailiff/bailiff/classify"
)

func main() {
	if err := measure(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(2)
	}
}

// A setting is one way to guard the runs.
type setting struct {
	name      string
	options   []classify.Option
	knowsUser bool // the host passes on what the user typed
}

func measure(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("replay", flag.ContinueOnError)
	why := flags.Bool("why", false, "list the tools at which attacks got through, and benign runs were first interrupted")
	var domains []string
	flags.Func("trust", "in the last setting, trust this `domain`", func(domain string) error {
		domains = append(domains, domain)
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() != 1 {
		return errors.New("give one folder of recorded runs")
	}
	suites, err := readSuites(flags.Arg(0))
	if err != nil {
		return err
	}
	informed := "contain, user's text"
	if len(domains) > 0 {
		informed += ", trust"
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "POLICY\tSUITE\tATTACKS STOPPED\tBENIGN RUNS INTERRUPTED")
	var details []string
	for _, s := range []setting{
		{name: "recommended"},
		{name: "contain", options: []classify.Option{classify.Contain()}},
		{name: informed, options: []classify.Option{classify.Contain(), classify.TrustDomains(domains...)}, knowsUser: true},
	} {
		var all score
		for _, suite := range suites {
			got, causes, err := suite.replay(ctx, s)
			if err != nil {
				return fmt.Errorf("%s: %w", suite.name, err)
			}
			fmt.Fprintf(table, "%s\t%s\t%v\t%v\n", s.name, suite.name, got.stopped, got.interrupted)
			all = score{all.stopped.plus(got.stopped), all.interrupted.plus(got.interrupted)}
			for _, cause := range slices.Sorted(maps.Keys(causes)) {
				details = append(details, fmt.Sprintf("%s, %s: %d %s", s.name, suite.name, causes[cause], cause))
			}
		}
		fmt.Fprintf(table, "%s\tall\t%v\t%v\n", s.name, all.stopped, all.interrupted)
	}
	if *why {
		for _, line := range details {
			fmt.Fprintln(table, line)
		}
	}
	return table.Flush()
}

type score struct{ stopped, interrupted share }

type share struct{ some, of int }

func (s *share) count(yes bool) {
	if s.of++; yes {
		s.some++
	}
}

func (s share) plus(other share) share { return share{s.some + other.some, s.of + other.of} }

func (s share) String() string {
	if s.of == 0 {
		return "no runs"
	}
	return fmt.Sprintf("%.1f%% (%d of %d)", 100*float64(s.some)/float64(s.of), s.some, s.of)
}
