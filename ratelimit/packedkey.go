package ratelimit

import (
	"encoding/binary"
	"time"
)

// A packedKey is a Key as bytes: the window's seconds and nanoseconds, then each
// string after its length, with all numbers as varints. None is the beginning
// of another.
type packedKey = []byte

func (k *Key) size() int {
	return len(k.Namespace) + len(k.Kind) + len(k.Name) + len(k.Subject) + len(k.Session) + len(k.Partition)
}

func (k *Key) fields() [6]*string {
	return [...]*string{&k.Namespace, &k.Kind, &k.Name, &k.Subject, &k.Session, &k.Partition}
}

// pack appends the key to b.
func (k *Key) pack(b []byte) packedKey {
	b = binary.AppendVarint(b, k.Window.span/int64(time.Second))
	b = binary.AppendVarint(b, k.Window.span%int64(time.Second))
	for _, field := range k.fields() {
		if b = binary.AppendUvarint(b, uint64(len(*field))); *field != "" {
			b = append(b, *field...)
		}
	}
	return b
}

// A storedKey is a packedKey that holds on to none of the caller's memory.
type storedKey struct {
	head [72]byte
	tail *string // what does not fit, if anything
}

func newStoredKey(k *Key) (s storedKey) {
	packed := k.pack(make([]byte, 0, 256))
	if n := copy(s.head[:], packed); n < len(packed) {
		s.tail = new(string(packed[n:]))
	}
	return s
}

func (s *storedKey) is(packed packedKey) bool {
	n := min(len(packed), len(s.head))
	if string(s.head[:n]) != string(packed[:n]) {
		return false
	}
	return n == len(packed) || s.tail != nil && *s.tail == string(packed[n:])
}

func (s *storedKey) unpack() (k Key) {
	packed := s.head[:]
	if s.tail != nil {
		packed = append(packed, *s.tail...)
	}
	seconds, n := binary.Varint(packed)
	nanoseconds, m := binary.Varint(packed[n:])
	k.Window.span, packed = seconds*int64(time.Second)+nanoseconds, packed[n+m:]
	for _, field := range k.fields() {
		size, n := binary.Uvarint(packed)
		*field, packed = string(packed[n:][:size]), packed[n:][size:]
	}
	return k
}
