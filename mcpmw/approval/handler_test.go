package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	asJSON = http.Header{"Content-Type": {"application/json; charset=utf-8"}}
	asForm = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {"same-origin"}}
)

func ada(*http.Request) (string, error) { return "ada", nil }

func handlerOf(t *testing.T, q *Queue, authorize Authorizer, options ...HandlerOption) http.Handler {
	t.Helper()
	h, err := q.Handler(authorize, options...)
	require.NoError(t, err)
	return h
}

func send(h http.Handler, method, target string, header http.Header, body string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	if header != nil {
		r.Header = header
	}
	h.ServeHTTP(w, r)
	return w
}

func fetch(h http.Handler, target string) *httptest.ResponseRecorder {
	return send(h, http.MethodGet, target, nil, "")
}

func listed(t *testing.T, h http.Handler, target string) []Request {
	t.Helper()
	var reply struct{ Requests []Request }
	require.NoError(t, json.Unmarshal(fetch(h, target).Body.Bytes(), &reply))
	require.NotNil(t, reply.Requests)
	return reply.Requests
}

func verdictOf(t *testing.T, q *Queue, id string) Verdict {
	t.Helper()
	r, err := q.Get(t.Context(), id)
	require.NoError(t, err)
	return r.Verdict
}

func TestHandlerNeedsItsFunctions(t *testing.T) {
	_, err := NewQueue().Handler(nil)
	require.ErrorContains(t, err, "needs an authorizer")
	_, err = NewQueue().Handler(ada, WithAccess(nil))
	require.ErrorContains(t, err, "needs a function")
}

func TestStrangersSeeAndDecideNothing(t *testing.T) {
	q := NewQueue()
	id := submit(t, q, payment("ci", `"secret"`)).ID
	for _, c := range []struct {
		name      string
		err       error
		status    int
		challenge string
	}{
		{"ada", errors.New("secret"), http.StatusForbidden, ""},
		{"", nil, http.StatusForbidden, ""},
		{"ada", fmt.Errorf("secret: %w", Challenge(`Basic realm="x"`)), http.StatusUnauthorized, `Basic realm="x"`},
	} {
		h := handlerOf(t, q, func(*http.Request) (string, error) { return c.name, c.err })
		for _, w := range []*httptest.ResponseRecorder{
			fetch(h, "/"), fetch(h, "/?id="+id), fetch(h, "/api/requests"), fetch(h, "/api/requests/"+id),
			send(h, "POST", "/api/requests/"+id+"/approve", asJSON, ""),
			send(h, "POST", "/", asForm, "answer=approve&id="+id),
		} {
			assert.Equal(t, c.status, w.Code)
			assert.Equal(t, c.challenge, w.Header().Get("WWW-Authenticate"))
			assert.NotContains(t, w.Body.String(), "secret")
		}
	}
	assert.Zero(t, verdictOf(t, q, id))
}

func TestAccessHidesOtherRequests(t *testing.T) {
	q := NewQueue()
	ours, theirs := submit(t, q, payment("ada-agent", "1")), submit(t, q, payment("bob-agent", "2"))
	h := handlerOf(t, q, ada, WithAccess(func(approver string, r Request) bool { return r.Grant == approver+"-agent" }))

	assert.Equal(t, []Request{ours}, listed(t, h, "/api/requests"))
	assert.NotContains(t, fetch(h, "/").Body.String(), theirs.ID)
	for id, want := range map[string]int{ours.ID: http.StatusOK, theirs.ID: http.StatusNotFound} {
		assert.Equal(t, want, fetch(h, "/?id="+id).Code)
		assert.Equal(t, want, fetch(h, "/api/requests/"+id).Code)
		assert.Equal(t, want, send(h, "POST", "/api/requests/"+id+"/approve", asJSON, "").Code)
	}
	assert.Equal(t, http.StatusNotFound, send(h, "POST", "/", asForm, "answer=deny&id="+theirs.ID).Code)
	assert.Zero(t, verdictOf(t, q, theirs.ID))
}

func TestEveryMount(t *testing.T) {
	for _, c := range []struct{ prefix, strip string }{
		{"/", ""}, {"/a/b/", ""}, {"/a/b/", "/a/b"}, {"/a/b/", "/a/b/"}, {"/api/requests/", ""},
	} {
		q, mux := NewQueue(), http.NewServeMux()
		mux.Handle(c.prefix, http.StripPrefix(c.strip, handlerOf(t, q, ada)))
		a, b := submit(t, q, payment("ci", `{"n":9007199254740993}`)), submit(t, q, payment("ci", "2"))
		api := c.prefix + "api/requests"

		assert.Contains(t, fetch(mux, c.prefix).Body.String(), `formaction="?id=`+a.ID+`"`)
		assert.ElementsMatch(t, []Request{a, b}, listed(t, mux, api))
		assert.Contains(t, fetch(mux, api+"/"+a.ID).Body.String(), `"arguments":{"n":9007199254740993}`)

		w := send(mux, "POST", api+"/"+a.ID+"/approve", asJSON, `{"note":"Fine."}`)
		assert.Contains(t, w.Body.String(), `"status":"approved","verdict":{"approved":true,"by":"ada","note":"Fine."}`)
		assert.Equal(t, []Request{b}, listed(t, mux, api+"?status=pending"))

		w = send(mux, "POST", c.prefix, asForm, "answer=deny&note=+No.&id="+b.ID)
		assert.Equal(t, http.StatusSeeOther, w.Code)
		assert.Equal(t, "?decided="+b.ID, w.Header().Get("Location"))
		assert.Equal(t, Verdict{By: "ada", Note: "No."}, verdictOf(t, q, b.ID))
		assert.Empty(t, listed(t, mux, api+"?status=pending"))
		assert.Equal(t, http.StatusConflict, send(mux, "POST", api+"/"+b.ID+"/approve", asJSON, "").Code)
	}
}

func TestDecisionsFromOtherOriginsAreRefused(t *testing.T) {
	for _, c := range []struct {
		site, origin string
		form, api    bool
	}{
		{"same-origin", "http://example.com", true, true},
		{"", "http://example.com", true, true},
		{"", "", false, true},
		{"cross-site", "http://other.test", false, false},
		{"same-site", "http://other.example.com", false, false},
		{"", "http://example.com:81", false, false},
		{"", "null", false, false},
	} {
		q := NewQueue()
		h, a, b := handlerOf(t, q, ada), submit(t, q, payment("ci", "1")), submit(t, q, payment("ci", "2"))
		from := func(header http.Header) http.Header {
			return http.Header{"Content-Type": header["Content-Type"], "Sec-Fetch-Site": {c.site}, "Origin": {c.origin}}
		}
		send(h, "POST", "/", from(asForm), "answer=approve&id="+a.ID)
		send(h, "POST", "/api/requests/"+b.ID+"/approve", from(asJSON), "")
		assert.Equal(t, c.form, verdictOf(t, q, a.ID).Approved, c)
		assert.Equal(t, c.api, verdictOf(t, q, b.ID).Approved, c)
	}
}

func TestBadRequestsDecideNothing(t *testing.T) {
	q := NewQueue()
	h, id := handlerOf(t, q, ada), submit(t, q, payment("ci", "1")).ID
	approve, form := "/api/requests/"+id+"/approve", "answer=approve&id="+id
	for _, c := range []struct {
		method, target string
		header         http.Header
		body           string
		status         int
		says           string
	}{
		{"GET", approve, asJSON, "", 405, "only POST"},
		{"GET", "/?" + form, asForm, "", 200, "Approve once"},
		{"PUT", "/", asForm, form, 405, "only GET, HEAD, POST"},
		{"DELETE", "/api/requests/" + id, asJSON, "", 405, "only GET, HEAD"},
		{"GET", "/api/requests?status=open", nil, "", 400, "pending, approved or denied"},
		{"POST", approve, nil, "", 415, "application/json"},
		{"POST", approve, http.Header{"Content-Type": {"text/plain; application/json"}}, "{}", 415, "application/json"},
		{"POST", approve, asJSON, `{"approved":false}`, 400, "only member"},
		{"POST", approve, asJSON, `{"by":"grace"}`, 400, "only member"},
		{"POST", approve, asJSON, `{} {}`, 400, "only member"},
		{"POST", approve, asJSON, `{"note":"` + strings.Repeat("x", 1001) + `"}`, 400, "over 1000 characters"},
		{"POST", approve, asJSON, strings.Repeat(" ", maxJSONBody+1), 413, "over 16384 bytes"},
		{"POST", approve + "d", asJSON, "", 400, "approve or deny"},
		{"POST", "/api/requests/other/approve", asJSON, "", 404, "no such request"},
		{"POST", "/?" + form, asForm, "", 400, "approve or deny"},
		{"POST", "/", asForm, form + "&%zz", 400, "cannot be read"},
		{"POST", "/", asForm, form + strings.Repeat("&", maxFormBody), 413, "over 1048576 bytes"},
	} {
		w := send(h, c.method, c.target, c.header, c.body)
		assert.Equal(t, c.status, w.Code, "%s %s", c.method, c.target)
		assert.Contains(t, w.Body.String(), c.says)
		assert.Regexp(t, `^default-src 'none'; .*frame-ancestors 'none'$`, w.Header().Get("Content-Security-Policy"))
		assert.Equal(t, "no-store", w.Header().Get("Cache-Control"))
		require.Zero(t, verdictOf(t, q, id))
	}
	assert.Equal(t, http.StatusOK, send(h, "POST", approve, asJSON, strings.Repeat(" ", maxJSONBody)).Code)
}

func TestAStalledStoreIsNotAnEmptyQueue(t *testing.T) {
	h := handlerOf(t, NewQueue(WithStore(stalled{}), WithStoreTimeout(time.Millisecond)), ada)
	for _, target := range []string{"/", "/api/requests"} {
		w := fetch(h, target)
		assert.Equal(t, http.StatusServiceUnavailable, w.Code)
		assert.Contains(t, w.Body.String(), "deadline exceeded")
	}
}

func TestALongRequestIsDecidedOnItsOwnPage(t *testing.T) {
	q := NewQueue()
	h, fits, long := handlerOf(t, q, ada), submit(t, q, sized("g", "a", maxListedSize)), submit(t, q, sized("g", "b", maxListedSize+1))
	list := fetch(h, "/").Body.String()
	assert.Contains(t, list, `formaction="?id=`+fits.ID)
	assert.NotContains(t, list, `formaction="?id=`+long.ID)
	assert.Contains(t, list, `href="?id=`+long.ID)

	own := fetch(h, "/?id="+long.ID).Body.String()
	assert.Contains(t, own, `formaction="?id=`+long.ID)
	assert.Contains(t, own, strings.Trim(string(long.Arguments), `"`))
}

func TestTheListIsBounded(t *testing.T) {
	q := NewQueue()
	h := handlerOf(t, q, ada)
	for i := range maxListed {
		submit(t, q, payment(strconv.Itoa(i), "{}"))
	}
	assert.NotContains(t, fetch(h, "/").Body.String(), "more will appear")
	submit(t, q, payment("last", "{}"))
	list := fetch(h, "/").Body.String()
	assert.Equal(t, maxListed, strings.Count(list, "<article"))
	assert.Contains(t, list, "1 more will appear")
}

func TestAFormHasRoomForAWholeNoteOnEveryRequest(t *testing.T) {
	q, form, note := NewQueue(), url.Values{"answer": {"deny"}}, strings.Repeat("🙂", maxVerdictText)
	var id string
	for i := range maxListed {
		id = submit(t, q, payment(strconv.Itoa(i), "{}")).ID
		form.Set(notePrefix+id, note)
	}
	w := send(handlerOf(t, q, ada), "POST", "/?id="+id, asForm, form.Encode())
	assert.Equal(t, http.StatusOK, w.Code)
	assert.Equal(t, note, verdictOf(t, q, id).Note)
	assert.Equal(t, maxListed-1, strings.Count(w.Body.String(), `value="`+note))
}

func TestANoteOutlastsAStoreThatIsDown(t *testing.T) {
	h := handlerOf(t, NewQueue(WithStore(stalled{}), WithStoreTimeout(time.Millisecond)), ada)
	for _, button := range []string{"answer=approve", "list="} {
		w := send(h, "POST", "/?id=A", asForm, "note-A=Mine&"+button)
		assert.Equal(t, http.StatusServiceUnavailable, w.Code)
		assert.Contains(t, w.Body.String(), `name="note-A" value="Mine"`)
	}
}
