package classify

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/policy"
)

// A ServerRecord sums up a server's tools.
type ServerRecord struct {
	Tools        int                     `json:"tools"`
	Counts       map[policy.Category]int `json:"counts"` // has all five categories
	Multiplexers int                     `json:"multiplexers"`

	// HighFindings and LowFindings count what [Inspect] finds.
	HighFindings int `json:"high_findings"`
	LowFindings  int `json:"low_findings"`

	// Grade follows the worst that the server can do, so harmless tools cannot
	// dilute it: "A" if it only reads, "B" if it writes, "C" if it executes, "D"
	// if it has destructive tools, financial tools or a multiplexer, and "F" if
	// it has two or all of those three, or a high finding.
	Grade string `json:"grade"`

	// Capabilities says in words what the server can do, least dangerous first.
	Capabilities []string `json:"capabilities"`

	// EstimatedTokens is a rough measure of the context that the list costs: a
	// token for four ASCII characters of compact JSON, and one for each other
	// character. EstimatedTokensWithPolicy counts the tools that stay listed.
	EstimatedTokens           int `json:"estimated_tokens"`
	EstimatedTokensWithPolicy int `json:"estimated_tokens_with_policy"`

	// Publisher is for the caller to fill in: [Summarize] asks no registry.
	Publisher *Publisher `json:"publisher,omitempty"`
}

// Summarize returns the record of a server. The list "with policy" is the one
// that p shows to an anonymous caller; a nil p shows nothing.
func Summarize(tools []*policy.Definition, p *policy.Policy, opts ...Option) ServerRecord {
	all := classifyAll(tools, opts)
	r := ServerRecord{Tools: len(all), Counts: map[policy.Category]int{}, Capabilities: []string{}}
	for _, t := range categories {
		r.Counts[t.category] = 0
	}
	facts := policy.Facts{Definitions: map[string]*policy.Definition{}, Categories: map[string]policy.Category{}}
	for _, tool := range all {
		facts.Definitions[tool.Name()], facts.Categories[tool.Name()] = tool.Definition, tool.Category
	}
	for _, tool := range all {
		r.Counts[tool.Category]++
		if tool.Multiplexer {
			r.Multiplexers++
		}
		tokens := estimateTokens(tool.JSON())
		r.EstimatedTokens += tokens
		if p != nil && p.Lists(tool.Name(), policy.Caller{}, facts) {
			r.EstimatedTokensWithPolicy += tokens
		}
	}
	for _, t := range categories {
		if r.Counts[t.category] > 0 {
			r.Capabilities = append(r.Capabilities, t.capability)
		}
	}
	if r.Multiplexers > 0 {
		r.Capabilities = append(r.Capabilities, "calls other tools")
	}
	for _, f := range optionsOf(opts).findings(tools, opts) {
		if f.Severity == SeverityHigh {
			r.HighFindings++
		} else {
			r.LowFindings++
		}
	}
	r.Grade = r.grade()
	return r
}

func (r ServerRecord) grade() string {
	grave := min(r.Counts[policy.Destructive], 1) + min(r.Counts[policy.Financial], 1) + min(r.Multiplexers, 1)
	switch {
	case grave > 1 || r.HighFindings > 0:
		return "F"
	case grave == 1:
		return "D"
	case r.Counts[policy.Execute] > 0:
		return "C"
	case r.Counts[policy.Write] > 0:
		return "B"
	}
	return "A"
}

func estimateTokens(definition json.RawMessage) int {
	const charsPerToken = 4
	var compact bytes.Buffer
	if json.Compact(&compact, definition) == nil {
		definition = compact.Bytes()
	}
	chars := 0
	for _, r := range string(definition) {
		if r < utf8.RuneSelf {
			chars++
		} else {
			chars += charsPerToken
		}
	}
	return (chars + charsPerToken - 1) / charsPerToken
}
