package testenv

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

// AsWindowsSaves returns text as it is, and as Windows editors and PowerShell
// save it, by the name of the encoding.
func AsWindowsSaves(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide := func(order binary.AppendByteOrder) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + crlf)) {
			out = order.AppendUint16(out, unit)
		}
		return string(out)
	}
	return map[string]string{
		"plain":    text,
		"CRLF":     crlf,
		"BOM":      "\ufeff" + crlf,
		"UTF-16LE": wide(binary.LittleEndian),
		"UTF-16BE": wide(binary.BigEndian),
	}
}
