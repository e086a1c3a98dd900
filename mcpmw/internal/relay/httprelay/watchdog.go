package httprelay

import (
	"context"
	"io"
	"sync"
	"time"
)

// A client has stallTimeout to send or take each stepBytes of a message.
const (
	stallTimeout = 30 * time.Second
	stepBytes    = 256 << 10
	checkEvery   = time.Second
)

// A watchdog ends a read or write that a client holds up, or whose request has
// been cancelled. It sets a deadline only to do that, so it moves none of the host's.
type watchdog struct {
	ctx         context.Context
	setDeadline func(time.Time) error

	mu       sync.Mutex
	timer    *time.Timer
	lastStep time.Time // zero between operations
}

// start begins to watch an operation, until stop is called.
func (w *watchdog) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastStep = time.Now()
	if w.timer == nil {
		w.timer = time.AfterFunc(checkEvery, w.check)
	} else {
		w.timer.Reset(checkEvery)
	}
}

func (w *watchdog) step() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastStep = time.Now()
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastStep = time.Time{}
	w.timer.Stop()
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.lastStep.IsZero():
	case w.ctx.Err() != nil, time.Since(w.lastStep) >= stallTimeout:
		_ = w.setDeadline(time.Now()) // There is no other way to end it.
	default:
		w.timer.Reset(checkEvery)
	}
}

// A watchedReader tells a watchdog of its steps.
type watchedReader struct {
	io.Reader
	*watchdog
	sinceStep int
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if r.sinceStep += n; r.sinceStep >= stepBytes {
		r.sinceStep = 0
		r.step()
	}
	return n, err
}
