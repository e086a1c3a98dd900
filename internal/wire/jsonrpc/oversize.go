package jsonrpc

import (
	"regexp"
)

const tailBytes = 2 * MaxIDBytes

// A Tail is a writer that keeps only the end of what it is given.
type Tail struct{ last []byte }

func (t *Tail) Write(p []byte) (int, error) {
	t.last = append(t.last, p[max(0, len(p)-tailBytes):]...)
	t.last = t.last[max(0, len(t.last)-tailBytes):]
	return len(p), nil
}

// closingID matches an id among the last members of the outermost object,
// which is where the TypeScript SDK puts it.
var closingID = regexp.MustCompile(`,\s*"id"\s*:\s*(0|-?[1-9]\d*|"[^"\\]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?}\s*$`)

// Salvage reads what it can of a message that is too large to hold or is not
// well formed, given its two ends, so that a refusal can carry the right id.
func Salvage(head []byte, tail *Tail) *Message {
	m, _ := Parse(head)
	if found := closingID.FindSubmatch(tail.last); found != nil {
		m.ID, _ = ParseID(found[1])
	}
	return m
}
