package arguments

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonstring"
)

// MayHoldJSON reports whether v is a string that starts as an array, an object
// or null could. It is a quick look, for [HeldKind] to settle.
func (v Value) MayHoldJSON() bool { return v.kind == jsonkind.String && mayHoldJSON(v.Raw()) }

func mayHoldJSON(raw []byte) bool {
	const longestIndent = 64 // past it, the string is left to HeldKind
	for at := 1; at < longestIndent; at++ {
		switch c := raw[at]; {
		case c == ' ':
		case c == '\\' && (raw[at+1] == 't' || raw[at+1] == 'n' || raw[at+1] == 'r'):
			at++
		default:
			return c == '[' || c == '{' || c == 'n' || c == '\\'
		}
	}
	return true
}

// Plain reports whether v is a short string, number or boolean with no JSON in
// it. Such a value has one reading, and costs too little to count.
func (v Value) Plain() bool {
	const short = 256
	if v.kind == jsonkind.Null || v.kind >= jsonkind.Array {
		return false
	}
	raw := v.Raw()
	return len(raw) <= short && (v.kind != jsonkind.String || !mayHoldJSON(raw))
}

// constants has the words that Python reads as numbers.
var constants = strings.NewReplacer("NaN", "0", "Infinity", "0")

// HeldKind returns what a Python server makes of a string: Null, Array or
// Object if it is such a value in JSON as Python reads that, and else String.
func HeldKind(text []byte) jsonkind.Kind {
	text = bytes.Trim(text, " \t\r\n")
	switch {
	case string(text) == "null":
		return jsonkind.Null
	case len(text) == 0 || kindByFirstByte[text[0]] < jsonkind.Array || text[len(text)-1] != text[0]+2: // as ] follows [
		return jsonkind.String
	case json.Valid(text) || json.Valid([]byte(constants.Replace(string(text)))):
		return kindByFirstByte[text[0]]
	}
	return jsonkind.String
}

// Strings yields what each string at or under v holds, the keys of objects
// included, whether or not the tree was asked to read them. Those with escapes
// are in *buffer.
func (v Value) Strings(buffer *[]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for raw := v.Raw(); ; {
			start := bytes.IndexByte(raw, '"')
			if start < 0 {
				return
			}
			end := jsonstring.End(raw, start)
			if !yield(jsonstring.Text(raw[start:end], buffer)) {
				return
			}
			raw = raw[end:]
		}
	}
}
