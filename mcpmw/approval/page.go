package approval

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolbailiff/bailiff/internal/display/jsonview"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// A page is the handler's face for people. All its links are bare queries, so
// it works under any prefix.
type page struct {
	template *template.Template
	policy   string // Content-Security-Policy
}

func newPage() *page {
	css, cssSource := inline(pageCSS)
	js, jsSource := inline(pageJS)
	return &page{
		template: template.Must(template.New("page").Funcs(template.FuncMap{
			"css":  func() template.CSS { return template.CSS(css) },
			"js":   func() template.JS { return template.JS(js) },
			"text": jsonview.Text,
			"json": layOut,
		}).Parse(pageHTML)),
		policy: "default-src 'none'; style-src " + cssSource + "; script-src " + jsSource +
			"; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	}
}

// inline returns text as the browser hashes it, and the source that allows it.
func inline(text string) (normal, source string) {
	normal = strings.ReplaceAll(text, "\r\n", "\n")
	hash := sha256.Sum256([]byte(normal))
	return normal, "'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}

func (p *page) serve(w http.ResponseWriter, r *http.Request, d desk) error {
	switch {
	case r.Method == http.MethodPost:
		return decideByForm(w, r, d)
	case !onlyReads(r):
		return wrongMethod(w, "GET, HEAD, POST")
	}
	v, err := viewOf(r.Context(), d, r.URL.Query())
	if err == nil {
		p.render(w, http.StatusOK, v)
	}
	return err
}

func decideByForm(w http.ResponseWriter, r *http.Request, d desk) error {
	// The origin check lets through a request with neither header, taking it
	// for a program's. Programs have the API; a form must show where it is from.
	if r.Header.Get("Sec-Fetch-Site") == "" && r.Header.Get("Origin") == "" {
		return errCrossOrigin
	}
	if err := r.ParseForm(); err != nil {
		return unreadable(err)
	}
	id := r.PostForm.Get("id")
	if err := answerByForm(r.Context(), d, id, r.PostForm.Get("answer"), strings.TrimSpace(r.PostForm.Get("note"))); err != nil {
		return err
	}
	// The request's own page has no other request that a second click could approve.
	// http.Redirect would resolve this against a path that may have lost its prefix.
	w.Header().Set("Location", "?decided="+url.QueryEscape(id))
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// answerByForm takes an answer that repeats the approver's own for a double click.
func answerByForm(ctx context.Context, d desk, id, answer, note string) (err error) {
	if answer == "withdraw" {
		_, err = d.withdraw(ctx, id)
	} else {
		_, err = d.decide(ctx, id, answer, note)
	}
	late, isLate := errors.AsType[tooLate](err)
	repeated := late.decision.Verdict == Verdict{Approved: answer == "approve", By: d.approver, Note: note}
	if answer == "withdraw" {
		repeated = late.decision.WithdrawnBy == d.approver
	}
	if isLate && repeated {
		return nil
	}
	return err
}

func (p *page) fail(w http.ResponseWriter, problem problem) {
	p.render(w, problem.status, view{Problem: problem.message})
}

func (p *page) render(w http.ResponseWriter, status int, v view) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = p.template.Execute(w, v) // an error means that the client has gone
}
