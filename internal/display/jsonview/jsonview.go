// Package jsonview lays out untrusted JSON and text for a person who must see
// exactly what is there. It yields plain text in spans and knows no markup.
package jsonview

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/display"
)

// maxIndent is the deepest level that gets lines of its own, which keeps the
// output within a fixed multiple of the input.
const maxIndent = 8

// A Kind says what a span holds.
type Kind string

// The kinds of span.
const (
	Plain  Kind = ""       // punctuation, numbers and literals, or text outside JSON
	Key    Kind = "key"    // part of a member's name
	String Kind = "string" // part of a string
	Escape Kind = "escape" // stands for characters that could not be seen
)

// A Span is a run of visible text.
type Span struct {
	Kind Kind
	Text string
}

// Text returns s with its control, direction and invisible characters escaped.
func Text(s string) []Span {
	var w writer
	w.text(Plain, s)
	return w.finish()
}

// JSON returns raw indented. Numbers, the order of members and repeated names
// are kept. Strings are escaped where JSON or [Text] needs it and nowhere else,
// so the result has the value of raw. What is not JSON is shown as text.
func JSON(raw []byte) []Span {
	var w writer
	dec := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true))
	if w.value(dec, String) != nil {
		return Text(string(raw))
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return Text(string(raw))
	}
	return w.finish()
}

// Join returns the text of the spans.
func Join(spans []Span) string {
	var text strings.Builder
	for _, span := range spans {
		text.WriteString(span.Text)
	}
	return text.String()
}

// A writer gathers spans, joining neighbours of one kind.
type writer struct {
	spans []Span
	kind  Kind
	run   strings.Builder
}

func (w *writer) write(kind Kind, s string) {
	if kind != w.kind {
		w.finish()
		w.kind = kind
	}
	w.run.WriteString(s)
}

func (w *writer) finish() []Span {
	if w.run.Len() > 0 {
		w.spans = append(w.spans, Span{w.kind, w.run.String()})
		w.run.Reset()
	}
	return w.spans
}

var quoter = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

// value writes the next value; if it is a string, as the given kind.
func (w *writer) value(dec *jsontext.Decoder, kind Kind) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '{':
		return w.members(dec, "{", '}')
	case '[':
		return w.members(dec, "[", ']')
	case '"':
		w.text(kind, `"`+quoter.Replace(token.String())+`"`)
	default:
		w.write(Plain, token.String())
	}
	return nil
}

func (w *writer) members(dec *jsontext.Decoder, open string, end jsontext.Kind) error {
	depth := dec.StackDepth()
	w.write(Plain, open)
	separator := ""
	for ; dec.PeekKind() != end; separator = "," {
		w.write(Plain, separator+gap(depth, depth))
		if end == '}' {
			if err := w.value(dec, Key); err != nil {
				return err
			}
			w.write(Plain, ": ")
		}
		if err := w.value(dec, String); err != nil {
			return err
		}
	}
	if separator != "" {
		w.write(Plain, gap(depth, depth-1))
	}
	return w.value(dec, Plain)
}

// gap returns the white space between the parts of a container at this depth.
func gap(depth, indent int) string {
	if depth > maxIndent {
		return " "
	}
	return "\n" + strings.Repeat("  ", indent)
}

func (w *writer) text(kind Kind, s string) {
	for len(s) > 0 {
		seen, unseen, rest := display.Cut(s)
		if seen != "" {
			w.write(kind, seen)
		}
		if unseen != "" {
			w.write(Escape, escape(unseen))
		}
		s = rest
	}
}

func escape(character string) string {
	r, size := utf8.DecodeRuneInString(character)
	if r == utf8.RuneError && size == 1 {
		return fmt.Sprintf(`\x%02x`, character[0])
	}
	if i := strings.IndexRune("\n\r\t", r); i >= 0 {
		return `\` + "nrt"[i:i+1]
	}
	if utf16.RuneLen(r) == 2 {
		high, low := utf16.EncodeRune(r)
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}
