package httprelay

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/sse"
)

// A responder writes the reply to the client. Once that is an event stream,
// several goroutines may add to it.
type responder struct {
	w        http.ResponseWriter
	watchdog watchdog

	mu        sync.Mutex
	streaming bool
	closed    bool
}

func (r *responder) isStreaming() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.streaming
}

// openStream sends the headers that the server has set, unless send came first.
func (r *responder) openStream(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.streaming {
		r.streaming = true
		r.w.WriteHeader(status)
	}
}

// send delivers a message as an event, and makes the reply a stream if need be.
func (r *responder) send(_ context.Context, message []byte) error {
	r.becomeStream()
	if err := r.write(sse.Message(message)); err != nil {
		return err
	}
	return r.flush()
}

func (r *responder) becomeStream() {
	if !r.isStreaming() {
		r.replaceBody(wire.MediaEvents)
		r.w.Header().Set("Cache-Control", "no-cache, no-transform")
		r.openStream(http.StatusOK)
	}
}

// replaceBody removes the headers that describe the server's body.
func (r *responder) replaceBody(media string) {
	header := r.w.Header()
	for _, stale := range []string{"Content-Length", "Content-Encoding", "Content-Digest", "Repr-Digest", "Digest", "Content-Md5", "Etag"} {
		header.Del(stale)
	}
	header.Set("Content-Type", media)
}

func (r *responder) write(data []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errReplyOver
	}
	r.watchdog.start()
	defer r.watchdog.stop()
	for part := range slices.Chunk(data, stepBytes) {
		if _, err := r.w.Write(part); err != nil {
			return err
		}
		r.watchdog.step()
	}
	return nil
}

func (r *responder) flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errReplyOver
	}
	r.watchdog.start()
	defer r.watchdog.stop()
	return http.NewResponseController(r.w).Flush()
}

// writeJSON ends the reply with a message that the server did not write, or
// with none. A failure means that the client has gone.
func (r *responder) writeJSON(status int, message []byte) {
	if r.isStreaming() {
		_ = r.write(sse.Message(message))
		return
	}
	r.replaceBody(wire.MediaJSON)
	r.w.Header().Set("Content-Length", strconv.Itoa(len(message)))
	r.w.WriteHeader(status)
	_ = r.write(message)
}

func (r *responder) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}
