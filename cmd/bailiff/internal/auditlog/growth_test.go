package auditlog_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/auditlog"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/learn"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/replay"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

// recorded returns a log of calls by many grants, with a new tool for every 50.
// One call of each tool does not pass the conditions that the others suggest.
func recorded(b *testing.B, calls int) auditlog.Log {
	b.Helper()
	p, err := policy.Parse([]byte(`{"version": "1", "default": "allow"}`))
	require.NoError(b, err)
	var text bytes.Buffer
	clock := mcptest.NewClock(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC))
	guard, err := mcpmw.New(p, mcpmw.WithClock(clock.Now), mcpmw.WithAudit(mcpmw.JSONLinesSink(&text)), mcpmw.WithAuditValues())
	require.NoError(b, err)
	for i := range calls {
		folder := "notes"
		if i%50 == 0 {
			folder = "%2e%2e"
		}
		clock.Advance(time.Second)
		ticket, err := guard.Admit(b.Context(), policy.Call{
			Tool: fmt.Sprint("tool_", i/50), Caller: policy.Caller{Grant: fmt.Sprint("user", i/10)},
			Arguments: fmt.Appendf(nil, `{"path": "/srv/data/%s/%d.txt", "lines": %d}`, folder, i, i%90),
		})
		require.NoError(b, err)
		ticket.Done(b.Context(), mcpmw.Succeeded)
	}
	path := filepath.Join(b.TempDir(), "audit.jsonl")
	require.NoError(b, os.WriteFile(path, text.Bytes(), 0o600))
	return auditlog.Log{Paths: []string{path}}
}

// BenchmarkGrowth takes turns between a log and one ten times as long, and
// reports the longer's time and its ratio.
func BenchmarkGrowth(b *testing.B) {
	const calls = 20_000
	logs := [2]auditlog.Log{recorded(b, calls/10), recorded(b, calls)}
	learned, err := learn.Run(b.Context(), logs[1])
	require.NoError(b, err)
	p, err := learned.Document.Compile()
	require.NoError(b, err)

	for name, run := range map[string]func(auditlog.Log) error{
		"learn": func(log auditlog.Log) error {
			_, err := learn.Run(b.Context(), log)
			return err
		},
		"replay": func(log auditlog.Log) error {
			report, err := replay.Run(b.Context(), log, p, nil)
			require.Equal(b, report.Calls, report.Unchanged)
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			var spent [2]time.Duration
			for b.Loop() {
				for i, log := range logs {
					start := time.Now()
					require.NoError(b, run(log))
					spent[i] += time.Since(start)
				}
			}
			b.ReportMetric(float64(spent[1])/float64(b.N), "ns/op")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "x-a-tenth")
		})
	}
}
