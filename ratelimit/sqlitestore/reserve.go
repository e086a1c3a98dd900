package sqlitestore

import (
	"time"

	"github.com/toolbailiff/bailiff/internal/sqlitedb"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// A request deletes sweepBatch expired counters in passing. At a cap it deletes
// up to maxSweeps batches to find room, which keeps the transaction short.
const sweepBatch, maxSweeps = 128, 32

// A reservation is the transaction of one request.
type reservation struct {
	*stored.Request
	config

	// full is the answer at a cap. It is not the transaction's error, since
	// what has been swept must stay deleted.
	full error

	tx  *sqlitedb.Tx
	now int64 // the request's time, or the store's if that is later

	freedValues bool
}

func (r *reservation) run(tx *sqlitedb.Tx) (ok bool, err error) {
	var latest, firstFree int64
	const state = "SELECT latest, ifnull((SELECT min(held) FROM counters), 0) FROM counter_state"
	if err := tx.Get(state, nil, &latest, &firstFree); err != nil {
		return false, err
	}
	r.Now = r.Time()
	r.tx, r.now = tx, max(r.Now.UnixNano(), latest)

	counters := make([]counter, len(r.Charges))
	ok, charged, created := true, 0, 0
	for i := range r.Charges {
		c := &r.Charges[i]
		if counters[i], err = r.answer(c); err != nil {
			return false, err
		}
		ok = ok && c.Fits()
		if c.Amount > 0 {
			charged++
			if !counters[i].exists() {
				created++
			}
		}
	}
	sets, adds := make([]valueSet, len(r.Values)), false
	for i := range r.Values {
		var holds bool
		if sets[i], holds, err = r.lookUp(&r.Values[i]); err != nil {
			return false, err
		}
		ok, adds = ok && holds, adds || r.Adds(i)
	}
	if !ok || !adds && (charged == 0 || r.DryRun && created == 0) {
		return ok, nil // nothing is written, so nothing waits for the disk
	}

	sweeps := firstFree != 0 && firstFree <= r.now
	if created > 0 || sweeps {
		err = r.makeRoom(created)
	}
	if adds && err == nil {
		err = r.makeRoomForSets(sets)
	}
	writes := r.full == nil && !r.DryRun
	if err == nil && (writes || sweeps || r.freedValues) {
		_, err = tx.Exec("UPDATE counter_state SET latest = ?", r.now)
	}
	if err == nil && writes {
		err = r.write(counters, sets)
	}
	return r.full == nil, err
}

func (r *reservation) write(counters []counter, sets []valueSet) error {
	for i := range counters {
		if err := r.charge(&r.Charges[i], &counters[i]); err != nil {
			return err
		}
	}
	for i := range sets {
		if !r.Adds(i) {
			continue
		}
		if err := r.keep(&r.Values[i], &sets[i], r.Dropped[i]); err != nil {
			return err
		}
	}
	return nil
}

// answer reads the charge's counter, and says how the charge stands with it.
func (r *reservation) answer(c *ratelimit.Charge) (counter, error) {
	found, err := load(r.tx, &c.Key)
	if found.held <= r.now {
		found = counter{key: found.key}
	}
	found.tally.Expire(r.now)
	c.Used, c.RetryAfter, c.Receipt = ratelimit.Amount(found.tally.Used()), 0, 0
	if c.Amount <= c.Max {
		c.RetryAfter = found.tally.Wait(r.Now.UnixNano(), int64(c.Min), int64(min(c.Max, ratelimit.MaxAmount)-c.Amount))
	}
	return found, err
}

// makeRoom deletes expired counters, and sets r.full unless n new ones fit.
func (r *reservation) makeRoom(n int) error {
	const sweep = "DELETE FROM counters WHERE key IN (SELECT key FROM counters WHERE held <= ? LIMIT ?)"
	const count = "SELECT live, ifnull((SELECT live FROM counter_owners WHERE owner = ?), 0) FROM counter_state"
	batch := sweepBatch + n // always more than is added
	for range maxSweeps {
		deleted, err := r.tx.Exec(sweep, r.now, batch)
		if err != nil || n == 0 {
			return err
		}
		var inAll, forOwner int
		if err := r.tx.Get(count, []any{stored.Owner(r.Owner)}, &inAll, &forOwner); err != nil {
			return err
		}
		switch {
		case forOwner+n > r.caps.PerOwner:
			r.full = r.caps.OwnerFull()
		case inAll+n > r.caps.InAll:
			r.full = r.caps.StoreFull()
		default:
			r.full = nil
		}
		if r.full == nil || deleted < int64(batch) {
			break
		}
	}
	return nil
}

func (r *reservation) charge(c *ratelimit.Charge, to *counter) error {
	if c.Amount == 0 {
		return nil
	}
	var sliding time.Duration
	if c.Key.Window.Period() == 0 {
		sliding = c.Key.Window.Length()
	}
	expires := c.Key.Window.Expiry(time.Unix(0, r.now)).UnixNano()
	c.Receipt = to.tally.Add(int64(c.Amount), expires, sliding)

	switch {
	case !to.exists():
		return to.create(r.tx, stored.Owner(r.Owner), expires)
	case expires <= to.held:
		return to.update(r.tx)
	default:
		// Hold it a slot longer than need be, so that most charges leave the index alone.
		return to.extend(r.tx, expires+int64(sliding/tally.Slots))
	}
}

// A counter is a row of the table counters.
type counter struct {
	key   string
	held  int64
	tally tally.Tally
}

func load(tx *sqlitedb.Tx, key *ratelimit.Key) (counter, error) {
	c := counter{key: stored.Key(key)}
	var entries []byte
	err := tx.Get("SELECT held, entries FROM counters WHERE key = ?", []any{c.key}, &c.held, &entries)
	if unlessNoRows(err) == nil {
		c.tally, err = tally.Parse(entries)
	}
	return c, err
}

func (c *counter) exists() bool { return c.held != 0 }

func (c *counter) create(tx *sqlitedb.Tx, owner string, held int64) error {
	// An expired row may be in the way, and REPLACE would skip its trigger.
	if _, err := tx.Exec("DELETE FROM counters WHERE key = ?", c.key); err != nil {
		return err
	}
	_, err := tx.Exec("INSERT INTO counters VALUES (?, ?, ?, ?)", c.key, owner, held, c.tally.Bytes())
	return err
}

func (c *counter) update(tx *sqlitedb.Tx) error {
	_, err := tx.Exec("UPDATE counters SET entries = ? WHERE key = ?", c.tally.Bytes(), c.key)
	return err
}

func (c *counter) extend(tx *sqlitedb.Tx, held int64) error {
	_, err := tx.Exec("UPDATE counters SET entries = ?, held = ? WHERE key = ?", c.tally.Bytes(), held, c.key)
	return err
}
