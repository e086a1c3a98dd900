package approval_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

// A bank serves its approval page, and at pay makes a call as an agent would.
type bank struct {
	*http.ServeMux
	queue *approval.Queue
}

func newBank(t *testing.T, p *policy.Policy) bank {
	b := bank{http.NewServeMux(), approval.NewQueue()}
	guard, err := mcpmw.New(p, mcpmw.WithApprovalQueue(b.queue), mcpmw.WithServerName("bank"))
	assert.NoError(t, err)
	page, err := b.queue.Handler(func(r *http.Request) (string, error) {
		if name, _, ok := r.BasicAuth(); ok {
			return name, nil
		}
		return "", approval.Challenge(`Basic realm="approvals"`)
	})
	assert.NoError(t, err)
	b.Handle("/", page)
	b.HandleFunc("/{bank}/pay", func(w http.ResponseWriter, r *http.Request) {
		arguments := fmt.Appendf(nil, `{"amount":%s,"memo":"Dear Zoë,\n\nHere is your refund.\n"}`, r.FormValue("amount"))
		ticket, err := guard.Admit(r.Context(), policy.Call{Tool: "pay", Arguments: arguments, Caller: policy.Caller{Grant: "support"}})
		fmt.Fprint(w, map[bool]string{true: "ran", false: "held"}[err == nil])
		ticket.Done(r.Context(), mcpmw.Succeeded)
	})
	return b
}

// Set APPROVAL_GAP_STEP to try double clicks at steps finer than 100 ms.
func TestAnOpenPageInABrowser(t *testing.T) {
	t.Parallel()
	chromium := testenv.Program(t, "chromium")
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {"pay": {"action": "require_approval"}}}`))
	require.NoError(t, err)
	var banks sync.Map
	mux := http.NewServeMux()
	mux.HandleFunc("/favicon.ico", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/{bank}/", func(w http.ResponseWriter, r *http.Request) {
		b, _ := banks.LoadOrStore(r.PathValue("bank"), newBank(t, p))
		b.(bank).ServeHTTP(w, r)
	})
	site := httptest.NewServer(mux)
	defer site.Close()

	script := testenv.Node(t, "approval-live.mjs", chromium, site.URL, cmp.Or(os.Getenv("APPROVAL_GAP_STEP"), "100"), os.Getenv("APPROVAL_SCREENSHOTS"))
	script.Stderr = t.Output()
	out, err := script.Output()
	require.NoError(t, err)

	type sight struct {
		DoubleClicks                                []string
		Titles, Recent, Complaints                  []string
		AfterWithdrawal, AfterApproval, Loser, Note string
		Moved, ClickableOnArrival                   bool
		CardsLeft                                   int

		PlainNotes       []string
		PlainLoser       string
		NotesInAddresses bool
	}
	var saw sight
	require.NoError(t, json.Unmarshal(out, &saw))
	assert.Equal(t, sight{
		DoubleClicks:    saw.DoubleClicks,
		Titles:          []string{"Approvals", "(3) Approvals"},
		Recent:          []string{"approved pay for support · the call ran", "withdrawn pay for support · the call did not run"},
		Complaints:      []string{},
		AfterWithdrawal: "held",
		AfterApproval:   "ran",
		Loser:           "Nothing was changed: this request was already approved by ada.",
		Note:            "Half typed",
		CardsLeft:       2,
		PlainLoser:      "Nothing was changed: this request was already denied by grace.",
		PlainNotes:      saw.PlainNotes,
	}, saw)

	assert.ElementsMatch(t, []string{"Private one", `Private "><b>&amp; four `, ""}, saw.PlainNotes)
	notes, _ := banks.Load("notes")
	decisions, err := notes.(bank).queue.Decisions(t.Context())
	require.NoError(t, err)
	require.Len(t, decisions, 2, "Enter decides nothing")
	assert.Equal(t, approval.Verdict{Approved: true, By: "ada", Note: "Private two"}, decisions[1].Verdict)
	assert.Equal(t, approval.Withdrawn, decisions[1].Outcome)

	require.GreaterOrEqual(t, len(saw.DoubleClicks), 14)
	for _, name := range saw.DoubleClicks {
		b, _ := banks.Load(name)
		requests, err := b.(bank).queue.List(t.Context())
		require.NoError(t, err)
		var statuses []approval.Status
		for _, r := range requests {
			statuses = append(statuses, r.Status)
		}
		assert.ElementsMatch(t, []approval.Status{approval.Approved, approval.Pending, approval.Pending}, statuses, name)
	}
}
