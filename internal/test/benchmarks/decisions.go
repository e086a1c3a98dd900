package main

import (
	"fmt"
	"io"
	"math/rand/v2"
)

var engines = []struct {
	name string
	new  func(tools int) (decider, error)
}{{"Bailiff", newBailiff}, {"CEL", newCEL}, {"Cedar", newCedar}, {"OPA", newOPA}}

var toolCounts = []int{10, 1000, 10_000}

// A scenario is a row of the table, for each size of policy.
type scenario struct {
	name      string
	arguments []byte
	called    int // how many different tools get calls, at most
}

var scenarios = []scenario{
	{"150 B", withNote(150), 10},
	{"150 B, every tool called", withNote(150), 10_000},
	{"64 KiB of note", withNote(64 << 10), 10},
	{"64 KiB of other text", withText(64 << 10), 10},
	{"64 KiB of records", withRecords(64 << 10), 10},
}

func compareDecisions(w io.Writer, s schedule) error {
	deciders := map[int][]decider{}
	for _, tools := range toolCounts {
		for _, engine := range engines {
			decide, err := engine.new(tools)
			if err == nil {
				err = decide.check(tools)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", engine.name, err)
			}
			deciders[tools] = append(deciders[tools], decide)
		}
		deciders[tools] = append(deciders[tools], floor)
	}

	writeHeader(w, "Arguments", "Tools", "Bailiff", "CEL", "Cedar", "OPA", "Floor", "Best peer / Bailiff", "Bailiff / floor", "Bailiff / at 10 tools", "Allocations")
	for _, scenario := range scenarios {
		var jobs []job
		for _, tools := range toolCounts {
			for _, decide := range deciders[tools] {
				jobs = append(jobs, scenario.job(decide, tools))
			}
		}
		costs, err := s.measure(jobs...)
		if err != nil {
			return err
		}
		for i, tools := range toolCounts {
			row := costs[i*len(deciders[tools]):]
			ours, cel, cedar, opa, least := row[0].nanoseconds, row[1].nanoseconds, row[2].nanoseconds, row[3].nanoseconds, row[4].nanoseconds
			writeRow(w, scenario.name, fmt.Sprint(tools), duration(ours), duration(cel), duration(cedar), duration(opa), duration(least),
				times(min(cel, cedar, opa), ours), times(ours, least), times(ours, costs[0].nanoseconds), fmt.Sprintf("%.0f", row[0].allocations))
		}
	}
	return nil
}

// job calls tools from all over the policy, in a fixed random order.
func (s scenario) job(decide decider, tools int) job {
	var names []string
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(tools)[:min(s.called, tools)] {
		names = append(names, toolName(i))
	}
	next := 0
	return repeat(func() error {
		if next++; next == len(names) {
			next = 0
		}
		if !decide(names[next], s.arguments) {
			return fmt.Errorf("a call with %s was refused", s.name)
		}
		return nil
	})
}
