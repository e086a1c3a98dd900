// Command benchmarks compares Bailiff with other policy engines and limiters,
// and measures how its costs grow. Run it from this directory:
//
//	go run . [-only decisions|store|scaling]
//
// Contenders take turns in one process, so that the ratios hold on a busy
// machine better than the times do. Each is first checked for right answers.
//
// It is a module of its own, so that the peers reach no user of the library.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"strings"
	"text/tabwriter"
	"time"
)

var sections = []struct {
	name, title string
	run         func(io.Writer, schedule) error
}{
	{"decisions", "From raw arguments to a decision", compareDecisions},
	{"store", "The in-memory store", compareStores},
	{"scaling", "Ten times the input", measureScaling},
}

func main() {
	var s schedule
	only := flag.String("only", "", "run one section: decisions, store or scaling")
	flag.IntVar(&s.rounds, "rounds", 101, "turns that each contender gets; the median counts")
	flag.DurationVar(&s.turn, "turn", 4*time.Millisecond, "length of a turn")
	flag.Parse()
	log.SetFlags(0)
	if s.rounds < 1 {
		log.Fatal("-rounds must be at least 1")
	}

	fmt.Printf("%s %s/%s, GOMAXPROCS %d\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	ran := false
	for _, section := range sections {
		if *only != "" && *only != section.name {
			continue
		}
		ran = true
		fmt.Printf("\n## %s\n\n", section.title)
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
		if err := section.run(table, s); err != nil {
			log.Fatal(err)
		}
		if err := table.Flush(); err != nil {
			log.Fatal(err)
		}
	}
	if !ran {
		log.Fatalf("there is no section %q", *only)
	}
}

// writeHeader starts a Markdown table.
func writeHeader(w io.Writer, cells ...string) {
	writeRow(w, cells...)
	fmt.Fprintln(w, strings.Repeat("| ---\t", len(cells))+"|")
}

func writeRow(w io.Writer, cells ...string) {
	fmt.Fprintln(w, "| "+strings.Join(cells, "\t| ")+"\t|")
}

func times(a, b float64) string { return fmt.Sprintf("%.2f×", a/b) }

func duration(nanoseconds float64) string {
	switch {
	case nanoseconds < 1e3:
		return fmt.Sprintf("%.0f ns", nanoseconds)
	case nanoseconds < 1e6:
		return fmt.Sprintf("%.1f µs", nanoseconds/1e3)
	}
	return fmt.Sprintf("%.1f ms", nanoseconds/1e6)
}
