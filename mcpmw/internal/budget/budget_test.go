package budget

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func takeAll(p *Pool, grant string) (units int) {
	for p.TryTake(grant, 1) {
		units++
	}
	return units
}

func TestEachGreedyGrantLeavesAsMuchAsItHolds(t *testing.T) {
	p := New(64)
	assert.Equal(t, []int{32, 16, 8}, []int{takeAll(p, "a"), takeAll(p, "b"), takeAll(p, "c")})
	assert.False(t, p.TryTake("newcomer", 9))
	assert.True(t, p.TryTake("newcomer", 8))

	for grant, units := range map[string]int{"a": 32, "b": 16, "c": 8, "newcomer": 8} {
		p.Give(grant, units)
	}
	assert.Equal(t, New(64), p)
}

func TestGrantsThatWaitAreServedInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(1)
		require.True(t, p.TryTake("noisy", 1))
		served := make(chan string)
		for _, grant := range []string{"noisy", "noisy", "noisy", "quiet"} {
			go func() {
				assert.NoError(t, p.Take(t.Context(), grant, 1))
				served <- grant
			}()
			synctest.Wait()
		}

		order := []string{"noisy"}
		for range 4 {
			p.Give(order[len(order)-1], 1)
			order = append(order, <-served)
		}
		assert.Equal(t, []string{"noisy", "noisy", "quiet", "noisy", "noisy"}, order)
	})
}

func TestARequestThatGivesUpLetsTheNextOneThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(10)
		require.True(t, p.TryTake("a", 1))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() { assert.ErrorIs(t, p.Take(ctx, "a", 9), context.DeadlineExceeded) }()
		synctest.Wait()

		assert.False(t, p.TryTake("a", 1), "it would pass the grant's earlier request")
		require.NoError(t, p.Take(t.Context(), "a", 1))
		synctest.Wait() // The one that gave up may still hold the lock.
		assert.Equal(t, 8, p.free)
		assert.Empty(t, p.waiting)
		assert.Empty(t, p.turns)
	})
}
