package stdiorelay

import (
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A lineReader is read by one goroutine at a time, which also deals with what it
// reads. That keeps messages in order.
type lineReader struct {
	*jsonrpc.LineReader
	read    func()       // reads and deals with lines
	waiting atomic.Int32 // goroutines that wait for the guard

	mu     sync.Mutex
	reader readerID
	due    time.Time // when another goroutine takes over; zero while the reader is not busy
	// The timer is left running between lines, because starting one wakes a thread.
	timer   *time.Timer
	firesAt time.Time // zero unless the timer runs
}

// A readerID counts the goroutines that have been the reader.
type readerID uint64

// handOverIfSlow is called before a wait for the guard. If the line takes long, read
// starts in another goroutine, so that later messages pass. guardHasAnswered and
// stillReading must follow.
func (r *lineReader) handOverIfSlow() readerID {
	patience := 20 * time.Millisecond
	if r.waiting.Add(1) > 1 {
		patience = time.Millisecond
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.due = time.Now().Add(patience); r.timer == nil {
		r.timer, r.firesAt = r.newTimer(patience), r.due
	} else if r.firesAt.IsZero() || r.due.Before(r.firesAt) {
		r.checkWhenDue()
	}
	return r.reader
}

// newTimer returns one that does not keep a closed connection's buffers in memory.
func (r *lineReader) newTimer(after time.Duration) *time.Timer {
	reader := weak.Make(r)
	return time.AfterFunc(after, func() {
		if r := reader.Value(); r != nil {
			r.takeOverIfDue()
		}
	})
}

func (r *lineReader) guardHasAnswered() { r.waiting.Add(-1) }

// stillReading ends the work on a line, and reports whether its goroutine is still the reader.
func (r *lineReader) stillReading(reader readerID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reader == r.reader {
		r.due = time.Time{}
	}
	return reader == r.reader
}

// checkWhenDue needs the lock.
func (r *lineReader) checkWhenDue() {
	r.firesAt = r.due
	r.timer.Reset(time.Until(r.due))
}

func (r *lineReader) takeOverIfDue() {
	r.mu.Lock()
	r.firesAt = time.Time{}
	switch {
	case r.due.IsZero():
	case time.Until(r.due) > 0:
		r.checkWhenDue()
	default:
		r.reader, r.due = r.reader+1, time.Time{}
		defer r.read()
	}
	r.mu.Unlock()
}
