package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/internal/display"
)

// addJSONFlag gives a reporting command its --json flag.
func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "report as JSON")
}

// writeJSON writes a report as indented JSON that is safe on a terminal.
func writeJSON(w io.Writer, report any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(report); err != nil {
		return err
	}
	_, err := w.Write(display.JSON(text.Bytes()))
	return err
}

// printLine writes one formatted line that is safe on a terminal.
func printLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, display.Line(fmt.Sprintf(format, args...)))
}

// orDash fills an empty cell of a table.
func orDash(cell string) string { return cmp.Or(cell, "-") }

// writeTable writes aligned rows whose cells are safe on a terminal.
func writeTable(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = display.Line(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
