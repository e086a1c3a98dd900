package sqlitedb

import (
	"context"
	"database/sql"
)

// A Tx runs statements within a transaction. Each query's text is prepared once
// and kept, so it must be a constant.
type Tx struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func (tx *Tx) run(begin string, body func(*Tx) error) error {
	if _, err := tx.Exec(begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_, _ = tx.Exec("ROLLBACK") // fails only if SQLite has rolled back itself
		}
	}()
	if err := body(tx); err != nil {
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
