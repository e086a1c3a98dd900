package sqlitedb_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/sqlitedb"
)

// writeTogether has each of the endings follow a new note, in writes that wait
// while a first one is under way. It returns their errors, the first's first,
// and the number of notes that are stored in the end.
func writeTogether(t *testing.T, endings ...func(*sqlitedb.Tx, context.CancelFunc) error) (errs []error, stored int) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "state.db"))
		goOn := make(chan struct{})
		first := func(*sqlitedb.Tx, context.CancelFunc) error { <-goOn; return nil }

		errs = make([]error, 1+len(endings))
		var writes sync.WaitGroup
		for i := range errs {
			ending := first
			if i > 0 {
				ending = endings[i-1]
			}
			writes.Go(func() {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				_, errs[i] = sqlitedb.Write(ctx, db, func(tx *sqlitedb.Tx) (int64, error) {
					n, err := addNote(tx)
					return n, errors.Join(err, ending(tx, cancel))
				})
			})
			synctest.Wait()
		}
		close(goOn)
		writes.Wait()
		stored = countNotes(t, db)
	})
	return errs, stored
}

func succeed(*sqlitedb.Tx, context.CancelFunc) error { return nil }

func TestAWriteThatFailsLeavesTheOthersInItsTransaction(t *testing.T) {
	errs, stored := writeTogether(t,
		succeed,
		func(*sqlitedb.Tx, context.CancelFunc) error { return assert.AnError },
		func(_ *sqlitedb.Tx, cancel context.CancelFunc) error { cancel(); return nil },
		succeed)
	require.NoError(t, errors.Join(errs[0], errs[1], errs[4]))
	assert.ErrorIs(t, errs[2], assert.AnError)
	assert.ErrorIs(t, errs[3], context.Canceled)
	assert.Equal(t, 3, stored)
}

func TestALostTransactionFailsEveryWriteInIt(t *testing.T) {
	for name, lose := range map[string]func(*sqlitedb.Tx, context.CancelFunc) error{
		"panic": func(*sqlitedb.Tx, context.CancelFunc) error { panic("no") },
		"rolled back, as SQLite does when the disk is full": func(tx *sqlitedb.Tx, _ context.CancelFunc) error {
			_, err := tx.Exec("ROLLBACK")
			return errors.Join(err, assert.AnError)
		},
	} {
		errs, stored := writeTogether(t, succeed, lose, succeed)
		for _, err := range errs[:3] {
			assert.Error(t, err, name)
		}
		assert.NoError(t, errs[3], "%s: the next write has a transaction of its own", name)
		assert.Equal(t, 1, stored, name)
	}
}

func TestASharedCommitNeedsNoTemporaryFile(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it lists the open files through /proc")
	}
	// SQLite's temporary files are open but have no name.
	nameless := func() (files []string) {
		descriptors, _ := filepath.Glob("/proc/self/fd/*")
		for _, d := range descriptors {
			if file, _ := os.Readlink(d); strings.HasSuffix(file, " (deleted)") {
				files = append(files, file)
			}
		}
		return files
	}
	before := nameless()
	errs, _ := writeTogether(t,
		func(tx *sqlitedb.Tx, _ context.CancelFunc) error {
			_, err := tx.Exec("INSERT INTO notes VALUES (hex(zeroblob(200000)))")
			return err
		},
		func(tx *sqlitedb.Tx, _ context.CancelFunc) error {
			_, err := tx.Exec("UPDATE notes SET text = replace(text, '0', '1')")
			assert.Subset(t, before, nameless())
			return err
		})
	require.NoError(t, errors.Join(errs...))
}

func TestAWriteThatIsCommittedAfterItsCallerLeftIsUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := open(t, filepath.Join(t.TempDir(), "state.db"))
		ctx, leave := context.WithCancel(t.Context())
		allWait := make(chan struct{})
		var writes sync.WaitGroup
		for range 2 { // one begins the transaction, and one joins it
			writes.Go(func() {
				_, err := sqlitedb.WriteOrUndo(ctx, db,
					func(tx *sqlitedb.Tx) (int64, error) { <-allWait; return addNote(tx) },
					func(tx *sqlitedb.Tx) error {
						_, err := tx.Exec("DELETE FROM notes WHERE rowid = (SELECT min(rowid) FROM notes)")
						return err
					})
				assert.ErrorIs(t, err, context.Canceled)
			})
			synctest.Wait()
		}
		writes.Go(func() {
			_, err := sqlitedb.Write(t.Context(), db, func(tx *sqlitedb.Tx) (int64, error) {
				leave()
				return addNote(tx)
			})
			assert.NoError(t, err)
		})
		synctest.Wait()
		close(allWait)
		writes.Wait()
		assert.Equal(t, 1, countNotes(t, db))
	})
}

func TestASlowWriteIsCommittedBeforeTheNext(t *testing.T) {
	errs, stored := writeTogether(t,
		func(*sqlitedb.Tx, context.CancelFunc) error { time.Sleep(time.Second); return nil },
		func(*sqlitedb.Tx, context.CancelFunc) error { panic("this loses its whole transaction") })
	require.NoError(t, errors.Join(errs[0], errs[1]))
	assert.Equal(t, 2, stored)
}
