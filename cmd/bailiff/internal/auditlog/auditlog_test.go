package auditlog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/auditlog"
	"github.com/toolbailiff/bailiff/mcpmw"
)

func TestRotatedLogsAreNotAllHeldAtOnce(t *testing.T) {
	const files, records = 50, 200
	var log auditlog.Log
	start := time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)
	for day := range files {
		var text strings.Builder
		for i := range records {
			at := start.AddDate(0, 0, day).Add(time.Duration(i^1) * time.Second) // each pair is out of order
			fmt.Fprintf(&text, `{"version":1,"time":%q,"tool":"a"}`+"\n", at.Format(time.RFC3339))
		}
		path := filepath.Join(t.TempDir(), "audit.jsonl")
		require.NoError(t, os.WriteFile(path, []byte(text.String()+"torn"), 0o600))
		log.Paths = append(log.Paths, path)
	}

	// A torn last line shows when a file has been read to its end.
	visited, ended := 0, 0
	log.Torn = func(string, int, error) { ended++ }
	require.NoError(t, log.Each(t.Context(), func(record *mcpmw.Record, now time.Time) {
		require.LessOrEqual(t, ended, visited/records+1)
		require.Equal(t, record.Time, now)
		visited++
	}))
	assert.Equal(t, files*records, visited)
}
