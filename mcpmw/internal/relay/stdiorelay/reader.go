package stdiorelay

import (
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A lineReader is read by one goroutine at a time, which also deals with what it
// reads. That keeps messages in order.
type lineReader struct {
	*jsonrpc.LineReader
	read    func()       // reads and deals with lines
	waiting atomic.Int32 // goroutines that wait for the guard
}

// handOverIfSlow is called before a wait for the guard. If that takes long, read
// starts in another goroutine, so that later messages pass. stillReading must follow.
func (r *lineReader) handOverIfSlow() (nextReader *time.Timer) {
	patience := 20 * time.Millisecond
	if r.waiting.Add(1) > 1 {
		patience = time.Millisecond
	}
	return time.AfterFunc(patience, r.read)
}

// stillReading ends a wait, and reports whether this goroutine is still the reader.
func (r *lineReader) stillReading(nextReader *time.Timer) bool {
	r.waiting.Add(-1)
	return nextReader.Stop()
}
