// Package editor is the page on which a person edits a policy: served with the
// engine and the file behind it, or written out as one file that works offline.
//
// The page holds the policy as JSON text and changes only the bytes that an edit
// is about, so it keeps whatever it has no form for.
//
// The token in the page's address is taken out of the address bar, and is sent only
// in a header to the editor. The server refuses a request for another host name or
// from another origin. The page loads nothing from elsewhere, and shows a server's
// text only as text.
package editor

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/display/csp"
)

//go:embed web
var web embed.FS

// A Scan is what the offline page says about the server as a whole.
type Scan struct {
	Server         string
	Authentication string
	GradeMeaning   string
	Record         classify.ServerRecord
}

// opening is what the script starts from.
type opening struct {
	File     File               `json:"file"`
	Tools    []toolView         `json:"tools"`
	Findings []classify.Finding `json:"findings"` // those that are about no one tool
}

// WriteOffline writes a page that needs nothing else, and offers its result as a download.
func WriteOffline(w io.Writer, scan Scan, file File, tools Tools) error {
	_, err := writePage(w, &scan, new(tools.opening(file)))
	return err
}

// writePage returns the page's content security policy, which lets only its own
// script run. A page with no data may ask its own origin for it.
func writePage(w io.Writer, scan *Scan, data *opening) (contentPolicy string, err error) {
	page, err := template.New("page.html").Funcs(template.FuncMap{"line": display.Line}).ParseFS(web, "web/page.html")
	if err != nil {
		return "", err
	}
	style, err := joined("page.css")
	if err != nil {
		return "", err
	}
	script, err := joined("json.js", "diff.js", "rules.js", "values.js", "dom.js", "draft.js", "form.js", "list.js", "storage.js", "trial.js", "panels.js", "app.js")
	if err != nil {
		return "", err
	}
	style, styleSource := csp.Inline(style)
	script, scriptSource := csp.Inline("\"use strict\";\n" + script)
	contentPolicy = fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; require-trusted-types-for 'script'; style-src %s; script-src %s", styleSource, scriptSource)
	if data == nil {
		contentPolicy += "; connect-src 'self'"
	}
	return contentPolicy, page.Execute(w, struct {
		Scan          *Scan
		Data          *opening
		ContentPolicy string
		Style         template.CSS
		Script        template.JS
	}{scan, data, contentPolicy, template.CSS(style), template.JS(script)})
}

func joined(names ...string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := web.ReadFile("web/" + name)
		if err != nil {
			return "", err
		}
		all.Write(text)
	}
	return all.String(), nil
}
