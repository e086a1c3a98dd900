// Package signin puts the approval page behind a token, and tells a person what to type.
//
// A browser gives the token by Basic authentication, which it keeps to one origin.
// A URL would leave it in the history, and a cookie would go to every other port of
// the host, where an agent may be serving. But a browser's dialog explains nothing,
// so a page of ours comes first.
package signin

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"html/template"
	"net/http"
	"strings"

	"github.com/toolbailiff/bailiff/internal/display/csp"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

const (
	basicChallenge = `Basic realm="Bailiff approvals", charset="UTF-8"`
	// A 401 must have a challenge, and this one opens no dialog.
	bearerChallenge = `Bearer realm="Bailiff approvals"`
	// dialogParameter is in the query of a browser that is ready for the dialog.
	dialogParameter = "sign-in"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

type gate struct {
	tokenHash [sha256.Size]byte
	variable  string
	approvals http.Handler

	page   *template.Template
	policy string // Content-Security-Policy
}

// Handler returns the queue's page and API, for those who have the token. variable
// names the environment variable that held it, or is "" for a token that was printed.
func Handler(queue *approval.Queue, token, variable string) (_ http.Handler, err error) {
	css, cssSource := csp.Inline(pageCSS)
	js, jsSource := csp.Inline(pageJS)
	g := &gate{
		tokenHash: sha256.Sum256([]byte(token)),
		variable:  variable,
		page: template.Must(template.New("page").Funcs(template.FuncMap{
			"css": func() template.CSS { return template.CSS(css) },
			"js":  func() template.JS { return template.JS(js) },
		}).Parse(pageHTML)),
		policy: "default-src 'none'; style-src " + cssSource + "; script-src " + jsSource +
			"; connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
	}
	g.approvals, err = queue.Handler(g.authorize)
	return g, err
}

func (g *gate) authorize(r *http.Request) (approver string, err error) {
	name, secret, isBasic := r.BasicAuth()
	if !isBasic {
		secret, _ = strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	if got := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(got[:], g.tokenHash[:]) != 1 {
		return "", approval.Challenge(basicChallenge)
	}
	return cmp.Or(strings.TrimSpace(name), "token holder"), nil
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, err := g.authorize(r); err == nil || !opensThePage(r) {
		g.approvals.ServeHTTP(w, r)
		return
	}
	query, challenge := r.URL.Query(), bearerChallenge
	// A bookmark or a link that was passed on may have the parameter too.
	site := r.Header.Get("Sec-Fetch-Site")
	withDialog := query.Has(dialogParameter) && (site == "" || site == "same-origin")
	if withDialog {
		challenge = basicChallenge
	}
	query.Set(dialogParameter, "")

	header := w.Header()
	header.Set("WWW-Authenticate", challenge)
	header.Set("Content-Security-Policy", g.policy)
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(http.StatusUnauthorized)
	_ = g.page.Execute(w, struct { // an error means that the client has gone
		Link, Variable string
		WithDialog     bool // The page is then seen only once the dialog is cancelled.
	}{"?" + query.Encode(), g.variable, withDialog})
}

// opensThePage tells a browser's window from a program, which may need the Basic
// challenge before it sends the token. Accept cannot, since programs ask for HTML
// too. Sec-Fetch-Dest is missing over plain HTTP, except on loopback.
func opensThePage(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/") &&
		(r.Header.Get("Sec-Fetch-Dest") == "document" || r.Header.Get("Upgrade-Insecure-Requests") == "1")
}
