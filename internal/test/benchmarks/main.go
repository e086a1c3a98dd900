// Command benchmarks compares Bailiff with other policy engines and limiters,
// and measures how its costs grow. Run it from this directory:
//
//	go run .
//	go run . -rows regex/sql -rounds 500 -cpuprofile cpu.out
//
// Contenders take turns in one process, so that the ratios hold on a busy
// machine better than the times do. Each is first checked for right answers.
//
// It is a module of its own, so that the peers reach no user of the library.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strings"
	"text/tabwriter"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
)

type options struct {
	schedule
	rows      *regexp.Regexp // picks rows by name
	unmarshal unmarshaler    // for the peers
	alone     bool           // only Bailiff is timed
}

var sections = []struct {
	title string
	run   func(io.Writer, options) error
}{
	{"From raw arguments to a decision", compareDecisions},
	{"The in-memory store", compareStores},
	{"Ten times the input", measureGrowth},
}

func main() {
	o := options{rows: regexp.MustCompile(""), unmarshal: json.Unmarshal}
	flag.TextVar(o.rows, "rows", o.rows, "run the rows whose names match this `pattern`, such as regex/sql, 170B, ^store or ^growth")
	flag.IntVar(&o.rounds, "rounds", 31, "turns that each contender gets; the median counts")
	flag.DurationVar(&o.turn, "turn", 4*time.Millisecond, "length of a turn")
	profile := flag.String("cpuprofile", "", "time Bailiff alone, and write a CPU profile to this `file`")
	v2 := flag.Bool("jsonv2", false, "decode for the peers with the experimental json/v2, in place of encoding/json")
	flag.Parse()
	log.SetFlags(0)
	if *v2 {
		o.unmarshal = func(data []byte, v any) error { return jsonv2.Unmarshal(data, v) }
	}
	if err := run(o, *profile); err != nil {
		log.Fatal(err)
	}
}

func run(o options, profile string) error {
	if o.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if o.alone = profile != ""; o.alone {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}

	fmt.Printf("%s %s/%s, GOMAXPROCS %d\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0))
	outcome := fmt.Errorf("no row matches %q", o.rows)
	for _, section := range sections {
		var text strings.Builder
		table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
		if err := errors.Join(section.run(table, o), table.Flush()); err != nil {
			return err
		}
		if strings.Count(text.String(), "\n") > 2 { // more than a header
			fmt.Printf("\n## %s\n\n%s", section.title, &text)
			outcome = nil
		}
	}
	return outcome
}

// writeHeader starts a Markdown table.
func writeHeader(w io.Writer, cells ...string) {
	writeRow(w, cells...)
	fmt.Fprintln(w, strings.Repeat("| ---\t", len(cells))+"|")
}

func writeRow(w io.Writer, cells ...string) {
	fmt.Fprintln(w, "| "+strings.Join(cells, "\t| ")+"\t|")
}

func times(a, b float64) string {
	if b == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f×", a/b)
}

func duration(nanoseconds float64) string {
	switch {
	case nanoseconds < 1e3:
		return fmt.Sprintf("%.0f ns", nanoseconds)
	case nanoseconds < 1e4:
		return fmt.Sprintf("%.2f µs", nanoseconds/1e3)
	case nanoseconds < 1e6:
		return fmt.Sprintf("%.1f µs", nanoseconds/1e3)
	}
	return fmt.Sprintf("%.1f ms", nanoseconds/1e6)
}
