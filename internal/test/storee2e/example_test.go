package storee2e

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/sqlitestore"
)

// withGuard is quoted in docs/stores.md.
func withGuard(p *policy.Policy, path string, use func(*mcpmw.Guard, *sqlitestore.Store)) error {
	store, err := sqlitestore.Open(path)
	if err != nil {
		return err
	}
	defer store.Close()
	guard, err := mcpmw.New(p, mcpmw.WithStore(store), mcpmw.WithServerName("shop"))
	if err == nil {
		use(guard, store)
	}
	return err
}

func resetSpending(ctx context.Context, store ratelimit.Inspector) error {
	usage, err := store.Usage(ctx, time.Now())
	if err != nil {
		return err
	}
	for _, u := range usage {
		fmt.Println(u.Key.Subject, u.Key.Name, u.Key.Window, u.Used)
		if u.Key.Subject == "ci" && u.Key.Name == "spend" {
			if err := store.Reset(ctx, u.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestAnOperatorResetsACounter(t *testing.T) {
	p, err := policy.Parse([]byte(document))
	require.NoError(t, err)
	require.NoError(t, withGuard(p, filepath.Join(t.TempDir(), "state.db"), func(guard *mcpmw.Guard, store *sqlitestore.Store) {
		assert.Equal(t, ran, call(guard, "pay", "100", mcpmw.Succeeded))
		assert.Equal(t, "rate_limited", call(guard, "pay", "100", mcpmw.Succeeded))
		require.NoError(t, resetSpending(t.Context(), store))
		assert.Equal(t, ran, call(guard, "pay", "100", mcpmw.Succeeded))
	}))
}
