package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/toolbailiff/bailiff/policy"
)

func classifier(r row) policy.Category { return r.result.Category }

func report(out io.Writer, rows []row, listErrors bool) {
	tuning := slices.DeleteFunc(slices.Clone(rows), row.heldOut)
	held := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.heldOut() })

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "servers\tright\tnon-read called read\tfirst verb: right\tnon-read called read")
	line := func(name string, rows []row) {
		fmt.Fprintf(table, "%s\t%s\t%s\n", name, measure(rows, classifier), measure(rows, firstVerb))
	}
	if len(held) > 0 {
		line("tuning", tuning)
		line("held out", held)
	}
	line("all", rows)
	fmt.Fprintln(table)
	confusion(table, rows)
	fmt.Fprintln(table)
	table.Flush()

	for _, r := range tuning {
		if listErrors && !r.accepts(r.result.Category) {
			fmt.Fprintf(out, "%q is %s, not %s. %s\n", r.Name, r.Label, r.result.Category, r.result.Evidence)
		}
	}
}

// measure returns two cells: the accuracy, and the share of non-read tools called read.
func measure(rows []row, answer func(row) policy.Category) string {
	var right, nonRead, missed int
	for _, r := range rows {
		got := answer(r)
		if r.accepts(got) {
			right++
		}
		if r.Label != policy.Read {
			nonRead++
			if got == policy.Read {
				missed++
			}
		}
	}
	return share(right, len(rows)) + "\t" + share(missed, nonRead)
}

func share(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%% (%d/%d)", 100*float64(part)/float64(whole), part, whole)
}

func confusion(table io.Writer, rows []row) {
	counts := map[policy.Category]map[policy.Category]int{}
	for _, r := range rows {
		if counts[r.Label] == nil {
			counts[r.Label] = map[policy.Category]int{}
		}
		counts[r.Label][r.result.Category]++
	}
	fmt.Fprint(table, `label \ answer`)
	for _, answer := range categories {
		fmt.Fprintf(table, "\t%s", answer)
	}
	fmt.Fprintln(table)
	for _, label := range append(slices.Clone(categories), notRead) {
		if counts[label] == nil {
			continue
		}
		fmt.Fprint(table, label)
		for _, answer := range categories {
			fmt.Fprintf(table, "\t%d", counts[label][answer])
		}
		fmt.Fprintln(table)
	}
}
