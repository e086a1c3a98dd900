package sqlitestore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/toolbailiff/bailiff/internal/sqlitedb"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/kept"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// A valueSet is a row of the table value_sets. Its ID is 0 if there is none.
type valueSet struct {
	kept.Set
	key, owner string
	size       int
}

func loadSet(tx *sqlitedb.Tx, key *ratelimit.Key) (valueSet, error) {
	s := valueSet{key: stored.Key(key)}
	err := tx.Get("SELECT id, owner, size, held, dropped_until, last_kept, source FROM value_sets WHERE key = ?", []any{s.key},
		&s.ID, &s.owner, &s.size, &s.Held, &s.DroppedUntil, &s.LastKept, &s.Source)
	return s, unlessNoRows(err)
}

func (s *valueSet) save(tx *sqlitedb.Tx) error {
	_, err := tx.Exec(`INSERT INTO value_sets VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, CAST(?8 AS BLOB))
		ON CONFLICT DO UPDATE SET size = ?4, held = ?5, dropped_until = ?6, last_kept = ?7, source = excluded.source`,
		s.key, s.ID, s.owner, s.size, s.Held, s.DroppedUntil, s.LastKept, s.Source)
	return err
}

func deleteSet(tx *sqlitedb.Tx, key string) error {
	_, err := tx.Exec("DELETE FROM value_sets WHERE key = ?", key)
	return err
}

func (s *valueSet) loadValue(tx *sqlitedb.Tx, hash ratelimit.Hash) (v kept.Value, known bool, err error) {
	err = tx.Get("SELECT expires, earlier, keeps FROM kept_values WHERE set_id = ? AND hash = ?", []any{s.ID, hash[:]},
		&v.Expires, &v.Earlier, &v.Keeps)
	return v, err == nil, unlessNoRows(err)
}

func (s *valueSet) saveValue(tx *sqlitedb.Tx, hash ratelimit.Hash, v kept.Value) error {
	_, err := tx.Exec("REPLACE INTO kept_values VALUES (?, ?, ?, ?, ?)", s.ID, hash[:], v.Expires, v.Earlier, v.Keeps)
	return err
}

func unlessNoRows(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// lookUp fills in the answers of a set, and reports whether its lookups hold.
func (r *reservation) lookUp(s *ratelimit.ValueSet) (set valueSet, ok bool, err error) {
	if set, err = loadSet(r.tx, &s.Key); err != nil {
		return set, false, err
	}
	if set.Held > r.now {
		s.LastSource, s.LastKept = set.Source, time.Unix(0, set.LastKept).UTC()
	}
	ok = true
	for i := range s.Lookups {
		l := &s.Lookups[i]
		switch value, _, err := set.loadValue(r.tx, l.Value); {
		case err != nil:
			return set, false, err
		case value.Expires > r.now:
			l.Found = ratelimit.Present
		case set.DroppedUntil > r.now:
			l.Found = ratelimit.MaybeDropped
		default:
			l.Found = ratelimit.Absent
		}
		ok = ok && l.Holds()
	}
	return set, ok, nil
}

// makeRoomForSets deletes what has expired, and sets r.full unless the new sets
// fit. It does so too rather than drop values for which later sweeps have room.
func (r *reservation) makeRoomForSets(sets []valueSet) error {
	var needed kept.Count
	for i := range sets {
		if !r.Adds(i) {
			continue
		}
		if err := r.expire(&sets[i]); err != nil {
			return err
		}
		if needed.Values += len(r.Values[i].Keep); sets[i].ID == 0 {
			needed.Sets++
		}
	}
	more, err := r.sweepSets(sweepBatch + needed.Sets)
	if err != nil {
		return err
	}
	room, err := r.roomFor(stored.Owner(r.Owner))
	if room.Sets < needed.Sets || more && room.Values < needed.Values {
		r.full = stored.ErrNoRoomForSet
	}
	return err
}

// expire deletes what has expired of a set: some values, or the whole.
func (r *reservation) expire(s *valueSet) error {
	if s.ID == 0 {
		return nil
	}
	if s.Held <= r.now {
		*s, r.freedValues = valueSet{key: s.key}, true
		return deleteSet(r.tx, s.key)
	}
	deleted, err := r.tx.Exec("DELETE FROM kept_values WHERE set_id = ? AND expires <= ?", s.ID, r.now)
	if err != nil || deleted == 0 {
		return err
	}
	s.size, r.freedValues = s.size-int(deleted), true
	return s.save(r.tx)
}

// sweepSets deletes up to limit expired sets, or as many values as one set may
// have, and reports whether it stopped there.
func (r *reservation) sweepSets(limit int) (more bool, err error) {
	for values := 0; limit > 0 && values < ratelimit.MaxValuesPerSet; limit-- {
		var key string
		var size int
		if err := r.tx.Get("SELECT key, size FROM value_sets WHERE held <= ? ORDER BY held LIMIT 1", []any{r.now}, &key, &size); err != nil {
			return false, unlessNoRows(err)
		}
		if err := deleteSet(r.tx, key); err != nil {
			return false, err
		}
		values, r.freedValues = values+size, true
	}
	return true, nil
}

func (r *reservation) roomFor(owner string) (kept.Count, error) {
	const query = "SELECT sets, size FROM value_owners WHERE owner = ?"
	var own, all kept.Count
	err := errors.Join(
		unlessNoRows(r.tx.Get(query, []any{owner}, &own.Sets, &own.Values)),
		unlessNoRows(r.tx.Get(query, []any{""}, &all.Sets, &all.Values)))
	return r.valueCaps.Room(own, all), err
}

// keep adds to a set that has no expired values.
func (r *reservation) keep(s *ratelimit.ValueSet, set *valueSet, dropped bool) error {
	if set.ID == 0 {
		set.ID, set.owner = tally.NewID(), stored.Owner(r.Owner)
	}
	room, err := r.roomFor(set.owner)
	if err != nil {
		return err
	}
	most := min(ratelimit.MaxValuesPerSet, set.size+room.Values)
	s.Expires, s.Receipt = s.Key.Window.Expiry(time.Unix(0, r.now)), set.ID
	for _, hash := range s.Keep {
		value, known, err := set.loadValue(r.tx, hash)
		switch {
		case err != nil:
			return err
		case known:
		case set.size < most:
			set.size++
		default:
			dropped = true
			continue
		}
		if err := set.saveValue(r.tx, hash, value.Keep(s.Expires.UnixNano())); err != nil {
			return err
		}
		s.Kept = append(s.Kept, hash)
	}
	set.Add(s.Source, r.now, s.Expires.UnixNano(), dropped)
	return set.save(r.tx)
}

// undoValues leaves a value that is no longer kept as a row that has expired.
func undoValues(tx *sqlitedb.Tx, s *ratelimit.ValueSet) error {
	var latest int64
	set, err := loadSet(tx, &s.Key)
	if err == nil {
		err = tx.Get("SELECT latest FROM counter_state", nil, &latest)
	}
	if err != nil || set.ID != s.Receipt || s.Expires.UnixNano() <= latest {
		return err
	}
	for _, hash := range s.Kept {
		value, known, err := set.loadValue(tx, hash)
		if known {
			err = set.saveValue(tx, hash, value.Undo(s.Expires.UnixNano()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ValueUsage implements [ratelimit.ValueStore]. It reads a page at a time, so
// that charges do not wait for it.
func (s *Store) ValueUsage(ctx context.Context, now time.Time) ([]ratelimit.ValueUsage, error) {
	const query = `SELECT key, at, dropped_until,
			(SELECT count(*) FROM kept_values WHERE set_id = id AND expires > at),
			(SELECT ifnull(max(expires), 0) FROM kept_values WHERE set_id = id)
		FROM value_sets, (SELECT max(latest, ?2) AS at FROM counter_state) WHERE key > ?1 ORDER BY key LIMIT 100`
	return list(ctx, s.db, query, now, func(row *sql.Rows, key *string) (u ratelimit.ValueUsage, inUse bool, err error) {
		var at, droppedUntil, expires int64
		if err = row.Scan(key, &at, &droppedUntil, &u.Values, &expires); err == nil {
			u.Key, err = stored.ParseKey(*key)
		}
		u.Expires, u.DroppedUntil = kept.TimeAfter(at, expires), kept.TimeAfter(at, droppedUntil)
		return u, u.Values > 0 || droppedUntil > at, err
	})
}
