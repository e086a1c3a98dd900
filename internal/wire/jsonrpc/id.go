package jsonrpc

import (
	"bytes"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

// MaxIDBytes is the longest string that is accepted as an id.
const MaxIDBytes = 1024

const maxSafeInteger = 1<<53 - 1

// An ID is a request's id. The zero ID is none.
type ID struct{ raw, key string }

// ParseID accepts the ids that every peer hands back with the same value:
// strings, and integers that a float64 holds exactly.
func ParseID(raw []byte) (ID, bool) {
	if s, ok := rawjson.String(raw); ok {
		if len(s) > MaxIDBytes {
			return ID{}, false
		}
		return ID{raw: string(raw), key: s}, true
	}
	whole, fraction, _ := bytes.Cut(raw, []byte("."))
	if len(raw) == 0 || len(raw) > MaxIDBytes || len(bytes.Trim(fraction, "0")) > 0 {
		return ID{}, false
	}
	n, err := strconv.ParseInt(string(whole), 10, 64)
	if err != nil || n > maxSafeInteger || n < -maxSafeInteger {
		return ID{}, false
	}
	id := ID{raw: string(raw)}
	if id.key = id.raw[:len(whole)]; n == 0 {
		id.key = "0"
	}
	return id, true
}

// StringID returns the id that is the string s.
func StringID(s string) ID { return ID{raw: string(rawjson.Quote(s)), key: s} }

// IntegerID returns the id that is the number n.
func IntegerID(n int64) ID {
	digits := strconv.FormatInt(n, 10)
	return ID{raw: digits, key: digits}
}

// IsString reports whether the id was written as a string.
func (id ID) IsString() bool { return id.Valid() && id.raw[0] == '"' }

// Number returns the integer that a peer might take the id for, if there is one.
func (id ID) Number() (int64, bool) {
	n, err := strconv.ParseInt(id.key, 10, 64)
	return n, err == nil
}

// Valid reports whether there is an id.
func (id ID) Valid() bool { return id.raw != "" }

// Key is the same for all ids that a peer might confuse, such as 1, 1.0 and "1".
func (id ID) Key() string { return id.key }

// JSON returns the id as it was written, or null.
func (id ID) JSON() []byte {
	if !id.Valid() {
		return []byte("null")
	}
	return []byte(id.raw)
}
