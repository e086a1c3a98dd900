package sqlitedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// maxLockWait bounds the wait for another process where the context does not.
const maxLockWait = 30 * time.Second

const beginWrite = "BEGIN IMMEDIATE"

var errClosed = errors.New("the store is closed")

// A DB is one connection to the file. It is safe for concurrent use, and runs
// one transaction at a time.
type DB struct {
	pool    *sql.DB
	waiting chan *job     // has no buffer
	turn    chan struct{} // full while the fields below are in use
	tx      Tx
	files   *files // nil until Open has made them
	closed  error  // why tx can no longer be used
}

// Close waits for the transaction in progress and closes the file.
func (db *DB) Close() error {
	db.turn <- struct{}{}
	defer func() { <-db.turn }()
	if _ = db.checkFiles(); db.closed != nil {
		return nil
	}
	db.closed = errClosed
	return db.disconnect()
}

func (db *DB) disconnect() error {
	for _, statement := range db.tx.statements {
		statement.Close()
	}
	return errors.Join(db.tx.conn.Close(), db.pool.Close())
}

// Write runs body in a transaction that holds the file's write lock, and
// commits unless body fails or the context has ended. Writes that are waiting
// at the same time share one commit, and so one flush of the disk.
//
// Write returns as soon as the context ends, even from a stalled disk, and
// body may then still be running. So body must share no mutable memory with
// the caller: it hands its answer back as its result.
func Write[T any](ctx context.Context, db *DB, body func(*Tx) (T, error)) (T, error) {
	return submit(ctx, db, beginWrite, db.waiting, body, nil)
}

// WriteOrUndo is like [Write]. If the context ends too late to stop the commit,
// undo runs in the very next transaction.
func WriteOrUndo[T any](ctx context.Context, db *DB, body func(*Tx) (T, error), undo func(*Tx) error) (T, error) {
	return submit(ctx, db, beginWrite, db.waiting, body, undo)
}

// Read is like [Write], for a body that only reads. It blocks no other process.
func Read[T any](ctx context.Context, db *DB, body func(*Tx) (T, error)) (T, error) {
	return submit(ctx, db, "BEGIN", nil, body, nil)
}

// submit begins a transaction, or joins one that takes jobs from waiting.
func submit[T any](ctx context.Context, db *DB, begin string, waiting chan *job, body func(*Tx) (T, error), undo func(*Tx) error) (T, error) {
	var result, zero T
	own := &job{undo: undo, outcome: make(chan error), left: ctx.Done(), body: func(tx *Tx) (err error) {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if result, err = body(tx); err != nil {
			return err
		}
		return ctx.Err()
	}}

	select {
	case db.turn <- struct{}{}:
		go func() {
			defer func() { <-db.turn }()
			growStack(0)
			db.runBatch(ctx, begin, own, waiting)
		}()
	case waiting <- own:
	case <-ctx.Done():
		return zero, ctx.Err()
	}
	select {
	case err := <-own.outcome:
		if err != nil {
			return zero, err
		}
		return result, nil
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

// retryWhileLocked polls at an even pace. SQLite's own busy handler backs off
// further and further, so a process that has waited loses to one that has not.
func retryWhileLocked(ctx context.Context, try func() error) error {
	for began := time.Now(); ctx.Err() == nil; time.Sleep(rand.N(2 * time.Millisecond)) {
		err := try()
		if errorCode(err)&0xff != sqlite3.SQLITE_BUSY {
			return err
		}
		if time.Since(began) > maxLockWait {
			return fmt.Errorf("another process has held the file for %v: %w", maxLockWait, err)
		}
	}
	return ctx.Err()
}

// errorCode returns SQLite's extended result code, or 0.
func errorCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return 0
}

// growStack grows a new goroutine's stack in one step, while there is nothing on
// it to copy. Left to SQLite, that takes several steps and a twentieth of a write.
//
//go:noinline
func growStack(i int) byte {
	var frame [10 << 10]byte
	return frame[i]
}
