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

	"github.com/toolbailiff/bailiff/internal/deadline"
)

// maxLockWait bounds the wait for another process where the context does not.
const maxLockWait = 30 * time.Second

var errClosed = errors.New("the store is closed")

// A DB is one connection to the file. It is safe for concurrent use, and runs
// one transaction at a time.
type DB struct {
	pool    *sql.DB
	turn    chan struct{} // full while tx is in use
	waiting chan *write   // has no buffer
	tx      Tx
}

// Close waits for the transaction in progress and closes the file.
func (db *DB) Close() error {
	db.turn <- struct{}{}
	defer func() { <-db.turn }()
	conn := db.tx.conn
	if conn == nil {
		return nil
	}
	for _, statement := range db.tx.statements {
		statement.Close()
	}
	db.tx = Tx{}
	return errors.Join(conn.Close(), db.pool.Close())
}

// Write runs body in a transaction that holds the file's write lock, and
// commits unless body fails or the context has ended. Writes that are waiting
// at the same time share one commit, and so one flush of the disk.
//
// Write returns as soon as the context ends, even from a stalled disk, and
// body may then still be running. So body must share no mutable memory with
// the caller: it hands its answer back as its result.
func Write[T any](ctx context.Context, db *DB, body func(*Tx) (T, error)) (T, error) {
	return transact(ctx, db, "BEGIN IMMEDIATE", db.waiting, body)
}

// Read is like [Write], for a body that only reads. It blocks no other process.
func Read[T any](ctx context.Context, db *DB, body func(*Tx) (T, error)) (T, error) {
	return transact(ctx, db, "BEGIN", nil, body)
}

// transact begins a transaction, or joins one that takes writes from waiting.
func transact[T any](ctx context.Context, db *DB, begin string, waiting chan *write, body func(*Tx) (T, error)) (T, error) {
	var result, zero T
	own := &write{committed: make(chan error, 1), body: func(tx *Tx) (err error) {
		if result, err = body(tx); err != nil {
			return err
		}
		return ctx.Err()
	}}

	select {
	case db.turn <- struct{}{}:
		return deadline.Run(ctx, func() (T, error) {
			defer func() { <-db.turn }()
			if err := retryWhileLocked(ctx, func() error { return db.tx.runBatch(begin, own.body, waiting) }); err != nil {
				return zero, err
			}
			return result, nil
		})
	case waiting <- own:
		if err := own.wait(ctx); err != nil {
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
