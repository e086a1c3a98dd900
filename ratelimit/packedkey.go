package ratelimit

import "encoding/binary"

// A packedKey is a [Key] in one string: the window, then each field after its
// length. It takes half the memory of a Key, and holds on to none of the caller's.
type packedKey string

func (k *Key) size() int {
	return len(k.Namespace) + len(k.Kind) + len(k.Name) + len(k.Subject) + len(k.Session) + len(k.Partition)
}

func (k *Key) fields() [6]*string {
	return [...]*string{&k.Namespace, &k.Kind, &k.Name, &k.Subject, &k.Session, &k.Partition}
}

// pack appends the bytes of the key's packedKey to b.
func (k *Key) pack(b []byte) []byte {
	b = binary.AppendVarint(b, k.Window.span)
	for _, field := range k.fields() {
		b = append(binary.AppendUvarint(b, uint64(len(*field))), *field...)
	}
	return b
}

func (p packedKey) unpack() (k Key) {
	rest := []byte(p)
	span, n := binary.Varint(rest)
	k.Window.span, rest = span, rest[n:]
	for _, field := range k.fields() {
		size, n := binary.Uvarint(rest)
		*field, rest = string(rest[n:][:size]), rest[n:][size:]
	}
	return k
}
