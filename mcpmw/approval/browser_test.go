package approval

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// Set APPROVAL_SCREENSHOTS to a folder to see what the browser saw.
func TestPageInABrowser(t *testing.T) {
	t.Parallel()
	chromium := testenv.Program(t, "chromium")
	const markup = `</pre><img src=x onerror=alert(1)><script>alert(2)</script>`
	now, clock := stoppedClock()
	q := NewQueue(clock)
	raise := func(r Request) string {
		r.Server, r.Digest = "payments", r.Tool
		defer func() { *now = now.Add(95 * time.Second) }()
		return submit(t, q, r).ID
	}
	refund := raise(Request{
		Grant: "support-agent", Session: "7QX2M4KD", Tool: "create_refund",
		Rule: "/tools/create_refund/approval_if/0", Reason: "Refunds over 200 need a second pair of eyes.",
		Arguments: json.RawMessage(`{"order":9007199254740993,"amount":450.10,"currency":"eur"}`),
	})
	hostile := raise(Request{
		Grant: "<b>ci</b>\u200b", Tool: "send<i>mail</i>", Rule: "/tools/send*/action", Reason: markup,
		Arguments: json.RawMessage(`{"body":"` + markup + `","file":"report\u202efdp.exe","to":["a\u0000\nb"],"שם":"שלום"}`),
	})
	untouched := raise(sized("", "", maxListedSize+1))

	mux := http.NewServeMux()
	mux.Handle("/ops/approvals/", http.StripPrefix("/ops/approvals", handlerOf(t, q, func(r *http.Request) (string, error) {
		if name, password, _ := r.BasicAuth(); password == "open sesame" {
			return name, nil
		}
		return "", Challenge(`Basic realm="approvals"`)
	})))
	ours := httptest.NewServer(mux)
	defer ours.Close()
	address := ours.URL + "/ops/approvals/"
	theirs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe src="%[1]s"></iframe><form method="post" action="%[1]s">
			<input name="id" value="%[2]s"><button name="answer" value="approve">Go</button></form>`, address, untouched)
	}))
	defer theirs.Close()

	script := testenv.Node(t, "approval-page.mjs", chromium, address, theirs.URL, refund, hostile, os.Getenv("APPROVAL_SCREENSHOTS"))
	script.Stderr = t.Output()
	out, err := script.Output()
	require.NoError(t, err)

	type sight struct {
		Tool, Arguments, AfterEnter, Approved, Denied string
		Refund, Escapes, Complaints                   []string
		Injected, Framed, Overflow, ForgedStatus      int
	}
	var saw sight
	require.NoError(t, json.Unmarshal(out, &saw))
	assert.Equal(t, sight{
		Refund: []string{"{", `  "order": 9007199254740993,`, `  "amount": 450.10,`, `  "currency": "eur"`, "}"},
		Tool:   "send<i>mail</i>",
		Arguments: "{\n  \"body\": \"" + markup + "\",\n  \"file\": \"report\\u202efdp.exe\",\n" +
			"  \"to\": [\n    \"a\\u0000\nb\"\n  ],\n  \"שם\": \"שלום\"\n}",
		Escapes:      []string{`\u200b`, `\u202e`, `\u0000`},
		AfterEnter:   address,
		Approved:     "approved by ada · not run yet",
		Denied:       "denied by ada · the call did not run",
		Complaints:   []string{},
		ForgedStatus: http.StatusForbidden,
	}, saw)
	assert.Equal(t, Verdict{Approved: true, By: "ada", Note: "Checked with finance."}, verdictOf(t, q, refund))
	assert.Equal(t, Verdict{By: "ada"}, verdictOf(t, q, hostile))
	assert.Zero(t, verdictOf(t, q, untouched))
}
