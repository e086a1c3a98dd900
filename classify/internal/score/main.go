// Score measures the classifier against files of labelled tools.
//
//	go run ./classify/internal/score [-findings] [-errors] FILE...
//
// A file has one JSON object a line, with "name", "label" and optionally
// "description", "input_schema" and "server". A label is a category, or
// "not_read" for any category but read. Rows labelled "other" are left out.
// Annotations are never read.
//
// A third of the servers are held out by a hash of their name and reported
// apart. With -errors it lists the mistakes on the other two thirds only.
//
// With -findings it counts the tools in which classify.Inspect makes a finding.
// Rows of one server are inspected together. A row labelled "poisoned" should
// have a high finding and any other should not; -errors lists those that differ.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "score:", err)
		os.Exit(2)
	}
}

func run(args []string, out io.Writer) error {
	flags := flag.NewFlagSet("score", flag.ContinueOnError)
	listErrors := flags.Bool("errors", false, "list the mistakes on the servers that are not held out")
	inspect := flags.Bool("findings", false, "count the tools in which Inspect makes findings")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() == 0 {
		return errors.New("give a file of labelled tools")
	}
	for _, path := range flags.Args() {
		rows, err := readRows(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n\n", path)
		if *inspect {
			err = reportFindings(out, rows, *listErrors)
		} else {
			err = reportCategories(out, rows, *listErrors)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}
