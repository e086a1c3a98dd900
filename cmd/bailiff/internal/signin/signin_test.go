package signin

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

func newGate(t *testing.T) (h http.Handler, queue *approval.Queue, id, token string) {
	queue, token = approval.NewQueue(), rand.Text()
	held, err := queue.Submit(t.Context(), approval.Request{Tool: "wire_money", Digest: "d"})
	require.NoError(t, err)
	h, err = Handler(queue, token, "TOKEN")
	require.NoError(t, err)
	return h, queue, held.ID, token
}

func TestOnlyABrowsersWindowIsSparedTheChallenge(t *testing.T) {
	h, _, _, token := newGate(t)
	for _, c := range []struct{ method, target, header, value, challenge string }{
		{"GET", "/", "Accept", "text/html", basicChallenge},
		{"GET", "/", "Sec-Fetch-Dest", "empty", basicChallenge},
		{"GET", "/", "Sec-Fetch-Dest", "document", bearerChallenge},
		{"GET", `/?id="><b>`, "Upgrade-Insecure-Requests", "1", bearerChallenge},
		{"GET", "/?sign-in", "Sec-Fetch-Dest", "document", basicChallenge},
		{"GET", "/api/requests", "Sec-Fetch-Dest", "document", basicChallenge},
		{"POST", "/", "Sec-Fetch-Dest", "document", basicChallenge},
	} {
		for _, authorization := range []string{"", "Bearer " + token + "x", "Bearer " + token} {
			r, w := httptest.NewRequest(c.method, c.target, nil), httptest.NewRecorder()
			r.Header.Set(c.header, c.value)
			r.Header.Set("Authorization", authorization)
			h.ServeHTTP(w, r)
			assert.Regexp(t, `^default-src 'none'; .*frame-ancestors 'none'$`, w.Header().Get("Content-Security-Policy"))
			if authorization == "Bearer "+token {
				assert.NotEqual(t, http.StatusUnauthorized, w.Code, c)
				continue
			}
			assert.Equal(t, http.StatusUnauthorized, w.Code, c)
			assert.Equal(t, c.challenge, w.Header().Get("WWW-Authenticate"), c)
			assert.NotRegexp(t, "wire_money|<b>|"+token, w.Body.String())
		}
	}
}

// Set APPROVAL_SCREENSHOTS to a folder to see what the browser saw.
func TestSigningInWithABrowser(t *testing.T) {
	chromium := testenv.Program(t, "chromium")
	h, queue, id, token := newGate(t)
	site := httptest.NewServer(h)
	defer site.Close()

	script := testenv.Node(t, "sign-in.mjs", chromium, site.URL+"/?id="+id, token, os.Getenv("APPROVAL_SCREENSHOTS"))
	script.Stderr = t.Output()
	out, err := script.Output()
	require.NoError(t, err)

	type sight struct {
		Hints, Approvers, Complaints []string
		Cookies                      int
	}
	var saw sight
	require.NoError(t, json.Unmarshal(out, &saw))
	const hint = "The password is the token in $TOKEN, where bailiff runs."
	assert.Equal(t, sight{Hints: []string{hint, hint}, Approvers: []string{"ada", "Zoë", "grace", "erin"}, Complaints: []string{}}, saw)
	decided, err := queue.Get(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, approval.Verdict{Approved: true, By: "ada"}, decided.Verdict)
}
