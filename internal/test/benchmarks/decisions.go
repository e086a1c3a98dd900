package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A decider goes from the raw bytes of a call's arguments to yes or no.
type decider func(tool string, arguments []byte) bool

var engines = []struct {
	name string
	new  func(rule, unmarshaler) (decider, error)
}{
	{"Bailiff", func(r rule, _ unmarshaler) (decider, error) { return newBailiff(r) }},
	{"CEL", newCEL}, {"Cedar", newCedar}, {"OPA", newOPA},
}

func toolName(i int) string { return fmt.Sprintf("create_refund_%05d", i) }

func boundOf(i int) int { return 500 + i }

func forTool(i int, text string) string {
	return strings.NewReplacer("$bound", strconv.Itoa(boundOf(i)), "$over", strconv.Itoa(boundOf(i)+1)).Replace(text)
}

func (r rule) toolCount() int { return max(r.tools, 1) }

// deciders returns one for each engine, checked for right answers. It is nil for an engine that takes no part.
func (r rule) deciders(o options) ([]decider, error) {
	deciders := make([]decider, len(engines))
	for i, engine := range engines {
		if i > 0 && o.alone {
			break
		}
		decide, err := engine.new(r, o.unmarshal)
		if err == nil && decide != nil {
			err = r.check(decide)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, %s: %w", r.name, engine.name, err)
		}
		deciders[i] = decide
	}
	return deciders, nil
}

func (r rule) check(decide decider) error {
	for _, tool := range []int{0, r.toolCount() - 1} {
		for i, example := range slices.Concat(r.allowed, r.refused) {
			if want := i < len(r.allowed); decide(toolName(tool), []byte(forTool(tool, example))) != want {
				return fmt.Errorf("allowed should be %t for %.200s", want, example)
			}
		}
	}
	for _, in := range r.inputs {
		if err := r.job(decide, in)(1); err != nil {
			return err
		}
	}
	if r.custom == nil && decide(toolName(r.toolCount()), r.inputs[0].json) {
		return fmt.Errorf("%s has no rule, and was allowed", toolName(r.toolCount()))
	}
	return nil
}

// job calls tools from all over the policy, in a fixed random order.
func (r rule) job(decide decider, in input) job {
	var names []string
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(r.toolCount())[:max(in.called, 1)] {
		names = append(names, toolName(i))
	}
	next := 0
	return repeat(func() error {
		if next++; next == len(names) {
			next = 0
		}
		if decide(names[next], in.json) == in.refused {
			return fmt.Errorf("allowed should be %t for %s", !in.refused, in.name)
		}
		return nil
	})
}

// A lead is the time of the fastest peer over Bailiff's, in one row.
type lead struct {
	row   string
	times float64
}

func compareDecisions(w io.Writer, o options) error {
	var leads []lead
	writeHeader(w, "Row", "Bailiff", "CEL", "Cedar", "OPA", "Floor", "Best peer / Bailiff", "Bailiff / floor", "Allocations")
	for _, r := range rules() {
		inputs := slices.DeleteFunc(slices.Clone(r.inputs), func(in input) bool { return !o.rows.MatchString(r.name + "/" + in.name) })
		if len(inputs) == 0 {
			continue
		}
		deciders, err := r.deciders(o)
		if err != nil {
			return err
		}
		for _, in := range inputs {
			l, err := r.writeRow(w, o, deciders, in)
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			if !math.IsInf(l.times, 1) {
				leads = append(leads, l)
			}
		}
	}
	summarize(w, leads)
	return nil
}

// writeRow times one input. The lead is infinite if no peer takes part.
func (r rule) writeRow(w io.Writer, o options, deciders []decider, in input) (lead, error) {
	var jobs []job
	for _, decide := range deciders {
		if decide != nil {
			jobs = append(jobs, r.job(decide, in))
		}
	}
	if !o.alone {
		jobs = append(jobs, floor(in))
	}
	costs, err := o.measure(jobs...)
	if err != nil {
		return lead{}, err
	}
	ours, peers, name, best := costs[0], costs[1:], r.name+"/"+in.name, math.Inf(1)
	var peerCells [3]string
	var least, ahead, overFloor string
	for i, decide := range deciders[1:] {
		if decide != nil {
			peerCells[i], best, peers = duration(peers[0].nanoseconds), min(best, peers[0].nanoseconds), peers[1:]
			ahead = times(best, ours.nanoseconds)
		}
	}
	if !o.alone {
		least, overFloor = duration(peers[0].nanoseconds), times(ours.nanoseconds, peers[0].nanoseconds)
	}
	writeRow(w, name, duration(ours.nanoseconds), peerCells[0], peerCells[1], peerCells[2], least, ahead, overFloor, fmt.Sprintf("%.0f", ours.allocations))
	return lead{name, best / ours.nanoseconds}, nil
}

// summarize gives the median and the worst lead of all rows. It gives them for
// each kind of rule too, since some kinds have many more rows than others.
func summarize(w io.Writer, leads []lead) {
	if len(leads) == 0 {
		return
	}
	kinds, byKind := []string{"all"}, map[string][]lead{"all": leads}
	for _, l := range leads {
		kind, _, _ := strings.Cut(l.row, "/")
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		byKind[kind] = append(byKind[kind], l)
	}
	fmt.Fprintln(w)
	writeHeader(w, "Rules", "Rows with a peer", "Median of best peer / Bailiff", "Worst", "Worst row")
	for _, kind := range kinds {
		rows := byKind[kind]
		slices.SortFunc(rows, func(a, b lead) int { return cmp.Compare(a.times, b.times) })
		writeRow(w, kind, fmt.Sprint(len(rows)), times(rows[(len(rows)-1)/2].times+rows[len(rows)/2].times, 2), times(rows[0].times, 1), rows[0].row)
	}
}
