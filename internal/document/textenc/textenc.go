// Package textenc reads text files in the encodings that editors and shells
// save them in.
package textenc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	errUTF8  = errors.New("the text is not valid UTF-8; save the file as UTF-8")
	errUTF16 = errors.New("the text is not valid UTF-16; save the file as UTF-8")
	errUTF32 = errors.New("the text is UTF-32; save the file as UTF-8")
)

// Decode returns data as UTF-8 with no byte-order mark. It reads UTF-8 and
// UTF-16 of either byte order, with a mark or without. With an error it returns
// the text that comes before the fault. The result may share memory with data.
func Decode(data []byte) ([]byte, error) {
	text, err := toUTF8(data)
	return bytes.TrimLeft(text, "\uFEFF"), err
}

// EncodeLike undoes [Decode]: it returns text in the encoding of original, and
// with its byte-order mark.
func EncodeLike(original, text []byte) []byte {
	marked, _ := toUTF8(original)
	mark := marked[:len(marked)-len(bytes.TrimLeft(marked, "\uFEFF"))]
	data, order := slices.Concat(mark, text), orderOfUTF16(original)
	if order != nil {
		data, _ = binary.Append(nil, order, utf16.Encode(bytes.Runes(data))) // fails only for other types
	}
	return data
}

// orderOfUTF16 returns nil for another encoding.
func orderOfUTF16(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

func toUTF8(data []byte) ([]byte, error) {
	switch order := orderOfUTF16(data); {
	case bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")):
		return nil, errUTF32
	case order != nil:
		return fromUTF16(data, order)
	case utf8.Valid(data):
		return data, nil
	}
	valid := 0
	for {
		r, size := utf8.DecodeRune(data[valid:])
		if r == utf8.RuneError && size <= 1 {
			return data[:valid], errUTF8
		}
		valid += size
	}
}

func fromUTF16(data []byte, order binary.ByteOrder) ([]byte, error) {
	text := make([]byte, 0, len(data)/2)
	for len(data) >= 2 {
		r := rune(order.Uint16(data))
		data = data[2:]
		if utf16.IsSurrogate(r) {
			if len(data) < 2 {
				return text, errUTF16
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return text, errUTF16
			}
			data = data[2:]
		}
		text = utf8.AppendRune(text, r)
	}
	if len(data) > 0 {
		return text, errUTF16
	}
	return text, nil
}
