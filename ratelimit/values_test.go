package ratelimit_test

import (
	"context"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// onlyCharges has the methods of a ValueStore, and passes on no values.
type onlyCharges struct{ *ratelimit.Memory }

func (s onlyCharges) Reserve(ctx context.Context, req ratelimit.Request) (bool, error) {
	return s.Memory.Reserve(ctx, ratelimit.Request{Now: req.Now, Owner: req.Owner, DryRun: req.DryRun, Charges: req.Charges})
}

func TestNoStoreIgnoresValuesUnnoticed(t *testing.T) {
	memory, key := ratelimit.NewMemory(), grantCharge("ada").Key
	for _, store := range []ratelimit.Store{struct{ ratelimit.Store }{memory}, onlyCharges{memory}} {
		req := ratelimit.Request{Now: start, Charges: []ratelimit.Charge{grantCharge("ada")}}
		for _, set := range []ratelimit.ValueSet{
			{Key: key, Keep: make([]ratelimit.Hash, 1), Receipt: 7},
			{Key: key, Lookups: []ratelimit.Lookup{{Found: ratelimit.Absent}}},
		} {
			req.Values = []ratelimit.ValueSet{set}
			ok, err := ratelimit.Reserve(t.Context(), store, req)
			require.ErrorIs(t, err, ratelimit.ErrNoValues)
			require.False(t, ok)
		}

		req.Values, req.DryRun = nil, true
		ok, err := ratelimit.Reserve(t.Context(), store, req)
		require.NoError(t, err)
		assert.True(t, ok)
		assert.Zero(t, req.Charges[0].Used)
	}
}

func TestMemoryAtItsCapsOnValues(t *testing.T) {
	const sets, values = 200_000 / raceSlowdown, 1_000_000 / raceSlowdown
	store, before := ratelimit.NewMemory(), heapBytes()
	req := ratelimit.Request{Now: start, Values: make([]ratelimit.ValueSet, 1)}
	for i := range sets {
		req.Owner = "0b5f6a52-7c1e-4d0a-9f3b-" + strconv.Itoa(1e11+i)
		req.Values[0] = ratelimit.ValueSet{Key: grantCharge(req.Owner).Key, Keep: []ratelimit.Hash{{1}, {2}, {3}, {4}, {5}}, Source: "read_inbox"}
		if ok, err := store.Reserve(t.Context(), req); !ok || len(req.Values[0].Kept) != values/sets {
			t.Fatalf("set %d was not kept whole: %v", i, err)
		}
	}
	size := (heapBytes() - before) * raceSlowdown
	t.Logf("%d MB at the caps", size/1e6)
	assert.Less(t, size, int64(260e6))

	for range sets / 100 {
		_, err := store.Reserve(t.Context(), ratelimit.Request{Now: start.Add(time.Minute)})
		require.NoError(t, err)
	}
	assert.Less(t, heapBytes()-before, int64(1<<20), "expired sets were kept")
	runtime.KeepAlive(store)
}
