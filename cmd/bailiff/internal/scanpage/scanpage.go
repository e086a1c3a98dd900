// Package scanpage writes the result of a scan as one self-contained HTML page,
// on which a person can adjust the recommended policy.
package scanpage

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/policy"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// A Page is what the page shows.
type Page struct {
	Server         string
	Authentication string
	GradeMeaning   string
	Record         classify.ServerRecord
	Categories     []policy.Category
	Tools          []Tool
	Policy         policy.Document // the recommended one
}

// A Tool is one row of the page.
type Tool struct {
	Name, Description string
	classify.Result
}

// A row is a tool with the setting that it starts at.
type row struct {
	Tool
	Rule    int // index in the policy's tools, or -1 if no rule can name it
	Setting string
	Max     json.Number
}

// A namedRule is how the script gets a rule: an object's keys would not keep their order.
type namedRule struct {
	Name string      `json:"name"`
	Rule policy.Rule `json:"rule"`
}

// Write writes the page. It loads nothing, and its content security policy
// lets only its own script run.
func (p Page) Write(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{"line": display.Line, "paragraphs": paragraphs}).Parse(markup)
	if err != nil {
		return err
	}
	rules, index := []namedRule{}, map[string]int{}
	for i, tool := range p.Policy.Tools {
		rules, index[tool.Name] = append(rules, namedRule(tool)), i
	}
	var rows []row
	for _, tool := range p.Tools {
		r := row{Tool: tool, Rule: -1}
		if i, ok := index[tool.Name]; ok {
			r.Rule = i
			r.Setting, r.Max = settingOf(rules[i].Rule)
		}
		rows = append(rows, r)
	}
	head := p.Policy
	head.Tools = nil
	// A browser hashes the text with its line ends normalized.
	css, js := unixLines(style), unixLines(script)
	return page.Execute(w, map[string]any{
		"Page": p, "Rows": rows, "Settings": []string{"allow", "limit", "approve", "deny", "hide"},
		"Data":  map[string]any{"head": head, "rules": rules},
		"Style": template.CSS(css), "Script": template.JS(js),
		"CSP": fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; style-src '%s'; script-src '%s'", hash(css), hash(js)),
	})
}

func settingOf(rule policy.Rule) (setting string, perMinute json.Number) {
	switch {
	case rule.Action == policy.Hide:
		return "hide", "10"
	case rule.Action == policy.RequireApproval:
		return "approve", "10"
	case len(rule.Limits) > 0:
		return "limit", rule.Limits[0].Max
	}
	return "allow", "30"
}

// paragraphs makes invisible characters visible, and keeps lines and indentation.
func paragraphs(text string) string {
	return display.Block(strings.ReplaceAll(unixLines(strings.TrimSpace(text)), "\t", "    "))
}

func unixLines(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
