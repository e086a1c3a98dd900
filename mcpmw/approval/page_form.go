package approval

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// notePrefix and a request's id name the field that holds its note.
const notePrefix = "note-"

// serveForm answers the page's one form. Without scripts it brings the notes typed
// in every request, and the reply carries back those that are not spent. They are
// kept nowhere else, so no URL, cookie or store holds a draft.
func (p *page) serveForm(w http.ResponseWriter, r *http.Request, d approverQueue) error {
	// The origin check lets through a request with neither header, taking it
	// for a program's. Programs have the API; a form must show where it is from.
	if r.Header.Get("Sec-Fetch-Site") == "" && r.Header.Get("Origin") == "" {
		return errCrossOrigin
	}
	if err := r.ParseForm(); err != nil {
		return unreadable(err)
	}
	var (
		form, drafts = r.PostForm, draftsIn(r.PostForm)
		next         = url.Values{}
		v            view
		err          error
	)
	if !form.Has("list") {
		id := r.Form.Get("id") // A button's address names its request.
		err = answerByForm(r.Context(), d, id, form.Get("answer"), strings.TrimSpace(cmp.Or(form.Get("note"), drafts[id])))
		if err == nil {
			delete(drafts, id)
		}
		// The request's own page has no other request that a second click could approve.
		next.Set("decided", id)
	}
	if err == nil && len(drafts) == 0 {
		// http.Redirect would resolve this against a path that may have lost its prefix.
		w.Header().Set("Location", "?"+next.Encode())
		w.WriteHeader(http.StatusSeeOther)
		return nil
	}
	status := http.StatusOK
	if err == nil {
		v, err = viewOf(r.Context(), d, next, drafts)
	}
	if err != nil {
		failure := problemOf(err)
		status, v = failure.status, view{Problem: failure.message, Drafts: drafts}
	}
	p.render(w, status, v)
	return nil
}

// draftsIn returns the notes in a form that are not empty, by the ids of their requests.
func draftsIn(form url.Values) map[string]string {
	drafts := map[string]string{}
	for field := range form {
		if id, isNote := strings.CutPrefix(field, notePrefix); isNote && form.Get(field) != "" {
			drafts[id] = form.Get(field)
		}
	}
	return drafts
}

// answerByForm takes an answer that repeats the approver's own for a double click.
func answerByForm(ctx context.Context, d approverQueue, id, answer, note string) (err error) {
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
