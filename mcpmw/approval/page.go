package approval

import (
	_ "embed"
	"html/template"
	"net/http"

	"github.com/toolbailiff/bailiff/internal/display/csp"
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
	css, cssSource := csp.Inline(pageCSS)
	js, jsSource := csp.Inline(pageJS)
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

func (p *page) serve(w http.ResponseWriter, r *http.Request, d approverQueue) error {
	switch {
	case r.Method == http.MethodPost:
		return p.serveForm(w, r, d)
	case !onlyReads(r):
		return wrongMethod(w, "GET, HEAD, POST")
	}
	v, err := viewOf(r.Context(), d, r.URL.Query(), nil)
	if err == nil {
		p.render(w, http.StatusOK, v)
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
