package sse

import (
	"bytes"
	"iter"
)

// An Event is the bytes of one event, framing included.
type Event []byte

// Message returns the event that carries data.
func Message(data []byte) Event { return Event("event: message\n").WithData(data) }

// Fields holds what an event says.
type Fields struct {
	Type []byte
	Data []byte // the data lines, joined by LF
	// HasID is set if a client can resume the stream after it.
	HasID bool
	// Stray is set if a line is neither a comment nor a field of the standard.
	Stray bool
}

// Fields reads the event. The result may point into it.
func (e Event) Fields() Fields {
	var f Fields
	hasData := false
	for line := range lines(e) {
		switch name, value := field(line); string(name) {
		case "data":
			if hasData {
				f.Data = append(append(f.Data, '\n'), value...)
			} else {
				f.Data, hasData = value[:len(value):len(value)], true
			}
		case "event":
			f.Type = value
		case "id":
			f.HasID = true
		case "", "retry":
		default:
			f.Stray = true
		}
	}
	return f
}

// WithData returns a complete event with the type, id, retry time and comments
// of e, and the given data if there is any.
func (e Event) WithData(data []byte) Event {
	out := make(Event, 0, len(data)+64)
	for line := range lines(e) {
		switch name, _ := field(line); string(name) {
		case "", "event", "id", "retry":
			if len(line) > 0 {
				out = append(append(out, line...), '\n')
			}
		}
	}
	for line := range lines(data) {
		out = append(append(append(out, "data: "...), line...), '\n')
	}
	return append(out, '\n')
}

// field splits a line. A byte-order mark belongs only at the start of a stream;
// skipping it anywhere shows a filter all that any client could see.
func field(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(bytes.TrimPrefix(line, []byte("\ufeff")), []byte(":"))
	return name, bytes.TrimPrefix(value, []byte(" "))
}

// lines yields the lines of p without their ends.
func lines(p []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := p; len(rest) > 0; {
			n := lineLength(rest)
			if !yield(rest[:n]) {
				return
			}
			if bytes.HasPrefix(rest[n:], []byte("\r\n")) {
				n++
			}
			rest = rest[min(n+1, len(rest)):]
		}
	}
}
