package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/upstream"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/policy"
)

// A scanReport is what a scan found. Its exported fields are the --json output.
type scanReport struct {
	Server   scannedServer         `json:"server"`
	Record   classify.ServerRecord `json:"record"`
	Tools    []scannedTool         `json:"tools"`    // most dangerous first
	Findings []classify.Finding    `json:"findings"` // also those on instructions, resources and prompts
	Warnings []string              `json:"warnings"`
	Drift    *drift                `json:"drift,omitempty"`

	source      string // the name of the file, if it came from one
	showTraits  bool   // in the text too, and not only in JSON
	definitions []*policy.Definition
	recommended policy.Document
}

type scannedServer struct {
	Name         string `json:"name,omitempty"`
	Version      string `json:"version,omitempty"`
	DemandedAuth *bool  `json:"demanded_authentication"`
	Resources    int    `json:"resources"`
	Templates    int    `json:"resource_templates"`
	Prompts      int    `json:"prompts"`
}

type scannedTool struct {
	Name string `json:"name"`
	classify.Result
	Pin    string           `json:"pin"`
	PinV2  string           `json:"pin_v2"`
	Traits []classify.Trait `json:"traits"`

	Findings []classify.Finding `json:"findings"`

	definition *policy.Definition
}

// scanCategories returns the categories from the least dangerous to the most.
func scanCategories() []policy.Category {
	return []policy.Category{policy.Read, policy.Write, policy.Execute, policy.Destructive, policy.Financial}
}

// newScanReport classifies a listing, and recommends a policy for it.
func newScanReport(listing upstream.Listing, opts []classify.Option) (*scanReport, error) {
	resources := map[string]string{}
	maps.Copy(resources, listing.Resources)
	for uri, description := range listing.Templates {
		resources[uri] += "\n" + description
	}
	opts = append(slices.Clip(opts), classify.Instructions(listing.Instructions), classify.Offering(resources, listing.Prompts))
	findings := classify.Inspect(listing.Tools, opts...)
	opts = append(opts, classify.Inspected(findings))
	byTool := findingsByTool(findings)
	r := &scanReport{
		Findings:    append([]classify.Finding{}, findings...),
		Server:      scannedServer{listing.Name, listing.Version, listing.DemandedAuth, len(listing.Resources), len(listing.Templates), len(listing.Prompts)},
		Tools:       []scannedTool{},
		Warnings:    []string{},
		definitions: listing.Tools,
		recommended: classify.Recommend(listing.Tools, opts...),
	}
	for _, err := range listing.Unlisted {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the recommended policy refuses what could not be listed (%v)", err))
	}
	for _, d := range listing.Tools {
		r.Tools = append(r.Tools, scannedTool{d.Name(), classify.Classify(classify.ToolOf(d), opts...), d.Pin(), d.PinV2(), classify.Traits(d, opts...), append([]classify.Finding{}, byTool[d.Name()]...), d})
	}
	order := scanCategories()
	slices.SortFunc(r.Tools, func(a, b scannedTool) int {
		return cmp.Or(slices.Index(order, b.Category)-slices.Index(order, a.Category), strings.Compare(a.Name, b.Name))
	})

	recommended, err := r.recommended.Compile()
	if err != nil {
		return nil, fmt.Errorf("cannot recommend a policy for these tools: %w", err)
	}
	r.Record = classify.Summarize(listing.Tools, recommended, opts...)
	return r, nil
}

// warn notes what the recommended policy leaves for a person to do.
func (r *scanReport) warn() {
	rules := map[string]policy.Rule{}
	for _, tool := range r.recommended.Tools {
		rules[tool.Name] = tool.Rule
	}
	if slices.ContainsFunc(r.Findings, func(f classify.Finding) bool { return isHigh(f) && isOnInstructions(f) }) {
		r.Warnings = append(r.Warnings, "the server's instructions have a high finding, and no policy keeps them from the model")
	}
	for _, tool := range r.Tools {
		switch rule, ok := rules[tool.Name]; {
		case !ok:
			r.Warnings = append(r.Warnings, fmt.Sprintf("no rule can name %q exactly, so the recommended policy refuses it", shortName(tool.Name)))
		case tool.Multiplexer && rule.Forwards == nil && rule.Action != policy.Hide:
			r.Warnings = append(r.Warnings, fmt.Sprintf(`%q calls other tools: add "forwards" to its rule, or those calls are not judged`, shortName(tool.Name)))
		}
	}
}

func (r *scanReport) print(w io.Writer, written []string) error {
	if err := r.printTools(w); err != nil {
		return err
	}
	printFindings(w, r.Findings)
	which := "the recommended policy"
	if r.Drift != nil {
		which = "the policy"
	}
	err := writeTable(w, append([][]string{
		{"Server", r.title()},
		{"Authentication", r.authentication()},
		{"Tools", toolCounts(r.Record)},
		{"Also offers", r.otherOffers()},
		{"Capabilities", cmp.Or(strings.Join(r.Record.Capabilities, ", "), "none")},
		{"Grade", r.Record.Grade + ": " + gradeMeaning(r.Record)},
		{"Context tokens", fmt.Sprintf("an estimated %d, or %d with %s", r.Record.EstimatedTokens, r.Record.EstimatedTokensWithPolicy, which)},
	}, publisherRows(r.Record.Publisher)...))
	if len(r.Warnings)+len(written) > 0 {
		fmt.Fprintln(w)
	}
	for _, warning := range r.Warnings {
		printLine(w, "Warning: %s.", warning)
	}
	for _, line := range written {
		printLine(w, "%s", line)
	}
	return err
}

func (r *scanReport) printTools(w io.Writer) error {
	defer fmt.Fprintln(w)
	if r.Drift != nil {
		return r.Drift.print(w, r.Tools)
	}
	rows := [][]string{{"TOOL", "CATEGORY", "RISK", "EVIDENCE"}}
	for _, tool := range r.Tools {
		rows = append(rows, []string{shortName(tool.Name), string(tool.Category), string(tool.Risk), tool.Evidence})
	}
	if err := writeTable(w, rows); err != nil || !r.showTraits {
		return err
	}
	fmt.Fprintln(w)
	return r.printTraits(w)
}

func (r *scanReport) printTraits(w io.Writer) error {
	rows := [][]string{{"TOOL", "TRAIT", "EVIDENCE"}}
	for _, tool := range r.Tools {
		name := shortName(tool.Name)
		for i, trait := range tool.Traits {
			if i > 0 && trait.Kind == tool.Traits[i-1].Kind && trait.Evidence == tool.Traits[i-1].Evidence {
				continue // another path to the same thing
			}
			rows = append(rows, []string{name, strings.TrimSpace(string(trait.Kind) + " " + shortName(trait.Path)), trait.Evidence})
			name = ""
		}
	}
	return writeTable(w, rows)
}

func toolCounts(record classify.ServerRecord) string {
	var counts []string
	for _, category := range scanCategories() {
		if n := record.Counts[category]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, category))
		}
	}
	if len(counts) == 0 {
		return "none"
	}
	return fmt.Sprintf("%d (%s)", record.Tools, strings.Join(counts, ", "))
}

func shortName(name string) string { return display.Truncate(name, 64) }

func (r *scanReport) title() string {
	switch {
	case r.Server.Name != "":
		return strings.TrimSpace(shortName(r.Server.Name) + " " + shortName(r.Server.Version))
	case r.source != "":
		return r.source
	}
	return "unnamed"
}

func (r *scanReport) otherOffers() string {
	if r.source != "" {
		return "not checked"
	}
	return fmt.Sprintf("%d resources, %d resource templates, %d prompts", r.Server.Resources, r.Server.Templates, r.Server.Prompts)
}

func (r *scanReport) authentication() string {
	switch demanded := r.Server.DemandedAuth; {
	case demanded == nil:
		return "not checked"
	case *demanded:
		return "demanded"
	}
	return "not demanded"
}

func gradeMeaning(record classify.ServerRecord) string {
	if record.HighFindings > 0 {
		return "it has text that seems meant to turn the model against its user"
	}
	return map[string]string{
		"A": "it does no more than read",
		"B": "at worst it changes data",
		"C": "at worst it runs or controls things",
		"D": "it has destructive tools, financial tools or a multiplexer",
		"F": "it has two or more of destructive tools, financial tools and multiplexers",
	}[record.Grade]
}
