package jsonrpc

import (
	"regexp"
)

const tailBytes = 2 * MaxIDBytes

// A tail keeps only the end of what is written to it.
type tail []byte

func (t *tail) write(p []byte) {
	last := append(*t, p[max(0, len(p)-tailBytes):]...)
	*t = last[max(0, len(last)-tailBytes):]
}

// closingID matches an id among the last members of the outermost object,
// which is where the TypeScript SDK puts it.
var closingID = regexp.MustCompile(`,\s*"id"\s*:\s*(0|-?[1-9]\d*|"[^"\\]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`)

// Salvage reads what it can of a message that is not well formed, so that a
// refusal can carry the right id.
func Salvage(data []byte) *Message { return salvage(data, data[max(0, len(data)-tailBytes):]) }

func salvage(head, tail []byte) *Message {
	m, _ := Parse(TrimBOM(head))
	if found := closingID.FindSubmatch(tail); found != nil {
		m.ID, _ = ParseID(found[1])
	}
	return m
}
