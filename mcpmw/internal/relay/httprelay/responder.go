package httprelay

import (
	"context"
	"net/http"
	"strconv"
	"sync"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/sse"
)

// A responder writes the reply to the client. Once that is an event stream,
// several goroutines may add to it.
type responder struct {
	w http.ResponseWriter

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
	if !r.isStreaming() {
		r.w.Header().Set("Content-Type", wire.MediaEvents)
		r.w.Header().Set("Cache-Control", "no-cache, no-transform")
		r.openStream(http.StatusOK)
	}
	if err := r.write(sse.Message(message)); err != nil {
		return err
	}
	return r.flush()
}

func (r *responder) write(e sse.Event) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errReplyOver
	}
	_, err := r.w.Write(e)
	return err
}

func (r *responder) flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errReplyOver
	}
	return http.NewResponseController(r.w).Flush()
}

// writeJSON ends the reply with a message that the server did not write, or
// with none. A failure means that the client has gone.
func (r *responder) writeJSON(status int, message []byte) {
	if r.isStreaming() {
		_ = r.write(sse.Message(message))
		return
	}
	header := r.w.Header()
	for _, stale := range []string{"Content-Encoding", "Content-Digest", "Repr-Digest", "Digest", "Content-Md5", "Etag"} {
		header.Del(stale)
	}
	header.Set("Content-Type", wire.MediaJSON)
	header.Set("Content-Length", strconv.Itoa(len(message)))
	r.w.WriteHeader(status)
	_, _ = r.w.Write(message)
}

func (r *responder) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}
