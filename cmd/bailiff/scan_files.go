package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/scanpage"
	"github.com/toolbailiff/bailiff/internal/termtext"
	"github.com/toolbailiff/bailiff/policy"
)

// A scanFile is a file that scan was asked to write.
type scanFile struct {
	path, what string
	render     func(*scanReport, io.Writer) error
}

func (f *scanFlags) files() []scanFile {
	var files []scanFile
	for _, file := range []scanFile{
		{f.out, "the recommended policy", (*scanReport).writePolicy},
		{f.html, "the review page", (*scanReport).writePage},
		{f.saveTools, "the tool list", (*scanReport).writeTools},
	} {
		if file.path != "" {
			files = append(files, file)
		}
	}
	return files
}

// checkFiles objects before the server is started, and before any file is written.
func (f *scanFlags) checkFiles() error {
	taken := map[string]bool{}
	for _, file := range f.files() {
		path := filepath.Clean(file.path)
		if taken[path] {
			return fmt.Errorf("%s is named for two outputs", file.path)
		}
		taken[path] = true
		if _, err := os.Lstat(path); err == nil && !f.force {
			return fmt.Errorf("%s exists; use --force to overwrite it", file.path)
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("cannot write %s: %w", file.path, err)
		}
	}
	return nil
}

// writeFiles writes the files, and returns a line about each.
func (f *scanFlags) writeFiles(report *scanReport) ([]string, error) {
	mode := os.O_EXCL
	if f.force {
		mode = os.O_TRUNC
	}
	var written []string
	for _, file := range f.files() {
		var content bytes.Buffer
		if err := file.render(report, &content); err != nil {
			return nil, err
		}
		out, err := os.OpenFile(file.path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
		if err != nil {
			return nil, err
		}
		_, err = content.WriteTo(out)
		if err := errors.Join(err, out.Close()); err != nil {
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
	_, err = w.Write(termtext.JSON(text))
	return err
}

func (r *scanReport) writeTools(w io.Writer) error {
	return writeJSON(w, map[string][]*policy.Definition{"tools": append([]*policy.Definition{}, r.definitions...)})
}

func (r *scanReport) writePage(w io.Writer) error {
	page := scanpage.Page{
		Server:         r.title(),
		Authentication: r.authentication(),
		GradeMeaning:   gradeMeaning(r.Record.Grade),
		Record:         r.Record,
		Categories:     scanCategories(),
		Policy:         r.recommended,
	}
	for _, tool := range r.Tools {
		page.Tools = append(page.Tools, scanpage.Tool{Name: tool.Name, Description: tool.description, Result: tool.Result})
	}
	return page.Write(w)
}
