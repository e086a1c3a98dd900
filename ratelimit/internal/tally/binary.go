package tally

import (
	"encoding/binary"
	"errors"
)

const entryBytes = 24

// Bytes returns each entry as three big-endian int64s: expiry, amount and ID.
func (t Tally) Bytes() []byte {
	data := make([]byte, 0, len(t)*entryBytes)
	for _, e := range t {
		for _, n := range [...]int64{e.Expires, e.Amount, e.ID} {
			data = binary.BigEndian.AppendUint64(data, uint64(n))
		}
	}
	return data
}

// Parse reads what [Tally.Bytes] returned.
func Parse(data []byte) (t Tally, err error) {
	number := func(i int) int64 { return int64(binary.BigEndian.Uint64(data[8*i:])) }
	for sum := int64(0); len(data) >= entryBytes; data = data[entryBytes:] {
		e := Entry{Expires: number(0), Amount: number(1), ID: number(2)}
		if sum += e.Amount; e.Expires <= t.Expires() || e.Amount < 0 || sum < 0 {
			break
		}
		t = append(t, e)
	}
	if len(data) > 0 {
		return nil, errors.New("a counter's entries are corrupt")
	}
	return t, nil
}
