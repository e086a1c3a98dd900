package sqlitequeue_test

import (
	"database/sql"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/queuetest"
	"github.com/toolbailiff/bailiff/mcpmw/approval/sqlitequeue"
)

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") }

func open(t *testing.T, path string) *sqlitequeue.Store {
	t.Helper()
	store, err := sqlitequeue.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func TestConforms(t *testing.T) {
	queuetest.Run(t, func(t *testing.T) approval.Store { return open(t, newPath(t)) })
}

func TestOpensTheFrozenSample(t *testing.T) {
	path := newPath(t)
	require.NoError(t, os.WriteFile(path, testenv.Sample(t, "approvals-v1.sqlite"), 0o600))
	var want []approval.Request
	require.NoError(t, json.Unmarshal(testenv.Sample(t, "approvals-v1.json"), &want))
	q := approval.NewQueue(approval.WithStore(open(t, path)), approval.WithClock(func() time.Time { return want[2].Created }),
		approval.WithBounds(approval.Bounds{Grant: approval.Quota{Requests: 1}}))

	got, err := q.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, got)
	retry, err := q.Submit(t.Context(), want[0])
	require.NoError(t, err)
	assert.Equal(t, want[0], retry)
	retry.Digest = "another"
	_, err = q.Submit(t.Context(), retry)
	assert.ErrorIs(t, err, approval.ErrFull)
}

func TestConnectionsToOneFileAgreeOnOneVerdict(t *testing.T) {
	path := newPath(t)
	var verdicts atomic.Int32
	var racing sync.WaitGroup
	for i := range 4 {
		q := approval.NewQueue(approval.WithStore(open(t, path)), approval.WithStoreTimeout(time.Minute))
		racing.Go(func() {
			for call := range 10 {
				r, err := q.Submit(t.Context(), approval.Request{Digest: strconv.Itoa(call)})
				assert.NoError(t, err)
				if _, err = q.Decide(t.Context(), r.ID, approval.Verdict{By: strconv.Itoa(i)}); err == nil {
					verdicts.Add(1)
				} else {
					assert.ErrorIs(t, err, approval.ErrDecided)
				}
			}
		})
	}
	racing.Wait()
	assert.EqualValues(t, 10, verdicts.Load())
}

func TestTheFileDoesNotGrowWithExpiredRequests(t *testing.T) {
	path, now := newPath(t), time.Now()
	store := open(t, path)
	q := approval.NewQueue(approval.WithStore(store), approval.WithClock(func() time.Time { return now }))
	for i := range 40 {
		now = now.Add(time.Hour)
		_, err := q.Submit(t.Context(), approval.Request{Digest: strconv.Itoa(i), Reason: strings.Repeat("x", 100_000)})
		require.NoError(t, err)
	}
	require.NoError(t, store.Close())
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(300_000))
}

func TestARemovedRequestLeavesNoArgumentsInTheFile(t *testing.T) {
	path := newPath(t)
	store := open(t, path)
	q := approval.NewQueue(approval.WithStore(store))
	r, err := q.Submit(t.Context(), approval.Request{Digest: "a", Arguments: []byte(`{"text": "` + strings.Repeat("hunter2 ", 5000) + `"}`)})
	require.NoError(t, err)
	_, err = q.Decide(t.Context(), r.ID, approval.Verdict{Approved: true, By: "ada"})
	require.NoError(t, err)
	require.NoError(t, q.Remove(t.Context(), r.ID))
	require.NoError(t, store.Close())

	file, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Zero(t, strings.Count(string(file), "hunter2"))
}

func TestALockedFileFailsInTimeAndRecovers(t *testing.T) {
	path := newPath(t)
	store := open(t, path)
	other, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer other.Close()
	lock, err := other.Begin()
	require.NoError(t, err)
	_, err = lock.Exec("DELETE FROM approvals")
	require.NoError(t, err)

	hasty := approval.NewQueue(approval.WithStore(store), approval.WithStoreTimeout(20*time.Millisecond))
	_, err = hasty.Submit(t.Context(), approval.Request{Digest: "a"})
	require.ErrorContains(t, err, "deadline exceeded")

	require.NoError(t, lock.Rollback())
	_, err = approval.NewQueue(approval.WithStore(store)).Submit(t.Context(), approval.Request{Digest: "a"})
	require.NoError(t, err)
}

func TestANewerSchemaIsRefused(t *testing.T) {
	path := newPath(t)
	require.NoError(t, open(t, path).Close())
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.Exec("UPDATE schemas SET version = 2 WHERE name = 'approvals'")
	require.NoError(t, err)
	require.NoError(t, db.Close())

	_, err = sqlitequeue.Open(path)
	assert.ErrorContains(t, err, "approvals schema has version 2, which is newer")
}

func TestOpensTheFrozenDecisions(t *testing.T) {
	path := newPath(t)
	require.NoError(t, os.WriteFile(path, testenv.Sample(t, "decisions-v1.sqlite"), 0o600))
	var want []approval.Decision
	require.NoError(t, json.Unmarshal(testenv.Sample(t, "decisions-v1.json"), &want))
	q := approval.NewQueue(approval.WithStore(open(t, path)), approval.WithClock(func() time.Time { return want[0].Decided.Add(time.Hour) }))

	got, err := q.Decisions(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
