package sqlitedb_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolbailiff/bailiff/internal/sqlitedb"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

var notes = sqlitedb.Schema{Name: "notes", Version: 1, SQL: "CREATE TABLE notes (text TEXT)"}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, path string) *sqlitedb.DB {
	db, err := sqlitedb.Open(path, notes)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db
}

func addNote(tx *sqlitedb.Tx) (int64, error) { return tx.Exec("INSERT INTO notes VALUES ('a note')") }

func countNotes(t *testing.T, db *sqlitedb.DB) int {
	n, err := sqlitedb.Read(t.Context(), db, func(tx *sqlitedb.Tx) (n int, err error) {
		err = tx.Get("SELECT count(*) FROM notes", nil, &n)
		return n, err
	})
	require.NoError(t, err)
	return n
}

func execute(t *testing.T, path, statements string) *sql.DB {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(statements)
	require.NoError(t, err)
	return db
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	fresh := filepath.Join(t.TempDir(), "new folder", "état 100%?mode=memory#.db")
	loose := filepath.Join(t.TempDir(), "empty.db")
	require.NoError(t, os.WriteFile(loose, nil, 0o644))
	for _, path := range []string{fresh, loose} {
		open(t, path)
		files, err := os.ReadDir(filepath.Dir(path))
		require.NoError(t, err)
		require.Len(t, files, 3)
		for _, suffix := range []string{"", "-wal", "-shm"} {
			info, err := os.Stat(path + suffix)
			require.NoError(t, err)
			assert.Equal(t, os.FileMode(0o600), info.Mode(), path+suffix)
		}
	}
}

func TestRefusedFilesAreUntouched(t *testing.T) {
	ours := func(change string) func(string) {
		return func(path string) {
			require.NoError(t, open(t, path).Close())
			require.NoError(t, execute(t, path, change).Close())
		}
	}
	damaged := func(damage func([]byte) []byte) func(string) {
		return func(path string) {
			ours("INSERT INTO notes VALUES (hex(zeroblob(9000)))")(path)
			require.NoError(t, os.WriteFile(path, damage(testenv.ReadFile(t, path)), 0o600))
		}
	}
	for name, test := range map[string]struct {
		prepare func(path string)
		want    string
	}{
		"newer schema": {ours("UPDATE schemas SET version = 2"), "notes schema has version 2, which is newer"},
		"newer layout": {ours("PRAGMA user_version = 2"), "layout has version 2, which is newer"},
		"foreign":      {func(path string) { execute(t, path, "CREATE TABLE songs (name)") }, "not a Bailiff state file"},
		"text":         {damaged(func([]byte) []byte { return bytes.Repeat([]byte("text\n"), 999) }), "not a Bailiff state file"},
		"one byte":     {damaged(func(b []byte) []byte { return b[:1] }), "cut short"},
		"truncated":    {damaged(func(b []byte) []byte { return b[:len(b)/2] }), "it is corrupt"},
		"a bad page":   {damaged(func(b []byte) []byte { clear(b[2*4096 : 3*4096]); return b }), "it is corrupt"},
	} {
		path := filepath.Join(t.TempDir(), "state.db")
		test.prepare(path)
		require.NoError(t, os.Chmod(path, 0o644))
		before := testenv.ReadFile(t, path)
		infoBefore, _ := os.Stat(path)

		_, err := sqlitedb.Open(path, notes)
		assert.ErrorContains(t, err, test.want, name)
		assert.ErrorContains(t, err, "state.db", name)
		assert.True(t, bytes.Equal(before, testenv.ReadFile(t, path)), name)
		info, _ := os.Stat(path)
		assert.Equal(t, infoBefore.Mode(), info.Mode(), name)
	}
	for path, want := range map[string]string{"": "path of a file", ":memory:": "path of a file", t.TempDir(): "not a regular file"} {
		_, err := sqlitedb.Open(path, notes)
		assert.ErrorContains(t, err, want)
	}
}

func TestOpenAfterACrashDuringCreation(t *testing.T) {
	live, crashed := filepath.Join(t.TempDir(), "a.db"), filepath.Join(t.TempDir(), "b.db")
	execute(t, live, "PRAGMA cache_size = 1; BEGIN; CREATE TABLE t (b); INSERT INTO t VALUES (zeroblob(200000))")
	for _, suffix := range []string{"", "-journal"} {
		require.NoError(t, os.WriteFile(crashed+suffix, testenv.ReadFile(t, live+suffix), 0o600))
	}
	assert.Zero(t, countNotes(t, open(t, crashed)))
}

func TestManyOpenANewFileAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	other := sqlitedb.Schema{Name: "other", Version: 3, SQL: "CREATE TABLE other (n)"}
	var wg sync.WaitGroup
	for range 4 {
		for _, schema := range []sqlitedb.Schema{notes, other} {
			wg.Go(func() {
				db, err := sqlitedb.Open(path, schema)
				if assert.NoError(t, err) && schema == notes {
					_, err = sqlitedb.Write(t.Context(), db, addNote)
					assert.NoError(t, err)
				}
				if db != nil {
					assert.NoError(t, db.Close())
				}
			})
		}
	}
	wg.Wait()
	assert.Equal(t, 4, countNotes(t, open(t, path)))
}

func TestFailedTransactionsRollBack(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "state.db"))
	ctx, cancel := context.WithCancel(t.Context())
	for _, fail := range []func() error{
		func() error { return errors.New("no") },
		func() error { panic("no") },
		func() error { cancel(); return nil },
	} {
		_, err := sqlitedb.Write(ctx, db, func(tx *sqlitedb.Tx) (int64, error) {
			n, err := addNote(tx)
			return n, errors.Join(err, fail())
		})
		require.Error(t, err)
		assert.Zero(t, countNotes(t, db))
	}
	require.NoError(t, db.Close())
	_, err := sqlitedb.Write(t.Context(), db, addNote)
	assert.ErrorContains(t, err, "closed")
}

func TestALockedFileKeepsToTheDeadline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	db := open(t, path)
	holder := execute(t, path, "BEGIN IMMEDIATE")

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	_, err := sqlitedb.Write(ctx, db, addNote)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Zero(t, countNotes(t, db), "reading needs no lock")

	require.NoError(t, holder.Close())
	_, err = sqlitedb.Write(t.Context(), db, addNote)
	require.NoError(t, err)
	assert.Equal(t, 1, countNotes(t, db))
}

func TestAFlushReachesTheDisk(t *testing.T) {
	settings, err := sqlitedb.Read(t.Context(), open(t, filepath.Join(t.TempDir(), "state.db")), func(tx *sqlitedb.Tx) (s [2]int, err error) {
		err = tx.Get("SELECT * FROM pragma_synchronous, pragma_fullfsync", nil, &s[0], &s[1])
		return s, err
	})
	require.NoError(t, err)
	assert.Equal(t, [2]int{2, 1}, settings)
}
