package httprelay

import (
	"context"
	"io"
	"net/http"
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
	timer       *watchdogTimer
	ctx         context.Context
	w           http.ResponseWriter
	setDeadline func(*http.ResponseController, time.Time) error

	mu       sync.Mutex
	started  time.Time // zero between operations
	lastStep time.Time
}

// start begins to watch an operation, until stop is called.
func (w *watchdog) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started = time.Now()
	w.lastStep = w.started
	w.timer.add(w)
}

func (w *watchdog) step() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastStep = time.Now()
}

func (w *watchdog) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.started = time.Time{}
	w.timer.remove(w)
}

func (w *watchdog) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.started.IsZero():
	case w.ctx.Err() != nil && time.Since(w.started) >= checkEvery, time.Since(w.lastStep) >= stallTimeout:
		_ = w.setDeadline(http.NewResponseController(w.w), time.Now()) // There is no other way to end it.
	default:
		w.timer.add(w)
	}
}

// A watchdogTimer checks the watchdogs of operations under way, once a second. They
// share its timer, because starting one wakes a thread and most writes end at once.
type watchdogTimer struct {
	mu   sync.Mutex
	next map[*watchdog]struct{} // nil unless a round is to come
}

func (t *watchdogTimer) add(w *watchdog) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next == nil {
		t.next = map[*watchdog]struct{}{}
		time.AfterFunc(checkEvery, t.check)
	}
	t.next[w] = struct{}{}
}

func (t *watchdogTimer) remove(w *watchdog) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.next, w)
}

func (t *watchdogTimer) check() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for w := range t.next {
		go w.check() // The host's writer may block in setting a deadline.
	}
	t.next = nil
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
