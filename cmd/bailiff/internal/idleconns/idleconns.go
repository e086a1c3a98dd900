// Package idleconns bounds what a server's connections hold while no handler is
// at work on them: before a request's headers are complete, after it has been
// turned away, and between requests. Anyone can open these, with no token.
//
// Refusing new connections at a limit would let a stranger lock everyone out.
// So the one that has been idle longest is closed instead.
package idleconns

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// MinBytes is what a connection counts for before it has sent anything.
const MinBytes = 1 << 10

// Limit sets up server so that its idle connections count for at most maxBytes:
// [MinBytes] each, and what each has sent since its last reply was complete.
// The server must serve the listener that is returned.
func Limit(server *http.Server, l *net.TCPListener, maxBytes int) net.Listener {
	next := server.Handler
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, unwrap(c))
	}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := r.Context().Value(connKey{}).(*conn)
		c.update(func() { c.handlers++ })
		defer c.update(func() { c.handlers, c.discarding = c.handlers-1, r.ProtoMajor == 1 })
		next.ServeHTTP(w, r)
	})
	server.ConnState = func(wrapped net.Conn, state http.ConnState) {
		switch c := unwrap(wrapped); state {
		case http.StateIdle:
			c.update(func() { c.bytes, c.discarding = MinBytes, false })
		case http.StateClosed, http.StateHijacked:
			c.update(func() { c.gone = true })
		}
	}
	return &listener{TCPListener: l, room: maxBytes}
}

type listener struct {
	*net.TCPListener

	mu   sync.Mutex // also guards the fields of each conn
	idle list.List  // of *conn, the longest idle first
	room int
}

func (l *listener) Accept() (net.Conn, error) {
	tcp, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	c := &conn{TCPConn: tcp, listener: l, bytes: MinBytes}
	c.update(func() {})
	return c, nil
}

type connKey struct{}

type conn struct {
	*net.TCPConn
	listener *listener

	bytes      int
	handlers   int  // HTTP/2 runs several at once
	discarding bool // what is read now is the rest of a body, and is not kept
	gone       bool
	place      *list.Element // nil unless it is idle
}

func unwrap(c net.Conn) *conn {
	if encrypted, ok := c.(*tls.Conn); ok {
		c = encrypted.NetConn()
	}
	return c.(*conn)
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	c.update(func() {
		if c.handlers == 0 && !c.discarding {
			c.bytes += n
		}
	})
	return n, err
}

// update makes a change to c, and closes connections until the idle ones fit.
func (c *conn) update(change func()) {
	l := c.listener
	l.mu.Lock()
	var evicted []*conn
	c.recount(change)
	for l.room < 0 {
		oldest := l.idle.Front().Value.(*conn)
		oldest.recount(func() { oldest.gone = true })
		evicted = append(evicted, oldest)
	}
	l.mu.Unlock()
	for _, oldest := range evicted {
		oldest.Close()
	}
}

func (c *conn) recount(change func()) {
	l := c.listener
	if c.place != nil {
		l.room += c.bytes
	}
	change()
	if c.handlers == 0 && !c.gone {
		if l.room -= c.bytes; c.place == nil {
			c.place = l.idle.PushBack(c)
		}
	} else if c.place != nil {
		l.idle.Remove(c.place)
		c.place = nil
	}
}
