package approval

import (
	"context"
	"errors"
	"net/http"
	"slices"
)

// These are the largest bodies that the handler reads. The page's form has room
// for a whole note on every request that it lists.
const (
	maxJSONBody = 16 << 10
	maxFormBody = 1 << 20
)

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
// returns true. By default every approver has access to every request. The
// request of a past [Decision] may have no Arguments.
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
//	POST PREFIX/api/requests/ID/withdraw  as application/json; returns the [Decision]
//	GET  PREFIX/api/decisions             {"decisions": [...]}, newest first
//
// Every request must pass authorize, which may not be nil. Decisions that a
// browser sends from another origin are refused, the page cannot be framed, and
// it runs no script but its own, which it can do without. A proxy in front of it
// should keep the Host header.
//
// The page lists the 50 oldest pending requests; one over 16 KiB is read and decided
// on a page of its own. Control, direction and invisible characters are shown as
// escapes, except where ordinary writing needs one: a joiner inside an Arabic-script
// or Indic word, a wide space between Chinese or Japanese characters, the emoji
// selector after a symbol.
//
// The page asks for news every two seconds. A decided request keeps its place until it
// is cleared or the tab is left, and a button ignores clicks for its first 0.8 seconds.
//
// An error of the API is {"error": "..."}, with status 400, 401, 403, 404 (unknown,
// expired or used), 405, 409 (already decided, or no approval to withdraw), 413 (a
// body over 16 KiB), 415 or 503 (the store cannot be reached).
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

	serve, fail, maxBody := h.page.serve, h.page.fail, int64(maxFormBody)
	if route, ok := apiRouteOf(r); ok {
		serve, fail, maxBody = route.serve, failJSON, maxJSONBody
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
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

func (h *handler) admit(r *http.Request) (approverQueue, error) {
	if h.origins.Check(r) != nil {
		return approverQueue{}, errCrossOrigin
	}
	approver, err := h.authorize(r)
	if challenge, ok := errors.AsType[Challenge](err); ok {
		return approverQueue{}, challenge
	}
	if err != nil || approver == "" {
		return approverQueue{}, problem{http.StatusForbidden, "You are not allowed to decide on these requests."}
	}
	return approverQueue{h.queue, approver, h.may}, nil
}

// An approverQueue is the queue as one approver may use it.
type approverQueue struct {
	queue    *Queue
	approver string
	may      func(approver string, r Request) bool
}

func (d approverQueue) list(ctx context.Context) ([]Request, error) {
	list, err := d.queue.List(ctx)
	return slices.DeleteFunc(list, func(r Request) bool { return !d.may(d.approver, r) }), err
}

// overview returns the live requests and the recent decisions.
func (d approverQueue) overview(ctx context.Context) ([]Request, []Decision, error) {
	live, err := d.queue.List(ctx)
	if err != nil {
		return nil, nil, err
	}
	decisions, err := d.queue.decisionsBeside(ctx, live)
	allowed := map[string]bool{} // A live request is judged with its arguments.
	for _, r := range live {
		allowed[r.ID] = d.may(d.approver, r)
	}
	return slices.DeleteFunc(live, func(r Request) bool { return !allowed[r.ID] }),
		slices.DeleteFunc(decisions, func(past Decision) bool {
			may, isLive := allowed[past.ID]
			return !may && (isLive || !d.may(d.approver, past.Request))
		}), err
}

// checkAccess passes for a live request, or a past one, that the approver may see.
func (d approverQueue) checkAccess(ctx context.Context, id string) error {
	r, err := d.queue.Get(ctx, id)
	if errors.Is(err, ErrNotFound) {
		var past Decision
		past, err = d.queue.decision(ctx, id)
		r = past.Request
	}
	if err == nil && !d.may(d.approver, r) {
		return ErrNotFound
	}
	return err
}

func (d approverQueue) withdraw(ctx context.Context, id string) (Decision, error) {
	if err := d.checkAccess(ctx, id); err != nil {
		return Decision{}, err
	}
	return d.queue.Withdraw(ctx, id, d.approver)
}

func (d approverQueue) get(ctx context.Context, id string) (Request, error) {
	r, err := d.queue.Get(ctx, id)
	if err == nil && !d.may(d.approver, r) {
		return Request{}, ErrNotFound
	}
	return r, err
}

func (d approverQueue) decide(ctx context.Context, id, answer, note string) (Request, error) {
	if answer != "approve" && answer != "deny" {
		return Request{}, problem{http.StatusBadRequest, "The answer must be approve or deny, or withdraw."}
	}
	if err := d.checkAccess(ctx, id); err != nil {
		return Request{}, err
	}
	return d.queue.Decide(ctx, id, Verdict{Approved: answer == "approve", By: d.approver, Note: note})
}
