package stdiorelay

import (
	"bytes"
	"context"
	"errors"
	"io"
)

var errNotWritten = errors.New("the message is no longer wanted")

// A lineWriter lets many goroutines write whole lines to one stream.
type lineWriter struct {
	w    io.WriteCloser
	turn chan struct{}
}

func newLineWriter(w io.WriteCloser) *lineWriter {
	return &lineWriter{w: w, turn: make(chan struct{}, 1)}
}

func (l *lineWriter) awaitTurn(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// write writes a message. If check is not nil it must agree first, and no other
// message comes between its answer and the write.
func (l *lineWriter) write(ctx context.Context, message []byte, check func() bool) error {
	if err := l.awaitTurn(ctx); err != nil {
		return err
	}
	defer func() { <-l.turn }()
	if check != nil && !check() {
		return errNotWritten
	}
	return l.writeLine(message)
}

// send is like write, but returns when ctx ends even if the peer is not reading.
func (l *lineWriter) send(ctx context.Context, message []byte) error {
	if err := l.awaitTurn(ctx); err != nil {
		return err
	}
	written := make(chan error, 1)
	go func() {
		defer func() { <-l.turn }()
		written <- l.writeLine(message)
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lineWriter) writeLine(message []byte) error {
	if !bytes.HasSuffix(message, []byte("\n")) {
		message = append(message[:len(message):len(message)], '\n')
	}
	_, err := l.w.Write(message)
	return err
}

// close ends the stream, but not the other half of a socket.
func (l *lineWriter) close() error {
	if socket, ok := l.w.(interface{ CloseWrite() error }); ok {
		return socket.CloseWrite()
	}
	return l.w.Close()
}
