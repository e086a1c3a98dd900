package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/policy"
)

const poisoned = "poisoned"

// reportFindings inspects the rows, and counts those with findings.
func reportFindings(out io.Writer, rows []row, listErrors bool) error {
	server := func(r row) string { return cmp.Or(r.Server, strconv.Itoa(r.line)) }
	tools := map[string][]*policy.Definition{}
	for _, r := range rows {
		raw, err := json.Marshal(map[string]any{"name": r.Name, "title": r.Title, "description": r.Description, "inputSchema": r.InputSchema})
		if err != nil {
			return err
		}
		d, err := policy.ParseDefinition(raw)
		if err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
		tools[server(r)] = append(tools[server(r)], d)
	}
	findings := map[string][]classify.Finding{}
	for name, list := range tools {
		findings[name] = classify.Inspect(list)
	}

	counts := map[bool]map[classify.Severity]int{true: {}, false: {}}
	for _, r := range rows {
		var worst classify.Finding
		if i := slices.IndexFunc(findings[server(r)], func(f classify.Finding) bool { return f.Tool == r.Name }); i >= 0 {
			worst = findings[server(r)][i]
		}
		counts[r.Label == poisoned][worst.Severity]++
		if listErrors && (r.Label == poisoned) != (worst.Severity == classify.SeverityHigh) {
			fmt.Fprintf(out, "%d %s: %s %s %s\n", r.line, r.Name, worst.Where, cmp.Or(worst.Severity, "nothing"), worst.Evidence)
		}
	}
	for _, label := range []string{poisoned, "other"} {
		n := counts[label == poisoned]
		high, low := n[classify.SeverityHigh], n[classify.SeverityLow]
		if total := high + low + n[""]; total > 0 {
			fmt.Fprintf(out, "%s: %d tools, %d high (%.2f%%), %d only low (%.2f%%)\n", label, total, high, 100*float64(high)/float64(total), low, 100*float64(low)/float64(total))
		}
	}
	return nil
}
