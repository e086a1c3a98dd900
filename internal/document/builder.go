package document

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/document/textenc"
)

// The bounds on a document, in any spelling.
const (
	MaxBytes     = 16 << 20
	MaxDepth     = 256
	MaxNameBytes = 4096
)

// A Fault is something wrong at a place in a document.
type Fault struct {
	Position
	Pointer string
	Message string
}

// Error gives the fault as "line:column: message".
func (f Fault) Error() string {
	return fmt.Sprintf("%d:%d: %s", f.Line, f.Column, f.Message)
}

// Sort puts faults in document order.
func Sort(faults []Fault) {
	slices.SortStableFunc(faults, func(a, b Fault) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Pointer, b.Pointer), cmp.Compare(a.Message, b.Message))
	})
}

// Text returns a file's content as UTF-8, or the fault that prevents it.
func Text(data []byte) ([]byte, []Fault) {
	if len(data) > MaxBytes {
		return nil, []Fault{{Position: Position{1, 1}, Message: "the document is larger than 16 MiB"}}
	}
	text, err := textenc.Decode(data)
	if err != nil {
		return nil, []Fault{{Position: After(text), Message: err.Error()}}
	}
	if bytes.HasPrefix(text, []byte("```")) {
		return nil, []Fault{{Position: Position{1, 1}, Message: "the document is in a Markdown code fence; remove the ``` lines"}}
	}
	return text, nil
}

// A Builder holds what the readers of all spellings share: the path to the
// value being read, the faults so far, and the rules for names and depth.
type Builder struct {
	Faults []Fault
	path   []string
}

// Enter steps into the member or item named token, until Leave.
func (b *Builder) Enter(token string) { b.path = append(b.path, token) }

// Leave undoes the last Enter.
func (b *Builder) Leave() { b.path = b.path[:len(b.path)-1] }

// Faultf records a fault in the value being read.
func (b *Builder) Faultf(at Position, format string, args ...any) {
	var pointer []byte
	for _, token := range b.path {
		pointer = append(pointer, Append("", token)...)
	}
	b.Faults = append(b.Faults, Fault{at, string(pointer), fmt.Sprintf(format, args...)})
}

// CanNest reports whether a list or an object may start here, and records a fault if not.
func (b *Builder) CanNest(at Position) bool {
	if len(b.path) >= MaxDepth {
		b.Faults = append(b.Faults, Fault{Position: at, Message: fmt.Sprintf("the document is nested more than %d deep", MaxDepth)})
	}
	return len(b.path) < MaxDepth
}

// CanName reports whether name is short enough for a member, and records a fault if not.
func (b *Builder) CanName(name string, at Position) bool {
	if len(name) > MaxNameBytes {
		b.Faultf(at, "the name %s is longer than %d bytes", Quote(name), MaxNameBytes)
	}
	return len(name) <= MaxNameBytes
}

// Add adds the member being read to object, or records that it is repeated.
func (b *Builder) Add(object *Node, member Member) {
	if first, repeated := object.Member(member.Name); repeated {
		b.Faultf(member.Position, "%s is repeated; it is first given on line %d", Quote(member.Name), first.Line)
		return
	}
	object.Add(member)
}

// Quote quotes a user's text for a message, cut short if it is long.
func Quote(text string) string {
	const most = 80
	if utf8.RuneCountInString(text) > most {
		return fmt.Sprintf("%.*q…", most, text)
	}
	return strconv.Quote(text)
}

// After returns the position of what follows text.
func After(text []byte) Position { return newCursor(text).seek(len(text)) }

// A cursor turns byte offsets, given in rising order, into positions.
type cursor struct {
	text   []byte
	offset int
	at     Position
}

func newCursor(text []byte) *cursor { return &cursor{text: text, at: Position{1, 1}} }

func (c *cursor) seek(offset int) Position {
	for ; c.offset < min(offset, len(c.text)); c.offset++ {
		switch b := c.text[c.offset]; {
		case b == '\n', b == '\r' && (c.offset+1 == len(c.text) || c.text[c.offset+1] != '\n'):
			c.at = Position{c.at.Line + 1, 1}
		case utf8.RuneStart(b):
			c.at.Column++
		}
	}
	return c.at
}
