// Package sse cuts a stream of server-sent events into events as its bytes
// arrive, so that each can be passed on unchanged, rewritten or dropped.
package sse

import (
	"bytes"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A Splitter is a writer that hands on each event as soon as it is complete.
// Joined together, the events are the stream, byte for byte.
type Splitter struct {
	// Event collects each event, framing included. It has the limit and the account.
	Event jsonrpc.Buffer
	// Emit receives each event, which is valid until it returns. A comment
	// between events comes as an event of its own.
	Emit func(Event) error
	// Skipped is called once, with a [*jsonrpc.SizeError], for each event that cannot be kept.
	Skipped func(error) error

	lineBytes int  // in the current line, without its end
	afterCR   bool // the line has ended in a CR, and an LF may follow
	bareCR    bool // the line before ended in a CR alone
}

func (s *Splitter) Write(p []byte) (int, error) {
	size := len(p)
	s.Event.Expect(min(size, jsonrpc.SmallBytes, s.Event.Limit)) // An event mostly comes in one write.
	for len(p) > 0 {
		n, ended := s.advance(p)
		if err := s.keep(p[:n]); err != nil {
			return 0, err
		}
		p = p[n:]
		if ended {
			if err := s.endLine(); err != nil {
				return 0, err
			}
		}
	}
	return size, nil
}

// advance returns how much of p belongs to the current line, and whether the
// line is then over.
func (s *Splitter) advance(p []byte) (n int, ended bool) {
	if s.afterCR {
		s.afterCR, s.bareCR = false, p[0] != '\n'
		if s.bareCR {
			return 0, true
		}
		return 1, true
	}
	n = lineLength(p)
	s.lineBytes += n
	switch {
	case n == len(p):
		return n, false
	case p[n] == '\n':
		s.bareCR = false
		return n + 1, true
	case s.bareCR && s.lineBytes == 0 && len(p) == 1:
		return 1, true // this stream uses no LF, so waiting for one would hold the event back
	}
	s.afterCR = true
	return n + 1, false
}

func (s *Splitter) keep(p []byte) error {
	if !s.Event.Whole() {
		return nil
	}
	_, _ = s.Event.Write(p)
	if _, err := s.Event.Bytes(); err != nil {
		return s.Skipped(err)
	}
	return nil
}

func (s *Splitter) endLine() error {
	blank := s.lineBytes == 0
	s.lineBytes = 0
	if blank || bytes.HasPrefix(s.kept(), []byte(":")) {
		return s.Close()
	}
	return nil
}

func (s *Splitter) kept() (event []byte) {
	if s.Event.Whole() {
		event, _ = s.Event.Bytes()
	}
	return event
}

// Close hands on an event that the stream left unfinished: some clients act on it.
func (s *Splitter) Close() error {
	defer s.Event.Reset()
	if event := s.kept(); len(event) > 0 {
		return s.Emit(event)
	}
	return nil
}

// lineLength returns the index of the first CR or LF, or len(p). It looks at a
// window at a time, so that lines with one kind of end cost no search for the other.
func lineLength(p []byte) int {
	const window = 512
	for start := 0; start < len(p); start += window {
		part := p[start:min(start+window, len(p))]
		end := bytes.IndexByte(part, '\n')
		if end >= 0 {
			part = part[:end]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			end = cr
		}
		if end >= 0 {
			return start + end
		}
	}
	return len(p)
}
