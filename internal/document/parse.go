package document

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// Parse reads a JSON document in any encoding that [Text] reads. It returns
// the faults in document order, and a nil Node if they left no tree to check
// further. Of a repeated member the tree holds the first.
func Parse(data []byte) (*Node, []Fault) {
	return parse(data)
}

// ParseMessage is [Parse] for what a program wrote. It reads half a surrogate
// pair, which JavaScript leaves when it cuts a string short, as U+FFFD.
func ParseMessage(data []byte) (*Node, []Fault) {
	return parse(data, jsontext.AllowInvalidUTF8(true))
}

func parse(data []byte, options ...jsontext.Options) (*Node, []Fault) {
	text, faults := Text(data)
	if faults != nil {
		return nil, faults
	}
	root, faults := read(text, text, options)
	if root == nil {
		if mended, slips := mend(text); len(slips) > 0 {
			root, faults = read(text, mended, options)
			faults = append(faults, slips...)
		}
	}
	Sort(faults)
	return root, faults
}

// A reader builds a tree from the tokens of a text.
type reader struct {
	Builder
	text    []byte
	decoder *jsontext.Decoder
	cursor  *cursor
}

// read reads text, which has the offsets of original, and gives positions in original.
func read(original, text []byte, options []jsontext.Options) (*Node, []Fault) {
	options = append(options, jsontext.AllowDuplicateNames(true)) // the Builder reports them, and goes on
	r := reader{text: text, decoder: jsontext.NewDecoder(bytes.NewBuffer(text), options...), cursor: newCursor(original)}
	if len(bytes.TrimSpace(text)) == 0 {
		r.Faultf(Position{1, 1}, "the document is empty")
		return nil, r.Faults
	}
	root := r.value()
	if root == nil {
		return nil, r.Faults
	}
	if rest := bytes.TrimLeft(text[r.decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		r.Faultf(r.cursor.seek(len(text)-len(rest)), "there is more text after the end of the document")
		return nil, r.Faults
	}
	return root, r.Faults
}

// token reads the next token and where it starts, or records a fault.
func (r *reader) token() (token jsontext.Token, at Position, ok bool) {
	rest := bytes.TrimLeft(r.text[r.decoder.InputOffset():], " \t\r\n,:")
	token, err := r.decoder.ReadToken()
	if err != nil {
		r.syntaxFault(err)
		return token, at, false
	}
	return token, r.cursor.seek(len(r.text) - len(rest)), true
}

// value reads one value, and returns nil if reading cannot go on.
func (r *reader) value() *Node {
	token, at, ok := r.token()
	if !ok {
		return nil
	}
	switch token.Kind() {
	case '{':
		return r.object(at)
	case '[':
		return r.array(at)
	case '"':
		return &Node{Kind: jsonkind.String, Position: at, Text: token.String()}
	case '0':
		return &Node{Kind: jsonkind.Number, Position: at, Text: token.String()}
	case 'n':
		return &Node{Kind: jsonkind.Null, Position: at}
	default:
		return &Node{Kind: jsonkind.Bool, Position: at, Text: token.String()}
	}
}

func (r *reader) array(at Position) *Node {
	if !r.CanNest(at) {
		return nil
	}
	array := &Node{Kind: jsonkind.Array, Position: at}
	for r.decoder.PeekKind() != ']' {
		r.Enter(strconv.Itoa(len(array.Items)))
		item := r.value()
		if item == nil {
			return nil
		}
		r.Leave()
		array.Items = append(array.Items, item)
	}
	if _, _, ok := r.token(); !ok {
		return nil
	}
	return array
}

func (r *reader) object(at Position) *Node {
	if !r.CanNest(at) {
		return nil
	}
	object := &Node{Kind: jsonkind.Object, Position: at}
	for {
		token, at, ok := r.token()
		if !ok {
			return nil
		}
		if token.Kind() == '}' {
			return object
		}
		member := Member{Name: token.String(), Position: at}
		if !r.CanName(member.Name, at) {
			return nil
		}
		r.Enter(member.Name)
		if member.Value = r.value(); member.Value == nil {
			return nil
		}
		r.Add(object, member)
		r.Leave()
	}
}

func (r *reader) syntaxFault(err error) {
	offset := len(r.text)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		offset, err = min(int(syntax.ByteOffset), offset), syntax.Err
	}
	message := explainSyntax(err, r.text[offset:])
	// A string that opens with a straight quote and closes with a curly one runs on.
	if line := r.text[bytes.LastIndexByte(r.text[:offset], '\n')+1 : offset]; bytes.ContainsFunc(line, isCurlyQuote) {
		message += `; curly quotes on this line may be the cause: use straight ones (")`
	}
	r.Faultf(r.cursor.seek(offset), "%s", message)
}

// explainSyntax words a syntax error, given the text from where it was found.
func explainSyntax(err error, rest []byte) string {
	detail := err.Error()
	starts := func(chars string) bool { return len(rest) > 0 && strings.IndexByte(chars, rest[0]) >= 0 }
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return "the document ends too soon: a closing quote, bracket or brace is missing"
	case strings.Contains(detail, "surrogate"):
		return "not valid JSON: " + detail
	case strings.Contains(detail, "escape sequence"):
		return `a backslash in a JSON string must be doubled, as in "\\d+" or "C:\\Users"`
	case strings.Contains(detail, "in string") && starts("\r\n"):
		return "a string is not closed before the end of the line"
	case starts("'"):
		return "JSON strings take double quotes, not single quotes"
	case strings.Contains(detail, "expecting ','") && starts(`"{[`):
		return "a comma is missing before this"
	case strings.Contains(detail, "in literal"), strings.Contains(detail, "at start of value") && !starts(",:]}"):
		return "not valid JSON: " + detail + "; names and strings need double quotes"
	default:
		return "not valid JSON: " + detail
	}
}
