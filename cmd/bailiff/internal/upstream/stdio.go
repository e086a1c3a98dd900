package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/child"
)

const grace = 500 * time.Millisecond

var errClosed = errors.New("the server ended without answering")

// FromCommand starts a stdio server and lists its tools. When it returns, the
// server and all that it started have ended.
func FromCommand(ctx context.Context, argv []string, clientVersion string) (Listing, error) {
	var stderr tail
	server, err := child.Start(argv, &stderr)
	if err != nil {
		return Listing{}, err
	}
	// Stopping the server is what ends a blocked read or write.
	cancelStop := context.AfterFunc(ctx, func() { server.Stop(grace) })
	pipe := newPipe(server)
	listing, err := converse(ctx, pipe, clientVersion)
	cancelStop()
	status := server.Stop(grace)

	if err == nil {
		return listing, nil
	}
	if errors.Is(err, errClosed) {
		err = fmt.Errorf("%w (exit status %d)", err, status)
	}
	return Listing{}, errors.Join(err, pipe.noise.report("The server wrote this in place of protocol"), stderr.report("The server's standard error ended with"))
}

func converse(ctx context.Context, w wire, clientVersion string) (Listing, error) {
	s := newSession(clientVersion)
	s.wire = w
	listing, err := s.initialize(ctx)
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		if modern, modernErr := s.discover(ctx); modernErr == nil {
			listing, err = modern, nil
		}
	}
	if err != nil {
		return Listing{}, err
	}
	listing.Tools, err = s.list(ctx)
	return listing, err
}

// A pipe is a wire with one message on each line.
type pipe struct {
	out   io.Writer
	lines *bufio.Scanner
	noise tail // lines that are no message, such as a banner
}

func newPipe(server io.ReadWriter) *pipe {
	p := &pipe{out: server, lines: bufio.NewScanner(server)}
	p.lines.Buffer(nil, maxBytes)
	return p
}

func (p *pipe) Read(ctx context.Context) (jsonrpc.Message, error) {
	for ctx.Err() == nil && p.lines.Scan() {
		if message, err := jsonrpc.DecodeMessage(bytes.Clone(p.lines.Bytes())); err == nil {
			return message, nil
		}
		fmt.Fprintf(&p.noise, "%s\n", p.lines.Bytes())
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, errTooLarge
	}
	return nil, errClosed
}

func (p *pipe) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	// If the server is gone, the next Read says so, after collecting what it wrote.
	_, _ = p.out.Write(append(line, '\n'))
	return nil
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
