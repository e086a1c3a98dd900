package ratelimit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/ratelimit/internal/kept"
)

// The caps are tested on both sides at sizes that are quick to reach.
func TestTheDefaultCapsAreAsDocumented(t *testing.T) {
	values := kept.Caps{Values: 1_000_000, ValuesPerOwner: 50_000, Sets: 200_000, SetsPerOwner: 10_000}
	assert.Equal(t, memoryConfig{maxCounters: 2_000_000, maxPerOwner: 20_000, valueCaps: values}, NewMemory().memoryConfig)
	assert.Equal(t, throttleConfig{maxBuckets: 1_000_000}, NewThrottle().throttleConfig)
}

func TestALimiterWithoutAStoreRefuses(t *testing.T) {
	_, ok, err := Limiter{Max: Unit, Window: Sliding(time.Minute)}.Allow(t.Context(), time.Now(), "ada")
	assert.False(t, ok)
	assert.ErrorContains(t, err, "no store")
}
