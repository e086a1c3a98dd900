package storee2e

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval/sqlitequeue"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// eachStalledStore gives test a way to stall its store.
func eachStalledStore(t *testing.T, test func(t *testing.T, l location, stall func() (resume func()))) {
	t.Run("SQLite", func(t *testing.T) {
		l := location{File: filepath.Join(t.TempDir(), "state.db")}
		test(t, l, func() func() {
			holder, err := sql.Open("sqlite", l.File)
			require.NoError(t, err)
			_, err = holder.Exec("PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE")
			require.NoError(t, err)
			return func() { assert.NoError(t, holder.Close()) }
		})
	})
	t.Run("Redis", func(t *testing.T) {
		server := redistest.Start(t)
		test(t, location{Node: server.Addr}, server.Stall)
	})
}

func TestAChargeIsDatedWhenTheStoreTakesIt(t *testing.T) {
	eachStalledStore(t, func(t *testing.T, l location, stall func() func()) {
		s, resume := l.store(t), stall()
		var resumed atomic.Int64
		time.AfterFunc(50*time.Millisecond, func() { // real time, since Redis has a clock of its own
			resumed.Store(time.Now().UnixMicro())
			resume()
		})
		charges := []ratelimit.Charge{{Key: contacts, Amount: 1, Max: 1}}
		require.True(t, reserve(t, s, ratelimit.Request{Now: time.Now(), Clock: time.Now, Charges: charges}))
		usage, err := s.Usage(t.Context(), time.Now())
		require.NoError(t, err)
		assert.GreaterOrEqual(t, usage[0].Expires.Add(-time.Hour).UnixMicro(), resumed.Load())
	})
}

func TestCallsThatGaveUpAreNotCharged(t *testing.T) {
	eachStalledStore(t, func(t *testing.T, l location, stall func() func()) {
		patient, hasty := l.guard(t), l.guard(t, mcpmw.WithStoreTimeout(20*time.Millisecond))
		require.Equal(t, ran, call(patient, "pay", "1", mcpmw.Succeeded))
		resume := stall()
		for range 3 {
			require.Equal(t, "unavailable", call(hasty, "pay", "1", mcpmw.Succeeded))
		}
		resume()
		require.Equal(t, ran, call(patient, "pay", "1", mcpmw.Succeeded))
		for began := time.Now(); l.payments(t) != 2; time.Sleep(10 * time.Millisecond) {
			require.Less(t, time.Since(began), time.Minute, "they stay charged")
		}
	})
}

// Contexts end at every stage of a request, some of them during its commit.
func TestOnlyRequestsThatSucceededStayCharged(t *testing.T) {
	eachStore(t, func(t *testing.T, l location) {
		s, succeeded := l.store(t), 0
		key := ratelimit.Key{Name: "payments", Window: contacts.Window}
		for i := range 200 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i*i)*50*time.Nanosecond)
			charges := []ratelimit.Charge{{Key: key, Amount: ratelimit.Unit, Max: ratelimit.MaxAmount}}
			if ok, _ := s.Reserve(ctx, ratelimit.Request{Now: time.Now(), Charges: charges}); ok {
				succeeded++
			}
			cancel()
		}
		for began := time.Now(); l.payments(t) != succeeded; time.Sleep(10 * time.Millisecond) {
			require.Less(t, time.Since(began), time.Minute, "%d succeeded, and %d are charged", succeeded, l.payments(t))
		}
	})
}

func skipOnWindows(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let an open file be deleted")
	}
}

func TestAStateFileThatLosesItsNameRefuses(t *testing.T) {
	skipOnWindows(t)
	for how, lose := range map[string]func(path string) error{
		"deleted": os.Remove,
		"moved":   func(path string) error { return os.Rename(path, path+".old") },
		"replaced": func(path string) error {
			require.NoError(t, os.WriteFile(path+".new", nil, 0o600))
			return os.Rename(path+".new", path)
		},
	} {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			t.Run(how+suffix, func(t *testing.T) {
				l := location{File: filepath.Join(t.TempDir(), "state.db")}
				var reported error
				guard := l.guard(t, mcpmw.WithErrorHandler(func(err error) { reported = err }))
				queue, err := sqlitequeue.Open(l.File)
				require.NoError(t, err)
				defer queue.Close()
				require.Equal(t, ran, call(guard, "pay", "1", mcpmw.Succeeded))

				require.NoError(t, lose(l.File+suffix))
				want := "state.db" + suffix + `" was deleted, moved or replaced while in use`
				for range 2 {
					assert.Equal(t, "unavailable", call(guard, "pay", "1", mcpmw.Succeeded))
					assert.ErrorContains(t, reported, want)
					_, err = queue.List(t.Context(), time.Now())
					assert.ErrorContains(t, err, want)
				}
				if suffix != "" && how != "replaced" {
					assert.Equal(t, 1, l.payments(t), "the count was lost")
				}
			})
		}
	}
}

func TestALogThatWasDeletedInUseIsNotTakenForAnEmptyOne(t *testing.T) {
	skipOnWindows(t)
	l := location{File: filepath.Join(t.TempDir(), "state.db")}
	require.Equal(t, ran, call(l.guard(t), "pay", "1", mcpmw.Succeeded))
	require.NoError(t, os.Remove(l.File+"-wal"))
	_, _, err := l.open()
	assert.ErrorContains(t, err, "its log was deleted while in use")
}

func TestAProcessWithOldFilesSparesOneThatBeganAnew(t *testing.T) {
	skipOnWindows(t)
	for _, suffixes := range [][]string{{"-shm"}, {"-wal", "-shm"}, {"", "-wal", "-shm"}} {
		l := location{File: filepath.Join(t.TempDir(), "state.db")}
		pay := func(n int) {
			require.Equal(t, map[string]int{ran: n}, runToTheEnd(t, startReplicas(t, 1, job{Location: l, Amount: "1", Goroutines: 1, Calls: n})))
		}
		pay(1)
		old, closer, err := l.open()
		require.NoError(t, err)
		guard, err := newGuard(old)
		require.NoError(t, err)
		require.Equal(t, ran, call(guard, "pay", "1", mcpmw.Succeeded))

		for _, suffix := range suffixes {
			require.NoError(t, os.Remove(l.File+suffix))
		}
		pay(10)
		require.NoError(t, closer.Close())
		// Of the first two payments, one is in the file and one in its log.
		assert.Equal(t, 13-len(suffixes), l.payments(t), suffixes)
	}
}
