package setup_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/setup"
	"github.com/toolbailiff/bailiff/policy"
)

const shopPolicy = `{"version": "1", "default": "deny", "tools": {
	"once": {"rate_limit": {"max": 1, "window": "day"}},
	"pay": {"approval_if": [{"conditions": [{"path": "args.amount", "op": "gt", "value": 50}]}]}}}`

func only(tool string) string { return "version: 1\ndefault: deny\ntools:\n  " + tool + ": {}\n" }

// call returns the code with which a call is refused, or "" if it runs.
func call(t *testing.T, guard *mcpmw.Guard, grant, tool string) policy.Code {
	t.Helper()
	ticket, err := guard.Admit(t.Context(), policy.Call{Tool: tool, Arguments: []byte(`{"amount": 60}`), Caller: policy.Caller{Grant: grant}})
	if violation, refused := errors.AsType[*mcpmw.Violation](err); refused {
		return violation.Code
	}
	require.NoError(t, err)
	ticket.Done(t.Context(), mcpmw.Succeeded)
	return ""
}

func TestEachStateCountsHoldsAndAudits(t *testing.T) {
	for name, location := range map[string]func(*testing.T) string{
		"memory": func(*testing.T) string { return "" },
		"SQLite": func(*testing.T) string { return filepath.Join("new", "state.db") },
		"Redis":  func(t *testing.T) string { return "redis://" + redistest.Start(t).Addr },
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			testenv.WriteFile(t, "policy.json", shopPolicy)
			var queue *approval.Queue
			config := setup.Config{
				Name: "shop", Policy: "policy.json", State: location(t), Audit: "audit.jsonl",
				Approvals:    func(q *approval.Queue) error { queue = q; return nil },
				QueueOptions: []approval.Option{approval.WithLifetimes(approval.Lifetimes{Pending: 48 * time.Hour})},
				Options:      []mcpmw.Option{mcpmw.WithAuditValues()},
			}
			guard, closeAll, err := setup.Open(t.Context(), config)
			require.NoError(t, err)
			assert.Empty(t, call(t, guard, "ci", "once"))
			assert.Equal(t, policy.ApprovalRequired, call(t, guard, "ci", "pay"))
			held, err := queue.List(t.Context())
			require.NoError(t, err)
			require.Len(t, held, 1)
			assert.Greater(t, time.Until(held[0].Expires), 47*time.Hour)
			_, err = queue.Decide(t.Context(), held[0].ID, approval.Verdict{Approved: true, By: "dana"})
			require.NoError(t, err)
			assert.Empty(t, call(t, guard, "ci", "pay"))
			require.NoError(t, closeAll())
			require.NoError(t, closeAll())

			guard, closeAll, err = setup.Open(t.Context(), config)
			require.NoError(t, err)
			assert.Equal(t, name != "memory", call(t, guard, "ci", "once") == policy.RateLimited)
			require.NoError(t, closeAll())

			audit, err := os.ReadFile("audit.jsonl")
			require.NoError(t, err)
			assert.Equal(t, 4, strings.Count(string(audit), `"server":"shop"`))
			assert.Contains(t, string(audit), `"amount":60`)
		})
	}
}

// A bubble cannot end while a goroutine is left, so this also shows that closing stops them all.
func TestEveryPolicyReloadsAndClientsHearOfIt(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		testenv.WriteFile(t, "base.yaml", only("a"))
		testenv.WriteFile(t, "team.yaml", only("b"))
		var (
			mu     sync.Mutex
			events []string
		)
		note := func(event string) {
			mu.Lock()
			defer mu.Unlock()
			events = append(events, event)
		}
		after := func(change func()) []string {
			events = nil
			change()
			time.Sleep(2 * time.Second)
			synctest.Wait()
			return events
		}
		starting, started := context.WithCancel(t.Context())
		guard, closeAll, err := setup.Open(starting, setup.Config{
			Policy: "base.yaml",
			PolicyFor: func(_ context.Context, caller policy.Caller) (string, error) {
				if caller.Grant == "unknown" {
					return "", errors.New("no such team")
				}
				return caller.Grant, nil
			},
			Options: []mcpmw.Option{mcpmw.WithErrorHandler(func(error) { note("error") })},
		})
		started()
		require.NoError(t, err)
		guard.OnPolicyChange(func() { note("clients told") })

		assert.Empty(t, after(func() {
			assert.Empty(t, call(t, guard, "", "a"))
			assert.Empty(t, call(t, guard, "team.yaml", "b"))
			assert.Equal(t, policy.NotListed, call(t, guard, "team.yaml", "a"))
		}))
		assert.Equal(t, []string{"clients told"}, after(func() { testenv.WriteFile(t, "team.yaml", only("c")) }))
		assert.Equal(t, []string{"clients told"}, after(func() { testenv.WriteFile(t, "base.yaml", only("d")) }))
		assert.Equal(t, []string{"error"}, after(func() { testenv.WriteFile(t, "team.yaml", "defualt: allow") }))
		assert.Empty(t, call(t, guard, "", "d"))
		assert.Empty(t, call(t, guard, "team.yaml", "c"))
		assert.Equal(t, policy.NotListed, call(t, guard, "team.yaml", "b"))

		assert.Equal(t, policy.Unavailable, call(t, guard, "unknown", "d"))
		assert.Equal(t, policy.Unavailable, call(t, guard, "late.yaml", "d"))
		testenv.WriteFile(t, "late.yaml", only("e"))
		assert.Empty(t, call(t, guard, "late.yaml", "e"))

		require.NoError(t, closeAll())
		assert.Equal(t, policy.Unavailable, call(t, guard, "base.yaml", "d"), "a file that would not be followed")
	})
}

func TestMistakesAreNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, "p.json", shopPolicy)
	testenv.WriteFile(t, "typo.yaml", "version: 1\ndefualt: allow\n")
	testenv.WriteFile(t, "zone.yaml", "version: 1\ndefault: deny\ntimezone: Europe/Atlantis\n")
	for want, config := range map[string]setup.Config{
		"Config.Policy":        {},
		"gone.json":            {Policy: "gone.json"},
		"typo.yaml:2:1":        {Name: "shop", Policy: "typo.yaml", State: "state.db"},
		"Atlantis":             {Name: "shop", Policy: "zone.yaml", State: "state.db"},
		"Config.Name":          {Policy: "p.json", State: "state.db"},
		"redis://":             {Name: "shop", Policy: "p.json", State: "cache:6379"},
		"the audit log":        {Policy: "p.json", Audit: filepath.Join("no", "audit.jsonl")},
		"WithMaxArgumentBytes": {Policy: "p.json", Options: []mcpmw.Option{mcpmw.WithMaxArgumentBytes(0)}},
		"no page":              {Policy: "p.json", Approvals: func(*approval.Queue) error { return errors.New("no page") }},
	} {
		synctest.Test(t, func(t *testing.T) {
			guard, _, err := setup.Open(t.Context(), config)
			assert.ErrorContains(t, err, want)
			assert.Nil(t, guard)
		})
	}
	assert.NoFileExists(t, "state.db")
}

func TestClosingWritesWhatARequiredAuditHasKept(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, "p.json", shopPolicy)
	require.NoError(t, os.Mkdir("logs", 0o700))
	guard, closeAll, err := setup.Open(t.Context(), setup.Config{
		Policy: "p.json", Audit: "logs/audit.jsonl", Options: []mcpmw.Option{mcpmw.WithRequiredAudit(), mcpmw.WithErrorHandler(func(error) {})},
	})
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll("logs"))
	assert.Empty(t, call(t, guard, "ci", "once"))

	require.NoError(t, os.Mkdir("logs", 0o700))
	require.NoError(t, closeAll())
	audit, err := os.ReadFile("logs/audit.jsonl")
	require.NoError(t, err)
	assert.Contains(t, string(audit), `"tool":"once"`)
}
