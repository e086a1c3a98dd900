// Package work lets whoever asks for a decision stop its costly parts: schemas,
// regular expressions and detectors.
package work

import "errors"

// A step is about what a simple automaton spends on one byte, some 10 ns.
const (
	// QuickSteps is all that a quick decision may spend.
	QuickSteps = 200_000

	stepsBetweenPolls = 20_000
)

// ErrStopped is what work ends in when its meter stops it.
var ErrStopped = errors.New("the check was stopped")

// A Meter counts the steps of one decision. A nil or zero Meter never stops.
type Meter struct {
	// Quick stops the work at [QuickSteps].
	Quick bool
	// Done stops the work soon after it is closed.
	Done <-chan struct{}

	spent, polled int
	stopped       bool
}

// Spend is called before the steps are taken, and reports whether they may be.
// Work that can run long spends a little at a time. Once false, it stays false.
func (m *Meter) Spend(steps int) bool {
	if m == nil {
		return true
	}
	if m.spent += steps; m.Quick && m.spent > QuickSteps {
		m.stopped = true
	}
	if m.spent-m.polled >= stepsBetweenPolls {
		m.polled = m.spent
		select {
		case <-m.Done:
			m.stopped = true
		default:
		}
	}
	return !m.stopped
}

// Stopped reports whether any work was cut short. Whatever it found is void.
func (m *Meter) Stopped() bool { return m != nil && m.stopped }
