package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/child"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

const grace = 500 * time.Millisecond

// FromCommand starts a stdio server and lists its tools. When it returns, the
// server and all that it started have ended.
func FromCommand(ctx context.Context, argv []string, clientVersion string, options ...child.Option) (Listing, error) {
	var stderr tail
	server, err := child.Start(argv, &stderr, options...)
	if err != nil {
		return Listing{}, err
	}
	// Stopping the server is what ends a blocked read or write.
	cancelStop := context.AfterFunc(ctx, func() { server.Stop(grace) })
	s := newSession(clientVersion)
	s.transport = pipe{server, jsonrpc.NewLineReader(server, maxBytes)}
	listing, err := s.converse(ctx)
	cancelStop()
	status := server.Stop(grace)

	if err == nil {
		return listing, nil
	}
	if errors.Is(err, errClosed) {
		err = fmt.Errorf("%w (exit status %d)", err, status)
	}
	return Listing{}, errors.Join(err, s.noise.report("The server wrote this in place of protocol"), stderr.report("The server's standard error ended with"))
}

// converse tries a handshake, and then goes without.
func (s *session) converse(ctx context.Context) (Listing, error) {
	listing, err := s.initialize(ctx)
	if _, refused := errors.AsType[rpcError](err); refused {
		if modern, modernErr := s.discover(ctx); modernErr == nil {
			listing, err = modern, nil
		}
	}
	if err != nil {
		return Listing{}, err
	}
	err = s.list(ctx, &listing)
	return listing, err
}

// A pipe is a transport with one message on each line.
type pipe struct {
	out   io.Writer
	lines *jsonrpc.LineReader
}

func (p pipe) send(_ context.Context, message []byte) error {
	// If the server is gone, receive says so, after collecting what it wrote.
	_, _ = p.out.Write(append(message, '\n'))
	return nil
}

func (p pipe) receive() ([]byte, error) {
	line, err := p.lines.Next(nil)
	if _, tooLarge := errors.AsType[*jsonrpc.SizeError](err); tooLarge {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, errClosed
	}
	return line, nil
}

// A tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const keep = 2000
	t.text = append(t.text, p[max(0, len(p)-keep):]...)
	t.text = t.text[max(0, len(t.text)-keep):]
	return len(p), nil
}

// report returns the text under a heading, or nil if there is none.
func (t *tail) report(heading string) error {
	text := strings.TrimSpace(strings.ReplaceAll(string(t.text), "\r\n", "\n"))
	if text == "" {
		return nil
	}
	return fmt.Errorf("%s:\n  %s", heading, strings.ReplaceAll(text, "\n", "\n  "))
}
