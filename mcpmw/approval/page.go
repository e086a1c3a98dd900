package approval

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/internal/display/jsonview"
)

// These keep the list quick to load whatever agents put in the queue.
const (
	maxListed     = 50       // requests in each section
	maxListedSize = 16 << 10 // a larger request is shown only on a page of its own
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// A page is the handler's face for people. All its links are bare queries, so
// it works under any prefix.
type page struct {
	template *template.Template
	policy   string // Content-Security-Policy
}

func newPage() *page {
	css := strings.ReplaceAll(pageCSS, "\r\n", "\n") // as the browser hashes it
	hash := sha256.Sum256([]byte(css))
	return &page{
		template: template.Must(template.New("page").Funcs(template.FuncMap{
			"css":  func() template.CSS { return template.CSS(css) },
			"text": jsonview.Text,
			"json": jsonview.JSON,
		}).Parse(pageHTML)),
		policy: "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) +
			"'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	}
}

// A view is what the template shows: a problem, one request, or the list.
type view struct {
	Approver string
	Problem  string
	Single   *card

	JustDecided      *card
	Waiting, Decided section
}

type section struct {
	Cards           []card
	Total, Unlisted int
}

func (s *section) add(c card) {
	if s.Total++; len(s.Cards) < maxListed {
		s.Cards = append(s.Cards, c)
	} else {
		s.Unlisted++
	}
}

type card struct {
	Request
	Age, Left string
	// Folded hides the arguments, and with them the buttons: nobody approves unseen.
	Folded bool
}

func cardOf(r Request, now time.Time) card {
	return card{Request: r, Age: roughly(now.Sub(r.Created)), Left: roughly(r.Expires.Sub(now))}
}

func roughly(d time.Duration) string {
	switch d = max(d, 0).Round(time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	default:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
}

func (p *page) serve(w http.ResponseWriter, r *http.Request, d desk) error {
	switch {
	case r.Method == http.MethodPost:
		return decideByForm(w, r, d)
	case !onlyReads(r):
		return wrongMethod(w, "GET, HEAD, POST")
	case r.URL.Query().Has("id"):
		return p.showOne(w, r, d)
	default:
		return p.showList(w, r, d)
	}
}

func (p *page) showOne(w http.ResponseWriter, r *http.Request, d desk) error {
	request, err := d.get(r.Context(), r.URL.Query().Get("id"))
	if err != nil {
		return err
	}
	p.render(w, http.StatusOK, view{Approver: d.approver, Single: new(cardOf(request, d.queue.now()))})
	return nil
}

func (p *page) showList(w http.ResponseWriter, r *http.Request, d desk) error {
	list, err := d.list(r.Context())
	if err != nil {
		return err
	}
	v, now, justDecided := view{Approver: d.approver}, d.queue.now(), r.URL.Query().Get("decided")
	for _, request := range list {
		if request.Status == Pending {
			c := cardOf(request, now)
			c.Folded = request.Size() > maxListedSize
			v.Waiting.add(c)
		}
	}
	for _, request := range slices.Backward(list) {
		if request.Status != Pending {
			c := cardOf(request, now)
			v.Decided.add(c)
			if request.ID == justDecided {
				v.JustDecided = &c
			}
		}
	}
	p.render(w, http.StatusOK, v)
	return nil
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
	form := r.PostForm
	decided, err := d.decide(r.Context(), form.Get("id"), form.Get("answer"), strings.TrimSpace(form.Get("note")))
	if err != nil {
		return err
	}
	// http.Redirect would resolve this against a path that may have lost its prefix.
	w.Header().Set("Location", "?decided="+url.QueryEscape(decided.ID))
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

func (p *page) fail(w http.ResponseWriter, problem problem) {
	p.render(w, problem.status, view{Problem: problem.message})
}

func (p *page) render(w http.ResponseWriter, status int, v view) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = p.template.Execute(w, v) // an error means that the client has gone
}
