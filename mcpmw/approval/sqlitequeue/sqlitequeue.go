// Package sqlitequeue keeps an approval queue in a SQLite file, which survives
// restarts and which the processes of one machine can share. It may be the file
// that holds the counters.
//
// A used request is deleted at once, and an expired one when the next is added. A
// copy of its arguments can linger in the -wal file until the last process closes it.
//
// # Layout, version 1
//
// The table schemas has the rows ('approvals', 1) and ('approval_decisions', 1). A
// file with another version is refused, and one without decisions gains their table.
// Times are Unix milliseconds.
//
// The table approvals has a row for each request:
//
//	id (primary key), digest (unique)     its id, and the hash on which retries join
//	server, grant_name, session           who is calling, and where
//	tool, arguments, rule, reason         the call, and why it needs approval
//	created, expires                      when it is live
//	status, decided_by, note              pending, approved or denied, and the verdict
//	size                                  the bytes that count towards the bounds
//
// The table approval_decisions has id, until and decision, which is the JSON of an
// [approval.Decision]. Those past their time are deleted when the next is recorded.
package sqlitequeue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/toolbailiff/bailiff/internal/sqlitedb"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

// Times are Unix milliseconds. The arguments come last, so that SQLite reads
// the other columns without walking through them.
var schema = sqlitedb.Schema{Name: "approvals", Version: 1, SQL: `
	CREATE TABLE approvals (
		id         TEXT NOT NULL PRIMARY KEY,
		digest     TEXT NOT NULL UNIQUE,
		size       INTEGER NOT NULL,
		created    INTEGER NOT NULL,
		expires    INTEGER NOT NULL,
		status     TEXT NOT NULL CHECK (status IN ('pending', 'approved', 'denied')),
		decided_by TEXT NOT NULL,
		note       TEXT NOT NULL,
		server     TEXT NOT NULL,
		grant_name TEXT NOT NULL,
		session    TEXT NOT NULL,
		tool       TEXT NOT NULL,
		rule       TEXT NOT NULL,
		reason     TEXT NOT NULL,
		arguments  TEXT NOT NULL
	) STRICT;
	CREATE INDEX approvals_by_expiry ON approvals (expires);
	CREATE INDEX approvals_by_grant ON approvals (server, grant_name, size);`}

const (
	columns    = "id, digest, created, expires, status, decided_by, note, server, grant_name, session, tool, rule, reason, arguments"
	selectLive = "SELECT " + columns + " FROM approvals WHERE expires > ?"
	selectHeld = "SELECT count(*), coalesce(sum(size), 0) FROM approvals"
)

// A Store is an [approval.DecisionStore] in a SQLite file. A change is on the disk
// before its method returns.
type Store struct{ db *sqlitedb.DB }

// Open opens the file at path, or creates it, private to its owner. A file that
// is corrupt or has a newer schema is refused and left as it is.
func Open(path string) (*Store, error) {
	db, err := sqlitedb.Open(path, schema, decisionsSchema)
	if err != nil {
		return nil, wrap(err)
	}
	// Long arguments fill whole pages, which SQLite otherwise frees as they are.
	_, err = sqlitedb.Read(context.Background(), db, func(tx *sqlitedb.Tx) (int64, error) {
		return tx.Exec("PRAGMA secure_delete = on")
	})
	if err != nil {
		return nil, wrap(errors.Join(err, db.Close()))
	}
	return &Store{db}, nil
}

// Close closes the file.
func (s *Store) Close() error { return wrap(s.db.Close()) }

// Add implements [approval.Store]. It also deletes the requests that have expired.
func (s *Store) Add(ctx context.Context, r approval.Request, bounds approval.Bounds) (approval.Request, error) {
	arguments := string(r.Arguments) // the transaction may outlive this call
	added, err := sqlitedb.Write(ctx, s.db, func(tx *sqlitedb.Tx) (approval.Request, error) {
		if _, err := tx.Exec("DELETE FROM approvals WHERE expires <= ?", r.Created.UnixMilli()); err != nil {
			return approval.Request{}, err
		}
		live, err := one(tx, selectLive+" AND digest = ?", r.Created.UnixMilli(), r.Digest)
		if !errors.Is(err, approval.ErrNotFound) {
			return live, err
		}
		if err := checkRoom(tx, r, bounds); err != nil {
			return approval.Request{}, err
		}
		_, err = tx.Exec("INSERT INTO approvals (size, "+columns+") VALUES (?, ?, ?, ?, ?, 'pending', '', '', ?, ?, ?, ?, ?, ?, ?)",
			r.Size(), r.ID, r.Digest, r.Created.UnixMilli(), r.Expires.UnixMilli(),
			r.Server, r.Grant, r.Session, r.Tool, r.Rule, r.Reason, arguments)
		return r, err
	})
	return added, wrap(err)
}

func checkRoom(tx *sqlitedb.Tx, r approval.Request, bounds approval.Bounds) error {
	var grant, total approval.Quota
	err := errors.Join(
		tx.Get(selectHeld+" WHERE server = ? AND grant_name = ? AND status = 'pending'", []any{r.Server, r.Grant}, &grant.Requests, &grant.Bytes),
		tx.Get(selectHeld, nil, &total.Requests, &total.Bytes))
	if err != nil || bounds.Grant.Admits(r, grant) && bounds.Total.Admits(r, total) {
		return err
	}
	return approval.ErrFull
}

// Get implements [approval.Store].
func (s *Store) Get(ctx context.Context, now time.Time, id string) (approval.Request, error) {
	r, err := sqlitedb.Read(ctx, s.db, func(tx *sqlitedb.Tx) (approval.Request, error) { return byID(tx, now, id) })
	return r, wrap(err)
}

// List implements [approval.Store].
func (s *Store) List(ctx context.Context, now time.Time) ([]approval.Request, error) {
	list, err := sqlitedb.Read(ctx, s.db, func(tx *sqlitedb.Tx) ([]approval.Request, error) {
		return all(tx, selectLive, now.UnixMilli())
	})
	return list, wrap(err)
}

// Decide implements [approval.Store].
func (s *Store) Decide(ctx context.Context, now time.Time, id string, v approval.Verdict, expires time.Time) (approval.Request, error) {
	decided, err := sqlitedb.Write(ctx, s.db, func(tx *sqlitedb.Tx) (approval.Request, error) {
		r, err := byID(tx, now, id)
		if err != nil {
			return r, err
		}
		if r.Status != approval.Pending {
			return r, approval.ErrDecided
		}
		r.Status, r.Verdict, r.Expires = v.Status(), v, expires
		_, err = tx.Exec("UPDATE approvals SET status = ?, decided_by = ?, note = ?, expires = ? WHERE id = ?",
			string(r.Status), v.By, v.Note, expires.UnixMilli(), id)
		return r, err
	})
	return decided, wrap(err)
}

// Remove implements [approval.Store].
func (s *Store) Remove(ctx context.Context, id string) error {
	_, err := sqlitedb.Write(ctx, s.db, func(tx *sqlitedb.Tx) (int64, error) {
		return tx.Exec("DELETE FROM approvals WHERE id = ?", id)
	})
	return wrap(err)
}

func byID(tx *sqlitedb.Tx, now time.Time, id string) (approval.Request, error) {
	return one(tx, selectLive+" AND id = ?", now.UnixMilli(), id)
}

func one(tx *sqlitedb.Tx, query string, args ...any) (approval.Request, error) {
	list, err := all(tx, query, args...)
	if err != nil {
		return approval.Request{}, err
	}
	if len(list) == 0 {
		return approval.Request{}, approval.ErrNotFound
	}
	return list[0], nil
}

func all(tx *sqlitedb.Tx, query string, args ...any) (list []approval.Request, err error) {
	err = tx.Each(query, args, func(row *sql.Rows) error {
		var r approval.Request
		var created, expires int64
		err := row.Scan(&r.ID, &r.Digest, &created, &expires, &r.Status, &r.Verdict.By, &r.Verdict.Note,
			&r.Server, &r.Grant, &r.Session, &r.Tool, &r.Rule, &r.Reason, (*[]byte)(&r.Arguments))
		r.Created, r.Expires = time.UnixMilli(created).UTC(), time.UnixMilli(expires).UTC()
		r.Verdict.Approved = r.Status == approval.Approved
		list = append(list, r)
		return err
	})
	return list, err
}

// wrap names this package in every error but those of the queue's own.
func wrap(err error) error {
	if err == nil || errors.Is(err, approval.ErrFull) || errors.Is(err, approval.ErrNotFound) || errors.Is(err, approval.ErrDecided) {
		return err
	}
	return fmt.Errorf("sqlitequeue: %w", err)
}
