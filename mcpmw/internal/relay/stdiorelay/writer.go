package stdiorelay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

// stepBytes is how much of a line is written at once. A peer that takes no step
// within [relay.Grace] has stalled.
const stepBytes = 64 << 10

var errNotWritten = errors.New("the message is no longer wanted")

// An outgoing is a message in a lineWriter's queue.
type outgoing struct {
	message []byte
	// wanted, unless it is nil, must agree first. No other message comes between
	// its answer and the write.
	wanted func() bool
	// done gets the outcome. It must not block.
	done func(error)
}

// A lineWriter writes whole lines to one stream, in the order that they are posted.
// It does so from a goroutine of its own, which a peer that has stopped reading may
// keep, unless a caller has claimed the stream.
type lineWriter struct {
	w io.WriteCloser

	mu       sync.Mutex
	queue    []outgoing
	busy     bool          // something is being written
	emptied  chan struct{} // nil unless flush waits
	lastStep time.Time
	closed   bool
}

// post queues a message. Whoever calls it bounds the queue.
func (l *lineWriter) post(o outgoing) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		o.done(io.ErrClosedPipe)
		return
	}
	if l.busy {
		l.queue = append(l.queue, o)
		return
	}
	l.busy, l.lastStep = true, time.Now()
	go l.drain(o)
}

// send posts a message, and waits until it is written or ctx ends.
func (l *lineWriter) send(ctx context.Context, message []byte) error {
	return l.await(ctx, message, nil)
}

func (l *lineWriter) await(ctx context.Context, message []byte, wanted func() bool) error {
	written := make(chan error, 1)
	l.post(outgoing{message, wanted, func(err error) { written <- err }})
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		l.withdraw(message)
		return ctx.Err()
	}
}

// writeNow is for a caller that can wait as long as the peer makes it. If nothing
// else is being written, it spares the message the way through another goroutine.
func (l *lineWriter) writeNow(message []byte, wanted func() bool) error {
	if !l.claim() {
		return l.await(context.Background(), message, wanted)
	}
	return l.writeClaimed(message, wanted)
}

// claim reports whether the stream was idle. If so, writeClaimed must follow, and
// what is posted meanwhile comes after it.
func (l *lineWriter) claim() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy || l.closed {
		return false
	}
	l.busy, l.lastStep = true, time.Now()
	return true
}

func (l *lineWriter) writeClaimed(message []byte, wanted func() bool) error {
	err := l.writeIfWanted(message, wanted)
	if o, ok := l.next(); ok {
		go l.drain(o)
	}
	return err
}

func (l *lineWriter) withdraw(message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = slices.DeleteFunc(l.queue, func(o outgoing) bool { return &o.message[0] == &message[0] })
}

// flush waits until all is written. It reports false if the peer stalls or ctx ends first.
func (l *lineWriter) flush(ctx context.Context) bool {
	for {
		emptied, patience := l.progress()
		if emptied == nil || patience <= 0 {
			return emptied == nil
		}
		select {
		case <-emptied:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(patience):
		}
	}
}

// progress returns how much longer the peer has to take its next step, and a channel
// that is closed once all is written. That is nil if all has been.
func (l *lineWriter) progress() (emptied <-chan struct{}, patience time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.busy {
		return nil, 0
	}
	if l.emptied == nil {
		l.emptied = make(chan struct{})
	}
	return l.emptied, relay.Grace - time.Since(l.lastStep)
}

func (l *lineWriter) drain(o outgoing) {
	for ok := true; ok; o, ok = l.next() {
		o.done(l.writeIfWanted(o.message, o.wanted))
	}
}

func (l *lineWriter) next() (o outgoing, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		if l.emptied != nil {
			close(l.emptied)
		}
		l.busy, l.emptied = false, nil
		return o, false
	}
	o, l.queue[0] = l.queue[0], outgoing{}
	l.queue, l.lastStep = l.queue[1:], time.Now()
	return o, true
}

func (l *lineWriter) writeIfWanted(rest []byte, wanted func() bool) error {
	if wanted != nil && !wanted() {
		return errNotWritten
	}
	for ; len(rest) > stepBytes; rest = rest[stepBytes:] {
		if _, err := l.w.Write(rest[:stepBytes]); err != nil {
			return err
		}
		l.mu.Lock()
		l.lastStep = time.Now()
		l.mu.Unlock()
	}
	if !bytes.HasSuffix(rest, []byte("\n")) {
		rest = append(slices.Clip(rest), '\n')
	}
	_, err := l.w.Write(rest)
	return err
}

// discard fails the messages that wait, and any that are posted later.
func (l *lineWriter) discard() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, o := range l.queue {
		o.done(io.ErrClosedPipe)
	}
	l.queue, l.closed = nil, true
}

// close ends the stream, but not the other half of a socket.
func (l *lineWriter) close() error {
	l.discard()
	if socket, ok := l.w.(interface{ CloseWrite() error }); ok {
		return socket.CloseWrite()
	}
	return l.w.Close()
}
