package jsonrpc

import (
	"errors"
	"fmt"
	"io"
)

// SmallBytes is how much a [Buffer] holds without charging its account, so that
// there is always room for a short answer, and for the start of what is refused.
const SmallBytes = 8 << 10

// An Account pays for the memory that messages take.
type Account interface {
	// Take reports whether there was room for n more bytes.
	Take(n int) bool
	Give(n int)
}

// ErrNoRoom says that an [Account] could not pay for a message.
var ErrNoRoom = errors.New("too many bytes are in flight")

// A SizeError reports a message that was not kept, because it is over a limit or
// there was no room. In the second case it matches [ErrNoRoom].
type SizeError struct {
	Limit   int      // zero if there was no room
	Message *Message // what could be salvaged
}

func (e *SizeError) Error() string {
	if e.Limit == 0 {
		return ErrNoRoom.Error()
	}
	return fmt.Sprintf("the message is larger than the limit of %d bytes", e.Limit)
}

// Is serves [errors.Is].
func (e *SizeError) Is(target error) bool { return target == ErrNoRoom && e.Limit == 0 }

// A Buffer collects one message, and pays for memory before it uses it. Of a
// message that it cannot keep, it keeps the two ends.
type Buffer struct {
	Limit   int
	Account Account // may be nil

	data    []byte
	paid    int
	framing int // bytes that may come on top of Limit
	dropped *SizeError
	tail    tail
}

// Expect makes room at once for a message of a known size.
func (b *Buffer) Expect(size int) { b.grow(size, size) }

// Write never fails: [Buffer.Bytes] says if the message was not kept.
func (b *Buffer) Write(p []byte) (int, error) {
	if b.grow(len(b.data)+len(p), 2*cap(b.data)) {
		b.data = append(b.data, p...)
	} else {
		b.data = append(b.data, p[:min(len(p), SmallBytes-len(b.data))]...)
		b.tail.write(p)
	}
	return len(p), nil
}

// Fill reads r to its end, or until the message cannot be kept.
func (b *Buffer) Fill(r io.Reader) (err error) {
	for n := 0; err == nil && b.Whole(); {
		if spare := b.data[len(b.data):cap(b.data)]; len(spare) > 0 {
			n, err = r.Read(spare)
			b.data = b.data[:len(b.data)+n]
		} else {
			more := make([]byte, 64) // The buffer grows only if there is more.
			n, err = r.Read(more)
			_, _ = b.Write(more[:n])
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Whole reports whether all that came has been kept.
func (b *Buffer) Whole() bool { return b.dropped == nil }

// Bytes returns the message, or a [*SizeError].
func (b *Buffer) Bytes() ([]byte, error) {
	if b.Whole() {
		return b.data, nil
	}
	return nil, &SizeError{Limit: b.dropped.Limit, Message: salvage(b.data, b.tail)}
}

// Reset makes way for the next message, and gives back what the last one cost.
func (b *Buffer) Reset() {
	if cap(b.data) > SmallBytes {
		b.data = nil
	}
	b.refund()
	b.data, b.dropped, b.tail = b.data[:0], nil, nil
}

// grow makes room for need bytes, or for wish if that is more and within the
// limit. It reports whether the message is still whole.
func (b *Buffer) grow(need, wish int) bool {
	switch {
	case !b.Whole():
	case need-b.framing > b.Limit:
		b.drop(b.Limit)
	case need > cap(b.data):
		if size := min(max(need, wish)-b.framing, b.Limit) + b.framing; b.pay(size) {
			b.data = append(make([]byte, 0, size), b.data...)
		} else {
			b.drop(0)
		}
	}
	return b.Whole()
}

func (b *Buffer) pay(size int) bool {
	if b.Account == nil || size <= SmallBytes {
		return true
	}
	if !b.Account.Take(size - b.paid) {
		return false
	}
	b.paid = size
	return true
}

func (b *Buffer) refund() {
	if b.paid > 0 {
		b.Account.Give(b.paid)
		b.paid = 0
	}
}

func (b *Buffer) drop(limit int) {
	b.dropped = &SizeError{Limit: limit}
	b.tail.write(b.data)
	b.data = append([]byte(nil), b.data[:min(len(b.data), SmallBytes)]...)
	b.refund()
}
