package textenc

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecode(t *testing.T) {
	for name, data := range map[string]string{
		"UTF-8":             "{é😀",
		"UTF-8 with a mark": "\xef\xbb\xbf{é😀",
		"little-endian":     "\xff\xfe{\x00\xe9\x00\x3d\xd8\x00\xde",
		"big-endian":        "\xfe\xff\x00{\x00\xe9\xd8\x3d\xde\x00",
		"little, no mark":   "{\x00\xe9\x00\x3d\xd8\x00\xde",
		"big, no mark":      "\x00{\x00\xe9\xd8\x3d\xde\x00",
	} {
		text, err := Decode([]byte(data))
		assert.NoError(t, err, name)
		assert.Equal(t, "{é😀", string(text), name)
	}
}

func TestDecodeStopsAtTheFault(t *testing.T) {
	for _, c := range []struct {
		data, before string
		err          error
	}{
		{"caf\xe9 au lait", "caf", errUTF8},
		{"\xff\xfea\x00b", "a", errUTF16},
		{"\xff\xfea\x00\x3d\xd8", "a", errUTF16},
		{"\xff\xfea\x00\x3d\xd8b\x00", "a", errUTF16},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "", errUTF32},
	} {
		text, err := Decode([]byte(c.data))
		assert.Equal(t, c.err, err, "%q", c.data)
		assert.Equal(t, c.before, string(text), "%q", c.data)
	}
}
