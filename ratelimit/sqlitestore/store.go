// Package sqlitestore keeps counters in a SQLite file, so that they survive
// restarts and are shared by the processes of one machine. It needs no cgo.
package sqlitestore

import (
	"context"
	"database/sql"
	_ "embed" // the schema
	"fmt"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/internal/sqlitedb"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

//go:embed schema.sql
var schema string

const schemaVersion = 1

// A Store is a [ratelimit.Store] and a [ratelimit.Inspector] in a file. A
// charge is on the disk before Reserve returns. Every method returns when its
// context ends, even if another process holds the file.
type Store struct {
	db *sqlitedb.DB
	config
}

type config struct{ caps stored.Caps }

// An Option configures a [Store]. A cap that is not positive leaves room for no
// counter.
type Option func(*config)

// WithMaxCounters caps the live counters in the file. The default is 2,000,000.
func WithMaxCounters(n int) Option { return func(c *config) { c.caps.InAll = n } }

// WithMaxCountersPerOwner caps the live counters that requests with one Owner
// have created. The default is 20,000.
func WithMaxCountersPerOwner(n int) Option { return func(c *config) { c.caps.PerOwner = n } }

// Open opens the file at path, creating it and its folder if need be, and makes
// it private to its owner. The file must be on a local disk, and may be the one
// that holds the approval queue. A file that is corrupt, comes from a newer
// version or belongs to another program is refused and left as it is.
func Open(path string, opts ...Option) (*Store, error) {
	db, err := sqlitedb.Open(path, sqlitedb.Schema{Name: "counters", Version: schemaVersion, SQL: schema})
	if err != nil {
		return nil, wrap(err)
	}
	s := &Store{db: db, config: config{caps: stored.DefaultCaps()}}
	for _, opt := range opts {
		opt(&s.config)
	}
	return s, nil
}

// Close closes the file. Later calls fail.
func (s *Store) Close() error { return wrap(s.db.Close()) }

// Reserve implements [ratelimit.Store].
func (s *Store) Reserve(ctx context.Context, req ratelimit.Request) (bool, error) {
	if err := req.Validate(); err != nil {
		return false, err
	}
	if len(req.Charges) == 0 {
		return true, nil
	}
	r := &reservation{Request: req, caps: s.caps}
	r.Charges = slices.Clone(req.Charges) // the transaction may outlive this call
	ok, err := sqlitedb.Write(ctx, s.db, r.run)
	if err != nil {
		return false, wrap(err)
	}
	copy(req.Charges, r.Charges)
	return ok, r.full
}

// Refund implements [ratelimit.Store].
func (s *Store) Refund(ctx context.Context, _ time.Time, charges []ratelimit.Charge) error {
	if len(charges) == 0 {
		return nil
	}
	charges = slices.Clone(charges)
	_, err := sqlitedb.Write(ctx, s.db, func(tx *sqlitedb.Tx) (done bool, err error) {
		for _, c := range charges {
			counter, err := load(tx, &c.Key)
			if err == nil && counter.exists() {
				counter.tally.Refund(c.Receipt, int64(c.Amount))
				err = counter.update(tx)
			}
			if err != nil {
				return false, err
			}
		}
		return true, nil
	})
	return wrap(err)
}

// Usage implements [ratelimit.Inspector]. It reads a page at a time, so that
// charges do not wait for it.
func (s *Store) Usage(ctx context.Context, now time.Time) ([]ratelimit.Usage, error) {
	var list []ratelimit.Usage
	for after := ""; ; {
		page, err := sqlitedb.Read(ctx, s.db, func(tx *sqlitedb.Tx) (usagePage, error) { return readPage(tx, after, now) })
		if err != nil {
			return nil, wrap(err)
		}
		if page.last == "" {
			return list, nil
		}
		list, after = append(list, page.usage...), page.last
	}
}

type usagePage struct {
	usage []ratelimit.Usage
	last  string // the last key that was read
}

func readPage(tx *sqlitedb.Tx, after string, now time.Time) (page usagePage, err error) {
	const query = "SELECT key, entries, (SELECT latest FROM counter_state) FROM counters WHERE key > ? ORDER BY key LIMIT 1000"
	err = tx.Each(query, []any{after}, func(row *sql.Rows) error {
		var entries []byte
		var latest int64
		if err := row.Scan(&page.last, &entries, &latest); err != nil {
			return err
		}
		key, err := stored.ParseKey(page.last)
		if err != nil {
			return err
		}
		t, err := tally.Parse(entries)
		if used, expires := t.UsedAt(max(now.UnixNano(), latest)); used > 0 {
			page.usage = append(page.usage, ratelimit.Usage{Key: key, Used: ratelimit.Amount(used), Expires: time.Unix(0, expires).UTC()})
		}
		return err
	})
	return page, err
}

// Reset implements [ratelimit.Inspector].
func (s *Store) Reset(ctx context.Context, key ratelimit.Key) error {
	_, err := sqlitedb.Write(ctx, s.db, func(tx *sqlitedb.Tx) (int64, error) {
		return tx.Exec("DELETE FROM counters WHERE key = ?", stored.Key(&key))
	})
	return wrap(err)
}

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlitestore: %w", err)
}
