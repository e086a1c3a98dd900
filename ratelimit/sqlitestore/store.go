package sqlitestore

import (
	"context"
	"database/sql"
	_ "embed" // the schemas
	"fmt"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/internal/sqlitedb"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/kept"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

var (
	//go:embed schema.sql
	countersSQL string
	//go:embed values.sql
	valuesSQL string
)

// A Store is a [ratelimit.ValueStore] and a [ratelimit.Inspector] in a file. A
// charge is on the disk before Reserve returns. Every method returns when its
// context ends, even if another process holds the file, and fails once the file
// or its log has been deleted or replaced.
type Store struct {
	db *sqlitedb.DB
	config
}

type config struct {
	caps      stored.Caps
	valueCaps kept.Caps
}

// An Option configures a [Store]. A cap that is not positive leaves room for no
// counter.
type Option func(*config)

// WithMaxCounters caps the live counters in the file. The default is 2,000,000.
func WithMaxCounters(n int) Option { return func(c *config) { c.caps.InAll = n } }

// WithMaxCountersPerOwner caps the live counters that requests with one Owner
// have created. The default is 20,000.
func WithMaxCountersPerOwner(n int) Option { return func(c *config) { c.caps.PerOwner = n } }

// WithValueCaps caps the remembered values.
func WithValueCaps(caps ratelimit.ValueCaps) Option {
	return func(c *config) { c.valueCaps = kept.Caps(caps) }
}

// Open opens the file at path, creating it and its folder if need be, and makes
// it private to its owner. The file must be on a local disk, and may be the one
// that holds the approval queue. A file that is corrupt, comes from a newer
// version or belongs to another program is refused and left as it is.
func Open(path string, opts ...Option) (*Store, error) {
	db, err := sqlitedb.Open(path,
		sqlitedb.Schema{Name: "counters", Version: 1, SQL: countersSQL},
		sqlitedb.Schema{Name: "values", Version: 1, SQL: valuesSQL})
	if err != nil {
		return nil, wrap(err)
	}
	s := &Store{db: db, config: config{caps: stored.DefaultCaps()}}
	for _, opt := range opts {
		opt(&s.config)
	}
	s.valueCaps = s.valueCaps.WithDefaults()
	return s, nil
}

// Close closes the file. Later calls fail.
func (s *Store) Close() error { return wrap(s.db.Close()) }

// Reserve implements [ratelimit.Store]. A request whose context ends while it
// is being committed is undone at once.
func (s *Store) Reserve(ctx context.Context, req ratelimit.Request) (bool, error) {
	if err := req.Validate(); err != nil {
		return false, err
	}
	if len(req.Charges)+len(req.Values) == 0 {
		return true, nil
	}
	r := &reservation{Request: stored.Copy(req), config: s.config}
	ok, err := sqlitedb.WriteOrUndo(ctx, s.db, r.run, func(tx *sqlitedb.Tx) error { return undo(tx, r.Charges, r.Values) })
	if err != nil {
		return false, wrap(err)
	}
	r.Answer(req)
	return ok, r.full
}

// Refund implements [ratelimit.Store].
func (s *Store) Refund(ctx context.Context, now time.Time, charges []ratelimit.Charge) error {
	return s.Undo(ctx, ratelimit.Request{Now: now, Charges: charges})
}

// Undo implements [ratelimit.ValueStore].
func (s *Store) Undo(ctx context.Context, req ratelimit.Request) error {
	if len(req.Charges)+len(req.Values) == 0 {
		return nil
	}
	charges, sets := slices.Clone(req.Charges), slices.Clone(req.Values) // the transaction may outlive this call
	for i := range sets {
		sets[i].Kept = slices.Clone(sets[i].Kept)
	}
	_, err := sqlitedb.Write(ctx, s.db, func(tx *sqlitedb.Tx) (bool, error) { return true, undo(tx, charges, sets) })
	return wrap(err)
}

func undo(tx *sqlitedb.Tx, charges []ratelimit.Charge, sets []ratelimit.ValueSet) error {
	for _, c := range charges {
		if c.Receipt == 0 {
			continue
		}
		counter, err := load(tx, &c.Key)
		if err == nil && counter.exists() {
			counter.tally.Refund(c.Receipt, int64(c.Amount))
			err = counter.update(tx)
		}
		if err != nil {
			return err
		}
	}
	for i := range sets {
		if err := undoValues(tx, &sets[i]); err != nil {
			return err
		}
	}
	return nil
}

// Usage implements [ratelimit.Inspector]. It reads a page at a time, so that
// charges do not wait for it.
func (s *Store) Usage(ctx context.Context, now time.Time) ([]ratelimit.Usage, error) {
	const query = "SELECT key, entries, (SELECT max(latest, ?2) FROM counter_state) FROM counters WHERE key > ?1 ORDER BY key LIMIT 1000"
	return list(ctx, s.db, query, now, func(row *sql.Rows, key *string) (u ratelimit.Usage, inUse bool, err error) {
		var entries []byte
		var at int64
		if err := row.Scan(key, &entries, &at); err != nil {
			return u, false, err
		}
		if u.Key, err = stored.ParseKey(*key); err != nil {
			return u, false, err
		}
		t, err := tally.Parse(entries)
		used, expires := t.UsedAt(at)
		u.Used, u.Expires = ratelimit.Amount(used), time.Unix(0, expires).UTC()
		return u, used > 0, err
	})
}

// list runs a query for one page after another, with the last key so far and the
// time as its arguments. It returns the items that scan says are in use.
func list[T any](ctx context.Context, db *sqlitedb.DB, query string, now time.Time,
	scan func(row *sql.Rows, key *string) (item T, inUse bool, err error),
) ([]T, error) {
	var items []T
	for after := ""; ; {
		last, err := sqlitedb.Read(ctx, db, func(tx *sqlitedb.Tx) (last string, err error) {
			err = tx.Each(query, []any{after, now.UnixNano()}, func(row *sql.Rows) error {
				item, inUse, err := scan(row, &last)
				if inUse {
					items = append(items, item)
				}
				return err
			})
			return last, err
		})
		if err != nil {
			return nil, wrap(err)
		}
		if after = last; last == "" {
			return items, nil
		}
	}
}

// Reset implements [ratelimit.Inspector].
func (s *Store) Reset(ctx context.Context, key ratelimit.Key) error {
	_, err := sqlitedb.Write(ctx, s.db, func(tx *sqlitedb.Tx) (int64, error) {
		if err := deleteSet(tx, stored.Key(&key)); err != nil {
			return 0, err
		}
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
