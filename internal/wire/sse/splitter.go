// Package sse cuts a stream of server-sent events into events as its bytes
// arrive, so that each can be passed on unchanged, rewritten or dropped.
package sse

import "bytes"

// keepBytes is the largest buffer that a Splitter holds on to between events.
const keepBytes = 64 << 10

// A Splitter is a writer that hands on each event as soon as it is complete.
// Joined together, the events are the stream, byte for byte.
type Splitter struct {
	// Limit is the size of the largest event, framing included.
	Limit int
	// Emit receives each event, which is valid until it returns. A comment
	// between events comes as an event of its own.
	Emit func(Event) error
	// TooLarge is called once for each event over Limit, which is skipped.
	TooLarge func() error

	event     []byte
	lineBytes int  // in the current line, without its end
	afterCR   bool // the line has ended in a CR, and an LF may follow
	bareCR    bool // the line before ended in a CR alone
	skipping  bool
}

func (s *Splitter) Write(p []byte) (int, error) {
	size := len(p)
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
	switch {
	case s.skipping:
	case len(s.event)+len(p) > s.Limit:
		s.event, s.skipping = nil, true
		return s.TooLarge()
	default:
		s.event = append(s.event, p...)
	}
	return nil
}

func (s *Splitter) endLine() error {
	blank := s.lineBytes == 0
	s.lineBytes = 0
	if blank || len(s.event) > 0 && s.event[0] == ':' {
		return s.Close()
	}
	return nil
}

// Close hands on an event that the stream left unfinished: some clients act on it.
func (s *Splitter) Close() error {
	event := s.event
	s.event, s.skipping = s.event[:0], false
	if cap(event) > keepBytes {
		s.event = nil
	}
	if len(event) == 0 {
		return nil
	}
	return s.Emit(event)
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
