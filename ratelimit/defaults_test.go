package ratelimit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// The caps are tested on both sides at sizes that are quick to reach.
func TestTheDefaultCapsAreAsDocumented(t *testing.T) {
	assert.Equal(t, memoryConfig{maxCounters: 2_000_000, maxPerOwner: 20_000}, NewMemory().memoryConfig)
	assert.Equal(t, throttleConfig{maxBuckets: 1_000_000}, NewThrottle().throttleConfig)
}

func TestALimiterWithoutAStoreRefuses(t *testing.T) {
	_, ok, err := Limiter{Max: Unit, Window: Sliding(time.Minute)}.Allow(t.Context(), time.Now(), "ada")
	assert.False(t, ok)
	assert.ErrorContains(t, err, "no store")
}
