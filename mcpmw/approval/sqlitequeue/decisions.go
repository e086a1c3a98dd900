package sqlitequeue

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/toolbailiff/bailiff/internal/sqlitedb"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

// The decisions are a schema of their own, so that a build without them can
// share the file.
var decisionsSchema = sqlitedb.Schema{Name: "approval_decisions", Version: 1, SQL: `
	CREATE TABLE approval_decisions (
		id       TEXT NOT NULL PRIMARY KEY,
		until    INTEGER NOT NULL,
		decision TEXT NOT NULL
	) STRICT;
	CREATE INDEX approval_decisions_by_age ON approval_decisions (until);`}

const selectKept = "SELECT decision FROM approval_decisions WHERE until > ?"

// Record implements [approval.DecisionStore].
func (s *Store) Record(ctx context.Context, now time.Time, d approval.Decision, was approval.Outcome, until time.Time, keep int) (approval.Decision, error) {
	standing, err := sqlitedb.Write(ctx, s.db, func(tx *sqlitedb.Tx) (approval.Decision, error) {
		found, err := decisions(tx, selectKept+" AND id = ?", now.UnixMilli(), d.ID)
		switch {
		case err != nil:
			return d, err
		case len(found) == 0:
			return d, addDecision(tx, now, d, until, keep)
		case found[0].Outcome != was:
			return found[0], nil
		}
		kept := found[0]
		kept.Outcome, kept.Ended, kept.WithdrawnBy = d.Outcome, d.Ended, d.WithdrawnBy
		encoded, err := json.Marshal(kept)
		if err == nil {
			_, err = tx.Exec("UPDATE approval_decisions SET decision = ? WHERE id = ?", string(encoded), d.ID)
		}
		return kept, err
	})
	return standing, wrap(err)
}

func addDecision(tx *sqlitedb.Tx, now time.Time, d approval.Decision, until time.Time, keep int) error {
	if _, err := byID(tx, now, d.ID); err != nil {
		return err
	}
	encoded, err := json.Marshal(d)
	if err != nil {
		return err
	}
	if _, err := tx.Exec("INSERT OR REPLACE INTO approval_decisions VALUES (?, ?, ?)", d.ID, until.UnixMilli(), string(encoded)); err != nil {
		return err
	}
	_, err = tx.Exec(`DELETE FROM approval_decisions WHERE until <= ?1
		OR id IN (SELECT id FROM approval_decisions ORDER BY until DESC LIMIT -1 OFFSET ?2)
		AND id NOT IN (SELECT id FROM approvals WHERE expires > ?1)`, now.UnixMilli(), keep)
	return err
}

// Decisions implements [approval.DecisionStore].
func (s *Store) Decisions(ctx context.Context, now time.Time) ([]approval.Decision, error) {
	list, err := sqlitedb.Read(ctx, s.db, func(tx *sqlitedb.Tx) ([]approval.Decision, error) {
		return decisions(tx, selectKept, now.UnixMilli())
	})
	return list, wrap(err)
}

func decisions(tx *sqlitedb.Tx, query string, args ...any) (list []approval.Decision, err error) {
	err = tx.Each(query, args, func(row *sql.Rows) error {
		var encoded []byte
		if err := row.Scan(&encoded); err != nil {
			return err
		}
		list = append(list, approval.Decision{})
		return json.Unmarshal(encoded, &list[len(list)-1])
	})
	return list, err
}
