package work

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAQuickMeterStopsForGood(t *testing.T) {
	m := Meter{Quick: true}
	assert.True(t, m.Spend(QuickSteps))
	assert.False(t, m.Stopped())
	assert.False(t, m.Spend(1))
	assert.False(t, m.Spend(0))
	assert.True(t, m.Stopped())
}

func TestAMeterStopsSoonAfterDone(t *testing.T) {
	done := make(chan struct{})
	m := Meter{Done: done}
	assert.True(t, m.Spend(100*QuickSteps))
	close(done)
	steps := 0
	for m.Spend(1) && steps <= stepsBetweenPolls {
		steps++
	}
	assert.True(t, m.Stopped())
}
