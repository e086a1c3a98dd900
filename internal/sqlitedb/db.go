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
	pool *sql.DB
	turn chan struct{} // full while tx is in use
	tx   Tx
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
// commits unless body fails or the context has ended.
//
// Write returns as soon as the context ends, even from a stalled disk, and
// body may then still be running. So body must share no mutable memory with
// the caller: it hands its answer back as its result.
func Write[T any](ctx context.Context, db *DB, body func(*Tx) (T, error)) (T, error) {
	return transact(ctx, db, "BEGIN IMMEDIATE", body)
}

// Read is like [Write], for a body that only reads. It blocks no other process.
func Read[T any](ctx context.Context, db *DB, body func(*Tx) (T, error)) (T, error) {
	return transact(ctx, db, "BEGIN", body)
}

func transact[T any](ctx context.Context, db *DB, begin string, body func(*Tx) (T, error)) (T, error) {
	var zero T
	select {
	case db.turn <- struct{}{}:
	case <-ctx.Done():
		return zero, ctx.Err()
	}
	return deadline.Run(ctx, func() (T, error) {
		defer func() { <-db.turn }()
		var result T
		err := retryWhileLocked(ctx, func() error {
			return db.tx.run(begin, func() (err error) {
				if result, err = body(&db.tx); err != nil {
					return err
				}
				return ctx.Err()
			})
		})
		if err != nil {
			return zero, err
		}
		return result, nil
	})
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

// A Tx runs statements within a transaction. Each query's text is prepared once
// and kept, so it must be a constant.
type Tx struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (tx *Tx) run(begin string, body func() error) error {
	if tx.conn == nil {
		return errClosed
	}
	if _, err := tx.Exec(begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = tx.Exec("ROLLBACK") // fails only if SQLite has rolled back itself
		}
	}()
	if err := body(); err != nil {
		return err
	}
	_, err := tx.Exec("COMMIT")
	committed = err == nil
	return err
}

func (tx *Tx) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = tx.statements[query]; statement == nil {
		if statement, err = tx.conn.PrepareContext(context.Background(), query); err == nil {
			tx.statements[query] = statement
		}
	}
	return statement, err
}

// Exec runs a statement and returns the number of rows that it changed.
func (tx *Tx) Exec(query string, args ...any) (int64, error) {
	statement, err := tx.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Get scans the query's first row into dest, or returns [sql.ErrNoRows].
func (tx *Tx) Get(query string, args []any, dest ...any) error {
	statement, err := tx.prepare(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(dest...)
}

// Each calls scan for each of the query's rows.
func (tx *Tx) Each(query string, args []any, scan func(*sql.Rows) error) error {
	statement, err := tx.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
