package sqlitestore_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/ratelimit/internal/versus"
)

func BenchmarkThreeLimits(b *testing.B) {
	dir := b.TempDir()
	bare, err := sql.Open("sqlite", filepath.Join(dir, "bare.db")+"?_pragma=journal_mode(wal)&_pragma=synchronous(full)")
	require.NoError(b, err)
	defer bare.Close()
	bare.SetMaxOpenConns(1)
	_, err = bare.Exec("CREATE TABLE bare (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO bare VALUES (1, 0)")
	require.NoError(b, err)
	update, err := bare.Prepare("UPDATE bare SET n = n + 1 WHERE id = 1")
	require.NoError(b, err)
	defer update.Close()

	versus.Run(b, open(b, filepath.Join(dir, "state.db")), func(context.Context, string) error {
		_, err := update.Exec()
		return err
	})
}
