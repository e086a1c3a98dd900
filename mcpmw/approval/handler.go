package approval

import (
	"context"
	"errors"
	"net/http"
	"slices"
)

// maxBody is the size of the largest form or JSON body that the handler reads.
const maxBody = 16 << 10

// An Authorizer says who sent a request to the handler. It returns the
// approver's name for the audit record, or an error to turn the sender away.
// The error's text is not sent. An empty name turns the sender away too.
//
// An agent is told the ids of its requests, so nothing that an agent holds or
// can reach may satisfy the Authorizer.
type Authorizer func(r *http.Request) (approver string, err error)

// A Challenge is an error with which an [Authorizer] asks for credentials. The
// handler answers 401 with it as the WWW-Authenticate header, in place of 403.
type Challenge string

// Error implements error.
func (c Challenge) Error() string { return "approval: credentials are needed: " + string(c) }

// A HandlerOption configures [Queue.Handler].
type HandlerOption func(*handler)

// WithAccess lets an approver see and decide only the requests for which may
// returns true. By default every approver has access to every request.
func WithAccess(may func(approver string, r Request) bool) HandlerOption {
	return func(h *handler) { h.may = may }
}

// Handler returns the queue's web page and JSON API. Mount it under any prefix,
// stripped or not:
//
//	GET  PREFIX/                          the page
//	GET  PREFIX/api/requests              {"requests": [...]}; ?status=pending filters
//	GET  PREFIX/api/requests/ID           one [Request]
//	POST PREFIX/api/requests/ID/approve   as application/json, with an optional {"note": "..."}
//	POST PREFIX/api/requests/ID/deny      likewise
//
// Every request must pass authorize, which may not be nil. Decisions that a
// browser sends from another origin are refused, the page cannot be framed, and
// it runs no script.
func (q *Queue) Handler(authorize Authorizer, options ...HandlerOption) (http.Handler, error) {
	h := &handler{queue: q, authorize: authorize, may: func(string, Request) bool { return true }}
	for _, option := range options {
		option(h)
	}
	if h.authorize == nil {
		return nil, errors.New("approval: the handler needs an authorizer")
	}
	if h.may == nil {
		return nil, errors.New("approval: WithAccess needs a function")
	}
	h.page = newPage()
	return h, nil
}

type handler struct {
	queue     *Queue
	authorize Authorizer
	may       func(approver string, r Request) bool
	origins   http.CrossOriginProtection
	page      *page
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", h.page.policy)
	header.Set("X-Frame-Options", "DENY")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin") // no-referrer would blank the Origin of our own forms
	header.Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)

	serve, fail := h.page.serve, h.page.fail
	if route, ok := apiRouteOf(r); ok {
		serve, fail = route.serve, failJSON
	}
	d, err := h.admit(r)
	if err == nil {
		err = serve(w, r, d)
	}
	if err != nil {
		if challenge, ok := errors.AsType[Challenge](err); ok {
			header.Set("WWW-Authenticate", string(challenge))
		}
		fail(w, problemOf(err))
	}
}

func (h *handler) admit(r *http.Request) (desk, error) {
	if h.origins.Check(r) != nil {
		return desk{}, errCrossOrigin
	}
	approver, err := h.authorize(r)
	if challenge, ok := errors.AsType[Challenge](err); ok {
		return desk{}, challenge
	}
	if err != nil || approver == "" {
		return desk{}, problem{http.StatusForbidden, "You are not allowed to decide on these requests."}
	}
	return desk{h.queue, approver, h.may}, nil
}

// A desk is the queue as one approver may use it.
type desk struct {
	queue    *Queue
	approver string
	may      func(approver string, r Request) bool
}

func (d desk) list(ctx context.Context) ([]Request, error) {
	list, err := d.queue.List(ctx)
	return slices.DeleteFunc(list, func(r Request) bool { return !d.may(d.approver, r) }), err
}

func (d desk) get(ctx context.Context, id string) (Request, error) {
	r, err := d.queue.Get(ctx, id)
	if err == nil && !d.may(d.approver, r) {
		return Request{}, ErrNotFound
	}
	return r, err
}

func (d desk) decide(ctx context.Context, id, answer, note string) (Request, error) {
	if answer != "approve" && answer != "deny" {
		return Request{}, problem{http.StatusBadRequest, "The answer must be approve or deny."}
	}
	if _, err := d.get(ctx, id); err != nil {
		return Request{}, err
	}
	return d.queue.Decide(ctx, id, Verdict{Approved: answer == "approve", By: d.approver, Note: note})
}
