package mcpmw

import (
	"sync"
	"time"
)

// How long the reader may spend on a verdict: at first, and while other calls
// are being held up too.
const (
	stdioPatience      = 20 * time.Millisecond
	stdioShortPatience = time.Millisecond
)

// A call is judged by the goroutine that read it, which keeps messages in order
// and costs no hand-over. A relief has another goroutine take over the reading
// when a verdict takes too long. Its timer is left running between calls,
// because starting one wakes a thread.
type relief struct {
	read func() // what the new reader runs

	mu       sync.Mutex
	timer    *time.Timer
	armed    bool
	due      time.Time // zero unless the reader is waiting for a verdict
	reader   uint64    // counts the readers
	verdicts int       // that are being waited for, by the reader or former ones
}

// begin is called by the reader before it asks for a verdict.
func (r *relief) begin() (reader uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	patience := stdioPatience
	if r.verdicts++; r.verdicts > 1 {
		patience, r.armed = stdioShortPatience, false
	}
	r.due = time.Now().Add(patience)
	if r.timer == nil {
		r.timer = time.AfterFunc(patience, r.check)
	} else if !r.armed {
		r.timer.Reset(patience)
	}
	r.armed = true
	return r.reader
}

// end reports whether the goroutine that called begin is still the reader.
func (r *relief) end(reader uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verdicts--
	if reader == r.reader {
		r.due = time.Time{}
	}
	return reader == r.reader
}

func (r *relief) check() {
	if r.takeOver() {
		r.read()
	}
}

func (r *relief) takeOver() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.armed = false
	if r.due.IsZero() {
		return false
	}
	if rest := time.Until(r.due); rest > 0 {
		r.timer.Reset(rest)
		r.armed = true
		return false
	}
	r.due = time.Time{}
	r.reader++
	return true
}
