package main

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/editor"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/policy"
)

// A scanFile is a file that scan was asked to write.
type scanFile struct {
	path, what string
	render     func(*scanReport, io.Writer) error
	inputs     []string // the files that it must not replace
}

func (f *scanFlags) files() []scanFile {
	var files []scanFile
	for _, file := range []scanFile{
		{f.html, "the review page", f.writePage, []string{f.tools, f.policy}}, // first, since --out may replace what it reads
		{f.out, "the recommended policy", (*scanReport).writePolicy, []string{f.tools}},
		{f.saveTools, "the tool list", (*scanReport).writeTools, []string{f.policy}},
	} {
		if file.path != "" {
			files = append(files, file)
		}
	}
	return files
}

// checkFiles objects before the server is started, and before any file is written.
func (f *scanFlags) checkFiles() error {
	files := f.files()
	for i, file := range files {
		if slices.ContainsFunc(files[:i], func(earlier scanFile) bool { return sameFile(earlier.path, file.path) }) {
			return fmt.Errorf("%s is named for two outputs", file.path)
		}
		if err := checkOutput(file.path, f.force, file.inputs...); err != nil {
			return err
		}
	}
	return nil
}

// writeFiles writes the files, and returns a line about each.
func (f *scanFlags) writeFiles(report *scanReport) ([]string, error) {
	var written []string
	for _, file := range f.files() {
		var content bytes.Buffer
		if err := file.render(report, &content); err != nil {
			return nil, err
		}
		if err := writeOutput(file.path, content.Bytes(), f.force); err != nil {
			return nil, err
		}
		written = append(written, fmt.Sprintf("Wrote %s to %s.", file.what, file.path))
	}
	return written, nil
}

func (r *scanReport) writePolicy(w io.Writer) error {
	text, err := r.recommended.JSON()
	if err != nil {
		return err
	}
	if len(r.recommended.Restrictions) > 0 {
		text = foldShortValues(text)
	}
	_, err = w.Write(display.JSON(text))
	return err
}

// foldShortValues puts each object or array of indented JSON on one line if it
// fits, so that a condition reads as one.
func foldShortValues(indented []byte) []byte {
	const width = 160
	var lines []string
	var open []int
	for line := range strings.Lines(string(indented)) {
		line = strings.TrimSuffix(line, "\n")
		lines = append(lines, line)
		switch text := strings.TrimSpace(line); {
		case strings.HasSuffix(text, "{") || strings.HasSuffix(text, "["):
			open = append(open, len(lines)-1)
		case strings.HasPrefix(text, "}") || strings.HasPrefix(text, "]"):
			first := open[len(open)-1]
			open = open[:len(open)-1]
			folded := lines[first]
			for i := first + 1; i < len(lines) && len(folded) <= width; i++ {
				folded += " " + strings.TrimSpace(lines[i])
			}
			if len(folded) <= width {
				lines = append(lines[:first], folded)
			}
		}
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

func (r *scanReport) writeTools(w io.Writer) error {
	return writeJSON(w, map[string][]*policy.Definition{"tools": append([]*policy.Definition{}, r.definitions...)})
}

// writePage writes the editor, opened on the policy of --policy or else on the recommended one.
func (f *scanFlags) writePage(r *scanReport, w io.Writer) error {
	file, err := f.openPolicy(r)
	if err != nil {
		return err
	}
	scan := editor.Scan{Server: r.title(), Authentication: r.authentication(), GradeMeaning: gradeMeaning(r.Record), Record: r.Record}
	return editor.WriteOffline(w, scan, file, r.editorTools())
}

func (f *scanFlags) openPolicy(r *scanReport) (editor.File, error) {
	if f.policy != "" {
		return editor.Open(f.policy)
	}
	var recommended bytes.Buffer
	if err := r.writePolicy(&recommended); err != nil {
		return editor.File{}, err
	}
	return editor.NewFile("policy.json", recommended.Bytes())
}

func (r *scanReport) editorTools() editor.Tools {
	tools := editor.Tools{Findings: r.Findings}
	for _, tool := range r.Tools {
		tools.Listed = append(tools.Listed, editor.Tool{Definition: tool.definition, Result: tool.Result})
	}
	return tools
}
