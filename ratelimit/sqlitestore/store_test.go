package sqlitestore_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/sqlitestore"
	"github.com/toolbailiff/bailiff/ratelimit/storetest"
)

var start = time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") }

func open(tb testing.TB, path string, opts ...sqlitestore.Option) *sqlitestore.Store {
	store, err := sqlitestore.Open(path, opts...)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, store.Close()) })
	return store
}

// execute runs statements on a connection of its own, which it leaves open.
func execute(t *testing.T, path, statements string) *sql.DB {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	_, err = db.Exec(statements)
	require.NoError(t, err)
	return db
}

// hourly returns a request for n counters that may each hold 1 in an hour.
func hourly(now time.Time, name string, n int) ratelimit.Request {
	req := ratelimit.Request{Now: now, Owner: name}
	for i := range n {
		key := ratelimit.Key{Name: name, Subject: fmt.Sprint(i), Window: ratelimit.Sliding(time.Hour)}
		req.Charges = append(req.Charges, ratelimit.Charge{Key: key, Amount: 1, Max: 1})
	}
	return req
}

func reserve(t *testing.T, store ratelimit.Store, req ratelimit.Request) bool {
	t.Helper()
	ok, err := store.Reserve(t.Context(), req)
	require.NoError(t, err)
	return ok
}

func TestConforms(t *testing.T) {
	storetest.Run(t, func(t *testing.T, config storetest.Config) ratelimit.Store {
		return open(t, tempPath(t),
			sqlitestore.WithMaxCounters(config.MaxCounters), sqlitestore.WithMaxCountersPerOwner(config.MaxCountersPerOwner),
			sqlitestore.WithValueCaps(config.ValueCaps))
	})
}

func TestCountsAndTimeSurviveARestart(t *testing.T) {
	path := tempPath(t)
	store, first := open(t, path), hourly(start, "c", 1)
	require.True(t, reserve(t, store, first))
	require.NoError(t, store.Close())
	_, err := store.Reserve(t.Context(), hourly(start, "c", 1))
	require.ErrorContains(t, err, "closed")

	store = open(t, path)
	require.False(t, reserve(t, store, hourly(start, "c", 1)))
	require.NoError(t, store.Refund(t.Context(), start, first.Charges))
	require.True(t, reserve(t, store, hourly(start, "c", 1)))

	require.True(t, reserve(t, store, hourly(start.Add(-24*time.Hour), "d", 1)))
	require.False(t, reserve(t, store, hourly(start, "d", 1)), "a clock that came up wrong freed quota")
}

func TestTheFileDoesNotGrowWithExpiredCounters(t *testing.T) {
	path := tempPath(t)
	sizeAfter := func(from, to int) int64 {
		store := open(t, path)
		for hour := from; hour < to; hour++ {
			require.True(t, reserve(t, store, hourly(start.Add(time.Duration(hour)*time.Hour), fmt.Sprint(100+hour), 150)))
		}
		require.NoError(t, store.Close())
		info, err := os.Stat(path)
		require.NoError(t, err)
		return info.Size()
	}
	early := sizeAfter(0, 2)
	assert.LessOrEqual(t, sizeAfter(2, 12), early*5/4)

	var owners int
	require.NoError(t, execute(t, path, "").QueryRow("SELECT count(*) FROM counter_owners").Scan(&owners))
	assert.Equal(t, 1, owners)
}

func TestWhatChargesNothingWritesNothing(t *testing.T) {
	path := tempPath(t)
	store := open(t, path, sqlitestore.WithMaxCountersPerOwner(1))
	require.True(t, reserve(t, store, hourly(start, "c", 1)))
	before, err := os.Stat(path + "-wal")
	require.NoError(t, err)

	later := start.Add(time.Minute)
	require.False(t, reserve(t, store, hourly(later, "c", 1)))
	dry := hourly(later, "d", 1)
	dry.DryRun = true
	require.True(t, reserve(t, store, dry))
	_, err = store.Reserve(t.Context(), hourly(later, "d", 2))
	require.ErrorIs(t, err, ratelimit.ErrFull)

	after, err := os.Stat(path + "-wal")
	require.NoError(t, err)
	assert.Equal(t, before.Size(), after.Size())
}

func TestUsageSpansPages(t *testing.T) {
	store := open(t, tempPath(t))
	require.True(t, reserve(t, store, hourly(start, "c", 1001)))
	usage, err := store.Usage(t.Context(), start)
	require.NoError(t, err)
	assert.Equal(t, 1001, len(usage))
}

func TestALockedFileRefusesAndRecovers(t *testing.T) {
	path := tempPath(t)
	store := open(t, path)
	holder := execute(t, path, "BEGIN IMMEDIATE")
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	ok, err := store.Reserve(ctx, hourly(start, "c", 1))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.False(t, ok)

	require.NoError(t, holder.Close())
	assert.True(t, reserve(t, store, hourly(start, "c", 1)))
}

func TestDataThatCannotBeReadRefuses(t *testing.T) {
	path := tempPath(t)
	store, req := open(t, path), hourly(start, "c", 1)
	for _, entries := range []string{"x'01'", "x'7fffffffffffffff' || x'ffffffffffffffff' || x'0101010101010101'", "zeroblob(24)"} {
		require.True(t, reserve(t, store, req))
		execute(t, path, "UPDATE counters SET entries = CAST("+entries+" AS BLOB)")
		ok, err := store.Reserve(t.Context(), req)
		require.ErrorContains(t, err, "corrupt")
		require.False(t, ok)
		require.NoError(t, store.Reset(t.Context(), req.Charges[0].Key), "a reset mends it")
	}

	execute(t, path, "UPDATE schemas SET version = 2")
	_, err := sqlitestore.Open(path)
	assert.ErrorContains(t, err, "counters schema has version 2, which is newer")
}
